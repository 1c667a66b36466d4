package runs

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

// replaceNode loses the newest node and starts another.
func (w *world) replaceNode() {
	w.silence(w.node)
	w.startNode()
}

// onNode forgets the job, as a caller on another node would never have had it.
func onNode(run *Run) *Run { return &Run{ID: run.ID} }

func TestAnOrphanResumesRepeatsOrFailsFree(t *testing.T) {
	onBothQueues(t, func(w *world) {
		unsafe, readOnly, resumable := w.gate(), w.gate(), w.gate()
		readOnly.ReadOnly = true
		c := w.account(3, "1")
		failed, repeated, resumed, queued := c.start(unsafe.Tool), c.start(readOnly.Tool), c.start(resumable.Tool), c.start(w.emitting(1))
		zombies := []*attempt{unsafe.next(failed), readOnly.next(repeated), resumable.next(resumed)}
		w.must(zombies[2].Checkpoint([]byte(`{"job":7}`)))

		w.replaceNode()

		w.wantCode(w.wantEnd(onNode(failed), Failed, 0, "0").Error, fault.Unavailable)
		w.wantEnd(queued, Succeeded, 1, oneResult)
		heirs := []*attempt{readOnly.next(repeated), resumable.next(resumed)}
		if heirs[0].Saved() != nil || string(heirs[1].Saved()) != `{"job":7}` {
			w.Errorf("the checkpoints are %q and %q", heirs[0].Saved(), heirs[1].Saved())
		}

		// The lost node wakes up and finishes first. It is fenced.
		for _, zombie := range zombies {
			w.must(zombie.Emit([]byte(`"from the zombie"`)))
			zombie.finish()
			receive(w, zombie.Job.(*job).done)
		}
		for i, run := range []*Run{repeated, resumed} {
			heirs[i].finish()
			if got := w.results(w.wantEnd(run, Succeeded, 1, oneResult), 0); !slices.Equal(got, []string{`{"n":0}`}) {
				w.Errorf("the results are %q", got)
			}
		}
		c.wantBalance("0.997036")
	})
}

func TestANodeThatLostItsRunCannotCheckpointIt(t *testing.T) {
	onBothQueues(t, func(w *world) {
		gate := w.gate()
		gate.ReadOnly = true
		run := w.account(1, "1").start(gate.Tool)
		zombie := gate.next(run)
		w.replaceNode()
		defer gate.next(run).finish()
		if err := zombie.Checkpoint([]byte(`1`)); !errors.Is(err, ErrHandedOver) || !errors.Is(context.Cause(zombie.ctx), ErrHandedOver) {
			w.Errorf("Checkpoint gave %v", err)
		}
	})
}

func TestARunInProgressAtTwoDeathsFailsFree(t *testing.T) {
	onBothQueues(t, func(w *world) {
		gate := w.gate()
		gate.ReadOnly = true
		run := w.account(1, "1").start(gate.Tool)
		for range 2 {
			attempt := gate.next(run)
			defer attempt.finish()
			w.must(attempt.Checkpoint([]byte(`1`)))
			w.replaceNode()
		}
		if failure := w.wantEnd(onNode(run), Failed, 0, "0").Error; !strings.Contains(failure.Message, "died twice") {
			w.Errorf("the run says %v", failure)
		}
	})
}

func TestAnOrderlyStopIsNoDeath(t *testing.T) {
	inMemory(t, func(w *world) {
		gate := w.gate()
		gate.ReadOnly = true
		run := w.account(1, "1").start(gate.Tool)
		noGrace, expire := context.WithCancel(w.Context())
		expire()
		for range maxRecoveries {
			gate.next(run)
			w.node.Drain(noGrace)
			w.node.Close()
			w.startNode()
		}
		gate.next(run).finish()
		w.wantEnd(onNode(run), Succeeded, 1, oneResult)
	})
}

func TestCancellingARunThatWaitsToResumeReachesItsExecutor(t *testing.T) {
	onBothQueues(t, func(w *world) {
		c, gate := w.account(1, "1"), w.gate()
		first, resuming := c.start(gate.Tool), c.start(gate.Tool)
		w.exec(`UPDATE open_runs SET checkpoint = '7' WHERE id = $1`, resuming.ID)
		w.must(w.node.Cancel(w.Context(), resuming.ID))
		gate.next(first).finish()
		if cause := context.Cause(gate.next(resuming).ctx); !errors.Is(cause, ErrCancelled) {
			w.Errorf("the executor was told %v", cause)
		}
		w.wantEnd(resuming, Cancelled, 1, oneResult)
	})
}

func TestARunWhoseCommitWentUnheardIsRecovered(t *testing.T) {
	onBothQueues(t, func(w *world) {
		hold := newHold(w.account(1, "1").request(w.emitting(1)))
		hold.wanted = Running
		w.must(w.node.writer.write(hold))
		w.wantEnd(hold.run.view(), Failed, 0, "0")
	})
}

func TestDrainingFinishesRunsAndHandsOverTheRest(t *testing.T) {
	onBothQueues(t, func(w *world) {
		c, gate := w.account(3, "1"), w.gate()
		gate.ReadOnly = true
		paused := c.start(w.pausing(testTimeout, nil))
		w.wantStatus(paused, Waiting)
		quick := c.start(gate.Tool)
		finishing := gate.next(quick)
		slow := c.start(gate.Tool)
		interrupted := gate.next(slow)

		grace, expire := context.WithCancel(w.Context())
		stopped := make(chan struct{})
		go func(node *Service) {
			node.Drain(grace)
			node.Close()
			close(stopped)
		}(w.node)
		w.wantCode(w.wantEnd(paused, Failed, 1, oneResult).Error, fault.Unavailable)
		_, err := w.node.Submit(w.Context(), c.request(gate.Tool))
		w.wantCode(err, fault.Unavailable)
		finishing.finish()
		w.wantEnd(quick, Succeeded, 1, oneResult)
		expire()
		receive(w, stopped)
		if cause := context.Cause(interrupted.ctx); !errors.Is(cause, ErrHandedOver) {
			w.Errorf("the executor was told %v", cause)
		}

		w.startNode()
		gate.next(slow).finish()
		w.wantEnd(slow, Succeeded, 1, oneResult)
	})
}

