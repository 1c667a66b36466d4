package runs

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/fault"
)

func TestKeysTakeTurnsAndAccountsDoNotWait(t *testing.T) {
	onBothQueues(t, func(w *world) {
		busy, gate := w.account(1, "1"), w.gate()
		neighbour := busy.anotherKey(billing.Limit{})
		a0, a1, a2, a3 := busy.start(gate.Tool), busy.start(gate.Tool), busy.start(gate.Tool), busy.start(gate.Tool)
		b1, b2 := neighbour.start(gate.Tool), neighbour.start(gate.Tool)
		if a0.Status != Running || a1.Status != Queued || a1.Hold.IsZero() {
			w.Fatalf("the first two are %s and %s", a0.Status, a1.Status)
		}
		w.wantEnd(w.account(1, "1").start(w.emitting(1)), Succeeded, 1, oneResult)
		for _, run := range []*Run{a0, a1, b1, a2, b2, a3} {
			gate.next(run).finish()
			w.wantEnd(run, Succeeded, 1, oneResult)
		}
	})
}

func TestAQueuedRunStartsInTheCommitThatFreesItsSlot(t *testing.T) {
	onBothQueues(t, func(w *world) {
		c, gate := w.account(1, "1"), w.gate()
		first, second, third := c.start(gate.Tool), c.start(gate.Tool), c.start(gate.Tool)
		gate.next(first).finish()
		gate.next(second).finish()
		last := gate.next(third)
		if w.count(`SELECT count(*) FROM open_runs o JOIN ended_runs e ON e.xmin = o.xmin`) != 1 {
			w.Error("the start took a commit of its own")
		}
		last.finish()
		w.wantEnd(third, Succeeded, 1, oneResult)
		c.wantBalance("0.997036")
	})
}

func TestAFullQueueRefusesAndRevokingEmptiesIt(t *testing.T) {
	onBothQueues(t, func(w *world) {
		c, gate := w.account(1, "5"), w.gate()
		first := c.start(gate.Tool)
		errs := atOnce(maxQueuedRuns+3, func(int) error {
			_, err := w.node.Submit(w.Context(), c.request(gate.Tool))
			return err
		})
		refusals := slices.DeleteFunc(errs, func(err error) bool { return err == nil })
		if len(refusals) != 3 || fault.From(refusals[0]).RetryAfter == 0 {
			w.Fatalf("the refusals are %v, want 3 with Retry-After", refusals)
		}
		w.wantCode(refusals[0], fault.RateLimited)

		w.exec(`UPDATE keys SET revoked_at = now()`)
		w.must(w.node.CancelRevoked(w.Context()))
		if cancelled := w.count(`SELECT count(*) FROM ended_runs WHERE status = 'cancelled'`); cancelled != maxQueuedRuns {
			w.Errorf("%d were cancelled", cancelled)
		}
		gate.next(first).finish()
		w.wantEnd(first, Succeeded, 1, oneResult)
		c.wantBalance("4.999012")
	})
}

func TestAQueuedRunKeepsItsInputLabelsAndPrice(t *testing.T) {
	onBothQueues(t, func(w *world) {
		c, gate := w.account(1, "1"), w.gate()
		echo := w.tool(func(_ context.Context, job Job) error { return job.Emit(job.Input()) })
		first := c.start(gate.Tool)
		inputs := map[*Run]string{}
		for _, size := range []int{1, 2 * inlineBytes} {
			request := c.request(echo)
			request.Input = []byte(`"\u0000` + strings.Repeat("x", size) + `"`)
			request.Labels = map[string]string{"bb": "1", "a": "<", "c": "3"}
			inputs[w.submit(request)] = string(request.Input)
		}
		removed := c.start(w.emitting(1))
		w.tools.Delete(removed.Tool)
		w.tools.Store(echo.ID, &Tool{Executor: echo.Executor})
		gate.next(first).finish()

		for run, input := range inputs {
			ended := w.wantEnd(run, Succeeded, 1, oneResult)
			if !slices.Equal(w.results(ended, 0), []string{input}) {
				w.Errorf("an input of %d bytes changed in the queue", len(input))
			}
		}
		w.wantCode(w.wantEnd(removed, Failed, 0, "0").Error, fault.NotFound)
	})
}

func TestRaisingTheCapAdmitsThoseInTheQueue(t *testing.T) {
	onBothQueues(t, func(w *world) {
		c, gate := w.account(1, "1"), w.gate()
		defer gate.next(c.start(gate.Tool)).finish()
		second := c.start(w.emitting(1))
		w.exec(`UPDATE accounts SET max_concurrent_runs = 2`)
		w.wantEnd(second, Succeeded, 1, oneResult)
	})
}

