package billing

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// capRetryAfter is the advice when only open runs stand in the way: most cost less than they hold.
const capRetryAfter = 30 * time.Second

var capDetails = struct {
	Limit string `json:"limit"`
}{"provider's daily_cap_usd"}

// providerID names the budget of a provider. Only a capped provider has one, so others take no lock.
func providerID(provider string) uuid.UUID {
	return uuid.NewSHA1(uuid.NameSpaceOID, []byte("provider:"+provider))
}

// CheckProvider refuses a run once its provider's cost for today, with what open runs hold, has reached the cap.
func (b *Book) CheckProvider(provider string) error { return b.checkCap(provider, usd.Amount{}) }

// checkCap names no amount, because callers may not know the operator's costs.
func (b *Book) checkCap(provider string, cost usd.Amount) error {
	capped := b.providers[provider]
	if capped == nil {
		return nil
	}
	capped.advance(b.now)
	fits := func(room usd.Amount) bool { return room.Sign() > 0 && cost.Cmp(room) <= 0 }
	usage := capped.usage()
	if fits(*usage.Remaining) {
		return nil
	}
	if fits(usage.SpendLimit.Sub(usage.Spent)) {
		return fault.New(fault.Unavailable, "Runs in progress hold the rest of this server's daily cap on %s, which runs this tool. "+
			"Nothing was started. Try again when they have ended, or with a lower max_results.", provider).
			ForPeople("", "Runs in progress hold the rest of this server's daily cap on this tool's provider. "+
				"Try again when they have ended.").
			WithRetryAfter(capRetryAfter).WithDetails(capDetails)
	}
	midnight := capped.day.AddDate(0, 0, 1)
	return fault.New(fault.Unavailable, "This run would pass this server's daily cap on %s, which runs this tool. Nothing was started. "+
		"Use another tool, try after 00:00 UTC, or ask the operator to raise the cap.", provider).
		WithRetryAfter(midnight.Sub(b.now)).WithDetails(capDetails)
}

func (b *Book) holdCost(provider string, heldAt time.Time, cost usd.Amount) {
	if capped := b.providers[provider]; capped != nil && !cost.IsZero() {
		capped.moveDailyHold(heldAt, cost)
		capped.holds++
	}
}

func (b *Book) settleCost(s Settlement) {
	if capped := b.providers[s.Provider]; capped != nil {
		capped.moveDailyHold(s.HeldAt, s.HeldCost.Neg())
		capped.count(s.HeldAt, usd.Amount{}, s.Cost)
	}
}

// moveDailyHold is for a provider, whose cap is always daily and can be set or removed while runs are open.
func (b *budget) moveDailyHold(heldAt time.Time, amount usd.Amount) {
	b.advance(heldAt)
	if !heldAt.Before(b.day) {
		b.held.set(dailyCounter, atLeastZero(b.held.in(dailyCounter).Add(amount)))
		b.revised = true
	}
}

// CapProvider limits what a provider may cost in a UTC day, counting today's cost so far and what open runs hold.
// A nil cap removes the limit. db must be a transaction.
func CapProvider(ctx context.Context, db postgres.DB, now time.Time, provider string, dailyCap *usd.Amount) error {
	if dailyCap == nil {
		_, err := db.Exec(ctx, `DELETE FROM budgets WHERE id = $1`, providerID(provider))
		return err
	}
	if dailyCap.Sign() < 0 {
		return fault.Invalid("daily_cap_usd must not be negative. Use 0 to stop the provider's tools.")
	}
	// A settlement under way has not seen the new row, so it must commit before today's cost is added up.
	if _, err := db.Exec(ctx, `SET LOCAL lock_timeout = '2s'; LOCK TABLE budgets IN EXCLUSIVE MODE`); err != nil {
		return err
	}
	_, err := db.Exec(ctx, `
		INSERT INTO budgets (id, kind, provider, limit_usd, limit_period, day, spent_day, held_day)
		SELECT @id, 'provider', @provider, @cap, 'daily', latest.day,
			(SELECT coalesce(sum(cost_usd), 0) FROM spend_days WHERE day = latest.day AND provider = @provider),
			(SELECT coalesce(sum(held_cost_usd), 0) FROM open_runs WHERE created_at >= latest.day AND provider = @provider)
		FROM (SELECT greatest(@today::date, max(day), (SELECT max(created_at)::date FROM open_runs)) AS day FROM spend_days) latest
		ON CONFLICT (id) DO UPDATE SET limit_usd = excluded.limit_usd`,
		pgx.NamedArgs{"id": providerID(provider), "provider": provider, "cap": *dailyCap, "today": Daily.start(now)})
	return err
}
