package servers_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func refusalScenarios() scenarios {
	return scenarios{
		"by status": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			s := register(owner, startSDKUpstream(t).url())
			s.list(node.As(t, "")).WantError(401, "UNAUTHENTICATED", "needs a key")
			s.list(node.As(t, "tb-wrong")).WantError(401, "UNAUTHENTICATED", "not known")
			s.list(owner.Child(`{"scopes":["reports"]}`)).WantError(403, "FORBIDDEN", "tools scope")
			for _, unknown := range []server{"srv_019b0000000000000000000000000000", "down"} {
				unknown.list(owner).WantError(404, "NOT_FOUND", "GET /v1/servers")
			}
			owner.Get(s.endpoint()).Want(405)
			for _, body := range []string{``, `{"jsonrpc":`, `[]`, `{"id":1,"method":"ping"}`} {
				owner.Post(s.endpoint(), body).Want(400, "jsonrpc", "2.0")
			}
			s.ask(owner, "2020-01-01", "tools/list", "").Want(400, "error.code", "-32022")
			expiring := owner.Child(`{"expires_at":%q}`, time.Now().Add(3*time.Second).Format(time.RFC3339))
			testenv.Eventually(t, "the key expires", func() bool { return s.list(expiring).Status == http.StatusUnauthorized })
			node.Operator(t).Patch("/v1/accounts/"+owner.AccountID, `{"disabled":true}`).Want(200)
			s.list(owner).WantError(403, "FORBIDDEN", "disabled")
		},
		"in JSON-RPC": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			upstream := startSDKUpstream(t)
			s := registerPriced(t, node, owner, upstream.url())
			s.ask(owner, "2025-06-18", "initialize", `"protocolVersion":"2025-06-18"`).
				Want(200, "result.capabilities", `{"tools":{"listChanged":true},"logging":{}}`,
					"result.serverInfo.name", "up", "result.protocolVersion", "2025-06-18")
			for revision, status := range map[string][2]int{"2025-11-25": {200, 200}, modern: {404, 400}} {
				for _, method := range []string{"resources/list", "prompts/list", "completion/complete"} {
					s.ask(owner, revision, method, "").Want(status[0], "error.code", "-32601")
				}
				for _, params := range []string{`"name":"absent"`, `"name":"up.echo"`, `"name":"echo","arguments":[]`} {
					s.ask(owner, revision, "tools/call", params).Want(status[1], "error.code", "-32602")
				}
				s.ask(owner, revision, "tools/call", `"name":"refuse"`).
					Want(status[1], "error.code", "-32602", "error.message", "no such city")
			}
			wantCount(t, "calls", upstream.calls.Load(), 2)
			owner.WantSpent("0")
		},
		"one after a run was accepted names it": func(t *testing.T, _ *e2e.Node, owner *e2e.Caller) {
			refused := register(owner, startSDKUpstream(t).url()).call(owner, "refuse", `{}`).Want(200, "error.message", "no such city")
			owner.Get("/v1/tools/runs/"+refused.Text("error.data.toolbooth/run_id")).Want(200, "status", "failed")
		},
		"a key's tools list": func(t *testing.T, _ *e2e.Node, owner *e2e.Caller) {
			s := register(owner, startSDKUpstream(t).url())
			narrow := owner.Child(`{"tools":["up.echo"]}`)
			s.list(narrow).Want(200, toolNames, `["echo"]`)
			s.call(narrow, "session", `{}`).Want(200, "error.code", "-32602")
			s.wantEcho(narrow)
		},
	}
}