func TestCancelling(t *testing.T) {
	onBothQueues(t, func(w *world) {
		c, gate := w.account(1, "1"), w.gate()
		running, queued := c.start(gate.Tool), c.start(gate.Tool)
		attempt := gate.next(running)
		if w.redis != nil {
			w.startNode()
		}
		w.must(w.node.Cancel(w.Context(), queued.ID))
		w.wantEnd(queued, Cancelled, 0, "0")
		for range 2 {
			w.must(w.node.Cancel(w.Context(), running.ID))
			w.wantEnd(running, Cancelled, 1, oneResult)
		}
		if cause := context.Cause(attempt.ctx); !errors.Is(cause, ErrCancelled) {
			w.Errorf("the executor was told %v", cause)
		}
		c.wantBalance("0.999012")
	})
}

func TestACancellationWhoseSignalIsLostStillArrives(t *testing.T) {
	onBothQueues(t, func(w *world) {
		c, gate := w.account(1, "1"), w.gate()
		running, queued := c.start(gate.Tool), c.start(w.emitting(10))
		gate.next(running)
		w.exec(`UPDATE open_runs SET cancel_requested = true`)
		w.wantEnd(running, Cancelled, 1, oneResult)
		w.wantEnd(queued, Cancelled, 0, "0")
	})
}

func TestApproval(t *testing.T) {
	onBothQueues(t, func(w *world) {
		c := w.account(1, "1")
		request := c.request(w.emitting(1))
		request.NeedsApproval = true
		approved, denied := w.submit(request), w.submit(request)
		request.Patience = time.Millisecond
		w.wantCode(w.wantEnd(w.submit(request), Failed, 0, "0").Error, fault.Forbidden)
		// Runs that wait for a person take no slot.
		w.wantEnd(c.start(request.Tool), Succeeded, 1, oneResult)
		w.wantStatus(approved, Waiting)

		withdrawn, err := w.node.Withdraw(w.Context(), denied.ID, Failed, fault.New(fault.Forbidden, "No."))
		w.must(err)
		tooLate, err := w.node.Approve(w.Context(), w.pool, denied.ID)
		w.must(err)
		inTime, err := w.node.Approve(w.Context(), w.pool, approved.ID)
		w.must(err)
		if !withdrawn || tooLate || !inTime {
			w.Errorf("withdrawn %v, approved afterwards %v, approved in time %v", withdrawn, tooLate, inTime)
		}
		w.must(w.node.Offer(w.Context(), approved.ID))
		w.wantEnd(approved, Succeeded, 1, oneResult)
		w.wantEnd(denied, Failed, 0, "0")
	})
}

// pausing emits a result, pauses until it is answered, and emits another.
func (w *world) pausing(limit time.Duration, answer <-chan struct{}) *Tool {
	return w.tool(func(_ context.Context, job Job) error {
		_ = emit(job, 1)
		err := job.Pause(limit, func(ctx context.Context) error {
			select {
			case <-answer:
				return nil
			case <-ctx.Done():
				return fault.New(fault.Forbidden, "Nobody answered.")
			}
		})
		if err != nil {
			return err
		}
		return emit(job, 1)
	})
}

func TestAPausedRunGivesUpItsSlotAndQueuesForItAgain(t *testing.T) {
	onBothQueues(t, func(w *world) {
		c, gate, answer := w.account(1, "1"), w.gate(), make(chan struct{})
		paused := c.start(w.pausing(testTimeout, answer))
		if w.redis != nil {
			w.startNode()
		}
		other := gate.next(c.start(gate.Tool))
		w.wantStatus(paused, Waiting)
		close(answer)
		w.wantStatus(paused, Queued)
		other.finish()
		w.wantEnd(paused, Succeeded, 2, "0.001226")

		w.wantCode(w.wantEnd(c.start(w.pausing(time.Millisecond, nil)), Failed, 1, oneResult).Error, fault.Forbidden)

		cancelled := c.start(w.pausing(testTimeout, nil))
		w.wantStatus(cancelled, Waiting)
		w.must(w.node.Cancel(w.Context(), cancelled.ID))
		w.wantEnd(cancelled, Cancelled, 1, oneResult)
	})
}

func TestEveryStateHasADeadline(t *testing.T) {
	onBothQueues(t, func(w *world) {
		c, gate := w.account(1, "1"), w.gate()
		stuck, queued := c.start(gate.Tool), c.start(gate.Tool)
		gate.next(stuck)
		w.exec(`UPDATE open_runs SET deadline = now() WHERE id = $1`, queued.ID)
		w.wantCode(w.wantEnd(queued, Failed, 0, "0").Error, fault.Unavailable)
		w.exec(`UPDATE open_runs SET deadline = now()`)
		w.wantCode(w.wantEnd(stuck, Failed, 0, "0").Error, fault.UpstreamFailed)
	})
}
