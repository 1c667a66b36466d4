package money

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

const allowLoopback = "TOOLBOOTH_EGRESS_ALLOW=127.0.0.1"

type event struct {
	header http.Header
	body   []byte
}

// receiver is a customer's endpoint.
type receiver struct {
	t           *testing.T
	url, secret string
	down        atomic.Bool
	events      chan event
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{t: t, events: make(chan event, 100)}
	r.url = serve(t, func(w http.ResponseWriter, request *http.Request) {
		if body, err := io.ReadAll(request.Body); err != nil || r.down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			r.events <- event{request.Header, body}
		}
	})
	return r
}

// subscribe returns the webhook's path.
func (r *receiver) subscribe(books *e2e.Caller, events ...string) string {
	made := books.Post("/v1/webhooks", `{"url":%q,"events":%s,"command_id":%[1]q}`, r.url, e2e.JSON(events)).Want(201)
	r.secret = made.Text("secret")
	return "/v1/webhooks/" + made.Text("id")
}

func (r *receiver) next() event {
	r.t.Helper()
	select {
	case next := <-r.events:
		return next
	case <-time.After(time.Minute):
		r.t.Fatal("no event arrived")
		return event{}
	}
}

func wantFields(t *testing.T, message gjson.Result, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := message.Get(pairs[i]).String(); got != pairs[i+1] {
			t.Errorf("%s is %q, want %q in %s", pairs[i], got, pairs[i+1], message.Raw)
		}
	}
}

// hears checks the next event with the reference library, and its data by pairs of field and text. It returns the event's id.
func (r *receiver) hears(kind string, pairs ...string) string {
	r.t.Helper()
	next := r.next()
	verifier, err := standardwebhooks.NewWebhook(r.secret)
	if err == nil {
		err = verifier.Verify(next.body, next.header)
	}
	if err != nil || gjson.GetBytes(next.body, "type").Str != kind {
		r.t.Fatalf("want a signed %s, got %s (%v)", kind, next.body, err)
	}
	wantFields(r.t, gjson.GetBytes(next.body, "data"), pairs...)
	return next.header.Get("Webhook-Id")
}

func TestEachEventReachesItsSubscribersSigned(t *testing.T) {
	s := openShop(t, allowLoopback)
	agent := s.Account(t, "5")
	books, all, choosy := bookkeeper(agent), newReceiver(t), newReceiver(t)
	allHook, choosyHook := all.subscribe(books), choosy.subscribe(books, "balance.low")
	stranger := bookkeeper(s.Account(t, "5"))
	strangerHook := newReceiver(t).subscribe(stranger)

	capped := agent.Sibling(`{"name":"capped","spend_limit_usd":1,"limit_period":"total"}`)
	for _, count := range []int{7, 1, 1} {
		buy(capped, "leads", count)
	}
	all.hears("limit.warning", "key_name", "capped", "percent", "80", "spent_usd", "0.8", "spend_limit_usd", "1")
	buy(capped, "leads", 1)
	all.hears("limit.reached", "key_id", capped.KeyID, "percent", "100", "spent_usd", "1")
	order(capped, "leads", 1).WantError(402, "SPEND_LIMIT_EXCEEDED")

	books.Patch("/v1/balance", `{"low_balance_usd":4}`).Want(200)
	buy(agent, "places", 1)
	all.hears("balance.low", "account_id", agent.AccountID, "balance_usd", "3.999012")
	choosy.hears("balance.low", "low_balance_usd", "4")

	careful := agent.Sibling(`{"name":"careful","approve_above_usd":0}`)
	run := ask(careful)
	all.hears("approval.wanted", "url", s.URL+"/app/approvals/"+run, "hold_usd", "0.5", "key_name", "careful")
	// The run becomes a minute old, but stays in the day that counts its hold.
	s.exec(`UPDATE open_runs SET created_at = greatest(created_at - interval '1 minute', date_trunc('day', created_at))`)
	accepted := careful.Get("/v1/tools/runs/" + run).Get("created_at").Time()
	time.Sleep(time.Until(accepted.Add(50 * time.Second)))
	books.Post("/v1/approvals/"+run+"/approve", "").Want(200)
	all.hears("run.ended", "run_id", run, "status", "succeeded", "results", "5", "charge_usd", "0.5")

	books.Get(allHook+"/deliveries").Want(200, "data.#", "5")
	books.Get(choosyHook+"/deliveries").Want(200, "data.#", "1")
	stranger.Get(strangerHook+"/deliveries").Want(200, "data", "[]")
	stranger.Get(allHook+"/deliveries").WantError(404, "NOT_FOUND")
	careful.WantSpent("0.5")
}

