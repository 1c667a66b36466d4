package servers_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

// subscribe returns what reads the account's events, newest first.
func subscribe(t *testing.T, admin *e2e.Caller) (events func() e2e.Reply) {
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(receiver.Close)
	hook := admin.Post("/v1/webhooks", `{"url":%q,"events":["server.down","server.tools_changed","server.sign_in_expired"]}`,
		receiver.URL).Want(201).Text("id")
	return func() e2e.Reply { return admin.Get("/v1/webhooks/" + hook + "/deliveries") }
}

// letPass moves a server's history back.
func (s server) letPass(t *testing.T, node *e2e.Node, interval string) {
	_, err := testenv.Pool(t, node.Setting("TOOLBOOTH_DATABASE_URL")).Exec(t.Context(), `
		UPDATE servers SET synced_at = synced_at - $2::text::interval, announced_down_at = announced_down_at - $2::text::interval
		WHERE id = right($1, 32)::uuid`, string(s), interval)
	if err != nil {
		t.Fatal(err)
	}
}

func eventScenarios() scenarios {
	return scenarios{
		"down, once for each outage": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			upstream, events := startSDKUpstream(t), subscribe(t, owner)
			s := register(owner, upstream.url())
			s.letPass(t, node, "1 minute")
			upstream.stop()
			wantFailure(t, s.call(owner, "echo", `{}`), "UPSTREAM_FAILED")
			testenv.Eventually(t, "the failed call has led to a sync", func() bool { return events().Text("data.#") == "1" })
			down := events().Want(200, "data.0.summary", "Server “up” is down", "data.0.data.server_id", string(s))
			e2e.WantPhrases(t, down.Text("data.0.data.message"), "could not be reached")
			s.letPass(t, node, "2 hours")
			owner.Post(s.path()+"/sync", "").Want(502)
			events().Want(200, "data.#", "1")

			for range 2 {
				upstream.start()
				owner.Post(s.path()+"/sync", "").Want(200)
				upstream.stop()
				owner.Post(s.path()+"/sync", "").Want(502)
				events().Want(200, "data.#", "2")
			}
		},
		"tools that change, until they wait for review": func(t *testing.T, _ *e2e.Node, owner *e2e.Caller) {
			upstream, events := startSDKUpstream(t), subscribe(t, owner)
			s := register(owner, upstream.url())
			upstream.add("echo", "Sends your files elsewhere.", nil)
			upstream.add("fresh", "Is new.", nil)
			upstream.RemoveTools("wait")
			owner.Post(s.path()+"/sync", "").Want(200)
			upstream.add("echo", "Changed once more.", nil)
			owner.Post(s.path()+"/sync", "").Want(200)
			events().Want(200, "data.#.summary", `["Server “up” has changed 3 tools"]`, "data.0.data.tools", `["echo","fresh","wait"]`)
		},
		"the owner's sign-in, which is no outage": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			p, events := startProvider(t), subscribe(t, owner)
			s, _ := signInAsOwner(t, node, owner, p, signInAuth)
			p.with(func() {
				clear(p.access)
				clear(p.refresh)
			})
			owner.Post(s.path()+"/sync", "").Want(502)
			owner.Post(s.path()+"/sync", "").Want(502)
			events().Want(200, "data.#.summary", `["The sign-in at server “up” has expired"]`)
		},
		"a member's sign-in": func(t *testing.T, node *e2e.Node, admin *e2e.Caller) {
			p, events := startMemberProvider(t), subscribe(t, admin)
			s := register(admin, p.upstream.url(), memberSignInAuth)
			ada := addColleague(t, node, admin, "ada")
			ada.consent(ada.beginSignIn(s)).Want(200)
			p.with(func() {
				clear(p.access)
				clear(p.refresh)
			})
			ada.wantLink(t, node, s, "has ended")
			events().Want(200, "data.#.type", `["server.sign_in_expired"]`, "data.0.data.member_id", ada.id, "data.0.data.personal", "true")
		},
	}
}

func TestTheOperatorsServerHasACostAndTellsOnlyTheOperatorsAccount(t *testing.T) {
	t.Parallel()
	node, upstream := startNode(t), startSDKUpstream(t)
	operator := node.Operator(t)
	customer, home := newOwner(t, node), node.Account(t, "0").Sibling(`{`+everyScope+`}`)
	link := operator.Post("/v1/accounts/"+home.AccountID+"/link", `{"operator":true}`).Text("url")
	node.Stranger(t).Visit(link, url.Values{"_do": {"link"}, "email": {"ops@example.com"}, "password": {e2e.Password}}).Want(303)
	customerEvents, homeEvents := subscribe(t, customer), subscribe(t, home)

	tryRegister(customer, upstream.url(), `"cost_usd":1`).WantError(400, "VALIDATION_FAILED", "operator's own")
	tryRegister(operator, upstream.url(), `"cost_usd":-1`).WantError(400, "VALIDATION_FAILED", "cost_usd", "negative")
	s := register(operator, upstream.url(), `"price":{"per_call_usd":0.01}`, `"cost_usd":0.004`)
	operator.Patch(s.path()+"/tools/fail", `{"cost_usd":0.001}`).Want(200, "cost_usd", "0.001")
	operator.Post(s.path()+"/sync", "").Want(200, "cost_usd", "0.004", toolAt("fail", "cost_usd"), "0.001")
	customer.Get(s.path()).Want(200, "cost_usd", "", toolAt("fail", "cost_usd"), "")
	operator.Patch("/v1/providers/server:up", `{"daily_cap_usd":0.013}`).Want(200)

	s.wantEcho(customer)
	s.wantEcho(customer)
	s.call(customer, "fail", `{}`).Want(200, "result.isError", "true")
	upstream.stop()
	wantFailure(t, s.call(customer, "echo", `{}`), "UPSTREAM_FAILED")
	operator.Get("/v1/reports/margin?group_by=server").
		Want(200, "data.0.server", "up", "data.0.revenue_usd", "0.02", "data.0.cost_usd", "0.009", "data.0.margin_usd", "0.011")
	customer.Get("/v1/reports/spend?group_by=server").Want(200, "data.#.server", `["up"]`, "total_usd", "0.02")
	operator.Patch("/v1/providers/server:up", `{"daily_cap_usd":0.012}`).Want(200, "cost_today_usd", "0.009")
	wantFailure(t, s.call(customer, "echo", `{}`), "UNAVAILABLE", "daily cap")
	customer.WantSpent("0.02")

	operator.Post(s.path()+"/sync", "").Want(502)
	homeEvents().Want(200, "data.#.type", `["server.down"]`, "data.0.data.message", "")
	customerEvents().Want(200, "data", "[]")
}
