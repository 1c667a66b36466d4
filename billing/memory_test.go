package billing_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/testing/billingtest"
)

// history spends at random on one account through the given nodes. It returns all that its callers, its ledger and
// its webhook saw, and how many of its batches took no lock. A nil node has no memory.
func history(t *testing.T, seed uint64, nodes ...*billing.Memory) (seen []string, optimistic int) {
	books, random, now := newBooks(t), rand.New(rand.NewPCG(seed, seed)), at("2036-01-30T22:00:00Z")
	team := books.Team(books.Account("acme", unit.Times(160).String()), "research")
	keys := []billing.Chain{books.Key(team, "first"), books.Key(team, "second")}
	budgets := slices.Concat(keys[0], keys[1][2:])
	listen(t, books, team)
	books.Must(billing.SetLowBalance(t.Context(), books.DB, team[0], unit.Times(100)))

	var open []*billingtest.Run
	for step := range 400 {
		books.Memory = nodes[step/3%len(nodes)]
		var locked bool
		var refusal error
		switch action := random.IntN(100); {
		case action < 2:
			now = now.Add(9 * time.Hour)
			continue
		case action < 5:
			limit := billing.Limit{Amount: new(unit.Times(50 + random.IntN(200))), Period: billing.Daily}
			books.Must(billing.SetLimit(t.Context(), books.DB, budgets[random.IntN(len(budgets))], limit))
			continue
		case action < 7:
			books.Exec(`UPDATE budgets SET warn_at = $2 WHERE id = $1`, team[0], []int{10 + random.IntN(30), 50 + random.IntN(40)})
			continue
		case action < 10:
			books.Must(books.Transact(func(tx pgx.Tx) error {
				_, err := billing.AddCredit(t.Context(), tx, team[0], unit.Times(70), "")
				return err
			}))
			continue
		case action < 55 || len(open) == 0:
			run := &billingtest.Run{Chain: keys[random.IntN(2)], Price: billing.Price{PerResult: unit.Times(random.IntN(6))}, MaxResults: 5}
			books.Batch(now, budgets, nil, func(batch *billingtest.Batch) { locked, refusal = batch.Locked, batch.Hold(run) })
			if refusal == nil {
				open = append(open, run)
			}
		default:
			ending, results := open[:min(1+random.IntN(2), len(open))], random.IntN(6)
			open = open[len(ending):]
			books.Batch(now, budgets, nil, func(batch *billingtest.Batch) {
				locked = batch.Locked
				for _, run := range ending {
					batch.Settle(run, results)
				}
			})
		}
		if !locked {
			optimistic++
		}
		var events string
		books.Must(books.DB.QueryRow(t.Context(), `
			WITH taken AS (DELETE FROM webhook_deliveries RETURNING *)
			SELECT coalesce(string_agg(concat_ws(' ', type, data->>'spent_usd', data->>'balance_usd'), '; ' ORDER BY event_id), '')
			FROM taken`).Scan(&events))
		seen = append(seen, fmt.Sprintf("step %d: %v, %s", step, refusal, events))
	}
	books.Verify()
	entries, err := billing.Entries(t.Context(), books.DB, billing.EntryQuery{AccountID: team[0], Limit: 1000})
	books.Must(err)
	for _, entry := range entries {
		seen = append(seen, fmt.Sprint(entry.Sequence, entry.Kind, entry.Amount, entry.BalanceAfter))
	}
	return seen, optimistic
}

func TestNodesThatRememberBudgetsDecideAsOneThatLocksThem(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			want, _ := history(t, seed, nil)
			got, optimistic := history(t, seed, new(billing.Memory), new(billing.Memory))
			for i := range want {
				if got[i] != want[i] {
					t.Fatalf("got %q, want %q", got[i], want[i])
				}
			}
			for _, happening := range []string{"limit.warning", "limit.reached", "balance.low", "SPEND_LIMIT", "INSUFFICIENT"} {
				if !slices.ContainsFunc(want, func(line string) bool { return strings.Contains(line, happening) }) {
					t.Errorf("%s never happened, so it went untested", happening)
				}
			}
			if optimistic < 100 {
				t.Errorf("only %d batches were optimistic", optimistic)
			}
		})
	}
}

func TestABalanceThatTwoNodesRunDownIsAnnouncedAsLow(t *testing.T) {
	books, now := newBooks(t), at("2036-01-01T12:00:00Z")
	key := billingtest.Run{Chain: books.Key(books.Account("acme", "2"), "agent")}
	expect := listen(t, books, key.Chain)
	first, second := books, books
	first.Memory = new(billing.Memory)
	second.Memory = new(billing.Memory)

	first.Spend(now, "0.1", key)
	second.Spend(now, "0.8", key)
	expect()
	first.Spend(now, "0.2", key) // It remembers a balance of 1.9.
	expect("balance.low acme 0.9")
	expectRefusal(t, second.TrySpend(now, "1", &key), fault.InsufficientBalance, "$0.90 available")
	books.Verify()
}
