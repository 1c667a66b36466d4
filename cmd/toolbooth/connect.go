package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/toolbooth/toolbooth/internal/manual/snippets"
)

// ConnectCommands are top-level commands.
type ConnectCommands struct {
	Connect connectCommand `cmd:"" help:"Print what connects a client, such as claude-code or cursor."`
}

type connectCommand struct {
	Name    string `arg:"" optional:"" name:"client" help:"Leave out to list the clients."`
	Server  string `xor:"endpoint" placeholder:"NAME" help:"Connect to the endpoint of the server with this name or id, in place of /mcp."`
	Toolset string `xor:"endpoint" placeholder:"NAME" help:"Connect to this toolset's endpoint."`
	Client
}

// Run prints the snippet alone on standard output, so that it can be saved or piped to a shell.
func (c *connectCommand) Run(ctx context.Context) error {
	target, err := c.target(ctx)
	if err != nil {
		return err
	}
	if c.Name == "" {
		return printAs(&c.Client, snippets.All(target), func(all []snippets.Snippet) {
			printTable(all, "CLIENT FOR", func(s snippets.Snippet) []any { return []any{s.Client, s.Title} })
		})
	}
	snippet, known := snippets.For(strings.ToLower(c.Name), target)
	if !known {
		return fmt.Errorf("there is no snippet for %q; choose one of %s", c.Name, strings.Join(snippets.Clients(), ", "))
	}
	return printAs(&c.Client, snippet, func(snippet snippets.Snippet) {
		fmt.Fprintln(os.Stderr, snippet.Where)
		if snippet.FromEnvironment() {
			fmt.Fprintln(os.Stderr, "The client takes its key from TOOLBOOTH_API_KEY; `toolbooth keys create NAME` makes one.")
		}
		fmt.Println(snippet.Text)
	})
}

// target needs a running server only to look up a server or a toolset. It never holds the operator key that other commands default to.
func (c *connectCommand) target(ctx context.Context) (snippets.Target, error) {
	base := cmp.Or(c.URL, os.Getenv("TOOLBOOTH_PUBLIC_URL"), c.base())
	address, err := url.Parse(base)
	if err != nil || address.Host == "" || !strings.HasPrefix(address.Scheme, "http") {
		return snippets.Target{}, fmt.Errorf("the server's URL is %q; set TOOLBOOTH_URL to one such as http://127.0.0.1:8080", base)
	}
	target := snippets.Target{BaseURL: address.Scheme + "://" + address.Host, Key: c.APIKey}
	if c.Toolset != "" {
		set, err := fetch[struct{ Name string }](ctx, &c.Client, "GET "+toolsetPath(c.Toolset), nil)
		target.Toolset = set.Name
		return target, err
	}
	if c.Server == "" {
		return target, nil
	}
	server, err := fetch[struct{ ID, Name string }](ctx, &c.Client, "GET "+serverPath(c.Server), nil)
	target.ServerID = server.ID
	target.ServerName = server.Name
	return target, err
}
