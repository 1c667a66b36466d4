package invoices

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/finance/plans"
	"github.com/toolbooth/toolbooth/internal/finance/reports"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

const (
	monthLayout   = "2006-01"
	monthInWords  = "January 2006"
	selectOpenRow = `
		SELECT account_id, month, plan_name, fee_usd, included_usd, volume_discounts FROM billing_months WHERE NOT closed`
)

// month is one account's month that is to be invoiced. Without a plan, its terms are zero.
type month struct {
	Account uuid.UUID
	Start   time.Time
	plans.Terms
}

func (m month) end() time.Time { return m.Start.AddDate(0, 1, 0) }

func (m month) entry(kind billing.EntryKind, amount usd.Amount, what string) billing.MonthlyEntry {
	return billing.MonthlyEntry{Kind: kind, Month: m.Start, Amount: amount, Note: what + ", " + m.Start.Format(monthInWords)}
}

// open queues the month's row, and returns the entries with which it starts.
func (m month) open(write *pgx.Batch) []billing.MonthlyEntry {
	write.Queue(`
		INSERT INTO billing_months (account_id, month, plan_name, fee_usd, included_usd, volume_discounts) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (account_id, month) DO UPDATE SET plan_name = $3, fee_usd = $4, included_usd = $5, volume_discounts = $6`,
		m.Account, m.Start, m.Name, m.Fee, m.Included, append(plans.Discounts{}, m.Discounts...))
	return []billing.MonthlyEntry{
		m.entry(billing.Included, m.Included, "Included in the plan "+m.Name),
		m.entry(billing.Fee, m.Fee.Neg(), "Fee of the plan "+m.Name),
	}
}

// prorated cuts the fee and the included amount to the days that are left, today among them.
func (m month) prorated(now time.Time) month {
	days := m.end().AddDate(0, 0, -1).Day()
	if now.Before(m.Start) || now.UTC().Day() == 1 {
		return m
	}
	left := days - now.UTC().Day() + 1
	m.Fee = m.Fee.Times(left).Over(days)
	m.Included = m.Included.Times(left).Over(days)
	m.Name = fmt.Sprintf("%s (%d of %d days)", m.Name, left, days)
	return m
}

// SetCreditLimit also has the account invoiced, from this month on. db must be a transaction.
func (s *Service) SetCreditLimit(ctx context.Context, db postgres.DB, account uuid.UUID, limit usd.Amount) error {
	if err := billing.SetCreditLimit(ctx, db, account, limit); err != nil || limit.IsZero() {
		return err
	}
	return s.enroll(ctx, db, account, plans.Terms{})
}

// SetPlan takes a plan's id or name, or "" for none. db must be a transaction.
func (s *Service) SetPlan(ctx context.Context, db postgres.DB, account uuid.UUID, reference string) (err error) {
	var plan plans.Plan
	if reference != "" {
		if plan, err = plans.Share(ctx, db, reference); err != nil {
			return err
		}
	}
	changed, err := db.Exec(ctx, `UPDATE accounts SET plan_id = $2 WHERE id = $1 AND plan_id IS DISTINCT FROM $2`,
		account, postgres.UUID(plan.Key()))
	if err != nil || changed.RowsAffected() == 0 {
		return err
	}
	if err := s.checkCaughtUp(ctx, db, "id", account); err != nil || reference == "" {
		return err
	}
	return s.enroll(ctx, db, account, plan.Terms)
}

// CheckPlanMayChange refuses while a month that has begun is yet to open with the plan's present terms.
func (s *Service) CheckPlanMayChange(ctx context.Context, db postgres.DB, plan uuid.UUID) error {
	return s.checkCaughtUp(ctx, db, "plan_id", plan)
}

func (s *Service) checkCaughtUp(ctx context.Context, db postgres.DB, column string, id uuid.UUID) error {
	var behind bool
	err := db.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM billing_months JOIN accounts a ON a.id = account_id
			WHERE NOT closed AND month < $1 AND a.`+column+` = $2)`,
		reports.MonthOf(s.now()).From, id).Scan(&behind)
	if err == nil && behind {
		return fault.New(fault.Conflict, "Last month is still being closed, so nothing was changed. Try again in a minute.")
	}
	return err
}

// enroll opens the account's present month if none is open, and gives it the terms unless it has had a plan's.
func (s *Service) enroll(ctx context.Context, db postgres.DB, account uuid.UUID, terms plans.Terms) error {
	now := s.now()
	var lock, write pgx.Batch
	book := billing.Lock(&lock, now, []uuid.UUID{account})
	if err := db.SendBatch(ctx, &lock).Close(); err != nil {
		return err
	}
	current, err := postgres.One(ctx, db, pgx.RowToStructByPos[month], selectOpenRow+` AND account_id = $1`, account)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		// Another node's clock may already have closed the month that ours is in.
		err = db.QueryRow(ctx, `SELECT greatest($2, max(month) + interval '1 month')::date FROM billing_months WHERE account_id = $1`,
			account, reports.MonthOf(now).From).Scan(&current.Start)
	case err == nil && (current.Name != "" || terms.Name == ""):
		return nil
	}
	if err != nil {
		return err
	}
	opened := month{Account: account, Start: current.Start, Terms: terms}
	if terms.Name != "" {
		opened = opened.prorated(now)
	}
	book.PostMonthly(account, opened.open(&write)...)
	book.Write(&write)
	return db.SendBatch(ctx, &write).Close()
}

// Current is the plan of the month that is open.
type Current struct {
	Month string `json:"month"`
	plans.Terms
	IncludedLeft usd.Amount `json:"included_left_usd"`
	Usage        usd.Amount `json:"usage_usd" doc:"This month's charges, less their refunds."`
	Discount     usd.Amount `json:"discount_usd" doc:"What that usage has earned so far. It is credited when the month ends."`
	NextPlan     string     `json:"next_plan" doc:"The name of next month's plan, or empty for none."`
}

// CurrentPlan gives nil if this month has no plan.
func CurrentPlan(ctx context.Context, db postgres.DB, account uuid.UUID) (*Current, error) {
	open, err := postgres.One(ctx, db, pgx.RowToStructByPos[month], selectOpenRow+` AND account_id = $1 AND plan_name <> ''`, account)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	current := &Current{Month: open.Start.Format(monthLayout), Terms: open.Terms}
	// The charges are what the balance fell by, but for the few entries that are not usage. So none of them is read.
	err = db.QueryRow(ctx, `
		SELECT coalesce((SELECT p.name FROM accounts a JOIN plans p ON p.id = a.plan_id WHERE a.id = $1), ''),
			balance_at($1, opening) - balance_at($1, closing) + (
				SELECT coalesce(sum(amount_usd), 0) FROM ledger_entries e
				WHERE account_id = $1 AND sequence > opening AND sequence <= closing AND kind <> 'charge' AND NOT `+refundsThisMonth+`)
		FROM last_entry_before($1, $2) AS opening, last_entry_before($1, $3) AS closing`,
		account, open.Start, open.end()).Scan(&current.NextPlan, &current.Usage)
	current.IncludedLeft = usd.Max(open.Included.Sub(current.Usage), usd.Amount{})
	current.Discount = open.Discount(current.Usage)
	return current, err
}
