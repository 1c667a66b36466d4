package identity

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/identity/accounts"
	"github.com/toolbooth/toolbooth/internal/identity/signin"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

const (
	groupPrefix = "grp"
	maxGroups   = 200
)

// SignOn is what single sign-on does in one account.
type SignOn struct {
	AccountID string        `json:"account_id"`
	Domains   []string      `json:"domains" doc:"People with a verified address at one of these join at their first sign-in."`
	Groups    []SignOnGroup `json:"groups"`
}

// SignOnGroup is what being in one of the identity provider's groups gives.
type SignOnGroup struct {
	ID      string   `json:"id"`
	Name    string   `json:"name"`
	Role    ops.Role `json:"role,omitempty"`
	TeamIDs []string `json:"team_ids"`
}

func signOnGroupOf(group signin.Group) SignOnGroup {
	return SignOnGroup{
		ID: ids.Format(groupPrefix, group.ID), Name: group.Name, Role: group.Role, TeamIDs: ops.FormatIDs(ids.Team, group.TeamIDs),
	}
}

type setDomainsInput struct {
	Domains []string `json:"domains" maxItems:"100" doc:"All of them, such as example.com. A subdomain needs its own entry."`
	ops.InAccount
}

type mapGroupInput struct {
	Name    string   `json:"name" minLength:"1" maxLength:"256" doc:"Exactly as the provider's groups claim has it."`
	Role    ops.Role `json:"role,omitempty" enum:"admin,finance"`
	TeamIDs []string `json:"team_ids,omitempty" maxItems:"100"`
	ops.InAccount
}

func (t operations) addSignOn() {
	account := ops.Needs(ops.ScopeAccount)
	ops.Read(t.Table, ops.Operation{
		ID: "sign_on.get", Route: "GET /v1/sign-on", Access: account,
		Description: "Read the account's single sign-on settings: the domains whose people join by themselves, " +
			"and the roles and teams that groups give.",
	}, func(ctx context.Context, call *ops.Call, in *ops.InAccount) (SignOn, error) {
		accountID, err := call.Account(ctx, in.AccountID)
		if err != nil {
			return SignOn{}, err
		}
		return readSignOn(ctx, call.DB, accountID)
	})
	ops.Edit(t.Table, ops.Operation{
		ID: "sign_on.set_domains", Route: "POST /v1/sign-on/domains", Access: ops.OperatorOnly, Destructive: true,
		Description: "Replace the email domains whose people become members of the account at their first single sign-on. " +
			"A domain belongs to one account. Those who have joined stay.",
	}, setDomains)
	ops.Edit(t.Table, ops.Operation{
		ID: "sign_on.map_group", Route: "POST /v1/sign-on/groups", Access: account, Destructive: true,
		Description: "Set the role and teams that one of the identity provider's groups gives. At each single sign-on, a member gains " +
			"them, or loses them if none of their groups gives them. Owners keep their role. The server needs TOOLBOOTH_OIDC_GROUPS_CLAIM.",
	}, mapGroup)
	ops.Edit(t.Table, ops.Operation{
		ID: "sign_on.unmap_group", Route: "DELETE /v1/sign-on/groups/{id}", Access: account, Destructive: true,
		Description: "Stop a group from giving a role and teams. Members keep those that no other group gives.",
	}, unmapGroup)
	t.addBindings()
}

func readSignOn(ctx context.Context, db postgres.DB, account uuid.UUID) (SignOn, error) {
	domains, err := postgres.One(ctx, db, pgx.RowTo[[]string],
		`SELECT ARRAY(SELECT domain FROM sign_on_domains WHERE account_id = $1 ORDER BY 1)`, account)
	if err != nil {
		return SignOn{}, err
	}
	groups, err := signin.Groups(ctx, db, account)
	return SignOn{AccountID: ids.Format(ids.Account, account), Domains: domains, Groups: ops.Map(groups, signOnGroupOf)}, err
}

var domainName = regexp.MustCompile(`^([a-z0-9-]{1,63}\.){1,8}[a-z0-9-]{2,63}$`)

