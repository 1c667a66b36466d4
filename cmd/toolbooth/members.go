package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/toolbooth/toolbooth/cmd/toolbooth/internal/manifest"
	"github.com/toolbooth/toolbooth/internal/identity"
	"github.com/toolbooth/toolbooth/internal/ops"
)

type membersCommand struct {
	AccountClient
	List   membersList   `cmd:"" default:"withargs" help:"List members with their spend."`
	Add    membersAdd    `cmd:"" help:"Add a person to the account."`
	Update membersUpdate `cmd:"" help:"Change a member's name, role, teams or spend limit."`
	Invite membersInvite `cmd:"" help:"Print a one-time sign-in link for each member. Operator only."`
	Remove membersRemove `cmd:"" help:"Remove a member, and revoke their keys for good."`
}

func showMembers(members []identity.Member) {
	printTable(members, "ID EMAIL NAME ROLE TEAMS SPENT LIMIT", func(m identity.Member) []any {
		return []any{m.ID, m.Email, m.Name, m.Role, len(m.TeamIDs), m.Spent, limitText(m.Usage)}
	})
}

func showMember(member identity.Member) { showMembers([]identity.Member{member}) }

type membersList struct {
	Limit int `default:"1000" help:"The most to list."`
}

func (c *membersList) Run(ctx context.Context, parent *membersCommand) error {
	return list(ctx, &parent.Client, "/v1/members", parent.query(ctx), c.Limit, showMembers)
}

// MemberFlags may be set on a new member and changed later.
type MemberFlags struct {
	Name string   `json:"name,omitempty" help:"Shown beside their address."`
	Role string   `json:"role,omitempty" help:"owner, admin, member or finance."`
	Team []string `json:"team_ids,omitzero" help:"All the teams that they are in, by name or id, or none."`
	LimitFlags
}

type membersAdd struct {
	Email string `arg:"" json:"email"`
	MemberFlags
}

func (c *membersAdd) Run(ctx context.Context, parent *membersCommand) (err error) {
	if c.Team, err = parent.findEach(ctx, allTeams, parent.Account, c.Team); err != nil {
		return err
	}
	return call(ctx, &parent.Client, "POST /v1/members?"+parent.query(ctx).Encode(), c, showMember)
}

type membersUpdate struct {
	Member string `arg:"" json:"-" help:"Their address or id."`
	MemberFlags
}

func (c *membersUpdate) Run(ctx context.Context, parent *membersCommand) (err error) {
	if c.Team, err = parent.findEach(ctx, allTeams, parent.Account, c.Team); err != nil {
		return err
	}
	return callNamed(ctx, &parent.Client, "PATCH", allMembers, parent.Account, c.Member, c, showMember)
}

type membersRemove struct {
	Member string `arg:"" help:"Their address or id."`
}

func (c *membersRemove) Run(ctx context.Context, parent *membersCommand) error {
	return callNamed(ctx, &parent.Client, "DELETE", allMembers, parent.Account, c.Member, nil, func(member identity.Member) {
		fmt.Printf("Removed %s.\n", plain(member.Email))
	})
}

type membersInvite struct {
	Team string `json:"-" help:"Only this team's, by name or id."`
	Mail bool   `json:"mail,omitempty" help:"Also mail each member their link."`
}

func (c *membersInvite) Run(ctx context.Context, parent *membersCommand) error {
	team, err := parent.find(ctx, allTeams, parent.Account, c.Team)
	if err != nil {
		return err
	}
	members, err := manifest.ListAll[identity.Member](ctx, parent.request, "/v1/members", parent.account(ctx, parent.Account))
	if err != nil {
		return err
	}
	invited := ops.List[identity.SignInLink]{Data: []identity.SignInLink{}}
	for _, member := range members {
		if team != "" && !slices.Contains(member.TeamIDs, team) {
			continue
		}
		link, err := fetch[identity.SignInLink](ctx, &parent.Client, "POST /v1/members/"+member.ID+"/link", c)
		if err != nil {
			return err
		}
		if c.Mail && !link.Mailed {
			return errors.New("the server sends no mail; set TOOLBOOTH_SMTP_URL and TOOLBOOTH_MAIL_FROM there, or leave out --mail")
		}
		invited.Data = append(invited.Data, link)
	}
	return printAs(&parent.Client, invited, func(page ops.List[identity.SignInLink]) {
		printTable(page.Data, "EMAIL LINK", func(i identity.SignInLink) []any { return []any{i.Email, i.URL} })
	})
}
