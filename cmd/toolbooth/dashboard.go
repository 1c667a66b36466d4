package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/toolbooth/toolbooth/cmd/toolbooth/internal/manifest"
	"github.com/toolbooth/toolbooth/internal/identity"
	"github.com/toolbooth/toolbooth/internal/ops"
)

// DashboardCommands are top-level commands.
type DashboardCommands struct {
	LoginLink loginLinkCommand `cmd:"" help:"Print a one-time link to the dashboard, for someone who is new or locked out."`
}

type loginLinkCommand struct {
	Client   `json:"-"`
	Email    string `arg:"" optional:"" json:"-" help:"A member's address. Without one, whoever opens the link becomes an owner."`
	Account  string `json:"-" placeholder:"ID" help:"The account, where there are several."`
	Operator bool   `json:"operator,omitempty" help:"The password also opens the operator's pages."`
}

func (c *loginLinkCommand) Run(ctx context.Context) error {
	account, err := c.chooseAccount(ctx)
	if err != nil {
		return err
	}
	path := accountPath(account)
	if c.Email != "" {
		if path, err = c.memberPath(ctx, account); err != nil {
			return err
		}
	}
	return call(ctx, &c.Client, "POST "+path+"/link", c, func(link identity.SignInLink) {
		fmt.Printf("%s\n\nThe link works once, until %s.\n", link.URL, link.ExpiresAt.Format("2 January 2006, 15:04 UTC"))
	})
}

func (c *loginLinkCommand) chooseAccount(ctx context.Context) (string, error) {
	if c.Account != "" {
		return c.Account, nil
	}
	page, err := fetch[ops.List[identity.Account]](ctx, &c.Client, "GET /v1/accounts?limit=2", nil)
	switch {
	case err != nil:
		return "", err
	case len(page.Data) == 0:
		return "", errors.New("there are no accounts yet; open one with `toolbooth accounts create NAME`")
	case len(page.Data) > 1:
		return "", errors.New("there are several accounts; give --account with an id from `toolbooth accounts list`")
	}
	return page.Data[0].ID, nil
}

func (c *loginLinkCommand) memberPath(ctx context.Context, account string) (string, error) {
	members, err := manifest.ListAll[namedView](ctx, c.request, allMembers.path, account)
	if err != nil {
		return "", err
	}
	for _, member := range members {
		if strings.EqualFold(member.Email, strings.TrimSpace(c.Email)) {
			return allMembers.path + "/" + member.ID, nil
		}
	}
	return "", fmt.Errorf("%s is not a member of %s; leave the address out for a link that adds an owner", c.Email, account)
}
