package main

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/toolbooth/toolbooth/cmd/toolbooth/internal/manifest"
	"github.com/toolbooth/toolbooth/internal/api/ids"
)

// collection is a kind of object that a command takes by name as well as by id.
type collection struct{ noun, path, idPrefix string }

var (
	allAccounts = collection{"account", "/v1/accounts", ids.Account}
	allTeams    = collection{"team", "/v1/teams", ids.Team}
	allMembers  = collection{"member", "/v1/members", ids.Member}
	allRules    = collection{"rule", "/v1/rules", ids.Rule}
)

type namedView struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Email string `json:"email"`
}

// find gives the id for a name, or for a member's address. An id, or nothing, stays as it is.
func (c *Client) find(ctx context.Context, among collection, account, name string) (string, error) {
	if name = strings.TrimSpace(name); name == "" || among.isID(name) {
		return name, nil
	}
	if among != allAccounts {
		account = c.account(ctx, account)
	}
	found, err := manifest.ListAll[namedView](ctx, c.request, among.path, account)
	found = slices.DeleteFunc(found, func(view namedView) bool {
		if among == allMembers {
			return !strings.EqualFold(view.Email, name)
		}
		return !strings.EqualFold(view.Name, name)
	})
	switch {
	case err != nil:
		return "", err
	case len(found) == 0:
		return "", fmt.Errorf("there is no %s %q; `toolbooth %[1]ss` lists them", among.noun, name)
	case len(found) > 1:
		return "", fmt.Errorf("several %ss are named %q; give an id from `toolbooth %[1]ss`", among.noun, name)
	}
	return found[0].ID, nil
}

func (among collection) isID(text string) bool {
	_, isID := ids.Parse(text, among.idPrefix)
	return isID
}

// findEach replaces each name with its id. The one word "none" gives an empty list.
func (c *Client) findEach(ctx context.Context, among collection, account string, names []string) (_ []string, err error) {
	if slices.Equal(names, []string{"none"}) {
		return []string{}, nil
	}
	for i := range names {
		if names[i], err = c.find(ctx, among, account, names[i]); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// callNamed is call for a route such as "PATCH /v1/teams/ID", with the id found by name.
func callNamed[Answer any](
	ctx context.Context, c *Client, method string, among collection, account, name string, body any, show func(Answer),
) error {
	id, err := c.find(ctx, among, account, name)
	if err != nil {
		return err
	}
	return call(ctx, c, method+" "+among.path+"/"+id, body, show)
}

// AfterApply lets every command's --account take a name.
func (c *Client) AfterApply(ctx context.Context, command *kong.Context) error {
	for _, flag := range command.Flags() {
		if flag.Name == "account" && flag.Target.Kind() == reflect.String {
			id, err := c.find(ctx, allAccounts, "", flag.Target.String())
			if err != nil {
				return err
			}
			flag.Target.SetString(id)
		}
	}
	return nil
}
