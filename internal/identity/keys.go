package identity

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/identity/accounts"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

type createKeyInput struct {
	keyTerms
	SpendLimit
	ops.InAccount
	ServerID string `json:"server_id,omitempty" doc:"Binds the key to one remote server, by name or id: it then reaches nothing else."`
	TeamID   string `json:"team_id,omitempty" doc:"The team that it belongs to, and whose limit it counts against."`
	MemberID string `json:"member_id,omitempty" doc:"The member that it belongs to."`
}

type updateKeyInput struct {
	ops.ByID
	keyTerms
	SpendLimit
	TeamID ops.Clearable[string] `json:"team_id,omitzero" doc:"Moves its later spend, and its children's, to this team. Past spend stays where it was."`
}

type listKeysInput struct {
	ops.InAccount
	Search      string `json:"search,omitempty" maxLength:"200" doc:"Part of a key's name or hint, or of its member's or team's name."`
	HideRevoked bool   `json:"hide_revoked,omitempty"`
	ops.Page
}

// Finance sees every key and may cap it, but can neither make nor use one.
func isFinance(caller *ops.Principal) bool {
	return caller.IsPerson() && caller.Role == ops.RoleFinance
}

func (t operations) addKeys() {
	keys := ops.Needs(ops.ScopeKeys)
	// Any key may make, and so must be able to end, a child that is bound to a server.
	anyKey := (*ops.Principal).IsKey
	ops.Edit(t.Table, ops.Operation{
		ID: "keys.create", Route: "POST /v1/keys", Access: keys, AlsoAllows: anyKey, Creates: true,
		Description: "Make a key; its secret is shown once. A key made by a key is its child: " +
			"it may do no more, its spend counts against the parent's limit too, and it is revoked with the parent.",
	}, t.createKey)
	ops.Read(t.Table, ops.Operation{
		ID: "keys.list", Route: "GET /v1/keys", Access: keys, AlsoAllows: isFinance,
		Description: "List the keys that you manage, newest first, with what each has spent. Revoked ones stay listed.",
	}, listKeys)
	ops.Read(t.Table, ops.Operation{
		ID: "keys.get", Route: "GET /v1/keys/{id}", Access: keys, AlsoAllows: isFinance,
		Description: "Read one key's restrictions and spend.",
	}, getKey)
	ops.Edit(t.Table, ops.Operation{
		ID: "keys.update", Route: "PATCH /v1/keys/{id}", Access: keys, AlsoAllows: isFinance, Destructive: true,
		Description: "Change a key's name, limits, team or permissions. Fields left out stay as they are; null removes a limit.",
	}, t.updateKey)
	ops.Edit(t.Table, ops.Operation{
		ID: "keys.rotate", Route: "POST /v1/keys/{id}/rotate", Access: keys, AlsoAllows: anyKey, Destructive: true,
		Description: "Give a key a new secret, shown once. The old one stops working; the id, spend and limit stay.",
	}, rotateKey)
	ops.Edit(t.Table, ops.Operation{
		ID: "keys.revoke", Route: "DELETE /v1/keys/{id}", Access: keys, AlsoAllows: anyKey, Destructive: true,
		Description: "End a key and all its children for good, within a second, and cancel their unstarted runs. " +
			"Their history stays in reports.",
	}, t.revokeKey)
}

func (t operations) createKey(ctx context.Context, call *ops.Call, in *createKeyInput) (Key, error) {
	if in.ServerID == "" {
		if err := call.Operation().Access.Permits(call.Caller); err != nil {
			return Key{}, err
		}
	}
	hidden, err := t.Catalog.Hidden(ctx, call.Caller)
	if err != nil {
		return Key{}, err
	}
	key, err := t.draftKey(ctx, call, in)
	if err != nil {
		return Key{}, err
	}
	limit, err := limitNewKey(ctx, call, in, key)
	if err != nil {
		return Key{}, err
	}
	asked := grantsOf(key)
	secret, err := key.Insert(ctx, call.DB, call.Caller, limit)
	if err != nil {
		return Key{}, err
	}
	shown, err := showKey(ctx, call, key, secret)
	shown.Note = t.noteUnknownNames(call, asked, key, hidden)
	return shown, err
}

