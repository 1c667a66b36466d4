package toolsets

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
	"github.com/toolbooth/toolbooth/runs"
)

const idPrefix = "set"

// Info is a toolset.
type Info struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Tools     []string  `json:"tools"`
	Endpoint  string    `json:"endpoint" doc:"Give this URL and a key to any MCP client."`
	AccountID string    `json:"account_id,omitempty" doc:"Absent for the operator's, which every account may use."`
	Managed   bool      `json:"managed" doc:"Whether you may change it."`
	Note      string    `json:"note,omitempty" doc:"Names an entry that matches no tool that you reach."`
	CreatedAt time.Time `json:"created_at"`
}

type createInput struct {
	Name  string   `json:"name" doc:"Ends its URL."`
	Tools []string `json:"tools" maxItems:"100" doc:"Ids such as web_search, and patterns such as github.*."`
	// AccountID is not InAccount, which has another meaning for none.
	AccountID string `json:"account_id,omitempty" doc:"For the operator. Without it, the toolset is every account's."`
}

type updateInput struct {
	ops.ByID
	Name  *string  `json:"name,omitempty"`
	Tools []string `json:"tools,omitzero" maxItems:"100" doc:"Replaces the list."`
}

// AddOperations declares the operations on toolsets.
func AddOperations(t *ops.Table) *Directory {
	d := &Directory{table: t, cache: postgres.NewCache[lookup, found](t.Generation, maxCacheBytes)}
	scope := ops.Needs(ops.ScopeServers)
	usesTools := func(caller *ops.Principal) bool { return caller.Has(ops.ScopeTools) }
	ops.Write(t, ops.Operation{
		ID: "toolsets.create", Route: "POST /v1/toolsets", Access: scope, Creates: true,
		Description: "Name a list of tools, from any servers and the catalog. It is served as an MCP endpoint of its own.",
	}, d.create)
	ops.Read(t, ops.Operation{
		ID: "toolsets.list", Route: "GET /v1/toolsets", Access: scope, AlsoAllows: usesTools,
		Description: "List the toolsets, with their endpoints.",
	}, d.list)
	ops.Read(t, ops.Operation{
		ID: "toolsets.get", Route: "GET /v1/toolsets/{id}", Access: scope, AlsoAllows: usesTools,
		Description: "Read one toolset, by id or name.",
	}, func(ctx context.Context, call *ops.Call, in *ops.ByID) (Info, error) {
		stored, err := find(ctx, call.DB, call.Caller, in.ID)
		if err != nil {
			return Info{}, err
		}
		hidden, err := t.Catalog.Hidden(ctx, call.Caller)
		if err != nil {
			return Info{}, err
		}
		stored = stored.without(hidden)
		shown := d.show(call.Caller, stored)
		shown.Note, err = d.note(ctx, call.Caller, stored)
		return shown, err
	})
	ops.Write(t, ops.Operation{
		ID: "toolsets.update", Route: "PATCH /v1/toolsets/{id}", Access: scope, Destructive: true,
		Description: "Rename a toolset, which changes its URL, or replace its tools.",
	}, d.update)
	ops.Write(t, ops.Operation{
		ID: "toolsets.delete", Route: "DELETE /v1/toolsets/{id}", Access: scope, Destructive: true,
		Description: "Remove a toolset. Its tools stay.",
	}, func(ctx context.Context, call *ops.Call, in *ops.ByID) (Info, error) {
		stored, err := findManaged(ctx, call, in.ID)
		if err == nil {
			_, err = call.DB.Exec(ctx, `DELETE FROM toolsets WHERE id = $1`, stored.ID)
		}
		return d.show(call.Caller, stored), err
	})
	return d
}

func makerOf(caller *ops.Principal) uuid.UUID { return cmp.Or(caller.MemberID, caller.TeamID) }

func manages(caller *ops.Principal, s toolset) bool {
	return caller.Operator || s.AccountID == caller.AccountID && (caller.ActsForAccount() || s.MakerID == makerOf(caller))
}

// find takes an id or a name. By name, the operator finds its own, or else the one that any account has.
func find(ctx context.Context, db postgres.DB, caller *ops.Principal, reference string) (toolset, error) {
	if id, isID := ids.Parse(reference, idPrefix); isID {
		return one(ctx, db, `WHERE id = $1 AND ($2 OR account_id IN ($3, $4))`, id, caller.Operator, caller.AccountID, uuid.Nil)
	}
	if !ids.IsName(reference) {
		return toolset{}, errNoToolset
	}
	stored, err := byName(ctx, db, caller.AccountID, reference)
	if caller.Operator && fault.Is(err, fault.NotFound) {
		const onlyOne = `WHERE lower(name) = lower($1) AND (SELECT count(*) FROM toolsets WHERE lower(name) = lower($1)) = 1`
		return one(ctx, db, onlyOne, reference)
	}
	return stored, err
}

