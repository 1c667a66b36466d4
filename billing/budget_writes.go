package billing

import (
	"bytes"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// NeedsLock reports whether a recalled book has decided something that depends on exact totals: a refusal, an alert,
// or any change but to today's totals. Write would fail its transaction. Decide again with Lock.
func (b *Book) NeedsLock() bool {
	if !b.recalled {
		return false
	}
	for _, each := range b.budgets {
		if each.revised {
			return true
		}
	}
	return b.refused || len(b.events) > 0
}

// Fence fails every commit for the account that was decided on a book recalled before this one is written.
// Use it when repeating a commit that got no answer, since the first may still be on its way.
func (b *Book) Fence(accountID uuid.UUID) { b.budgets[accountID].revised = true }

// writeBudgets locks the rows in the order of their ids, as Lock does.
func (b *Book) writeBudgets(batch *pgx.Batch) {
	if b.NeedsLock() {
		batch.Queue(`SELECT assert_unchanged(false)`)
		return
	}
	var written []*budget
	for _, each := range b.budgets {
		// An account's row is also the lock on its runs, so a recalled book takes it even for free ones.
		if each.revised || each.counted || b.recalled && each.kind == accountKind {
			written = append(written, each)
		}
	}
	slices.SortFunc(written, func(a, b *budget) int { return bytes.Compare(a.id[:], b.id[:]) })
	switch {
	case slices.ContainsFunc(written, func(each *budget) bool { return each.revised }):
		queueOverwrite(batch, written)
	case slices.ContainsFunc(written, func(each *budget) bool { return each.counted }):
		b.queueIncrement(batch, written)
	case len(written) > 0:
		postgres.QueueNamed(batch, lockUnrevised, b.assumptions(written))
	}
}

// asAssumed fails the transaction unless every budget was found, and no provider has been capped since.
const asAssumed = `
	SELECT assert_unchanged(false) FROM found
	HAVING count(*) < cardinality(@id) OR EXISTS (SELECT FROM budgets WHERE id = ANY(@uncapped))`

func (b *Book) assumptions(budgets []*budget) pgx.NamedArgs {
	return pgx.NamedArgs{
		"id":       postgres.Column(budgets, func(b *budget) pgtype.UUID { return postgres.UUID(b.id) }),
		"revision": postgres.Column(budgets, func(b *budget) int64 { return b.revision }),
		"uncapped": postgres.Column(b.uncapped, postgres.UUID),
	}
}

const lockUnrevised = `
	WITH found AS (
		SELECT FROM budgets b, unnest(@id::uuid[], @revision::bigint[]) AS u(id, revision)
		WHERE b.id = u.id AND b.revision = u.revision ORDER BY b.id FOR NO KEY UPDATE OF b
	)` + asAssumed

// incrementBudgets is right whatever others have added meanwhile. It skips a row for which an alert would be due,
// and the table's own trigger refuses holds that do not fit.
const incrementBudgets = `
	WITH found AS (
		UPDATE budgets b SET holds = b.holds + u.holds,
			balance_usd = balance_usd + u.posted, entries = b.entries + u.entries,
			posted_at = CASE WHEN u.entries > 0 THEN greatest(posted_at, @now) ELSE posted_at END,
			spent_total = spent_total + spent, spent_month = spent_month + spent,
			spent_week = spent_week + spent, spent_day = spent_day + spent,
			held_total = held_total + held, held_month = held_month + held, held_week = held_week + held, held_day = held_day + held
		FROM (SELECT unnest(@id::uuid[]) AS id, unnest(@revision::bigint[]) AS revision, unnest(@holds::bigint[]) AS holds,
			unnest(@posted::numeric[]) AS posted, unnest(@entries::bigint[]) AS entries,
			unnest(@spent::numeric[]) AS spent, unnest(@held::numeric[]) AS held, unnest(@next_alert::smallint[]) AS next_alert) u
		WHERE b.id = u.id AND b.revision = u.revision
			AND (balance_usd + credit_limit_usd + u.posted >= low_usd OR balance_usd + credit_limit_usd < low_usd OR NOT @recalled)
			AND (next_alert = 0 OR limit_usd * next_alert > 100 * (spent + CASE limit_period::text
				WHEN 'total' THEN spent_total WHEN 'monthly' THEN spent_month WHEN 'weekly' THEN spent_week ELSE spent_day END))
		RETURNING 1
	)` + asAssumed

func (b *Book) queueIncrement(batch *pgx.Batch, budgets []*budget) {
	args := b.assumptions(budgets)
	args["now"] = b.now
	args["recalled"] = b.recalled
	args["holds"] = postgres.Column(budgets, func(b *budget) int64 { return b.holds - b.before.holds })
	args["entries"] = postgres.Column(budgets, func(b *budget) int64 { return b.entries - b.before.entries })
	args["posted"] = postgres.Column(budgets, func(b *budget) usd.Amount { return b.balance.Sub(b.before.balance) })
	args["spent"] = postgres.Column(budgets, func(b *budget) usd.Amount { return b.spent.total.Sub(b.before.spent) })
	args["held"] = postgres.Column(budgets, func(b *budget) usd.Amount { return b.held.total.Sub(b.before.held) })
	args["next_alert"] = postgres.Column(budgets, func(b *budget) int16 { return b.nextAlert })
	postgres.QueueNamed(batch, incrementBudgets, args)
}

// overwriteBudgets is for rows that the book has locked.
const overwriteBudgets = `
	UPDATE budgets SET revision = u.revision, day = u.day, holds = u.holds, alerted = u.alerted,
		balance_usd = u.balance, entries = u.entries, posted_at = u.posted_at,
		spent_total = u.spent_total, spent_month = u.spent_month, spent_week = u.spent_week, spent_day = u.spent_day,
		held_total = u.held_total, held_month = u.held_month, held_week = u.held_week, held_day = u.held_day,
		unpaid_usd = u.unpaid, free_bytes = u.free_bytes, drained_at = u.drained_at
	FROM (SELECT unnest(@id::uuid[]) AS id, unnest(@revision::bigint[]) AS revision, unnest(@day::date[]) AS day,
		unnest(@holds::bigint[]) AS holds, unnest(@alerted::smallint[]) AS alerted, unnest(@balance::numeric[]) AS balance,
		unnest(@entries::bigint[]) AS entries, unnest(@posted_at::timestamptz[]) AS posted_at,
		unnest(@spent_total::numeric[]) AS spent_total, unnest(@held_total::numeric[]) AS held_total,
		unnest(@spent_monthly::numeric[]) AS spent_month, unnest(@held_monthly::numeric[]) AS held_month,
		unnest(@spent_weekly::numeric[]) AS spent_week, unnest(@held_weekly::numeric[]) AS held_week,
		unnest(@spent_daily::numeric[]) AS spent_day, unnest(@held_daily::numeric[]) AS held_day,
		unnest(@unpaid::numeric[]) AS unpaid, unnest(@free_bytes::bigint[]) AS free_bytes,
		unnest(@drained_at::timestamptz[]) AS drained_at) u
	WHERE budgets.id = u.id`

func queueOverwrite(batch *pgx.Batch, budgets []*budget) {
	for _, each := range budgets {
		if each.revised {
			each.revision++
		}
	}
	args := pgx.NamedArgs{
		"id":         postgres.Column(budgets, func(b *budget) pgtype.UUID { return postgres.UUID(b.id) }),
		"revision":   postgres.Column(budgets, func(b *budget) int64 { return b.revision }),
		"day":        postgres.Column(budgets, func(b *budget) time.Time { return b.day }),
		"holds":      postgres.Column(budgets, func(b *budget) int64 { return b.holds }),
		"alerted":    postgres.Column(budgets, func(b *budget) int16 { return b.alerted }),
		"balance":    postgres.Column(budgets, func(b *budget) usd.Amount { return b.balance }),
		"entries":    postgres.Column(budgets, func(b *budget) int64 { return b.entries }),
		"posted_at":  postgres.Column(budgets, func(b *budget) time.Time { return b.postedAt }),
		"unpaid":     postgres.Column(budgets, func(b *budget) usd.Amount { return b.uncharged.unpaid }),
		"free_bytes": postgres.Column(budgets, func(b *budget) int64 { return b.uncharged.bytes }),
		"drained_at": postgres.Column(budgets, func(b *budget) time.Time { return b.uncharged.drainedAt }),
	}
	for i, period := range periods {
		args["spent_"+string(period)] = postgres.Column(budgets, func(b *budget) usd.Amount { return b.spent.in(i) })
		args["held_"+string(period)] = postgres.Column(budgets, func(b *budget) usd.Amount { return b.held.in(i) })
	}
	postgres.QueueNamed(batch, overwriteBudgets, args)
}
