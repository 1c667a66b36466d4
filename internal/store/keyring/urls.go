package keyring

import (
	"bytes"
	"context"
	"log/slog"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
	"github.com/toolbooth/toolbooth/internal/text/redact"
)

const sealEvery = 10 * time.Minute

// StoredURL is an address that may hold a key, as the columns url and sealed_url keep it.
type StoredURL struct {
	// Shown is the address without what could be a key. While Sealed is nil it is the whole address.
	Shown  string
	Sealed []byte
}

func urlPurpose(row uuid.UUID) string { return "url:" + row.String() }

// SealURL prepares an address for the row with that id.
func (k *Keyring) SealURL(row uuid.UUID, address string) StoredURL {
	return StoredURL{Shown: redact.URL(address), Sealed: k.Seal(urlPurpose(row), []byte(address))}
}

// OpenURL returns the whole address.
func (k *Keyring) OpenURL(row uuid.UUID, stored StoredURL) (string, error) {
	if stored.Sealed == nil {
		return stored.Shown, nil
	}
	address, err := k.Open(urlPurpose(row), stored.Sealed)
	return string(address), err
}

// KeepURLsSealed seals the addresses that the first release stored in the table, servers or webhooks. It does so at
// once and then again until ctx ends, because nodes of that release go on writing during an upgrade.
func (k *Keyring) KeepURLsSealed(ctx context.Context, pool *pgxpool.Pool, table string) {
	for {
		if err := k.sealURLs(ctx, pool, table); err != nil && ctx.Err() == nil {
			slog.WarnContext(ctx, "stored URLs are left to be encrypted later", "table", table, "error", err)
		}
		if pause.For(ctx, sealEvery) != nil {
			return
		}
	}
}

func (k *Keyring) sealURLs(ctx context.Context, db postgres.DB, table string) error {
	type row struct {
		ID  uuid.UUID
		URL string
	}
	unsealed, err := postgres.Select(ctx, db, pgx.RowToStructByPos[row],
		`SELECT id, url FROM `+table+` WHERE sealed_url IS NULL AND url <> ''`)
	if err != nil || len(unsealed) == 0 {
		return err
	}
	// First, so that a failure here leaves rows that bring on another try.
	if err := redactReceipts(ctx, db, table); err != nil {
		return err
	}
	for _, each := range unsealed {
		stored := k.SealURL(each.ID, each.URL)
		_, err := db.Exec(ctx, `UPDATE `+table+` SET url = $3, sealed_url = $4 WHERE id = $1 AND url = $2 AND sealed_url IS NULL`,
			each.ID, each.URL, stored.Shown, stored.Sealed)
		if err != nil {
			return err
		}
	}
	return nil
}

// redactReceipts hides the keys in the kept answers of the operations on a table, which are named after it.
func redactReceipts(ctx context.Context, db postgres.DB, table string) error {
	type receipt struct {
		Actor   uuid.UUID
		Command string
	}
	found, err := postgres.Select(ctx, db, pgx.RowToStructByPos[receipt],
		`SELECT actor_id, command_id FROM receipts WHERE starts_with(operation, $1)`, table+".")
	if err != nil {
		return err
	}
	for _, each := range found {
		const thisOne = ` WHERE actor_id = $1 AND command_id = $2`
		var answer []byte // One at a time, because an answer can be large.
		if err := db.QueryRow(ctx, `SELECT (SELECT result FROM receipts`+thisOne+`)`, each.Actor, each.Command).Scan(&answer); err != nil {
			return err
		}
		if shown := redact.URLMember(answer); !bytes.Equal(shown, answer) {
			if _, err := db.Exec(ctx, `UPDATE receipts SET result = $3`+thisOne, each.Actor, each.Command, []byte(shown)); err != nil {
				return err
			}
		}
	}
	return nil
}
