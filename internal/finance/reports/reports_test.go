package reports

import (
	"bytes"
	"encoding/csv"
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/testing/billingtest"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func newBooks(t testing.TB) billingtest.Books {
	return billingtest.Books{T: t, DB: testenv.Pool(t, testenv.MigratedDatabase(t))}
}

func at(text string) time.Time {
	moment, err := parseDate("test", text)
	if err != nil {
		panic(err)
	}
	return moment
}

var anyID = regexp.MustCompile(`_[0-9a-f]{32}`)

// expectCSV compares a file, with its ids shortened to their prefixes.
func expectCSV(t *testing.T, write func(io.Writer) error, lines ...string) {
	t.Helper()
	var file strings.Builder
	err := write(&file)
	if got, want := anyID.ReplaceAllString(file.String(), ""), "\uFEFF"+strings.Join(lines, "\r\n")+"\r\n"; err != nil || got != want {
		t.Errorf("got %v and\n%s\nwant\n%s", err, got, want)
	}
}

// twoMonths is a credit of 100, spend in January and February 2036, a refund, and another account's spend.
func twoMonths(t *testing.T) (billingtest.Books, Selection) {
	books := newBooks(t)
	account := books.Account("Acme", "100")
	formula, plain := books.Key(books.Team(account, `Zoë's "lab", 研究`), "old name"), books.Key(account, "plain")
	books.Spend(at("2036-01-31T10:00:00Z"), "1", billingtest.Run{
		Chain:    formula,
		Tool:     "search",
		Labels:   `{"project":"@home"}`,
		Provider: "exa",
		Cost:     usd.Must("0.4"),
	})
	refunded := books.Spend(at("2036-01-31T23:59:59Z"), "2", billingtest.Run{
		Chain:    plain,
		Tool:     "search",
		Provider: "exa",
		Cost:     usd.Must("0.4"),
	})
	books.Spend(at("2036-02-01T00:00:00Z"), "0.000000001", billingtest.Run{
		Chain:    formula,
		Tool:     "image",
		Provider: "openai",
		Cost:     usd.Must("0.04"),
	})
	books.Must(books.Refund(refunded, usd.Must("0.5")))
	books.Spend(at("2036-01-31"), "7", billingtest.Run{Chain: books.Key(books.Account("Other", "10"), "theirs"), Tool: "search"})
	books.Exec(`UPDATE keys SET name = '=1+1', revoked_at = now() WHERE name = 'old name'`)
	return books, Selection{AccountID: account[0]}
}

func TestSpendByEachGroup(t *testing.T) {
	books, acme := twoMonths(t)
	for by, lines := range map[string][]string{
		"":      {"key_id,key_name,runs,charge_usd,refund_usd", "key,plain,1,1.5,0.5", "key,'=1+1,2,1.000000001,0"},
		"team":  {"team_id,team_name,runs,charge_usd,refund_usd", ",,1,1.5,0.5", `team,"Zoë's ""lab"", 研究",2,1.000000001,0`},
		"tool":  {"tool,runs,charge_usd,refund_usd", "search,2,2.5,0.5", "image,1,0.000000001,0"},
		"month": {"month,runs,charge_usd,refund_usd", "2036-01,2,2.5,0.5", "2036-02,1,0.000000001,0"},
		"label:project, Day,day": {
			"label:project,day,runs,charge_usd,refund_usd", ",2036-01-31,1,1.5,0.5", "'@home,2036-01-31,1,1,0",
			",2036-02-01,1,0.000000001,0",
		},
		"account,label:it's $1 ?": {"account_id,account_name,label:it's $1 ?,runs,charge_usd,refund_usd", "acct,Acme,,3,2.500000001,0.5"},
	} {
		grouping, err := ParseGrouping(by)
		books.Must(err)
		expectCSV(t, func(out io.Writer) error { return WriteSpend(t.Context(), books.DB, out, acme, grouping) }, lines...)
		report, err := Spend(t.Context(), books.DB, acme, grouping)
		if err != nil || len(report.Data) != len(lines)-1 || report.Runs != 3 || !report.Total.Equal(usd.Must("2.500000001")) {
			t.Errorf("by %q: %+v %v", by, report, err)
		}
	}
	for _, bad := range []string{"keys", "label", "label:", "tool:x"} {
		if _, err := ParseGrouping(bad); !fault.Is(err, fault.ValidationFailed) {
			t.Errorf("group_by %q gave %v", bad, err)
		}
	}
}

