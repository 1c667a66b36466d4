package identity

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/identity/accounts"
	"github.com/toolbooth/toolbooth/internal/ops"
)

// Member is a person in an account.
type Member struct {
	ID        string   `json:"id"`
	AccountID string   `json:"account_id"`
	Email     string   `json:"email"`
	Name      string   `json:"name"`
	Role      ops.Role `json:"role"`
	TeamIDs   []string `json:"team_ids"`
	billing.Usage
	CreatedAt time.Time `json:"created_at"`
}

func showMembers(ctx context.Context, call *ops.Call, stored ...*accounts.Member) ([]Member, error) {
	standings, err := billing.Standings(ctx, call.DB, time.Now(), ops.Map(stored, func(m *accounts.Member) uuid.UUID { return m.ID })...)
	return ops.Map(stored, func(m *accounts.Member) Member { return memberOf(m, standings[m.ID].Usage) }), err
}

func showMember(ctx context.Context, call *ops.Call, stored *accounts.Member) (Member, error) {
	shown, err := showMembers(ctx, call, stored)
	return shown[0], err
}

func memberOf(m *accounts.Member, usage billing.Usage) Member {
	return Member{
		Usage:     usage,
		ID:        ids.Format(ids.Member, m.ID),
		AccountID: ids.Format(ids.Account, m.AccountID),
		Email:     m.Email,
		Name:      m.Name,
		Role:      m.Role,
		TeamIDs:   ops.FormatIDs(ids.Team, m.TeamIDs),
		CreatedAt: m.CreatedAt,
	}
}

type memberTerms struct {
	Name    *string   `json:"name,omitempty" maxLength:"200"`
	Role    ops.Role  `json:"role,omitempty" enum:"owner,admin,member,finance" doc:"Default: member."`
	TeamIDs *[]string `json:"team_ids,omitempty" maxItems:"1000" doc:"All the teams that they are in."`
	SpendLimit
}

type createMemberInput struct {
	Email string `json:"email" minLength:"1" maxLength:"320"`
	memberTerms
	ops.InAccount
}

type updateMemberInput struct {
	ops.ByID
	memberTerms
}

// listOwnersInput is for members and for teams.
type listOwnersInput struct {
	Removed bool `json:"removed,omitempty" doc:"List those that were removed instead, whose ids keys and reports still have."`
	ops.AccountPage
}

// picksOwners reports a caller who needs the ids of teams or members, to give them a key or a server.
func picksOwners(caller *ops.Principal) bool {
	return slices.ContainsFunc([]ops.Scope{ops.ScopeKeys, ops.ScopeServers, ops.ScopeReports}, caller.Has)
}

func (t operations) addMembers() {
	account := ops.Needs(ops.ScopeAccount)
	ops.Edit(t.Table, ops.Operation{
		ID: "members.create", Route: "POST /v1/members", Access: account, Creates: true,
		Description: "Add a person to the account, with a role and teams. They can then own keys and servers.",
	}, createMember)
	ops.Read(t.Table, ops.Operation{
		ID: "members.list", Route: "GET /v1/members", Access: account, AlsoAllows: picksOwners,
		Description: "List the account's members with their roles and teams.",
	}, listMembers)
	ops.Read(t.Table, ops.Operation{
		ID: "members.get", Route: "GET /v1/members/{id}", Access: account, AlsoAllows: picksOwners,
		Description: "Read one member's role, teams, spend and limit.",
	}, func(ctx context.Context, call *ops.Call, in *ops.ByID) (Member, error) {
		member, err := findMember(ctx, call, in.ID)
		if err != nil {
			return Member{}, err
		}
		return showMember(ctx, call, member)
	})
	ops.Edit(t.Table, ops.Operation{
		ID: "members.update", Route: "PATCH /v1/members/{id}", Access: account, Destructive: true,
		Description: "Change a member's name, role, teams or spend limit, which is over all their keys and sign-ins. " +
			"Their keys follow within a second. Fields left out stay as they are.",
	}, updateMember)
	ops.Edit(t.Table, ops.Operation{
		ID: "members.remove", Route: "DELETE /v1/members/{id}", Access: account, Destructive: true,
		Description: "Remove a person from the account, and revoke their keys for good. " +
			"Their spend stays in reports, and their servers are left to the admins.",
	}, t.removeMember)
}

// checkAdmin narrows the account scope, which the finance role and a team's key may have too.
func checkAdmin(caller *ops.Principal) error {
	if caller.Administers() {
		return nil
	}
	return fault.New(fault.Forbidden, "Only the account's owners and admins, or its own keys with the account scope, arrange "+
		"members and teams. Ask one of them.")
}

// lockAsAdmin locks the account that the call is about, if the caller administers it.
func lockAsAdmin(ctx context.Context, call *ops.Call, named string) (uuid.UUID, error) {
	account, err := call.Account(ctx, named)
	if err = cmp.Or(err, checkAdmin(call.Caller)); err == nil {
		_, err = accounts.LockAccount(ctx, call.DB, account)
	}
	return account, err
}

