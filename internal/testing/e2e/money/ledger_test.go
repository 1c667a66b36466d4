package money

import (
	"maps"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

func TestARefundHappensOnceAndGivesTheLimitBack(t *testing.T) {
	s := openShop(t)
	key := s.Account(t, "5").Sibling(`{"name":"capped","spend_limit_usd":0.3}`)
	free := key.Post("/v1/tools/leads/run", `{"input":{"count":0},"max_results":1}`).Want(200).Text("id")
	run := buy(key, "leads", 3)
	order(key, "leads", 1).WantError(402, "SPEND_LIMIT_EXCEEDED")

	bookkeeper(key).Post("/v1/refunds", `{"run_id":%q}`, run).WantError(403, "FORBIDDEN", "operator")
	s.operator.Post("/v1/refunds", `{"run_id":%q,"amount_usd":"0.300000001"}`, run).WantError(400, "VALIDATION_FAILED", "at most $0.30")
	s.operator.Post("/v1/refunds", `{"run_id":%q,"amount_usd":0}`, run).WantError(400, "VALIDATION_FAILED", "above zero")
	s.operator.Post("/v1/refunds", `{"run_id":%q}`, free).WantError(409, "CONFLICT", "not charged")
	s.operator.Post("/v1/refunds", `{"run_id":"12"}`).WantError(404, "NOT_FOUND", "ledger")
	key.WantSpent("0.3")

	_, statuses := e2e.AtOnce(10, func(int) e2e.Reply { return s.operator.Post("/v1/refunds", `{"run_id":%q,"amount_usd":0.1}`, run) })
	if !maps.Equal(statuses, map[int]int{201: 1, 409: 9}) {
		t.Errorf("ten refunds at once were answered %v", statuses)
	}
	key.WantSpent("0.2")
	s.operator.Get("/v1/ledger?run_id="+run).
		Want(200, "data.#.[kind,amount_usd,balance_after_usd]", `[["refund",0.1,4.8],["charge",-0.3,4.7]]`)
	s.prints("ledger refund "+buy(key, "leads", 1)+" --note stale", "refund $0.10 $4.80", "stale")
	key.WantSpent("0.2")
}

func TestAnAdjustmentMovesMoneyOnceAndDebtStopsRuns(t *testing.T) {
	s := openShop(t)
	agent := s.Account(t, "5")
	adjustments := "/v1/accounts/" + agent.AccountID + "/adjustments"
	bookkeeper(agent).Post(adjustments, `{"amount_usd":1}`).WantError(403, "FORBIDDEN", "operator")
	s.operator.Post(adjustments, `{"amount_usd":0}`).WantError(400, "VALIDATION_FAILED", "zero")
	_, statuses := e2e.AtOnce(10, func(int) e2e.Reply { return s.operator.Post(adjustments, `{"amount_usd":-6,"command_id":"bounced"}`) })
	if statuses[201] != 10 {
		t.Errorf("ten repeats at once were answered %v", statuses)
	}
	agent.Get("/v1/balance").Want(200, "balance_usd", "-1")
	order(agent, "places", 1).WantError(402, "INSUFFICIENT_BALANCE", "owes $1.00")
	agent.WantSpent("0")
	s.prints("ledger adjust "+agent.AccountID+" --amount=1.1", "adjustment $1.10 $0.10")
	buy(agent, "leads", 1)
	agent.WantSpent("0.1")
}

func TestAStatementAddsUpAndOpensTheNextMonth(t *testing.T) {
	s := openShop(t)
	// More digits than a float holds.
	agent := s.Account(t, "123456789.123456789")
	books := bookkeeper(agent)
	buy(agent, "places", 7)
	s.operator.Post("/v1/refunds", `{"run_id":%q,"amount_usd":"0.000000001"}`, buy(agent, "leads", 2)).Want(201)
	s.operator.Post("/v1/accounts/"+agent.AccountID+"/adjustments", `{"amount_usd":-0.5,"note":"+1 for goodwill"}`).Want(201)

	const closing = "123456788.42104079"
	month := books.Get("/v1/reports/statement").
		Want(200, "closed", "false", "opening_balance_usd", "0", "credits_usd", "123456789.123456789",
			"charges_usd", "0.202416", "refunds_usd", "0.000000001", "adjustments_usd", "-0.5",
			"closing_balance_usd", closing, "runs", "2").Text("month")
	books.Get("/v1/balance").Want(200, "balance_usd", closing)
	start, err := time.Parse("2006-01", month)
	if err != nil {
		t.Fatal(err)
	}
	books.Get("/v1/reports/statement?month="+start.AddDate(0, 1, 0).Format("2006-01")).
		Want(200, "opening_balance_usd", closing, "closing_balance_usd", closing)
	books.Get("/v1/reports/statement?month="+start.AddDate(0, -2, 0).Format(time.DateOnly)).
		Want(200, "closed", "true", "closing_balance_usd", "0")
	wantCSV(t, books.Get("/v1/reports/statement?format=csv"), "toolbooth-statement-"+month+".csv",
		"account_id,account_name,month,opening_balance_usd,credits_usd,charges_usd,refunds_usd,adjustments_usd,closing_balance_usd,runs,"+
			"fees_usd,included_usd,expired_usd,discounts_usd,rounding_usd",
		agent.AccountID+","+t.Name()+","+month+",0,123456789.123456789,0.202416,0.000000001,-0.5,"+closing+",2,0,0,0,0,0")
	s.prints("statement --month "+month, "$0.202416", usd.Must(closing).Dollars(), "not over")

	entries := books.Get("/v1/ledger?format=csv&month=" + month).Want(200).Body
	wantColumn(t, entries, "amount_usd", "123456789.123456789 -0.002416 -0.2 0.000000001 -0.5")
	wantColumn(t, entries, "note", "    '+1 for goodwill")
	wantColumn(t, s.cli("ledger", "--format", "csv", "--kind", "refund,adjustment"), "kind", "refund adjustment")
	books.Get("/v1/ledger?to="+month).Want(200, "data", "[]")
}

func TestTheAuditLogSaysWhoChangedWhatAndThroughWhichSurface(t *testing.T) {
	s := openShop(t, allowLoopback)
	agent := s.Account(t, "5")
	admin := agent.Sibling(`{"name":"admin","scopes":["tools","keys","secrets","account"]}`)
	before := admin.Get("/v1/audit").
		Want(200, "data.#.operation", `["keys.create","keys.create","accounts.credit","accounts.create"]`).Text("data.0.id")
	s.Account(t, "1")

	made := admin.MCP("/mcp").Call("keys_create", `{"name":"made by a model"}`).Want().Get("id").Str
	for range 2 {
		admin.Patch("/v1/balance", `{"low_balance_usd":2,"command_id":"once"}`).Want(200, "low_balance_usd", "2")
	}
	admin.Patch("/v1/balance", `{"low_balance_usd":-2}`).WantError(400, "VALIDATION_FAILED")
	admin.Post("/v1/secrets", `{"name":"crm","value":"correct horse","origins":["https://crm.example"]}`).Want(201)
	run := buy(agent, "leads", 1)
	s.operator.Post("/v1/refunds", `{"run_id":%q}`, run).Want(201)
	hook := admin.Post("/v1/webhooks", `{"url":%q}`, newReceiver(t).url).Want(201).Text("id")
	s.operator.Post("/v1/webhooks/"+hook+"/test", "").Want(200)
	s.operator.Patch("/v1/providers/atlas", `{"daily_cap_usd":9}`).Want(200)

	page := admin.Get("/v1/audit?limit=6").Want(200, "data.#.[operation,actor_name,surface]",
		`[["webhooks.test","operator","rest"],["webhooks.create","admin","rest"],["refunds.create","operator","rest"],`+
			`["secrets.create","admin","rest"],["balance.update","admin","rest"],["keys.create","admin","mcp"]]`,
		"data.2.target", run, "data.3.input.value", "[hidden]", "data.4.command_id", "once", "data.5.target", made,
		"data.5.actor", admin.KeyID)
	admin.Get("/v1/audit?cursor="+page.Text("next_cursor")).Want(200, "data.0.id", before, "data.#", "4", "next_cursor", "null")
	admin.Get("/v1/audit?operation=keys.create&actor="+admin.KeyID).Want(200, "data.#.input.name", `["made by a model"]`)
	admin.Get("/v1/audit?target="+hook).Want(200, "data.#", "2")
	admin.Get("/v1/audit?to=2020-01").Want(200, "data", "[]")
	s.operator.Get("/v1/audit?limit=1").Want(200, "data.0.target", "atlas", "data.0.account_id", "")
}

func TestTheAuditLogHasWhatFinanceSettingsWereBefore(t *testing.T) {
	s := openShop(t)
	agent := s.Account(t, "5")
	account := "?account_id=" + agent.AccountID
	member := s.operator.Post("/v1/members"+account, `{"email":"books@example.com","role":"finance"}`).Want(201).Text("id")
	for path, bodies := range map[string][2]string{
		"/v1/balance" + account:           {`{"low_balance_usd":2}`, `{"low_balance_usd":3}`},
		"/v1/alerts" + account:            {`{"warn_at_percent":[50]}`, `{"warn_at_percent":[75]}`},
		"/v1/providers/atlas":             {`{"daily_cap_usd":9}`, `{"daily_cap_usd":null}`},
		"/v1/members/" + member + "/mail": {`{"events":["balance.low"]}`, `{"events":[]}`},
	} {
		field := gjson.Get(bodies[0], "@keys.0").Str
		before := s.operator.Patch(path, bodies[0]).Want(200).Get(field)
		s.operator.Patch(path, bodies[1]).Want(200)
		s.operator.Get("/v1/audit?limit=1").Want(200, "data.0.previous."+field, before.Raw)
	}
}
