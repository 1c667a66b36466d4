package reports

import (
	"context"
	"log/slog"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/store/outbox"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

const (
	overrunInterval = time.Hour
	// minOverrunBasis keeps a first day's burst from raising an alarm.
	minOverrunBasis = 3 * oneDay
)

// WatchForOverruns announces the weekly and monthly limits that are on course to be reached early, until ctx ends.
// Any number of nodes may run it.
func WatchForOverruns(ctx context.Context, pool *pgxpool.Pool) {
	for {
		if err := announceOverruns(ctx, pool, time.Now().UTC()); err != nil && ctx.Err() == nil {
			slog.Warn("cannot look for projected overruns; will try again in an hour", "error", err)
		}
		if pause.For(ctx, overrunInterval) != nil {
			return
		}
	}
}

// announceOverruns looks only at accounts with such a limit over a key that has spent lately.
func announceOverruns(ctx context.Context, pool *pgxpool.Pool, now time.Time) error {
	accounts, err := postgres.Select(ctx, pool, pgx.RowTo[uuid.UUID], `
		SELECT DISTINCT k.account_id FROM keys k CROSS JOIN unnest(k.budget_ids) AS link JOIN budgets b ON b.id = link
		WHERE k.id IN (SELECT key_id FROM spend_days WHERE day >= $1) AND b.limit_usd IS NOT NULL AND b.limit_period IN ($2, $3)`,
		now.Truncate(oneDay).Add(-minOverrunBasis), string(billing.Weekly), string(billing.Monthly))
	if err != nil {
		return err
	}
	for _, account := range accounts {
		forecast, err := forecastAll(ctx, pool, account, now)
		if err != nil {
			return err
		}
		for _, line := range forecast.Limits {
			if !line.isOverrun() {
				continue
			}
			err := postgres.Transact(ctx, pool, func(db postgres.DB) error { return line.announceOnce(ctx, db, account, now) })
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (l LimitForecast) isOverrun() bool {
	return (l.Period == billing.Weekly || l.Period == billing.Monthly) && l.ReachedOn != nil && l.basis >= minOverrunBasis
}

// announceOnce says nothing of a limit that has been announced as reached.
func (l LimitForecast) announceOnce(ctx context.Context, db postgres.DB, account uuid.UUID, now time.Time) error {
	noted, err := db.Exec(ctx, `
		INSERT INTO projected_overruns AS known (budget_id, period_start, limit_usd)
		SELECT id, $2, $3 FROM budgets WHERE id = $1 AND (alerted < 100 OR day < $2)
		ON CONFLICT (budget_id) DO UPDATE SET period_start = $2, limit_usd = $3 WHERE known.period_start < $2 OR known.limit_usd <> $3`,
		l.budget, PeriodOf(l.Period, now).From, l.Limit)
	if err != nil || noted.RowsAffected() == 0 {
		return err
	}
	return outbox.Store(ctx, db, now, outbox.Event{Type: outbox.LimitProjected, Account: account, Subject: l.budget, Data: outbox.Data{
		Spent: &l.Spent, Limit: &l.Limit, Period: string(l.Period), Projected: l.Projected, ReachedOn: *l.ReachedOn,
	}})
}
