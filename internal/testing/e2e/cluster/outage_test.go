package cluster_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func TestRedisGoesAway(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	sitOutOutage(t, c, "Redis", c.redis.Stop, c.redis.Start)
}

func TestRedisHangs(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	sitOutOutage(t, c, "Redis", func() { c.redis.Signal(syscall.SIGSTOP) }, func() { c.redis.Signal(syscall.SIGCONT) })
}

// The outage is longer than the lease, so each node comes back to find the other's lapsed.
func TestPostgreSQLCrashes(t *testing.T) {
	t.Parallel()
	const lease = 3 * time.Second
	database := testenv.Postgres(t)
	c := newCluster(t, "TOOLBOOTH_DATABASE_URL="+database.URL(), "TOOLBOOTH_LEASE="+lease.String())
	sitOutOutage(t, c, "PostgreSQL", database.Crash, func() {
		time.Sleep(lease)
		database.Start()
	})
}

func TestPostgreSQLHangs(t *testing.T) {
	t.Parallel()
	link := newLink(t, testenv.MigratedDatabase(t))
	sitOutOutage(t, newCluster(t, "TOOLBOOTH_DATABASE_URL="+link.url), "PostgreSQL", link.stall, link.resume)
}

func sitOutOutage(t *testing.T, c *cluster, service string, begin, end func()) {
	a, b := c.node("a"), c.node("b")
	caller := account(t, a, `{"max_concurrent_runs":2}`)
	finishing := start(caller, "write", "finishing")
	lasting := start(caller.On(b), "write", "lasting")
	queued := start(caller, "write", "queued")
	c.upstream.await(2)
	heard := e2e.InBackground(func() e2e.Reply { return caller.On(b).Get("/v1/tools/runs/" + finishing + "?wait=120") })
	awaitRequests(t, b, 1)
	for range 3 { // Later reads of the same run, so that the waiter has made its first.
		caller.On(b).Get("/v1/tools/runs/" + finishing).Want(202)
	}

	begin()
	c.upstream.awaitVisit("finishing", 1).answer(2)
	var refusals []func() e2e.Reply
	for _, n := range []*e2e.Node{a, b} {
		n.As(t, "").Get("/healthz").Want(200)
		unready := n.As(t, "").Get("/readyz").WantError(503, "UNAVAILABLE", service)
		wantRetryAfter(t, unready.Want(503, "error.details.away", `["`+service+`"]`))
		refusals = append(refusals, e2e.InBackground(func() e2e.Reply {
			return caller.On(n).Post("/v1/tools/write/run", order("refused"))
		}))
	}
	for _, refusal := range refusals {
		wantRetryAfter(t, refusal().WantError(503, "UNAVAILABLE", service))
	}
	if a.Metric(t, "go_goroutines") == 0 {
		t.Error("there are no metrics during the outage")
	}
	c.upstream.wantVisits("refused", 0)

	end()
	heard().Want(200, "status", "succeeded", "items.#", "2", "charge_usd", "0.012")
	c.upstream.awaitVisit("queued", 1)
	c.upstream.answerAll()
	// A refusal does not use its command id up.
	var retried e2e.Reply
	testenv.Eventually(t, "the refused call goes through", func() bool {
		retried = caller.On(b).Post("/v1/tools/write/run?wait=90", order("refused"))
		return retried.Status != 503
	})
	retried.Want(200, "status", "succeeded")
	for _, run := range []string{lasting, queued} {
		await(caller.On(b), run).Want(200, "status", "succeeded")
	}
	for _, n := range []*e2e.Node{a, b} {
		testenv.Eventually(t, "the node is ready again", func() bool { return n.As(t, "").Get("/readyz").Status == 200 })
	}
	if visits, peak := c.upstream.seen(); len(visits) != 4 || peak != 2 {
		t.Errorf("the upstream saw %d requests, %d at once", len(visits), peak)
	}
	caller.WantSpent("0.045")
}
