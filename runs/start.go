package runs

import (
	"context"
	"log/slog"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// start is the change that commits a queued run as running before its work begins.
type start struct {
	outcome
	accountID, runID uuid.UUID
	// run is the run as it was found, or nil when it was no longer queued.
	run     *openRun
	started bool
	// refusal is set when the account used up its allowance while the run was queued.
	refusal error
}

func (s *start) account() uuid.UUID { return s.accountID }

func (s *start) size() int { return 0 }

// starts are those of one batch, with the runs that its read found still queued.
type starts struct {
	all    []*start
	queued map[uuid.UUID]*openRun
}

func (ss *starts) queueRead(read *pgx.Batch) {
	if len(ss.all) == 0 {
		return
	}
	ss.queued = map[uuid.UUID]*openRun{}
	read.Queue(selectOpenRuns+` WHERE r.id = ANY($1) AND r.status = 'queued' FOR UPDATE OF r`,
		postgres.Column(ss.all, func(s *start) uuid.UUID { return s.runID }),
	).Query(func(rows pgx.Rows) error {
		found, err := pgx.CollectRows(rows, scanOpenRun)
		for _, run := range found {
			ss.queued[run.id] = run
		}
		return err
	})
}

func (ss *starts) decide(t *transaction, write *pgx.Batch) {
	var started []uuid.UUID
	for _, s := range ss.all {
		s.run = ss.queued[s.runID]
		delete(ss.queued, s.runID)
		s.decide(t)
		if s.started {
			started = append(started, s.runID)
		}
	}
	if len(started) == 0 {
		return
	}
	// A run that has a node already was paused there, and goes on there.
	write.Queue(`
		UPDATE open_runs SET status = 'running', attempt = attempt + (node_id IS NULL)::int, node_id = coalesce(node_id, $2),
			deadline = now() + timeout + $3
		WHERE id = ANY($1)`, postgres.Column(started, postgres.UUID), t.node, interval(deadlineGrace))
}

func (s *start) decide(t *transaction) {
	s.started = false
	s.refusal = nil
	counts := t.counts[s.accountID]
	if s.run == nil || s.run.cancelledBeforeStart() || s.run.belongsElsewhere(t.node) || !counts.hasSlotFor(s.run) {
		return
	}
	if s.run.neverStarted() {
		// Without this, a full queue would carry an account far past its allowance. The input has been counted already.
		claim := s.run.claim()
		claim.InputBytes = 0
		s.refusal = t.book.CheckAllowance(claim)
	}
	if s.refusal == nil {
		s.started = true
		counts.start(s.run)
	}
}

// dispatch starts a run that the queue has given a slot. If it cannot, the slot stays and the sweeper tries again.
func (s *Service) dispatch(account, runID uuid.UUID) {
	if s.refused.has(runID) || !s.beginAdmission(runID) {
		return
	}
	go func() {
		defer s.endAdmission(runID)
		if err := s.startQueued(account, runID); err != nil {
			slog.Debug("start left to the sweeper", "run", runID, "error", fault.Cause(err))
		}
	}()
}

func (s *Service) startQueued(account, runID uuid.UUID) error {
	change := &start{accountID: account, runID: runID}
	if err := s.writer.write(change); err != nil {
		return err
	}
	return s.proceed(change)
}

// passSlot gives a run's slot to the next in its account's queue, for that one to start in the commit that settles it.
// It returns nil if none waits. Otherwise the successor is being admitted.
func (s *Service) passSlot(run *openRun) *start {
	ctx, cancel := context.WithTimeout(context.Background(), queueCallTimeout)
	defer cancel()
	if s.isDraining() {
		return nil // Leaving the slot hands the next run to another node.
	}
	next, _ := s.queue.Pass(ctx, run.AccountID, run.id) // If the answer is lost, the sweeper starts it.
	if next == uuid.Nil || s.refused.has(next) || !s.beginAdmission(next) {
		return nil
	}
	return &start{accountID: run.AccountID, runID: next}
}

// proceed acts on a start that has been committed.
func (s *Service) proceed(change *start) error {
	runID := change.runID
	switch run := change.run; {
	case change.refusal != nil:
		_, err := s.endFree(run, Failed, fault.From(change.refusal))
		return err
	case run != nil && run.belongsElsewhere(s.node):
		s.signals.send(signal{runSlotted, runID})
	case !change.started || s.refused.has(runID):
	case run.unassigned():
		run.status = Running
		run.node = s.node
		run.attempt++
		s.launch(context.Background(), run, !run.isParent(), s.executeStored)
	default:
		s.Notify(runID)
	}
	return nil
}

func (s *Service) executeStored(j *job) error {
	j.wasQueued = true
	var tool *Tool
	err := j.retry(func(ctx context.Context) error {
		err := s.pool.QueryRow(ctx, `
			SELECT coalesce(input, (SELECT data FROM run_payloads WHERE run_id = id AND run_payloads.attempt = $2)), checkpoint
			FROM open_runs WHERE id = $1`, postgres.UUID(j.run.id), inputAttempt).Scan((*[]byte)(&j.input), (*[]byte)(&j.saved))
		if err != nil {
			return err
		}
		tool, err = s.resolve(ctx, j.run.Owner, j.run.tool)
		return err
	})
	if err != nil {
		return err
	}
	if j.run.cancelRequested {
		j.cancel(ErrCancelled)
	}
	return j.execute(tool)
}