// findManaged asks the pool, since note does too before the write begins.
func findManaged(ctx context.Context, call *ops.Call, reference string) (toolset, error) {
	stored, err := find(ctx, call.OutsideTransaction().DB, call.Caller, reference)
	if err == nil && !manages(call.Caller, stored) {
		err = fault.New(fault.Forbidden, "Only this toolset's maker, the account's admins or the operator may change it. Ask one of them.")
	}
	return stored, err
}

func (d *Directory) show(caller *ops.Principal, s toolset) Info {
	return Info{
		ID: ids.Format(idPrefix, s.ID), Name: s.Name, Tools: s.Tools, Endpoint: d.table.PublicURL + Path + s.Name,
		AccountID: ids.Optional(ids.Account, s.AccountID), Managed: manages(caller, s) && caller.Has(ops.ScopeServers),
		CreatedAt: s.CreatedAt,
	}
}

// without keeps the operator's toolset from naming hidden tools. An account's own has only what the account wrote.
func (s toolset) without(hidden []string) toolset {
	if s.AccountID == uuid.Nil {
		s.Tools = slices.DeleteFunc(slices.Clone(s.Tools), func(entry string) bool { return slices.Contains(hidden, entry) })
	}
	return s
}

// note warns of a likely misspelling, which is kept because its tool may come later.
func (d *Directory) note(ctx context.Context, caller *ops.Principal, s toolset) (string, error) {
	reader := *caller
	reader.AccountID = cmp.Or(caller.AccountID, s.AccountID)
	if caller.Operator {
		reader.Role = ops.RoleAdmin
	}
	usable, err := d.table.Catalog.Usable(ctx, &reader)
	names := ops.Map(usable, func(tool *runs.Tool) string { return tool.ID })
	names = append(names, ops.Map(d.table.Operations(), func(op *ops.Operation) string { return op.Tool })...)
	for _, entry := range s.Tools {
		if !slices.ContainsFunc(names, func(name string) bool { return ops.MatchesTool(entry, name) }) {
			return fmt.Sprintf("%q matches no tool that you reach now. If that is a mistake, search the tools for its id.", entry), err
		}
	}
	return "", err
}

func (d *Directory) save(ctx context.Context, call *ops.Call, s toolset) (Info, error) {
	note, err := d.note(ctx, call.Caller, s)
	if err != nil {
		return Info{}, err
	}
	release, err := ops.AwaitEditTurn(ctx)
	if err != nil {
		return Info{}, err
	}
	defer release()
	err = s.store(ctx, call.DB)
	shown := d.show(call.Caller, s)
	shown.Note = note
	return shown, err
}

func (d *Directory) create(ctx context.Context, call *ops.Call, in *createInput) (Info, error) {
	account, err := call.OutsideTransaction().AccountOrAll(ctx, in.AccountID)
	made := toolset{ID: ids.New(), AccountID: account, MakerID: makerOf(call.Caller)}
	if err := cmp.Or(err, made.setName(in.Name), made.setTools(in.Tools)); err != nil {
		return Info{}, err
	}
	return d.save(ctx, call, made)
}

func (d *Directory) update(ctx context.Context, call *ops.Call, in *updateInput) (Info, error) {
	stored, err := findManaged(ctx, call, in.ID)
	call.SetAuditPrevious(d.show(call.Caller, stored))
	if err == nil && in.Name != nil {
		err = stored.setName(*in.Name)
	}
	if err == nil && in.Tools != nil {
		err = stored.setTools(in.Tools)
	}
	if err != nil {
		return Info{}, err
	}
	return d.save(ctx, call, stored)
}

func (d *Directory) list(ctx context.Context, call *ops.Call, in *ops.AccountPage) (ops.List[Info], error) {
	account, noAccount := call.AccountOrAll(ctx, in.AccountID)
	after, badCursor := in.AfterID(idPrefix)
	hidden, err := d.table.Catalog.Hidden(ctx, call.Caller)
	if err := cmp.Or(noAccount, badCursor, err); err != nil {
		return ops.List[Info]{}, err
	}
	stored, err := postgres.Select(ctx, call.DB, pgx.RowToStructByPos[toolset],
		selectToolsets+`WHERE id > $1 AND ($2::uuid = $3::uuid OR account_id IN ($2, $3)) ORDER BY id LIMIT $4`,
		after, account, uuid.Nil, in.FetchLimit())
	shown := ops.Map(stored, func(s toolset) Info { return d.show(call.Caller, s.without(hidden)) })
	return ops.PageOf(in.Page, shown, func(s Info) string { return s.ID }), err
}
