package runs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/isolation/fair"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
	"github.com/toolbooth/toolbooth/internal/telemetry"
)

const (
	// A job outwaits a database outage of up to an hour; after that its run is recovered like any orphan.
	retryFor      = time.Hour
	retryInterval = 250 * time.Millisecond
	tryTimeout    = 30 * time.Second
)

var errStopping = fmt.Errorf("the server is shutting down: %w", ErrCancelled)

// job is one attempt at a run on this node.
type job struct {
	service *Service
	run     *openRun
	input   json.RawMessage
	saved   json.RawMessage
	slotted bool
	// wasQueued suggests that others wait for its slot.
	wasQueued bool
	// attachment is nil for most runs.
	attachment any

	ctx        context.Context
	cancel     context.CancelCauseFunc
	timer      *time.Timer
	deadline   time.Time
	handedOver atomic.Bool
	paused     atomic.Bool

	output output
	log    json.RawMessage
	// cost is what the provider has charged, earlier attempts included.
	cost usd.Amount

	// ended is set, if this job settled the run, before done is closed.
	ended *Run
	done  chan struct{}
}

// launch runs work in the background and settles the run. Its caller must be counted in s.working.
func (s *Service) launch(ctx context.Context, run *openRun, slotted bool, work func(*job) error) *job {
	j := &job{service: s, run: run, slotted: slotted, cost: run.cost, done: make(chan struct{})}
	j.attachment = s.attachments.take(run.id)
	ctx, span := telemetry.StartRun(ctx, run.id, run.tool)
	ctx, endScope := fair.Begin(ctx, run.AccountID.String())
	j.ctx, j.cancel = context.WithCancelCause(ctx)
	s.working.Add(1)
	s.mutex.Lock()
	superseded := s.jobs[run.id]
	s.jobs[run.id] = j
	s.mutex.Unlock()
	if superseded != nil {
		superseded.handOver()
	}
	go func() {
		defer s.working.Done()
		j.finish(work(j))
		endScope()
		span.End(j.spanStatus())
		j.cancel(nil)
		s.mutex.Lock()
		if s.jobs[run.id] == j {
			delete(s.jobs, run.id)
		}
		s.mutex.Unlock()
		close(j.done)
	}()
	return j
}

func (j *job) execute(tool *Tool) (err error) {
	j.deadline = time.Now().Add(j.run.timeout)
	j.timer = time.AfterFunc(j.run.timeout, func() { j.cancel(ErrTimedOut) })
	defer j.timer.Stop()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return tool.Executor.Execute(j.ctx, j)
}

func (j *job) handOver() {
	j.handedOver.Store(true)
	j.cancel(ErrHandedOver)
}

func (j *job) finish(workErr error) {
	end := j.settlement(workErr)
	if j.slotted && j.wasQueued && !j.handedOver.Load() {
		end.successor = j.service.passSlot(j.run)
	}
	err := j.repeat(func() (err error) {
		j.ended, err = j.service.settle(end)
		return err
	})
	if err != nil && !errors.Is(err, ErrHandedOver) {
		slog.ErrorContext(j.ctx, "cannot settle a run; leaving it to the sweeper", "run", j.run.id, "error", fault.Cause(err))
	}
	if end.successor != nil {
		if err == nil {
			_ = j.service.proceed(end.successor) // What fails here is left to the sweeper.
		}
		j.service.endAdmission(end.successor.runID)
	}
	j.input = nil // Waiters keep the job, and need not keep this.
	if j.ended == nil {
		return // The slot is the next attempt's, or the sweeper's to clear.
	}
	if end.lastChunk.first == 0 {
		j.ended.lines = end.lastChunk.lines
	}
	if j.slotted && end.successor == nil {
		j.service.leave(j.run)
	}
}

