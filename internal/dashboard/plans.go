package dashboard

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/finance/plans"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/rawjson"
)

func planPages() []page {
	return []page{
		{path: "/app/operator/plans", audience: operators, template: "plans", show: func(v *Visit) error {
			return v.Render("Plans", getPage[plans.Plan](v, "plans.list"))
		}, actions: actions{
			"plans.create": {notice: "The plan is made. Put an account on it on that account's page.", next: "/app/operator/plans/{id}"},
		}},
		{path: "/app/operator/plans/{id}", audience: operators, template: "plan", show: showPlan, actions: actions{
			"plans.update": {notice: "The plan is saved.", next: "/app/operator/plans/{id}"},
			"plans.delete": {notice: "The plan is removed.", next: "/app/operator/plans"},
			"set price":    {instead: changePlan(setPrice)},
			"remove price": {instead: changePlan(removePrice)},
			"add tier":     {instead: changePlan(addTier)},
			"remove tier":  {instead: changePlan(removeTier)},
		}},
	}
}

func showPlan(v *Visit) error {
	plan := get[plans.Plan](v, "plans.get", "id", v.id())
	return v.Render(plan.Name, plan)
}

func (v *Visit) plans() []choice {
	return ops.Map(getAll[plans.Plan](v, "plans.list"), func(plan plans.Plan) choice { return choice{plan.ID, plan.Name} })
}

// planLists are the arguments that a row's form changes. The one that is nil stays as it is.
type planLists struct {
	ID        string          `json:"id"`
	Prices    []ops.OwnPrice  `json:"prices,omitzero"`
	Discounts plans.Discounts `json:"volume_discounts,omitzero"`
}

// changePlan changes one row of a list as that is now, so that an old page loses none of the others.
func changePlan(change func(*Visit, plans.Plan) (planLists, error)) func(*Visit) error {
	return func(v *Visit) error {
		plan, err := try[plans.Plan](v, "plans.get", "id", v.id())
		if err != nil {
			return err
		}
		lists, err := change(v, plan)
		if err != nil {
			return err
		}
		lists.ID = plan.ID
		encoded, _ := json.Marshal(lists) // Every field encodes.
		arguments, _ := rawjson.Parse(encoded)
		saved, err := v.submitArguments(v.Table.Operation("plans.update"), arguments)
		if err != nil {
			return err
		}
		return v.finish(action{notice: "The plan is saved."}, saved)
	}
}

// postedNumber reads a field into an amount or a percentage. An empty one is zero.
func (v *Visit) postedNumber(name string, number interface{ UnmarshalText([]byte) error }) error {
	if err := number.UnmarshalText([]byte(cmp.Or(strings.TrimSpace(v.postValue(name)), "0"))); err != nil {
		return fault.From(err).ForPeople(name, "%s", fault.From(err).Message)
	}
	return nil
}

func removePrice(v *Visit, plan plans.Plan) (planLists, error) {
	tool := v.Table.CatalogID(v.postValue("tool"))
	return planLists{Prices: slices.DeleteFunc(plan.Prices, func(own ops.OwnPrice) bool { return own.Tool == tool })}, nil
}

func setPrice(v *Visit, plan plans.Plan) (planLists, error) {
	lists, _ := removePrice(v, plan)
	own := ops.OwnPrice{Tool: v.postValue("tool")}
	err := cmp.Or(v.postedNumber("per_call_usd", &own.PerCall), v.postedNumber("per_result_usd", &own.PerResult))
	lists.Prices = append(lists.Prices, own)
	return lists, err
}

func removeTier(v *Visit, plan plans.Plan) (planLists, error) {
	var from usd.Amount
	err := v.postedNumber("from_usd", &from)
	return planLists{Discounts: slices.DeleteFunc(plan.Discounts, func(tier plans.Tier) bool { return tier.From.Equal(from) })}, err
}

func addTier(v *Visit, plan plans.Plan) (planLists, error) {
	var tier plans.Tier
	err := cmp.Or(v.postedNumber("from_usd", &tier.From), v.postedNumber("percent", &tier.Percent))
	return planLists{Discounts: append(plan.Discounts, tier)}, err
}
