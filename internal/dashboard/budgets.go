package dashboard

import (
	"time"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/finance/reports"
	"github.com/toolbooth/toolbooth/internal/identity"
)

// limitBar shows spend against a limit.
type limitBar struct {
	billing.Usage
	// Share counts holds too, as the limit does.
	Share      int
	Tone, Span string
	// Resets is nil for a limit in total.
	Resets *time.Time
}

func limitOf(usage billing.Usage) limitBar {
	bar := limitBar{Usage: usage}
	bar.Span, bar.Resets = spanOf(usage.Period, time.Now())
	if usage.SpendLimit == nil {
		return bar
	}
	switch bar.Share = share(usage.Spent.Add(usage.Held), *usage.SpendLimit); {
	case bar.Share == 1000, usage.SpendLimit.IsZero():
		bar.Share = 1000
		bar.Tone = "bad"
	case bar.Share >= 800:
		bar.Tone = "warn"
	}
	return bar
}

var periodsInWords = map[billing.Period]string{billing.Daily: "today", billing.Weekly: "this week", billing.Monthly: "this month"}

func spanOf(period billing.Period, now time.Time) (words string, end *time.Time) {
	if words, resets := periodsInWords[period]; resets {
		return words, new(reports.PeriodOf(period, now).To)
	}
	return "in total", nil
}

// budget is that of an account, a team, a member or a key.
type budget struct {
	Label, Link string
	billing.Usage
	// Binds marks the one that leaves a key less than its own limit does, and the least.
	Binds  bool
	parent string
}

// budgets are those that the person may see, by their owners' ids.
type budgets map[string]budget

func (v *Visit) budgets(keys []identity.Key) budgets {
	account := get[identity.Account](v, "accounts.get", "id", v.AccountID)
	all := budgets{account.ID: {Label: "The account", Usage: account.Usage}}
	for _, team := range getAll[identity.Team](v, "teams.list") {
		all[team.ID] = budget{Label: "Team " + team.Name, Link: "/app/teams/" + team.ID, Usage: team.Usage}
	}
	for _, member := range getAll[identity.Member](v, "members.list") {
		all[member.ID] = budget{Label: memberChoice(member).Label, Link: "/app/members/" + member.ID, Usage: member.Usage}
	}
	for _, key := range keys {
		all[key.ID] = budget{Label: "Key " + key.Name, Link: "/app/keys/" + key.ID, Usage: key.Usage, parent: key.ParentID}
	}
	return all
}

// above are the limits that a key's runs must fit besides its own.
func (b budgets) above(key identity.Key) (limits []budget) {
	var owners []string
	for parent := key.ParentID; parent != ""; parent = b[parent].parent {
		owners = append(owners, parent)
	}
	least, tightest := key.Remaining, -1
	for _, owner := range append(owners, key.MemberID, key.TeamID, key.AccountID) {
		each := b[owner]
		if each.Remaining == nil {
			continue
		}
		if least == nil || each.Remaining.Cmp(*least) < 0 {
			least, tightest = each.Remaining, len(limits)
		}
		limits = append(limits, each)
	}
	if tightest >= 0 {
		limits[tightest].Binds = true
	}
	return limits
}
