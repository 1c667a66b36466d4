package app

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/toolbooth/toolbooth/internal/identity/accounts"
)

const minKeyLength = 32

// KeyFile is a key that is generated into the data folder unless its setting gives it.
type KeyFile struct{ Name, Setting string }

// The generated keys.
var (
	OperatorKeyFile = KeyFile{"operator.key", "TOOLBOOTH_OPERATOR_KEY"}
	SecretKeyFile   = KeyFile{"secret.key", "TOOLBOOTH_SECRET_KEY"}
)

// Read returns the given key, or else the one in the folder.
func (k KeyFile) Read(given, dir string) (string, error) {
	source := k.Setting
	if given == "" {
		source = filepath.Join(dir, k.Name)
		stored, err := os.ReadFile(source)
		if err != nil {
			return "", err
		}
		given = strings.TrimPrefix(string(stored), "\uFEFF")
	}
	given = strings.TrimSpace(given)
	if utf8.RuneCountInString(given) < minKeyLength {
		return "", fmt.Errorf("%s is shorter than %d characters; make a key with: openssl rand -hex 32", source, minKeyLength)
	}
	return given, nil
}

func (k KeyFile) readOrMake(given, dir string) (string, error) {
	key, err := k.Read(given, dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if err := k.make(dir); err != nil {
		return "", fmt.Errorf("cannot keep a generated key in %s; set %s, "+
			"or TOOLBOOTH_DATA_DIR to a folder that this user may write: %w", dir, k.Setting, err)
	}
	return k.Read("", dir)
}

// make links a finished file into place, so that neither a crash nor a second process leaves half a key.
func (k KeyFile) make(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, k.Name+".*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.WriteString(accounts.NewSecret() + "\n")
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), filepath.Join(dir, k.Name)); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// The key must outlive a power cut, because the database is about to depend on it.
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