func TestALoneProcessHasTheDatabaseToItself(t *testing.T) {
	onBothQueues(t, func(w *world) {
		if _, err := New(w.Context(), Options{Pool: w.pool}); !errors.Is(err, errDatabaseInUse) {
			w.Errorf("a second process got %v", err)
		}
	})
}

func TestAWaiterHearsOnAnotherNodeWithOrWithoutItsWakeUp(t *testing.T) {
	onRedis(t, func(w *world) {
		c, gate := w.account(1, "1"), w.gate()
		run := c.start(gate.Tool)
		attempt := gate.next(run)
		wake, stop := w.startNode().Watch(run.ID)
		defer stop()
		testenv.Eventually(w, "a notice crosses", func() bool {
			attempt.Notify()
			return len(wake) > 0
		})

		w.redis.Stop()
		defer w.redis.Start()
		unheard, stop := w.node.Watch(run.ID)
		defer stop()
		attempt.finish()
		receive(w, unheard)
		w.wantEnd(run, Succeeded, 1, oneResult)
	})
}

func TestLosingRedisLosesNothing(t *testing.T) {
	onRedis(t, func(w *world) {
		c, gate := w.account(1, "1"), w.gate()
		first, second, third := c.start(gate.Tool), c.start(gate.Tool), c.start(gate.Tool)
		attempt := gate.next(first)

		w.redis.Flush()
		fourth := c.start(gate.Tool)
		if fourth.Status != Queued {
			w.Errorf("a run after the flush is %s, though the one slot is taken", fourth.Status)
		}
		w.must(w.node.Cancel(w.Context(), fourth.ID))
		attempt.finish()
		attempt = gate.next(second)

		w.redis.Stop()
		_, err := w.node.Submit(w.Context(), c.request(gate.Tool))
		w.wantCode(err, fault.Unavailable)
		attempt.finish()
		w.wantEnd(second, Succeeded, 1, oneResult)

		w.redis.Start()
		gate.next(third).finish()
		w.wantEnd(third, Succeeded, 1, oneResult)
		c.wantBalance("0.997036")
	})
}

func TestTheCapHoldsWhileTheQueueIsWrong(t *testing.T) {
	onBothQueues(t, func(w *world) {
		c, gate := w.account(1, "1"), w.gate()
		first := c.start(gate.Tool)
		attempt := gate.next(first)
		// As after a failover to a replica that was behind: one slot is forgotten, and a dead one is back.
		w.must(w.node.queue.Leave(w.Context(), c.AccountID, first.ID))
		second := c.start(gate.Tool)
		if second.Status != Queued {
			w.Errorf("the second run is %s", second.Status)
		}
		attempt.finish()
		w.wantEnd(first, Succeeded, 1, oneResult)
		w.must(w.node.queue.Occupy(w.Context(), attempt.Job.(*job).run.ticket()))
		gate.next(second).finish()
	})
}

func TestARunWhoseSlotIsSweptDuringASlowHoldStillStarts(t *testing.T) {
	onBothQueues(t, func(w *world) {
		c, gate := w.account(1, "1"), w.gate()
		first := c.start(gate.Tool)
		attempt := gate.next(first)
		w.node.stop() // Or the sweeper would mend the queue before the second run meets it.
		w.node.background.Wait()
		go w.node.queue.Consume(w.Context(), w.node.dispatch)
		w.must(w.node.queue.Leave(w.Context(), c.AccountID, first.ID))
		unlock := c.lockBudget()

		submitted := c.startInBackground(gate.Tool)
		testenv.Eventually(w, "another node's sweeper has taken the slot for a dead one, and mended the queue", func() bool {
			seen, err := w.node.queue.Snapshot(w.Context())
			w.must(err)
			for run := range seen.Slotted {
				w.must(w.node.queue.Leave(w.Context(), c.AccountID, run))
			}
			return len(seen.Slotted) > 0
		})
		w.must(w.node.queue.Occupy(w.Context(), first.job.run.ticket()))
		unlock()
		second := submitted()
		attempt.finish()
		gate.next(second).finish()
		w.wantEnd(second, Succeeded, 1, oneResult)
		c.wantBalance("0.998024")
	})
}

func TestARunThatEndsWhilePostgreSQLIsAwaySettlesOnItsReturn(t *testing.T) {
	t.Parallel()
	server := testenv.Postgres(t)
	newWorld(t, server.URL(), testenv.Redis(t)).try(func(w *world) {
		c, gate := w.account(2, "1"), w.gate()
		run := c.start(gate.Tool)
		attempt := gate.next(run)
		w.startNode()

		server.Crash()
		attempt.finish()
		_, err := w.node.Submit(w.Context(), c.request(gate.Tool))
		w.wantCode(err, fault.Unavailable)
		server.Start()
		w.pool.Reset()

		w.wantEnd(onNode(run), Succeeded, 1, oneResult)
		if len(gate.entered) > 0 {
			w.Error("work started without a hold")
		}
	})
}
