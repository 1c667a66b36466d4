package cluster_test

import (
	"strings"
	"testing"
	"time"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

func TestWaitingAndCancellingAcrossNodes(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a, b := c.node("a"), c.node("b")

	t.Run("a wait out of range is refused", func(t *testing.T) {
		caller := a.Account(t, "1")
		for _, wait := range []string{"9", "281", "0", "-1", "ten", "10.5", ""} {
			caller.Post("/mcp?wait="+wait, `{"jsonrpc":"2.0","id":1,"method":"ping"}`).WantError(400, "VALIDATION_FAILED", "10 to 280")
		}
		caller.Post("/v1/tools/read/run?wait=281", order("impatient")).WantError(400, "VALIDATION_FAILED", "wait")
		c.upstream.wantVisits("impatient", 0)
		caller.WantSpent("0")
	})

	t.Run("a run outlasts its wait and is collected on the other node", func(t *testing.T) {
		caller := a.Account(t, "1")
		began := time.Now()
		pending := caller.MCP("/mcp?wait=10").Call("run_tool", `{"tool":"read","input":{"job":"long"}}`).Want("get_run", "holding $0.015")
		if waited := time.Since(began); !strings.HasPrefix(pending.Text, "Still running.") || waited < 10*time.Second {
			t.Fatalf("after %s: %s", waited, pending.Text)
		}
		run := pending.RunID()
		caller.On(b).Get("/v1/tools/runs/"+run+"?wait=1").Want(202, "status", "running", "charge_usd", "null")

		agent := caller.On(b).MCP("/mcp?wait=280")
		overMCP := e2e.InBackground(func() e2e.Answer { return agent.Call("get_run", `{"run_id":%q}`, run) })
		overREST := e2e.InBackground(func() e2e.Reply { return caller.On(b).Get("/v1/tools/runs/" + run + "?wait=280") })
		awaitRequests(t, b, 2)
		c.upstream.awaitVisit("long", 1).answer(3)
		overMCP().Want("succeeded · 3 results · charged $0.013")
		overREST().Want(200, "items.#", "3", "items.0.node", "a")
		agent.Call("get_run", `{"run_id":%q}`, run).Want("charged $0.013")
		caller.WantSpent("0.013")
	})

	t.Run("a cancellation reaches the node that has the run", func(t *testing.T) {
		caller := account(t, a, `{"max_concurrent_runs":1}`)
		running, queued, next := start(caller, "write", "running"), start(caller, "write", "queued"), start(caller, "write", "next")
		working := c.upstream.awaitVisit("running", 1)
		for _, run := range []string{queued, running} {
			caller.On(b).Post("/v1/tools/runs/"+run+"/cancel", `{}`)
			await(caller.On(b), run).Want(200, "status", "cancelled", "charge_usd", "0")
		}
		c.upstream.awaitGone(working)
		c.upstream.awaitVisit("next", 1).answer(1)
		await(caller, next).Want(200, "status", "succeeded")
		c.upstream.wantVisits("queued", 0)
		caller.WantSpent("0.011")
	})

	t.Run("a run that times out is free and gives up its slot", func(t *testing.T) {
		caller := account(t, a, `{"max_concurrent_runs":1}`)
		stuck, next := start(caller, "hasty", "stuck"), start(caller.On(b), "read", "after stuck")
		ended := await(caller.On(b), stuck).Want(200, "status", "failed", "error.code", "UPSTREAM_FAILED", "charge_usd", "0")
		e2e.WantPhrases(t, ended.Text("error.message"), "timed out")
		c.upstream.awaitVisit("after stuck", 1).answer(1)
		await(caller, next).Want(200, "status", "succeeded")
		caller.WantSpent("0.011")
	})

	t.Run("one command sent to both nodes makes one run", func(t *testing.T) {
		caller := a.Account(t, "1")
		var answers []func() e2e.Reply
		for _, n := range []*e2e.Node{a, b, a, b} {
			answers = append(answers, e2e.InBackground(func() e2e.Reply {
				return caller.On(n).Post("/v1/tools/write/run?wait=90", order("once"))
			}))
		}
		c.upstream.awaitVisit("once", 1).answer(5)
		run := answers[0]().Want(200).Text("id")
		for _, answer := range answers[1:] {
			answer().Want(200, "id", run, "items.#", "5")
		}
		c.upstream.wantVisits("once", 1)
		caller.WantSpent("0.015")
	})
}