func TestAnySpanAndAnyMonthAddUp(t *testing.T) {
	books, random := newBooks(t), rand.New(rand.NewPCG(1, 2))
	key, start := books.Key(books.Account("acme", "1000"), "agent"), at("2036-01-29")
	hours := func(n int) time.Time { return start.Add(time.Duration(n) * time.Hour) }
	var netByHour [120]usd.Amount
	for hour := range netByHour {
		netByHour[hour] = usd.Must("0.000000013").Times(2 + random.IntN(1e8))
		run := books.Spend(hours(hour), netByHour[hour].String(), billingtest.Run{Chain: key})
		if random.IntN(5) == 0 {
			books.Must(books.Refund(run, usd.Must("0.000000013")))
			netByHour[hour] = netByHour[hour].Sub(usd.Must("0.000000013"))
		}
	}
	byDay, _ := ParseGrouping("day")
	for range 60 {
		from := 6 * random.IntN(20)
		to := from + 6*(1+random.IntN(20-from/6))
		var want usd.Amount
		for _, net := range netByHour[from:to] {
			want = want.Add(net)
		}
		span := Span{hours(from), hours(to)}
		if from == 0 {
			span.From = time.Time{}
		} else if to == len(netByHour) {
			span.To = time.Time{}
		}
		report, err := Spend(t.Context(), books.DB, Selection{Span: span}, byDay)
		if err != nil || !report.Total.Equal(want) || report.Runs != int64(to-from) {
			t.Fatalf("%v: %d runs for %s (%v), want %d for %s", span, report.Runs, report.Total, err, to-from, want)
		}
	}

	for _, month := range []string{"2001-01", time.Now().UTC().Format(monthLayout), "2036-01", "2036-02", "2036-03"} {
		span, _ := ParseMonth(month, start)
		got, err := StatementOf(t.Context(), books.DB, key[0], span, start)
		books.Must(err)
		var opening, charges, refunds, closing usd.Amount
		var runs int64
		books.Must(books.DB.QueryRow(t.Context(), `
			SELECT coalesce(sum(amount_usd) FILTER (WHERE created_at < $1), 0),
				coalesce(-sum(amount_usd) FILTER (WHERE created_at >= $1 AND kind = 'charge'), 0),
				coalesce(sum(amount_usd) FILTER (WHERE created_at >= $1 AND kind = 'refund'), 0), coalesce(sum(amount_usd), 0),
				count(*) FILTER (WHERE created_at >= $1 AND kind = 'charge')
			FROM ledger_entries WHERE created_at < $2`, span.From, span.To).Scan(&opening, &charges, &refunds, &closing, &runs))
		if !got.Opening.Equal(opening) || !got.Charges.Equal(charges) || !got.Refunds.Equal(refunds) ||
			!got.Closing.Equal(closing) || got.Runs != runs {
			t.Errorf("%s: got %+v, but the entries give %s, %s, %s, %s and %d runs", month, got, opening, charges, refunds, closing, runs)
		}
	}
}

func TestStatementsAndTheLedgerGoByTheTimeOfPosting(t *testing.T) {
	books, acme := twoMonths(t)
	_, err := billing.Adjust(t.Context(), books.DB, acme.AccountID, usd.Must("-3"), "-2+3")
	books.Must(err)
	february := MonthOf(at("2036-02"))
	if atMidnight, err := StatementOf(t.Context(), books.DB, acme.AccountID, february, at("2036-03")); err != nil || atMidnight.Closed {
		t.Errorf("while postings may still be under way: %+v, %v", atMidnight, err)
	}
	statement, err := StatementOf(t.Context(), books.DB, acme.AccountID, february, at("2036-03-01T00:05:00Z"))
	if err != nil || !statement.Closed {
		t.Fatalf("%+v %v", statement, err)
	}
	expectCSV(t, statement.WriteCSV,
		"account_id,account_name,month,opening_balance_usd,credits_usd,charges_usd,refunds_usd,adjustments_usd,closing_balance_usd,runs,"+
			"fees_usd,included_usd,expired_usd,discounts_usd,rounding_usd",
		"acct,Acme,2036-02,97,0,0.000000001,0.5,-3,94.499999999,1,0,0,0,0,0")
	expectCSV(t, func(out io.Writer) error {
		return WriteLedger(t.Context(), books.DB, out, billing.EntryQuery{AccountID: acme.AccountID, From: february.From, To: february.To})
	}, "account_id,sequence,created_at,kind,amount_usd,balance_after_usd,run_id,key_id,tool,note",
		"acct,4,2036-02-01T00:00:00Z,charge,-0.000000001,96.999999999,run,key,image,",
		"acct,5,2036-02-01T00:00:00Z,refund,0.5,97.499999999,run,key,search,",
		"acct,6,2036-02-01T00:00:00Z,adjustment,-3,94.499999999,,,,'-2+3")
}

