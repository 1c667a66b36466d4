package reports

import (
	"context"
	"io"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

const focusSeller = "Toolbooth"

// focusRow is a line of a FOCUS 1.2 dataset. As in the specification's example of a prepaid contract,
// money is billed when it is paid in and effective when it is used, so neither column counts it twice.
type focusRow struct {
	period                 Span
	billed, effective      usd.Amount
	quantity               int64
	accountID, accountName string
	teamID, teamName       string
	keyID, keyName         string
	tool, tags             string
	description            string
	// kind is set for an entry that is for a month.
	kind billing.EntryKind
}

var focusHeader = []string{
	"BilledCost", "EffectiveCost", "ListCost", "ContractedCost", "BillingCurrency", "BillingAccountId", "BillingAccountName",
	"BillingPeriodStart", "BillingPeriodEnd", "ChargePeriodStart", "ChargePeriodEnd", "ChargeClass", "ChargeDescription",
	"InvoiceIssuerName", "ProviderName", "PublisherName", "ServiceCategory", "ServiceSubcategory",
	"SubAccountId", "SubAccountName", "ResourceId", "ResourceName", "Tags", "PricingQuantity",
	"PricingUnit", "ChargeCategory", "ChargeFrequency", "ServiceName", "SkuId", "ResourceType", "ConsumedUnit", "ConsumedQuantity",
}

var monthlyKinds = map[billing.EntryKind]struct{ category, frequency string }{
	billing.Fee:      {"Purchase", "Recurring"},
	billing.Included: {"Credit", "Recurring"},
	billing.Expiry:   {"Credit", "Recurring"},
	billing.Discount: {"Credit", "Usage-Based"},
	billing.Rounding: {"Adjustment", "One-Time"},
}

func (r focusRow) write(sheet *sheet) error {
	month := MonthOf(r.period.From)
	cost := r.billed.Add(r.effective)
	sheet.amount(r.billed, r.effective, cost, cost).text("USD", r.accountID, r.accountName)
	for _, moment := range []time.Time{month.From, month.To, r.period.From, r.period.To} {
		sheet.text(moment.Format(time.RFC3339))
	}
	sheet.text("", r.description, focusSeller, focusSeller, focusSeller, "AI and Machine Learning", "Other (AI and Machine Learning)",
		r.teamID, r.teamName, r.keyID, r.keyName, r.tags).count(r.quantity)
	if r.kind != "" {
		as := monthlyKinds[r.kind]
		return sheet.text("Count", as.category, as.frequency, "Plan", "plan-"+string(r.kind), "", "", "").endRow()
	}
	if r.tool == "" {
		return sheet.text("Count", "Purchase", "One-Time", "Prepaid credit", "prepaid-credit", "", "", "").endRow()
	}
	return sheet.text("Runs", "Usage", "Usage-Based", r.tool, r.tool, "API key", "Runs").count(r.quantity).endRow()
}

// WriteFOCUS streams usage by day, key, tool and labels.
// Unless the selection is part of an account, what was paid in and the entries of plans follow.
func WriteFOCUS(ctx context.Context, db postgres.DB, out io.Writer, selection Selection) error {
	sheet := newPlainSheet(out, focusHeader...)
	err := writeUsage(ctx, db, sheet, selection)
	if err == nil && selection.wholeAccounts() {
		err = writePurchases(ctx, db, sheet, selection)
	}
	if err == nil && selection.wholeAccounts() {
		err = writeMonthlyEntries(ctx, db, sheet, selection)
	}
	return sheet.finish(err)
}

func writeUsage(ctx context.Context, db postgres.DB, sheet *sheet, selection Selection) error {
	var where postgres.Where
	var row focusRow
	var day time.Time
	sql := `
		SELECT f.day, public_id('acct', a.id), a.name, coalesce(public_id('team', t.id), ''), coalesce(t.name, ''),
			public_id('key', k.id), k.name,
			f.tool, coalesce(nullif(f.labels, '{}')::text, ''), sum(f.runs)::bigint, sum(f.charge_usd)` + selection.source(&where) + `
		GROUP BY f.day, a.id, t.id, k.id, f.tool, f.labels HAVING sum(f.runs) > 0 ORDER BY f.day, a.id, t.id, k.id, f.tool, f.labels`
	targets := []any{
		&day, &row.accountID, &row.accountName, &row.teamID, &row.teamName, &row.keyID, &row.keyName,
		&row.tool, &row.tags, &row.quantity, &row.effective,
	}
	return eachRow(ctx, db, sql, where.Args, targets, func() error {
		row.period = Span{day, day.Add(oneDay)}.clip(selection.Span)
		row.description = "Runs of " + row.tool
		return row.write(sheet)
	})
}

func writePurchases(ctx context.Context, db postgres.DB, sheet *sheet, selection Selection) error {
	var where postgres.Where
	// The first test is there for the index ledger_without_charges.
	where.If(true, "e.kind <> 'charge' AND e.kind IN ('credit', 'adjustment')")
	where.If(selection.AccountID != uuid.Nil, "e.account_id = ?", selection.AccountID)
	where.If(!selection.From.IsZero(), "e.created_at >= ?", selection.From)
	where.If(!selection.To.IsZero(), "e.created_at < ?", selection.To)
	var row focusRow
	var posted time.Time
	sql := `
		SELECT date_trunc('second', e.created_at), public_id('acct', a.id), a.name, concat_ws(': ', initcap(e.kind), e.note), e.amount_usd
		FROM ledger_entries e JOIN accounts a ON a.id = e.account_id` + where.SQL() + ` ORDER BY e.account_id, e.sequence`
	return eachRow(ctx, db, sql, where.Args, []any{&posted, &row.accountID, &row.accountName, &row.description, &row.billed}, func() error {
		row.period = Span{posted, posted.Add(time.Second)}
		row.quantity = int64(row.billed.Sign())
		return row.write(sheet)
	})
}

// writeMonthlyEntries puts each in the month that it is for, whenever it was posted, so that a month's rows add up to its invoice.
func writeMonthlyEntries(ctx context.Context, db postgres.DB, sheet *sheet, selection Selection) error {
	var where postgres.Where
	where.If(true, "e.run_id IS NULL AND e.held_at IS NOT NULL")
	where.If(selection.AccountID != uuid.Nil, "e.account_id = ?", selection.AccountID)
	where.If(!selection.From.IsZero(), "e.held_at >= ?", selection.From)
	where.If(!selection.To.IsZero(), "e.held_at < ?", selection.To)
	row := focusRow{quantity: 1}
	var month time.Time
	sql := `
		SELECT e.held_at, public_id('acct', a.id), a.name, e.kind, e.note, -e.amount_usd
		FROM ledger_entries e JOIN accounts a ON a.id = e.account_id` + where.SQL() + ` ORDER BY e.account_id, e.sequence`
	targets := []any{&month, &row.accountID, &row.accountName, &row.kind, &row.description, &row.effective}
	return eachRow(ctx, db, sql, where.Args, targets, func() error {
		row.period = MonthOf(month)
		return row.write(sheet)
	})
}
