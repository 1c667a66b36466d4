package gateway

import (
	"cmp"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/rawjson"
	"github.com/toolbooth/toolbooth/internal/text/redact"
	"github.com/toolbooth/toolbooth/runs"
)

// ServerInfo is a remote MCP server. Those who only use it see neither how it is reached nor the tools that are off.
type ServerInfo struct {
	ID            string        `json:"id"`
	Name          string        `json:"name"`
	Endpoint      string        `json:"endpoint" doc:"Give this URL and a key to any MCP client."`
	AccountID     string        `json:"account_id,omitempty" doc:"Absent for the operator's, which every account may use."`
	OwnerTeamID   string        `json:"owner_team_id,omitempty"`
	OwnerMemberID string        `json:"owner_member_id,omitempty"`
	Access        Access        `json:"access"`
	TeamIDs       []string      `json:"team_ids"`
	Managed       bool          `json:"managed" doc:"Whether you may change it."`
	Usable        bool          `json:"usable,omitempty" doc:"Whether your own keys may call it. Given when servers are read."`
	URL           string        `json:"url,omitempty" doc:"Parts that may be a key are shown as ***."`
	Auth          Auth          `json:"auth,omitzero"`
	NeedsSignIn   bool          `json:"needs_sign_in"`
	LostSecret    bool          `json:"lost_secret,omitempty" doc:"A secret that its auth names has been deleted, so calls fail."`
	SignInURL     string        `json:"sign_in_url,omitempty" doc:"Open it in a browser within 30 minutes. Shown once."`
	Price         billing.Price `json:"price"`
	ReadPrice     usd.Amount    `json:"read_price_usd" doc:"For reading a resource or a prompt."`
	Cost          usd.Amount    `json:"cost_usd,omitzero" doc:"What the operator pays for a call. Shown only to them."`
	Allow         []string      `json:"allow" doc:"What passes besides tools."`
	ConnectURL    string        `json:"connect_url,omitempty" doc:"Where each member connects, if its auth is per member."`
	FromFile      bool          `json:"from_file,omitempty" doc:"It comes from the operator's servers file."`
	AccountIDs    []string      `json:"account_ids,omitzero" doc:"The only accounts that a server of the file is open to."`
	Command       string        `json:"command,omitempty" doc:"The program that it runs, without its arguments."`
	Stderr        string        `json:"stderr,omitempty" doc:"The last lines that its command wrote to standard error."`
	Timeout       int           `json:"timeout_seconds"`
	SyncInterval  int           `json:"sync_interval_seconds"`
	Instructions  string        `json:"instructions"`
	Revision      string        `json:"revision" doc:"The MCP revision that it spoke at the last sync."`
	SyncedAt      *time.Time    `json:"synced_at"`
	SyncError     string        `json:"sync_error,omitempty" doc:"Why the last sync failed. The tools stay as they were."`
	Tools         []ToolInfo    `json:"tools"`
	CreatedAt     time.Time     `json:"created_at"`
}

// Redacted is the server as its receipt keeps it.
func (s ServerInfo) Redacted() any {
	s.SignInURL = ""
	return s
}

// ToolInfo is one of a server's tools.
type ToolInfo struct {
	Name        string        `json:"name"`
	CatalogID   string        `json:"catalog_id" doc:"Its id for get_tool, run_tool and a key's tools list."`
	Enabled     bool          `json:"enabled"`
	SwitchedOff bool          `json:"switched_off,omitempty" doc:"Its owner chose that, whether or not it has changed."`
	Change      Change        `json:"change,omitempty" doc:"new or changed: off until you set enabled. removed: the server no longer lists it."`
	Description string        `json:"description"`
	Rewritten   bool          `json:"description_rewritten,omitempty"`
	Price       billing.Price `json:"price"`
	Repriced    bool          `json:"repriced,omitempty" doc:"Its price is its own, not the server's."`
	Cost        *usd.Amount   `json:"cost_usd,omitempty" doc:"If it is its own, not the server's. Shown only to the operator."`
	Digest      string        `json:"digest" doc:"Names the current definition."`
	Definition  ops.Object    `json:"definition,omitempty" doc:"As the server lists it now. Given when one server is read, and by a write for a tool that waits to be accepted."`
	Accepted    ops.Object    `json:"accepted_definition,omitempty" doc:"As last accepted, when that differs."`
}

// definitions says which tools of an answer come with theirs.
type definitions int

const (
	noDefinitions definitions = iota
	pendingDefinitions
	allDefinitions
)

