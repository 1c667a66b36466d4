package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/store/backup"
	"github.com/toolbooth/toolbooth/internal/store/files"
	"github.com/toolbooth/toolbooth/internal/store/keyring"
	"github.com/toolbooth/toolbooth/internal/store/localdb"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// Backup writes all that the installation keeps to a new file. The server may be running.
func (s Storage) Backup(ctx context.Context, path string, out io.Writer) error {
	return s.withDatabase(ctx, func(dir, url string) error {
		source, err := s.installation(dir, url)
		if err != nil {
			return err
		}
		defer source.Bucket.Close()
		manifest, err := source.Write(ctx, path)
		if err != nil {
			return err
		}
		advice := "It holds the keys to everything in it, so keep it as you would a password."
		if !slices.Contains(manifest.Keys, SecretKeyFile.Name) {
			advice = "It does not hold TOOLBOOTH_SECRET_KEY, which a restored server needs, so keep that too."
		}
		_, err = fmt.Fprintf(out, "Wrote %s (stored files: %d). %s\n", path, manifest.Files, advice)
		return err
	})
}

// Restore fills an empty database from a backup, and verifies its ledger.
func (s Storage) Restore(ctx context.Context, path string, out io.Writer) error {
	saved, err := backup.Open(path)
	if err != nil {
		return err
	}
	defer saved.Close()
	if s.SecretKey == "" && !slices.Contains(saved.Keys, SecretKeyFile.Name) {
		return fmt.Errorf("%s is of a server that was given TOOLBOOTH_SECRET_KEY; set the same one here", path)
	}
	dir, err := s.Dir()
	if err != nil {
		return err
	}
	url := s.directURL()
	if url == "" {
		embedded, err := localdb.Start(ctx, dir)
		if err != nil {
			return err
		}
		defer stopEmbedded(embedded.Stop)
		url = embedded.URL()
	}
	target, err := s.installation(dir, url)
	if err != nil {
		return err
	}
	defer target.Bucket.Close()
	if err := target.Restore(ctx, saved); err != nil {
		return err
	}
	if err := s.checkCopy(ctx, dir, url); err != nil {
		return fmt.Errorf("the backup was restored, but %w", err)
	}
	_, err = fmt.Fprintf(out, "Restored the backup of %s, and its ledger adds up. "+
		"Start `toolbooth serve` with the same settings.\n", saved.CreatedAt.Format(time.RFC3339))
	return err
}

// MoveDatabase copies the embedded database, which no server may be using, to the empty one at DatabaseURL.
func (s Storage) MoveDatabase(ctx context.Context, out io.Writer) error {
	if s.directURL() == "" {
		return errors.New("set TOOLBOOTH_DATABASE_URL to the empty database to move to")
	}
	dir, err := s.Dir()
	if err != nil {
		return err
	}
	embedded, err := localdb.StartExisting(ctx, dir)
	if errors.Is(err, localdb.ErrInUse) {
		return fmt.Errorf("a server is using %s; stop it first, or what it bills from now on would be left behind", dir)
	}
	if err != nil {
		return err
	}
	defer stopEmbedded(embedded.Stop)
	if err := backup.CopyDatabase(ctx, dir, embedded.URL(), s.directURL()); err != nil {
		return err
	}
	if err := s.checkCopy(ctx, dir, s.directURL()); err != nil {
		return fmt.Errorf("the database was copied, but %w", err)
	}
	_, err = fmt.Fprintf(out, "Copied the database, and its ledger adds up. Always start Toolbooth with this TOOLBOOTH_DATABASE_URL: "+
		"without it, it would serve the old copy in %s. Files and generated keys stay in the data folder.\n", dir)
	return err
}

// withDatabase reaches the database that the installation already has, whether or not a server is running.
func (s Storage) withDatabase(ctx context.Context, use func(dir, url string) error) error {
	dir, err := s.Dir()
	if err != nil {
		return err
	}
	if s.directURL() != "" {
		return use(dir, s.directURL())
	}
	url, release, err := localdb.Borrow(ctx, dir)
	if err != nil {
		return err
	}
	defer stopEmbedded(release)
	return use(dir, url)
}

func (s Storage) installation(dir, url string) (backup.Installation, error) {
	keyFiles := []string{OperatorKeyFile.Name}
	if s.SecretKey == "" {
		keyFiles = append(keyFiles, SecretKeyFile.Name)
	}
	bucket, err := files.OpenBucket(s.BlobURL, filepath.Join(dir, filesFolder))
	return backup.Installation{DatabaseURL: url, Bucket: bucket, DataDir: dir, KeyFiles: keyFiles}, err
}

// checkCopy finds out now what a server would otherwise find at its start, or an auditor later.
func (s Storage) checkCopy(ctx context.Context, dir, url string) error {
	pool, err := postgres.Open(ctx, url)
	if err != nil {
		return err
	}
	defer pool.Close()
	if err := postgres.Migrate(ctx, pool); err != nil {
		return err
	}
	// A dump has no planner statistics.
	if _, err := pool.Exec(ctx, `ANALYZE`); err != nil {
		return err
	}
	problems, err := billing.Verify(ctx, pool)
	if err != nil {
		return err
	}
	if len(problems) > 0 {
		return fmt.Errorf("its ledger does not add up:\n%s", strings.Join(problems, "\n"))
	}
	secretKey, err := s.presentSecretKey(dir)
	if err == nil {
		_, err = keyring.Load(ctx, pool, secretKey)
	}
	return err
}
