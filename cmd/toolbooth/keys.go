package main

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/toolbooth/toolbooth/internal/identity"
)

type keysCommand struct {
	Client
	List   keysList   `cmd:"" default:"withargs" help:"List keys with their spend."`
	Create keysCreate `cmd:"" help:"Make a key, and print its secret once."`
	Update keysUpdate `cmd:"" help:"Change a key's name, limits or permissions."`
	Rotate keysRotate `cmd:"" help:"Give a key a new secret."`
	Revoke keysRevoke `cmd:"" help:"End a key and its children for good."`
}

// KeyFlags may be set on a new key and changed later.
type KeyFlags struct {
	Scopes []string `json:"scopes,omitzero" help:"Of tools, reports, keys, servers, secrets, approvals and account."`
	LimitFlags
	MaxRun         clearable         `json:"max_run_usd,omitempty" placeholder:"USD" help:"Refuse a run that could cost more, or none."`
	ApproveAbove   clearable         `json:"approve_above_usd,omitempty" placeholder:"USD" help:"A run that could cost more waits for a person, or none."`
	Tools          []string          `json:"tools,omitzero" help:"The only catalog ids that it may run."`
	Secrets        []string          `json:"secrets,omitzero" help:"Vault secrets that it may use."`
	Profiles       []string          `json:"profiles,omitzero" help:"Browser profiles that it may use."`
	BrowserApprove string            `json:"browser_approve,omitempty" help:"The least approval that a browser run may ask for: none, risky or all."`
	Label          map[string]string `json:"labels,omitzero" help:"Put on each of its runs, for reports."`
	ExpiresAt      clearable         `json:"expires_at,omitempty" placeholder:"TIME" help:"Such as 2027-01-31T00:00:00Z, or none."`
}

func showKeys(keys []identity.Key) {
	printTable(keys, "ID NAME KEY SCOPES SPENT LIMIT STATE", func(k identity.Key) []any {
		state := "active"
		if k.RevokedAt != nil {
			state = "revoked"
		} else if k.ExpiresAt != nil && k.ExpiresAt.Before(time.Now()) {
			state = "expired"
		}
		scopes := strings.ReplaceAll(strings.Trim(fmt.Sprint(k.Scopes), "[]"), " ", ",")
		return []any{k.ID, k.Name, k.Hint, scopes, k.Spent, limitText(k.Usage), state}
	})
}

func showKey(key identity.Key) {
	showKeys([]identity.Key{key})
	showNote(key.Note)
	if key.Secret != "" {
		fmt.Printf("\nIts secret, shown only now:\n%s\n", key.Secret)
	}
}

func keyPath(id string) string { return "/v1/keys/" + url.PathEscape(id) }

type keysList struct {
	Account string `help:"Only this account's."`
	Limit   int    `default:"1000" help:"The most to list."`
}

func (c *keysList) Run(ctx context.Context, parent *keysCommand) error {
	return list(ctx, &parent.Client, "/v1/keys", url.Values{"account_id": {c.Account}}, c.Limit, showKeys)
}

type keysCreate struct {
	Name    string `arg:"" json:"name"`
	Account string `json:"account_id,omitempty" help:"For the operator, when there are several accounts."`
	Server  string `json:"server_id,omitempty" help:"Bind it to this remote server."`
	Team    string `json:"team_id,omitempty" help:"The team that it belongs to, by name or id."`
	Member  string `json:"member_id,omitempty" help:"The member that it belongs to, by address or id."`
	KeyFlags
}

func (c *keysCreate) Run(ctx context.Context, parent *keysCommand) (err error) {
	c.Account = parent.account(ctx, c.Account)
	if c.Team, err = parent.find(ctx, allTeams, c.Account, c.Team); err != nil {
		return err
	}
	if c.Member, err = parent.find(ctx, allMembers, c.Account, c.Member); err != nil {
		return err
	}
	return call(ctx, &parent.Client, "POST /v1/keys", c, showKey)
}

type keysUpdate struct {
	ID   string    `arg:"" json:"-"`
	Name string    `json:"name,omitempty" help:"A new name."`
	Team clearable `json:"team_id,omitempty" help:"The team that its later spend counts against, by name or id, or none."`
	KeyFlags
}

func (c *keysUpdate) Run(ctx context.Context, parent *keysCommand) error {
	if c.Team != "" && c.Team != "none" {
		key, err := fetch[identity.Key](ctx, &parent.Client, "GET "+keyPath(c.ID), nil)
		if err != nil {
			return err
		}
		team, err := parent.find(ctx, allTeams, key.AccountID, string(c.Team))
		if err != nil {
			return err
		}
		c.Team = clearable(team)
	}
	return call(ctx, &parent.Client, "PATCH "+keyPath(c.ID), c, showKey)
}

type keysRotate struct {
	ID string `arg:""`
}

func (c *keysRotate) Run(ctx context.Context, parent *keysCommand) error {
	return call(ctx, &parent.Client, "POST "+keyPath(c.ID)+"/rotate", nil, showKey)
}

type keysRevoke struct {
	ID string `arg:""`
}

func (c *keysRevoke) Run(ctx context.Context, parent *keysCommand) error {
	return call(ctx, &parent.Client, "DELETE "+keyPath(c.ID), nil, showKey)
}