func TestMarginByTool(t *testing.T) {
	books, _ := twoMonths(t)
	report, err := Margin(t.Context(), books.DB, Selection{}, "")
	if err != nil || !report.Total.Margin.Equal(usd.Must("8.660000001")) {
		t.Fatalf("%+v %v", report, err)
	}
	expectCSV(t, report.WriteCSV, "tool,provider,runs,revenue_usd,cost_usd,margin_usd,unpaid_runs,unpaid_usd",
		"search,exa,3,9.5,0.8,8.7,0,0", "image,openai,1,0.000000001,0.04,-0.039999999,0,0")
}

func TestFOCUSCountsMoneyOnce(t *testing.T) {
	books, acme := twoMonths(t)
	read := func(selection Selection) (rows []map[string]string, billed, effective usd.Amount) {
		var file bytes.Buffer
		books.Must(WriteFOCUS(t.Context(), books.DB, &file, selection))
		records, err := csv.NewReader(&file).ReadAll()
		books.Must(err)
		for _, record := range records[1:] {
			row := map[string]string{}
			for i, name := range records[0] {
				row[name] = record[i]
			}
			rows = append(rows, row)
			billed = billed.Add(usd.Must(row["BilledCost"]))
			effective = effective.Add(usd.Must(row["EffectiveCost"]))
		}
		return rows, billed, effective
	}
	rows, billed, effective := read(acme)
	if len(rows) != 4 || !billed.Equal(usd.Must("100")) || !billed.Sub(effective).
		Equal(books.Funds(billing.Chain{acme.AccountID}).Balance) {
		t.Fatalf("%s billed and %s effective in %v", billed, effective, rows)
	}
	// The mandatory columns of FOCUS 1.2, but for ChargeClass, which is null unless a row is a correction.
	for name := range strings.FieldsSeq(`BilledCost BillingAccountId BillingAccountName BillingCurrency BillingPeriodEnd BillingPeriodStart
		ChargeCategory ChargeDescription ChargePeriodEnd ChargePeriodStart ContractedCost EffectiveCost InvoiceIssuerName ListCost
		PricingQuantity PricingUnit ProviderName PublisherName ServiceCategory ServiceName`) {
		for _, row := range rows {
			if class, present := row["ChargeClass"]; row[name] == "" || !present || class != "" {
				t.Errorf("%s or ChargeClass is wrong in %v", name, row)
			}
		}
	}
	for i, want := range map[int]map[string]string{
		0: {
			"ChargeCategory":     "Usage",
			"BilledCost":         "0",
			"EffectiveCost":      "1",
			"ResourceName":       "'=1+1",
			"Tags":               `{"project": "@home"}`,
			"ConsumedQuantity":   "1",
			"ChargePeriodStart":  "2036-01-31T00:00:00Z",
			"ChargePeriodEnd":    "2036-02-01T00:00:00Z",
			"BillingPeriodStart": "2036-01-01T00:00:00Z",
		},
		3: {
			"ChargeCategory":   "Purchase",
			"BilledCost":       "100",
			"EffectiveCost":    "0",
			"ChargeFrequency":  "One-Time",
			"ConsumedQuantity": "",
			"ResourceType":     "",
		},
	} {
		for name, value := range want {
			if rows[i][name] != value {
				t.Errorf("row %d has %s %q, want %q", i, name, rows[i][name], value)
			}
		}
	}
	if rows, _, _ := read(Selection{AccountID: acme.AccountID, KeyIDs: []uuid.UUID{}}); len(rows) > 0 {
		t.Errorf("no keys gave %v", rows)
	}
}
