package runs

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
	"github.com/toolbooth/toolbooth/internal/store/receipts"
)

// transaction is one try at committing a batch: lock and read, decide in Go, then write and commit.
type transaction struct {
	node      uuid.UUID
	now       time.Time
	allowance billing.Allowance
	book      *billing.Book
	// budgets and providers are what the book must have.
	budgets   []uuid.UUID
	providers []string
	// counts has the accounts whose open runs have to be counted.
	counts map[uuid.UUID]*runCounts

	holds       holds
	starts      starts
	settlements settlements
}

// runCounts repeats the queue's bounds in the database, so that they hold even while Redis is wrong.
type runCounts struct{ running, queued, parents int }

func (c *runCounts) hasSlotFor(run *openRun) bool { return !run.takesSlot() || c.running < run.slots }

func (c *runCounts) start(run *openRun) {
	if !run.isParent() {
		c.running++
	}
}

func (w *writer) newTransaction(batch []change) *transaction {
	t := &transaction{
		node:      w.node,
		now:       time.Now().UTC().Truncate(time.Microsecond),
		allowance: w.allowance,
		counts:    map[uuid.UUID]*runCounts{},
		holds:     holds{takenCommands: map[receipts.Command]bool{}},
	}
	budgets := map[uuid.UUID]bool{}
	providers := map[string]bool{}
	lockFor := func(run *openRun) {
		for _, id := range run.chain {
			budgets[id] = true
		}
		providers[run.provider] = true
	}
	addStart := func(s *start) {
		t.starts.all = append(t.starts.all, s)
		budgets[s.accountID] = true
		t.counts[s.accountID] = &runCounts{}
	}
	for _, c := range batch {
		c.result().err = nil
		switch c := c.(type) {
		case *hold:
			t.holds.all = append(t.holds.all, c)
			lockFor(c.run)
			if c.run.slots > 0 || c.wanted != Running || c.run.isParent() {
				t.counts[c.account()] = &runCounts{}
			}
		case *start:
			addStart(c)
		case *settlement:
			t.settlements = append(t.settlements, c)
			lockFor(c.run)
			if c.successor != nil {
				addStart(c.successor)
			}
		}
	}
	t.budgets = slices.Collect(maps.Keys(budgets))
	t.providers = slices.Collect(maps.Keys(providers))
	return t
}

// transact commits optimistically if it can, and otherwise with locks.
func (w *writer) transact(batch []change) error {
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	conn, err := w.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()

	try := func(commit func(*transaction, context.Context, *pgx.Conn, *billing.Memory) error) error {
		t := w.newTransaction(batch)
		err := commit(t, ctx, conn.Conn(), &w.memory)
		if err == nil {
			w.memory.Keep(t.book)
			w.settledSinceVacuum.Add(int64(len(t.settlements)))
		} else if conn.Conn().PgConn().TxStatus() != 'I' {
			_, _ = conn.Exec(ctx, "ROLLBACK")
		}
		return err
	}
	err = try((*transaction).commitOptimistically)
	if errors.Is(err, errMustRead) || postgres.IsRefusal(err) {
		err = try((*transaction).commitWithLocks)
	}
	return err
}

func (t *transaction) commitWithLocks(ctx context.Context, conn *pgx.Conn, memory *billing.Memory) error {
	var read pgx.Batch
	read.Queue("BEGIN")
	// The account's budget is also the lock on its runs: what follows sees every earlier commit.
	t.book = billing.Lock(&read, t.now, t.budgets, t.providers...)
	t.settlements.queueMove(&read, t.now, false)
	t.queueCounts(&read)
	t.starts.queueRead(&read)
	t.holds.queueRead(&read)
	if err := conn.SendBatch(ctx, &read).Close(); err != nil {
		return err
	}
	memory.Compare(t.book)

	var write pgx.Batch
	if err := t.decide(&write); err != nil {
		return err
	}
	t.book.Write(&write)
	write.Queue("COMMIT")
	return t.sendCommit(ctx, conn, &write)
}

// sendCommit sends the last statements of the transaction. If the connection fails now, nobody knows whether they took effect.
func (t *transaction) sendCommit(ctx context.Context, conn *pgx.Conn, batch *pgx.Batch) error {
	err := conn.SendBatch(ctx, batch).Close()
	if postgres.IsAway(err) && !postgres.CannotWrite(err) {
		for _, h := range t.holds.all {
			h.inDoubt = true
		}
	}
	return err
}

// decide settles first, so that what a batch frees is there for its holds. It queues all but the book's writes.
func (t *transaction) decide(write *pgx.Batch) error {
	t.book.Allowance = t.allowance
	if err := t.settlements.decide(t, write); err != nil {
		return err
	}
	t.starts.decide(t, write)
	t.holds.decide(t, write)
	return nil
}

func (t *transaction) queueCounts(read *pgx.Batch) {
	if len(t.counts) == 0 {
		return
	}
	read.Queue(`
		SELECT account_id, count(*) FILTER (WHERE status = 'running' AND ceiling_usd IS NULL),
			count(*) FILTER (WHERE node_id IS NULL), count(ceiling_usd)
		FROM open_runs WHERE account_id = ANY($1) GROUP BY account_id`,
		postgres.Column(slices.Collect(maps.Keys(t.counts)), postgres.UUID),
	).Query(func(rows pgx.Rows) error {
		var account uuid.UUID
		var counted runCounts
		_, err := pgx.ForEachRow(rows, []any{(*[16]byte)(&account), &counted.running, &counted.queued, &counted.parents}, func() error {
			*t.counts[account] = counted
			return nil
		})
		return err
	})
}
