package catalog_test

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

const shops = `[{"id":9007199254740993,"name":"=HYPERLINK(\"x\")","tags":["a","b"]},{"id":2,"name":"Café, ` +
	`\"Zoë\"\nupstairs","tags":["b"]},{"id":2,"late":-1.50}]`

// resultsNode has the tools shops, echo (whose result is its input), broken, and slow (which ends with the test).
func resultsNode(t *testing.T) *e2e.Node {
	address := upstream(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/shops":
			_, _ = fmt.Fprint(w, shops)
		case "/echo":
			_, _ = io.Copy(w, r.Body)
		case "/slow":
			<-t.Context().Done()
		default:
			http.NotFound(w, r)
		}
	})
	files := map[string]string{"echo.yaml": toolFile("echo",
		"input_schema: {properties: {ids: {type: array, maxItems: 3}}}\nhttp: {url: '"+address+"/echo', body: .input}")}
	for _, id := range []string{"shops", "slow", "broken"} {
		files[id+".yaml"] = toolFile(id, "http: {url: '"+address+"/"+id+"'}")
	}
	return e2e.Start(t, e2e.Options{Tools: files})
}

func start(caller *e2e.Caller, tool string, wait int) string {
	return caller.Post(fmt.Sprintf("/v1/tools/%s/run?wait=%d", tool, wait), `{"input":{},"max_results":3}`).Text("id")
}

func TestResults(t *testing.T) {
	t.Parallel()
	node := resultsNode(t)
	for name, test := range map[string]func(*testing.T, *e2e.Node){
		"jq": testFilters, "jq that runs away": testRunawayFilters, "$from": testReferences,
		"$from that cannot work": testBadReferences, "exports": testExports,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, node)
		})
	}
}

func testFilters(t *testing.T, node *e2e.Node) {
	caller := node.Account(t, "1")
	caller.Post("/v1/tools/shops/run", `{"input":{},"jq":"map("}`).WantError(400, "VALIDATION_FAILED", "not valid")
	caller.WantSpent("0")
	run := caller.Post("/v1/tools/shops/run", `{"input":{},"jq":"map(select(.tags))","fields":["id"]}`).
		Want(200, "results", "3", "items", `[{"id":9007199254740993},{"id":2}]`)
	filtered := func(filter, more string) e2e.Reply {
		return caller.Get("/v1/tools/runs/" + run.Text("id") + "?jq=" + url.QueryEscape(filter) + more)
	}
	filtered("length", "").Want(200, "items", "[3]")
	filtered("group_by(.id) | map(length)", "").Want(200, "items", "[2,1]")
	filtered(".[].id", "&offset=1&limit=1").Want(200, "items", "[2]", "next_offset", "2")
	filtered("[env, $ENV]", "").Want(200, "items", "[{},{}]")
	filtered(`import "a" as a; .`, "").WantError(400, "VALIDATION_FAILED")
	caller.WantSpent("0.03")

	// The run is paid for, so a filter that fails on its results must say where they are.
	failed := caller.Post("/v1/tools/shops/run", `{"input":{},"jq":".name"}`).WantError(400, "VALIDATION_FAILED", "get_run")
	caller.Get("/v1/tools/runs/"+failed.Text("error.details.run_id")).Want(200, "items", shops)
	caller.WantSpent("0.06")
}

func testRunawayFilters(t *testing.T, node *e2e.Node) {
	caller := node.Account(t, "1")
	path := "/v1/tools/runs/" + start(caller, "shops", 100)
	for filter, cause := range map[string]string{`until(false; .)`: "ran for more than 5s", `"x" | until(false; . + .)`: "memory"} {
		caller.Get(path+"?jq="+url.QueryEscape(filter)).WantError(413, "TOO_LARGE", cause, "The results are kept")
	}
	caller.Get(path+"?jq=length").Want(200, "items", "[3]")
	caller.WantSpent("0.03")
}

