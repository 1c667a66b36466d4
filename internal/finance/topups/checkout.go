package topups

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// Stripe's own bounds on a payment in dollars, and how long it keeps a session open.
const (
	LeastCents      = 50
	MostCents       = 99_999_999
	sessionLifetime = 24 * time.Hour
)

const stripeLimit = 20 * time.Second

// Create opens a Checkout session. No money moves until Stripe's webhook says that it was paid.
// The payer is told the purpose.
func (s *Service) Create(ctx context.Context, db postgres.DB, accountID uuid.UUID, amount usd.Amount, purpose string) (TopUp, error) {
	if err := s.checkOn(); err != nil {
		return TopUp{}, err
	}
	cents, whole := amount.Cents()
	if !whole || cents < LeastCents || cents > MostCents {
		return TopUp{}, fault.Invalid("amount_usd must be whole cents from 0.50 to 999999.99, such as 25.")
	}
	id := ids.New()
	name := ids.Format(Prefix, id)
	session, err := s.openSession(ctx, name, ids.Format(ids.Account, accountID), purpose, cents)
	if err != nil {
		return TopUp{}, err
	}
	if _, err := db.Exec(ctx,
		`INSERT INTO topups (id, account_id, amount_usd, session_id, url, expires_at) VALUES ($1, $2, $3, $4, $5, $6)`,
		id, accountID, amount, session.ID, session.URL, time.Now().Add(sessionLifetime)); err != nil {
		return TopUp{}, err
	}
	return Get(ctx, db, accountID, name)
}

type openedSession struct {
	ID  string `json:"id"`
	URL string `json:"url"`
}

func (s *Service) openSession(ctx context.Context, topUp, account, purpose string, cents int64) (*openedSession, error) {
	ctx, cancel := context.WithTimeout(ctx, stripeLimit)
	defer cancel()
	form := url.Values{
		"mode":                {"payment"},
		"client_reference_id": {topUp},
		"success_url":         {s.settings.PublicURL + "/app/billing?topup=" + topUp},
		"cancel_url":          {s.settings.PublicURL + "/app/billing"},

		// A Stripe account may have either on by default. One adds tax, and the other refuses a product without a tax code.
		"automatic_tax[enabled]":    {"false"},
		"managed_payments[enabled]": {"false"},

		"line_items[0][quantity]":                       {"1"},
		"line_items[0][price_data][currency]":           {"usd"},
		"line_items[0][price_data][unit_amount]":        {strconv.FormatInt(cents, 10)},
		"line_items[0][price_data][product_data][name]": {purpose},
	}
	for _, metadata := range []string{"metadata", "payment_intent_data[metadata]"} {
		form.Set(metadata+"[toolbooth_topup]", topUp)
		form.Set(metadata+"[toolbooth_account]", account)
	}
	var session openedSession
	err := s.stripe.post(ctx, "/v1/checkout/sessions", topUp, form, &session)
	if err == nil && (session.ID == "" || session.URL == "") {
		err = errors.New("the session has no id or no URL")
	}
	if err != nil {
		return nil, explain(ctx, err)
	}
	return &session, nil
}

// explain keeps Stripe's words, which can describe the operator's Stripe account, for the log.
func explain(ctx context.Context, err error) error {
	refusal, refused := errors.AsType[*stripeError](err)
	if refused && (refusal.status == http.StatusUnauthorized || refusal.status == http.StatusForbidden) {
		return fault.New(fault.UpstreamFailed, "Stripe refused this server's key. "+
			"Nothing was paid. Ask the operator to check TOOLBOOTH_STRIPE_API_KEY.")
	}
	slog.WarnContext(ctx, "cannot open a Stripe Checkout session", "error", err)
	return fault.New(fault.UpstreamFailed, "Stripe could not start the payment. "+
		"Nothing was paid. Try again; if it persists, the operator's log has Stripe's reason.")
}
