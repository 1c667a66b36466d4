package runs

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.MainWithExamples(m) }

const testTimeout = time.Minute

var testPrice = billing.Price{PerCall: usd.Must("0.00075"), PerResult: usd.Must("0.000238")}

// world is one database, perhaps a Redis, and the nodes on them. Every test ends with its audit.
type world struct {
	testing.TB
	pool  *pgxpool.Pool
	redis *testenv.RedisServer
	tools sync.Map
	// allowance is that of the nodes started from now on.
	allowance billing.Allowance
	// node is the newest.
	node *Service
}

// onBothQueues runs a test with the queue in memory and again on Redis.
func onBothQueues(t *testing.T, test func(w *world)) {
	t.Parallel()
	t.Run("memory", func(t *testing.T) { inMemory(t, test) })
	t.Run("redis", func(t *testing.T) { onRedis(t, test) })
}

func inMemory(t *testing.T, test func(w *world)) {
	t.Parallel()
	newWorld(t, testenv.MigratedDatabase(t), nil).try(test)
}

func onRedis(t *testing.T, test func(w *world)) {
	t.Parallel()
	newWorld(t, testenv.MigratedDatabase(t), testenv.Redis(t)).try(test)
}

func newWorld(t testing.TB, databaseURL string, redis *testenv.RedisServer) *world {
	w := &world{TB: t, pool: testenv.Pool(t, databaseURL), redis: redis}
	w.startNode()
	return w
}

func (w *world) try(test func(w *world)) {
	test(w)
	w.audit()
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatalf("%v (%v)", err, fault.Cause(err))
	}
}

func (w *world) exec(sql string, args ...any) {
	w.Helper()
	_, err := w.pool.Exec(w.Context(), sql, args...)
	w.must(err)
}

func (w *world) count(sql string) (count int) {
	w.Helper()
	w.must(w.pool.QueryRow(w.Context(), sql).Scan(&count))
	return count
}

func (w *world) options() Options {
	options := Options{Pool: w.pool, Lease: time.Hour, Allowance: w.allowance}
	options.Resolve = func(_ context.Context, _ Owner, id string) (*Tool, error) {
		if tool, ok := w.tools.Load(id); ok {
			return tool.(*Tool), nil
		}
		return nil, fault.New(fault.NotFound, "There is no tool %s.", id)
	}
	if w.redis != nil {
		options.Redis = testenv.RedisClient(w, w.redis.URL())
	}
	return options
}

// startNode sweeps often, but its lease lapses only when a test says so.
func (w *world) startNode() *Service {
	w.Helper()
	node, err := New(w.Context(), w.options())
	w.must(err)
	node.lease.heartbeat = 50 * time.Millisecond
	w.must(node.Start(w.Context()))
	w.Cleanup(func() {
		node.Drain(w.Context())
		node.Close()
	})
	w.node = node
	return node
}

// silence stops a node's background tasks and lets its lease lapse. Its jobs go on, as those of a frozen node would.
func (w *world) silence(node *Service) {
	node.stop()
	node.background.Wait()
	node.mutex.Lock()
	node.draining = true
	node.mutex.Unlock()
	node.lease.disconnect(w.Context())
	w.exec(`UPDATE nodes SET expires_at = now() - interval '1s' WHERE id = $1`, node.node)
}

// audit checks that no hold or slot is left and that the books add up.
func (w *world) audit() {
	w.Helper()
	testenv.Eventually(w, "no run is open and the queue is empty", func() bool {
		seen, err := w.node.queue.Snapshot(w.Context())
		return err == nil && len(seen.Slotted)+len(seen.Waiting) == 0 && w.count(`SELECT count(*) FROM open_runs`) == 0
	})
	if held := w.count(`SELECT count(*) FROM budgets WHERE held_total <> 0`); held > 0 {
		w.Errorf("%d budgets still have a hold", held)
	}
	problems, err := billing.Verify(w.Context(), w.pool)
	if err != nil || len(problems) > 0 {
		w.Errorf("the ledger does not verify: %q, %v", problems, err)
	}
}

// caller is one key, and what its requests have in common.
type caller struct {
	*world
	Owner
	slots int
}

func (w *world) account(slots int, credit string) caller {
	w.Helper()
	c := caller{world: w, Owner: Owner{AccountID: ids.New()}, slots: slots}
	w.exec(`INSERT INTO accounts (id, name, max_concurrent_runs, rate_limit_per_minute) VALUES ($1, 'test', $2, 0)`, c.AccountID, slots)
	w.must(postgres.Transact(w.Context(), w.pool, func(db postgres.DB) error {
		w.must(billing.OpenBudget(w.Context(), db, "account", c.AccountID, billing.Limit{}))
		_, err := billing.AddCredit(w.Context(), db, c.AccountID, usd.Must(credit), "")
		return err
	}))
	return c.anotherKey(billing.Limit{})
}

func (c caller) anotherKey(limit billing.Limit) caller {
	c.Helper()
	c.KeyID = ids.New()
	c.exec(`
		INSERT INTO keys (id, account_id, budget_ids, name, hash, hint, scopes, tools, secrets, profiles, browser_approve, labels)
		VALUES ($1, $2, $3, 'test', $4, '', '{}', '{}', '{}', '{}', 'none', '{}')`,
		c.KeyID, c.AccountID, []uuid.UUID{c.AccountID, c.KeyID}, c.KeyID[:])
	c.must(billing.OpenBudget(c.Context(), c.pool, "key", c.KeyID, limit))
	return c
}

