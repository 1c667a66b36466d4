package identity

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/identity/accounts"
	"github.com/toolbooth/toolbooth/internal/ops"
)

// Team is a team with the spend of all its keys.
type Team struct {
	ID        string   `json:"id"`
	AccountID string   `json:"account_id"`
	Name      string   `json:"name"`
	MemberIDs []string `json:"member_ids"`
	billing.Usage
	CreatedAt time.Time `json:"created_at"`
}

type teamMembers struct {
	MemberIDs *[]string `json:"member_ids,omitempty" maxItems:"10000" doc:"All who are in it."`
}

type createTeamInput struct {
	Name string `json:"name" minLength:"1" maxLength:"200"`
	teamMembers
	SpendLimit
	ops.InAccount
}

type updateTeamInput struct {
	ops.ByID
	Name *string `json:"name,omitempty" minLength:"1" maxLength:"200"`
	teamMembers
	SpendLimit
}

func (t operations) addTeams() {
	account := ops.Needs(ops.ScopeAccount)
	ops.Edit(t.Table, ops.Operation{
		ID: "teams.create", Route: "POST /v1/teams", Access: account, Creates: true,
		Description: "Make a team. It can own keys and servers, be given access to servers, and have one spend limit over all its keys.",
	}, createTeam)
	ops.Read(t.Table, ops.Operation{
		ID: "teams.list", Route: "GET /v1/teams", Access: account, AlsoAllows: picksOwners,
		Description: "List the account's teams with their members, spend and limits.",
	}, listTeams)
	ops.Read(t.Table, ops.Operation{
		ID: "teams.get", Route: "GET /v1/teams/{id}", Access: account, AlsoAllows: picksOwners,
		Description: "Read one team's members, spend and limit.",
	}, func(ctx context.Context, call *ops.Call, in *ops.ByID) (Team, error) {
		team, err := findTeam(ctx, call, in.ID)
		if err != nil {
			return Team{}, err
		}
		return showTeam(ctx, call, team)
	})
	ops.Edit(t.Table, ops.Operation{
		ID: "teams.update", Route: "PATCH /v1/teams/{id}", Access: account, Destructive: true,
		Description: "Change a team's name, members or spend limit. Fields left out stay as they are; null removes the limit.",
	}, updateTeam)
	ops.Edit(t.Table, ops.Operation{
		ID: "teams.remove", Route: "DELETE /v1/teams/{id}", Access: account, Destructive: true,
		Description: "Remove a team, and revoke its keys for good. Its spend stays in reports, and its servers become the account's.",
	}, t.removeTeam)
}

func showTeams(ctx context.Context, call *ops.Call, stored ...*accounts.Team) ([]Team, error) {
	standings, err := billing.Standings(ctx, call.DB, time.Now(), ops.Map(stored, func(t *accounts.Team) uuid.UUID { return t.ID })...)
	return ops.Map(stored, func(t *accounts.Team) Team {
		return Team{
			ID:        ids.Format(ids.Team, t.ID),
			AccountID: ids.Format(ids.Account, t.AccountID),
			Name:      t.Name,
			MemberIDs: ops.FormatIDs(ids.Member, t.MemberIDs),
			Usage:     standings[t.ID].Usage,
			CreatedAt: t.CreatedAt,
		}
	}), err
}

func showTeam(ctx context.Context, call *ops.Call, stored *accounts.Team) (Team, error) {
	shown, err := showTeams(ctx, call, stored)
	return shown[0], err
}

func findTeam(ctx context.Context, call *ops.Call, publicID string) (*accounts.Team, error) {
	id, _ := ids.Parse(publicID, ids.Team)
	team, err := accounts.GetTeam(ctx, call.DB, id)
	if err == nil && !call.Caller.Sees(team.AccountID) {
		return nil, accounts.ErrNoTeam
	}
	return team, err
}

func (m teamMembers) save(ctx context.Context, call *ops.Call, team *accounts.Team) (err error) {
	if m.MemberIDs != nil {
		if team.MemberIDs, err = ops.ParseIDs("member_ids", *m.MemberIDs, ids.Member); err != nil {
			return err
		}
	}
	return team.Save(ctx, call.DB)
}

func createTeam(ctx context.Context, call *ops.Call, in *createTeamInput) (Team, error) {
	accountID, noAccount := call.Account(ctx, in.AccountID)
	limit, badLimit := in.limitFrom(billing.Limit{})
	if err := cmp.Or(noAccount, badLimit, checkAdmin(call.Caller)); err != nil {
		return Team{}, err
	}
	if _, err := accounts.LockAccount(ctx, call.DB, accountID); err != nil {
		return Team{}, err
	}
	team := &accounts.Team{ID: ids.New(), AccountID: accountID, Name: in.Name}
	if err := in.save(ctx, call, team); err != nil {
		return Team{}, err
	}
	if err := billing.OpenBudget(ctx, call.DB, "team", team.ID, limit); err != nil {
		return Team{}, err
	}
	return showTeam(ctx, call, team)
}

func listTeams(ctx context.Context, call *ops.Call, in *listOwnersInput) (ops.List[Team], error) {
	accountID, noAccount := call.Account(ctx, in.AccountID)
	after, badCursor := in.AfterID(ids.Team)
	if err := cmp.Or(noAccount, badCursor); err != nil {
		return ops.List[Team]{}, err
	}
	stored, err := accounts.ListTeams(ctx, call.DB, accountID, in.Removed, after, in.FetchLimit())
	if err != nil {
		return ops.List[Team]{}, err
	}
	shown, err := showTeams(ctx, call, stored...)
	return ops.PageOf(in.Page, shown, func(team Team) string { return team.ID }), err
}

func lockTeam(ctx context.Context, call *ops.Call, publicID string) (*accounts.Team, error) {
	team, err := findTeam(ctx, call, publicID)
	if err == nil {
		_, err = accounts.LockAccount(ctx, call.DB, team.AccountID)
	}
	if err != nil {
		return nil, err
	}
	return accounts.GetTeam(ctx, call.DB, team.ID)
}

func updateTeam(ctx context.Context, call *ops.Call, in *updateTeamInput) (Team, error) {
	team, err := lockTeam(ctx, call, in.ID)
	financeSetsLimit := isFinance(call.Caller) && in.Name == nil && in.MemberIDs == nil
	if !financeSetsLimit {
		err = cmp.Or(err, checkAdmin(call.Caller))
	}
	if err != nil {
		return Team{}, err
	}
	previous, err := showTeam(ctx, call, team)
	if err != nil {
		return Team{}, err
	}
	call.SetAuditPrevious(previous)
	ops.Apply(&team.Name, in.Name)
	if err := in.save(ctx, call, team); err != nil {
		return Team{}, err
	}
	if err := in.storeLimit(ctx, call, team.ID); err != nil {
		return Team{}, err
	}
	return showTeam(ctx, call, team)
}

func (t operations) removeTeam(ctx context.Context, call *ops.Call, in *ops.ByID) (Team, error) {
	team, err := lockTeam(ctx, call, in.ID)
	err = cmp.Or(err, checkAdmin(call.Caller))
	if err != nil {
		return Team{}, err
	}
	if err := team.Remove(ctx, call.DB); err != nil {
		return Team{}, err
	}
	if err := t.servers.ForgetTeam(ctx, call.DB, team.AccountID, team.ID); err != nil {
		return Team{}, err
	}
	call.AfterCommit(t.cancelRevoked)
	return showTeam(ctx, call, team)
}
