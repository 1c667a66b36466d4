package reports

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

const (
	// basisDays is a whole week, so that a weekend counts as much as it should.
	basisDays = 7
	// horizon is how far ahead a day is still named.
	horizon          = 366 * oneDay
	maxForecastLines = 200
)

const forecastMethod = "The rate is the spend of the last 7 days and today, after refunds, divided by that time; " +
	"where spend began later, by the time since that day, and at least one day. It is assumed to hold, and no limit to stop it. " +
	"Plan fees and allowances are left out."

// Forecast is where an account's spend is heading.
type Forecast struct {
	AccountID string          `json:"account_id"`
	Month     string          `json:"month"`
	Spent     usd.Amount      `json:"spent_usd" doc:"This month so far."`
	DailyRate usd.Amount      `json:"daily_rate_usd"`
	Projected usd.Amount      `json:"projected_usd" doc:"For the whole month."`
	FundsEnd  *string         `json:"funds_run_out_on" doc:"The day when the available money would be spent. Null if not within a year."`
	Limits    []LimitForecast `json:"limits" doc:"Up to 200 of the limits with spend in the last 7 days, those that would be reached soonest first."`
	Method    string          `json:"method"`
}

// LimitForecast is where one limit is heading, in its present period.
type LimitForecast struct {
	ID        string         `json:"id"`
	Kind      string         `json:"kind" doc:"account, team, member or key."`
	Name      string         `json:"name"`
	Limit     usd.Amount     `json:"spend_limit_usd"`
	Period    billing.Period `json:"limit_period"`
	Spent     usd.Amount     `json:"spent_usd"`
	DailyRate usd.Amount     `json:"daily_rate_usd"`
	Projected *usd.Amount    `json:"projected_usd" doc:"For the whole period. Null for a total limit."`
	ReachedOn *string        `json:"reached_on" doc:"Today if it is spent already. Null if the period ends first, or if not within a year."`

	budget uuid.UUID
	basis  time.Duration
}

// pace is what has lately counted against one budget.
type pace struct {
	Budget     uuid.UUID
	Kind, Name string
	Spent      usd.Amount
	Since      time.Time
}

func (p pace) basis(now time.Time) time.Duration { return max(now.Sub(p.Since), oneDay) }

func (p pace) over(length time.Duration, now time.Time) usd.Amount {
	return p.Spent.Times(int(length.Seconds())).Over(int(p.basis(now).Seconds()))
}

// dayOfSpending is the day on which that much more would have been spent, or nil if not before the end.
func (p pace) dayOfSpending(amount usd.Amount, now, end time.Time) *string {
	if amount.Sign() <= 0 {
		return new(now.Format(time.DateOnly))
	}
	seconds := amount.Times(int(p.basis(now).Seconds())).Fits(p.Spent)
	if moment := now.Add(time.Duration(seconds) * time.Second); moment.Before(end) {
		return new(moment.Format(time.DateOnly))
	}
	return nil
}

// selectPaces gives the account's budget, and each limited one that can still spend, if they have spent since the given day.
const selectPaces = `
	WITH by_key AS (
		SELECT key_id, key_moves, sum(charge_usd) AS spent, min(day) AS first_day FROM spend_days
		WHERE account_id = $1 AND day >= $2 AND charge_usd > 0 GROUP BY 1, 2
	), by_budget AS (
		SELECT id, sum(spent) AS spent, min(first_day) AS first_day
		FROM (SELECT unnest(budgets_after(k, key_moves)) AS id, spent, first_day FROM by_key JOIN keys k ON k.id = key_id) spread
		GROUP BY id)
	SELECT id, b.kind, coalesce(a.name, t.name, m.email, k.name), spent, CASE WHEN b.spent_total > spent THEN $2 ELSE first_day END
	FROM by_budget JOIN budgets b USING (id)
	LEFT JOIN accounts a USING (id) LEFT JOIN teams t USING (id) LEFT JOIN members m USING (id) LEFT JOIN keys k USING (id)
	WHERE (b.limit_usd IS NOT NULL OR id = $1) AND coalesce(t.removed_at, m.removed_at, k.revoked_at, k.expires_at, 'infinity') > $3`

// ForecastOf reads an account that exists.
func ForecastOf(ctx context.Context, db postgres.DB, account uuid.UUID, now time.Time) (Forecast, error) {
	f, err := forecastAll(ctx, db, account, now.UTC())
	f.Limits = f.Limits[:min(len(f.Limits), maxForecastLines)]
	return f, err
}

func forecastAll(ctx context.Context, db postgres.DB, account uuid.UUID, now time.Time) (Forecast, error) {
	month := MonthOf(now)
	f := Forecast{
		AccountID: ids.Format(ids.Account, account), Month: month.From.Format(monthLayout),
		Limits: []LimitForecast{}, Method: forecastMethod,
	}
	err := db.QueryRow(ctx, `SELECT coalesce(sum(charge_usd), 0) FROM spend_days WHERE account_id = $1 AND day >= $2`,
		account, month.From).Scan(&f.Spent)
	if err != nil {
		return f, err
	}
	f.Projected = f.Spent
	since := now.Truncate(oneDay).Add(-basisDays * oneDay)
	paces, err := postgres.Select(ctx, db, pgx.RowToStructByPos[pace], selectPaces, account, since, now)
	if err != nil {
		return f, err
	}
	standings, err := billing.Standings(ctx, db, now, postgres.Column(paces, func(p pace) uuid.UUID { return p.Budget })...)
	for _, each := range paces {
		standing := standings[each.Budget]
		if each.Budget == account {
			f.DailyRate = each.over(oneDay, now)
			f.Projected = f.Spent.Add(each.over(month.To.Sub(now), now))
			// Holds are spend that the rate already expects.
			f.FundsEnd = each.dayOfSpending(standing.Funds.Available.Add(standing.Funds.Held), now, now.Add(horizon))
		}
		if standing.Usage.SpendLimit != nil {
			f.Limits = append(f.Limits, each.against(standing.Usage, now))
		}
	}
	slices.SortFunc(f.Limits, func(a, b LimitForecast) int {
		never := new("never") // It sorts after any day.
		return cmp.Or(cmp.Compare(*cmp.Or(a.ReachedOn, never), *cmp.Or(b.ReachedOn, never)), b.Spent.Cmp(a.Spent), cmp.Compare(a.ID, b.ID))
	})
	return f, err
}

var idPrefixes = map[string]string{"account": ids.Account, "team": ids.Team, "member": ids.Member, "key": ids.Key}

func (p pace) against(usage billing.Usage, now time.Time) LimitForecast {
	line := LimitForecast{
		ID: ids.Format(idPrefixes[p.Kind], p.Budget), Kind: p.Kind, Name: p.Name,
		Limit: *usage.SpendLimit, Period: usage.Period, Spent: usage.Spent, DailyRate: p.over(oneDay, now),
		budget: p.Budget, basis: p.basis(now),
	}
	end := now.Add(horizon)
	if usage.Period != billing.Total {
		end = PeriodOf(usage.Period, now).To
		line.Projected = new(usage.Spent.Add(p.over(end.Sub(now), now)))
	}
	line.ReachedOn = p.dayOfSpending(line.Limit.Sub(usage.Spent), now, end)
	return line
}
