package topups

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/testing/billingtest"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const webhookSecret = "whsec_test"

type world struct {
	billingtest.Books
	*Service
	t *testing.T
}

func newWorld(t *testing.T, stripeURL string) world {
	pool := testenv.Pool(t, testenv.MigratedDatabase(t))
	settings := Settings{APIKey: "sk_test_123", WebhookSecret: webhookSecret, BaseURL: stripeURL, PublicURL: "https://tools.example"}
	return world{billingtest.Books{T: t, DB: pool}, New(pool, settings), t}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// openSessions names each session after its top-up. Its Stripe account has Managed Payments and automatic tax on by default.
func openSessions(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("managed_payments[enabled]") != "false" || r.FormValue("automatic_tax[enabled]") != "false" {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"error": {"type": "invalid_request_error", "message": "Invalid line_items[0]: the product tax code is missing"}}`)
		return
	}
	fmt.Fprintf(w, `{"id": "cs_%s", "object": "checkout.session", "url": "https://checkout.example/pay"}`,
		r.FormValue("client_reference_id"))
}

func (w world) buy() (billing.Chain, TopUp) {
	account := w.Account("acme", "0")
	topUp, err := w.Create(w.t.Context(), w.pool, account[0], usd.Must("20"), "Credit")
	w.Must(err)
	return account, topUp
}

func (w world) post(body, secret string, signed time.Time) int {
	request := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
	request.Header.Set("Stripe-Signature", testenv.StripeSignature(secret, body, signed))
	answer := httptest.NewRecorder()
	w.ServeHTTP(answer, request)
	return answer.Code
}

// report is an event's type and the fields of its object that vary. TOP stands for the top-up's id.
type report struct{ kind, fields string }

var began = time.Now().Add(-time.Hour).Unix()

func (r report) body(topUp TopUp, second int) string {
	return strings.ReplaceAll(fmt.Sprintf(
		`{"id": "evt_TOP_%d", "object": "event", "api_version": "2020-08-27", "type": %q, "created": %d,
		"data": {"object": {"payment_intent": "pi_TOP", %s}}}`,
		second, r.kind, began+int64(second), r.fields), "TOP", topUp.ID)
}

func session(kind, paymentStatus string) report {
	return report{
		"checkout.session." + kind,
		`"id": "cs_TOP", "currency": "usd", "amount_subtotal": 2000, "amount_total": 2000, "payment_status": "` + paymentStatus + `"`,
	}
}

func refundedSoFar(cents int) report {
	return report{"charge.refunded", fmt.Sprintf(`"id": "ch_TOP", "amount": 2000, "amount_refunded": %d`, cents)}
}

func refund(kind, status string, cents, second int) report {
	return report{
		"refund." + kind,
		fmt.Sprintf(`"id": "re_%d", "amount": %d, "status": %q, "created": %d`, second, cents, status, began+int64(second)),
	}
}

func dispute(kind, status string, cents int) report {
	return report{"charge.dispute." + kind, fmt.Sprintf(`"id": "dp_TOP", "amount": %d, "status": %q`, cents, status)}
}

func TestEventsInAnyOrderAndRepeatedGiveOneBalance(t *testing.T) {
	w, paid := newWorld(t, serve(t, openSessions)), session("completed", "paid")
	for _, story := range []struct {
		name, status, balance string
		reports               []report
	}{
		{"card", "paid", "20", []report{paid}},
		{"card, with tax on top", "paid", "20", []report{{paid.kind, paid.fields + `, "amount_total": 2180`}}},
		{"abandoned", "expired", "0", []report{session("expired", "unpaid")}},
		{"bank payment on its way", "processing", "0", []report{session("completed", "unpaid")}},
		{"bank payment", "paid", "20", []report{session("completed", "unpaid"), session("async_payment_succeeded", "paid")}},
		{"bank payment fails", "failed", "0", []report{session("completed", "unpaid"), session("async_payment_failed", "unpaid")}},
		{"running totals", "paid", "12", []report{paid, refundedSoFar(500), refundedSoFar(800)}},
		{
			"a refund reported both ways", "paid", "15", []report{
				paid, refund("created", "pending", 500, 1), refundedSoFar(500), refund("updated", "succeeded", 500, 1),
			},
		},
		{"two refunds", "paid", "12", []report{paid, refund("created", "succeeded", 500, 1), refund("created", "succeeded", 300, 2)}},
		{"a refund fails and a smaller one follows", "paid", "17", []report{
			paid, refund("created", "succeeded", 500, 1), refundedSoFar(500),
			refund("failed", "failed", 500, 1), refund("updated", "failed", 500, 1), refundedSoFar(300),
		}},
		{
			"dispute lost", "paid", "0", []report{
				paid, dispute("created", "needs_response", 2000),
				dispute("funds_withdrawn", "needs_response", 2000), dispute("closed", "lost", 2000),
			},
		},
		{
			"dispute won", "paid", "20", []report{
				paid, dispute("created", "needs_response", 2000), dispute("closed", "won", 2000), dispute("funds_reinstated", "won", 2000),
			},
		},
		{
			"inquiry", "paid", "20", []report{
				paid, dispute("created", "warning_needs_response", 2000), dispute("closed", "warning_closed", 2000),
			},
		},
		{
			"inquiry becomes a dispute", "paid", "13", []report{
				paid, dispute("created", "warning_needs_response", 700), dispute("updated", "needs_response", 700),
			},
		},
		{
			"refund and dispute take no more than was paid", "paid", "0", []report{
				paid, refundedSoFar(1500), dispute("created", "needs_response", 2000),
			},
		},
		{
			"other events", "open", "0", []report{
				{"invoice.paid", `"amount": {"odd": true}`}, {"checkout.session.completed", `"id": "cs_other", "payment_status": "paid"`},
			},
		},
	} {
		for seed := range uint64(8) {
			account, topUp := w.buy()
			var senders sync.WaitGroup
			for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(2 * len(story.reports)) {
				senders.Go(func() {
					if code := w.post(story.reports[i/2].body(topUp, i/2), webhookSecret, time.Now()); code != http.StatusOK {
						t.Errorf("%s: event %d was answered %d", story.name, i/2, code)
					}
				})
				if atOnce := seed < 2; !atOnce {
					senders.Wait()
				}
			}
			senders.Wait()
			topUp, err := Get(t.Context(), w.pool, account[0], topUp.ID)
			if balance := w.Funds(account).Balance; err != nil || topUp.Status != story.status || !balance.Equal(usd.Must(story.balance)) {
				t.Errorf("%s, seed %d: %s with a balance of %s (%v), want %s with %s",
					story.name, seed, topUp.Status, balance, err, story.status, story.balance)
			}
		}
	}
	w.Verify()
}

func TestOnlyAFreshSignedEventForTheRightAmountCredits(t *testing.T) {
	w := newWorld(t, serve(t, openSessions))
	account, topUp := w.buy()
	paid := session("completed", "paid").body(topUp, 0)
	for name, answer := range map[string][2]int{
		"wrong secret":   {w.post(paid, "whsec_other", time.Now()), 400},
		"old signature":  {w.post(paid, webhookSecret, time.Now().Add(-6*time.Minute)), 400},
		"not JSON":       {w.post("<html>", webhookSecret, time.Now()), 400},
		"too large":      {w.post(paid+strings.Repeat(" ", maxEventBytes), webhookSecret, time.Now()), 413},
		"other amount":   {w.post(strings.Replace(paid, ": 2000", ": 200", 1), webhookSecret, time.Now()), 409},
		"other currency": {w.post(strings.Replace(paid, "usd", "jpy", 1), webhookSecret, time.Now()), 409},
	} {
		if answer[0] != answer[1] {
			t.Errorf("%s: answered %d, want %d", name, answer[0], answer[1])
		}
	}
	if stored, _ := Get(t.Context(), w.pool, account[0], topUp.ID); stored.Status != "open" || !w.Funds(account).Balance.IsZero() {
		t.Errorf("the top-up is %s, with a balance of %s", stored.Status, w.Funds(account).Balance)
	}
	w.settings.WebhookSecret = ""
	if code := w.post(paid, "", time.Now()); code != 400 || !w.Funds(account).Balance.IsZero() {
		t.Errorf("without a secret, an event signed with none was answered %d", code)
	}
}

func TestStripesOwnSampleObjectsAreRead(t *testing.T) {
	file, err := os.ReadFile(testenv.Shared(t, "providers", "specs", "stripe-sample-objects.json"))
	w := newWorld(t, serve(t, openSessions))
	w.Must(err)
	var samples map[string]json.RawMessage
	w.Must(json.Unmarshal(file, &samples))
	account, topUp := w.buy()
	for i, step := range []struct {
		sample  string
		report  report
		balance string
	}{
		{"checkout.session", session("completed", "paid"), "20"},
		{"refund", refund("created", "succeeded", 100, 1), "19"},
		{"charge", refundedSoFar(300), "17"},
		{"dispute", dispute("created", "needs_response", 700), "10"},
	} {
		// Of two fields with one name, the later is read.
		whole := strings.Trim(string(samples[step.sample]), "{}")
		body := strings.Replace(step.report.body(topUp, i), `{"payment_intent"`, "{"+whole+`, "payment_intent"`, 1)
		if code := w.post(body, webhookSecret, time.Now()); code != http.StatusOK ||
			!w.Funds(account).Balance.Equal(usd.Must(step.balance)) {
			t.Errorf("%s: answered %d with a balance of %s, want %s", step.sample, code, w.Funds(account).Balance, step.balance)
		}
	}
}

func TestAFailedStartLeavesNoTopUp(t *testing.T) {
	var status int
	var body string
	w := newWorld(t, serve(t, func(answer http.ResponseWriter, _ *http.Request) {
		answer.Header().Set("Stripe-Should-Retry", "false")
		answer.WriteHeader(status)
		fmt.Fprint(answer, body)
	}))
	account := w.Account("acme", "0")[0]
	for _, c := range []struct {
		amount     string
		status     int
		body, says string
	}{
		{"0.49", 0, "", "whole cents from 0.50"},
		{"10.001", 0, "", "whole cents from 0.50"},
		{"1000000", 0, "", "whole cents from 0.50"},
		{
			"10", 401, `{"error": {"type": "invalid_request_error", "message": "Invalid API Key provided: sk_test_123"}}`,
			"check TOOLBOOTH_STRIPE_API_KEY",
		},
		{"10", 500, `{"error": {"type": "api_error"}}`, "could not start the payment"},
		{"10", 502, `<html>`, "could not start the payment"},
		{"10", 200, `{}`, "could not start the payment"},
	} {
		status, body = c.status, c.body
		_, err := w.Create(t.Context(), w.pool, account, usd.Must(c.amount), "Credit")
		if err == nil || !strings.Contains(fault.From(err).Message, c.says) || strings.Contains(err.Error(), "sk_test") {
			t.Errorf("%+v gave %v", c, err)
		}
	}
	if left, err := List(t.Context(), w.pool, Filter{Limit: 1}); err != nil || len(left) > 0 {
		t.Errorf("left %+v, %v", left, err)
	}
}

func TestStripeMockAcceptsTheRequest(t *testing.T) {
	w := newWorld(t, testenv.StripeMock(t))
	if _, topUp := w.buy(); topUp.Status != "open" || !strings.HasPrefix(topUp.URL, "https://checkout.stripe.com/") {
		t.Errorf("got %+v", topUp)
	}
	unknown := url.Values{"success_address": {"https://tools.example"}}
	if err := w.stripe.post(t.Context(), "/v1/checkout/sessions", "unknown", unknown, &openedSession{}); err == nil {
		t.Error("stripe-mock accepts anything, so it proves nothing")
	}
}
