package cluster_test

import (
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
	"github.com/toolbooth/toolbooth/internal/testing/testenv/apifytest"
)

func TestAWorkerFinishesWhatAKilledNodeLeft(t *testing.T) {
	t.Parallel()
	apify := apifytest.New(t, map[string]apifytest.Actor{"someone/slow": {Status: "RUNNING", Rows: apifytest.Rows(`{"row":1}`)}})
	c := newCluster(t, "TOOLBOOTH_LEASE=3s", "TOOLBOOTH_APIFY_TOKEN="+apifytest.Token, "TOOLBOOTH_APIFY_BASE_URL="+apify.URL)
	a := c.node("a")
	caller := account(t, a, `{"max_concurrent_runs":3}`)
	repeatable := start(caller, "read", "repeatable")
	unsafe := start(caller, "write", "unsafe")
	resumable := start(caller, "actor", "resumable")
	queued := start(caller, "write", "queued")
	c.upstream.await(2)
	awaitCheckpoint(t, a)

	health := testenv.FreeAddr(t)
	worker := c.worker("worker", "TOOLBOOTH_WORKER_ADDR="+health)
	if conn, err := net.Dial("tcp", strings.TrimPrefix(worker.URL, "http://")); err == nil {
		_ = conn.Close()
		t.Error("the worker listens on TOOLBOOTH_ADDR")
	}
	worker.URL = "http://" + health
	a.Kill()
	c.upstream.awaitVisit("repeatable", 2).answer(2)
	c.upstream.awaitVisit("queued", 1).answer(1)
	apify.Finish(`{"row":2}`, `{"row":3}`)
	testenv.Eventually(t, "the worker has settled the actor's run", func() bool {
		return worker.Metric(t, `toolbooth_run_duration_seconds_count{status="succeeded",tool="actor"}`) == 1
	})
	if reply, err := caller.On(worker).Try("GET", "/v1/balance", ""); err != nil || reply.Status != 404 {
		t.Errorf("the worker answered the API with %d, %v", reply.Status, err)
	}

	a.Start()
	await(caller, repeatable).Want(200, "items.0.node", "worker", "charge_usd", "0.012")
	await(caller, queued).Want(200, "items.0.node", "worker", "charge_usd", "0.011")
	await(caller, resumable).Want(200, "items.#.row", "[1,2,3]", "charge_usd", "0.013")
	await(caller, unsafe).Want(200, "status", "failed", "error.code", "UNAVAILABLE", "charge_usd", "0")
	c.upstream.wantVisits("unsafe", 1)
	if started := len(apify.Runs()); started != 1 {
		t.Errorf("the actor was started %d times", started)
	}
	caller.WantSpent("0.036")
}

// awaitCheckpoint returns once a run has saved its provider's id, which no answer of the API shows.
func awaitCheckpoint(t *testing.T, n *e2e.Node) {
	db, err := pgx.Connect(t.Context(), n.Setting("TOOLBOOTH_DATABASE_URL"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close(t.Context())
	testenv.Eventually(t, "the run has its checkpoint", func() (saved bool) {
		return db.QueryRow(t.Context(), `SELECT true FROM open_runs WHERE checkpoint LIKE '%apifyRun%'`).Scan(&saved) == nil
	})
}

func TestAStoppingNodeAnswersItsCallersAndHandsOverTheRest(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	patient, hurried, staying := c.node("patient"), c.node("hurried", "TOOLBOOTH_SHUTDOWN_GRACE=1ms"), c.node("staying")
	caller := patient.Account(t, "1").On(staying)

	answer := e2e.InBackground(func() e2e.Reply { return caller.On(patient).Post("/v1/tools/write/run?wait=90", order("finishes")) })
	finishing := c.upstream.awaitVisit("finishes", 1)
	patient.Signal(syscall.SIGTERM)
	testenv.Eventually(t, "the node takes no new request", func() bool {
		_, err := caller.On(patient).Try("GET", "/readyz", "")
		return err != nil
	})
	finishing.answer(1)
	answer().Want(200, "items.0.node", "patient", "charge_usd", "0.011")
	if err := patient.Wait(); err != nil {
		t.Error(err)
	}

	moved := start(caller.On(hurried), "read", "moves")
	c.upstream.awaitVisit("moves", 1)
	hurried.Stop()
	c.upstream.awaitVisit("moves", 2).answer(2)
	await(caller, moved).Want(200, "items.0.node", "staying", "charge_usd", "0.012")
	caller.WantSpent("0.023")
}

func TestProcessesThatCannotJoinSayWhy(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.node("a")
	for _, refused := range []struct {
		worker    bool
		env, says string
	}{
		{false, "TOOLBOOTH_REDIS_URL=", "the same TOOLBOOTH_REDIS_URL"},
		{true, "TOOLBOOTH_REDIS_URL=", "a worker joins other nodes"},
		{false, "TOOLBOOTH_SECRET_KEY=", "give every node that same key"},
		{false, "TOOLBOOTH_TRUSTED_PROXIES=balancer", "not an address or a CIDR"},
	} {
		options := c.optionsFor("b", []string{refused.env})
		options.Worker = refused.worker
		if err := e2e.New(t, options).TryStart(); err == nil || !strings.Contains(err.Error(), refused.says) {
			t.Errorf("with %s, got %v", refused.env, err)
		}
	}
}
