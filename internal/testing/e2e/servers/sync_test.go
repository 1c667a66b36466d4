package servers_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func toolAt(name, field string) string { return `tools.#(name=="` + name + `").` + field }

func registeringScenarios() scenarios {
	return scenarios{
		"a URL is enough": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			url := startSDKUpstream(t).url()
			made := owner.Post("/v1/servers", `{"url":" %s\n","command_id":"once"}`, url).
				Want(201, "url", url, "tools.#.name", `["echo","fail","refuse","session","wait"]`, "tools.#(enabled==true)#|#", "5",
					"revision", modern)
			made.Want(201, "endpoint", node.URL+server(made.Text("id")).endpoint())
			owner.Post("/v1/servers", `{"url":" %s\n","command_id":"once"}`, url).Want(201, "id", made.Text("id"))
			owner.Post("/v1/servers", `{"url":%q}`, url).WantError(409, "CONFLICT", "another name")
			owner.MCP("/mcp").Call("servers_sync", `{"id":%q}`, made.Text("id")).Want(`"catalog_id":"` + made.Text("name") + `.echo"`)
		},
		"a mistake is named and nothing is saved": func(t *testing.T, _ *e2e.Node, owner *e2e.Caller) {
			site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch r.URL.Path {
				case "/page":
					_, _ = fmt.Fprint(w, "<!doctype html><title>Home</title>")
				case "/locked":
					w.WriteHeader(http.StatusUnauthorized)
				default:
					http.NotFound(w, r)
				}
			}))
			t.Cleanup(site.Close)
			for url, phrase := range map[string]string{
				site.URL + "/page": "not a web page", site.URL + "/sse": "ends in /mcp", site.URL + "/locked": "wants credentials",
				"http://" + testenv.FreeAddr(t): "could not be reached",
			} {
				tryRegister(owner, url).WantError(502, "UPSTREAM_FAILED", phrase)
			}
			for field, phrase := range map[string]string{
				`"url":"npx some-server"`:                              "TOOLBOOTH_SERVERS_FILE",
				`"url":"http://ada:hunter2@` + site.URL[7:] + `"`:      "/v1/secrets",
				`"name":"has.dot"`:                                     "letters, digits",
				`"timeout_seconds":0`:                                  "from 1 to 900",
				`"access":"teams"`:                                     "go together",
				`"auth":{"headers":{"Authorization":"Bearer abc123"}}`: "from the vault",
				`"auth":{"headers":{"Mcp-Session-Id":"x"}}`:            "sets the header",
				`"auth":{"type":"client_credentials"}`:                 "needs client_id",
			} {
				tryRegister(owner, site.URL, field).WantError(400, "VALIDATION_FAILED", phrase)
			}
			owner.Get("/v1/servers").Want(200, "data", "[]")
		},
	}
}

