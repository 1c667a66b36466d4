package dashboard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolbooth/toolbooth/internal/finance"
	"github.com/toolbooth/toolbooth/internal/finance/reports"
	"github.com/toolbooth/toolbooth/internal/identity"
	"github.com/toolbooth/toolbooth/internal/ops"
)

// maxReportRows bounds the page. The download has every row.
const maxReportRows = 500

func reportPages() []page {
	return []page{
		{path: "/app/reports", audience: signedIn, template: "reports", show: showReport},
		{path: "/app/teams/{id}/statement", template: "team-statement", show: showTeamStatement},
	}
}

type reportPage struct {
	Groups, Keys, Teams, Members []choice
	// Report is nil when it was refused, which must not read as no spend.
	Report              *reports.SpendReport
	Chart               *chart
	Headings            []string
	Rows                []reportRow
	RowsLeftOut, Places int
}

type reportRow struct {
	reports.SpendRow
	Cells []cell
	Share int
}

const labelGroup = "label:"

func (v *Visit) groups() []string {
	groups := []string{cmp.Or(v.query("by"), "key")}
	if then := v.query("then"); then != "" && then != groups[0] {
		groups = append(groups, then)
	}
	return groups
}

// groupChoices have the labels that the selection has, and any that is chosen already.
func (v *Visit) groupChoices(selection []string) []choice {
	choices := options("key", "Key", "member", "Member", "team", "Team", "tool", "Tool", "server", "Server", "day", "Day", "month", "Month")
	if v.AccountID == "" {
		choices = append(choices, choice{"account", "Account"})
	}
	if v.Caller.Operator {
		choices = append(choices, choice{"provider", "Provider"})
	}
	labels, _ := try[finance.LabelNames](v, "reports.labels", selection...) // The report itself says what is wrong.
	for _, group := range v.groups() {
		if name, isLabel := strings.CutPrefix(group, labelGroup); isLabel && !slices.Contains(labels.Names, name) {
			labels.Names = append(labels.Names, name)
		}
	}
	return append(choices, ops.Map(labels.Names, func(name string) choice { return choice{labelGroup + name, "Label: " + name} })...)
}

func showReport(v *Visit) error {
	dates, err := v.dates()
	groups := v.groups()
	selection := append(dates, v.filters("key_id", "team_id", "member_id")...)
	grouped := slices.Concat(selection, []string{"group_by", strings.Join(groups, ",")})
	if format := v.query("format"); format != "" && err == nil {
		return v.download("reports.spend", append(grouped, "format", format)...)
	}
	data := reportPage{Keys: v.keys(), Teams: v.teams(), Groups: v.groupChoices(selection)}
	if v.can("reports.statement") {
		data.Members = v.members()
	}
	if err == nil {
		data.Report, err = try[*reports.SpendReport](v, "reports.spend", grouped...)
	}
	if err != nil {
		v.Refuse(err)
		return v.Render("Reports", data)
	}
	data.Chart = chartOf(get[reports.SpendReport](v, "reports.spend", append(selection, "group_by", "day")...))
	data.fill(groups)
	return v.Render("Reports", data)
}

func (p *reportPage) fill(groups []string) {
	for _, group := range groups {
		p.Headings = append(p.Headings, namesOf(p.Groups).Of(group))
	}
	keys := namesOf(p.Keys)
	p.RowsLeftOut = max(len(p.Report.Data)-maxReportRows, 0)
	for _, row := range p.Report.Data[:len(p.Report.Data)-p.RowsLeftOut] {
		shown := reportRow{SpendRow: row, Share: share(row.Charge, p.Report.Total)}
		for _, group := range groups {
			shown.Cells = append(shown.Cells, groupCell(group, row, keys))
		}
		p.Rows = append(p.Rows, shown)
		p.Places = places(p.Places, row.Charge)
	}
}

func groupCell(group string, row reports.SpendRow, keys names) cell {
	switch group {
	case "key":
		return cell{cmp.Or(keys[row.KeyID], row.KeyName), "/app/keys/" + row.KeyID}
	case "member":
		return cell{Text: cmp.Or(row.MemberEmail, "No member")}
	case "server":
		return cell{Text: cmp.Or(row.Server, "No server")}
	case "provider":
		return cell{Text: cmp.Or(row.Provider, "No provider")}
	case "tool":
		return cell{Text: row.Tool}
	case "team":
		return cell{Text: cmp.Or(row.TeamName, "No team")}
	case "account":
		return cell{Text: row.AccountName}
	case "day":
		return cell{Text: row.Day}
	case "month":
		return cell{Text: monthName(row.Month)}
	}
	return cell{Text: cmp.Or(row.Labels[strings.TrimPrefix(group, labelGroup)], "No label")}
}

func showTeamStatement(v *Visit) error {
	selection := append(v.filters("month"), "id", v.id())
	if v.query("format") != "" {
		return v.download("teams.statement", append(selection, "format", "csv")...)
	}
	statement := get[reports.TeamStatement](v, "teams.statement", selection...)
	account := get[identity.Account](v, "accounts.get", "id", statement.AccountID)
	if v.failure != nil {
		return v.failure
	}
	return v.Render(statement.TeamName+", "+monthName(statement.Month), struct {
		reports.TeamStatement
		Months []choice
	}{statement, monthsSince(account.CreatedAt)})
}
