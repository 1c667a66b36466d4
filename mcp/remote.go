package mcp

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/google/uuid"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbooth/toolbooth/internal/gateway"
	"github.com/toolbooth/toolbooth/internal/gateway/upstream"
	"github.com/toolbooth/toolbooth/internal/isolation/fair"
	"github.com/toolbooth/toolbooth/internal/network/httpx"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/rawjson"
)

// remoteEndpoint is /v1/mcp/{server} as one caller sees it.
type remoteEndpoint struct {
	admitted
	id     uuid.UUID
	server *gateway.Live
}

func serveRemote(w http.ResponseWriter, a admitted) (err error) {
	e := &remoteEndpoint{admitted: a}
	ctx := a.request.Context()
	if e.id, err = a.Servers.Find(ctx, gateway.CallerOf(a.caller), a.request.PathValue("server")); err != nil {
		return err
	}
	if err := e.reach(ctx); err != nil {
		return err
	}
	if a.request.Method == http.MethodGet {
		return a.stand(w, e.sessionWatcher())
	}
	return a.remote.serve(w, a.request, httpx.MaxBody, e)
}

func (e *remoteEndpoint) reach(ctx context.Context) (err error) {
	if e.server, err = e.Servers.Reach(ctx, gateway.CallerOf(e.caller), e.id); err != nil {
		return err
	}
	return ops.CheckRunsTools(e.caller)
}

func (e *remoteEndpoint) name() string { return e.server.Name }

func (e *remoteEndpoint) introduce(_ context.Context, revision string) (introduction, error) {
	capabilities, extensions := e.server.Capabilities(e.caller)
	if revision == revisionModern {
		extensions = append(extensions, tasksExtension)
	}
	if len(extensions) > 0 {
		capabilities.Set("extensions", extensions.JSON())
	}
	if e.offersLegacyTasks(revision) {
		capabilities.Set("tasks", json.RawMessage(`{"cancel":{},"requests":{"tools":{"call":{}}}}`))
	}
	return introduction{instructions: e.server.Instructions, capabilities: capabilities, keepsSessions: true}, nil
}

func (e *remoteEndpoint) offersLegacyTasks(revision string) bool {
	return revision == revisionTasks && e.server.States("tasks.requests.tools.call")
}

func (e *remoteEndpoint) maxBody(string) int64 { return httpx.MaxBody }

func (e *remoteEndpoint) listTools(ctx context.Context, m *message) [][]byte {
	definitions := make([][]byte, 0, len(e.server.Offers))
	capabilities := e.capabilitiesOf(m)
	lists := e.Table.Listable(ctx, e.caller)
	for _, offer := range e.server.Offers {
		if lists(offer.Tool) && offer.Suits(capabilities) {
			definitions = append(definitions, offer.Definition)
		}
	}
	return definitions
}

// callTool leaves the arguments for the server to judge, so that it refuses them as it would to a direct client.
func (e *remoteEndpoint) callTool(ctx context.Context, call *sdk.CallToolRequest, _ toolCaller) (*result, error) {
	x := exchangeOf(ctx)
	offer := e.server.Offer(call.Params.Name)
	if offer == nil && e.server.IsUnread() {
		return relayFailure(x.message, e.public(e.Servers.WhyUnread(ctx, e.server, e.caller)), bill{})
	}
	if offer == nil || !e.caller.AllowsTool(offer.Tool.ID) {
		if offer != nil {
			_ = e.Table.NoteRefusal(e.caller, offer.Tool.ID, ops.ErrToolNotAllowed(offer.Tool.ID))
		}
		return nil, unknownTool(call.Params.Name, "tools/list has those that are switched on and allowed for this key.")
	}
	if err := x.checkParamHeaders(offer, call.Params.Arguments); err != nil {
		return nil, err
	}
	if x.message.params.Task != nil && !e.offersLegacyTasks(x.message.revision) {
		x.message.params.Task = nil
	}
	return e.relayRun(x, offer.Tool, call.Params.Arguments)
}

func (e *remoteEndpoint) handlerFor(m *message) methodHandler {
	modern := m.revision == revisionModern
	carries := func(feature string) bool { return e.server.Carries(e.caller, feature) }
	var handle methodHandler
	var offered bool
	switch m.method {
	case "prompts/list":
		handle, offered = e.lookUp, carries(gateway.Prompts)
	case upstream.MethodPrompt:
		handle, offered = e.read, carries(gateway.Prompts)
	case "resources/list", "resources/templates/list":
		handle, offered = e.lookUp, carries(gateway.Resources)
	case upstream.MethodRead:
		handle, offered = e.read, carries(gateway.Resources)
	case methodSubscribe, "resources/unsubscribe":
		handle, offered = e.subscribe, !modern && carries(gateway.Resources) && e.server.States("resources.subscribe")
	case "completion/complete":
		handle, offered = e.complete, carries(gateway.Prompts) || carries(gateway.Resources)
	case "logging/setLevel":
		handle, offered = e.setLevel, !modern && e.server.States("logging")
	case methodListen:
		handle, offered = e.listen, modern
	default:
		handle, offered = e.taskHandler(m, e.relayOutcome), modern || e.offersLegacyTasks(m.revision)
	}
	if !offered {
		return nil
	}
	return handle
}

// relayedParams are those of the methods that pass through.
func (m *message) relayedParams() rawjson.Object {
	return rawjson.Pick(m.rawParams, "name", "uri", "arguments", "cursor", "ref", "argument", "context")
}

func (e *remoteEndpoint) read(x *exchange) (*result, error) {
	return e.relayRun(x, e.server.Reader(x.message.method), x.message.relayedParams().JSON())
}

func (e *remoteEndpoint) lookUp(x *exchange) (*result, error) {
	peer, err := e.peerOf(x.message)
	if err != nil {
		return nil, err
	}
	answer, err := e.Servers.LookUp(x.ctx, e.server, e.caller, peer, x.message.method, x.message.relayedParams())
	if err == nil {
		err = fair.Reserve(x.ctx, int64(len(answer)))
	}
	if err != nil {
		return relayFailure(x.message, e.public(err), bill{})
	}
	return relay(x.message, answer), nil
}

// complete checks the reference, since its suggestions may name prompts or resources that are withheld.
func (e *remoteEndpoint) complete(x *exchange) (*result, error) {
	feature := map[string]string{"ref/prompt": gateway.Prompts, "ref/resource": gateway.Resources}
	kind := rawjson.Text(rawjson.At(x.message.relayedParams().Get("ref"), "type"))
	if !e.server.Carries(e.caller, feature[kind]) {
		return nil, refusal(jsonrpc.CodeInvalidParams, "Nothing of the ref type %.40q is offered here. Name one that a list gave.", kind)
	}
	return e.lookUp(x)
}
