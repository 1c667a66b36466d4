// Package ids makes and reads public ids: a prefix and a UUIDv7 in hex, such as run_019b….
package ids

import (
	"encoding/binary"
	"encoding/hex"
	"strings"
	"time"

	"github.com/google/uuid"
)

// The prefixes that several packages use.
const (
	Account = "acct"
	Key     = "key"
	Team    = "team"
	Member  = "mem"
	Server  = "srv"
	Rule    = "rule"
	Run     = "run"
	// BrowserRun names a run too: either prefix reads the same run.
	BrowserRun = "brun"
)

// New returns an id that sorts after every earlier one of this process.
func New() uuid.UUID { return uuid.Must(uuid.NewV7()) }

// Format gives the public form.
func Format(prefix string, id uuid.UUID) string { return prefix + "_" + hex.EncodeToString(id[:]) }

// Optional is Format, but gives "" for uuid.Nil.
func Optional(prefix string, id uuid.UUID) string {
	if id == uuid.Nil {
		return ""
	}
	return Format(prefix, id)
}

// Parse reads the public form, with any of the prefixes.
func Parse(text string, prefixes ...string) (uuid.UUID, bool) {
	for _, prefix := range prefixes {
		if digits, ok := strings.CutPrefix(strings.TrimSpace(text), prefix+"_"); ok && len(digits) == 32 {
			id, err := uuid.Parse(digits)
			return id, err == nil
		}
	}
	return uuid.Nil, false
}

// Floor sorts after every id made before the moment and before every id made later.
func Floor(moment time.Time) (id uuid.UUID) {
	binary.BigEndian.PutUint64(id[:], uint64(max(moment.UnixMilli(), 0))<<16)
	return id
}