func setDomains(ctx context.Context, call *ops.Call, in *setDomainsInput) (SignOn, error) {
	domains := make([]string, len(in.Domains))
	for i, typed := range in.Domains {
		domains[i] = strings.ToLower(strings.TrimPrefix(strings.TrimSpace(typed), "@"))
		if !domainName.MatchString(domains[i]) {
			return SignOn{}, fault.Invalid("%.100q is not a domain. Write what follows the @ of an address, such as example.com.", typed)
		}
	}
	account, err := lockAsAdmin(ctx, call, in.AccountID)
	if err != nil {
		return SignOn{}, err
	}
	_, err = call.DB.Exec(ctx, `
		WITH dropped AS (DELETE FROM sign_on_domains WHERE account_id = $1 AND domain <> ALL($2))
		INSERT INTO sign_on_domains (account_id, domain) SELECT $1, unnest($2::text[]) ON CONFLICT DO NOTHING`, account, domains)
	if err != nil {
		return SignOn{}, err
	}
	stored, err := readSignOn(ctx, call.DB, account)
	if err != nil {
		return SignOn{}, err
	}
	for _, domain := range domains {
		if !slices.Contains(stored.Domains, domain) {
			return SignOn{}, fault.New(fault.Conflict, "%s is another account's domain. Take it off that account first.", domain)
		}
	}
	return stored, nil
}

func mapGroup(ctx context.Context, call *ops.Call, in *mapGroupInput) (SignOnGroup, error) {
	group := signin.Group{Name: strings.TrimSpace(in.Name), Role: in.Role}
	if group.Name == "" || in.Role == "" && len(in.TeamIDs) == 0 {
		return SignOnGroup{}, fault.Invalid("Give the group's name, and a role, teams or both.")
	}
	account, err := lockAsAdmin(ctx, call, in.AccountID)
	if err != nil {
		return SignOnGroup{}, err
	}
	if group.TeamIDs, err = teamsOfAccount(ctx, call.DB, account, in.TeamIDs); err != nil {
		return SignOnGroup{}, err
	}
	err = call.DB.QueryRow(ctx, `
		INSERT INTO sign_on_groups (id, account_id, name, role, team_ids) SELECT $1, $2, $3, nullif($4, ''), $5
		WHERE (SELECT count(*) FROM sign_on_groups WHERE account_id = $2 AND name <> $3) < $6
		ON CONFLICT (account_id, name) DO UPDATE SET role = excluded.role, team_ids = $5 RETURNING id`,
		ids.New(), account, group.Name, group.Role, group.TeamIDs, maxGroups).Scan(&group.ID)
	if errors.Is(err, pgx.ErrNoRows) {
		err = fault.New(fault.Conflict, "The account maps %d groups, the most it may. Remove one first.", maxGroups)
	}
	return signOnGroupOf(group), err
}

// teamsOfAccount reads the ids, and refuses any that is not one of the account's teams.
func teamsOfAccount(ctx context.Context, db postgres.DB, account uuid.UUID, publicIDs []string) ([]uuid.UUID, error) {
	named, err := ops.ParseIDs("team_ids", publicIDs, ids.Team)
	if err != nil {
		return nil, err
	}
	known, err := postgres.One(ctx, db, pgx.RowTo[[]uuid.UUID],
		`SELECT ARRAY(SELECT id FROM teams WHERE account_id = $1 AND id = ANY($2) AND removed_at IS NULL ORDER BY id)`, account, named)
	if err == nil && slices.ContainsFunc(named, func(team uuid.UUID) bool { return !slices.Contains(known, team) }) {
		return nil, accounts.ErrNoTeam
	}
	return known, err
}

func unmapGroup(ctx context.Context, call *ops.Call, in *ops.ByID) (SignOnGroup, error) {
	if err := checkAdmin(call.Caller); err != nil {
		return SignOnGroup{}, err
	}
	id, _ := ids.Parse(in.ID, groupPrefix)
	group := signin.Group{ID: id}
	var account uuid.UUID
	err := call.DB.QueryRow(ctx, `
		DELETE FROM sign_on_groups WHERE id = $1 AND ($2 OR account_id = $3) RETURNING account_id, name, coalesce(role, ''), team_ids`,
		id, call.Caller.Operator, call.Caller.AccountID).Scan(&account, &group.Name, &group.Role, &group.TeamIDs)
	if errors.Is(err, pgx.ErrNoRows) {
		err = fault.New(fault.NotFound, "The account maps no such group.").WithHint("GET /v1/sign-on lists their ids.")
	}
	call.SetAuditAccount(account)
	return signOnGroupOf(group), err
}
