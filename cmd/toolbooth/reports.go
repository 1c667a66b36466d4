package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"strings"

	"github.com/toolbooth/toolbooth/internal/finance/notices"
	"github.com/toolbooth/toolbooth/internal/finance/reports"
)

// SpanFlags choose whose money, and when.
type SpanFlags struct {
	Account string `help:"Only this account."`
	Month   string `help:"Such as 2026-12, in place of --from and --to."`
	From    string `help:"2026-12, 2026-12-01 or RFC 3339. Days are in UTC."`
	To      string `help:"Exclusive."`
}

func (f SpanFlags) query() url.Values {
	return url.Values{"account_id": {f.Account}, "month": {f.Month}, "from": {f.From}, "to": {f.To}}
}

// printReport shows an answer as call does or, given a format, copies its file to standard output.
func printReport[Answer any](ctx context.Context, c *Client, path string, query url.Values, format string, show func(Answer)) error {
	if format == "" {
		return call(ctx, c, "GET "+path+"?"+query.Encode(), nil, show)
	}
	return copyExport(ctx, c, path, query, format)
}

func copyExport(ctx context.Context, c *Client, path string, query url.Values, format string) error {
	query.Set("format", format)
	file, err := c.open(ctx, "GET "+path+"?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if _, err := io.Copy(os.Stdout, file); err != nil {
		return fmt.Errorf("the export was cut short, so do not use it; try again, or with a shorter span: %w", err)
	}
	return nil
}

type reportCommand struct {
	Client
	SpanFlags
	GroupBy []string `help:"Any of key (the default), member, team, tool, server, provider, account, day, month and label:NAME."`
	Key     string   `help:"Only this key."`
	Team    string   `help:"Only this team."`
	Member  string   `help:"Only this member."`
	Tool    string   `help:"Only this tool."`
	Format  string   `help:"csv or focus: write that file to standard output."`
}

func (c *reportCommand) Run(ctx context.Context) error {
	query := c.query()
	maps.Copy(query, url.Values{"group_by": c.GroupBy, "key_id": {c.Key}, "team_id": {c.Team}, "member_id": {c.Member}, "tool": {c.Tool}})
	grouping, err := reports.ParseGrouping(c.GroupBy...)
	if err != nil {
		return err
	}
	return printReport(ctx, &c.Client, "/v1/reports/spend", query, c.Format, func(report reports.SpendReport) {
		var headings string
		for _, name := range grouping.Columns() {
			headings += strings.ReplaceAll(strings.ToUpper(name), " ", "_") + " "
		}
		printTable(report.Data, headings+"RUNS CHARGE", func(row reports.SpendRow) (cells []any) {
			for _, text := range grouping.Cells(row) {
				cells = append(cells, text)
			}
			return append(cells, row.Runs, row.Charge)
		})
		fmt.Println("Total", report.Total.Dollars())
	})
}

type marginCommand struct {
	Client
	SpanFlags
	GroupBy string `help:"tool (the default), provider, server or account."`
	Format  string `help:"csv: write that file to standard output."`
}

func (c *marginCommand) Run(ctx context.Context) error {
	query := c.query()
	query.Set("group_by", c.GroupBy)
	return printReport(ctx, &c.Client, "/v1/reports/margin", query, c.Format, func(report reports.MarginReport) {
		const figures = " RUNS REVENUE COST MARGIN UNPAID_RUNS UNPAID"
		rows := append(report.Data, reports.MarginRow{Tool: "Total", Earnings: report.Total})
		headings := strings.ToUpper(c.GroupBy)
		byTool := c.GroupBy == "" || c.GroupBy == "tool"
		if byTool {
			headings = "TOOL PROVIDER"
		}
		printTable(rows, headings+figures, func(r reports.MarginRow) []any {
			names := []any{cmp.Or(r.Tool, r.Provider, r.Server, r.AccountName)}
			if byTool {
				names = append(names, r.Provider)
			}
			return append(names, r.Runs, r.Revenue, r.Cost, r.Margin, r.UnpaidRuns, r.Unpaid)
		})
	})
}

type forecastCommand struct {
	Client
	Account string `help:"For the operator, when there are several accounts."`
}

func (c *forecastCommand) Run(ctx context.Context) error {
	query := url.Values{"account_id": {c.account(ctx, c.Account)}}
	return printReport(ctx, &c.Client, "/v1/reports/forecast", query, "", func(f reports.Forecast) {
		fmt.Printf("%s is spent this month, which is heading for %s.\n", f.Spent.Dollars(), notices.About(f.Projected))
		if f.FundsEnd != nil {
			fmt.Printf("The available money would run out on %s.\n", *f.FundsEnd)
		}
		if len(f.Limits) > 0 {
			printTable(f.Limits, "KIND NAME SPENT LIMIT PERIOD REACHED_ON", func(l reports.LimitForecast) []any {
				return []any{l.Kind, l.Name, l.Spent, l.Limit, l.Period, *cmp.Or(l.ReachedOn, new(""))}
			})
		}
		fmt.Println(f.Method)
	})
}
