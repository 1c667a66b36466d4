package identity

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/ops"
)

// SpendLimit is the input that caps an account, a team, a member or a key.
type SpendLimit struct {
	Amount ops.Clearable[usd.Amount] `json:"spend_limit_usd,omitzero" doc:"The most to spend in each period, holds included. Null for no limit."`
	Period billing.Period            `json:"limit_period,omitempty" enum:"total,daily,weekly,monthly" doc:"In UTC; weeks start on Monday. Default total."`
}

// limitFrom is the limit that results from this input.
func (s SpendLimit) limitFrom(current billing.Limit) (billing.Limit, error) {
	s.Amount.Apply(&current.Amount)
	current.Period = cmp.Or(s.Period, current.Period, billing.Total)
	return current, ops.CheckNotNegative("spend_limit_usd", current.Amount)
}

func limitOf(ctx context.Context, call *ops.Call, id uuid.UUID) (billing.Limit, error) {
	standings, err := billing.Standings(ctx, call.DB, time.Now(), id)
	return billing.Limit{Amount: standings[id].Usage.SpendLimit, Period: standings[id].Usage.Period}, err
}

// storeLimit stores the limit of an account, team, member or key that the call has locked.
func (s SpendLimit) storeLimit(ctx context.Context, call *ops.Call, id uuid.UUID) error {
	if s == (SpendLimit{}) {
		return nil
	}
	current, err := limitOf(ctx, call, id)
	if err != nil {
		return err
	}
	limit, err := s.limitFrom(current)
	if err != nil {
		return err
	}
	return billing.SetLimit(ctx, call.DB, id, limit)
}
