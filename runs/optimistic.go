package runs

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

var errMustRead = errors.New("this batch must read before it decides")

// commitOptimistically takes one round trip, by assuming what the read nearly always finds: budgets with room
// for the holds, ending runs still this node's own, and slots for the runs that the queue has given one. The database checks
// all three in the same transaction, and fails it if one is wrong.
func (t *transaction) commitOptimistically(ctx context.Context, conn *pgx.Conn, memory *billing.Memory) error {
	if len(t.starts.all) > 0 || slices.ContainsFunc(t.holds.all, (*hold).needsRead) {
		return errMustRead
	}
	t.book = memory.Recall(t.now, t.budgets, t.providers...)
	if t.book == nil {
		return errMustRead
	}
	var runWrites pgx.Batch
	t.settlements.queueMove(&runWrites, t.now, true)
	if err := t.decide(&runWrites); err != nil {
		return err
	}
	if t.book.NeedsLock() {
		return errMustRead
	}
	// PostgreSQL makes one transaction of a batch, so this one needs no BEGIN or COMMIT.
	var all pgx.Batch
	t.book.Write(&all) // First, because it takes the locks.
	all.QueuedQueries = append(all.QueuedQueries, runWrites.QueuedQueries...)
	t.queueSlotCheck(&all)
	return t.sendCommit(ctx, conn, &all)
}

func (h *hold) needsRead() bool {
	return h.wanted != Running || h.inDoubt || h.receipt != nil && !h.newCommand || h.run.isParent() || h.run.parent() != uuid.Nil
}

func (t *transaction) queueSlotCheck(batch *pgx.Batch) {
	capped := slices.DeleteFunc(slices.Clone(t.holds.all), func(h *hold) bool { return h.run.slots == 0 })
	if len(capped) == 0 {
		return
	}
	batch.Queue(`
		SELECT assert_unchanged(
			(SELECT count(*) FROM open_runs WHERE account_id = account AND status = 'running' AND ceiling_usd IS NULL) <= slots)
		FROM (SELECT DISTINCT * FROM unnest($1::uuid[], $2::int[]) AS u(account, slots)) AS capped`,
		postgres.Column(capped, func(h *hold) pgtype.UUID { return postgres.UUID(h.account()) }),
		postgres.Column(capped, func(h *hold) int { return h.run.slots }))
}
