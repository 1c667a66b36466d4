package money

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

const stripeKey, stripeSecret = "sk_test_123", "whsec_test"

// openStripeShop has a Stripe that passes on each request for a session, and cannot sell $13.
// Its address ends in /v1, as people copy it from Stripe's reference.
func openStripeShop(t *testing.T) (*shop, <-chan url.Values) {
	sessions := make(chan url.Values, 10)
	stripe := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path != "/v1/checkout/sessions" || r.Header.Get("Authorization") != "Bearer "+stripeKey:
			http.Error(w, `{"error":{"type":"invalid_request_error","message":"Invalid API Key provided"}}`, http.StatusUnauthorized)
		case r.Method == http.MethodGet:
			fmt.Fprint(w, `{"object":"list","data":[],"has_more":false,"url":"/v1/checkout/sessions"}`)
		case r.FormValue("line_items[0][price_data][unit_amount]") == "1300":
			w.Header().Set("Stripe-Should-Retry", "false")
			http.Error(w, `{"error":{"type":"api_error","message":"Something went wrong"}}`, http.StatusInternalServerError)
		default:
			sessions <- r.Form
			fmt.Fprint(w,
				`{"id":"cs_1","object":"checkout.session","status":"open","payment_status":"unpaid","url":"https://checkout.example/cs_1"}`)
		}
	})
	return openShop(t, "TOOLBOOTH_STRIPE_API_KEY="+stripeKey, "TOOLBOOTH_STRIPE_WEBHOOK_SECRET="+stripeSecret,
		"TOOLBOOTH_STRIPE_BASE_URL="+stripe+"/v1/"), sessions
}

// stripeSays sends an event about the payment pi_1, whose object has those fields.
func (s *shop) stripeSays(secret, kind, fields string) e2e.Reply {
	now := time.Now()
	body := fmt.Sprintf(`{"id":"evt_%s","object":"event","type":%[1]q,"created":%d,"data":{"object":{"payment_intent":"pi_1",%s}}}`,
		kind, now.Unix(), fields)
	return s.As(s.t, "").Do(http.MethodPost, "/v1/stripe/webhook", body, "Stripe-Signature", testenv.StripeSignature(secret, body, now))
}

const paidSession = `"id":"cs_1","currency":"usd","amount_subtotal":2050,"payment_status":"paid"`

func TestATopUpIsCreditedOnceAndADisputeLeavesADebt(t *testing.T) {
	s, sessions := openStripeShop(t)
	agent := s.Account(t, "0")
	books := bookkeeper(agent)
	agent.Post("/v1/topups", `{"amount_usd":5}`).WantError(403, "FORBIDDEN", "account scope")
	books.Post("/v1/topups", `{"amount_usd":0.499}`).WantError(400, "VALIDATION_FAILED", "whole cents")
	books.Post("/v1/topups", `{"amount_usd":13,"command_id":"pay"}`).WantError(502, "UPSTREAM_FAILED", "Nothing was paid")

	var id string
	for range 2 {
		id = books.Post("/v1/topups", `{"amount_usd":"20.50","command_id":"pay"}`).
			Want(201, "status", "open", "url", "https://checkout.example/cs_1").Text("id")
	}
	if session := <-sessions; len(sessions) > 0 || session.Get("line_items[0][price_data][unit_amount]") != "2050" ||
		session.Get("success_url") != s.URL+"/app/billing?topup="+id {
		t.Errorf("Stripe was asked for %v, and %d more", session, len(sessions))
	}
	bookkeeper(s.Account(t, "0")).Get("/v1/topups/"+id).WantError(404, "NOT_FOUND")
	s.stripeSays("whsec_other", "checkout.session.completed", paidSession).WantError(400, "VALIDATION_FAILED", "Stripe-Signature")
	// The refund is reported before the payment that it is of.
	s.stripeSays(stripeSecret, "charge.refunded", `"id":"ch_1","amount":2050,"amount_refunded":50`).Want(200)
	order(agent, "leads", 1).WantError(402, "INSUFFICIENT_BALANCE")

	_, statuses := e2e.AtOnce(10, func(i int) e2e.Reply {
		return s.stripeSays(stripeSecret, []string{
			"checkout.session.completed",
			"checkout.session.async_payment_succeeded",
		}[i%2], paidSession)
	})
	if statuses[200] != 10 {
		t.Errorf("ten events at once were answered %v", statuses)
	}
	books.Get("/v1/topups").Want(200, "data.#.[status,amount_usd,reversed_usd]", `[["paid",20.5,0.5]]`)
	buy(agent, "leads", 10)

	s.stripeSays(stripeSecret, "charge.dispute.created", `"id":"dp_1","amount":2000,"status":"needs_response"`).Want(200)
	order(agent, "places", 1).WantError(402, "INSUFFICIENT_BALANCE", "owes $1.00")
	s.stripeSays(stripeSecret, "charge.dispute.closed", `"id":"dp_1","amount":2000,"status":"won"`).Want(200)
	buy(agent, "leads", 1)
	books.Get("/v1/ledger").Want(200, "data.#.[kind,balance_after_usd]",
		`[["charge",18.9],["adjustment",19],["adjustment",-1],["charge",19],["adjustment",20],["credit",20.5]]`)
	agent.WantSpent("1.1")
	s.operator.Post("/v1/doctor", "").Want(200, `checks.#(name=="Stripe").status`, "ok")
}

func TestWithoutTheWebhookSecretNobodyCanPay(t *testing.T) {
	s := openShop(t, "TOOLBOOTH_STRIPE_API_KEY="+stripeKey, "TOOLBOOTH_STRIPE_BASE_URL="+serve(t, func(http.ResponseWriter, *http.Request) {
		t.Error("Stripe was asked for a payment that could never be credited")
	}))
	e2e.WantPhrases(t, s.Output(), "Top-ups by card: Set TOOLBOOTH_STRIPE_WEBHOOK_SECRET")
	books := bookkeeper(s.Account(t, "0"))
	books.Post("/v1/topups", `{"amount_usd":5}`).WantError(400, "UNSUPPORTED", "TOOLBOOTH_STRIPE_WEBHOOK_SECRET")
	s.stripeSays("", "checkout.session.completed", paidSession).WantError(400, "UNSUPPORTED")
	if tools := books.MCP("/mcp").ToolNames(); slices.Contains(tools, "topups_create") || !slices.Contains(tools, "reports_statement") {
		t.Errorf("the tools are %v", tools)
	}
}
