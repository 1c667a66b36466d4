package billing

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// Period is the span over which a limit counts spend, in UTC. Weeks start on Monday.
type Period string

// The periods of a limit.
const (
	Total   Period = "total"
	Monthly Period = "monthly"
	Weekly  Period = "weekly"
	Daily   Period = "daily"
)

// A budget has a pair of counters for each period.
const (
	totalCounter = iota
	monthlyCounter
	weeklyCounter
	dailyCounter
)

var periods = [...]Period{totalCounter: Total, monthlyCounter: Monthly, weeklyCounter: Weekly, dailyCounter: Daily}

func (p Period) start(moment time.Time) time.Time {
	day := moment.UTC().Truncate(24 * time.Hour)
	switch p {
	case Daily:
		return day
	case Weekly:
		return day.AddDate(0, 0, -(int(day.Weekday())+6)%7)
	case Monthly:
		return day.AddDate(0, 0, 1-day.Day())
	default:
		return time.Time{}
	}
}

// Limit caps spend and open holds within each period. A nil amount is no cap.
type Limit struct {
	Amount *usd.Amount
	Period Period
}

// Usage is where a budget stands in the current period of its limit.
type Usage struct {
	Spent      usd.Amount  `json:"spent_usd"`
	Held       usd.Amount  `json:"held_usd"`
	SpendLimit *usd.Amount `json:"spend_limit_usd"`
	Period     Period      `json:"limit_period"`
	Remaining  *usd.Amount `json:"remaining_usd"`
}

// Funds is an account's money.
type Funds struct {
	Balance   usd.Amount `json:"balance_usd"`
	Held      usd.Amount `json:"held_usd"`
	Available usd.Amount `json:"available_usd"`
	Low       usd.Amount `json:"low_balance_usd" doc:"A balance that falls below this sends the balance.low webhook."`
	// CreditLimit is how far below zero the balance may go. Available and Low count it.
	CreditLimit usd.Amount `json:"credit_limit_usd"`
}

// Standing is a budget as read at one moment. Only an account has Funds.
type Standing struct {
	Usage Usage
	Funds Funds
	// Lifetime is all that was ever spent, whatever the limit's period.
	Lifetime usd.Amount
}

// budget counts the spend of one account, team, member or key, or the cost of one provider.
type budget struct {
	id    uuid.UUID
	kind  string
	limit Limit
	day   time.Time
	spent counter
	held  counter
	// holds counts every hold ever taken, which tells the database's own check that there is a new one.
	holds   int64
	alerted int16
	// warnAt is nil unless this is an account that has chosen its own.
	warnAt []int16
	// revision moves with any change but to the running totals. contested is set while other writers move it.
	revision  int64
	contested bool
	pending

	balance     usd.Amount
	creditLimit usd.Amount
	low         usd.Amount
	entries     int64
	postedAt    time.Time
	uncharged   uncharged
}

// pending is what a book has done to a budget and has yet to write.
type pending struct {
	before totals
	// counted is set when its totals have moved, equally in every period. revised is set by any other change.
	counted, revised bool
	// nextAlert is the percentage of its limit that its charges must stay below, or zero.
	nextAlert int16
}

type totals struct {
	holds, entries       int64
	balance, spent, held usd.Amount
}

const accountKind = "account"

const selectBudgets = `
	SELECT id, kind, limit_usd, limit_period, warn_at, day,
		spent_total, spent_month, spent_week, spent_day,
		held_total, held_month, held_week, held_day,
		holds, alerted, revision,
		balance_usd, credit_limit_usd, low_usd, entries, posted_at,
		unpaid_usd, free_bytes, drained_at
	FROM budgets WHERE id = ANY($1)`

func scanBudget(row pgx.CollectableRow) (*budget, error) {
	var b budget
	var spent, held [len(periods)]usd.Amount
	err := row.Scan((*[16]byte)(&b.id), &b.kind, &b.limit.Amount, &b.limit.Period, &b.warnAt, &b.day,
		&spent[totalCounter], &spent[monthlyCounter], &spent[weeklyCounter], &spent[dailyCounter],
		&held[totalCounter], &held[monthlyCounter], &held[weeklyCounter], &held[dailyCounter],
		&b.holds, &b.alerted, &b.revision,
		&b.balance, &b.creditLimit, &b.low, &b.entries, &b.postedAt,
		&b.uncharged.unpaid, &b.uncharged.bytes, &b.uncharged.drainedAt)
	b.spent = counterOf(spent)
	b.held = counterOf(held)
	return &b, err
}

