// Package files keeps images, screenshots and downloads where every node can reach them,
// and hands them out by signed link.
package files

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"strings"
	"time"
	"unicode"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/store/keyring"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

const defaultRetention = 7 * 24 * time.Hour

const (
	// KeyPrefix lets the bucket hold other things, which sweeping then leaves alone.
	KeyPrefix     = "file_"
	maxNameRunes  = 120
	sweepInterval = 10 * time.Minute
	sweepBatch    = 1000
	sweepBatches  = 100
	service       = "The file store"
)

// File names stored bytes. The store keeps no index: save this with whatever owns the file.
type File struct {
	ID          uuid.UUID `json:"id"`
	Name        string    `json:"name"`
	ContentType string    `json:"content_type"`
	Bytes       int64     `json:"bytes"`
}

// Config says where files live and where links lead.
type Config struct {
	// BlobURL is TOOLBOOTH_BLOB_URL. Empty means Dir.
	BlobURL   string
	Dir       string
	PublicURL string
	Keys      *keyring.Keyring
	// Retention is how long a file is kept. Zero means 7 days.
	Retention time.Duration
	// DB knows whose files they are. Without it, no account's retention applies.
	DB postgres.DB
}

// Store is safe for concurrent use.
type Store struct {
	bucket    Bucket
	publicURL string
	keys      *keyring.Keyring
	retention time.Duration
	db        postgres.DB
	now       func() time.Time
}

// New opens the store without touching the network.
func New(config Config) (*Store, error) {
	bucket, err := OpenBucket(config.BlobURL, config.Dir)
	if err != nil {
		return nil, err
	}
	return &Store{
		bucket: bucket, publicURL: strings.TrimRight(config.PublicURL, "/"), keys: config.Keys, db: config.DB,
		retention: cmp.Or(config.Retention, defaultRetention), now: time.Now,
	}, nil
}

// Retention is how long a file is kept.
func (s *Store) Retention() time.Duration { return s.retention }

// Close releases the bucket.
func (s *Store) Close() error { return s.bucket.Close() }

// Put stores content, which the caller bounds. The name is only what a download is saved as,
// and may come from anyone. An empty contentType is sniffed.
func (s *Store) Put(ctx context.Context, name, contentType string, content io.Reader) (File, error) {
	return s.write(ctx, File{ID: ids.New(), Name: cleanName(name), ContentType: contentType}, content)
}

func (s *Store) write(ctx context.Context, file File, content io.Reader) (File, error) {
	var err error
	if file.Bytes, err = s.bucket.Put(ctx, key(file.ID), file.ContentType, content); err != nil {
		return File{}, fault.Away(service, err)
	}
	return file, nil
}

// Open reads a file. One that is past Retention is NOT_FOUND, swept or not.
func (s *Store) Open(ctx context.Context, id uuid.UUID) (*Reader, error) {
	gone := fault.New(fault.NotFound, "The file is gone: files are kept for 7 days by default. Make it again.")
	if key(id) < s.oldestKey() {
		return nil, gone
	}
	reader, err := s.bucket.Open(ctx, key(id))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, gone
	case err != nil:
		return nil, fault.Away(service, err)
	}
	return reader, nil
}

// Delete removes a file, if it is still there.
func (s *Store) Delete(ctx context.Context, id uuid.UUID) error { return s.bucket.Delete(ctx, key(id)) }

// KeepSweeping deletes expired files until ctx ends. Any number of nodes may run it.
func (s *Store) KeepSweeping(ctx context.Context) {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for {
		inBatches(ctx, s.sweep)
		inBatches(ctx, s.sweepForAccounts)
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func inBatches(ctx context.Context, sweep func(ctx context.Context, limit int) (deleted int, err error)) {
	for range sweepBatches {
		deleted, err := sweep(ctx, sweepBatch)
		if err != nil && ctx.Err() == nil {
			slog.WarnContext(ctx, "expired files were not deleted", "error", err)
		}
		if deleted < sweepBatch {
			return
		}
	}
}

// sweep deletes up to limit expired files. Keys sort by age, so they come first in the listing.
func (s *Store) sweep(ctx context.Context, limit int) (deleted int, err error) {
	oldest := s.oldestKey()
	for key, err := range s.bucket.List(ctx, KeyPrefix) {
		if err != nil || key >= oldest || deleted == limit {
			return deleted, err
		}
		if err := s.bucket.Delete(ctx, key); err != nil {
			return deleted, err
		}
		deleted++
	}
	return deleted, nil
}

func (s *Store) oldestKey() string { return key(ids.Floor(s.now().Add(-s.retention))) }

func key(id uuid.UUID) string { return KeyPrefix + hex.EncodeToString(id[:]) }

// cleanName leaves what is harmless in a path, a header and a shell, and keeps the extension.
func cleanName(name string) string {
	runes := []rune(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, name[strings.LastIndexAny(name, `/\`)+1:]))
	name = strings.TrimLeft(string(runes[max(len(runes)-maxNameRunes, 0):]), ".-")
	if name == "" {
		return "file"
	}
	return name
}
