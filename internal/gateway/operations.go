package gateway

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

type createServerInput struct {
	URL string `json:"url" doc:"Its address, such as https://mcp.example.com/mcp."`
	serverTerms
	AccountID string `json:"account_id,omitempty" doc:"For the operator. Without it, the server is open to every account."`
}

type updateServerInput struct {
	ops.ByID
	URL *string `json:"url,omitempty"`
	serverTerms
}

type updateServerToolInput struct {
	ops.ByID
	Name string `json:"name" minLength:"1" doc:"The tool's own name, without the server's."`
	toolSettings
}

// updatedTool names its server, as the audit log's target.
type updatedTool struct {
	ServerID  string `json:"id" doc:"The server's."`
	AccountID string `json:"account_id,omitempty"`
	ToolInfo
}

type operations struct {
	table    *ops.Table
	registry *Registry
}

// AddOperations declares the operations on remote MCP servers.
func AddOperations(t *ops.Table, registry *Registry) {
	s := operations{table: t, registry: registry}
	scope := ops.Needs(ops.ScopeServers)
	ops.Write(t, ops.Operation{
		ID: "servers.create", Route: "POST /v1/servers", Access: scope, Creates: true, OpenWorld: true,
		Description: "Register a remote MCP server and sync its tools. They are then served at its endpoint, and are in your " +
			"catalog as name.tool. With oauth, a person must first open sign_in_url.",
	}, s.create)
	ops.Read(t, ops.Operation{
		ID: "servers.list", Route: "GET /v1/servers", Access: scope, AlsoAllows: usesServers,
		Description: "List the remote MCP servers that you may use or manage, with their endpoints and tools.",
	}, s.list)
	ops.Read(t, ops.Operation{
		ID: "servers.get", Route: "GET /v1/servers/{id}", Access: scope, AlsoAllows: usesServers,
		Description: "Read one server, by id or name, with its tools' definitions, and the differences that wait to be accepted.",
	}, s.get)
	ops.Write(t, ops.Operation{
		ID: "servers.update", Route: "PATCH /v1/servers/{id}", Access: scope, Destructive: true, OpenWorld: true,
		Description: "Change a server's name, address, auth, access, allow, time-out or price. A new url or auth is tried first. " +
			"Fields left out stay as they are.",
	}, s.update)
	ops.Write(t, ops.Operation{
		ID: "servers.delete", Route: "DELETE /v1/servers/{id}", Access: scope, Destructive: true,
		Description: "Remove a server with its tools and tokens. Its runs and charges stay.",
	}, s.acting(registry.Delete))
	ops.Write(t, ops.Operation{
		ID: "servers.sync", Route: "POST /v1/servers/{id}/sync", Access: scope, OpenWorld: true,
		Description: "Read a server's tools now. New and changed ones stay off until servers_update_tool enables them.",
	}, s.acting(registry.Sync))
	ops.Write(t, ops.Operation{
		ID: "servers.sign_in", Route: "POST /v1/servers/{id}/sign-in", Access: scope, OpenWorld: true,
		Description: "Get a new sign_in_url for a server with oauth. " +
			"Everyone who uses the server then acts as the person who signs in there.",
	}, s.acting(registry.SignIn))
	ops.Write(t, ops.Operation{
		ID: "servers.update_tool", Route: "PATCH /v1/servers/{id}/tools/{name}", Access: scope, Destructive: true,
		Description: "Switch one of a server's tools on or off, rewrite its description or price it. " +
			"Switching it on accepts its current definition, so read that first.",
	}, s.updateTool)
	s.addConnections()
}

// find takes a server's id or its name.
func (s operations) find(ctx context.Context, call *ops.Call, reference string) (Caller, uuid.UUID, error) {
	caller := CallerOf(call.Caller)
	id, err := s.registry.Find(ctx, caller, reference)
	return caller, id, err
}

// callerIn has the operator act in the named account. It asks the pool, so that a
// write holds no connection while it waits for the server.
func (s operations) callerIn(ctx context.Context, call *ops.Call, account string) (caller Caller, err error) {
	caller = CallerOf(call.Caller)
	caller.AccountID, err = call.OutsideTransaction().AccountOrAll(ctx, account)
	return caller, err
}

