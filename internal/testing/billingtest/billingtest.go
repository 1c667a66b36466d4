// Package billingtest lets tests spend money at any time they choose, on a real database and without executing anything.
package billingtest

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// T is what testing.T and rapid.T share.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Context() context.Context
}

// Books writes what accounts and runs would. DB is a pool or a transaction.
type Books struct {
	T  T
	DB interface {
		postgres.DB
		Begin(ctx context.Context) (pgx.Tx, error)
	}
	// Memory, if set, is that of the node whose batches these are.
	Memory *billing.Memory
}

// Must fails the test on an error.
func (b Books) Must(err error) {
	b.T.Helper()
	if err != nil {
		b.T.Fatalf("%v", err)
	}
}

// Exec runs a statement that must succeed.
func (b Books) Exec(sql string, args ...any) {
	b.T.Helper()
	_, err := b.DB.Exec(b.T.Context(), sql, args...)
	b.Must(err)
}

// Transact runs work in a transaction, or under a savepoint.
func (b Books) Transact(work func(pgx.Tx) error) error {
	return pgx.BeginFunc(b.T.Context(), b.DB, work)
}

// Account makes an account with a balance.
func (b Books) Account(name, balance string) billing.Chain {
	b.T.Helper()
	id := ids.New()
	b.Exec(`INSERT INTO accounts (id, name, max_concurrent_runs, rate_limit_per_minute) VALUES ($1, $2, 0, 0)`, id, name)
	b.Must(billing.OpenBudget(b.T.Context(), b.DB, "account", id, billing.Limit{}))
	if credit := usd.Must(balance); !credit.IsZero() {
		b.Must(b.Transact(func(tx pgx.Tx) error {
			_, err := billing.AddCredit(b.T.Context(), tx, id, credit, "")
			return err
		}))
	}
	return billing.Chain{id}
}

// Team makes a team in the account.
func (b Books) Team(account billing.Chain, name string) billing.Chain {
	b.T.Helper()
	id := ids.New()
	b.Exec(`INSERT INTO teams (id, account_id, name) VALUES ($1, $2, $3)`, id, account[0], name)
	b.Must(billing.OpenBudget(b.T.Context(), b.DB, "team", id, billing.Limit{}))
	return billing.Chain{account[0], id}
}

// Key makes a key beneath an account, a team or another key.
func (b Books) Key(above billing.Chain, name string) billing.Chain {
	b.T.Helper()
	id := ids.New()
	chain := append(above[:len(above):len(above)], id)
	b.Exec(`
		INSERT INTO keys (id, account_id, team_id, budget_ids, name, hash, hint, scopes, tools, secrets, profiles, browser_approve, labels)
		VALUES ($1, $2, (SELECT id FROM teams WHERE id = ANY($3)), $3, $4, $5, '', '{}', '{}', '{}', '{}', 'none', '{}')`,
		id, chain[0], []uuid.UUID(chain), name, id[:])
	b.Must(billing.OpenBudget(b.T.Context(), b.DB, "key", id, billing.Limit{}))
	return chain
}

// Run is one hold. Its ID and HeldAt are set by Batch.Hold.
type Run struct {
	ID             uuid.UUID
	Chain          billing.Chain
	Tool, Provider string
	Labels         string
	Price          billing.Price
	MaxResults     int
	HeldAt         time.Time
	Cost           usd.Amount
}

// Batch is holds and settlements that commit together.
type Batch struct {
	*billing.Book
	// Locked is false while the batch is being tried optimistically.
	Locked bool
	books  Books
	now    time.Time
	write  pgx.Batch
}

// Batch commits what decide does. With a Memory it tries that optimistically first, so decide may be called twice.
func (b Books) Batch(now time.Time, budgets []uuid.UUID, providers []string, decide func(*Batch)) {
	b.T.Helper()
	batch := &Batch{books: b, now: now}
	commit := func(tx pgx.Tx) error {
		batch.write = pgx.Batch{}
		decide(batch)
		batch.Write(&batch.write)
		return tx.SendBatch(b.T.Context(), &batch.write).Close()
	}
	memory := cmp.Or(b.Memory, new(billing.Memory))
	if batch.Book = memory.Recall(now, budgets, providers...); batch.Book != nil {
		err := b.Transact(commit)
		if !postgres.IsRefusal(err) {
			b.Must(err)
			memory.Keep(batch.Book)
			return
		}
	}
	b.Must(b.Transact(func(tx pgx.Tx) error {
		var read pgx.Batch
		batch.Book = billing.Lock(&read, now, budgets, providers...)
		if err := tx.SendBatch(b.T.Context(), &read).Close(); err != nil {
			return err
		}
		batch.Locked = true
		memory.Compare(batch.Book)
		return commit(tx)
	}))
	memory.Keep(batch.Book)
}

