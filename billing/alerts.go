package billing

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/store/outbox"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// Alerts are decided from rows that the book has locked anyway, so they cost a statement only when one fires.
const (
	nearlySpentPercent = 80
	fullPercent        = 100
	// longRun is a call's default wait: whoever started a longer run has probably stopped listening.
	longRun = 50 * time.Second
)

// percentSpent is rounded down, and zero without a limit.
func (b *budget) percentSpent() int16 {
	switch {
	case b.limit.Amount == nil:
		return 0
	case b.hasSpent(fullPercent):
		return fullPercent
	}
	return int16(b.usage().Spent.Times(fullPercent).Fits(*b.limit.Amount))
}

func (b *budget) hasSpent(percent int16) bool {
	return b.limit.Amount != nil && b.usage().Spent.Times(fullPercent).Cmp(b.limit.Amount.Times(int(percent))) >= 0
}

// rearm lets an alert fire again once a refund has taken spend back below it.
func (b *budget) rearm() {
	if spent := b.percentSpent(); spent < b.alerted {
		b.alerted = spent
		b.revised = true
	}
}

func (b *Book) alertSpent(chain Chain) {
	for _, id := range chain {
		b.alertLimit(chain, b.budgets[id], b.budgets[id].hasSpent(fullPercent))
	}
}

// alertExhausted counts a nearly spent limit as reached once it has no room for one result.
// Spend never passes a limit, so it seldom lands on 100% exactly.
func (b *Book) alertExhausted(chain Chain, leastCost usd.Amount) {
	for _, id := range chain {
		each := b.budgets[id]
		if each.hasSpent(nearlySpentPercent) && each.usage().Spent.Add(leastCost).Cmp(*each.limit.Amount) > 0 {
			b.alertLimit(chain, each, true)
		}
	}
}

// alertLimit sends only the highest of the warnings that one charge has passed.
func (b *Book) alertLimit(chain Chain, limited *budget, reached bool) {
	if limited.limit.Amount == nil || limited.kind == scriptKind { // A script is meant to use its ceiling up.
		return
	}
	warnings := b.budgets[chain.account()].warnAt
	if warnings == nil {
		warnings = outbox.DefaultWarnings
	}
	for _, percent := range slices.Backward(warnings) {
		if limited.alerted < percent && limited.hasSpent(percent) {
			b.announceLimit(chain, limited, outbox.LimitWarning, percent)
		}
	}
	if reached && limited.alerted < fullPercent {
		b.announceLimit(chain, limited, outbox.LimitReached, fullPercent)
	}
	limited.nextAlert = nextAlert(warnings, limited.alerted)
}

// nextAlert takes warnings in rising order. It is zero once the limit has been announced as reached.
func nextAlert(warnings []int16, alerted int16) int16 {
	if i := slices.IndexFunc(warnings, func(percent int16) bool { return percent > alerted }); i >= 0 {
		return warnings[i]
	}
	if alerted < fullPercent {
		return fullPercent
	}
	return 0
}

func (b *Book) announceLimit(chain Chain, limited *budget, eventType string, percent int16) {
	limited.alerted = percent
	limited.revised = true
	b.events = append(b.events, outbox.Event{Type: eventType, Account: chain.account(), Subject: limited.id, Data: outbox.Data{
		Percent: percent, Spent: new(limited.usage().Spent), Limit: limited.limit.Amount, Period: string(limited.limit.Period),
	}})
}

func (b *Book) alertLowBalance(account *budget, moved usd.Amount) {
	if left := account.spendable(); left.Cmp(account.low) < 0 && left.Sub(moved).Cmp(account.low) >= 0 {
		b.events = append(b.events, outbox.Event{Type: outbox.BalanceLow, Account: account.id, Data: outbox.Data{
			Balance: new(account.balance), LowBalance: new(account.low), CreditLimit: account.creditLimit,
		}})
	}
}

func (b *Book) announceLongRun(s Settlement) {
	if b.now.Sub(s.HeldAt) >= longRun {
		b.events = append(b.events, outbox.Event{
			Type: outbox.RunEnded, Account: s.Chain.account(), Subject: s.Chain.key(),
			Data: outbox.Data{
				RunID: ids.Format(ids.Run, s.RunID), Tool: s.Tool, Status: s.Status, Results: new(s.Results), Charge: new(s.Charge),
			},
		})
	}
}

// SetLowBalance sets the amount below which an account's balance is announced as low.
func SetLowBalance(ctx context.Context, db postgres.DB, accountID uuid.UUID, low usd.Amount) error {
	if low.Sign() < 0 {
		return fault.Invalid("low_balance_usd must not be negative. Use 0 to hear only of debt.")
	}
	_, err := db.Exec(ctx, `UPDATE budgets SET low_usd = $2 WHERE id = $1`, accountID, low)
	return err
}
