package catalog_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func TestTheOperatorChangesToolsOnEveryNode(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	address := upstream(t, func(w http.ResponseWriter, _ *http.Request) {
		select {
		case <-release:
		case <-t.Context().Done():
		}
		_, _ = fmt.Fprint(w, "[1,2]")
	})
	source := "http: {url: '" + address + "'}"
	dir := testenv.TempDir(t)
	save(t, dir, "pair.yaml", toolFile("pair", source))
	options := e2e.Options{Env: append(cluster(t), "TOOLBOOTH_CATALOG_DIR="+dir)}
	first, second := e2e.Start(t, options), e2e.Start(t, options)
	operator, caller := first.Operator(t), second.Account(t, "10")
	reaches := func(what, tool, path, want string) {
		t.Helper()
		same(t, what+" where it was made", operator.Get("/v1/tools/"+tool).Text(path), want)
		testenv.Eventually(t, what+" reaches the other node", func() bool { return caller.Get("/v1/tools/"+tool).Text(path) == want })
	}

	accepted := start(caller, "pair", 0)
	succeeds(t, first, "", tools("price", "pair", "--per-call", "0.5"), "$0.5", "$0.01")
	succeeds(t, first, "", tools("price", "pair", "--per-result", "0.000000001"))
	reaches("the price", "pair", "price", `{"per_call_usd":0.5,"per_result_usd":0.000000001}`)
	close(release)
	caller.Get("/v1/tools/runs/"+accepted+"?wait=100").Want(200, "charge_usd", "0.02")
	caller.Post("/v1/tools/pair/run", `{"input":{}}`).Want(200, "charge_usd", "0.500000002")

	succeeds(t, first, "", tools("disable", "pair"), "off")
	reaches("switching off", "pair", "error.code", "UNSUPPORTED")
	caller.Post("/v1/tools/pair/run", `{"input":{}}`).WantError(400, "UNSUPPORTED", "operator")
	caller.Post("/v1/tools/discover", `{"query":"pair"}`).Want(200, `data.#(id=="pair")`, "")
	succeeds(t, first, "", tools("status"), "off: The operator switched it off")
	second.Stop()
	second.Start()
	e2e.WantPhrases(t, second.Output(), "pair: The operator switched it off")
	succeeds(t, first, "", tools("enable", "pair"))
	reaches("switching on", "pair", "price.per_call_usd", "0.5")

	save(t, dir, "added.yaml", toolFile("added", source))
	broken := save(t, dir, "broken.yaml", toolFile("broken", "htp: {}"))
	fails(t, first, tools("reload"), "Nothing was reloaded", "broken.yaml:4", "htp")
	operator.Get("/v1/tools/added").Want(404)
	same(t, "removing the broken file", os.Remove(broken), nil)
	succeeds(t, first, "", tools("reload"), "Reloaded")
	reaches("the new file", "added", "id", "added")
	reaches("the override, after a reload,", "pair", "price.per_call_usd", "0.5")
	succeeds(t, first, "", tools("reset", "pair"))
	reaches("the file's price", "pair", "price", `{"per_call_usd":0,"per_result_usd":0.01}`)

	same(t, "removing a file", os.Remove(filepath.Join(dir, "added.yaml")), nil)
	operator.Post("/v1/catalog/reload", "").Want(200)
	reaches("the removal", "added", "error.code", "NOT_FOUND")
	caller.WantSpent("0.520000002")
}

func TestChangesThatAreRefused(t *testing.T) {
	t.Parallel()
	node := e2e.Start(t, e2e.Options{})
	operator, owner := node.Operator(t), node.Account(t, "0").Sibling(`{"name":"owner","scopes":["tools","account","keys"]}`)
	for _, reply := range []e2e.Reply{owner.Patch("/v1/tools/hn-search", `{"enabled":false}`), owner.Post("/v1/catalog/reload", ""),
		owner.Get("/v1/catalog")} {
		reply.WantError(403, "FORBIDDEN", "operator")
	}
	before := operator.Get("/v1/catalog").Want(200).Body
	for body, cause := range map[string]string{
		`{"price":{"per_call_usd":-1},"enabled":false}`: "negative",
		`{"price":{"per_result_usd":"0,5"}}`:            "decimal point",
		`{"price":{"per_result_usd":0.0000000001}}`:     "decimal places",
		`{"price":{"per_result":1}}`:                    "per_result",
		`{"enabled":"no"}`:                              "enabled",
	} {
		operator.Patch("/v1/tools/hn-search", body).WantError(400, "VALIDATION_FAILED", cause)
	}
	operator.Patch("/v1/tools/hn-serch", `{"enabled":false}`).WantError(404, "NOT_FOUND", "/v1/catalog")
	fails(t, node, tools("price", "hn-search"), "--per-call")
	same(t, "the catalog", operator.Get("/v1/catalog").Body, before)
	same(t, "rows in the status table", strings.Count(succeeds(t, node, "", tools("status")), "\n")-1,
		int(operator.Get("/v1/catalog").Get("data.#").Int()))
}

func TestAQueuedRunDoesNotStartOnceItsToolIsOff(t *testing.T) {
	t.Parallel()
	node := resultsNode(t)
	operator, caller := node.Operator(t), node.Account(t, "1")
	operator.Patch("/v1/accounts/"+caller.AccountID, `{"max_concurrent_runs":1}`).Want(200)
	ahead := start(caller, "slow", 0)
	waiting := caller.Post("/v1/tools/shops/run?wait=0", `{"input":{}}`).Want(202, "status", "queued").Text("id")
	operator.Patch("/v1/tools/shops", `{"enabled":false}`).Want(200)
	caller.Post("/v1/tools/runs/"+ahead+"/cancel", "")
	caller.Get("/v1/tools/runs/"+waiting+"?wait=100").WantError(200, "UNSUPPORTED", "nothing ran")
	caller.WantSpent("0")
}

func TestTheServersOwnToolsCanBeChangedToo(t *testing.T) {
	t.Parallel()
	page := upstream(t, answering("Some plain words."))
	node := e2e.Start(t, e2e.Options{Env: []string{"TOOLBOOTH_EGRESS_ALLOW=" + strings.TrimPrefix(page, "http://")}})
	operator, caller := node.Operator(t), node.Account(t, "1")
	operator.Patch("/v1/tools/web-fetch", `{"price":{"per_call_usd":"0.25","per_result_usd":0}}`).Want(200)
	caller.Post("/v1/web/fetch", `{"url":%q}`, page).Want(200, "charge_usd", "0.25")
	operator.Patch("/v1/tools/web-fetch", `{"enabled":false}`).Want(200)
	caller.Post("/v1/web/fetch", `{"url":%q}`, page).WantError(400, "UNSUPPORTED", "operator")
	same(t, "web_fetch is listed", slices.Contains(caller.MCP("/mcp").ToolNames(), "web_fetch"), false)
	caller.WantSpent("0.25")
}
