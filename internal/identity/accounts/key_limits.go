package accounts

import (
	"cmp"
	"fmt"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/ops"
)

// KeyLimits are a key's limits on spending. A nil amount is no limit.
type KeyLimits struct {
	SpendLimit   *usd.Amount    `json:"spend_limit_usd,omitempty"`
	Period       billing.Period `json:"limit_period,omitempty" enum:"total,daily,weekly,monthly" doc:"Default total."`
	MaxRun       *usd.Amount    `json:"max_run_usd,omitempty"`
	ApproveAbove *usd.Amount    `json:"approve_above_usd,omitempty"`
}

// Limits are the key's, given that of its budget.
func (k *Key) Limits(limit billing.Limit) KeyLimits {
	return KeyLimits{SpendLimit: limit.Amount, Period: limit.Period, MaxRun: k.MaxRun, ApproveAbove: k.ApproveAbove}
}

// Check refuses a negative amount in the field of that name.
func (l KeyLimits) Check(field string) error {
	return cmp.Or(
		ops.CheckNotNegative(field+".spend_limit_usd", l.SpendLimit),
		ops.CheckNotNegative(field+".max_run_usd", l.MaxRun),
		ops.CheckNotNegative(field+".approve_above_usd", l.ApproveAbove),
	)
}

// Normalized has a period exactly if it has a spend limit.
func (l KeyLimits) Normalized() KeyLimits {
	if l.Period = l.period(); l.SpendLimit == nil {
		l.Period = ""
	}
	return l
}

// Or takes from the others each limit that is not set.
func (l KeyLimits) Or(others KeyLimits) KeyLimits {
	if l.SpendLimit == nil {
		l.SpendLimit = others.SpendLimit
		l.Period = others.Period
	}
	l.MaxRun = cmp.Or(l.MaxRun, others.MaxRun)
	l.ApproveAbove = cmp.Or(l.ApproveAbove, others.ApproveAbove)
	return l
}

// Bound describes a limit by its argument, and in words for people.
type Bound struct{ Argument, Words string }

// Exceeds gives a bound that the limits do not keep, or nil if they keep all.
func (l KeyLimits) Exceeds(bound KeyLimits) *Bound {
	switch {
	case l.spendsMoreThan(bound):
		return &Bound{
			Argument: fmt.Sprintf("a spend_limit_usd of %s with limit_period %s", bound.SpendLimit.Dollars(), bound.period()),
			Words:    fmt.Sprintf("a %s spend limit of %s", bound.period(), bound.SpendLimit.Dollars()),
		}
	case above(l.MaxRun, bound.MaxRun):
		most := bound.MaxRun.Dollars()
		return &Bound{Argument: "a max_run_usd of " + most, Words: "a limit of " + most + " on one run"}
	case above(l.ApproveAbove, bound.ApproveAbove):
		most := bound.ApproveAbove.Dollars()
		return &Bound{Argument: "an approve_above_usd of " + most, Words: "a limit of " + most + " on a run without approval"}
	}
	return nil
}

func (l KeyLimits) period() billing.Period { return cmp.Or(l.Period, billing.Total) }

// spendsMoreThan allows another period only if it always contains the bound's. A week can straddle two months.
func (l KeyLimits) spendsMoreThan(bound KeyLimits) bool {
	contains := l.period() == bound.period() || l.period() == billing.Total || bound.period() == billing.Daily
	return bound.SpendLimit != nil && (above(l.SpendLimit, bound.SpendLimit) || !contains)
}

// loosenedSince keeps those of the bounds that concern a limit which is now looser than before.
func (l KeyLimits) loosenedSince(before, bounds KeyLimits) KeyLimits {
	if !l.spendsMoreThan(before) {
		bounds.SpendLimit = nil
	}
	if !above(l.MaxRun, before.MaxRun) {
		bounds.MaxRun = nil
	}
	if !above(l.ApproveAbove, before.ApproveAbove) {
		bounds.ApproveAbove = nil
	}
	return bounds
}
