package identity

import (
	"context"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// Terms changes what an account is billed by.
type Terms interface {
	// SetPlan takes a plan's id or name, or "" for none.
	SetPlan(ctx context.Context, db postgres.DB, account uuid.UUID, plan string) error
	SetCreditLimit(ctx context.Context, db postgres.DB, account uuid.UUID, limit usd.Amount) error
}

// accountTerms are the operator's to set.
type accountTerms struct {
	CreditLimit ops.Clearable[usd.Amount] `json:"credit_limit_usd,omitzero" doc:"Operator only. How far below zero the balance may go. Default 0."`
	PlanID      ops.Clearable[string]     `json:"plan_id,omitzero" doc:"Operator only. A plan's id or name, or null for none. Prices change at once. If the month already has a plan, its fee, included amount and discounts stay until it ends."`
}

func (a accountTerms) given() bool { return a.CreditLimit.Given || a.PlanID.Given }

func (a accountTerms) storeTerms(ctx context.Context, db postgres.DB, terms Terms, account uuid.UUID) error {
	if a.CreditLimit.Given {
		var limit usd.Amount
		ops.Apply(&limit, a.CreditLimit.Value)
		if err := terms.SetCreditLimit(ctx, db, account, limit); err != nil {
			return err
		}
	}
	if !a.PlanID.Given {
		return nil
	}
	var plan string
	ops.Apply(&plan, a.PlanID.Value)
	return terms.SetPlan(ctx, db, account, plan)
}
