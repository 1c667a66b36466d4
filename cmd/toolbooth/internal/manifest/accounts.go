package manifest

import (
	"cmp"
	"context"
	"slices"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/identity/accounts"
)

var usualAccount = accounts.NewAccount("")

type account struct {
	Name string `json:"name"`
	limit
	KeyDefaults        accounts.KeyLimits      `json:"key_defaults,omitzero"`
	KeyCeilings        accounts.KeyLimits      `json:"key_ceilings,omitzero"`
	RetentionDays      *int                    `json:"retention_days,omitempty"`
	MaxConcurrentRuns  *int                    `json:"max_concurrent_runs,omitempty"`
	RateLimitPerMinute *int                    `json:"rate_limit_per_minute,omitempty"`
	Disabled           bool                    `json:"disabled,omitempty"`
	Plan               string                  `json:"plan,omitempty"`
	CreditLimit        usd.Amount              `json:"credit_limit_usd,omitzero"`
	BillingDetails     accounts.BillingDetails `json:"billing_details,omitzero"`
	holdings
}

func (a account) label() string { return a.Name }
func (a account) key() string   { return fold(a.Name) }

// holdings are the lists under an account.
type holdings struct {
	Teams   []team   `json:"teams,omitempty"`
	Members []member `json:"members,omitempty"`
	offering
	Rules    []rule    `json:"rules,omitempty"`
	Webhooks []webhook `json:"webhooks,omitempty"`
}

type limit struct {
	SpendLimit *usd.Amount    `json:"spend_limit_usd,omitempty"`
	Period     billing.Period `json:"limit_period,omitempty"`
}

type limitRequest struct {
	SpendLimit *usd.Amount    `json:"spend_limit_usd"`
	Period     billing.Period `json:"limit_period"`
}

func (l limit) request() limitRequest {
	return limitRequest{l.SpendLimit, cmp.Or(l.Period, billing.Total)}
}

func (l limit) withoutDefault() limit {
	return limit{l.SpendLimit, unlessDefault(l.Period, billing.Total)}
}

func (p *Plan) checkLimit(at place, l limit) {
	p.checkAmount(at.in("spend_limit_usd"), l.SpendLimit)
	checkChoice(p, at.in("limit_period"), l.Period, billing.Total, billing.Daily, billing.Weekly, billing.Monthly)
}

func (p *Plan) tidyKeyLimits(at place, l *accounts.KeyLimits) {
	p.checkLimit(at, limit{l.SpendLimit, l.Period})
	p.checkAmount(at.in("max_run_usd"), l.MaxRun)
	p.checkAmount(at.in("approve_above_usd"), l.ApproveAbove)
	*l = l.Normalized()
}

type accountView struct {
	ID       string `json:"id"`
	PlanName string `json:"plan_name"`
	account
}

func accountOf(view accountView) stored[account] {
	view.Plan = view.PlanName
	return stored[account]{id: view.ID, entry: view.withoutDefaults()}
}

func (a account) withoutDefaults() account {
	a.limit = a.withoutDefault()
	a.MaxConcurrentRuns = optional(a.MaxConcurrentRuns, usualAccount.MaxConcurrentRuns)
	a.RateLimitPerMinute = optional(a.RateLimitPerMinute, usualAccount.RateLimitPerMinute)
	return a
}

func accountRequest(a account) any {
	return struct {
		Name string `json:"name"`
		limitRequest
		KeyDefaults        accounts.KeyLimits      `json:"key_defaults"`
		KeyCeilings        accounts.KeyLimits      `json:"key_ceilings"`
		RetentionDays      *int                    `json:"retention_days"`
		MaxConcurrentRuns  int                     `json:"max_concurrent_runs"`
		RateLimitPerMinute int                     `json:"rate_limit_per_minute"`
		Disabled           bool                    `json:"disabled"`
		Plan               string                  `json:"plan_id"`
		CreditLimit        usd.Amount              `json:"credit_limit_usd"`
		BillingDetails     accounts.BillingDetails `json:"billing_details"`
	}{
		Name: a.Name, limitRequest: a.request(), KeyDefaults: a.KeyDefaults, KeyCeilings: a.KeyCeilings,
		RetentionDays: a.RetentionDays, Disabled: a.Disabled,
		Plan: a.Plan, CreditLimit: a.CreditLimit, BillingDetails: a.BillingDetails,
		MaxConcurrentRuns:  orDefault(a.MaxConcurrentRuns, usualAccount.MaxConcurrentRuns),
		RateLimitPerMinute: orDefault(a.RateLimitPerMinute, usualAccount.RateLimitPerMinute),
	}
}