func (t operations) draftKey(ctx context.Context, call *ops.Call, in *createKeyInput) (*accounts.Key, error) {
	// From the pool, so that the write holds no connection while the server is looked up.
	outside := call.OutsideTransaction()
	accountID, noAccount := outside.Account(ctx, in.AccountID)
	team, noTeam := ops.OptionalID("team_id", in.TeamID, ids.Team)
	member, noMember := ops.OptionalID("member_id", in.MemberID, ids.Member)
	key := accounts.Draft(call.Caller, accountID)
	key.Name = "unnamed key"
	key.TeamID = cmp.Or(team, key.TeamID)
	key.MemberID = cmp.Or(member, key.MemberID)
	err := cmp.Or(noAccount, noTeam, noMember, t.applyTerms(in.keyTerms, key))
	if err != nil || in.ServerID == "" {
		return key, err
	}
	if key.ServerID, err = t.servers.Find(ctx, accountID, in.ServerID); err != nil {
		return nil, err
	}
	if err := checkServerKeyScopes(key); err != nil {
		return nil, err
	}
	return key, t.checkReach(ctx, t.Pool, key)
}

func checkServerKeyScopes(key *accounts.Key) error {
	if key.ServerID != uuid.Nil && slices.ContainsFunc(key.Scopes, func(scope ops.Scope) bool { return scope != ops.ScopeTools }) {
		return fault.Invalid("A key bound to a server reaches nothing else, so it takes no scopes. Leave out scopes, or server_id.").
			ForPeople("scopes", "A key that reaches one server may only run tools. Clear the other boxes, or let it reach everything.")
	}
	return nil
}

// checkReach asks on behalf of the new key's owner, who may reach less than its maker does.
func (t operations) checkReach(ctx context.Context, db postgres.DB, key *accounts.Key) error {
	owner := &ops.Principal{AccountID: key.AccountID, KeyID: key.ID, TeamID: key.TeamID, MemberID: key.MemberID}
	err := db.QueryRow(ctx, `SELECT coalesce((SELECT role FROM members WHERE id = $1), '')`, key.MemberID).Scan(&owner.Role)
	if err != nil {
		return err
	}
	return t.servers.CheckReach(ctx, owner, key.ServerID)
}

type keyReader func(context.Context, postgres.DB, uuid.UUID) (*accounts.Key, error)

// managedKey returns a key that is the caller's to change.
func managedKey(ctx context.Context, call *ops.Call, publicID string, read keyReader) (*accounts.Key, error) {
	caller := call.Caller
	id, _ := ids.Parse(publicID, ids.Key)
	key, err := read(ctx, call.DB, id)
	if err == nil && (key.ManagedBy(caller) || isFinance(caller) && caller.Sees(key.AccountID)) {
		return key, nil
	}
	if unscoped := call.Operation().Access.Permits(caller); unscoped != nil && caller.IsKey() {
		return nil, unscoped
	}
	if id == caller.KeyID && caller.IsKey() {
		return nil, fault.New(fault.Forbidden, "A key manages only the keys beneath it, not itself. Ask its owner; "+
			"GET /v1/balance shows its own spend.").
			ForPeople("", "A key manages only the keys beneath it, not itself.")
	}
	return nil, cmp.Or(err, error(accounts.ErrNoKey))
}

func liveKey(ctx context.Context, call *ops.Call, publicID string) (*accounts.Key, error) {
	key, err := managedKey(ctx, call, publicID, accounts.LockKey)
	if err == nil && key.RevokedAt != nil {
		return nil, fault.New(fault.Conflict, "This key has been revoked, which is for good. Make a new one.")
	}
	return key, err
}