func (s operations) serverOf(caller *ops.Principal, view View, detail definitions) ServerInfo {
	id := ids.Format(ids.Server, view.ID)
	shown := ServerInfo{
		ID:            id,
		Name:          view.Name,
		Endpoint:      s.table.PublicURL + "/v1/mcp/" + id,
		AccountID:     ids.Optional(ids.Account, view.AccountID),
		OwnerTeamID:   ids.Optional(ids.Team, view.OwnerTeamID),
		OwnerMemberID: ids.Optional(ids.Member, view.OwnerMemberID),
		Access:        view.Access,
		TeamIDs:       ops.FormatIDs(ids.Team, view.TeamIDs),
		Managed:       view.Managed,
		Usable:        view.Usable,
		NeedsSignIn:   view.NeedsSignIn,
		LostSecret:    view.LostSecret,
		Price:         caller.MarkedUp(view.Price),
		ReadPrice:     caller.MarkedUp(billing.Price{PerCall: view.ReadPrice}).PerCall,
		Allow:         view.Allow,
		FromFile:      view.fromFile(),
		Timeout:       int(view.Timeout / time.Second),
		SyncInterval:  int(view.SyncInterval / time.Second),
		Instructions:  view.Instructions,
		Revision:      view.Revision,
		SyncedAt:      view.SyncedAt,
		Tools:         []ToolInfo{},
		CreatedAt:     view.CreatedAt,
	}
	if view.Auth.Per == PerMember {
		shown.ConnectURL = s.registry.connectURL(view.Server)
	}
	if view.Managed && view.isCommand() {
		shown.Command = view.entry.Command
		shown.Stderr = view.Stderr
	}
	if view.Managed && view.AccountIDs != nil {
		shown.AccountIDs = ops.FormatIDs(ids.Account, view.AccountIDs)
	}
	if view.Managed {
		shown.URL = redact.URL(view.URL)
		shown.Auth = view.Auth
		shown.SignInURL = view.SignInURL
		shown.SyncError = view.SyncError
		shown.Cost = view.Cost
	}
	for _, tool := range view.Tools {
		if !view.Managed {
			tool.Cost = nil
		}
		if view.Managed || tool.Enabled() {
			shown.Tools = append(shown.Tools, toolInfoOf(caller, view.Server, tool, detail))
		}
	}
	return shown
}

func toolInfoOf(caller *ops.Principal, server *Server, tool Tool, detail definitions) ToolInfo {
	listed := runs.Tool{ID: server.Name + "." + tool.Name, Price: server.PriceOf(tool), MarkupOnly: server.AccountID != uuid.Nil}
	shown := ToolInfo{
		Name:        tool.Name,
		CatalogID:   listed.ID,
		Enabled:     tool.Enabled(),
		SwitchedOff: tool.switchedOff,
		Change:      tool.Change(),
		Description: cmp.Or(tool.Description, rawjson.Text(rawjson.At(tool.Definition, "description"))),
		Rewritten:   tool.Description != "",
		Price:       caller.PriceOf(&listed),
		Repriced:    tool.Price != nil,
		Digest:      tool.Digest(),
		Cost:        tool.Cost,
	}
	if detail == allDefinitions || detail == pendingDefinitions && tool.awaitsAcceptance() {
		shown.Definition = ops.Object(tool.Definition)
		if shown.Change != Unchanged {
			shown.Accepted = ops.Object(tool.Accepted)
		}
	}
	return shown
}

// serverTerms are what may be set on a new server and changed later.
type serverTerms struct {
	Name         *string        `json:"name,omitempty" doc:"Its tools are name.tool in the catalog. Default: from the URL's host."`
	Auth         *Auth          `json:"auth,omitempty" doc:"How Toolbooth is let in. Default: none."`
	Access       *Access        `json:"access,omitempty" enum:"owner,teams,account" doc:"Who may use it. Default: owner."`
	TeamIDs      []string       `json:"team_ids,omitzero" maxItems:"1000" doc:"The teams that may use it, besides its owner."`
	Price        *billing.Price `json:"price,omitempty" doc:"Operator only. A call that succeeds is one result."`
	Timeout      *int           `json:"timeout_seconds,omitempty" doc:"How long a call may take, 1 to 900. Default 50."`
	SyncInterval *int           `json:"sync_interval_seconds,omitempty" doc:"60 or more, or 0 for never. Default 3600."`
	Instructions *string        `json:"instructions,omitempty" doc:"What clients are told when they connect. Default: the server's own at its first sync."`
	Allow        []string       `json:"allow,omitzero" enum:"prompts,resources,elicitation,sampling,roots" maxItems:"10" doc:"What passes besides tools. Default: the first three."`
	ReadPrice    *usd.Amount    `json:"read_price_usd,omitempty" doc:"Operator only. For reading a resource or a prompt. Default 0."`
	Cost         *usd.Amount    `json:"cost_usd,omitempty" doc:"Only on the operator's servers: what a call to a tool costs them. Default 0."`
}

func (terms serverTerms) settings(url *string) (serverSettings, error) {
	teams, err := ops.ParseIDs("team_ids", terms.TeamIDs, ids.Team)
	return serverSettings{serverTerms: terms, url: url, teams: teams}, err
}
