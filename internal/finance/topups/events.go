package topups

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/network/httpx"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

const maxEventBytes = 1 << 20

// event has the few fields that we read, of a session, charge, refund or dispute. They are the same in every API version.
type event struct {
	ID      string `json:"id"`
	Type    string `json:"type"`
	Created int64  `json:"created"`
	Data    struct {
		Object struct {
			ID             string `json:"id"`
			Created        int64  `json:"created"`
			Status         string `json:"status"`
			Currency       string `json:"currency"`
			PaymentIntent  string `json:"payment_intent"`
			PaymentStatus  string `json:"payment_status"`
			Amount         int64  `json:"amount"`
			AmountSubtotal int64  `json:"amount_subtotal"`
			AmountRefunded int64  `json:"amount_refunded"`
		} `json:"object"`
	} `json:"data"`
}

// ServeHTTP receives Stripe's webhook. Stripe sends again whatever is not answered with 200.
func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	payload, err := httpx.ReadBody(w, r, maxEventBytes)
	if err == nil {
		err = s.receive(r.Context(), payload, r.Header.Get("Stripe-Signature"))
	}
	if err != nil {
		slog.WarnContext(r.Context(), "refused a Stripe event", "error", err)
		httpx.WriteError(w, r, postgres.Explain(err))
		return
	}
	httpx.WriteJSON(w, http.StatusOK, []byte(`{"received":true}`))
}

func (s *Service) receive(ctx context.Context, payload []byte, signature string) error {
	if s.settings.WebhookSecret == "" {
		return s.checkOn()
	}
	if !isSigned(payload, signature, s.settings.WebhookSecret, time.Now()) {
		return fault.Invalid("The Stripe-Signature is wrong or older than five minutes. " +
			"Check TOOLBOOTH_STRIPE_WEBHOOK_SECRET and the server's clock.")
	}
	var e event
	// Events that we ignore may use our fields' names for other types.
	decodeErr := json.Unmarshal(payload, &e)
	apply := handlerFor(e.Type)
	if decodeErr != nil && (apply != nil || e.Type == "") {
		return fault.Invalid("The event is not in Stripe's format: %v. Send snapshot events.", decodeErr)
	}
	if apply == nil {
		return nil
	}
	return postgres.Transact(ctx, s.pool, func(db postgres.DB) error {
		// A payment and its refund, arriving at once, must see each other.
		if err := postgres.LockUntilCommit(ctx, db, "stripe:"+e.Data.Object.PaymentIntent); err != nil {
			return err
		}
		if err := apply(ctx, db, &e); err != nil {
			return err
		}
		return reconcile(ctx, db, e.Data.Object.PaymentIntent)
	})
}

func handlerFor(eventType string) func(context.Context, postgres.DB, *event) error {
	switch {
	case strings.HasPrefix(eventType, "checkout.session."):
		return followSession
	case reversalKind(eventType) != "":
		return recordReversal
	}
	return nil
}

// followSession moves a top-up's status only forwards, so that the order of events does not matter.
func followSession(ctx context.Context, db postgres.DB, e *event) error {
	session := e.Data.Object
	var err error
	switch {
	case session.PaymentStatus == "paid":
		return credit(ctx, db, e)
	case e.Type == "checkout.session.completed":
		_, err = db.Exec(ctx, `UPDATE topups SET status = 'processing' WHERE session_id = $1 AND status = 'open'`, session.ID)
	case e.Type == "checkout.session.expired":
		_, err = db.Exec(ctx, `UPDATE topups SET status = 'expired' WHERE session_id = $1 AND status = 'open'`, session.ID)
	case e.Type == "checkout.session.async_payment_failed":
		_, err = db.Exec(ctx, `UPDATE topups SET status = 'failed' WHERE session_id = $1 AND status <> 'paid'`, session.ID)
	}
	return err
}

func credit(ctx context.Context, db postgres.DB, e *event) error {
	session := e.Data.Object
	var id, account uuid.UUID
	var amount usd.Amount
	err := db.QueryRow(ctx, `
		UPDATE topups SET status = 'paid', paid_at = $3, payment_intent = nullif($2, '') WHERE session_id = $1 AND status <> 'paid'
		RETURNING id, account_id, amount_usd`, session.ID, session.PaymentIntent, time.Now()).Scan(&id, &account, &amount)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil // It has been credited, or is something else that this Stripe account sells.
	}
	if err != nil {
		return err
	}
	name := ids.Format(Prefix, id)
	// The subtotal is what we asked for. The total may have tax on top, which is not credit.
	if session.Currency != "usd" || !usd.FromCents(session.AmountSubtotal).Equal(amount) {
		return fault.New(fault.Conflict, "%s is for %s, but Stripe reports %d in the smallest unit of %.8q. "+
			"Nothing was credited: check the payment, and add credit by hand.",
			name, amount.Dollars(), session.AmountSubtotal, session.Currency)
	}
	_, err = billing.AddCredit(ctx, db, account, amount, "Stripe top-up "+name)
	return err
}
