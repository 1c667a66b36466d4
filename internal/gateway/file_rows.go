package gateway

import (
	"context"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/isolation/fair"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// firstSyncWait is how long a start or a reload waits for new entries to list their tools. Slower ones go on behind it.
const firstSyncWait = 15 * time.Second

// applyFile gives each entry a row among the operator's servers, for its id, its tools and the grants of them.
func (r *Registry) applyFile(ctx context.Context, entries []*fileEntry) error {
	r.file.applying.Lock()
	defer r.file.applying.Unlock()
	rows := map[string]uuid.UUID{}
	var fresh []uuid.UUID
	err := postgres.Transact(ctx, r.config.Pool, func(db postgres.DB) error {
		if err := lockServersOf(ctx, db, uuid.Nil); err != nil {
			return err
		}
		stored, err := r.queryServers(ctx, db, `WHERE file_digest <> '' FOR UPDATE`)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			server, isFresh, err := r.storeEntry(ctx, db, entry, stored)
			if err != nil {
				return err
			}
			if rows[entry.Name] = server.ID; isFresh {
				fresh = append(fresh, server.ID)
			}
		}
		for _, server := range stored {
			if !slices.ContainsFunc(entries, server.isOf) {
				if _, err := db.Exec(ctx, `DELETE FROM servers WHERE id = $1`, server.ID); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	r.adopt(entries, rows)
	r.syncFirst(ctx, fresh)
	_, err = r.directory(ctx, uuid.Nil) // Reading it stops the children of entries that have gone.
	return err
}

func (s *Server) isOf(entry *fileEntry) bool { return strings.EqualFold(s.Name, entry.Name) }

// storeEntry reports as fresh a server that is to be read anew. Writing the entry was the operator's acceptance of its tools.
func (r *Registry) storeEntry(ctx context.Context, db postgres.DB, entry *fileEntry, stored []*Server) (_ *Server, fresh bool, err error) {
	server := &Server{
		ID: ids.New(), Auth: Auth{Type: NoAuth}, Access: WholeAccount, TeamIDs: []uuid.UUID{},
		Timeout: defaultTimeout, SyncInterval: defaultSyncInterval, trusted: true, secretIDs: map[string]uuid.UUID{},
	}
	if at := slices.IndexFunc(stored, func(each *Server) bool { return each.isOf(entry) }); at >= 0 {
		server = stored[at]
	}
	before := *server
	server.Name = entry.Name
	server.URL = entry.URL
	server.Allow = entry.Allow
	server.fileDigest = entry.digest
	if !entry.Price.PerCall.Equal(server.Price.PerCall) || !entry.Price.PerResult.Equal(server.Price.PerResult) {
		server.Price = entry.Price
	}
	if !entry.Cost.Equal(server.Cost) {
		server.Cost = entry.Cost
	}
	if server.AccountIDs, err = accountsOf(ctx, db, entry); err != nil || reflect.DeepEqual(*server, before) {
		return server, false, err
	}
	// Tokens belong to an address, and outlast a changed header.
	moved := before.URL != server.URL || before.version == 0
	if moved {
		server.connection = ids.New()
		server.Auth = Auth{Type: NoAuth}
	}
	if err := r.store(ctx, db, server); err != nil {
		return nil, false, err
	}
	if moved {
		err = dropGrants(ctx, db, server)
	}
	if fresh = before.fileDigest != server.fileDigest || !slices.Equal(before.Allow, server.Allow); fresh && err == nil {
		_, err = db.Exec(ctx, `UPDATE servers SET synced_at = NULL, sync_started_at = now(), sync_error = '' WHERE id = $1`, server.ID)
	}
	return server, fresh, err
}

// accountsOf leaves out a name that is no one account's, so that a file can be read before its accounts exist.
// Only an account that the operator opened goes by its name, since whoever signs up chooses their own.
func accountsOf(ctx context.Context, db postgres.DB, entry *fileEntry) ([]uuid.UUID, error) {
	if entry.Accounts == nil {
		return nil, nil
	}
	accounts := []uuid.UUID{}
	for _, named := range entry.Accounts {
		id, _ := ids.Parse(named, ids.Account)
		found, err := postgres.Select(ctx, db, pgx.RowTo[uuid.UUID], `
			SELECT id FROM accounts a WHERE id = $1 OR name = $2 AND EXISTS (
				SELECT FROM audit_log WHERE account_id = a.id AND operation = 'accounts.create' AND actor = 'operator')
			LIMIT 2`, id, named)
		if err != nil {
			return nil, err
		}
		if len(found) == 1 {
			accounts = append(accounts, found[0])
		} else {
			slog.WarnContext(ctx, "the servers file names an account that does not exist, or several; give its id and reload",
				"server", entry.Name, "account", named)
		}
	}
	return accounts, nil
}

func (r *Registry) syncFirst(ctx context.Context, servers []uuid.UUID) {
	for _, id := range servers {
		done := make(chan struct{})
		r.file.firstSyncs.Store(id, done)
		go func() {
			defer close(done)
			defer r.file.firstSyncs.CompareAndDelete(id, done)
			// Each counts as an account of its own, so that those that hang keep no other waiting.
			ctx, end := fair.Begin(context.WithoutCancel(ctx), id.String())
			defer end()
			server, err := r.loadWithoutTools(ctx, r.config.Pool, id, "")
			if err == nil {
				if err = r.syncAlone(ctx, server); err != nil {
					slog.WarnContext(ctx, "a server of the file did not list its tools", "server", server.Name, "error",
						fault.From(err).Message)
				}
			}
		}()
	}
	waiting, cancel := context.WithTimeout(ctx, firstSyncWait)
	defer cancel()
	for _, id := range servers {
		r.awaitFirstSync(waiting, id)
	}
}

// awaitFirstSync reports whether there was one to wait for.
func (r *Registry) awaitFirstSync(ctx context.Context, id uuid.UUID) bool {
	done, underWay := r.file.firstSyncs.Load(id)
	if underWay {
		select {
		case <-done.(chan struct{}):
		case <-ctx.Done():
		}
	}
	return underWay
}

var errFromFile = fault.New(fault.Conflict, "This server comes from the servers file, which sets its name, address, price, cost, accounts "+
	"and allow. Edit the file, and run toolbooth tools reload.")

// checkNotInFile refuses settings that the next reload would undo.
func (s serverSettings) checkNotInFile(server *Server) error {
	setsAuth := s.Auth != nil && server.URL == ""
	if server.fromFile() && (s.Name != nil || s.url != nil || s.Price != nil || s.Cost != nil || s.Allow != nil || setsAuth) {
		return errFromFile
	}
	return nil
}
