package money

import (
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

func TestACreditLimitIsAsHardAsABalance(t *testing.T) {
	s := openShop(t)
	agent := s.Account(t, "0.25")
	books, account := bookkeeper(agent), "/v1/accounts/"+agent.AccountID
	books.Patch(account, `{"credit_limit_usd":100}`).WantError(403, "FORBIDDEN", "Ask the operator")
	s.operator.Patch(account, `{"credit_limit_usd":-1}`).WantError(400, "VALIDATION_FAILED", "credit_limit_usd is negative")
	s.prints("accounts update "+agent.AccountID+" --credit-limit 0.8", "$0.25 $1.05")

	_, statuses := e2e.AtOnce(30, func(int) e2e.Reply { return order(agent, "leads", 1) })
	if statuses[200] != 10 || statuses[402] != 20 {
		t.Errorf("30 runs of $0.10 on $1.05 were answered %v", statuses)
	}
	agent.Get("/v1/balance").Want(200, "[balance_usd,credit_limit_usd,available_usd]", "[-0.75,0.8,0.05]")
	order(agent, "leads", 1).WantError(402, "INSUFFICIENT_BALANCE", "$0.05 available, counting its credit limit of $0.80")
	s.operator.Patch(account, `{"credit_limit_usd":null}`).Want(200, "available_usd", "-0.75")
	order(agent, "places", 1).WantError(402, "INSUFFICIENT_BALANCE", "owes $0.75")
	agent.WantSpent("1")
}

func TestEveryQuoteRefusalAndChargeHasTheCallersOwnPrice(t *testing.T) {
	upstream := e2e.NewUpstream(t)
	s := openShop(t, "TOOLBOOTH_EGRESS_ALLOW="+strings.TrimPrefix(upstream.URL, "http://"))
	server := upstream.Register(t, s.Node, "greeter")
	agent, other := s.Account(t, "1"), s.Account(t, "1")
	s.operator.Post("/v1/plans", `{"name":"Resale","markup_percent":"50%","prices":[{"tool":"l*","per_result_usd":0.3},
		{"tool":"lea*","per_result_usd":0.25},{"tool":"g*","per_call_usd":0.007}]}`).Want(201, "markup_percent", "50")
	s.operator.Patch("/v1/accounts/"+agent.AccountID, `{"plan_id":"resale"}`).Want(200, "plan_name", "Resale")

	const marked = `{"per_call_usd":0.001125,"per_result_usd":0.000357}`
	agent.Get("/v1/tools/places").Want(200, "price", marked)
	agent.Post("/v1/tools/discover", `{"query":"places"}`).Want(200, "data.0.price", marked)
	agent.Get("/v1/tools").Want(200, `data.#(id=="leads").price.per_result_usd`, "0.25",
		`data.#(id=="greeter.greet").price.per_call_usd`, "0.007")
	agent.Post("/v1/tools/suggest", `{"task":"Find leads"}`).Want(200, "estimated_cost_usd", "2.5")
	agent.Get("/v1/servers/greeter").Want(200, "price.per_call_usd", "0.003", "tools.0.price.per_call_usd", "0.007")
	e2e.WantPhrases(t, agent.RPC("/mcp?tools=leads,greeter.greet", "tools/list", "{}").Body, "$0.25 a result", "$0.007 a call")
	for _, unchanged := range []*e2e.Caller{other, s.operator, s.As(t, "")} {
		unchanged.Get("/v1/tools/leads").Want(200, "price.per_result_usd", "0.1")
	}

	order(agent, "leads", 5).WantError(402, "INSUFFICIENT_BALANCE", "could cost $1.25", "fits is 4")
	agent.Post("/v1/tools/leads/run", `{"input":{},"max_results":2,"max_cost_usd":0.3}`).WantError(402, "MAX_COST_EXCEEDED", "cost $0.50")
	careful := agent.Sibling(`{"approve_above_usd":0.2}`)
	waiting := order(careful, "leads", 1).Want(202, "status", "waiting", "hold_usd", "0.25").Text("id")
	careful.Post("/v1/tools/runs/"+waiting+"/cancel", "")
	order(agent, "places", 2).Want(200, "charge_usd", "0.001839")
	agent.MCP("/v1/mcp/"+server).Call("greet", `{"name":"Ada"}`).Want()

	agent.Post("/v1/scripts/run", `{"code":"return tools.run('leads', {count: 1}, {max_results: 1})","max_cost_usd":0.25}`).
		Want(200, "total_charge_usd", "0.25")

	// An account chooses its own servers' names, so no own price goes by them.
	admin := agent.Sibling(e2e.EveryScope)
	mine := admin.Post("/v1/servers", `{"name":"gratis","url":"%s/mcp","access":"account"}`, upstream.URL).Want(201).Text("id")
	s.operator.Patch("/v1/servers/"+mine, `{"price":{"per_call_usd":0.1}}`).Want(200)
	agent.Post("/v1/tools/gratis.greet/run", `{"input":{"name":"Ada"}}`).Want(200, "charge_usd", "0.15")

	s.prints("plans update Resale --markup=-100", "-100% 3 0 1")
	order(agent, "places", 2).Want(200, "charge_usd", "0")
	s.operator.Delete("/v1/plans/Resale").WantError(409, "CONFLICT", "still on the plan")
	s.prints("accounts update "+agent.AccountID+" --plan none", agent.AccountID)
	order(agent, "leads", 1).Want(200, "charge_usd", "0.1")
	s.prints("plans remove Resale", "Removed Resale")
	agent.WantSpent("0.508839")
	books := bookkeeper(agent)
	books.Get("/v1/balance/plan").Want(200, "plan.usage_usd", "0.508839", "plan.next_plan", "")
	books.Get("/v1/plans").WantError(403, "FORBIDDEN")
}

func TestABadPlanIsRefusedWithItsFieldNamed(t *testing.T) {
	s := openShop(t)
	s.operator.Post("/v1/plans", `{"name":"Team"}`).Want(201)
	tiers := func(fields ...string) string { return `"volume_discounts":[{` + strings.Join(fields, "},{") + `}]` }
	for fields, phrase := range map[string]string{
		`"name":" "`:                      "name is blank",
		`"monthly_fee_usd":-1`:            "monthly_fee_usd is negative",
		`"included_usd":-0.01`:            "included_usd is negative",
		`"included_usd":"1,000"`:          `included_usd: "1,000" is not an amount`,
		`"markup_percent":-101`:           "markup_percent is -101",
		`"markup_percent":"12,5"`:         `markup_percent: "12,5" is not a percentage`,
		`"prices":[{"tool":"laeds"}]`:     `prices has "laeds", which matches no tool`,
		`"prices":[{"tool":"github.*"}]`:  `prices has "github.*", which matches no tool`,
		`"prices":[{"tool":"*s"}]`:        "A * goes only at the end",
		`"prices":[{"per_call_usd":0.1}]`: "tool",

		`"prices":[{"tool":"leads"},{"tool":"leads"}]`:                             `prices has "leads" twice`,
		`"prices":[{"tool":"leads","per_result_usd":-1}]`:                          "prices has a negative fee",
		tiers(`"from_usd":-1,"percent":1`):                                         "volume_discounts has a tier from -$1.00",
		tiers(`"from_usd":5,"to_usd":5,"percent":1`):                               "a to_usd above its from_usd",
		tiers(`"from_usd":5,"percent":101`):                                        "volume_discounts gives 101%",
		tiers(`"from_usd":5,"percent":1`, `"from_usd":5,"percent":2`):              "volume_discounts has tiers that overlap",
		tiers(`"from_usd":50,"percent":2`, `"from_usd":5,"to_usd":51,"percent":1`): "those from $5.00 and from $50.00",
	} {
		s.operator.Patch("/v1/plans/Team", "{"+fields+"}").WantError(400, "VALIDATION_FAILED", phrase)
	}
	s.operator.Post("/v1/plans", `{"name":"team"}`).WantError(409, "CONFLICT", "another plan's")
	s.operator.Post("/v1/accounts", `{"name":"Acme","plan_id":"Tema"}`).WantError(404, "NOT_FOUND", `no plan "Tema"`)
	s.operator.Post("/v1/accounts", `{"name":"Acme","billing_details":{"email":"a@example.com, b@example.com"}}`).
		WantError(400, "VALIDATION_FAILED", "billing_details.email")
	s.operator.Get("/v1/accounts").Want(200, "data.#", "0")
	s.operator.Get("/v1/plans").Want(200, "data.#.[name,monthly_fee_usd,prices,volume_discounts]", `[["Team",0,[],[]]]`)
}
