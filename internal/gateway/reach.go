package gateway

import (
	"context"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
	"github.com/toolbooth/toolbooth/runs"
)

// Find takes a server's id or its name. It gives an id that no server has for anything else.
func (r *Registry) Find(ctx context.Context, caller Caller, reference string) (uuid.UUID, error) {
	if id, isID := ids.Parse(reference, ids.Server); isID || !ids.IsName(reference) {
		return id, nil
	}
	for _, accountID := range [...]uuid.UUID{uuid.Nil, caller.AccountID} {
		directory, err := r.directory(ctx, accountID)
		if err != nil {
			return uuid.Nil, err
		}
		if live := directory.byName[strings.ToLower(reference)]; live != nil {
			return live.server.ID, nil
		}
	}
	// Another node may have registered it a moment ago, and the operator may mean any account's.
	found, err := postgres.Select(ctx, r.config.Pool, pgx.RowTo[uuid.UUID],
		`SELECT id FROM servers WHERE lower(name) = lower($1) AND ($2 OR account_id IN ($3, $4)) LIMIT 2`,
		reference, caller.Operator, caller.AccountID, uuid.Nil)
	switch len(found) {
	case 0:
		return uuid.Nil, err
	case 1:
		return found[0], nil
	}
	return uuid.Nil, fault.New(fault.Conflict, "Several accounts have a server named %s. Give its id; GET /v1/servers lists them.",
		reference).
		ForPeople("", "Several accounts have a server named %s. Choose one under Servers.", reference)
}

// Reach returns a server that the caller may use. Another account's is NOT_FOUND.
func (r *Registry) Reach(ctx context.Context, caller Caller, id uuid.UUID) (*Live, error) {
	if caller.ServerID != uuid.Nil && caller.ServerID != id {
		return nil, errBoundElsewhere
	}
	live, err := r.reachCached(ctx, caller, id)
	if live != nil && live.server.SyncedAt == nil && r.awaitFirstSync(ctx, id) {
		live, err = r.reachCached(ctx, caller, id)
	}
	if live != nil || err != nil {
		return live, err
	}
	// Another node may have registered it a moment ago.
	var exists bool
	err = r.config.Pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM servers WHERE id = $1 AND account_id IN ($2, $3))`,
		id, caller.AccountID, uuid.Nil).Scan(&exists)
	if exists {
		r.config.Generation.Expire()
		live, err = r.reachCached(ctx, caller, id)
	}
	if live == nil && err == nil {
		return nil, errNoServer
	}
	return live, err
}

func (r *Registry) reachCached(ctx context.Context, caller Caller, id uuid.UUID) (*Live, error) {
	for _, accountID := range [...]uuid.UUID{uuid.Nil, caller.AccountID} {
		directory, err := r.directory(ctx, accountID)
		if err != nil {
			return nil, err
		}
		if live := directory.byID[id]; live != nil {
			if !caller.sees(live.server) {
				return nil, errNoServer
			}
			if !caller.mayUse(live.server, directory.teams(caller)) {
				return nil, errNoAccess
			}
			return live, nil
		}
	}
	return nil, nil
}

// Reachable returns every server that the caller may use. A Live is replaced, never changed,
// so what is worked out from one may be kept for as long as it is returned.
func (r *Registry) Reachable(ctx context.Context, caller Caller) (reachable []*Live, err error) {
	accounts := []uuid.UUID{uuid.Nil}
	if caller.AccountID != uuid.Nil {
		accounts = append(accounts, caller.AccountID)
	}
	for _, accountID := range accounts {
		directory, err := r.directory(ctx, accountID)
		if err != nil {
			return nil, err
		}
		for _, live := range directory.inOrder {
			if caller.mayUse(live.server, directory.teams(caller)) && (caller.ServerID == uuid.Nil || caller.ServerID == live.server.ID) {
				reachable = append(reachable, live)
			}
		}
	}
	return reachable, nil
}

// Resolve finds the tool of a run that was queued, and checks access again.
func (r *Registry) Resolve(ctx context.Context, owner runs.Owner, id string) (*runs.Tool, error) {
	key, err := r.config.Directory.AnyKey(ctx, owner.KeyID)
	if err != nil {
		return nil, err
	}
	reachable, err := r.Reachable(ctx, CallerOf(key))
	if err != nil {
		return nil, err
	}
	serverName, toolName, _ := strings.Cut(id, ".")
	for _, live := range reachable {
		if tool := live.runnable(toolName); tool != nil && live.Name == serverName {
			return r.unlessNamedSince(live.server, tool), nil
		}
	}
	return nil, errToolGone(id)
}

func errToolGone(id string) error {
	return fault.New(fault.NotFound, "The tool %s was switched off or removed while the run waited. Nothing ran.", id)
}

// unlessNamedSince fails a run that is older than the server's name: its input was meant for another server.
func (r *Registry) unlessNamedSince(server *Server, tool *runs.Tool) *runs.Tool {
	guarded := *tool
	guarded.Executor = runs.ExecutorFunc(func(ctx context.Context, job runs.Job) error {
		older, err := postgres.One(ctx, r.config.Pool, pgx.RowTo[bool],
			`SELECT EXISTS (SELECT FROM open_runs WHERE id = $1 AND created_at < $2)`, job.RunID(), server.namedAt)
		if err != nil {
			return postgres.Explain(err)
		}
		if older {
			return errToolGone(tool.ID)
		}
		return tool.Executor.Execute(ctx, job)
	})
	return &guarded
}

// Tools are those that the caller, who is nil without a key, may reach.
func (r *Registry) Tools(ctx context.Context, caller *ops.Principal) (tools []*runs.Tool, err error) {
	reachable, err := r.Reachable(ctx, CallerOf(caller))
	for _, server := range reachable {
		for _, offer := range server.Offers {
			tools = append(tools, offer.Tool)
		}
	}
	return tools, err
}

// FindFor is Find in an account, which for the operator is not the caller's own.
func (r *Registry) FindFor(ctx context.Context, account uuid.UUID, reference string) (uuid.UUID, error) {
	id, err := r.Find(ctx, Caller{AccountID: account}, reference)
	if err == nil && id == uuid.Nil {
		err = errNoServer
	}
	return id, err
}

// CheckReach says why the caller may not use the server.
func (r *Registry) CheckReach(ctx context.Context, caller *ops.Principal, server uuid.UUID) error {
	_, err := r.Reach(ctx, CallerOf(caller), server)
	return err
}

// OfferOf finds a tool by its catalog id, among the servers that Reachable returned.
func OfferOf(reachable []*Live, id string) (*Live, *Offer) {
	serverName, toolName, _ := strings.Cut(id, ".")
	for _, live := range reachable {
		if offer := live.byName[toolName]; offer != nil && live.Name == serverName {
			return live, offer
		}
	}
	return nil, nil
}
