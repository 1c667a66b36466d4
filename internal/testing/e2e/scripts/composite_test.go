package scripts_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

const (
	pairFile = `
id: pair
description: Echoes twice.
price: {per_call_usd: 0.1, per_result_usd: 0.001}
max_cost_usd: 0.02
max_results: {default: 2, limit: 5}
script: |
  const echoes = await Promise.all([1, 2].map(n => tools.run("echo", {n, fail: n === input.failAt})));
  return echoes.flat();
`
	threeFile   = "id: three\ndescription: Counts.\nprice: {per_call_usd: 0}\nmax_results: {default: 2}\nscript: return [1, 2, 3]\n"
	endlessFile = "id: endless\ndescription: Calls itself.\nprice: {per_call_usd: 0}\nscript: return tools.run('endless')\n"
)

func TestCompositeTools(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	remote := e2e.NewUpstream(t)
	options := site.options("TOOLBOOTH_CATALOG_BUILTIN=true", "TOOLBOOTH_SEARXNG_URL="+site.URL)
	options.Tools["pair.yaml"] = pairFile
	options.Tools["three.yaml"] = threeFile
	options.Tools["endless.yaml"] = endlessFile
	n := e2e.Start(t, options)
	remote.Register(t, n, "greeter")
	eachWithAccount(t, n, map[string]func(*testing.T, *e2e.Caller){
		"the caller pays the price and the calls": func(t *testing.T, caller *e2e.Caller) {
			caller.Get("/v1/tools/pair").Want(200, "max_cost_usd", "0.02")
			caller.Post("/v1/tools/pair/run", `{"input":{},"max_cost_usd":0.11}`).WantError(402, "MAX_COST_EXCEEDED", "$0.122")
			caller.Post("/v1/tools/pair/run", `{"input":{}}`).
				Want(200, "items.#.n", "[1,2]", "charge_usd", "0.102", "total_charge_usd", "0.122", "calls", "2")
			caller.Post("/v1/tools/pair/run", `{"input":{},"max_results":1}`).
				Want(200, "total_charge_usd", "0.121", "more_available", "true")
			wantFailed(t, caller.Post("/v1/tools/pair/run", `{"input":{"failAt":2}}`), "UPSTREAM_FAILED").
				Want(200, "total_charge_usd", "0.01")
			caller.WantSpent("0.253")
		},
		"a script's ceiling covers a composite tool's calls too": func(t *testing.T, caller *e2e.Caller) {
			wantFailed(t, run(caller, "0.115", `return tools.run("pair")`), "MAX_COST_EXCEEDED").Want(200, "total_charge_usd", "0.01")
			script := run(caller, "1", `console.log("<b>"); return tools.run("pair")`).Want(200, "calls", "1", "total_charge_usd", "0.122")
			caller.WantSpent("0.132")

			page := caller.SignIn("owner").Visit(n.URL+"/app/runs/"+script.Text("id"), nil).Want(200).Body
			e2e.WantPhrases(t, page, "$0.122 charged in all", ">pair</a>", "&lt;b&gt;")
			if lists, echoes := strings.Count(page, `<ul class="tree">`), strings.Count(page, ">echo</a>"); lists != 2 || echoes != 2 {
				t.Errorf("the page has %d levels and %d calls of echo, want 2 and 2", lists, echoes)
			}
		},
		"a script is told of results that it did not get": func(t *testing.T, caller *e2e.Caller) {
			told := run(caller, "1", `const both = [await tools.run("three"), await tools.run("three", {}, {max_results: 3})];
				return both.map(r => r.more_available)`).
				Want(200, "items", "[true,null]", "log.#", "1")
			e2e.WantPhrases(t, told.Text("log.0"), "three has more than the 2 results", "{max_results}")
		},
		"the command line gives the whole charge": func(t *testing.T, caller *e2e.Caller) {
			_, err := n.CLI(caller.Key, "run", "endless")
			e2e.WantPhrases(t, fmt.Sprint(err), "1 call · charged $", " in all")
		},
		"nesting ends": func(t *testing.T, caller *e2e.Caller) {
			wantFailed(t, caller.Post("/v1/tools/endless/run", `{"input":{}}`), "TOO_LARGE", "nested 3 deep")
		},
		"the shipped ones": func(t *testing.T, caller *e2e.Caller) {
			found := caller.Post("/v1/tools/web-research/run", `{"input":{"question":"When does the harbour open?"}}`).
				Want(200, "items.0.title", "Harbour", "calls", "4", "total_charge_usd", "0.0032")
			e2e.WantPhrases(t, found.Text("items.0.passages"), "harbour opens at six")
			caller.Post("/v1/tools/ask-pages/run",
				`{"input":{"question":"bakery","urls":["%[1]s/page/harbour","%[1]s/gone","%[1]s/page/bakery"]}}`, site.URL).
				Want(200, "items.#.passages.#", "[0,1]", `items.#(error%"*404*").url`, site.URL+"/gone", "total_charge_usd", "0.0023")
			caller.WantSpent("0.0055")
		},
		"an agent writes against what get_tool shows": func(t *testing.T, caller *e2e.Caller) {
			agent := caller.MCP("/mcp")
			agent.Call("get_tool", `{"tool":"web-fetch"}`).Want(`"example_result"`, `"markdown"`)
			agent.Call("get_tool", `{"tool":"greeter.greet"}`).Want(`"example_result":{"content":[{"type":"text"`)
			script := func(code string) e2e.Answer {
				return agent.Call("run_script", `{"code":%s,"max_cost_usd":1,"input":{"q":"harbour"}}`, e2e.JSON(code))
			}
			script(`console.log("hi"); return (await tools.run("greeter.greet", {name: "Ada"}))[0].content[0].text`).
				Want("1 call · charged $0.002 in all", "log: hi", `1. "Hello, Ada"`)
			script(`console.log("before"); throw new Error("no")`).WantError("VALIDATION_FAILED", "line 1", "log: before")
			script(`async () => 1`).Want("return at its top level")

			_, example, _ := strings.Cut(caller.Tools("/mcp")["run_script"].Get("description").Str, "Example:\n")
			script(strings.Replace(example, "EUR", "bakery", 1)).Want("1 result", "/page/bakery")
			caller.WantSpent("0.0047")
		},
	})
}

func TestACompositeToolIsOffWithoutWhatItNeedsAndMustParse(t *testing.T) {
	t.Parallel()
	n := e2e.Start(t, newSite(t).options("TOOLBOOTH_CATALOG_BUILTIN=true"))
	n.Account(t, "1").Get("/v1/tools/web-research").WantError(400, "UNSUPPORTED", "needs web-search", "TOOLBOOTH_SEARXNG_URL")
	const row = `data.#(id=="web-research").`
	listed := n.Operator(t).Get("/v1/catalog?limit=1000").Want(200, row+"enabled", "false")
	e2e.WantPhrases(t, listed.Text(row+"lacks"), "needs web-search")

	file := filepath.Join(t.TempDir(), "pair.yaml")
	if err := os.WriteFile(file, []byte(strings.Replace(pairFile, "echoes.flat()", "echoes.flat(]", 1)), 0o644); err != nil {
		t.Fatal(err)
	}
	output, err := n.CLI("", "tools", "check", file)
	if err == nil {
		t.Fatalf("tools check passed: %s", output)
	}
	e2e.WantPhrases(t, output+err.Error(), "pair.yaml:", "line 2, column 20")
}
