package reports

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// Earnings is what runs brought in and what they cost.
type Earnings struct {
	Runs    int64      `json:"runs" doc:"Runs that were charged."`
	Revenue usd.Amount `json:"revenue_usd" doc:"Charges less refunds."`
	Cost    usd.Amount `json:"cost_usd" doc:"What providers charged, for runs that failed too."`
	Margin  usd.Amount `json:"margin_usd"`

	UnpaidRuns int64      `json:"unpaid_runs" doc:"Runs that did work and were not charged: cancelled, timed out, or without results."`
	Unpaid     usd.Amount `json:"unpaid_usd" doc:"Their cost, or the price of one result where that is not known."`
}

func (e *Earnings) add(more Earnings) {
	e.Runs += more.Runs
	e.Revenue = e.Revenue.Add(more.Revenue)
	e.Cost = e.Cost.Add(more.Cost)
	e.Margin = e.Margin.Add(more.Margin)
	e.UnpaidRuns += more.UnpaidRuns
	e.Unpaid = e.Unpaid.Add(more.Unpaid)
}

// MarginRow is the earnings of one tool, provider, server or account.
type MarginRow struct {
	Tool        string `json:"tool" doc:"Empty unless grouped by tool."`
	Provider    string `json:"provider,omitempty"`
	Server      string `json:"server,omitempty"`
	AccountID   string `json:"account_id,omitempty"`
	AccountName string `json:"account_name,omitempty"`
	Earnings
}

// MarginReport is earnings, split by one group.
type MarginReport struct {
	Data  []MarginRow `json:"data" doc:"Largest revenue first."`
	Total Earnings    `json:"total"`

	group marginGroup
}

// marginGroup names each row by one value, with perhaps a second text that tells more of it.
type marginGroup struct {
	by, detail string
	columns    []string
	fields     func(*MarginRow) []*string
}

var marginGroups = map[string]marginGroup{
	"tool": {
		by: "f.tool", detail: "f.provider", columns: []string{"tool", "provider"},
		fields: func(r *MarginRow) []*string { return []*string{&r.Tool, &r.Provider} },
	},
	"account": {
		by: "public_id('acct', a.id)", detail: "a.name", columns: []string{"account_id", "account_name"},
		fields: func(r *MarginRow) []*string { return []*string{&r.AccountID, &r.AccountName} },
	},
	"provider": {by: "f.provider", columns: []string{"provider"}, fields: func(r *MarginRow) []*string { return []*string{&r.Provider} }},
	"server":   {by: serverOfTool, columns: []string{"server"}, fields: func(r *MarginRow) []*string { return []*string{&r.Server} }},
}

// Margin is for the operator's eyes only. It groups by tool, which is the default, provider, server or account.
func Margin(ctx context.Context, db postgres.DB, selection Selection, by string) (MarginReport, error) {
	report := MarginReport{Data: []MarginRow{}, group: marginGroups[cmp.Or(by, "tool")]}
	var where postgres.Where
	sql := `
		SELECT name, coalesce(string_agg(DISTINCT nullif(detail, ''), ', '), ''),
			sum(runs)::bigint, sum(revenue), sum(cost), sum(unpaid_runs)::bigint, sum(unpaid)
		FROM (SELECT ` + report.group.by + ` AS name, ` + cmp.Or(report.group.detail, "''::text") + ` AS detail,
			sum(f.runs) AS runs, sum(f.charge_usd) AS revenue, sum(f.cost_usd) AS cost,
			sum(f.unpaid_runs) AS unpaid_runs, sum(f.unpaid_usd) AS unpaid` + selection.source(&where) + ` GROUP BY 1, 2) f
		GROUP BY 1 HAVING sum(runs) > 0 OR sum(cost) <> 0 OR sum(unpaid_runs) > 0 ORDER BY 4 DESC, 1`
	var row MarginRow
	var texts [2]string
	columns := []any{&texts[0], &texts[1], &row.Runs, &row.Revenue, &row.Cost, &row.UnpaidRuns, &row.Unpaid}
	err := eachRow(ctx, db, sql, where.Args, columns, func() error {
		for i, field := range report.group.fields(&row) {
			*field = texts[i]
		}
		row.Margin = row.Revenue.Sub(row.Cost)
		report.Total.add(row.Earnings)
		report.Data = append(report.Data, row)
		return nil
	})
	return report, err
}

// WriteCSV writes the rows, without the total.
func (r MarginReport) WriteCSV(out io.Writer) error {
	figures := []string{"runs", "revenue_usd", "cost_usd", "margin_usd", "unpaid_runs", "unpaid_usd"}
	sheet := newSheet(out, slices.Concat(r.group.columns, figures)...)
	for _, row := range r.Data {
		for _, field := range r.group.fields(&row) {
			sheet.text(*field)
		}
		sheet.count(row.Runs).amount(row.Revenue, row.Cost, row.Margin)
		if err := sheet.count(row.UnpaidRuns).amount(row.Unpaid).endRow(); err != nil {
			return err
		}
	}
	return sheet.finish(nil)
}
