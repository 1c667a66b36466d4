package script

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/catalog/internal/script/engine"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/isolation/fair"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
	"github.com/toolbooth/toolbooth/internal/store/receipts"
	"github.com/toolbooth/toolbooth/runs"
)

const (
	// maxCachedRuns is how far ahead of the script a run may be and still keep its small results in memory.
	maxCachedRuns = 2 * maxParallelCalls
	// A step or call that is refused for a passing reason is tried again for this long.
	retryFor = 5 * time.Minute
)

// call is one of a script's calls, in the server.
type call struct {
	engine.Call
	index, size int
	// receipt says what became of it: a run, or a refusal.
	receipt *receipts.Receipt
	// cached saves reading that run again.
	cached *runs.Run
	// done is closed once it has an outcome. From then on it belongs to the execution's own goroutine.
	done chan struct{}
}

func (c *call) hasEnded() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// makeCalls takes calls from the backlog, one at a time.
func (e *execution) makeCalls(ctx context.Context) {
	for next := range e.backlog {
		if err := e.makeCall(ctx, next); err != nil {
			e.abort(err)
			return
		}
		close(next.done)
	}
}

// makeCall returns an error only if the call has no outcome.
func (e *execution) makeCall(ctx context.Context, c *call) error {
	run, err := e.begin(ctx, c)
	c.Input = nil
	e.unsent.Add(-int64(c.size))
	if run == nil {
		return err
	}
	for !run.Ended() && ctx.Err() == nil {
		began := time.Now()
		if run = e.table.Runs.Wait(ctx, run, timeout); !run.Ended() {
			_ = pause.For(ctx, time.Second-time.Since(began)) // A node that is stopping sends its waiters away at once.
		}
	}
	if !run.Ended() {
		e.cancel(ctx, run)
		return context.Cause(ctx)
	}
	if c.index < int(e.answered.Load())+maxCachedRuns {
		c.cached = run
	}
	return nil
}

// cancel stops a call of a script that has been stopped, and waits for its charge. What it misses, the sweeper finds.
func (e *execution) cancel(ctx context.Context, run *runs.Run) {
	if errors.Is(context.Cause(ctx), runs.ErrHandedOver) {
		return // The next attempt waits for it.
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), ops.CancelWait/2)
	defer cancel()
	if e.table.Runs.Cancel(ctx, run.ID) == nil {
		e.table.Runs.Wait(ctx, run, ops.CancelWait)
	}
}

// begin gives the call its receipt, unless an earlier attempt did. It returns the run, if there is one.
func (e *execution) begin(ctx context.Context, c *call) (run *runs.Run, err error) {
	ctx, end := fair.Begin(ctx, fair.Account(ctx))
	defer end()
	if !e.journal.has(c) {
		err = retry(ctx, func() (err error) {
			run, err = e.start(ctx, c)
			return err
		})
		switch {
		case err == nil && c.Method == engine.Run:
			return run, nil
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		}
		refusal := err
		if err := retry(ctx, func() error { return e.journal.record(ctx, c, run, refusal) }); err != nil {
			return nil, err
		}
	}
	if c.receipt.RunID == uuid.Nil {
		return nil, nil
	}
	err = retry(ctx, func() (err error) {
		run, err = e.table.Runs.Get(ctx, c.receipt.RunID)
		return err
	})
	return run, err
}

// start submits the call as its key, or finds the run that it reads. A key that has ended can do neither.
func (e *execution) start(ctx context.Context, c *call) (*runs.Run, error) {
	caller, err := e.table.Directory.Key(ctx, e.run.KeyID)
	if err != nil {
		return nil, err
	}
	if err := e.awaitRateLimit(ctx, caller); err != nil {
		return nil, err
	}
	if c.Method != engine.Run {
		return e.findEnded(ctx, caller, c.ID)
	}
	toolID := e.table.CatalogID(c.ID)
	order, err := e.table.NewOrder(ctx, caller, toolID, c.Input)
	if err == nil {
		order.MaxResults = c.MaxResults
		order.Parent = e.run
		order.Receipt = c.receipt
		err = json.Unmarshal(e.run.Labels, &order.Labels)
	}
	var run *runs.Run
	if err == nil {
		run, err = e.table.Submit(ctx, caller, order)
	}
	if err != nil && !errors.Is(err, receipts.ErrTaken) && !isPassing(err) {
		return nil, e.table.NoteRefusal(caller, toolID, err)
	}
	return run, err
}

// findEnded refuses a run that is still open, which could be the script itself.
func (e *execution) findEnded(ctx context.Context, caller *ops.Principal, id string) (*runs.Run, error) {
	run, err := e.table.FindRun(ctx, caller, id)
	if err == nil && !run.Ended() {
		return nil, fault.New(fault.Conflict, "%s has not ended. Wait for it with get_run, and then run the script again.", id)
	}
	return run, err
}

// awaitRateLimit paces all of a key's scripts together. Their count is apart from its requests, or they would crowd out get_run.
func (e *execution) awaitRateLimit(ctx context.Context, caller *ops.Principal) error {
	for e.Limiter != nil && caller.RateLimitPerMinute > 0 && ctx.Err() == nil {
		wait, err := e.Limiter.Allow(ctx, "scripts:"+ids.Format(ids.Key, caller.RateLimitKeyID), caller.RateLimitPerMinute, time.Minute)
		if wait == 0 {
			return err
		}
		_ = pause.For(ctx, wait)
	}
	return context.Cause(ctx)
}

// isPassing reports a refusal that is not the script's doing, and that will soon be over.
func isPassing(err error) bool {
	known := fault.From(postgres.Explain(err))
	return known.Code == fault.Unavailable || known.Code == fault.RateLimited && known.RetryAfter <= time.Minute
}

func retry(ctx context.Context, try func() error) error {
	for giveUp := time.Now().Add(retryFor); ctx.Err() == nil; {
		err := try()
		if err == nil || !isPassing(err) || time.Now().After(giveUp) {
			return postgres.Explain(err)
		}
		_ = pause.For(ctx, min(cmp.Or(fault.From(err).RetryAfter, time.Second), 2*time.Second))
	}
	return context.Cause(ctx)
}
