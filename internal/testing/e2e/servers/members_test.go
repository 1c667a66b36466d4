package servers_test

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

const (
	memberSignInAuth = `"access":"account","auth":{"type":"oauth","per":"member"}`
	memberTokenAuth  = `"access":"account","auth":{"type":"headers","per":"member"}`
	connectURL       = "result._meta.toolbooth/error.details.connect_url"
)

// colleague is a member with a key and a signed-in browser.
type colleague struct {
	*e2e.Caller
	browser  *e2e.Person
	name, id string
}

func addColleague(t *testing.T, node *e2e.Node, admin *e2e.Caller, name string) colleague {
	c := colleague{name: name, browser: node.Stranger(t)}
	c.id = addMember(admin, name+"."+strings.ToLower(admin.AccountID), "member")
	c.Caller = admin.Sibling(`{"member_id":%q}`, c.id)
	link := node.Operator(t).Post("/v1/members/"+c.id+"/link", "").Text("url")
	c.browser.Visit(link, url.Values{"_do": {"link"}, "password": {e2e.Password}}).Want(303)
	return c
}

func (s server) connection() string { return s.path() + "/connection" }

func (s server) connectPage(node *e2e.Node) string {
	return node.URL + "/app/servers/" + string(s) + "/connect"
}

// consent signs in at the provider, and returns the answer at our callback.
func (c colleague) consent(link string) e2e.Reply {
	return c.browser.Visit(c.browser.Visit(link+"&login="+c.name, nil).Want(302).Header.Get("Location"), nil)
}

func (c colleague) beginSignIn(s server) (link string) {
	return c.Post(s.connection(), `{}`).Want(200, "connected", "false").Text("sign_in_url")
}

func (c colleague) wantSelf(s server) {
	s.call(c.Caller, "whoami", `{}`).Want(200, firstText, c.name, charge, "0.01")
}

// wantLink returns the link in a call's answer.
func (c colleague) wantLink(t *testing.T, node *e2e.Node, s server, why string) string {
	t.Helper()
	reply := s.call(c.Caller, "whoami", `{}`)
	wantFailure(t, reply, "FORBIDDEN", why, s.connectPage(node))
	return reply.Want(200, connectURL, s.connectPage(node)).Text(connectURL)
}

func addWhoami(upstream *sdkUpstream) {
	upstream.add("whoami", "Names the caller.", func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return textResult(r.Extra.Header.Get(personHeader)), nil
	})
}

func startMemberProvider(t *testing.T) *provider {
	p := startProvider(t)
	addWhoami(p.upstream)
	return p
}

func tokenOf(name string) string { return name + "-own-hidden-token" }

// startTokenUpstream takes the token of each name, until the name is deleted from known.
func startTokenUpstream(t *testing.T, names ...string) (upstream *sdkUpstream, known *sync.Map) {
	upstream, known = newSDKUpstream(t, mcp.StreamableHTTPOptions{}), &sync.Map{}
	for _, name := range names {
		known.Store(name, true)
	}
	addWhoami(upstream)
	upstream.guard = func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			for name := range known.Range {
				if r.Header.Get("Authorization") == "Bearer "+tokenOf(name.(string)) {
					r.Header.Set(personHeader, name.(string))
					next.ServeHTTP(w, r)
					return
				}
			}
			w.WriteHeader(http.StatusUnauthorized)
		})
	}
	return upstream.start(), known
}

func (c colleague) giveToken(s server) {
	c.Post(s.connection(), `{"token":%q}`, tokenOf(c.name)).Want(200, "connected", "true")
}

