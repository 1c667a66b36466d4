package invoices

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/finance/plans"
	"github.com/toolbooth/toolbooth/internal/identity/accounts"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// refundsThisMonth is true of an entry e that refunds a charge which came after the entry numbered opening.
const refundsThisMonth = `(e.kind = 'refund' AND EXISTS (
	SELECT FROM ledger_entries c WHERE c.kind = 'charge' AND c.run_id = e.run_id AND c.sequence > opening))`

// usage is the charges and refunds that were posted in a month.
type usage struct {
	Account   uuid.UUID
	LastEntry int64
	Tools     []Line
	// Refunded is of this month's charges, and RefundedEarlier of those of earlier months.
	Refunded, RefundedEarlier usd.Amount
}

// net is what counts against the included amount, and towards discounts.
func (u usage) net() usd.Amount { return sum(u.Tools).Sub(u.Refunded) }

// readUsage says kind <> 'charge' beside a narrower test, so that PostgreSQL uses the index ledger_without_charges.
func readUsage(ctx context.Context, db postgres.DB, accounts []uuid.UUID, start time.Time) (map[uuid.UUID]usage, error) {
	rows, err := postgres.Select(ctx, db, pgx.RowToStructByPos[usage], `
		SELECT account, closing, (
				SELECT coalesce(jsonb_agg(line ORDER BY tool), '[]') FROM (
					SELECT 'usage' AS kind, 'Runs of ' || tool AS description, tool, count(*) AS runs, -sum(amount_usd) AS amount_usd
					FROM ledger_entries WHERE account_id = account AND sequence > opening AND sequence <= closing AND kind = 'charge'
					GROUP BY tool) line),
			coalesce(refunds.this_month, 0), coalesce(refunds.total, 0) - coalesce(refunds.this_month, 0)
		FROM unnest($1::uuid[]) AS account, last_entry_before(account, $2) AS opening, last_entry_before(account, $3) AS closing,
		LATERAL (SELECT sum(amount_usd) AS total, sum(amount_usd) FILTER (WHERE `+refundsThisMonth+`) AS this_month
			FROM ledger_entries e
			WHERE account_id = account AND sequence > opening AND sequence <= closing AND kind <> 'charge' AND kind = 'refund') refunds`,
		accounts, start, month{Start: start}.end())
	byAccount := make(map[uuid.UUID]usage, len(rows))
	for _, row := range rows {
		byAccount[row.Account] = row
	}
	return byAccount, err
}

// ending is where an account stands at the end of a month.
type ending struct {
	month
	LastEntry int64
	// Balance counts the entries for this month and those before it, however late they were posted.
	Balance usd.Amount
	// Unpaid is what was still open of earlier invoices.
	Unpaid      usd.Amount
	AccountName string
	Buyer       accounts.BillingDetails
	// Continues says that the next month is invoiced too, with the terms in Next.
	Continues bool
	Next      plans.Terms
}

func readEndings(ctx context.Context, db postgres.DB, accountIDs []uuid.UUID, start time.Time) ([]ending, error) {
	return postgres.Select(ctx, db, pgx.RowToStructByPos[ending], `
		SELECT m.account_id, m.month, m.plan_name, m.fee_usd, m.included_usd, m.volume_discounts, closing,
			balance_at(a.id, closing) + (
				SELECT coalesce(sum(amount_usd), 0) FROM ledger_entries
				WHERE account_id = a.id AND sequence > closing AND kind <> 'charge' AND run_id IS NULL AND held_at IS NOT NULL),
			unpaid_invoices(a.id, closing), a.name, a.billing_details, p.id IS NOT NULL OR b.credit_limit_usd > 0,
			jsonb_build_object('name', p.name, 'monthly_fee_usd', p.monthly_fee_usd, 'included_usd', p.included_usd,
				'volume_discounts', p.volume_discounts)
		FROM billing_months m JOIN accounts a ON a.id = m.account_id JOIN budgets b ON b.id = a.id LEFT JOIN plans p ON p.id = a.plan_id,
			last_entry_before(a.id, $3) AS closing
		WHERE m.account_id = ANY($1) AND m.month = $2 ORDER BY m.account_id`, accountIDs, start, month{Start: start}.end())
}
