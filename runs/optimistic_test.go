package runs

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// tryOptimistically commits a change without the fallback to locks.
func (w *world) tryOptimistically(c change) error { return w.tryWith(&w.node.writer.memory, c) }

func (w *world) tryWith(memory *billing.Memory, c change) error {
	conn, err := pgx.ConnectConfig(w.Context(), w.pool.Config().ConnConfig)
	w.must(err)
	defer conn.Close(w.Context())
	return w.node.writer.newTransaction([]change{c}).commitOptimistically(w.Context(), conn, memory)
}

func (w *world) wantConflict(c change) {
	w.Helper()
	if err := w.tryOptimistically(c); !postgres.IsRefusal(err) {
		w.Fatalf("the optimistic commit gave %v, want the database to refuse it", err)
	}
}

func running(request Request) *hold {
	hold := newHold(request)
	hold.wanted = Running
	return hold
}

// known is an account that has paid for one result, so that the node remembers its budgets.
func (w *world) known(slots int) (caller, *Tool) {
	c, tool := w.account(slots, "1"), w.emitting(1)
	tool.Provider = "acme"
	w.wantEnd(c.start(tool), Succeeded, 1, oneResult)
	return c, tool
}

func TestAnOptimisticCommitSeesEveryChangeToItsBudgets(t *testing.T) {
	for name, each := range map[string]struct {
		change func(c caller, db postgres.DB) error
		want   fault.Code
	}{
		"a lower limit": {func(c caller, db postgres.DB) error {
			return billing.SetLimit(c.Context(), db, c.KeyID, billing.Limit{Amount: new(usd.Must("0.001"))})
		}, fault.SpendLimitExceeded},
		"a debit": {func(c caller, db postgres.DB) error {
			_, err := billing.Adjust(c.Context(), db, c.AccountID, usd.Must("-0.999"), "")
			return err
		}, fault.InsufficientBalance},
		"a first cap on the provider": {func(c caller, db postgres.DB) error {
			return billing.CapProvider(c.Context(), db, time.Now(), "acme", &usd.Amount{})
		}, fault.Unavailable},
	} {
		t.Run(name, func(t *testing.T) {
			inMemory(t, func(w *world) {
				c, tool := w.known(0)
				w.must(postgres.Transact(w.Context(), w.pool, func(db postgres.DB) error { return each.change(c, db) }))
				w.wantConflict(running(c.request(tool)))
				_, err := w.node.Submit(w.Context(), c.request(tool))
				w.wantCode(err, each.want)
			})
		})
	}
}

func TestAnOptimisticCommitDoesNotRefuseOnAnOldBalance(t *testing.T) {
	inMemory(t, func(w *world) {
		c, tool := w.known(0)
		w.must(postgres.Transact(w.Context(), w.pool, func(db postgres.DB) error {
			_, err := billing.AddCredit(w.Context(), db, c.AccountID, usd.Must("9"), "")
			return err
		}))
		request := c.request(tool)
		request.MaxResults = 10_000
		w.wantEnd(w.submit(request), Succeeded, 1, oneResult)
		c.wantBalance("9.998024")
	})
}

func TestAFreeCallWritesNoBudget(t *testing.T) {
	inMemory(t, func(w *world) {
		c, tool := w.known(1)
		tool.Price = billing.Price{}
		const versions = `SELECT sum(xmin::text::bigint)::bigint FROM budgets`
		before := w.count(versions)
		w.wantEnd(c.start(tool), Succeeded, 1, "0")
		w.node.writer.memory.Forget()
		w.wantEnd(c.start(tool), Succeeded, 1, "0")
		if w.count(versions) != before {
			w.Error("a budget was updated")
		}
	})
}

func TestAHoldThatWasRepeatedCannotArriveLate(t *testing.T) {
	for name, price := range map[string]billing.Price{"priced": testPrice, "free": {}} {
		t.Run(name, func(t *testing.T) {
			inMemory(t, func(w *world) {
				c, tool := w.known(0)
				tool.Price = price
				repeated := running(c.request(tool))
				late := running(c.request(tool))
				late.run.id = repeated.run.id
				var asSent billing.Memory
				asSent.Keep(w.node.writer.memory.Recall(time.Now(), late.run.chain))

				repeated.inDoubt = true
				w.node.beginAdmission(repeated.run.id) // Or the sweeper would take it for lost.
				w.must(w.node.writer.write(repeated))
				w.must(w.node.writer.write(&settlement{run: repeated.run, status: Cancelled}))
				w.node.endAdmission(repeated.run.id)
				if err := w.tryWith(&asSent, late); !postgres.IsRefusal(err) {
					w.Errorf("the late commit gave %v, want the database to refuse it", err)
				}
				c.wantBalance("0.999012")
			})
		})
	}
}

func TestAnOptimisticCommitKeepsTheCapAndTheFence(t *testing.T) {
	inMemory(t, func(w *world) {
		c, tool := w.known(1)
		gate := w.gate()
		run := c.start(gate.Tool)
		attempt := gate.next(run)
		w.wantConflict(running(c.request(tool)))

		stale := *run.job.run
		stale.attempt++
		w.wantConflict(&settlement{run: &stale, status: Succeeded, results: 1, charge: testPrice.Cost(1)})
		c.wantBalance("0.999012")

		w.must(w.tryOptimistically(&settlement{run: run.job.run, status: Succeeded, results: 1, charge: testPrice.Cost(1)}))
		attempt.finish()
		w.wantEnd(run, Succeeded, 1, oneResult)
		c.wantBalance("0.998024")
	})
}