// planAccounts leaves alone an account that the file lacks: it has a ledger, and is never removed.
func (p *Plan) planAccounts(ctx context.Context, wanted []account) error {
	byName := map[string][]*stored[account]{}
	for i, have := range p.accounts {
		byName[have.entry.key()] = append(byName[have.entry.key()], &p.accounts[i])
	}
	chosen := func(want account) bool {
		return slices.ContainsFunc(byName[want.key()], func(have *stored[account]) bool { return have.id == p.AccountID })
	}
	if p.AccountID != "" && !slices.ContainsFunc(wanted, chosen) {
		p.refuse("/accounts", "The account that --account names is not among them. Add it, or leave the flag out.")
	}
	seen := map[string]place{}
	for i, want := range wanted {
		if p.AccountID != "" && !chosen(want) {
			continue
		}
		at := place("/accounts").in(i)
		p.tidyText(at.in("name"), &want.Name, 1, 200)
		first, repeated := seen[want.key()]
		seen[want.key()] = at
		var err error
		switch matches := byName[want.key()]; {
		case repeated:
			p.refuse(at, "%.100q is on line %d too. Keep one.", want.Name, p.document.Line(string(first)))
		case len(matches) > 1:
			p.refuse(at.in("name"), "Several accounts have this name. Rename one with `toolbooth accounts update ID --name NAME`.")
		case len(matches) == 1:
			err = p.planAccount(ctx, at, want, matches[0])
		case p.operator:
			err = p.planAccount(ctx, at, want, nil)
		default:
			p.refuse(at.in("name"), "This key manages only %q. The operator opens and renames accounts.", p.accounts[0].entry.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) planAccount(ctx context.Context, at place, want account, have *stored[account]) (err error) {
	s := &scope{Plan: p, name: want.Name}
	wanted := want.holdings
	var existing contents
	if have != nil {
		s.id = have.id
		if existing, err = p.readContents(ctx, s.id, wanted.namesSecrets()); err != nil {
			return err
		}
	}
	want.holdings = holdings{}
	kind[account]{
		noun:  "account",
		check: p.checkAccount,
		write: func(ctx context.Context, _ place, want account, have *stored[account]) (err error) {
			s.id, err = save(ctx, s, "/v1/accounts", want, have, accountRequest)
			return err
		},
	}.plan(s, at, &want, have)
	s.planTeams(at.in("teams"), wanted.Teams, existing.teams)
	s.planMembers(at.in("members"), wanted.Members, existing.members)
	// Rules go before servers, so that no tool is offered without its rule if a later change fails.
	if err := s.planRules(ctx, at.in("rules"), wanted.Rules, existing.rules); err != nil {
		return err
	}
	s.planOffering(at, wanted.offering, existing.storedOffering)
	s.planWebhooks(at.in("webhooks"), wanted.Webhooks, existing.webhooks)
	return nil
}

func (p *Plan) checkAccount(at place, want, have *account) {
	p.checkLimit(at, want.limit)
	p.tidyKeyLimits(at.in("key_defaults"), &want.KeyDefaults)
	p.tidyKeyLimits(at.in("key_ceilings"), &want.KeyCeilings)
	if passed := want.KeyDefaults.Or(want.KeyCeilings).Exceeds(want.KeyCeilings); passed != nil {
		p.refuse(at.in("key_defaults"), "They go past key_ceilings, which allow %s. Lower the one, or raise the other.", passed.Argument)
	}
	p.checkRange(at.in("retention_days"), want.RetentionDays, 1, 3650)
	p.checkRange(at.in("max_concurrent_runs"), want.MaxConcurrentRuns, 0, 1_000_000)
	p.checkRange(at.in("rate_limit_per_minute"), want.RateLimitPerMinute, 0, 1_000_000_000)
	p.checkAmount(at.in("credit_limit_usd"), &want.CreditLimit)
	p.checkBillingDetails(at.in("billing_details"), &want.BillingDetails)
	if p.operator {
		p.tidyPlanName(at.in("plan"), &want.Plan)
	} else {
		want.Name = have.Name
		keepOperators(p, at.in("plan"), &want.Plan, have.Plan)
		keepOperators(p, at.in("credit_limit_usd"), &want.CreditLimit, have.CreditLimit)
		keepOperators(p, at.in("max_concurrent_runs"), &want.MaxConcurrentRuns,
			new(orDefault(have.MaxConcurrentRuns, usualAccount.MaxConcurrentRuns)))
		keepOperators(p, at.in("rate_limit_per_minute"), &want.RateLimitPerMinute,
			new(orDefault(have.RateLimitPerMinute, usualAccount.RateLimitPerMinute)))
		keepOperators(p, at.in("disabled"), &want.Disabled, have.Disabled)
	}
	*want = want.withoutDefaults()
}
