package reports

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// Provider is where one provider's cost stands.
type Provider struct {
	ID        string      `json:"id" doc:"Its name, such as apify."`
	CostToday usd.Amount  `json:"cost_today_usd" doc:"Runs in progress included."`
	DailyCap  *usd.Amount `json:"daily_cap_usd"`
}

// Providers lists those that are named, are servers with a cost, have a cap, or have cost something today.
func Providers(ctx context.Context, db postgres.DB, now time.Time, named []string) ([]Provider, error) {
	return postgres.Select(ctx, db, pgx.RowToStructByPos[Provider], `
		SELECT provider, sum(cost), max(cap) FROM (
			SELECT provider, cost_usd AS cost, NULL::numeric AS cap FROM spend_days WHERE day = $1
			UNION ALL SELECT provider, cost_usd, NULL FROM open_runs WHERE created_at >= $1
			UNION ALL SELECT provider, 0, limit_usd FROM budgets WHERE kind = 'provider'
			UNION ALL SELECT 'server:' || name, 0, NULL FROM servers
				WHERE cost_usd > 0 OR id IN (SELECT server_id FROM server_tools WHERE cost_usd > 0)
			UNION ALL SELECT unnest($2::text[]), 0, NULL) known
		WHERE provider <> '' GROUP BY provider ORDER BY provider`, now.UTC().Truncate(oneDay), named)
}