func listKeys(ctx context.Context, call *ops.Call, in *listKeysInput) (list ops.List[Key], err error) {
	query := accounts.KeyQuery{Search: strings.TrimSpace(in.Search), HideRevoked: in.HideRevoked, Limit: in.FetchLimit()}
	if !isFinance(call.Caller) {
		query.Manager = call.Caller
	}
	if query.AccountID, err = call.AccountOrAll(ctx, in.AccountID); err != nil {
		return list, err
	}
	if query.After, err = in.AfterID(ids.Key); err != nil {
		return list, err
	}
	stored, err := accounts.ListKeys(ctx, call.DB, query)
	if err != nil {
		return list, err
	}
	shown, err := showKeys(ctx, call, stored...)
	return ops.PageOf(in.Page, shown, func(key Key) string { return key.ID }), err
}

func getKey(ctx context.Context, call *ops.Call, in *ops.ByID) (Key, error) {
	key, err := managedKey(ctx, call, in.ID, accounts.GetKey)
	if err != nil {
		return Key{}, err
	}
	return showKey(ctx, call, key, "")
}

func (t operations) updateKey(ctx context.Context, call *ops.Call, in *updateKeyInput) (Key, error) {
	if isFinance(call.Caller) && (in.TeamID.Given || in.keyTerms != keyTerms{MaxRun: in.MaxRun, ApproveAbove: in.ApproveAbove}) {
		return Key{}, fault.New(fault.Forbidden, "The finance role may change only a key's limits on spending. Ask an admin for the rest.")
	}
	hidden, err := t.Catalog.Hidden(ctx, call.Caller)
	if err != nil {
		return Key{}, err
	}
	key, err := liveKey(ctx, call, in.ID)
	if err != nil {
		return Key{}, err
	}
	previous, err := showKey(ctx, call, key, "")
	if err != nil {
		return Key{}, err
	}
	call.SetAuditPrevious(previous)
	before := *key
	if err := cmp.Or(t.applyTerms(in.keyTerms, key), checkServerKeyScopes(key)); err != nil {
		return Key{}, err
	}
	if err := limitKeyChange(ctx, call, in, key, &before); err != nil {
		return Key{}, err
	}
	if err := in.move(ctx, call, key); err != nil {
		return Key{}, err
	}
	asked := grantsOf(key)
	if err := key.Update(ctx, call.DB, call.Caller, &before); err != nil {
		return Key{}, err
	}
	if err := in.storeLimit(ctx, call, key.ID); err != nil {
		return Key{}, err
	}
	shown, err := showKey(ctx, call, key, "")
	shown.Note = t.noteUnknownNames(call, asked, key, hidden)
	return shown, err
}

func (in *updateKeyInput) move(ctx context.Context, call *ops.Call, key *accounts.Key) error {
	if !in.TeamID.Given {
		return nil
	}
	team, err := ops.OptionalID("team_id", *cmp.Or(in.TeamID.Value, new("")), ids.Team)
	if err != nil {
		return err
	}
	return key.Move(ctx, call.DB, call.Caller, team)
}

func rotateKey(ctx context.Context, call *ops.Call, in *ops.ByID) (Key, error) {
	key, err := liveKey(ctx, call, in.ID)
	if err != nil {
		return Key{}, err
	}
	secret, err := key.Rotate(ctx, call.DB)
	if err != nil {
		return Key{}, err
	}
	return showKey(ctx, call, key, secret)
}

func (t operations) revokeKey(ctx context.Context, call *ops.Call, in *ops.ByID) (Key, error) {
	key, err := managedKey(ctx, call, in.ID, accounts.LockKey)
	if err != nil {
		return Key{}, err
	}
	if err := key.Revoke(ctx, call.DB); err != nil {
		return Key{}, err
	}
	call.AfterCommit(t.cancelRevoked)
	return showKey(ctx, call, key, "")
}

func (t operations) cancelRevoked(ctx context.Context) {
	if err := t.Runs.CancelRevoked(ctx); err != nil {
		slog.WarnContext(ctx, "the runs of a revoked key are left to the sweeper", "error", fault.Cause(err))
	}
}