func TestAnEventOutlastsADownReceiverAndAKilledServer(t *testing.T) {
	s := openShop(t, allowLoopback)
	agent := s.Account(t, "1")
	books, customer := bookkeeper(agent), newReceiver(t)
	hook := customer.subscribe(books)
	customer.down.Store(true)
	buy(agent, "leads", 1)
	testenv.Eventually(t, "an attempt has failed", func() bool {
		return books.Get(hook+"/deliveries").Text("data.0.last_error") == "The endpoint answered 503."
	})
	s.Kill()
	customer.down.Store(false)
	s.Start()
	// On a slow machine the retry has failed too, and the next is minutes away.
	s.exec(`UPDATE webhook_deliveries SET due_at = now() WHERE due_at IS NOT NULL AND attempts > 1`)
	id := customer.hears("balance.low", "balance_usd", "0.9")
	testenv.Eventually(t, "the delivery is recorded",
		func() bool { return books.Get(hook+"/deliveries").Text("data.0.status") == "delivered" })

	books.Post(hook+"/deliveries/"+id+"/resend", "").Want(200, "status", "pending")
	if again := customer.hears("balance.low"); again != id {
		t.Errorf("%s was resent as %s", id, again)
	}
}

func TestWebhooksAreManagedWithoutShowingTheirSecretAgain(t *testing.T) {
	s := openShop(t, allowLoopback)
	books, first, second := bookkeeper(s.Account(t, "1")), newReceiver(t), newReceiver(t)
	books.Post("/v1/webhooks", `{"url":"example.com/hook"}`).WantError(400, "VALIDATION_FAILED", "https://")
	books.Post("/v1/webhooks", `{"url":%q,"events":["balance_low"]}`, first.url).WantError(400, "VALIDATION_FAILED", "balance.low")
	hook := first.subscribe(books, "run.ended")
	replayed := books.Post("/v1/webhooks", `{"url":%q,"events":["run.ended"],"command_id":%[1]q}`, first.url).Want(201)
	for _, reply := range []e2e.Reply{replayed, books.Get(hook), books.Get("/v1/webhooks"), books.Get("/v1/audit")} {
		if !strings.Contains(reply.Body, first.url) || strings.Contains(reply.Body+s.Output(), strings.TrimPrefix(first.secret, "whsec_")) {
			t.Errorf("want the webhook without its secret, got %s", reply.Body)
		}
	}

	bookkeeper(s.Account(t, "1")).Patch(hook, `{"url":%q}`, second.url).WantError(404, "NOT_FOUND")
	books.Patch(hook, `{"enabled":false}`).Want(200, "url", first.url, "events", `["run.ended"]`)
	books.Post(hook+"/test", "").WantError(409, "CONFLICT", "switched off")
	books.Patch(hook, `{"enabled":true,"events":[],"url":%q}`, second.url).Want(200, "events", "[]")
	books.Post(hook+"/test", "").Want(200)
	second.secret = first.secret
	second.hears("webhook.test", "account_id", books.AccountID)

	books.Delete(hook).Want(200)
	books.Get(hook).WantError(404, "NOT_FOUND")
	books.Get("/v1/webhooks").Want(200, "data", "[]")
}

func TestAWebhookCannotNameAPrivateAddressUnlessItIsAllowed(t *testing.T) {
	s := openShop(t)
	bookkeeper(s.Account(t, "1")).Post("/v1/webhooks", `{"url":%q}`, newReceiver(t).url).
		WantError(400, "BLOCKED_ADDRESS", "TOOLBOOTH_EGRESS_ALLOW")
}
