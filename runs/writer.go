package runs

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

const (
	maxBatchChanges = 1024
	maxBatchBytes   = 1 << 20
	maxQueuedWrites = 20_000
	commitTimeout   = 8 * time.Second
	// A batch waits this long for a lock before its accounts move to side lanes; a lone account then tries for ten seconds.
	lockWait     = "250ms"
	lockAttempts = 40
	sideLanes    = 3
	vacuumEvery  = 20_000
	// The main lane sends another batch before the last is answered once this many changes wait. Fewer are not worth a commit's fixed cost.
	overlapAtChanges   = 256
	maxBatchesInFlight = 3
)

// change is a hold, a start or a settlement.
type change interface {
	account() uuid.UUID
	size() int
	result() *outcome
}

// outcome is how a change went. Each try at a commit decides it anew.
type outcome struct {
	err  error
	done chan struct{}
}

func (o *outcome) result() *outcome { return o }

// writer commits all the changes that are waiting in one transaction, and never waits on a timer.
// An account whose rows somebody else keeps locked moves to a lane of its own, so that it stalls no other.
type writer struct {
	pool *pgxpool.Pool
	// others is the node's own pool, whose connections die with ours.
	others    *pgxpool.Pool
	node      uuid.UUID
	allowance billing.Allowance
	// batchLimit is a field so that the benchmark can compare with a transaction per call.
	batchLimit         int
	settledSinceVacuum atomic.Int64
	memory             billing.Memory
	health             writeHealth

	mutex     sync.Mutex
	main      lane
	side      map[uuid.UUID]*lane
	sideTurns chan struct{}
}

type lane struct {
	account uuid.UUID // uuid.Nil for the main lane.
	queue   []change
	// inFlight counts the goroutines that commit its batches.
	inFlight int
}

// newWriter has connections of its own, so that readers cannot starve it.
func newWriter(
	ctx context.Context, like *pgxpool.Config, others *pgxpool.Pool, node uuid.UUID, allowance billing.Allowance,
) (*writer, error) {
	config := like.Copy()
	config.MaxConns = sideLanes + 1
	settings := config.ConnConfig.RuntimeParams
	settings["lock_timeout"] = lockWait
	settings["idle_in_transaction_session_timeout"] = "3s"
	// Every statement here looks rows up by key. A plan made while a table was empty would scan it for ever.
	settings["plan_cache_mode"] = "force_generic_plan"
	for _, method := range []string{"seqscan", "bitmapscan", "hashjoin", "mergejoin"} {
		settings["enable_"+method] = "off"
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	return &writer{
		pool: pool, others: others, node: node, allowance: allowance, batchLimit: maxBatchChanges,
		side: map[uuid.UUID]*lane{}, sideTurns: make(chan struct{}, sideLanes),
	}, err
}

var errOverloaded = fault.New(fault.Unavailable,
	"The server has more work than it can record. Try again in a few seconds.").WithRetryAfter(2 * time.Second)

// write returns once the change is durable or refused.
func (w *writer) write(c change) error {
	outcome := c.result()
	outcome.done = make(chan struct{})
	w.mutex.Lock()
	l := w.side[c.account()]
	if l == nil {
		l = &w.main
	}
	if len(l.queue) >= maxQueuedWrites {
		w.mutex.Unlock()
		return errOverloaded
	}
	leads := w.enqueue(l, c)
	w.mutex.Unlock()
	if leads {
		// The first batch stays on this goroutine, so that a lone call waits for no other.
		if batch := w.take(l); batch != nil {
			w.commitBatch(l, batch)
			if batch = w.take(l); batch != nil {
				go w.drain(l, batch)
			}
		}
	}
	<-outcome.done
	return outcome.err
}

// enqueue reports whether the caller must see to it that the lane is drained.
func (w *writer) enqueue(l *lane, c change) (leads bool) {
	l.queue = append(l.queue, c)
	leads = l.inFlight == 0 || l == &w.main && l.inFlight < maxBatchesInFlight && len(l.queue) == overlapAtChanges
	if leads {
		l.inFlight++
	}
	return leads
}

// drain commits the batch, and then all that follow it.
func (w *writer) drain(l *lane, batch []change) {
	for ; batch != nil; batch = w.take(l) {
		w.commitBatch(l, batch)
	}
}

// take returns the lane's next batch. After nil, its caller no longer leads.
func (w *writer) take(l *lane) []change {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(l.queue) == 0 {
		l.inFlight--
		l.queue = nil
		delete(w.side, l.account)
		return nil
	}
	count := 0
	for bytes := 0; count < min(len(l.queue), w.batchLimit) && bytes < maxBatchBytes; count++ {
		bytes += l.queue[count].size()
	}
	batch := l.queue[:count:count]
	l.queue = l.queue[count:]
	return batch
}

func (w *writer) commitBatch(l *lane, batch []change) {
	err := w.commitIn(l, batch)
	switch {
	case err == nil:
	case postgres.IsContended(err) && l == &w.main:
		w.moveToSideLanes(batch)
		return
	case len(batch) > 1 && !postgres.IsContended(err) && !postgres.IsAway(err):
		// One of them is at fault. Halving finds it, and alone it can fail only itself.
		w.commitBatch(l, batch[:len(batch)/2])
		w.commitBatch(l, batch[len(batch)/2:])
		return
	}
	for _, c := range batch {
		if err != nil {
			c.result().err = postgres.Explain(err)
		}
		close(c.result().done)
	}
}

func (w *writer) commitIn(l *lane, batch []change) error {
	if l == &w.main {
		return w.commit(batch)
	}
	var err error
	for range lockAttempts {
		w.sideTurns <- struct{}{}
		err = w.commit(batch)
		<-w.sideTurns
		if !postgres.IsContended(err) {
			break
		}
	}
	return err
}

func (w *writer) moveToSideLanes(batch []change) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, c := range batch {
		l := w.side[c.account()]
		if l == nil {
			l = &lane{account: c.account()}
			w.side[c.account()] = l
		}
		if w.enqueue(l, c) {
			go func() { w.drain(l, w.take(l)) }()
		}
	}
}

// commit tries again once after a connection died, with the commit either made or not.
func (w *writer) commit(batch []change) error {
	err := w.transact(batch)
	if postgres.IsDuplicate(err) {
		// A write that is not a run took a command id between our read and our insert. Now we see it.
		err = w.transact(batch)
	}
	if postgres.IsAway(err) {
		w.pool.Reset()
		w.others.Reset() // Or each of them would fail one request after a failover.
		w.memory.Forget()
		err = w.transact(batch)
	}
	w.health.note(err)
	return err
}

// vacuum keeps open_runs small. Under load it gathers dead rows much faster than autovacuum comes by.
func (w *writer) vacuum(ctx context.Context) error {
	if w.settledSinceVacuum.Load() < vacuumEvery {
		return nil
	}
	w.settledSinceVacuum.Store(0)
	_, err := w.pool.Exec(ctx, `VACUUM (SKIP_LOCKED, TRUNCATE false) open_runs`)
	return err
}