// advance empties the counters whose period has ended. It never goes back.
func (b *budget) advance(now time.Time) {
	today := Daily.start(now)
	if !today.After(b.day) {
		return
	}
	for i, period := range periods {
		if period.start(today).After(b.day) {
			b.spent.set(i, usd.Amount{})
			b.held.set(i, usd.Amount{})
			if period == b.limit.Period {
				b.alerted = 0
			}
		}
	}
	b.day = today
	b.revised = true
}

// count changes the counters of the current periods in which the hold was made.
func (b *budget) count(heldAt time.Time, held, spent usd.Amount) {
	if held.IsZero() && spent.IsZero() {
		return
	}
	b.held.add(held)
	b.spent.add(spent)
	for i, period := range periods {
		if heldAt.Before(b.day) && heldAt.Before(period.start(b.day)) {
			b.held.exclude(i, held)
			b.spent.exclude(i, spent)
			b.revised = true
		}
	}
	b.counted = true
}

func (b *budget) usage() Usage {
	usage := Usage{SpendLimit: b.limit.Amount, Period: b.limit.Period}
	for i, period := range periods {
		if period == b.limit.Period {
			usage.Spent = b.spent.in(i)
			usage.Held = b.held.in(i)
		}
	}
	if b.limit.Amount != nil {
		usage.Remaining = new(atLeastZero(b.limit.Amount.Sub(usage.Spent).Sub(usage.Held)))
	}
	return usage
}

func (b *budget) funds() Funds {
	held := b.held.total
	return Funds{Balance: b.balance, Held: held, Available: b.spendable().Sub(held), Low: b.low, CreditLimit: b.creditLimit}
}

func (b *budget) spendable() usd.Amount { return b.balance.Add(b.creditLimit) }

// touch moves the time of the account's next entry up to now. It never goes back:
// clocks differ between nodes, and a month's statement must be one unbroken stretch of entries.
func (b *budget) touch(now time.Time) {
	if now.After(b.postedAt) {
		b.postedAt = now
	}
}

func atLeastZero(amount usd.Amount) usd.Amount {
	if amount.Sign() < 0 {
		return usd.Amount{}
	}
	return amount
}

// OpenBudget starts counting for a new "account", "team" or "key".
func OpenBudget(ctx context.Context, db postgres.DB, kind string, id uuid.UUID, limit Limit) error {
	_, err := db.Exec(ctx, `INSERT INTO budgets (id, kind, limit_usd, limit_period) VALUES ($1, $2, $3, $4)`,
		id, kind, limit.Amount, cmp.Or(limit.Period, Total))
	return err
}

// SetLimit applies to holds from now on, and counts all that its period has seen so far.
func SetLimit(ctx context.Context, db postgres.DB, id uuid.UUID, limit Limit) error {
	_, err := db.Exec(ctx, `
		UPDATE budgets SET limit_usd = $2, limit_period = $3, alerted = 0
		WHERE id = $1 AND (limit_usd, limit_period) IS DISTINCT FROM ($2, $3)`, id, limit.Amount, cmp.Or(limit.Period, Total))
	return err
}

// Standings reads budgets in one snapshot.
func Standings(ctx context.Context, db postgres.DB, now time.Time, ids ...uuid.UUID) (map[uuid.UUID]Standing, error) {
	budgets, err := postgres.Select(ctx, db, scanBudget, selectBudgets, postgres.Column(ids, postgres.UUID))
	standings := make(map[uuid.UUID]Standing, len(budgets))
	for _, b := range budgets {
		b.advance(now)
		standings[b.id] = Standing{Usage: b.usage(), Funds: b.funds(), Lifetime: b.spent.total}
	}
	return standings, err
}