func (j *job) settlement(workErr error) *settlement {
	end := &settlement{run: j.run, cost: j.cost, log: j.log}
	end.status, end.failure = j.finalStatus(workErr)
	if end.failure != nil && end.failure.Code == fault.Unknown && !j.handedOver.Load() {
		slog.ErrorContext(j.ctx, "a tool failed unexpectedly", "run", j.run.id, "tool", j.run.tool, "error", workErr)
	}
	if len(j.output.pending.lines) > inlineBytes {
		_ = j.flush()
	}
	if j.output.lost != nil {
		end.status = Failed
		end.failure = fault.From(j.output.lost)
	}
	end.results = j.output.count
	end.resultBytes = j.output.bytes
	end.truncated = j.output.truncated || j.full() && errors.Is(workErr, ErrMoreAvailable)
	end.lastChunk = j.output.pending
	if end.results == 0 {
		end.unpaid = j.unpaidWork()
	}
	return end
}

// unpaidWork values the work of a run without results: at its cost if that is known, and otherwise, if it was
// cut short before its provider had answered, at the price of one result.
func (j *job) unpaidWork() usd.Amount {
	interruption := context.Cause(j.ctx)
	if j.cost.IsZero() && (errors.Is(interruption, ErrCancelled) || errors.Is(interruption, ErrTimedOut)) {
		return j.run.price.Cost(1)
	}
	return j.cost
}

func (j *job) spanStatus() (status, errorCode string) {
	switch {
	case j.ended == nil:
		return "handed over", ""
	case j.ended.Error != nil:
		errorCode = string(j.ended.Error.Code)
	}
	return string(j.ended.Status), errorCode
}

func (j *job) finalStatus(workErr error) (Status, *fault.Error) {
	interruption := context.Cause(j.ctx)
	explained, _ := errors.AsType[*fault.Error](workErr)
	switch {
	case errors.Is(workErr, ErrEnough), workErr == nil && (interruption == nil || j.full()):
		return Succeeded, nil
	case errors.Is(interruption, errStopping):
		return Failed, fault.New(fault.Unavailable, "The server shut down while the run was waiting. Start it again.")
	case errors.Is(interruption, ErrCancelled):
		return Cancelled, nil
	case errors.Is(interruption, ErrTimedOut) && explained == nil:
		return Failed, fault.New(fault.UpstreamFailed, "%s timed out after %s. Try again, or ask for less.", j.run.tool, j.run.timeout)
	}
	return Failed, fault.From(workErr)
}

// retry is repeat, with a time limit on each try.
func (j *job) retry(step func(context.Context) error) error {
	return j.repeat(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), tryTimeout)
		defer cancel()
		return step(ctx)
	})
}

// repeat tries a step for as long as the database is away and the run is ours.
func (j *job) repeat(step func() error) error {
	for giveUp := time.Now().Add(retryFor); !j.handedOver.Load(); time.Sleep(retryInterval) {
		err := postgres.Explain(step())
		if !fault.Is(err, fault.Unavailable) || time.Now().After(giveUp) {
			return err
		}
	}
	return ErrHandedOver
}

// update changes the run's row, provided that this attempt still owns it. Its own parameters start at $3.
func (j *job) update(assignments string, args ...any) error {
	return j.retry(func(ctx context.Context) error {
		updated, err := j.service.pool.Exec(ctx, `UPDATE open_runs SET `+assignments+` WHERE id = $1 AND attempt = $2`,
			append([]any{j.run.id, j.run.attempt}, args...)...)
		if err == nil && updated.RowsAffected() == 0 {
			j.handOver()
			return ErrHandedOver
		}
		return err
	})
}

func (j *job) RunID() uuid.UUID { return j.run.id }

func (j *job) Owner() Owner { return j.run.Owner }

func (j *job) Input() json.RawMessage { return j.input }

func (j *job) MaxResults() int { return j.run.maxResults }

func (j *job) Saved() json.RawMessage { return j.saved }

// AddCost stores a rise at once, so that it outlives this node. A fall can wait for the settlement.
func (j *job) AddCost(cost usd.Amount) {
	j.cost = j.cost.Add(cost)
	if j.cost.Sign() < 0 {
		j.cost = usd.Amount{}
	}
	if cost.Sign() > 0 {
		_ = j.update(`cost_usd = $3`, j.cost)
	}
}

func (j *job) Notify() { j.service.Notify(j.run.id) }

func (j *job) Checkpoint(state json.RawMessage) error {
	return j.update(`checkpoint = $3`, []byte(state))
}