func findMember(ctx context.Context, call *ops.Call, publicID string) (*accounts.Member, error) {
	id, _ := ids.Parse(publicID, ids.Member)
	member, err := accounts.GetMember(ctx, call.DB, id)
	if err == nil && !call.Caller.Sees(member.AccountID) {
		return nil, accounts.ErrNoMember
	}
	return member, err
}

// lockMember locks the whole account, so that two owners cannot remove each other at once. It checks no role.
func lockMember(ctx context.Context, call *ops.Call, publicID string) (*accounts.Member, error) {
	member, err := findMember(ctx, call, publicID)
	if err == nil {
		_, err = accounts.LockAccount(ctx, call.DB, member.AccountID)
	}
	if err != nil {
		return nil, err
	}
	return accounts.GetMember(ctx, call.DB, member.ID)
}

// checkOwnership guards a change of role from or to owner. The new role is "" for a removal.
// An owner's key is not enough, because an admin can make or rotate one.
func checkOwnership(ctx context.Context, call *ops.Call, member *accounts.Member, role ops.Role) error {
	wasOwner := member.Role == ops.RoleOwner
	if wasOwner == (role == ops.RoleOwner) {
		return nil
	}
	owners, err := accounts.CountOwners(ctx, call.DB, member.AccountID)
	switch {
	case err != nil:
		return err
	case owners > 0 && !call.Caller.Operator && !(call.Caller.IsPerson() && call.Caller.Role == ops.RoleOwner):
		return fault.New(fault.Forbidden, "Only an owner, signed in to the dashboard, or the operator makes, demotes or removes "+
			"an owner. Ask one of them.")
	case wasOwner && owners == 1:
		return fault.New(fault.Conflict, "%s is the account's only owner. Make another member an owner first.", member.Email)
	}
	return nil
}

func (terms memberTerms) save(ctx context.Context, call *ops.Call, member *accounts.Member) (_ Member, err error) {
	role := cmp.Or(terms.Role, member.Role)
	if err := checkOwnership(ctx, call, member, role); err != nil {
		return Member{}, err
	}
	ops.Apply(&member.Name, terms.Name)
	member.Name = strings.TrimSpace(member.Name)
	member.Role = role
	if terms.TeamIDs != nil {
		if member.TeamIDs, err = ops.ParseIDs("team_ids", *terms.TeamIDs, ids.Team); err != nil {
			return Member{}, err
		}
	}
	if err := member.Save(ctx, call.DB); err != nil {
		return Member{}, err
	}
	if err := terms.storeLimit(ctx, call, member.ID); err != nil {
		return Member{}, err
	}
	return showMember(ctx, call, member)
}

func createMember(ctx context.Context, call *ops.Call, in *createMemberInput) (Member, error) {
	accountID, err := lockAsAdmin(ctx, call, in.AccountID)
	if err != nil {
		return Member{}, err
	}
	member, err := accounts.NewMember(accountID, in.Email)
	if err != nil {
		return Member{}, err
	}
	return in.save(ctx, call, member)
}

func updateMember(ctx context.Context, call *ops.Call, in *updateMemberInput) (Member, error) {
	member, err := lockMember(ctx, call, in.ID)
	financeSetsLimit := isFinance(call.Caller) && in.memberTerms == memberTerms{SpendLimit: in.SpendLimit}
	if !financeSetsLimit {
		err = cmp.Or(err, checkAdmin(call.Caller))
	}
	if err != nil {
		return Member{}, err
	}
	previous, err := showMember(ctx, call, member)
	if err != nil {
		return Member{}, err
	}
	call.SetAuditPrevious(previous)
	return in.save(ctx, call, member)
}

func listMembers(ctx context.Context, call *ops.Call, in *listOwnersInput) (ops.List[Member], error) {
	accountID, noAccount := call.Account(ctx, in.AccountID)
	after, badCursor := in.AfterID(ids.Member)
	if err := cmp.Or(noAccount, badCursor); err != nil {
		return ops.List[Member]{}, err
	}
	stored, err := accounts.ListMembers(ctx, call.DB, accountID, in.Removed, after, in.FetchLimit())
	if err != nil {
		return ops.List[Member]{}, err
	}
	shown, err := showMembers(ctx, call, stored...)
	return ops.PageOf(in.Page, shown, func(member Member) string { return member.ID }), err
}

func (t operations) removeMember(ctx context.Context, call *ops.Call, in *ops.ByID) (Member, error) {
	member, err := lockMember(ctx, call, in.ID)
	if err = cmp.Or(err, checkAdmin(call.Caller)); err == nil {
		err = checkOwnership(ctx, call, member, "")
	}
	if err != nil {
		return Member{}, err
	}
	if err := member.Remove(ctx, call.DB); err != nil {
		return Member{}, err
	}
	call.AfterCommit(t.cancelRevoked)
	return showMember(ctx, call, member)
}
