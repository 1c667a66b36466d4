package servers_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

const (
	tokenAuth  = `"auth":{"headers":{"Authorization":"Bearer {{token}}","X-Region":"eu"}}`
	signInAuth = `"auth":{"type":"oauth"}`
)

func saveSecret(owner *e2e.Caller, name, value, origin string) e2e.Reply {
	return owner.Post("/v1/secrets", `{"name":%q,"value":%q,"origins":[%q]}`, name, value, origin).Want(201)
}

// startLockedUpstream wants the token that wanted holds at the time.
func startLockedUpstream(t *testing.T, token string) (upstream *sdkUpstream, wanted *atomic.Value) {
	upstream, wanted = newSDKUpstream(t, mcp.StreamableHTTPOptions{Stateless: true}), &atomic.Value{}
	wanted.Store(token)
	upstream.guard = func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer "+wanted.Load().(string) {
				http.Error(w, "not "+r.Header.Get("Authorization"), http.StatusUnauthorized)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
	return upstream.start(), wanted
}

// tablesHolding finds the text in any column, as text or as bytes.
func tablesHolding(t *testing.T, node *e2e.Node, text string) (tables []string) {
	t.Helper()
	if err := testenv.Pool(t, node.Setting("TOOLBOOTH_DATABASE_URL")).QueryRow(t.Context(), `
		SELECT ARRAY(
			SELECT tablename::text
			FROM pg_tables, query_to_xml(format('SELECT t::text FROM %I.%I t', schemaname, tablename), false, true, '') AS content
			WHERE schemaname = current_schema() AND content::text ~ ($1 || '|' || encode(convert_to($1, 'UTF8'), 'hex')) ORDER BY 1)`,
		text).Scan(&tables); err != nil {
		t.Fatal(err)
	}
	return tables
}

func wantNowhere(t *testing.T, node *e2e.Node, text string) {
	t.Helper()
	if tables := tablesHolding(t, node, text); len(tables) > 0 || strings.Contains(node.Output(), text) {
		t.Fatalf("%q is readable in the log or in the tables %v", text, tables)
	}
}

// browse follows a link and its redirects, as a person who consents would.
func browse(t *testing.T, link string, status int, phrase string) (landedAt string) {
	t.Helper()
	response, err := http.Get(link)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	e2e.WantPhrases(t, string(page), phrase)
	wantCount(t, "the page's status", response.StatusCode, status)
	return response.Request.URL.String()
}

func vaultScenarios() scenarios {
	return scenarios{
		"a value is never read back": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			saved := saveSecret(owner, "token", "first-hidden-value", "API.Example.com/login").
				Want(201, "origins", `["https://api.example.com"]`, "kind", "text")
			changed := owner.Patch("/v1/secrets/token", `{"value":"second-hidden-value"}`).Want(200, "id", saved.Text("id"))
			for _, reply := range []e2e.Reply{saved, changed, owner.Get("/v1/secrets").Want(200, "data.#", "1"),
				owner.Get("/v1/secrets/" + saved.Text("id")).Want(200)} {
				wantCount(t, "values in "+reply.Body, strings.Count(reply.Body, "hidden-value"), 0)
			}
			wantNowhere(t, node, "hidden-value")
			wantCount(t, "tables with its origin", fmt.Sprint(tablesHolding(t, node, "api.example.com")), "[receipts secrets]")
			tools := strings.Join(owner.MCP("/mcp").ToolNames(), " ")
			if !strings.Contains(tools, "secrets_list") || strings.Contains(tools, "secrets_create") ||
				strings.Contains(tools, "secrets_update") {
				t.Errorf("want the secrets listed over MCP but not saved: %s", tools)
			}
			owner.Patch("/v1/secrets/token", `{"origins":["https://other.example.com"]}`).
				WantError(400, "VALIDATION_FAILED", "needs its value")
			owner.Post("/v1/secrets", `{"name":"token","value":"x","origins":["example.com"]}`).WantError(409, "CONFLICT", "PATCH")
			node.Account(t, "0").Sibling(`{`+ownerScope+`}`).Get("/v1/secrets/"+saved.Text("id")).WantError(404, "NOT_FOUND")
		},
		"members and teams change only their own": func(_ *testing.T, _ *e2e.Node, owner *e2e.Caller) {
			ada, team := addMember(owner, "ada", "member"), addTeam(owner, "red")
			saveSecret(memberKey(owner, ada), "adas", "value", "example.com")
			saveSecret(teamKey(owner, team), "reds", "value", "example.com")
			teamKey(owner, team).Delete("/v1/secrets/adas").WantError(403, "FORBIDDEN", "Somebody else")
			memberKey(owner, ada).Patch("/v1/secrets/reds", `{"value":"mine"}`).WantError(403, "FORBIDDEN", "Somebody else")
			memberKey(owner, ada).Patch("/v1/secrets/adas", `{"value":"new"}`).Want(200)
			teamKey(owner, team).Delete("/v1/secrets/reds").Want(200)
			owner.Delete("/v1/secrets/adas").Want(200)
		},
	}
}

