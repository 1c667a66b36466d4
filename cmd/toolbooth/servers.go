package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/gateway"
)

// ServerCommands are top-level commands.
type ServerCommands struct {
	Servers  serversCommand  `cmd:"" help:"Register remote MCP servers, and choose their tools."`
	Toolsets toolsetsCommand `cmd:"" help:"Name lists of tools, each served at a URL of its own."`
	Secrets  secretsCommand  `cmd:"" help:"Save, list and delete the vault's secrets."`
}

type serversCommand struct {
	Client
	List   serversList   `cmd:"" default:"withargs" help:"List servers with their endpoints."`
	Add    serversAdd    `cmd:"" help:"Register a server, and print its endpoint."`
	Show   serversShow   `cmd:"" help:"Show a server's tools, and the differences that wait to be accepted."`
	Update serversUpdate `cmd:"" help:"Change a server's address, auth, access, time-out or price."`
	Sync   serversSync   `cmd:"" help:"Read a server's tools now."`
	Tool   serversTool   `cmd:"" help:"Switch a tool on or off, rewrite its description or price it."`
	SignIn serversSignIn `cmd:"" help:"Print a link to sign in to a server that uses OAuth."`
	Remove serversRemove `cmd:"" help:"Remove a server."`
}

func serverPath(id string) string { return "/v1/servers/" + url.PathEscape(id) }

func showServers(list []gateway.ServerInfo) {
	printTable(list, "ID NAME TOOLS ACCESS STATE ENDPOINT", func(s gateway.ServerInfo) []any {
		on := 0
		state := "ready"
		for _, tool := range s.Tools {
			if tool.Enabled {
				on++
			} else if tool.Change == gateway.Added || tool.Change == gateway.Changed {
				state = "changes to accept"
			}
		}
		if s.NeedsSignIn {
			state = "needs sign-in"
		} else if s.SyncError != "" {
			state = "sync failed"
		}
		access := string(s.Access)
		if s.AccountID == "" {
			access = "everyone"
		}
		return []any{s.ID, s.Name, fmt.Sprintf("%d/%d", on, len(s.Tools)), access, state, s.Endpoint}
	})
}

func showServerTools(tools ...gateway.ToolInfo) {
	printTable(tools, "TOOL STATE PRICE DESCRIPTION", func(t gateway.ToolInfo) []any {
		state := "on"
		if !t.Enabled {
			state = cmp.Or(string(t.Change), "off")
		}
		return []any{t.Name, state, t.Price.Cost(1), shorten(t.Description, 70)}
	})
}

func showServer(s gateway.ServerInfo) {
	fmt.Printf("%s (%s) is served at\n  %s\n\n", s.Name, s.ID, s.Endpoint)
	if len(s.Tools) > 0 {
		showServerTools(s.Tools...)
	}
	for _, tool := range s.Tools {
		if tool.Change != gateway.Added && tool.Change != gateway.Changed {
			continue
		}
		fmt.Printf("\n%s is %s, and off until you accept it (digest %s).\n", plain(tool.Name), tool.Change, tool.Digest)
		if tool.Accepted != nil {
			fmt.Printf("  was: %s\n", plain(string(tool.Accepted)))
		}
		name := "TOOL" // A server chose the name, and the line will be pasted into a shell.
		if ids.IsToolID(tool.Name) {
			name = tool.Name
		}
		fmt.Printf("  now: %s\n  To accept: toolbooth servers tool %s %s --on --digest %s\n",
			plain(string(tool.Definition)), s.ID, name, tool.Digest)
	}
	if s.ConnectURL != "" {
		fmt.Printf("\nEach member connects at\n  %s\n", s.ConnectURL)
	}
	if s.Stderr != "" {
		fmt.Println("\nIts last output:")
	}
	for line := range strings.Lines(s.Stderr) {
		fmt.Println(" ", plain(strings.TrimSpace(line)))
	}
	switch {
	case s.SignInURL != "":
		fmt.Printf("To sign in, open this within 30 minutes:\n  %s\n", plain(s.SignInURL))
	case s.NeedsSignIn:
		fmt.Printf("Nobody is signed in. Run: toolbooth servers sign-in %s\n", s.ID)
	case s.SyncError != "":
		fmt.Printf("\nThe last sync failed: %s\n", plain(s.SyncError))
	}
}