func (c caller) request(tool *Tool) Request {
	return Request{
		Owner: c.Owner, Chain: billing.Chain{c.AccountID, c.KeyID}, Slots: c.slots,
		Tool: tool, Input: json.RawMessage(`{}`), MaxResults: 10,
	}
}

func (c caller) start(tool *Tool) *Run {
	c.Helper()
	return c.submit(c.request(tool))
}

// startInBackground is for a submission that the test keeps waiting. Call wait to have it finish.
func (c caller) startInBackground(tool *Tool) (wait func() *Run) {
	var run *Run
	failure := make(chan error, 1)
	go func() {
		var err error
		run, err = c.node.Submit(c.Context(), c.request(tool))
		failure <- err
	}()
	return func() *Run {
		c.Helper()
		c.must(receive(c, failure))
		return run
	}
}

// lockBudget keeps the account's holds and settlements waiting until unlock is called.
func (c caller) lockBudget() (unlock func()) {
	c.Helper()
	tx, err := c.pool.Begin(c.Context())
	c.must(err)
	unlock = func() { _ = tx.Rollback(context.Background()) }
	c.Cleanup(unlock)
	_, err = tx.Exec(c.Context(), `SELECT FROM budgets WHERE id = $1 FOR UPDATE`, c.AccountID)
	c.must(err)
	return unlock
}

func (c caller) wantBalance(want string) {
	c.Helper()
	standings, err := billing.Standings(c.Context(), c.pool, time.Now(), c.AccountID)
	c.must(err)
	if got := standings[c.AccountID].Funds.Balance; !got.Equal(usd.Must(want)) {
		c.Errorf("the balance is %s, want %s", got, want)
	}
}

func (w *world) submit(request Request) *Run {
	w.Helper()
	run, err := w.node.Submit(w.Context(), request)
	w.must(err)
	return run
}

func (w *world) tool(execute ExecutorFunc) *Tool {
	tool := &Tool{ID: "tool-" + ids.New().String(), Price: testPrice, Executor: execute}
	w.tools.Store(tool.ID, tool)
	return tool
}

func emit(job Job, count int) error {
	for i := range count {
		if err := job.Emit(fmt.Appendf(nil, `{"n": %d}`, i)); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) emitting(count int) *Tool {
	return w.tool(func(_ context.Context, job Job) error { return emit(job, count) })
}

// gate is a tool whose every attempt emits one result and then stands still until it is released or its context ends.
type gate struct {
	*Tool
	w       *world
	entered chan *attempt
}

type attempt struct {
	Job
	ctx     context.Context
	release chan struct{}
}

func (w *world) gate() *gate {
	g := &gate{w: w, entered: make(chan *attempt, 2*maxQueuedRuns)}
	g.Tool = w.tool(func(ctx context.Context, job Job) error {
		a := &attempt{Job: job, ctx: ctx, release: make(chan struct{})}
		if err := emit(job, 1); err != nil {
			return err
		}
		g.entered <- a
		select {
		case <-a.release:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return g
}

// next returns the next attempt to begin, which must be one at the given run.
func (g *gate) next(run *Run) *attempt {
	g.w.Helper()
	a := receive(g.w, g.entered)
	if a.RunID() != run.ID {
		g.w.Fatalf("run %s began, want %s", a.RunID(), run.ID)
	}
	return a
}

func (a *attempt) finish() { close(a.release) }

func receive[Value any](t testing.TB, from <-chan Value) (value Value) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(testTimeout):
		t.Fatal("nothing arrived")
	}
	return value
}

// wantEnd waits for a run, and checks both what the waiter heard and what was stored.
func (w *world) wantEnd(run *Run, status Status, results int, charge string) *Run {
	w.Helper()
	heard := w.node.Wait(w.Context(), run, testTimeout)
	stored, err := w.node.Get(w.Context(), run.ID)
	w.must(err)
	for _, got := range []*Run{heard, stored} {
		if !got.Ended() || got.Status != status || got.Results != results || !got.Charge.Equal(usd.Must(charge)) {
			w.Fatalf("the run is %s with %d results, charge %v and error %v; want %s, %d and %s",
				got.Status, got.Results, got.Charge, got.Error, status, results, charge)
		}
	}
	return heard
}

func (w *world) wantStatus(run *Run, status Status) {
	w.Helper()
	testenv.Eventually(w, "the run is "+string(status), func() bool {
		got, err := w.node.Get(w.Context(), run.ID)
		return err == nil && got.Status == status
	})
}

func (w *world) wantCode(err error, code fault.Code) {
	w.Helper()
	if !fault.Is(err, code) {
		w.Fatalf("got %v, want %s", err, code)
	}
}

func (w *world) results(run *Run, offset int) (items []string) {
	w.Helper()
	for item, err := range w.node.Results(w.Context(), run, offset) {
		w.must(err)
		items = append(items, string(item))
	}
	return items
}

// atOnce calls work that many times together and returns each call's error.
func atOnce(count int, work func(i int) error) []error {
	errs := make([]error, count)
	var group sync.WaitGroup
	for i := range count {
		group.Go(func() { errs[i] = work(i) })
	}
	group.Wait()
	return errs
}