func memberSignInScenarios() scenarios {
	return scenarios{
		"each connects once by the link in the answer": func(t *testing.T, node *e2e.Node, admin *e2e.Caller) {
			p := startMemberProvider(t)
			s := registerPriced(t, node, admin, p.upstream.url(), memberSignInAuth)
			ada, bob := addColleague(t, node, admin, "ada"), addColleague(t, node, admin, "bob")
			s.list(ada.Caller).Want(200, toolNames, `["connect"]`)
			wantFailure(t, s.call(ada.Caller, "connect", `{}`), "FORBIDDEN", s.connectPage(node))
			for _, each := range []colleague{ada, bob} {
				link := each.wantLink(t, node, s, "not connected yet")
				each.WantSpent("0")
				landed := each.consent(each.browser.Submit(link).Want(303).Header.Get("Location")).Want(200)
				e2e.WantPhrases(t, landed.Body, "You are connected to up")
				each.wantSelf(s)
				e2e.WantPhrases(t, each.browser.Visit(link, nil).Want(200).Body, "You are connected")
			}
			s.list(ada.Caller).Want(200, "result.tools.#", "6", `result.tools.#(name=="connect")`, "")

			p.with(func() { clear(p.access) })
			both := []colleague{ada, bob}
			replies, _ := e2e.AtOnce(20, func(i int) e2e.Reply { return s.call(both[i%2].Caller, "whoami", `{}`) })
			for i, reply := range replies {
				reply.Want(200, firstText, both[i%2].name)
			}
			wantCount(t, "renewals", p.count("refresh_token"), 2)
			var tokens map[string]string
			p.with(func() {
				tokens = maps.Clone(p.access)
				maps.Copy(tokens, p.refresh)
			})
			for token := range tokens {
				wantNowhere(t, node, token)
			}
			ada.WantSpent("0.11")
			bob.WantSpent("0.11")
		},
		"the link comes by every way of calling": func(t *testing.T, node *e2e.Node, admin *e2e.Caller) {
			p := startMemberProvider(t)
			s, _ := signInAsOwner(t, node, admin, p, memberSignInAuth)
			ada := addColleague(t, node, admin, "ada")
			link := ada.wantLink(t, node, s, "not connected yet")
			wantFailure(t, s.ask(ada.Caller, modern, "tools/call", `"name":"whoami"`), "FORBIDDEN", link)
			ada.MCP(s.endpoint()).Call("whoami", `{}`).WantError("FORBIDDEN", link)
			ada.MCP("/mcp").Call("run_tool", `{"tool":"up.whoami","input":{}}`).WantError("FORBIDDEN", link)
			ada.Post("/v1/tools/up.whoami/run", `{"input":{}}`).WantError(403, "FORBIDDEN", link)
			wantCount(t, "calls with the owner's token", p.upstream.calls.Load(), 0)
			ada.WantSpent("0")

			ada.consent(ada.beginSignIn(s)).Want(200)
			ada.MCP("/mcp").Call("run_tool", `{"tool":"up.whoami","input":{}}`).Want("ada")
			ada.MCP(s.endpoint()).Call("whoami", `{}`).Want("ada")
			ada.WantSpent("0.02")
		},
		"a link works only in its member's browser, and once": func(t *testing.T, node *e2e.Node, admin *e2e.Caller) {
			p := startMemberProvider(t)
			s := registerPriced(t, node, admin, p.upstream.url(), memberSignInAuth)
			ada, bob := addColleague(t, node, admin, "ada"), addColleague(t, node, admin, "bob")
			for _, other := range []colleague{bob, {name: "eve", browser: node.Stranger(t)}} {
				e2e.WantPhrases(t, other.consent(ada.beginSignIn(s)).Want(403).Body, "nothing was connected")
			}
			wantCount(t, "tokens", p.count("authorization_code"), 0)
			ada.wantLink(t, node, s, "not connected yet")
			bob.wantLink(t, node, s, "not connected yet")

			replaced, link := ada.beginSignIn(s), ada.beginSignIn(s)
			ada.consent(replaced).Want(404)
			ada.consent(link).Want(200)
			ada.consent(link).Want(404)
			ada.wantSelf(s)
			bob.wantLink(t, node, s, "not connected yet")
			bob.WantSpent("0")

			login := node.Stranger(t).Visit(s.connectPage(node), nil).Want(303).Header.Get("Location")
			e2e.WantPhrases(t, login, "/app/login", string(s))
			outsider := addColleague(t, node, node.Account(t, "0").Sibling(`{`+everyScope+`}`), "eve")
			outsider.browser.Visit(s.connectPage(node), nil).Want(404)
			outsider.Post(s.connection(), `{}`).WantError(404, "NOT_FOUND")
		},
		"the link finds its account among a person's several": func(t *testing.T, node *e2e.Node, admin *e2e.Caller) {
			ada := addColleague(t, node, admin, "ada")
			other := newOwner(t, node)
			s := registerPriced(t, node, other, startMemberProvider(t).upstream.url(), memberSignInAuth)
			seat := addMember(other, "ada."+strings.ToLower(admin.AccountID), "member")
			invitation := node.Operator(t).Post("/v1/members/"+seat+"/link", "").Text("url")
			ada.browser.Visit(invitation, url.Values{"_do": {"link"}, "password": {e2e.Password}}).Want(303)
			ada.browser = node.Stranger(t)
			email := "ada." + strings.ToLower(admin.AccountID) + "@example.com"
			ada.browser.Submit(node.URL+"/app/login", "email", email, "password", e2e.Password).Want(303)
			show := ada.browser.Form(node.URL + "/app/profile")
			show.Set("_do", "show")
			show.Set("account", admin.AccountID)
			ada.browser.Visit(node.URL+"/app/session", show).Want(303)
			ada.browser.Visit(node.URL+"/app/servers/"+string(s), nil).Want(404)

			ada.Caller = memberKey(other, seat)
			link := ada.wantLink(t, node, s, "not connected yet")
			ada.browser.Visit(link, nil)
			ada.consent(ada.browser.Submit(link).Want(303).Header.Get("Location")).Want(200)
			ada.wantSelf(s)
		},
		"a sign-in that has ended asks for another": func(t *testing.T, node *e2e.Node, admin *e2e.Caller) {
			p := startMemberProvider(t)
			s := registerPriced(t, node, admin, p.upstream.url(), memberSignInAuth)
			ada := addColleague(t, node, admin, "ada")
			ada.Post(s.connection(), `{"token":"pasted"}`).WantError(400, "VALIDATION_FAILED", "Leave out token")
			ada.consent(ada.beginSignIn(s)).Want(200)
			p.with(func() {
				clear(p.access)
				clear(p.refresh)
			})
			ada.wantLink(t, node, s, "has ended")
			ada.Get(s.connection()).Want(200, "connected", "false")
			ada.WantSpent("0")
			ada.consent(ada.beginSignIn(s)).Want(200)
			ada.wantSelf(s)
		},
		"a server that is down does not undo the sign-in": func(t *testing.T, node *e2e.Node, admin *e2e.Caller) {
			p := startMemberProvider(t)
			s := registerPriced(t, node, admin, p.upstream.url(), memberSignInAuth)
			ada := addColleague(t, node, admin, "ada")
			link := ada.beginSignIn(s)
			p.upstream.stop()
			e2e.WantPhrases(t, ada.consent(link).Want(200).Body, "You are connected", "could not be read")
			p.upstream.start()
			admin.Post(s.path()+"/sync", "").Want(200)
			ada.wantSelf(s)
		},
		"a member who is removed on the way is not connected": func(t *testing.T, node *e2e.Node, admin *e2e.Caller) {
			p := startMemberProvider(t)
			s := register(admin, p.upstream.url(), memberSignInAuth)
			ada := addColleague(t, node, admin, "ada")
			link := ada.beginSignIn(s)
			admin.Delete("/v1/members/" + ada.id).Want(200)
			ada.consent(link).Want(403)
			wantCount(t, "tokens", p.count("authorization_code"), 0)
		},
	}
}

