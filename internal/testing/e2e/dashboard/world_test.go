package dashboard_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	stripeSecret = "whsec_test"
	remoteToken  = "the-remote-token"
)

// world is a node with loopback stand-ins for all that it calls.
type world struct {
	*e2e.Node
	outside string
	remote  *sdk.Server
}

const placesTool = `
id: places
name: Places
description: Businesses near an address, with their ratings and websites.
price: {per_call_usd: 0.001, per_result_usd: 0.0001}
max_results: {default: 10, limit: 1000}
input_schema:
  type: object
  required: [query]
  properties:
    query: {type: string, description: What to look for.}
    radius: {type: integer, default: 500, description: In metres.}
    open: {type: boolean}
    sort: {enum: [rating, distance]}
    tags: {type: array, items: {type: string}}
    box: {type: object}
example_input: {query: coffee}
http: {method: POST, url: '%s/places', body: .input, items: '.[]'}
`

func startWorld(t *testing.T, env ...string) *world {
	w := &world{remote: sdk.NewServer(&sdk.Implementation{Name: "tracker", Version: "1"}, nil)}
	w.offer("list_issues", "Lists the open issues of a project.")
	mux := http.NewServeMux()
	mux.HandleFunc("POST /places", servePlaces)
	mux.HandleFunc("/mcp", w.serveRemote)
	mux.HandleFunc("POST /v1/images/generations", serveImage)
	mux.HandleFunc("POST /v1/checkout/sessions", w.serveCheckout)
	mux.HandleFunc("GET /pay", w.servePayment)
	mux.HandleFunc("/page", func(out http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(out, `<!doctype html><title>Shop</title><h1>Tea shop</h1><p>%s</p>`,
			strings.Repeat("Fine teas from many gardens. ", 30))
	})
	outside := httptest.NewServer(mux)
	t.Cleanup(outside.Close)
	w.outside = outside.URL
	w.Node = e2e.Start(t, e2e.Options{Tools: map[string]string{"places.yaml": fmt.Sprintf(placesTool, w.outside)}, Env: append([]string{
		"TOOLBOOTH_EGRESS_ALLOW=" + strings.TrimPrefix(w.outside, "http://"),
		"TOOLBOOTH_OPENAI_API_KEY=sk-test", "TOOLBOOTH_OPENAI_BASE_URL=" + w.outside + "/v1",
		"TOOLBOOTH_STRIPE_API_KEY=sk_test_1", "TOOLBOOTH_STRIPE_WEBHOOK_SECRET=" + stripeSecret, "TOOLBOOTH_STRIPE_BASE_URL=" + w.outside,
	}, env...)})
	return w
}

// servePlaces finds three places that repeat the input, and fails for the query "broken".
func servePlaces(w http.ResponseWriter, r *http.Request) {
	var input bytes.Buffer
	_, _ = input.ReadFrom(r.Body)
	if strings.Contains(input.String(), "broken") {
		http.Error(w, "no such query", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `[{"name":"Corner Café","rating":4.6,"id":9007199254740993,"website":"https://example.com/corner","asked":%s},
		{"name":"Mill Roasters","rating":4.8,"website":"javascript:alert(1)"},{"name":"Harbour Kiosk","rating":4.1}]`, &input)
}

func (w *world) offer(tool, description string) {
	sdk.AddTool(w.remote, &sdk.Tool{Name: tool, Description: description},
		func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "No open issues."}}}, nil, nil
		})
}

// serveRemote asks for a token when its URL has a query.
func (w *world) serveRemote(out http.ResponseWriter, r *http.Request) {
	if r.URL.RawQuery != "" && r.Header.Get("Authorization") != "Bearer "+remoteToken {
		http.Error(out, "wrong token", http.StatusUnauthorized)
		return
	}
	sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return w.remote },
		&sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: true}).ServeHTTP(out, r)
}

func serveImage(w http.ResponseWriter, _ *http.Request) {
	var picture bytes.Buffer
	_ = png.Encode(&picture, image.NewGray(image.Rect(0, 0, 320, 200)))
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"created":1,"data":[{"b64_json":%q}]}`, base64.StdEncoding.EncodeToString(picture.Bytes()))
}

func (w *world) serveCheckout(out http.ResponseWriter, r *http.Request) {
	fmt.Fprintf(out, `{"id":"cs_1","object":"checkout.session","status":"open","url":%q}`,
		w.outside+"/pay?back="+r.FormValue("success_url"))
}

// servePayment sends the payer straight back, before the webhook has told of the payment.
func (w *world) servePayment(out http.ResponseWriter, r *http.Request) {
	http.Redirect(out, r, r.FormValue("back"), http.StatusSeeOther)
}

func (w *world) confirmPayment(t *testing.T, cents int) {
	now := time.Now().Unix()
	event := fmt.Sprintf(`{"id":"evt_1","object":"event","type":"checkout.session.completed","created":%d,
		"data":{"object":{"id":"cs_1","payment_intent":"pi_1","currency":"usd","amount_subtotal":%d,"payment_status":"paid"}}}`, now, cents)
	signature := testenv.StripeSignature(stripeSecret, event, time.Now())
	w.As(t, "").Do(http.MethodPost, "/v1/stripe/webhook", event, "Stripe-Signature", signature).Want(200)
}

// link adds a member to the account, and returns their invitation.
func (w *world) link(t *testing.T, accountID, email, role string) string {
	operator := w.Operator(t)
	member := operator.Post("/v1/members", `{"account_id":%q,"email":%q,"role":%q}`, accountID, email, role).Want(201).Text("id")
	return operator.Post("/v1/members/"+member+"/link", "").Want(201).Text("url")
}

func (b *tab) accept(link string) *tab {
	b.Helper()
	return b.open(link).fill("New password", e2e.Password).press("Continue").shows("Overview")
}

// join signs a new member of the account in.
func (w *world) join(t *testing.T, accountID, role string) *tab {
	return newTab(t, w.URL).accept(w.link(t, accountID, role+"@example.com", role))
}

func (w *world) operatorsLink(t *testing.T, accountID string) string {
	return w.Operator(t).Post("/v1/accounts/"+accountID+"/link", `{"operator":true}`).Want(201).Text("url")
}

// becomeOwner fills in the page of a link that names nobody.
func (b *tab) becomeOwner() *tab {
	b.Helper()
	return b.fill("Email address", "owner@example.com", "New password", e2e.Password).press("Continue")
}

func (w *world) joinAsOperator(t *testing.T, accountID string) *tab {
	return newTab(t, w.URL).open(w.operatorsLink(t, accountID)).becomeOwner()
}

func findPlaces(agent *e2e.Caller, query string, most int) e2e.Reply {
	return agent.Post("/v1/tools/places/run", `{"input":{"query":%s},"max_results":%d}`, e2e.JSON(query), most)
}