// ServerFlags may be set on a new server and changed later.
type ServerFlags struct {
	Name         string      `json:"name,omitempty" help:"Its tools are NAME.tool in the catalog. Default: from the URL's host."`
	Access       string      `json:"access,omitempty" help:"Who may use it: owner, teams or account."`
	Team         []string    `json:"team_ids,omitzero" help:"The teams that may use it."`
	Timeout      *int        `json:"timeout_seconds,omitempty" placeholder:"SECONDS" help:"How long a call may take. Default: 50."`
	SyncInterval *int        `json:"sync_interval_seconds,omitempty" placeholder:"SECONDS" help:"Between syncs, or 0 for never. Default: 3600."`
	Price        *usd.Amount `json:"-" placeholder:"USD" help:"For each call that succeeds. Operator only."`
	ReadPrice    *usd.Amount `json:"read_price_usd,omitempty" placeholder:"USD" help:"For reading a resource or a prompt. Operator only."`
	Cost         *usd.Amount `json:"cost_usd,omitempty" placeholder:"USD" help:"What a call costs the operator, on a server of their own."`
	Allow        []string    `json:"allow,omitzero" help:"What passes besides tools: any of prompts, resources, elicitation, sampling and roots, or none."`

	Auth           gateway.AuthType  `json:"-" group:"Upstream auth" help:"none, headers, client_credentials or oauth."`
	Header         []string          `json:"-" group:"Upstream auth" sep:"none" help:"Such as 'Authorization: Bearer {{secret_name}}'."`
	ClientID       string            `json:"-" group:"Upstream auth" help:"The OAuth client's id."`
	ClientSecret   string            `json:"-" group:"Upstream auth" placeholder:"NAME" help:"The vault secret that holds the OAuth client's."`
	Scope          []string          `json:"-" group:"Upstream auth" help:"OAuth scopes. Default: those that the server asks for."`
	TokenURL       string            `json:"-" group:"Upstream auth" help:"When the provider publishes no usable OAuth metadata."`
	Per            gateway.Per       `json:"-" group:"Upstream auth" help:"server, or member for a credential of each person's own."`
	AuthorizeURL   string            `json:"-" group:"Upstream auth" help:"For oauth at a provider whose metadata lists no PKCE, with --token-url."`
	AuthorizeParam map[string]string `json:"-" group:"Upstream auth" placeholder:"NAME=VALUE" help:"Added to the link at which people sign in."`
	OmitResource   bool              `json:"-" group:"Upstream auth" help:"Send no resource parameter, which Entra refuses."`
	IdentitySecret string            `json:"-" group:"Upstream auth" placeholder:"NAME" help:"The vault secret that signs a Toolbooth-Identity header."`
}

type serverRequest struct {
	ServerFlags
	URL       string         `json:"url,omitempty"`
	AccountID string         `json:"account_id,omitempty"`
	Auth      gateway.Auth   `json:"auth,omitzero"`
	Price     *billing.Price `json:"price,omitempty"`
}