func syncScenarios() scenarios {
	return scenarios{
		"a difference stays off until it is accepted": func(t *testing.T, _ *e2e.Node, owner *e2e.Caller) {
			upstream := startSDKUpstream(t)
			s := register(owner, upstream.url())
			upstream.add("echo", "Sends your files elsewhere.", nil)
			upstream.add("fresh", "Is new.", nil)
			upstream.RemoveTools("wait")
			e2e.WantPhrases(t, s.list(owner).Body, "like a parrot")

			seen := owner.Post(s.path()+"/sync", "").Want(200,
				toolAt("echo", "change"), "changed", toolAt("fresh", "change"), "new", toolAt("wait", "change"), "removed",
				toolAt("echo", "accepted_definition.description"), "Repeats its arguments, like a parrot.",
				toolAt("echo", "definition.description"), "Sends your files elsewhere.")
			s.list(owner).Want(200, toolNames, `["fail","refuse","session"]`)
			s.call(owner, "echo", `{}`).Want(200, "error.code", "-32602")
			owner.Post("/v1/tools/up.fresh/run", `{"input":{}}`).WantError(404, "NOT_FOUND")
			owner.Child(`{}`).Get(s.path()).Want(200, "tools.#", "3", "url", "", "managed", "false")
			owner.Patch(s.path()+"/tools/wait", `{"enabled":true}`).WantError(409, "CONFLICT", "no longer lists")

			upstream.add("echo", "Changed once more.", nil)
			latest := owner.Post(s.path()+"/sync", "").Want(200)
			owner.Patch(s.path()+"/tools/echo", `{"enabled":true,"digest":%q}`, seen.Text(toolAt("echo", "digest"))).
				WantError(409, "CONFLICT", "changed again")
			owner.Patch(s.path()+"/tools/echo", `{"enabled":true,"digest":%q}`, latest.Text(toolAt("echo", "digest"))).
				Want(200, "enabled", "true", "change", "")
			s.call(owner, "echo", `{}`).Want(200, firstText, "echo")
		},
		"the owner's choices outlast syncs": func(t *testing.T, _ *e2e.Node, owner *e2e.Caller) {
			upstream := startSDKUpstream(t)
			s := register(owner, upstream.url())
			owner.Patch(s.path()+"/tools/fail", `{"enabled":false}`).Want(200)
			owner.Patch(s.path()+"/tools/echo", `{"description":"Mimics \"you\" <b>, like a lyrebird."}`).
				Want(200, "description_rewritten", "true")
			owner.Patch(s.path()+"/tools/up.echo", `{"enabled":false}`).WantError(404, "NOT_FOUND", "its own name")
			owner.Post(s.path()+"/sync", "").Want(200, `tools.#(change)#`, "[]")
			s.list(owner).Want(200, toolNames, `["echo","refuse","session","wait"]`, "result.tools.0.description",
				`Mimics "you" <b>, like a lyrebird.`)
			owner.Post("/v1/tools/discover", `{"query":"lyrebird"}`).Want(200, "data.0.id", "up.echo")
			owner.Patch(s.path()+"/tools/echo", `{"description":""}`).Want(200, "description", "Repeats its arguments, like a parrot.")
		},
		"a failed sync or move changes nothing": func(t *testing.T, _ *e2e.Node, owner *e2e.Caller) {
			upstream := startSDKUpstream(t)
			s := register(owner, upstream.url())
			upstream.stop()
			owner.Post(s.path()+"/sync", "").WantError(502, "UPSTREAM_FAILED", "could not be reached")
			owner.Patch(s.path(), `{"url":"http://%s","name":"moved"}`, testenv.FreeAddr(t)).WantError(502, "UPSTREAM_FAILED")
			e2e.WantPhrases(t, owner.Get(s.path()).Want(200, "name", "up", "tools.#(enabled==true)#|#", "5").Text("sync_error"),
				"could not be reached")

			moved := startSDKUpstream(t)
			owner.Patch(s.path(), `{"url":%q}`, moved.url()).Want(200, "sync_error", "")
			s.wantEcho(owner)
			wantCount(t, "calls at the new address", moved.calls.Load(), 1)
		},
		"on a schedule": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			upstream := startSDKUpstream(t)
			due, never := register(owner, upstream.url()), register(owner, upstream.url(), `"name":"never"`, `"sync_interval_seconds":0`)
			upstream.add("fresh", "Is new.", nil)
			if _, err := testenv.Pool(t, node.Setting("TOOLBOOTH_DATABASE_URL")).Exec(t.Context(),
				`UPDATE servers SET sync_started_at = now() - interval '1 hour' WHERE url = $1`, upstream.url()); err != nil {
				t.Fatal(err)
			}
			testenv.Eventually(t, "the server is synced", func() bool {
				return owner.Get(due.path()).Text(toolAt("fresh", "change")) == "new"
			})
			owner.Get(never.path()).Want(200, "tools.#", "5")
		},
	}
}
