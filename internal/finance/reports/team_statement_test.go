package reports

import (
	"testing"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/testing/billingtest"
)

func TestATeamsStatementStaysAsItClosed(t *testing.T) {
	books := newBooks(t)
	account := books.Account("acme", "100")
	team := books.Team(account, "=research")
	key, outsider := books.Key(team, "agent"), books.Key(account, "outsider")
	statement := func(month, now string) TeamStatement {
		s, err := TeamStatementOf(t.Context(), books.DB, account[0], ids.Format(ids.Team, team[1]), MonthOf(at(month)), at(now))
		books.Must(err)
		return s
	}
	const header = "team_id,team_name,month,member_id,member_email,tool,runs,charges_usd,refunds_usd,total_usd"

	early := books.Spend(at("2036-01-10"), "2", billingtest.Run{Chain: key, Tool: "search"})
	books.Must(books.Refund(books.Spend(at("2036-01-11"), "3", billingtest.Run{Chain: key, Tool: "search"}), usd.Must("0.5")))
	books.Must(books.Refund(books.Spend(at("2036-01-12"), "9", billingtest.Run{Chain: outsider}), usd.Must("1")))
	late := &billingtest.Run{Chain: key, Tool: "image", Price: billing.Price{PerCall: usd.Must("4")}, MaxResults: 1}
	books.Batch(at("2036-01-31T23:59:00Z"), key, nil, func(batch *billingtest.Batch) { books.Must(batch.Hold(late)) })
	if statement("2036-01", "2036-02-02").Closed {
		t.Error("it closed with a run open")
	}
	books.Batch(at("2036-02-02"), key, nil, func(batch *billingtest.Batch) { batch.Settle(late, 1) })
	books.Must(books.Refund(early, usd.Must("2")))
	books.Exec(`UPDATE teams SET removed_at = now()`)

	january := statement("2036-01", "2036-02-03")
	expectCSV(t, january.WriteCSV, header, "team,'=research,2036-01,,,image,1,4,0,4", "team,'=research,2036-01,,,search,2,5,0.5,4.5")
	if !january.Closed || january.Runs != 3 || january.Total.String() != "8.5" {
		t.Errorf("January is %+v", january)
	}
	expectCSV(t, statement("2036-02", "2036-02-03").WriteCSV, header, "team,'=research,2036-02,,,search,0,0,2,-2")

	_, err := TeamStatementOf(t.Context(), books.DB, uuid.New(), january.TeamID, MonthOf(at("2036-01")), at("2036-02"))
	if !fault.Is(err, fault.NotFound) {
		t.Errorf("another account got %v", err)
	}
}