func upstreamAuthScenarios() scenarios {
	return scenarios{
		"nothing of the caller's goes upstream": func(t *testing.T, _ *e2e.Node, owner *e2e.Caller) {
			upstream := startSDKUpstream(t)
			owner.Do(http.MethodPost, register(owner, upstream.url()).endpoint(),
				`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo"}}`,
				"X-Api-Key", owner.Key, "Cookie", "key="+owner.Key).Want(200, firstText, "{}")
			if sent := fmt.Sprint(*upstream.lastHeader.Load()); strings.Contains(sent, owner.Key) ||
				!strings.Contains(sent, "Content-Type") {
				t.Fatalf("the server got %s", sent)
			}
		},
		"headers from the vault": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			upstream, wanted := startLockedUpstream(t, "first-upstream-token")
			tryRegister(owner, upstream.url(), tokenAuth).WantError(404, "NOT_FOUND", "POST /v1/secrets")
			saveSecret(owner, "token", "first-upstream-token\r\n", upstream.url())
			tryRegister(owner.Sibling(`{`+ownerScope+`}`), upstream.url(), tokenAuth).WantError(403, "FORBIDDEN", "may not use the secret")
			s := registerPriced(t, node, owner, upstream.url(), tokenAuth)
			register(owner.Sibling(`{"secrets":["token"],`+ownerScope+`}`), upstream.url(), tokenAuth, `"name":"granted"`)
			user := owner.Child(`{"server_id":%q}`, s)
			s.wantEcho(user)
			wantCount(t, "X-Region", upstream.lastHeader.Load().Get("X-Region"), "eu")

			elsewhere := startSDKUpstream(t)
			owner.Patch(s.path(), `{"url":%q}`, elsewhere.url()).WantError(403, "FORBIDDEN", "goes only to")
			wantCount(t, "connections to another origin", elsewhere.connections.Load(), 0)

			wanted.Store("second-upstream-token")
			wantFailure(t, s.call(user, "echo", `{}`), "UPSTREAM_FAILED", "refused its credentials")
			owner.Patch("/v1/secrets/token", `{"value":"second-upstream-token"}`).Want(200)
			s.wantEcho(user)
			owner.Delete("/v1/secrets/token").Want(200)
			wantFailure(t, s.call(user, "echo", `{}`), "UPSTREAM_FAILED", "deleted from the vault")
			wantNowhere(t, node, "upstream-token")
			owner.WantSpent("0.02")
		},
		"client credentials": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			p := startProvider(t)
			auth := `"auth":{"type":"client_credentials","client_id":"` + machineClient + `","client_secret":"client"}`
			saveSecret(owner, "client", "mistyped-client-secret", p.URL)
			refused := tryRegister(owner, p.upstream.url(), auth).WantError(502, "UPSTREAM_FAILED", "invalid_client")
			wantCount(t, "secrets in the refusal", strings.Count(refused.Body, "mistyped"), 0)
			owner.Patch("/v1/secrets/client", `{"value":%q}`, machineSecret).Want(200)
			s := registerPriced(t, node, owner, p.upstream.url(), auth)
			s.wantEcho(owner)
			s.wantEcho(owner)
			wantCount(t, "tokens", p.count("client_credentials"), 1)
			p.with(func() { clear(p.access) })
			s.wantEcho(owner)
			wantCount(t, "tokens after one was refused", p.count("client_credentials"), 2)
			wantCount(t, "calls", p.upstream.calls.Load(), 3)
			owner.WantSpent("0.03")
		},
		"the code flow": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			p := startProvider(t)
			p.with(func() { p.lifetime = 1 })
			made := tryRegister(owner, p.upstream.url(), signInAuth).Want(201, "needs_sign_in", "true", "tools", "[]")
			s := server(made.Text("id"))
			node.Operator(t).Patch(s.path(), `{"price":{"per_call_usd":0.01}}`).Want(200, "sign_in_url", "")
			owner.Get("/v1/receipts/"+made.Text("command_id")).Want(200, "result.id", string(s), "result.sign_in_url", "")
			callback := browse(t, made.Text("sign_in_url"), 200, "signed in to up")
			browse(t, callback, 404, "has been used")
			owner.Get(s.path()).Want(200, "needs_sign_in", "false", "tools.#(enabled==true)#|#", "5")
			wantSameAsDirect(t, owner.MCP(s.endpoint()), startSDKUpstream(t).url(), [][2]string{{"echo", `{"n":1}`}})

			p.with(func() { p.lifetime = 3600 })
			before := p.count("refresh_token")
			testenv.Eventually(t, "the token is renewed as it expires", func() bool {
				s.call(owner, "fail", `{}`).Want(200, firstText, "out of <paper>")
				return p.count("refresh_token") > before
			})
			var refresh string
			p.with(func() {
				refresh = slices.Collect(maps.Keys(p.refresh))[0]
				clear(p.refresh)
				clear(p.access)
			})
			wantNowhere(t, node, refresh)
			wantFailure(t, s.call(owner, "echo", `{}`), "UPSTREAM_FAILED", "sign in again")
			owner.Get(s.path()).Want(200, "needs_sign_in", "true")
			browse(t, owner.Post(s.path()+"/sign-in", "").Want(200).Text("sign_in_url"), 200, "signed in")
			s.wantEcho(owner)
			owner.WantSpent("0.02")
		},
	}
}

