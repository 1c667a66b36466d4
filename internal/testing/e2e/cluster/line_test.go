package cluster_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

func TestSixtySlowRunsOnTwoNodesGoTenAtATime(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	nodes := []*e2e.Node{c.node("a"), c.node("b")}
	caller := nodes[0].Account(t, "100")

	var answers []func() e2e.Reply
	for i := range 60 {
		answers = append(answers, e2e.InBackground(func() e2e.Reply {
			return caller.On(nodes[i%2]).Post("/v1/tools/read/run?wait=0", order(strconv.Itoa(i)))
		}))
	}
	var runs []string
	for _, answer := range answers {
		runs = append(runs, answer().Want(202).Text("id"))
	}
	c.upstream.await(10)
	caller.Get("/v1/tools/runs?status=running&limit=100").Want(200, "data.#", "10")
	caller.Get("/v1/tools/runs?status=queued&limit=100").Want(200, "data.#", "50")
	caller.Get("/v1/balance").Want(200, "held_usd", "0.9")

	// Each answer lets exactly one more in.
	for i := range 60 {
		c.upstream.await(min(i+10, 60))[i].answer(2)
	}
	for i, run := range runs {
		await(caller.On(nodes[1-i%2]), run).Want(200, "status", "succeeded", "items.0.job", strconv.Itoa(i), "charge_usd", "0.012")
	}
	visits, peak := c.upstream.seen()
	if len(visits) != 60 || peak != 10 {
		t.Errorf("the upstream saw %d requests, %d at once", len(visits), peak)
	}
	for _, name := range []string{"a", "b"} {
		if !slices.ContainsFunc(visits, func(v *visit) bool { return v.Node == name }) {
			t.Errorf("node %s did none of the work", name)
		}
	}
	caller.WantSpent("0.72")
}

func TestABacklogDelaysNoOtherAccountAndKeysTakeTurns(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a, b := c.node("a"), c.node("b")
	busy := account(t, a, `{"max_concurrent_runs":1}`)
	neighbour, stranger := busy.Sibling(`{"name":"neighbour"}`).On(b), b.Account(t, "1")
	for i := range 5 {
		start(busy.On([]*e2e.Node{a, b}[i%2]), "read", fmt.Sprint("busy", i))
	}
	start(neighbour, "read", "neighbour")
	c.upstream.awaitVisit("busy0", 1)

	elsewhere := start(stranger, "read", "stranger")
	c.upstream.awaitVisit("stranger", 1).answer(1)
	await(stranger, elsewhere).Want(200, "status", "succeeded")

	c.upstream.answerAll()
	var jobs []string
	for _, v := range c.upstream.await(7) {
		jobs = append(jobs, v.Job)
	}
	if want := []string{"busy0", "stranger", "busy1", "neighbour", "busy2", "busy3", "busy4"}; !slices.Equal(jobs, want) {
		t.Errorf("the order was %v, want %v", jobs, want)
	}
	busy.WantSpent("0.055")
}

func TestPastAThousandInLineIsRefusedOnEveryNode(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	nodes := []*e2e.Node{c.node("a"), c.node("b")}
	caller := account(t, nodes[0], `{"max_concurrent_runs":1}`)
	first := start(caller, "read", "first")

	var refusals []func() int
	for sender := range 20 {
		refusals = append(refusals, e2e.InBackground(func() (refused int) {
			for i := range 51 {
				if caller.On(nodes[i%2]).Post("/v1/tools/read/run?wait=0", order(fmt.Sprint(sender, "-", i))).Status != 202 {
					refused++
				}
			}
			return refused
		}))
	}
	refused := 0
	for _, count := range refusals {
		refused += count()
	}
	if refused != 20 {
		t.Errorf("%d of 1,020 were refused, want 20", refused)
	}
	wantRetryAfter(t, caller.Post("/v1/tools/read/run", order("late")).WantError(429, "RATE_LIMITED", "1000 runs in line"))
	caller.Get("/v1/balance").Want(200, "held_usd", "15.015")

	operator := nodes[1].Operator(t)
	operator.Delete("/v1/keys/" + caller.KeyID).Want(200)
	c.upstream.awaitVisit("first", 1).answer(1)
	await(operator, first).Want(200, "status", "succeeded")
	caller.WantSpent("0.011")
	if visits, _ := c.upstream.seen(); len(visits) != 1 {
		t.Errorf("%d runs of a revoked key started", len(visits)-1)
	}
}

func wantRetryAfter(t testing.TB, reply e2e.Reply) {
	t.Helper()
	if seconds, err := strconv.Atoi(reply.Header.Get("Retry-After")); err != nil || seconds < 1 {
		t.Errorf("Retry-After is %q on %s", reply.Header.Get("Retry-After"), reply.Body)
	}
}
