package identity

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/identity/accounts"
	"github.com/toolbooth/toolbooth/internal/ops"
)

// Account is an account with its money. Spent and held count within its limit's period.
type Account struct {
	ID                 string                  `json:"id"`
	Name               string                  `json:"name"`
	MaxConcurrentRuns  int                     `json:"max_concurrent_runs"`
	RateLimitPerMinute int                     `json:"rate_limit_per_minute"`
	Disabled           bool                    `json:"disabled"`
	Balance            usd.Amount              `json:"balance_usd"`
	Available          usd.Amount              `json:"available_usd"`
	CreditLimit        usd.Amount              `json:"credit_limit_usd" doc:"How far below zero the balance may go. available_usd counts it."`
	PlanID             string                  `json:"plan_id,omitempty"`
	PlanName           string                  `json:"plan_name,omitempty"`
	BillingDetails     accounts.BillingDetails `json:"billing_details"`
	billing.Usage
	KeyDefaults   accounts.KeyLimits `json:"key_defaults"`
	KeyCeilings   accounts.KeyLimits `json:"key_ceilings"`
	RetentionDays *int               `json:"retention_days"`
	CreatedAt     time.Time          `json:"created_at"`
}

type accountCaps struct {
	MaxConcurrentRuns  *int  `json:"max_concurrent_runs,omitempty" minimum:"0" maximum:"1000000" doc:"Operator only. Default 10; 0 for no cap."`
	RateLimitPerMinute *int  `json:"rate_limit_per_minute,omitempty" minimum:"0" maximum:"1000000000" doc:"Operator only. For each key; default 3000, 0 for none."`
	Disabled           *bool `json:"disabled,omitempty" doc:"Operator only. A disabled account's keys are refused."`
}

func (c accountCaps) applyCaps(account *accounts.Account) {
	ops.Apply(&account.MaxConcurrentRuns, c.MaxConcurrentRuns)
	ops.Apply(&account.RateLimitPerMinute, c.RateLimitPerMinute)
	ops.Apply(&account.Disabled, c.Disabled)
}

// accountPolicy is what an account decides for itself.
type accountPolicy struct {
	KeyDefaults    *accounts.KeyLimits      `json:"key_defaults,omitempty" doc:"The limits that a member's new key gets. Replaced whole; {} for none."`
	KeyCeilings    *accounts.KeyLimits      `json:"key_ceilings,omitempty" doc:"The most that a member may ask for a key. Replaced whole; {} for none."`
	RetentionDays  ops.Clearable[int]       `json:"retention_days,omitzero" doc:"How long inputs and results are kept, if that is less than the server keeps them."`
	BillingDetails *accounts.BillingDetails `json:"billing_details,omitempty" doc:"The buyer on new invoices, which are mailed to its email if it has one. Replaced whole."`
}

const maxRetentionDays = 3650

func (p accountPolicy) applyPolicy(account *accounts.Account) error {
	account.KeyDefaults = cmp.Or(p.KeyDefaults, &account.KeyDefaults).Normalized()
	account.KeyCeilings = cmp.Or(p.KeyCeilings, &account.KeyCeilings).Normalized()
	ops.Apply(&account.BillingDetails, p.BillingDetails)
	p.RetentionDays.Apply(&account.RetentionDays)
	if days := account.RetentionDays; days != nil && (*days < 1 || *days > maxRetentionDays) {
		return fault.Invalid("retention_days is %d. Give from 1 to %d, or null for the server's own.", *days, maxRetentionDays).
			ForPeople("retention_days", "Give from 1 to %d, or leave it empty.", maxRetentionDays)
	}
	if passed := account.KeyDefaults.Or(account.KeyCeilings).Exceeds(account.KeyCeilings); passed != nil {
		return fault.Invalid("key_defaults go past key_ceilings, which allow %s. Lower the one, or raise the other.", passed.Argument).
			ForPeople("", "The defaults go past the most that a member may ask: %s. Lower the one, or raise the other.", passed.Words)
	}
	return cmp.Or(account.KeyDefaults.Check("key_defaults"), account.KeyCeilings.Check("key_ceilings"),
		account.BillingDetails.Check("billing_details.email"))
}

type createAccountInput struct {
	Name string `json:"name" minLength:"1" maxLength:"200"`
	accountTerms
	accountPolicy
	accountCaps
	SpendLimit
}

type updateAccountInput struct {
	ops.ByID
	Name *string `json:"name,omitempty" minLength:"1" maxLength:"200" doc:"Operator only."`
	accountTerms
	accountPolicy
	accountCaps
	SpendLimit
}

func (t operations) addAccounts() {
	readsMoney := func(caller *ops.Principal) bool { return caller.Has(ops.ScopeReports) || caller.IsPerson() }
	ops.Edit(t.Table, ops.Operation{
		ID: "accounts.create", Route: "POST /v1/accounts", Access: ops.OperatorOnly, Creates: true,
		Description: "Open an account with an empty balance. Then give it credit and a key.",
	}, t.createAccount)
	ops.Read(t.Table, ops.Operation{
		ID: "accounts.list", Route: "GET /v1/accounts", Access: ops.Needs(ops.ScopeAccount), AlsoAllows: readsMoney,
		Description: "List accounts with their balances and limits: all for the operator, and your own otherwise.",
	}, listAccounts)
	ops.Read(t.Table, ops.Operation{
		ID: "accounts.get", Route: "GET /v1/accounts/{id}", Access: ops.Needs(ops.ScopeAccount), AlsoAllows: readsMoney,
		Description: "Read an account's balance, caps and spend limit.",
	}, getAccount)
	ops.Edit(t.Table, ops.Operation{
		ID: "accounts.update", Route: "PATCH /v1/accounts/{id}", Access: ops.Needs(ops.ScopeAccount), Destructive: true,
		Description: "Set an account's spend limit, the limits of its members' keys, its retention and its billing details. " +
			"The operator may also rename it, change its caps, plan and credit limit, and disable it. Fields left out stay as they are.",
	}, t.updateAccount)
}

