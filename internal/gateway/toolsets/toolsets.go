// Package toolsets keeps named lists of tools, each of which is an MCP endpoint.
// A toolset grants nothing: a key finds in it only what it may use anyway.
package toolsets

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// Path is followed by a toolset's name.
const Path = "/mcp/sets/"

const (
	maxPerAccount = 200
	maxEntryBytes = 200
	maxCacheBytes = 16 << 20
)

var errNoToolset = fault.New(fault.NotFound, "This account has no such toolset.").WithHint("GET /v1/toolsets lists them.")

type toolset struct {
	ID uuid.UUID
	// AccountID is zero for the operator's.
	AccountID uuid.UUID
	// MakerID is the member or team that may change it, besides whoever acts for the account.
	MakerID   uuid.UUID
	Name      string
	Tools     []string
	CreatedAt time.Time
}

const selectToolsets = `SELECT id, account_id, maker_id, name, tools, created_at FROM toolsets `

// Directory finds toolsets for the endpoints.
type Directory struct {
	table *ops.Table
	cache *postgres.Cache[lookup, found]
}

type lookup struct {
	account uuid.UUID
	name    string
}

type found struct {
	account uuid.UUID
	tools   []string
}

// Footprint makes it cacheable.
func (f found) Footprint() (account uuid.UUID, bytes int) {
	return f.account, 200 + len(f.tools)*maxEntryBytes/2
}

// Tools are the entries of the caller's account's toolset of that name, or else of the operator's.
func (d *Directory) Tools(ctx context.Context, caller *ops.Principal, name string) ([]string, error) {
	if !ids.IsName(name) {
		return nil, errNoToolset
	}
	cached, err := d.cache.Get(ctx, lookup{caller.AccountID, strings.ToLower(name)}, func() (found, error) {
		stored, err := byName(ctx, d.table.Pool, caller.AccountID, name)
		return found{account: caller.AccountID, tools: stored.Tools}, err
	})
	return cached.tools, postgres.Explain(err)
}

func byName(ctx context.Context, db postgres.DB, account uuid.UUID, name string) (toolset, error) {
	return one(ctx, db, `WHERE lower(name) = lower($1) AND account_id IN ($2, $3) ORDER BY account_id DESC LIMIT 1`, name, account,
		uuid.Nil)
}

func one(ctx context.Context, db postgres.DB, condition string, args ...any) (toolset, error) {
	stored, err := postgres.One(ctx, db, pgx.RowToStructByPos[toolset], selectToolsets+condition, args...)
	if errors.Is(err, pgx.ErrNoRows) {
		err = errNoToolset
	}
	return stored, err
}

func (s *toolset) setName(name string) error {
	if s.Name = strings.TrimSpace(name); !ids.IsName(s.Name) {
		return fault.Invalid("name is 1 to 40 letters, digits, dashes or underscores, such as support: it ends the toolset's URL.")
	}
	return nil
}

func (s *toolset) setTools(entries []string) error {
	s.Tools = []string{}
	for _, entry := range entries {
		entry = strings.TrimSpace(entry)
		if err := ops.CheckPattern("tools", entry); err != nil {
			return err
		}
		if len(entry) > maxEntryBytes {
			return fault.Invalid("tools has an entry of more than %d bytes, which no tool's id is. Remove it.", maxEntryBytes)
		}
		if entry != "" && !slices.Contains(s.Tools, entry) {
			s.Tools = append(s.Tools, entry)
		}
	}
	if len(s.Tools) == 0 {
		return fault.Invalid("tools is empty. Give ids such as web_search, or patterns such as github.*.")
	}
	return nil
}

func (s *toolset) store(ctx context.Context, db postgres.DB) error {
	if err := postgres.LockUntilCommit(ctx, db, "toolsets of "+s.AccountID.String()); err != nil {
		return err
	}
	var others int
	var taken bool
	err := db.QueryRow(ctx, `
		SELECT count(*), coalesce(bool_or(lower(name) = lower($3)), false) FROM toolsets WHERE account_id = $1 AND id <> $2`,
		s.AccountID, s.ID, s.Name).Scan(&others, &taken)
	switch {
	case err != nil:
		return err
	case taken:
		return fault.New(fault.Conflict, "A toolset named %q exists. Choose another name.", s.Name)
	case others >= maxPerAccount:
		return fault.New(fault.Conflict, "This account has %d toolsets, the most it may. Delete one first.", maxPerAccount)
	}
	return db.QueryRow(ctx, `
		INSERT INTO toolsets (id, account_id, maker_id, name, tools) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (id) DO UPDATE SET name = $4, tools = $5 RETURNING created_at`,
		s.ID, s.AccountID, s.MakerID, s.Name, s.Tools).Scan(&s.CreatedAt)
}
