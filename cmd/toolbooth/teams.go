package main

import (
	"context"
	"fmt"

	"github.com/toolbooth/toolbooth/internal/identity"
)

// PeopleCommands arrange who is in an account, and what they may do.
type PeopleCommands struct {
	Teams    teamsCommand    `cmd:"" help:"List, make, cap and remove teams."`
	Members  membersCommand  `cmd:"" help:"List, add, invite, change and remove members."`
	Rules    rulesCommand    `cmd:"" help:"Deny, hold, redact or check calls."`
	Refusals refusalsCommand `cmd:"" help:"List the calls that a limit or a rule refused."`
	Audit    auditCommand    `cmd:"" help:"List administrative changes, newest first."`
}

type teamsCommand struct {
	AccountClient
	List     teamsList     `cmd:"" default:"withargs" help:"List teams with their spend."`
	Create   teamsCreate   `cmd:"" help:"Make a team."`
	Update   teamsUpdate   `cmd:"" help:"Change a team's name, members or spend limit."`
	MoveKeys teamsMoveKeys `cmd:"" help:"Count against a team those of its members' keys that no team counts."`
	Remove   teamsRemove   `cmd:"" help:"Remove a team, and revoke its keys for good."`
}

func showTeams(teams []identity.Team) {
	printTable(teams, "ID NAME MEMBERS SPENT LIMIT", func(t identity.Team) []any {
		return []any{t.ID, t.Name, len(t.MemberIDs), t.Spent, limitText(t.Usage)}
	})
}

func showTeam(team identity.Team) { showTeams([]identity.Team{team}) }

type teamsList struct {
	Limit int `default:"1000" help:"The most to list."`
}

func (c *teamsList) Run(ctx context.Context, parent *teamsCommand) error {
	return list(ctx, &parent.Client, "/v1/teams", parent.query(ctx), c.Limit, showTeams)
}

// TeamFlags may be set on a new team and changed later.
type TeamFlags struct {
	Member []string `json:"member_ids,omitzero" help:"All who are in it, by address or id, or none."`
	LimitFlags
}

type teamsCreate struct {
	Name string `arg:"" json:"name"`
	TeamFlags
}

func (c *teamsCreate) Run(ctx context.Context, parent *teamsCommand) (err error) {
	if c.Member, err = parent.findEach(ctx, allMembers, parent.Account, c.Member); err != nil {
		return err
	}
	return call(ctx, &parent.Client, "POST /v1/teams?"+parent.query(ctx).Encode(), c, showTeam)
}

type teamsUpdate struct {
	Team string `arg:"" json:"-" help:"Its name or id."`
	Name string `json:"name,omitempty" help:"A new name."`
	TeamFlags
}

func (c *teamsUpdate) Run(ctx context.Context, parent *teamsCommand) (err error) {
	if c.Member, err = parent.findEach(ctx, allMembers, parent.Account, c.Member); err != nil {
		return err
	}
	return callNamed(ctx, &parent.Client, "PATCH", allTeams, parent.Account, c.Team, c, showTeam)
}

type teamsRemove struct {
	Team string `arg:"" help:"Its name or id."`
}

func (c *teamsRemove) Run(ctx context.Context, parent *teamsCommand) error {
	return callNamed(ctx, &parent.Client, "DELETE", allTeams, parent.Account, c.Team, nil, func(team identity.Team) {
		fmt.Printf("Removed %s.\n", plain(team.Name))
	})
}

type teamsMoveKeys teamsRemove

func (c *teamsMoveKeys) Run(ctx context.Context, parent *teamsCommand) error {
	id, err := parent.find(ctx, allTeams, parent.Account, c.Team)
	if err != nil {
		return err
	}
	return call(ctx, &parent.Client, "POST /v1/teams/"+id+"/keys", nil, func(keys identity.MovedKeys) {
		fmt.Printf("Keys moved: %d. Their past spend stays where it was.\n", keys.Moved)
	})
}
