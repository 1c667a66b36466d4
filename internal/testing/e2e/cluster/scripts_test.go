package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func startScript(caller *e2e.Caller, code string) string {
	return caller.Post("/v1/scripts/run?wait=0", `{"code":%s,"max_cost_usd":1}`, e2e.JSON(code)).Want(202).Text("id")
}

func TestAScriptKilledInTheMiddleOfTwentyCallsHasTwentyCharges(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "TOOLBOOTH_LEASE=3s")
	a := c.node("a")
	caller := account(t, a, `{}`)
	script := startScript(caller, `
		const refused = await tools.run("late", {}).catch(error => error.code);
		const nodes = [];
		for (let n = 1; n <= 20; n++) {
			const [result] = await tools.run(n === 11 ? "read" : "write", {job: "job" + n, luck: Math.random(), now: new Date()});
			nodes.push(result.node);
		}
		return {refused, nodes: nodes.join("")};`)
	for n := 1; n <= 10; n++ {
		c.upstream.awaitVisit(fmt.Sprint("job", n), 1).answer(1)
	}
	c.upstream.awaitVisit("job11", 1)

	// The second node has the tool that the first lacked. The replay must meet the refusal all the same.
	options := c.optionsFor("b", nil)
	options.Tools["late.yaml"] = c.toolFile("b", "late", "")
	b := e2e.Start(t, options)
	a.Kill()
	c.upstream.answerAll()

	caller = caller.On(b)
	await(caller, script).Want(200, "status", "succeeded", "calls", "20", "total_charge_usd", "0.22",
		"items.0.refused", "NOT_FOUND", "items.0.nodes", "aaaaaaaaaabbbbbbbbbb")
	caller.WantSpent("0.22")
	if visits, _ := c.upstream.seen(); len(visits) != 21 {
		t.Errorf("the upstream saw %d requests, want one for each call and one more for the read that was cut off", len(visits))
	}
}

func TestAStoppingNodeHandsItsScriptsOverAndOneThatChangedFails(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	composite := func(job string) string {
		return fmt.Sprintf("id: twice\ndescription: Makes two calls.\nprice: {per_call_usd: 1}\nscript: |\n"+
			"  await tools.run('write', {job: %q});\n  return tools.run('write', {job: 'after'});\n", job)
	}
	options := c.optionsFor("a", nil)
	options.Tools["twice.yaml"] = composite("original")
	a := e2e.Start(t, options)
	caller := account(t, a, `{}`)
	changed := caller.Post("/v1/tools/twice/run?wait=0", `{"input":{}}`).Want(202).Text("id")
	unchanged := startScript(caller, `await tools.run("write", {job: "first"}); return tools.run("write", {job: "second"});`)
	c.upstream.await(2)

	if err := os.WriteFile(filepath.Join(a.CatalogDir, "twice.yaml"), []byte(composite("edited")), 0o644); err != nil {
		t.Fatal(err)
	}
	stopped := e2e.InBackground(func() bool { a.Stop(); return true })
	awaitDraining(t, a)
	c.upstream.answerAll()
	stopped()
	a.Start()

	await(caller, unchanged).Want(200, "status", "succeeded", "items.0.job", "second", "total_charge_usd", "0.022")
	failed := await(caller, changed).Want(200, "status", "failed", "error.code", "CONFLICT", "total_charge_usd", "0.011")
	e2e.WantPhrases(t, failed.Text("error.message"), "took another path", "call 1", "spent $0.011")
	for job, count := range map[string]int{"first": 1, "second": 1, "original": 1, "edited": 0, "after": 0} {
		c.upstream.wantVisits(job, count)
	}
	caller.WantSpent("0.033")
}

func awaitDraining(t *testing.T, n *e2e.Node) {
	testenv.Eventually(t, "the node is stopping", func() bool {
		reply, err := n.As(t, "").Try("GET", "/readyz", "")
		return err != nil || reply.Status != 200
	})
}
