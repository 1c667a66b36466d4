package runs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/rawjson"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func TestAMalformedRequestFailsAlone(t *testing.T) {
	inMemory(t, func(w *world) {
		c, tool := w.account(0, "1"), w.emitting(1)
		errs := atOnce(100, func(i int) error {
			request := c.request(tool)
			if i%25 == 24 {
				request.Labels = map[string]string{"nul": "\x00"}
			}
			_, err := w.node.Submit(w.Context(), request)
			return err
		})
		for i, err := range errs {
			if i%25 == 24 {
				w.wantCode(err, fault.ValidationFailed)
			} else {
				w.must(err)
			}
		}
		w.audit()
		c.wantBalance("0.905152")
	})
}

func TestALockedAccountStallsNoOther(t *testing.T) {
	inMemory(t, func(w *world) {
		locked, tool := w.account(10, "1"), w.emitting(1)
		unlock := locked.lockBudget()
		other := w.account(10, "1")
		submitted := locked.startInBackground(tool)
		testenv.Eventually(w, "the account has a lane of its own", func() bool {
			w.node.writer.mutex.Lock()
			defer w.node.writer.mutex.Unlock()
			return w.node.writer.side[locked.AccountID] != nil
		})

		w.wantEnd(other.start(tool), Succeeded, 1, oneResult)
		unlock()
		submitted()
		w.audit()
		locked.wantBalance("0.999012")
	})
}

func TestABacklogIsCommittedBesideABatchThatWaits(t *testing.T) {
	inMemory(t, func(w *world) {
		slow, other, tool := w.account(0, "1"), w.account(0, "1"), w.emitting(1)
		w.exec(`CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
				WHILE (SELECT count(*) FROM runs) = 0 LOOP PERFORM pg_sleep(0.01); END LOOP;
				RETURN NEW;
			END $$;
			CREATE TRIGGER dawdle BEFORE INSERT ON open_runs FOR EACH ROW
				WHEN (NEW.account_id = '` + slow.AccountID.String() + `') EXECUTE FUNCTION dawdle()`)
		submitted := slow.startInBackground(tool)
		testenv.Eventually(w, "the first batch waits for another's", func() bool {
			return w.count(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'`) == 1
		})
		w.must(errors.Join(atOnce(overlapAtChanges, func(int) error {
			_, err := w.node.Submit(w.Context(), other.request(tool))
			return err
		})...))
		submitted()
		w.audit()
		slow.wantBalance("0.999012")
		other.wantBalance("0.747072")
	})
}

func TestAHoldThatFailsAsItCommitsIsRefused(t *testing.T) {
	inMemory(t, func(w *world) {
		c, tool := w.known(0)
		w.exec(`CREATE FUNCTION no_space() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
			CREATE CONSTRAINT TRIGGER no_space AFTER INSERT ON open_runs INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION no_space()`)
		if err := w.tryOptimistically(running(c.request(tool))); !postgres.CannotWrite(err) {
			w.Errorf("the commit gave %v, want a full disk", err)
		}
		c.wantBalance("0.999012")
	})
}

// faultyNetwork loses the answers to commits, and can then refuse new connections.
type faultyNetwork struct {
	answersToLose atomic.Int64
	// downAfterLoss makes the next loss begin an outage, which lasts until down is cleared.
	downAfterLoss, down atomic.Bool
}

type faultyConn struct {
	net.Conn
	network *faultyNetwork
}

func (c faultyConn) Read(into []byte) (int, error) {
	n, err := c.Conn.Read(into)
	if testenv.AnswersCommit(into[:n]) && c.network.answersToLose.Add(-1) >= 0 {
		c.network.down.Store(c.network.downAfterLoss.Load())
	} else if !c.network.down.Load() {
		return n, err
	}
	_ = c.Close()
	return 0, io.ErrUnexpectedEOF
}

// useFaultyNetwork replaces the newest node with one that reaches the database through the network that it returns.
func (w *world) useFaultyNetwork() *faultyNetwork {
	network := &faultyNetwork{}
	direct := w.pool
	config := direct.Config()
	config.ConnConfig.DialFunc = func(ctx context.Context, kind, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, kind, address)
		return faultyConn{conn, network}, err
	}
	faulty, err := pgxpool.NewWithConfig(w.Context(), config)
	w.must(err)
	w.Cleanup(faulty.Close)
	w.silence(w.node)
	w.pool = faulty
	w.startNode()
	w.pool = direct
	return network
}

func TestACommitWhoseAnswerIsLostMovesMoneyOnce(t *testing.T) {
	inMemory(t, func(w *world) {
		network := w.useFaultyNetwork()
		c, gate := w.account(1, "1"), w.gate()

		network.answersToLose.Store(1)
		run := w.submit(c.command("once", gate.Tool))
		attempt := gate.next(run)
		if network.answersToLose.Swap(3) > 0 {
			w.Fatal("the hold's answer was not lost")
		}
		attempt.finish()
		w.wantEnd(run, Succeeded, 1, oneResult)
		c.wantBalance("0.999012")
	})
}

func TestAnOptimisticCommitWhoseAnswerIsLostMovesMoneyOnce(t *testing.T) {
	inMemory(t, func(w *world) {
		network := w.useFaultyNetwork()
		c, _ := w.known(1)
		gate := w.gate()

		network.answersToLose.Store(1)
		run := c.start(gate.Tool)
		attempt := gate.next(run)
		holdLost := network.answersToLose.Swap(1) <= 0
		attempt.finish()
		w.wantEnd(run, Succeeded, 1, oneResult)
		if !holdLost || network.answersToLose.Load() > 0 {
			w.Error("an answer was not lost")
		}
		c.wantBalance("0.998024")
	})
}