func showAccounts(ctx context.Context, call *ops.Call, stored ...*accounts.Account) ([]Account, error) {
	standings, err := billing.Standings(ctx, call.DB, time.Now(), ops.Map(stored, func(a *accounts.Account) uuid.UUID { return a.ID })...)
	return ops.Map(stored, func(a *accounts.Account) Account {
		standing := standings[a.ID]
		return Account{
			ID:                 ids.Format(ids.Account, a.ID),
			Name:               a.Name,
			MaxConcurrentRuns:  a.MaxConcurrentRuns,
			RateLimitPerMinute: a.RateLimitPerMinute,
			Disabled:           a.Disabled,
			Balance:            standing.Funds.Balance,
			Available:          standing.Funds.Available,
			CreditLimit:        standing.Funds.CreditLimit,
			PlanID:             a.PlanID,
			PlanName:           a.PlanName,
			BillingDetails:     a.BillingDetails,
			Usage:              standing.Usage,
			KeyDefaults:        a.KeyDefaults,
			KeyCeilings:        a.KeyCeilings,
			RetentionDays:      a.RetentionDays,
			CreatedAt:          a.CreatedAt,
		}
	}), err
}

func showAccount(ctx context.Context, call *ops.Call, id uuid.UUID) (Account, error) {
	stored, err := accounts.GetAccount(ctx, call.DB, id)
	if err != nil {
		return Account{}, err
	}
	shown, err := showAccounts(ctx, call, stored)
	return shown[0], err
}

func (t operations) createAccount(ctx context.Context, call *ops.Call, in *createAccountInput) (Account, error) {
	account := accounts.NewAccount(in.Name)
	in.applyCaps(account)
	limit, err := in.limitFrom(billing.Limit{})
	if err = cmp.Or(err, in.applyPolicy(account)); err == nil {
		err = account.Insert(ctx, call.DB, limit)
	}
	if err == nil {
		err = in.storeTerms(ctx, call.DB, t.terms, account.ID)
	}
	if err != nil {
		return Account{}, err
	}
	call.SetAuditAccount(account.ID)
	return showAccount(ctx, call, account.ID)
}

func listAccounts(ctx context.Context, call *ops.Call, in *ops.Page) (list ops.List[Account], err error) {
	after, err := in.AfterID(ids.Account)
	if err != nil {
		return list, err
	}
	stored, err := accounts.ListAccounts(ctx, call.DB, call.Caller, after, in.FetchLimit())
	if err != nil {
		return list, err
	}
	shown, err := showAccounts(ctx, call, stored...)
	return ops.PageOf(*in, shown, func(account Account) string { return account.ID }), err
}

func getAccount(ctx context.Context, call *ops.Call, in *ops.ByID) (Account, error) {
	id, err := call.Account(ctx, in.ID)
	if err != nil {
		return Account{}, err
	}
	return showAccount(ctx, call, id)
}

func (t operations) updateAccount(ctx context.Context, call *ops.Call, in *updateAccountInput) (Account, error) {
	id, err := call.Account(ctx, in.ID)
	if err != nil {
		return Account{}, err
	}
	if !call.Caller.Operator && (in.Name != nil || in.accountCaps != accountCaps{} || in.accountTerms.given()) {
		return Account{}, fault.New(fault.Forbidden, "An account sets only its own limits, retention_days and billing_details. "+
			"Ask the operator for the rest.")
	}
	if !call.Caller.ActsForAccount() && !isFinance(call.Caller) {
		return Account{}, fault.New(fault.Forbidden, "A team's or a member's key cannot change the account's limit. "+
			"Ask an admin or finance, or use one of the account's own keys.")
	}
	if isFinance(call.Caller) && in.RetentionDays.Given {
		return Account{}, fault.New(fault.Forbidden,
			"The finance role may change only limits on spending. Ask an admin for retention_days.")
	}
	account, err := accounts.LockAccount(ctx, call.DB, id)
	if err != nil {
		return Account{}, err
	}
	previous, err := showAccount(ctx, call, id)
	if err != nil {
		return Account{}, err
	}
	call.SetAuditPrevious(previous)
	ops.Apply(&account.Name, in.Name)
	in.applyCaps(account)
	if err := in.applyPolicy(account); err != nil {
		return Account{}, err
	}
	if err := account.Update(ctx, call.DB); err != nil {
		return Account{}, err
	}
	if err := in.storeLimit(ctx, call, id); err != nil {
		return Account{}, err
	}
	if err := in.storeTerms(ctx, call.DB, t.terms, id); err != nil {
		return Account{}, err
	}
	return showAccount(ctx, call, id)
}