// The provider revokes everything if a refresh token comes twice.
func checkOneRenewal(t *testing.T, first, second *e2e.Node) {
	owner, p := first.Account(t, "1").Sibling(`{`+ownerScope+`}`), startProvider(t)
	owner.On(second).Get("/v1/servers").Want(200, "data", "[]")
	s := registerPriced(t, first, owner, p.upstream.url(), signInAuth)
	s.list(owner.On(second)).Want(200, "result.tools", "[]")
	browse(t, owner.Post(s.path()+"/sign-in", "").Want(200).Text("sign_in_url"), 200, "signed in")
	testenv.Eventually(t, "the other node has the tools", func() bool { return s.list(owner.On(second)).Text("result.tools.#") == "5" })

	p.with(func() { clear(p.access) })
	var calls sync.WaitGroup
	for i := range 30 {
		calls.Go(func() {
			if reply := s.call(owner.On([]*e2e.Node{first, second}[i%2]), "echo", `{}`); reply.Text(firstText) != "{}" {
				t.Errorf("call %d: %s", i, reply.Body)
			}
		})
	}
	calls.Wait()
	wantCount(t, "renewals", p.count("refresh_token"), 1)
	wantCount(t, "calls", p.upstream.calls.Load(), 30)
	owner.WantSpent("0.3")
}
