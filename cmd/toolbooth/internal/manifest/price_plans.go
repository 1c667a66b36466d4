package manifest

import (
	"context"
	"slices"

	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/finance/plans"
	"github.com/toolbooth/toolbooth/internal/gateway"
	"github.com/toolbooth/toolbooth/internal/ops"
)

// pricePlan is an entry of plans, which are what accounts pay by.
type pricePlan struct {
	Name      string          `json:"name"`
	Fee       usd.Amount      `json:"monthly_fee_usd,omitzero"`
	Included  usd.Amount      `json:"included_usd,omitzero"`
	Markup    usd.Percent     `json:"markup_percent,omitzero"`
	Prices    []ops.OwnPrice  `json:"prices,omitempty"`
	Discounts plans.Discounts `json:"volume_discounts,omitempty"`
}

func (p pricePlan) label() string { return p.Name }
func (p pricePlan) key() string   { return fold(p.Name) }

func pricePlanOf(view plans.Plan) stored[pricePlan] {
	return stored[pricePlan]{id: view.ID, entry: pricePlan{
		Name: view.Name, Fee: view.Fee, Included: view.Included, Markup: view.Markup, Prices: view.Prices, Discounts: view.Discounts,
	}}
}

func pricePlanRequest(p pricePlan) any {
	return struct {
		plans.Terms
		ops.Pricing
	}{
		plans.Terms{Name: p.Name, Fee: p.Fee, Included: p.Included, Discounts: append(plans.Discounts{}, p.Discounts...)},
		ops.Pricing{Markup: p.Markup, Prices: append([]ops.OwnPrice{}, p.Prices...)},
	}
}

func (s *scope) planPricePlans(wanted []pricePlan) {
	reconcile(s, "/plans", kind[pricePlan]{
		noun: "plan", removePath: "/v1/plans",
		tidy: func(at place, want *pricePlan) {
			s.tidyText(at.in("name"), &want.Name, 1, 200)
			whole := plans.Plan{
				Terms:   plans.Terms{Name: want.Name, Fee: want.Fee, Included: want.Included, Discounts: want.Discounts},
				Pricing: ops.Pricing{Markup: want.Markup, Prices: want.Prices},
			}
			s.refuseIf(at, whole.Tidy())
			want.Discounts = whole.Discounts
		},
		check: func(at place, want, have *pricePlan) {
			for i, own := range want.Prices {
				kept := have != nil && slices.ContainsFunc(have.Prices, func(old ops.OwnPrice) bool { return old.Tool == own.Tool })
				if !kept && !s.maySell(own.Tool) {
					s.refuse(at.in("prices").in(i), "%.100q matches no tool in the catalog or on the operator's servers. "+
						"`toolbooth tools status` lists the catalog's ids.", own.Tool)
				}
			}
		},
		write: func(ctx context.Context, _ place, want pricePlan, have *stored[pricePlan]) error {
			_, err := save(ctx, s, "/v1/plans", want, have, pricePlanRequest)
			return err
		},
	}, wanted, s.pricePlans)
	if s.Prune {
		s.pricePlans = nil
	}
	for _, want := range slices.Backward(wanted) {
		s.pricePlans = slices.Insert(s.pricePlans, 0, stored[pricePlan]{entry: want})
	}
}

func (s *scope) maySell(tools string) bool {
	entry := pattern{scope: s, text: tools}
	own := slices.DeleteFunc(slices.Clone(s.allServers), func(server gateway.ServerInfo) bool { return server.AccountID != "" })
	return slices.ContainsFunc(s.prices, func(tool stored[price]) bool { return entry.matches(tool.id) }) || entry.mayMatchAt(own)
}

// tidyPlanName spells the name of an account's plan as the plan does.
func (p *Plan) tidyPlanName(at place, name *string) {
	found := slices.IndexFunc(p.pricePlans, func(have stored[pricePlan]) bool { return have.entry.key() == fold(*name) })
	if found >= 0 {
		*name = p.pricePlans[found].entry.Name
	} else if *name != "" {
		p.refuse(at, "There is no plan %.100q in the file. Add it to plans, or correct the name.", *name)
	}
}
