package servers_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

// inTurn is a load balancer that never sends two requests in a row to one node.
func inTurn(t *testing.T, nodes ...*e2e.Node) *e2e.Node {
	var turn atomic.Int64
	balancer := httptest.NewServer(&httputil.ReverseProxy{FlushInterval: -1, Rewrite: func(p *httputil.ProxyRequest) {
		target, _ := url.Parse(nodes[int(turn.Add(1))%len(nodes)].URL)
		p.SetURL(target)
	}})
	t.Cleanup(func() { _ = balancer.Config.Close() })
	return &e2e.Node{URL: balancer.URL}
}

func checkElicitationAcross(t *testing.T, first, second *e2e.Node) {
	for _, client := range []string{legacy, modern} {
		for _, kind := range []string{legacy, modern} {
			t.Run(client+" to "+kind, func(t *testing.T) {
				owner := newOwner(t, first)
				s := registerPriced(t, first, owner, newWholeUpstream().serve(t, kind))
				testenv.Eventually(t, "both nodes have the price", func() bool {
					return owner.On(second).Get("/v1/tools/up.ask").Text("price.per_call_usd") == "0.01"
				})
				balanced := owner.On(inTurn(t, first, second))
				listen(balanced, client, s.endpoint()).Call("ask", `{}`).Want("heard yes.yes.")
				listen(balanced, client, "/mcp?tools=up.*").Call("up_ask", `{}`).Want("heard yes.yes.")
				listen(balanced, client, "/mcp").Call("run_tool", `{"tool":"up.ask","input":{}}`).Want("heard yes.yes.", "charged $0.01")
				owner.WantSpent("0.03")
				owner.Get("/v1/tools/runs").Want(200, "data.#", "3")
			})
		}
	}
}

func checkSessionOnEither(t *testing.T, first, second *e2e.Node) {
	owner := newOwner(t, first)
	s := register(owner, newWholeUpstream().serve(t, legacy))
	open := func() string {
		return s.ask(owner, legacy, "initialize", `"protocolVersion":"`+legacy+`"`).Want(200).Header.Get("Mcp-Session-Id")
	}
	call := func(caller *e2e.Caller, session string) e2e.Reply {
		return caller.Do(http.MethodPost, s.endpoint(), `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"session"}}`,
			"Mcp-Session-Id", session)
	}
	mine, other := open(), open()
	upstream := call(owner, mine).Want(200, "result.isError", "").Text(firstText)
	testenv.Eventually(t, "both nodes have the server", func() bool { return s.list(owner.On(second)).Status == http.StatusOK })
	call(owner.On(second), mine).Want(200, firstText, upstream)
	if others := call(owner.On(second), other).Want(200, "result.isError", "").Text(firstText); others == upstream || others == "" {
		t.Errorf("two clients have the sessions %q and %q", upstream, others)
	}
	call(owner.Sibling(`{}`), mine).WantError(404, "NOT_FOUND", "initialize again")

	first.Kill()
	owner = owner.On(second)
	call(owner, mine).Want(200, "result.isError", "")
	owner.Do(http.MethodDelete, s.endpoint(), "", "Mcp-Session-Id", mine).Want(204)
	call(owner, mine).WantError(404, "NOT_FOUND")
}

// askAs sends a 2026-07-28 request from a client that can answer questions and follow tasks.
func askAs(caller *e2e.Caller, path, method, params string, args ...any) e2e.Reply {
	params = fmt.Sprintf(params, args...)
	name := gjson.Get("{"+params+"}", "[name,taskId].0").Str
	return caller.Do(http.MethodPost, path, `{"jsonrpc":"2.0","id":1,"method":"`+method+`","params":{`+params+`,"_meta":{`+
		`"io.modelcontextprotocol/protocolVersion":"`+modern+`","io.modelcontextprotocol/clientCapabilities":`+
		`{"elicitation":{},"extensions":{"io.modelcontextprotocol/tasks":{}}}}}}`,
		"Mcp-Protocol-Version", modern, "Mcp-Method", method, "Mcp-Name", name)
}

func awaitTask(t *testing.T, caller *e2e.Caller, path, id, status string) (task e2e.Reply) {
	t.Helper()
	testenv.Eventually(t, "the task is "+status, func() bool {
		task = askAs(caller, path, "tasks/get", `"taskId":%q`, id).Want(200)
		return task.Text("result.status") == status
	})
	return task
}

func longRunScenarios() scenarios {
	const answer = `"name":"ask","requestState":%q,"inputResponses":{"word":{"action":"accept","content":{"word":"no"}}}`
	return scenarios{
		"a round that is sent again is charged once": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			path := registerPriced(t, node, owner, newWholeUpstream().serve(t, modern)).endpoint()
			state := askAs(owner, path, "tools/call", `"name":"ask"`).
				Want(200, "result.resultType", "input_required").Text("result.requestState")
			askAs(owner.Sibling(`{}`), path, "tools/call", answer, state).Want(400, "error.code", "-32602")
			state = askAs(owner, path, "tools/call", answer, state).
				Want(200, "result.resultType", "input_required").Text("result.requestState")
			for range 2 {
				askAs(owner, path, "tools/call", answer, state).Want(200, firstText, "heard no.no.", charge, "0.01")
			}
			owner.WantSpent("0.01")
		},
		"a question that nobody answers is free": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			path := registerPriced(t, node, owner, newWholeUpstream().serve(t, legacy)).endpoint()
			askAs(owner, path, "tools/call", `"name":"ask"`).Want(200, "result.resultType", "input_required")
			owner.Post("/v1/tools/runs/"+owner.Get("/v1/tools/runs").Text("data.0.id")+"/cancel", "")
			owner.WantSpent("0")
		},
		"a slow run is a task": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			registerPriced(t, node, owner, newWholeUpstream().serve(t, modern))
			const work = `"name":"run_tool","arguments":{"tool":"up.work","input":{"seconds":%d}}`
			id := askAs(owner, "/mcp", "tools/call", work, 6).Want(200, "result.resultType", "task").Text("result.taskId")
			askAs(owner.Sibling(`{}`), "/mcp", "tasks/get", `"taskId":%q`, id).Want(400, "error.code", "-32602")
			e2e.WantPhrases(t, awaitTask(t, owner, "/mcp", id, "completed").Text("result.result.content"), "worked", "charged $0.01")

			id = askAs(owner, "/mcp", "tools/call", work, 600).Want(200, "result.status", "working").Text("result.taskId")
			askAs(owner, "/mcp", "tasks/cancel", `"taskId":%q`, id).Want(200, "error", "")
			awaitTask(t, owner, "/mcp", id, "cancelled")
			owner.WantSpent("0.01")
		},
		"an approval is a task": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			s := registerPriced(t, node, owner, newWholeUpstream().serve(t, modern))
			agent := owner.Sibling(`{"approve_above_usd":0}`)
			for path, params := range map[string]string{
				s.endpoint(): `"name":"work"`, "/mcp": `"name":"run_tool","arguments":{"tool":"up.work","input":{}}`,
			} {
				task := askAs(agent, path, "tools/call", "%s", params).Want(200, "result.resultType", "task")
				e2e.WantPhrases(t, task.Text("result.statusMessage"), "approval", node.URL)
				owner.Post("/v1/approvals/"+owner.Get("/v1/approvals").Text("data.0.id")+"/approve", "").Want(200)
				e2e.WantPhrases(t, awaitTask(t, agent, path, task.Text("result.taskId"), "completed").Text("result.result.content"),
					"worked")
			}
			agent.WantSpent("0.02")
		},
	}
}
