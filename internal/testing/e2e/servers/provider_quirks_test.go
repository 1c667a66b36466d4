package servers_test

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

const appAuth = `"type":"oauth","client_id":"` + appClient + `","client_secret":"app"`

// signInAsOwner registers the provider's upstream, and returns what the provider was asked.
func signInAsOwner(t *testing.T, node *e2e.Node, owner *e2e.Caller, p *provider, auth string) (server, url.Values) {
	t.Helper()
	made := tryRegister(owner, p.upstream.url(), auth).Want(201)
	s := server(made.Text("id"))
	node.Operator(t).Patch(s.path(), `{"price":{"per_call_usd":0.01}}`).Want(200)
	browse(t, made.Text("sign_in_url"), 200, "has read its tools")
	link, err := url.Parse(made.Text("sign_in_url"))
	if err != nil {
		t.Fatal(err)
	}
	return s, link.Query()
}

// wantRenewals makes three calls, each after the access token has ended.
func wantRenewals(t *testing.T, owner *e2e.Caller, p *provider, s server) {
	t.Helper()
	for range 3 {
		p.with(func() { clear(p.access) })
		s.wantEcho(owner)
	}
	wantCount(t, "renewals", p.count("refresh_token"), 3)
	owner.WantSpent("0.03")
}

func providerQuirkScenarios() scenarios {
	return scenarios{
		"Google gives a refresh token": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			p := startProviderWith(t, quirks{google: true})
			tryRegister(owner, p.upstream.url(), signInAuth).WantError(400, "VALIDATION_FAILED", "Make an OAuth app", node.URL)
			saveSecret(owner, "app", machineSecret, p.URL)
			s, _ := signInAsOwner(t, node, owner, p, `"auth":{`+appAuth+`}`)
			wantRenewals(t, owner, p, s)
		},
		"the owner changes the link's parameters": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			p := startProviderWith(t, quirks{google: true})
			saveSecret(owner, "app", machineSecret, p.URL)
			s, asked := signInAsOwner(t, node, owner, p, `"auth":{`+appAuth+`,"authorize_params":{"prompt":"","hd":"a&b=c"}}`)
			wantCount(t, "a prompt", asked.Has("prompt"), false)
			wantCount(t, "hd", asked.Get("hd"), "a&b=c")
			p.with(func() { clear(p.access) })
			wantFailure(t, s.call(owner, "echo", `{}`), "UPSTREAM_FAILED", "must sign in")
			owner.WantSpent("0")
		},
		"Entra lists no PKCE and refuses a resource": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			p := startProviderWith(t, quirks{entra: true})
			saveSecret(owner, "app", machineSecret, p.URL)
			tryRegister(owner, p.upstream.url(), `"auth":{`+appAuth+`}`).WantError(502, "UPSTREAM_FAILED", "Entra", "authorize_url")
			s, asked := signInAsOwner(t, node, owner, p, fmt.Sprintf(`"auth":{%s,"scopes":["tools","offline_access"],"omit_resource":true,
				"authorize_url":"%[2]s/authorize?p=policy","token_url":"%[2]s/token"}`, appAuth, p.URL))
			wantCount(t, "the address's own parameter", asked.Get("p"), "policy")
			wantCount(t, "a prompt, which only an admin could answer", asked.Has("prompt"), false)
			wantRenewals(t, owner, p, s)
		},
		"Entra with client credentials": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			p := startProviderWith(t, quirks{entra: true})
			saveSecret(owner, "app", machineSecret, p.URL)
			auth := `"auth":{"type":"client_credentials","client_id":"` + machineClient + `","client_secret":"app"`
			tryRegister(owner, p.upstream.url(), auth+`}`).WantError(502, "UPSTREAM_FAILED")
			registerPriced(t, node, owner, p.upstream.url(), auth+`,"omit_resource":true}`).wantEcho(owner)
			owner.WantSpent("0.01")
		},
		"a client ID metadata document": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			p := startProviderWith(t, quirks{documents: true})
			s, asked := signInAsOwner(t, node, owner, p, signInAuth)
			wantCount(t, "client_id", asked.Get("client_id"), node.URL+"/v1/servers/oauth/client.json")
			wantRenewals(t, owner, p, s)
		},
		"a node on loopback registers as a native application": func(t *testing.T, _ *e2e.Node, owner *e2e.Caller) {
			wantApplicationType(t, owner, "native")
		},
		"bad overrides": func(t *testing.T, _ *e2e.Node, owner *e2e.Caller) {
			upstream := startSDKUpstream(t)
			const app = `"type":"oauth","client_id":"a",`
			for phrase, auth := range map[string]string{
				"token_url only with": app + `"authorize_url":"` + upstream.url() + `"`,
				"authorize_url":       app + `"authorize_url":"javascript:1","token_url":"` + upstream.url() + `"`,
				"redirect_uri itself": app + `"authorize_params":{"redirect_uri":"x"}`,
				"Only auth of type":   `"authorize_params":{"a":"b"}`,
			} {
				tryRegister(owner, upstream.url(), `"auth":{`+auth+`}`).WantError(400, "VALIDATION_FAILED", phrase)
			}
			wantCount(t, "connections", upstream.connections.Load(), 0)
		},
	}
}

func wantApplicationType(t *testing.T, owner *e2e.Caller, kind string) {
	t.Helper()
	p := startProvider(t)
	register(owner, p.upstream.url(), signInAuth)
	var sent string
	p.with(func() { sent = p.registration.Get("application_type").Str })
	wantCount(t, "application_type", sent, kind)
}

func TestAPublicNodeRegistersAsAWebApplication(t *testing.T) {
	t.Parallel()
	wantApplicationType(t, newOwner(t, startNode(t, "TOOLBOOTH_PUBLIC_URL=https://tools.example.com")), "web")
}