func testReferences(t *testing.T, node *e2e.Node) {
	caller := node.Account(t, "1")
	body := fmt.Sprintf(`{"command_id":"once","input":{"ids":{"$from":%[1]q,"field":"id"},`+
		`"tags":["z",{"$from":%[1]q,"field":"tags"}]}}`, start(caller, "shops", 100))
	run := caller.Post("/v1/tools/echo/run", body).Want(200, "items.0", `{"ids":[9007199254740993,2],"tags":["z","a","b"]}`)
	caller.Post("/v1/tools/echo/run", body).Want(200, "id", run.Text("id"))
	caller.WantSpent("0.04")
}

func testBadReferences(t *testing.T, node *e2e.Node) {
	caller := node.Account(t, "1")
	ended, failed, running := start(caller, "shops", 100), start(caller, "broken", 100), start(caller, "slow", 0)
	refer := func(who *e2e.Caller, run, field string) e2e.Reply {
		return who.Post("/v1/tools/echo/run", `{"input":{"ids":[0,1,{"$from":%q,"field":%q}]}}`, run, field)
	}
	for _, stranger := range []*e2e.Caller{node.Account(t, "1"), caller.Sibling(`{"name":"sibling"}`)} {
		refer(stranger, ended, "id").WantError(404, "NOT_FOUND")
		stranger.WantSpent("0")
	}
	refer(caller, "RUN_ID", "id").WantError(404, "NOT_FOUND")
	refer(caller, ended, "ID").WantError(400, "VALIDATION_FAILED", "the first result has: id, name, tags")
	refer(caller, ended, "id").WantError(400, "VALIDATION_FAILED", "does not fit echo")
	refer(caller, failed, "id").WantError(409, "CONFLICT", "failed without results")
	refer(caller, running, "id").WantError(409, "CONFLICT", "has not ended")
	caller.Post("/v1/tools/runs/"+running+"/cancel", "")
	caller.WantSpent("0.03")
}

func testExports(t *testing.T, node *e2e.Node) {
	caller := node.Account(t, "1")
	id := start(caller, "shops", 100)
	path := "/v1/tools/runs/" + id + "?format="
	sheet := caller.Get(path + "csv").Want(200)
	same(t, "type", sheet.Header.Get("Content-Type"), "text/csv; charset=utf-8")
	same(t, "name", sheet.Header.Get("Content-Disposition"), "attachment; filename="+id+".csv")
	same(t, "CSV", sheet.Body, "\uFEFF"+`id,name,tags,late
9007199254740993,"'=HYPERLINK(""x"")","[""a"",""b""]",
2,"Café, ""Zoë""
upstairs","[""b""]",
2,,,-1.50
`)
	for query, want := range map[string]string{
		"csv&fields=late,id&offset=1":  "\uFEFFlate,id\n,2\n-1.50,2\n",
		"csv&jq=map(.id)&limit=1":      "\uFEFFvalue\n9007199254740993\n",
		"jsonl&fields=id,late":         "{\"id\":9007199254740993}\n{\"id\":2}\n{\"id\":2,\"late\":-1.50}\n",
		"jsonl&jq=map(select(.never))": "",
	} {
		same(t, query, caller.Get(path+query).Want(200).Body, want)
	}
	same(t, "from the command line", succeeds(t, node, caller.Key, []string{"runs", "get", id, "--format", "csv"}), sheet.Body)

	caller.Get(path+"xlsx").WantError(400, "VALIDATION_FAILED", "jsonl")
	node.Account(t, "0").Get(path+"csv").WantError(404, "NOT_FOUND")
	caller.MCP("/mcp").Call("get_run", `{"run_id":%q,"format":"csv"}`, id).WantError("UNSUPPORTED", "REST")
	running := "/v1/tools/runs/" + start(caller, "slow", 0)
	caller.Get(running+"?format=csv").WantError(409, "CONFLICT", "has not ended")
	caller.Post(running+"/cancel", "")
	caller.WantSpent("0.03")
}