func (s operations) written(call *ops.Call, server *Server, err error) (ServerInfo, error) {
	if err != nil {
		return ServerInfo{}, err
	}
	return s.serverOf(call.Caller, View{Server: server, Managed: true}, pendingDefinitions), nil
}

func (s operations) read(call *ops.Call, view View, detail definitions) ServerInfo {
	view.Managed = view.Managed && call.Caller.Has(ops.ScopeServers)
	return s.serverOf(call.Caller, view, detail)
}

type serverAction func(context.Context, postgres.DB, Caller, uuid.UUID) (*Server, error)

func (s operations) acting(act serverAction) func(context.Context, *ops.Call, *ops.ByID) (ServerInfo, error) {
	return func(ctx context.Context, call *ops.Call, in *ops.ByID) (ServerInfo, error) {
		caller, id, err := s.find(ctx, call, in.ID)
		if err != nil {
			return ServerInfo{}, err
		}
		server, err := act(ctx, call.DB, caller, id)
		return s.written(call, server, err)
	}
}

func (s operations) create(ctx context.Context, call *ops.Call, in *createServerInput) (ServerInfo, error) {
	caller, noAccount := s.callerIn(ctx, call, in.AccountID)
	settings, noTeam := in.settings(&in.URL)
	if err := cmp.Or(noAccount, noTeam); err != nil {
		return ServerInfo{}, err
	}
	server, err := s.registry.create(ctx, call.DB, caller, settings)
	return s.written(call, server, err)
}

func (s operations) update(ctx context.Context, call *ops.Call, in *updateServerInput) (ServerInfo, error) {
	caller, id, noServer := s.find(ctx, call, in.ID)
	settings, noTeam := in.settings(in.URL)
	if err := cmp.Or(noServer, noTeam); err != nil {
		return ServerInfo{}, err
	}
	server, err := s.registry.managed(ctx, caller, id)
	if err != nil {
		return ServerInfo{}, err
	}
	call.SetAuditPrevious(s.serverOf(call.Caller, View{Server: server, Managed: true}, noDefinitions))
	server, err = s.registry.save(ctx, call.DB, caller, server, settings)
	return s.written(call, server, err)
}

func (s operations) list(ctx context.Context, call *ops.Call, in *ops.AccountPage) (ops.List[ServerInfo], error) {
	caller, noAccount := s.callerIn(ctx, call, in.AccountID)
	after, badCursor := in.AfterID(ids.Server)
	if err := cmp.Or(noAccount, badCursor); err != nil {
		return ops.List[ServerInfo]{}, err
	}
	views, err := s.registry.List(ctx, caller, after, in.FetchLimit())
	shown := ops.Map(views, func(view View) ServerInfo { return s.read(call, view, noDefinitions) })
	return ops.PageOf(in.Page, shown, func(server ServerInfo) string { return server.ID }), err
}

func (s operations) get(ctx context.Context, call *ops.Call, in *ops.ByID) (ServerInfo, error) {
	caller, id, err := s.find(ctx, call, in.ID)
	if err != nil {
		return ServerInfo{}, err
	}
	s.registry.saveLogs(ctx)
	view, err := s.registry.Get(ctx, caller, id)
	if err != nil {
		return ServerInfo{}, err
	}
	return s.read(call, view, allDefinitions), nil
}

func (s operations) updateTool(ctx context.Context, call *ops.Call, in *updateServerToolInput) (updatedTool, error) {
	caller, id, err := s.find(ctx, call, in.ID)
	if err != nil {
		return updatedTool{}, err
	}
	server, tool, err := s.registry.updateTool(ctx, call.DB, caller, id, in.Name, in.toolSettings)
	if err != nil {
		return updatedTool{}, err
	}
	return updatedTool{
		ServerID:  ids.Format(ids.Server, server.ID),
		AccountID: ids.Optional(ids.Account, server.AccountID),
		ToolInfo:  toolInfoOf(call.Caller, server, tool, pendingDefinitions),
	}, nil
}

func usesServers(caller *ops.Principal) bool { return caller.Has(ops.ScopeTools) }