// submitInDoubt has the hold commit, and cuts the node off before it hears so. It returns the run that the error names.
func (w *world) submitInDoubt(network *faultyNetwork, request Request) *Run {
	w.Helper()
	network.downAfterLoss.Store(true)
	network.answersToLose.Store(1)
	_, err := w.node.Submit(w.Context(), request)
	w.wantCode(err, fault.Unavailable)
	id, named := ids.Parse(rawjson.Text(rawjson.At(fault.From(err).Details, "run_id")), ids.Run)
	if !named || w.count(`SELECT count(*) FROM runs WHERE id = '`+id.String()+`'`) != 1 {
		w.Fatalf("the error does not name a run that was recorded: %v", err)
	}
	return &Run{ID: id}
}

func TestARefusedCallerPaysNothing(t *testing.T) {
	inMemory(t, func(w *world) {
		network := w.useFaultyNetwork()
		c, gate := w.account(1, "1"), w.gate()
		readOnly := w.emitting(1)
		readOnly.ReadOnly = true

		// Once with a slot free, and once with the run queued behind another.
		for _, queued := range []bool{false, true} {
			var blocking *attempt
			if queued {
				blocking = gate.next(c.start(gate.Tool))
			}
			request := c.command(fmt.Sprint("queued ", queued), readOnly)
			refused := w.submitInDoubt(network, request)
			network.down.Store(false)
			w.node.pool.Reset()
			retried := w.submit(request)
			if queued {
				blocking.finish()
			}
			w.wantEnd(retried, Succeeded, 1, oneResult)
			w.wantEndFree(refused)
		}
		c.wantBalance("0.997036")
	})
}

func TestAnotherNodeWithdrawsWhatACutOffNodeRefused(t *testing.T) {
	onRedis(t, func(w *world) {
		network := w.useFaultyNetwork()
		cutOff := w.node
		connected := w.startNode()
		c, readOnly := w.account(1, "1"), w.emitting(1)
		readOnly.ReadOnly = true

		w.node = cutOff
		refused := w.submitInDoubt(network, c.request(readOnly))
		w.node = connected
		w.wantEndFree(refused)
		c.wantBalance("1")
	})
}

// wantEndFree is for a withdrawn run, which is failed or cancelled by whichever sweep meets it first.
func (w *world) wantEndFree(run *Run) {
	w.Helper()
	if ended := w.node.Wait(w.Context(), run, testTimeout); !ended.Ended() || ended.Results > 0 || !ended.Charge.IsZero() {
		w.Errorf("the refused run is %s with %d results and the charge %v", ended.Status, ended.Results, ended.Charge)
	}
}

func TestAFullDiskIsReportedUntilAWriteWorks(t *testing.T) {
	inMemory(t, func(w *world) {
		c := w.account(1, "1")
		w.exec(`CREATE FUNCTION no_space() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
			CREATE TRIGGER no_space BEFORE INSERT ON open_runs EXECUTE FUNCTION no_space();
			CREATE TRIGGER no_space BEFORE INSERT ON run_payloads EXECUTE FUNCTION no_space()`)
		_, err := w.node.Submit(w.Context(), c.request(w.emitting(1)))
		w.wantCode(err, fault.Unavailable)
		health := &w.node.writer.health
		probeNow := func() error {
			health.failure.Store(&writeFailure{err: w.node.WriteError()})
			return health.probe(w.Context(), w.pool)
		}
		if w.node.WriteError() == nil || probeNow() == nil || w.node.WriteError() == nil {
			w.Error("the node is ready while the disk is full")
		}
		w.exec(`DROP FUNCTION no_space CASCADE`)
		w.must(probeNow())
		w.must(w.node.WriteError())
		c.wantBalance("1")
	})
}

func TestOfTwoSettlementsInOneBatchOnlyOneApplies(t *testing.T) {
	inMemory(t, func(w *world) {
		c := w.account(0, "1")
		hold := newHold(c.request(w.emitting(1)))
		hold.wanted = Waiting
		w.must(w.node.writer.write(hold))
		first := &settlement{run: hold.run, status: Succeeded, results: 1, charge: testPrice.Cost(1)}
		rival := &settlement{run: hold.run, status: Cancelled}
		w.must(w.node.writer.transact([]change{first, rival}))
		if !first.applied || rival.applied {
			w.Errorf("applied were %v and %v", first.applied, rival.applied)
		}
		c.wantBalance("0.999012")
	})
}

// BenchmarkLedger holds and settles with 32 callers on one account, durably.
func BenchmarkLedger(b *testing.B) {
	const callers = 32
	for _, each := range []struct {
		name       string
		batchLimit int
	}{{"group-commit", maxBatchChanges}, {"transaction-each", 1}} {
		b.Run(each.name, func(b *testing.B) {
			w := &world{TB: b, pool: testenv.Pool(b, testenv.MigratedDatabase(b))}
			node, err := New(b.Context(), w.options())
			w.must(err)
			node.writer.batchLimit, w.node = each.batchLimit, node
			w.must(node.Start(b.Context()))
			defer node.Close()
			c, tool := w.account(0, "1000000"), w.emitting(1)

			var calls atomic.Int64
			var group sync.WaitGroup
			b.ResetTimer()
			for range callers {
				group.Go(func() {
					for calls.Add(1) <= int64(b.N) {
						run, err := node.Submit(b.Context(), c.request(tool))
						if err != nil || node.Wait(b.Context(), run, testTimeout).Status != Succeeded {
							b.Errorf("a call failed: %v", err)
							return
						}
					}
				})
			}
			group.Wait()
			b.StopTimer()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
			if charges := w.count(`SELECT count(*) FROM ledger_entries WHERE kind = 'charge'`); charges != b.N {
				b.Errorf("%d calls made %d charges", b.N, charges)
			}
			w.audit()
		})
	}
}
