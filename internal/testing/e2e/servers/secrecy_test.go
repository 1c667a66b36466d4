package servers_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func secrecyScenarios() scenarios {
	return scenarios{
		"one that the server repeats": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			const token = "echoed9token&more"
			upstream, _ := startLockedUpstream(t, token)
			upstream.add("whoami", "Signed in with "+token+".",
				func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
					return textResult(e2e.JSON(r.Extra.Header["Authorization"]) + " ?t=echoed9token%26more"), nil
				})
			saveSecret(owner, "token", token, upstream.url())
			s := registerPriced(t, node, owner, upstream.url(), tokenAuth)
			s.call(owner, "whoami", `{}`).Want(200, firstText, `["Bearer [secret]"] ?t=[secret]`)
			s.list(owner).Want(200, `result.tools.#(name=="whoami").description`, "Signed in with [secret].")
			wantNowhere(t, node, "echoed9token")
			owner.WantSpent("0.01")
		},
		"one in a server's URL": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			const key = "Zk81hQ0pL2x9Vb7mN4cT"
			upstream := newSDKUpstream(t, mcp.StreamableHTTPOptions{Stateless: true})
			upstream.guard = func(next http.Handler) http.Handler {
				mux := http.NewServeMux()
				mux.Handle("/mcp/"+key, next)
				mux.Handle("/mcp/"+key+"/moved", http.RedirectHandler("https://example.com/mcp/"+key, http.StatusFound))
				return mux
			}
			upstream.start()
			whole := upstream.url() + "/" + key + "?api_key=open-sesame"
			shown := upstream.url() + "/***?api_key=***"
			s := server(tryRegister(owner, whole).Want(201, "url", shown).Text("id"))
			s.call(owner, "echo", `{"a":"open-sesame"}`).Want(200, firstText, `{"a":"[secret]"}`)
			owner.Patch(s.path(), `{"url":%q,"name":"renamed"}`, shown).Want(200, "url", shown)
			owner.Post(s.path()+"/sync", "").Want(200)
			owner.Patch(s.path(), `{"url":%q}`, shown+"&v=2").WantError(400, "VALIDATION_FAILED", "whole address")
			owner.Patch(s.path(), `{"url":%q}`, upstream.url()+"/"+key+"/moved").WantError(502, "UPSTREAM_FAILED", "/mcp/[secret]")
			owner.Get("/v1/audit?operation=servers.create").Want(200, "data.0.input.url", shown)
			wantNowhere(t, node, key)
		},
		"one in a webhook's URL": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			var lastURI atomic.Value
			receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { lastURI.Store(r.RequestURI) }))
			t.Cleanup(receiver.Close)
			made := owner.Post("/v1/webhooks", `{"url":%q}`, receiver.URL+"/in/Hook9Token1").Want(201, "url", receiver.URL+"/in/***")
			path := "/v1/webhooks/" + made.Text("id")
			wantDelivery := func(uri string) {
				owner.Post(path+"/test", "").Want(200)
				testenv.Eventually(t, "the event reaches "+uri, func() bool { return lastURI.Load() == uri })
			}
			owner.Patch(path, `{"url":%q,"description":"sent back"}`, made.Text("url")).Want(200)
			wantDelivery("/in/Hook9Token1")
			owner.Patch(path, `{"url":%q}`, receiver.URL+"/in/Hook9Token2").Want(200, "url", receiver.URL+"/in/***")
			wantDelivery("/in/Hook9Token2")
			wantNowhere(t, node, "Hook9Token")

			// As a node of the first release changes it.
			_, err := testenv.Pool(t, node.Setting("TOOLBOOTH_DATABASE_URL")).Exec(t.Context(),
				`UPDATE webhooks SET url = $2 WHERE public_id('hook', id) = $1`, made.Text("id"), receiver.URL+"/older")
			wantCount(t, "the update's error", err, nil)
			wantDelivery("/older")
		},
	}
}