// Hold opens the run, or returns the refusal.
func (b *Batch) Hold(run *Run) (err error) {
	run.ID, run.Tool, run.Labels = ids.New(), cmp.Or(run.Tool, "echo"), cmp.Or(run.Labels, "{}")
	// Like a real run's, the id tells when it began.
	floor := ids.Floor(b.now)
	copy(run.ID[:6], floor[:6])
	if err = b.CheckProvider(run.Provider); err != nil {
		return err
	}
	if run.HeldAt, err = b.Book.Hold(run.Chain, run.Price, run.MaxResults); err != nil {
		return err
	}
	b.write.Queue(`
		INSERT INTO open_runs (id, account_id, key_id, tool, provider, command_id, labels, status, max_results,
			per_call_usd, per_result_usd, hold_usd, attempt, read_only, timeout, deadline, created_at)
		VALUES ($1, $2, $3, $4, $5, '', $6, 'running', $7, $8, $9, $10, 1, false, '1 minute', $11, $11)`,
		run.ID, run.Chain[0], run.Chain[len(run.Chain)-1], run.Tool, run.Provider, run.Labels, run.MaxResults,
		run.Price.PerCall, run.Price.PerResult, run.Price.Cost(run.MaxResults), run.HeldAt)
	return nil
}

// Settle ends the run with that many results.
func (b *Batch) Settle(run *Run, results int) {
	charge := run.Price.Cost(results)
	b.books.Must(b.Book.Settle(billing.Settlement{
		RunID: run.ID, Chain: run.Chain, Tool: run.Tool, Provider: run.Provider, Labels: run.Labels, HeldAt: run.HeldAt,
		Held: run.Price.Cost(run.MaxResults), Charge: charge, Cost: run.Cost, Status: "succeeded", Results: results,
	}))
	b.write.Queue(`
		WITH moved AS (DELETE FROM open_runs WHERE id = $1 RETURNING *)
		INSERT INTO ended_runs (id, account_id, key_id, tool, provider, command_id, labels, status, max_results, hold_usd, attempt,
			results, truncated, charge_usd, cost_usd, created_at, finished_at)
		SELECT id, account_id, key_id, tool, provider, command_id, labels, 'succeeded', max_results, hold_usd, attempt,
			$2, false, $3, $4, created_at, $5 FROM moved`, run.ID, results, charge, run.Cost, b.now)
}

// TrySpend holds and settles a run of one result at the given price, or returns the refusal.
func (b Books) TrySpend(now time.Time, price string, run *Run) (refusal error) {
	b.T.Helper()
	run.Price, run.MaxResults = billing.Price{PerCall: usd.Must(price)}, 1
	b.Batch(now, run.Chain, []string{run.Provider}, func(batch *Batch) {
		if refusal = batch.Hold(run); refusal == nil {
			batch.Settle(run, 1)
		}
	})
	return refusal
}

// Spend is TrySpend for a run that must be accepted.
func (b Books) Spend(now time.Time, price string, run Run) uuid.UUID {
	b.T.Helper()
	b.Must(b.TrySpend(now, price, &run))
	return run.ID
}

// Refund gives back that much of a run's charge.
func (b Books) Refund(run uuid.UUID, amount usd.Amount) error {
	return b.Transact(func(tx pgx.Tx) error {
		_, err := billing.RefundRun(b.T.Context(), tx, run, &amount, "")
		return err
	})
}

// Funds reads an account's money.
func (b Books) Funds(account billing.Chain) billing.Funds {
	b.T.Helper()
	standings, err := billing.Standings(b.T.Context(), b.DB, time.Now(), account[0])
	b.Must(err)
	return standings[account[0]].Funds
}

// Verify fails the test unless the books add up.
func (b Books) Verify() {
	b.T.Helper()
	problems, err := billing.Verify(b.T.Context(), b.DB)
	if err != nil || len(problems) > 0 {
		b.T.Fatalf("the books do not add up: %q %v", problems, err)
	}
}
