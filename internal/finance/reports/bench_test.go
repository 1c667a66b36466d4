package reports

import (
	"flag"
	"io"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/testing/billingtest"
)

var benchCharges = flag.Int("charges", 10_000_000, "how many charges BenchmarkMonth loads")

const chargeEach = "0.000238"

// loadMonth gives one account that many runs and charges in January 2036, spread evenly over the days,
// 100 keys in 10 teams, 20 tools and 4 values of a label. It writes in bulk what settling would, as Verify then confirms.
func loadMonth(t testing.TB, charges int) (billingtest.Books, Selection) {
	books := newBooks(t)
	account := books.Account("acme", "1000000")
	for team := range 10 {
		above := books.Team(account, "team "+strconv.Itoa(team))
		for key := range 10 {
			books.Key(above, "key "+strconv.Itoa(10*team+key))
		}
	}
	books.Exec(`
		WITH made AS (
			SELECT n, '2036-01-01'::timestamptz + interval '31 days' * (n::float8 / $2) AS at,
				(SELECT array_agg(id) FROM keys) AS keys FROM generate_series(0, $2 - 1) n
		), ended AS (
			INSERT INTO ended_runs (id, account_id, key_id, tool, provider, command_id, labels, status, max_results, hold_usd, attempt,
				results, truncated, charge_usd, cost_usd, created_at, finished_at)
			SELECT (lpad(to_hex((extract(epoch FROM at) * 1000)::bigint), 12, '0') || lpad(to_hex(n), 20, '0'))::uuid,
				$1, keys[n % 100 + 1],
				'tool-' || n / 100 % 20, '', '', jsonb_build_object('project', 'p' || n / 2000 % 4),
				'succeeded', 1, $3, 1, 1, false, $3, 0, at, at
			FROM made RETURNING id, key_id, tool, created_at)
		INSERT INTO ledger_entries (account_id, sequence, kind, amount_usd, balance_after_usd, run_id, key_id, tool, held_at, created_at)
		SELECT $1, 1 + row_number() OVER (), 'charge', -$3, 1000000 - $3 * row_number() OVER (),
				id, key_id, tool, created_at, created_at FROM ended`,
		account[0], charges, usd.Must(chargeEach))
	books.Exec(`
		INSERT INTO spend_days (account_id, day, key_id, tool, provider, labels, labels_hash, runs, charge_usd, refund_usd, cost_usd)
		SELECT account_id, created_at::date, key_id, tool, provider, labels, sha256(jsonb_send(labels)), count(*), sum(charge_usd), 0, 0
		FROM ended_runs GROUP BY 1, 2, 3, 4, 5, 6;
		UPDATE budgets b SET day = '2036-03-01', spent_total = s.spent
		FROM (SELECT unnest(budget_ids) AS id, sum(charge_usd) AS spent FROM spend_days JOIN keys ON keys.id = key_id GROUP BY 1) s
				WHERE s.id = b.id;
		UPDATE budgets SET balance_usd = balance_usd - spent_total, entries = (SELECT count(*) FROM ledger_entries) WHERE kind = 'account'`)
	books.Exec(`VACUUM ANALYZE`)
	books.Verify()
	return books, Selection{Span: MonthOf(at("2036-01")), AccountID: account[0]}
}

func TestALongLedgerIsExportedWhole(t *testing.T) {
	books, january := loadMonth(t, 2*entriesPerRead)
	var file strings.Builder
	books.Must(WriteLedger(t.Context(), books.DB, &file, billing.EntryQuery{From: january.From}))
	lines := strings.Split(strings.TrimSpace(file.String()), "\r\n")[1:]
	for i, line := range lines {
		if sequence := strings.Split(line, ",")[1]; sequence != strconv.Itoa(i+2) {
			t.Fatalf("line %d has entry %s", i+2, sequence)
		}
	}
	if len(lines) != 2*entriesPerRead {
		t.Errorf("got %d entries, want %d", len(lines), 2*entriesPerRead)
	}
}

func BenchmarkMonth(b *testing.B) {
	books, january := loadMonth(b, *benchCharges)
	total := usd.Must(chargeEach).Times(*benchCharges)
	measure := func(name string, work func() (usd.Amount, error)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if got, err := work(); err != nil || !got.Equal(total) {
					b.Fatalf("got %s and %v, want %s", got, err, total)
				}
			}
		})
	}
	spend := func(selection Selection, by string) func() (usd.Amount, error) {
		grouping, _ := ParseGrouping(by)
		return func() (usd.Amount, error) {
			report, err := Spend(b.Context(), books.DB, selection, grouping)
			return report.Total, err
		}
	}
	for _, by := range []string{"key", "tool", "team", "member", "server", "day", "month", "label:project", "day,key"} {
		measure("by "+by, spend(january, by))
	}
	measure("statement", func() (usd.Amount, error) {
		statement, err := StatementOf(b.Context(), books.DB, january.AccountID, january.Span, time.Now())
		return statement.Charges, err
	})
	// The last day is then read from its runs and not from the rollup.
	partial := january
	partial.To = partial.To.Add(-time.Microsecond)
	measure("by key ending within a day", spend(partial, "key"))
	b.Run("forecast", func(b *testing.B) {
		for b.Loop() {
			_, err := ForecastOf(b.Context(), books.DB, january.AccountID, january.To.Add(-time.Hour))
			books.Must(err)
		}
	})
	b.Run("FOCUS export", func(b *testing.B) {
		for b.Loop() {
			books.Must(WriteFOCUS(b.Context(), books.DB, io.Discard, january))
		}
	})
}
