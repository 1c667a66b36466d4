package main

import (
	"context"
	"fmt"
	"net/url"

	"github.com/toolbooth/toolbooth/internal/finance/reports"
)

type statementCommand struct {
	Client
	Account string `help:"For the operator, when there are several accounts."`
	Month   string `help:"Such as 2026-12. Default: this month so far."`
	Team    string `help:"That team's statement, by name or id, in place of the account's."`
	Format  string `help:"csv: write that file to standard output."`
}

func (c *statementCommand) Run(ctx context.Context) error {
	if c.Team != "" {
		return c.runForTeam(ctx)
	}
	query := url.Values{"account_id": {c.account(ctx, c.Account)}, "month": {c.Month}}
	return printReport(ctx, &c.Client, "/v1/reports/statement", query, c.Format, func(statement reports.Statement) {
		printTable([]reports.Statement{statement}, "ACCOUNT MONTH OPENING CREDITS CHARGES REFUNDS ADJUSTMENTS CLOSING",
			func(s reports.Statement) []any {
				return []any{s.AccountName, s.Month, s.Opening, s.Credits, s.Charges, s.Refunds, s.Adjustments, s.Closing}
			})
		if plan := statement.PlanEntries; !plan.IsZero() {
			fmt.Println("\nThe closing balance also counts:")
			printTable([]reports.PlanEntries{plan}, "FEES INCLUDED EXPIRED DISCOUNTS ROUNDING", func(p reports.PlanEntries) []any {
				return []any{p.Fees, p.Included, p.Expired, p.Discounts, p.Rounding}
			})
		}
		if !statement.Closed {
			fmt.Println("The month is not over, so these figures may change.")
		}
	})
}

func (c *statementCommand) runForTeam(ctx context.Context) error {
	team, err := c.find(ctx, allTeams, c.Account, c.Team)
	if err != nil {
		return err
	}
	path := "/v1/teams/" + url.PathEscape(team) + "/statement"
	return printReport(ctx, &c.Client, path, url.Values{"month": {c.Month}}, c.Format, func(statement reports.TeamStatement) {
		lines := append(statement.Lines, reports.TeamLine{MemberEmail: "Total", TeamCharges: statement.TeamCharges})
		printTable(lines, "MEMBER TOOL RUNS CHARGES REFUNDS TOTAL", func(line reports.TeamLine) []any {
			return []any{line.MemberEmail, line.Tool, line.Runs, line.Charges, line.Refunds, line.Total}
		})
		if !statement.Closed {
			fmt.Println("The month or one of its runs is not over, so these figures may change.")
		}
	})
}
