package identity

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/identity/accounts"
	"github.com/toolbooth/toolbooth/internal/ops"
)

// limitNewKey gives a member's key the account's defaults, and holds a key that a member makes to its ceilings.
func limitNewKey(ctx context.Context, call *ops.Call, in *createKeyInput, key *accounts.Key) (limit billing.Limit, err error) {
	if key.MemberID == uuid.Nil {
		return in.limitFrom(limit)
	}
	account, err := accounts.GetAccount(ctx, call.DB, key.AccountID)
	if err != nil {
		return limit, err
	}
	defaults := account.KeyDefaults.Or(account.KeyCeilings)
	if !in.MaxRun.Given {
		key.MaxRun = defaults.MaxRun
	}
	if !in.ApproveAbove.Given {
		key.ApproveAbove = defaults.ApproveAbove
	}
	limit, err = in.limitFrom(billing.Limit{Amount: defaults.SpendLimit, Period: defaults.Period})
	if err != nil || !accounts.IsBound(call.Caller) {
		return limit, err
	}
	key.Imposed = &accounts.Imposed{}
	return limit, key.Limits(limit).CheckCeilings(account.KeyCeilings)
}

// limitKeyChange refuses what a member may not do to their key, or notes what somebody above them has set.
func limitKeyChange(ctx context.Context, call *ops.Call, in *updateKeyInput, key, before *accounts.Key) error {
	limitBefore, noBudget := limitOf(ctx, call, key.ID)
	limit, badLimit := in.limitFrom(limitBefore)
	if err := cmp.Or(noBudget, badLimit); err != nil {
		return err
	}
	before.SettleImposed(limitBefore)
	key.Imposed = before.Imposed
	if !accounts.IsBound(call.Caller) {
		in.impose(key.Imposed, key.Limits(limit))
		return nil
	}
	account, err := accounts.GetAccount(ctx, call.DB, key.AccountID)
	if err != nil {
		return err
	}
	return key.CheckOwnChange(before, key.Limits(limit), before.Limits(limitBefore), account.KeyCeilings)
}

func (in *updateKeyInput) impose(imposed *accounts.Imposed, limits accounts.KeyLimits) {
	if in.SpendLimit != (SpendLimit{}) {
		imposed.SpendLimit = limits.SpendLimit
		imposed.Period = limits.Period
	}
	in.MaxRun.Apply(&imposed.MaxRun)
	in.ApproveAbove.Apply(&imposed.ApproveAbove)
	for term, given := range map[string]bool{
		"scopes": in.Scopes != nil, "tools": in.Tools != nil, "browser_approve": in.BrowserApprove != nil,
		"expires_at": in.ExpiresAt.Given, "labels": in.Labels != nil, accounts.TeamTerm: in.TeamID.Given,
	} {
		if given {
			imposed.Add(term)
		}
	}
}
