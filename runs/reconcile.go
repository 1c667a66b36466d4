package runs

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/runs/internal/queue"
)

// reconcileQueue makes the queue agree with the open runs, which come oldest first.
func (s *sweeper) reconcileQueue(ctx context.Context, open []*openRun) error {
	seen, err := s.queue.Snapshot(ctx)
	if err != nil {
		return err
	}
	if !seen.Built {
		return s.rebuildQueue(ctx, open)
	}
	expected := make(map[uuid.UUID]bool, len(open))
	slotsTaken := map[uuid.UUID]int{}
	for _, account := range seen.Slotted {
		slotsTaken[account]++
	}
	for _, run := range open {
		expected[run.id] = !run.isParent() && (run.status == Queued || run.status == Running)
		if err := s.reconcileRun(ctx, run, seen, slotsTaken); err != nil {
			return err
		}
	}
	for _, claims := range []map[uuid.UUID]uuid.UUID{seen.Slotted, seen.Waiting} {
		for run, account := range claims {
			if !expected[run] && !s.isAdmitting(run) && s.seenTwice(run, "stale") {
				if err := s.queue.Leave(ctx, account, run); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *sweeper) reconcileRun(ctx context.Context, run *openRun, seen queue.Snapshot, slotsTaken map[uuid.UUID]int) error {
	_, slotted := seen.Slotted[run.id]
	_, queued := seen.Waiting[run.id]
	switch {
	case run.status == Running && !slotted && run.takesSlot() && s.seenTwice(run.id, "without its slot"):
		return s.queue.Occupy(ctx, run.ticket())
	case run.status != Queued:
	case slotted || run.isParent():
		if run.recovered || s.seenTwice(run.id, "never handed over") {
			s.dispatch(run.AccountID, run.id)
		}
	case !queued:
		// For a lease, a new run is its own node's to offer: that node may be about to refuse its caller.
		offerable := run.attempt > 0 || time.Since(run.createdAt) > s.lease.length
		if run.recovered || offerable && s.seenTwice(run.id, "never offered") {
			return s.queue.Offer(ctx, run.ticket())
		}
	case run.slots == 0 || slotsTaken[run.AccountID] < run.slots:
		// The account's cap was raised. Offering again tells the queue.
		slotsTaken[run.AccountID]++
		return s.queue.Offer(ctx, run.ticket())
	}
	return nil
}

// rebuildQueue refills an empty queue before it admits anything.
func (s *sweeper) rebuildQueue(ctx context.Context, open []*openRun) error {
	oneOfEachAccount := map[uuid.UUID]*openRun{}
	for _, run := range open {
		var err error
		switch {
		case run.isParent():
		case run.status == Running && run.slots > 0:
			err = s.queue.Occupy(ctx, run.ticket())
		case run.status == Queued:
			oneOfEachAccount[run.AccountID] = run
			err = s.queue.Offer(ctx, run.ticket())
		}
		if err != nil {
			return err
		}
	}
	if err := s.queue.Open(ctx); err != nil {
		return err
	}
	// Any change to an account's queue admits as many as fit.
	for _, run := range oneOfEachAccount {
		if err := s.queue.Offer(ctx, run.ticket()); err != nil {
			return err
		}
	}
	return nil
}
