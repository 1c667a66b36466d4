package core

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

// spend costs $0.001.
func spend(key *e2e.Caller) e2e.Reply { return key.Post("/v1/tools/echo/run", `{"input":{}}`) }

func TestAKeyDoesOnlyWhatItsScopesAndToolsAllow(t *testing.T) {
	n, _, key := start(t)
	n.As(t, "").Get("/v1/balance").WantError(401, "UNAUTHENTICATED", "Bearer")
	n.As(t, "tb-wrong").Get("/v1/tools").WantError(401, "UNAUTHENTICATED")
	n.As(t, "").Do("GET", "/v1/balance", "", "X-Api-Key", key.Key).Want(200)
	key.Get("/v1/reports/spend").WantError(403, "FORBIDDEN", "reports scope")
	key.Post("/v1/keys", `{}`).WantError(403, "FORBIDDEN", "keys scope")
	key.Post("/v1/accounts/"+key.AccountID+"/credits", `{"amount_usd":1}`).WantError(403, "FORBIDDEN", "operator")
	spend(key.Sibling(`{"scopes":["reports"]}`)).WantError(403, "FORBIDDEN", "tools scope")
	spend(n.Operator(t)).WantError(403, "FORBIDDEN", "billed")

	narrow := key.Sibling(`{"tools":["echo"]}`)
	spend(narrow).Want(200)
	narrow.Post("/v1/tools/places/run", `{"input":{"count":1}}`).WantError(403, "FORBIDDEN", "places")
	narrow.Get("/v1/tools").Want(200, "data.#.id", `["echo"]`)

	if slices.Contains(key.MCP("/mcp").ToolNames(), "keys_create") ||
		!slices.Contains(key.Sibling(`{"scopes":["keys"]}`).MCP("/mcp").ToolNames(), "keys_create") {
		t.Fatal("the tool list does not follow the scopes")
	}
	key.MCP("/mcp").Call("keys_list", `{}`).WantError("FORBIDDEN", "keys scope")
}

func TestAChildDoesNoMoreThanItsParentAndSpendsItsLimit(t *testing.T) {
	n, _, other := start(t)
	parent := other.Sibling(`{"scopes":["tools","keys"],"tools":["echo"],"max_run_usd":1,"spend_limit_usd":0.003}`)
	for _, more := range []string{`{"scopes":["reports"]}`, `{"tools":["places"]}`, `{"max_run_usd":2}`} {
		parent.Post("/v1/keys", more).WantError(403, "FORBIDDEN", "no more than its maker")
	}
	child := parent.Child(`{"scopes":["tools","keys"],"spend_limit_usd":100}`)
	grandchild := child.Child(`{}`)
	grandchild.Post("/v1/tools/places/run", `{"input":{"count":1}}`).WantError(403, "FORBIDDEN")
	for _, key := range []*e2e.Caller{parent, child, grandchild} {
		spend(key).Want(200)
	}
	spend(grandchild).WantError(402, "SPEND_LIMIT_EXCEEDED", "a key above this one")
	parent.Get("/v1/balance").Want(200, "key.spent_usd", "0.003", "key.remaining_usd", "0")

	parent.Get("/v1/keys").Want(200, "data.#.id", e2e.JSON([]string{grandchild.KeyID, child.KeyID}))
	child.Patch("/v1/keys/"+child.KeyID, `{"spend_limit_usd":null}`).WantError(403, "FORBIDDEN", "not itself")
	child.Delete("/v1/keys/"+parent.KeyID).WantError(404, "NOT_FOUND")
	parent.Delete("/v1/keys/"+other.KeyID).WantError(404, "NOT_FOUND")

	n.Operator(t).Patch("/v1/keys/"+parent.KeyID, `{"spend_limit_usd":null}`).Want(200, "spend_limit_usd", "null")
	spend(grandchild).Want(200)
	n.Operator(t).Delete("/v1/keys/" + parent.KeyID).Want(200)
	spend(grandchild).WantError(401, "UNAUTHENTICATED", "revoked")
	parent.WantSpent("0.004")
}

func TestLimitsHoldForEachPeriodOnKeysAndAccounts(t *testing.T) {
	n, _, owner := start(t)
	for _, period := range []string{"total", "daily", "weekly", "monthly"} {
		key := owner.Sibling(`{"spend_limit_usd":0.0015,"limit_period":%q}`, period)
		spend(key).Want(200)
		spend(key).WantError(402, "SPEND_LIMIT_EXCEEDED", "this key has $0.0005 left of its "+period)
	}
	admin, account := owner.Sibling(`{"scopes":["account"]}`), "/v1/accounts/"+owner.AccountID
	admin.Patch(account, `{"spend_limit_usd":"0.005","limit_period":"monthly"}`).Want(200, "spent_usd", "0.004")
	spend(owner).Want(200)
	spend(owner).WantError(402, "SPEND_LIMIT_EXCEEDED", "the account", "monthly")
	admin.Patch(account, `{"max_concurrent_runs":99}`).WantError(403, "FORBIDDEN", "operator")
	admin.Get("/v1/accounts/"+n.Account(t, "0").AccountID).WantError(404, "NOT_FOUND")
	n.Operator(t).Patch(account, `{"disabled":true}`).Want(200)
	owner.Get("/v1/balance").WantError(403, "FORBIDDEN", "disabled")
}

func TestRotatingKeepsTheSpendAndExpiryEndsAKey(t *testing.T) {
	n, _, old := start(t)
	spend(old).Want(200)
	rotated := n.Operator(t).Post("/v1/keys/"+old.KeyID+"/rotate", "").Want(200, "id", old.KeyID)
	spend(old).WantError(401, "UNAUTHENTICATED")
	key := n.As(t, rotated.Text("key"))
	key.Get("/v1/balance").Want(200, "key.spent_usd", "0.001")

	n.Operator(t).Patch("/v1/keys/"+old.KeyID, `{"expires_at":%s}`, e2e.JSON(time.Now().Add(5*time.Second))).Want(200)
	testenv.Eventually(t, "the key expires", func() bool { return key.Get("/v1/balance").Status != http.StatusOK })
	spend(key).WantError(401, "UNAUTHENTICATED", "expired")
}

func TestRevokingReachesEveryNodeWithinASecondAndEmptiesTheQueue(t *testing.T) {
	t.Parallel()
	u := newUpstream(t)
	options := e2e.Options{Tools: u.tools(), Env: []string{"TOOLBOOTH_DATABASE_URL=" + testenv.Database(t),
		"TOOLBOOTH_REDIS_URL=" + testenv.Redis(t).URL()}}
	here, there := e2e.Start(t, options), e2e.Start(t, options)
	key, operator := here.Account(t, "5"), here.Operator(t)
	operator.Patch("/v1/accounts/"+key.AccountID, `{"max_concurrent_runs":1}`).Want(200)
	const gated = `{"input":{"count":10,"mode":"gated"}}`
	started := key.On(there).Post("/v1/tools/places/run?wait=0", gated).Want(202, "status", "running")
	queued := key.On(there).Post("/v1/tools/places/run?wait=0", gated).Want(202, "status", "queued")

	operator.Delete("/v1/keys/" + key.KeyID).Want(200)
	time.Sleep(time.Second)
	key.On(there).Get("/v1/balance").WantError(401, "UNAUTHENTICATED", "revoked")
	u.release()
	operator.Get("/v1/tools/runs/"+queued.Text("id")+"?wait=60").Want(200, "status", "cancelled", "charge_usd", "0")
	operator.Get("/v1/tools/runs/"+started.Text("id")+"?wait=60").Want(200, "status", "succeeded")
	key.WantSpent("0.00313")
}