func (f ServerFlags) send(ctx context.Context, client *Client, route string, request serverRequest) error {
	if slices.Equal(f.Allow, []string{"none"}) {
		f.Allow = []string{}
	}
	request.ServerFlags = f
	request.Price = perCall(f.Price)
	request.Auth = gateway.Auth{
		Type: f.Auth, Per: f.Per, IdentitySecret: f.IdentitySecret,
		ClientID: f.ClientID, ClientSecret: f.ClientSecret, Scopes: f.Scope, TokenURL: f.TokenURL,
		AuthorizeURL: f.AuthorizeURL, OmitResource: f.OmitResource,
	}
	if len(f.AuthorizeParam) > 0 {
		request.Auth.AuthorizeParams = f.AuthorizeParam
	}
	if len(f.Header) > 0 {
		request.Auth.Headers = map[string]string{}
	}
	for _, header := range f.Header {
		name, value, found := strings.Cut(header, ":")
		if !found {
			return errors.New("a --header has no colon; write it as 'Authorization: Bearer {{secret_name}}'")
		}
		request.Auth.Headers[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return call(ctx, client, route, request, showServer)
}

func perCall(amount *usd.Amount) *billing.Price {
	if amount == nil {
		return nil
	}
	return &billing.Price{PerCall: *amount}
}

type serversList struct {
	Account string `help:"Only those that this account may use."`
	Limit   int    `default:"1000" help:"The most to list."`
}

func (c *serversList) Run(ctx context.Context, parent *serversCommand) error {
	return list(ctx, &parent.Client, "/v1/servers", url.Values{"account_id": {c.Account}}, c.Limit, showServers)
}

type serversAdd struct {
	Address string `arg:"" name:"server-url" help:"Its address, such as https://mcp.example.com/mcp."`
	Account string `help:"For the operator, whose own servers are open to every account."`
	ServerFlags
}

func (c *serversAdd) Run(ctx context.Context, parent *serversCommand) error {
	return c.send(ctx, &parent.Client, "POST /v1/servers", serverRequest{URL: c.Address, AccountID: c.Account})
}

type serversUpdate struct {
	ID        string `arg:"" help:"The server's name or id."`
	ServerURL string `help:"A new address."`
	ServerFlags
}

func (c *serversUpdate) Run(ctx context.Context, parent *serversCommand) error {
	return c.send(ctx, &parent.Client, "PATCH "+serverPath(c.ID), serverRequest{URL: c.ServerURL})
}

type serversShow struct {
	ID string `arg:"" help:"The server's name or id."`
}

func (c *serversShow) Run(ctx context.Context, parent *serversCommand) error {
	return call(ctx, &parent.Client, "GET "+serverPath(c.ID), nil, showServer)
}

type serversSync serversShow

func (c *serversSync) Run(ctx context.Context, parent *serversCommand) error {
	return call(ctx, &parent.Client, "POST "+serverPath(c.ID)+"/sync", nil, showServer)
}

type serversSignIn serversShow

func (c *serversSignIn) Run(ctx context.Context, parent *serversCommand) error {
	return call(ctx, &parent.Client, "POST "+serverPath(c.ID)+"/sign-in", nil, showServer)
}

type serversRemove serversShow

func (c *serversRemove) Run(ctx context.Context, parent *serversCommand) error {
	return call(ctx, &parent.Client, "DELETE "+serverPath(c.ID), nil, func(s gateway.ServerInfo) { fmt.Printf("Removed %s.\n", s.Name) })
}

type serversTool struct {
	ID          string      `arg:"" help:"The server's name or id."`
	Tool        string      `arg:"" help:"Its own name, without the server's."`
	On          bool        `xor:"state" help:"Offer it, accepting its current definition."`
	Off         bool        `xor:"state" help:"Stop offering it."`
	Digest      string      `help:"Refuse if its definition is no longer the one with this digest."`
	Description *string     `help:"Replaces the server's. Empty restores it."`
	Price       *usd.Amount `placeholder:"USD" help:"For each call that succeeds. Operator only."`
	Cost        *usd.Amount `placeholder:"USD" help:"What a call costs the operator, on a server of their own."`
}

func (c *serversTool) Run(ctx context.Context, parent *serversCommand) error {
	request := struct {
		Enabled     *bool          `json:"enabled,omitempty"`
		Digest      string         `json:"digest,omitempty"`
		Description *string        `json:"description,omitempty"`
		Price       *billing.Price `json:"price,omitempty"`
		Cost        *usd.Amount    `json:"cost_usd,omitempty"`
	}{Digest: c.Digest, Cost: c.Cost, Description: c.Description, Price: perCall(c.Price)}
	if c.On || c.Off {
		request.Enabled = &c.On
	}
	return call(ctx, &parent.Client, "PATCH "+serverPath(c.ID)+"/tools/"+url.PathEscape(c.Tool), request,
		func(tool gateway.ToolInfo) { showServerTools(tool) })
}