func memberTokenScenarios() scenarios {
	return scenarios{
		"on the page or by the API": func(t *testing.T, node *e2e.Node, admin *e2e.Caller) {
			upstream, _ := startTokenUpstream(t, "ada", "bob")
			s := registerPriced(t, node, admin, upstream.url(), memberTokenAuth)
			ada, bob := addColleague(t, node, admin, "ada"), addColleague(t, node, admin, "bob")
			link := ada.wantLink(t, node, s, "not connected yet")
			refused := ada.browser.Submit(link, "token", tokenOf("eve")).Want(400).Body
			e2e.WantPhrases(t, refused, "was refused by up")
			wantCount(t, "tokens on the page", strings.Count(refused, tokenOf("eve")), 0)
			ada.browser.Submit(link, "token", " Bearer "+tokenOf("ada")+"\r\n").Want(303)
			ada.wantSelf(s)

			bob.wantLink(t, node, s, "not connected yet")
			for _, bad := range []string{"", "two\nlines", strings.Repeat("x", 9000)} {
				bob.Post(s.connection(), `{"token":%q}`, bad).WantError(400, "VALIDATION_FAILED", "one line")
			}
			bob.giveToken(s)
			bob.wantSelf(s)
			ada.wantSelf(s)
			upstream.add("echo", "Repeats its arguments, like a parrot.",
				func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
					return textResult("got " + r.Extra.Header.Get("Authorization")), nil
				})
			repeated := s.call(bob.Caller, "echo", `{}`)
			e2e.WantPhrases(t, repeated.Text(firstText), "got Bearer")
			wantCount(t, "tokens in an answer", strings.Count(repeated.Body, tokenOf("bob")), 0)
			wantNowhere(t, node, tokenOf(""))
			ada.WantSpent("0.02")
			bob.WantSpent("0.02")
		},
		"nobody borrows another's": func(t *testing.T, node *e2e.Node, admin *e2e.Caller) {
			upstream, _ := startTokenUpstream(t, "ada", "owner")
			saveSecret(admin, "token", tokenOf("owner"), upstream.url())
			s := registerPriced(t, node, admin, upstream.url(), memberTokenAuth)
			s.list(admin).Want(200, "result.tools.#", "6")
			ada, bob := addColleague(t, node, admin, "ada"), addColleague(t, node, admin, "bob")
			ada.giveToken(s)
			bob.wantLink(t, node, s, "not connected yet")
			memberKey(admin, bob.id).Post("/v1/keys", `{"member_id":%q}`, ada.id).WantError(403, "FORBIDDEN")
			for _, nobody := range []*e2e.Caller{admin, teamKey(admin, addTeam(admin, "red"))} {
				wantFailure(t, s.call(nobody, "whoami", `{}`), "FORBIDDEN", "belongs to no member")
				nobody.Post(s.connection(), `{"token":%q}`, tokenOf("owner")).WantError(403, "FORBIDDEN", "belongs to no member")
				nobody.WantSpent("0")
			}
			wantCount(t, "calls", upstream.calls.Load(), 0)
			s.call(memberKey(admin, ada.id).Child(`{}`), "whoami", `{}`).Want(200, firstText, "ada")
		},
		"disconnecting": func(t *testing.T, node *e2e.Node, admin *e2e.Caller) {
			upstream, _ := startTokenUpstream(t, "ada", "bob")
			s := registerPriced(t, node, admin, upstream.url(), memberTokenAuth)
			ada, bob := addColleague(t, node, admin, "ada"), addColleague(t, node, admin, "bob")
			ada.giveToken(s)
			bob.giveToken(s)
			session := ada.MCP(s.endpoint())
			session.Call("whoami", `{}`).Want("ada")
			ada.browser.Submit(s.connectPage(node)).Want(303)
			session.Call("whoami", `{}`).WantError("FORBIDDEN", "not connected yet")
			bob.wantSelf(s)
			bob.Delete(s.connection()).Want(200, "connected", "false")
			bob.wantLink(t, node, s, "not connected yet")
			ada.giveToken(s)
			session.Call("whoami", `{}`).Want("ada")
			ada.WantSpent("0.02")
			bob.WantSpent("0.01")
		},
		"a token that has expired stops only its member": func(t *testing.T, node *e2e.Node, admin *e2e.Caller) {
			upstream, known := startTokenUpstream(t, "ada", "bob")
			s := registerPriced(t, node, admin, upstream.url(), memberTokenAuth)
			admin.Post(s.path()+"/sync", "").WantError(502, "UPSTREAM_FAILED", "No member has", s.connectPage(node))
			ada, bob := addColleague(t, node, admin, "ada"), addColleague(t, node, admin, "bob")
			ada.giveToken(s)
			bob.giveToken(s)
			known.Delete("ada")
			ada.wantLink(t, node, s, "refused your token")
			ada.WantSpent("0")
			bob.wantSelf(s)
			upstream.add("new", "Is new.", nil)
			admin.Post(s.path()+"/sync", "").Want(200, "tools.#", "7")
		},
		"a removed member's token is deleted": func(t *testing.T, node *e2e.Node, admin *e2e.Caller) {
			upstream, _ := startTokenUpstream(t, "ada")
			s := registerPriced(t, node, admin, upstream.url(), memberTokenAuth)
			ada := addColleague(t, node, admin, "ada")
			ada.giveToken(s)
			ada.wantSelf(s)
			admin.Post(s.path()+"/sync", "").Want(200)
			admin.Delete("/v1/members/" + ada.id).Want(200)
			s.call(ada.Caller, "whoami", `{}`).WantError(401, "UNAUTHENTICATED")
			admin.Post(s.path()+"/sync", "").WantError(502, "UPSTREAM_FAILED", "No member has")
			addColleague(t, node, admin, "ada").wantLink(t, node, s, "not connected yet")
		},
		"tokens do not follow the server to a new address": func(t *testing.T, node *e2e.Node, admin *e2e.Caller) {
			upstream, _ := startTokenUpstream(t, "ada")
			elsewhere, _ := startTokenUpstream(t, "ada")
			s := registerPriced(t, node, admin, upstream.url(), memberTokenAuth)
			ada := addColleague(t, node, admin, "ada")
			ada.giveToken(s)
			ada.wantSelf(s)
			admin.Patch(s.path(), `{"url":%q}`, elsewhere.url()).Want(200)
			ada.wantLink(t, node, s, "not connected yet")
			wantCount(t, "calls at the new address", elsewhere.calls.Load(), 0)
		},
		"bad settings": func(t *testing.T, node *e2e.Node, admin *e2e.Caller) {
			upstream := startSDKUpstream(t)
			for phrase, auth := range map[string]string{
				"needs the type": `{"type":"none","per":"member"}`,
				"one name":       `{"per":"member","headers":{"Authorization":"{{a}}:{{b}}"}}`,
				"per":            `{"type":"oauth","per":"team"}`,
			} {
				tryRegister(admin, upstream.url(), `"auth":`+auth).WantError(400, "VALIDATION_FAILED", phrase)
			}
			shared := register(admin, upstream.url(), `"access":"account"`)
			addColleague(t, node, admin, "ada").Post(shared.connection(), `{"token":"x"}`).WantError(409, "CONFLICT", "nothing to connect")
		},
	}
}

func checkConnectionOnBoth(t *testing.T, first, second *e2e.Node) {
	upstream, _ := startTokenUpstream(t, "ada", "bob")
	admin := newOwner(t, first)
	s := registerPriced(t, first, admin, upstream.url(), memberTokenAuth)
	ada, bob := addColleague(t, first, admin, "ada"), addColleague(t, first, admin, "bob")
	bob.giveToken(s)
	call := func() e2e.Reply { return s.call(ada.On(second), "whoami", `{}`) }
	wantFailure(t, call(), "FORBIDDEN", "not connected yet")
	ada.giveToken(s)
	call().Want(200, firstText, "ada")
	ada.Delete(s.connection()).Want(200)
	testenv.Eventually(t, "the other node drops the token", func() bool { return call().Text(errorCode) == "FORBIDDEN" })
}
