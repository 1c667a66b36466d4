package money

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/testing/billingtest"
	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
	"github.com/toolbooth/toolbooth/internal/testing/testenv/smtptest"
)

func TestMonthsThatEndedWhileNoNodeRanAreInvoicedMailedAndPaid(t *testing.T) {
	post := smtptest.Start(t, "smtp")
	s := openShop(t, append(post.Env(), "TOOLBOOTH_STRIPE_API_KEY="+stripeKey, "TOOLBOOTH_STRIPE_WEBHOOK_SECRET="+stripeSecret,
		"TOOLBOOTH_STRIPE_BASE_URL="+testenv.StripeMock(t))...)
	agent := s.Account(t, "0")
	books := bookkeeper(agent)
	s.prints("plans create Team --monthly-fee 20 --included 25", "Team $20.00 $25.00")
	s.operator.Patch("/v1/seller", `{"name":"Booth Ltd","address":"1 Quay\nLeith","note":"IBAN GB00"}`).Want(200, "payment_days", "30")
	books.Patch("/v1/accounts/"+agent.AccountID, `{"billing_details":{"name":"=Zoë & Söhne","email":"ap@example.com"}}`).Want(200)

	s.Stop()
	twoMonthsAgo := e2e.LastMonth().AddDate(0, -1, 0)
	agent.JoinPlanAt(twoMonthsAgo, "Team")
	account, _ := ids.Parse(agent.AccountID, ids.Account)
	key, _ := ids.Parse(agent.KeyID, ids.Key)
	past := billingtest.Books{T: t, DB: testenv.Pool(t, s.Setting("TOOLBOOTH_DATABASE_URL"))}
	past.Spend(twoMonthsAgo, "1.234", billingtest.Run{Chain: billing.Chain{account, key}, Tool: "leads"})
	s.Start()
	s.awaitInvoices(2)

	books.Get("/v1/invoices/1").Want(200, "month", twoMonthsAgo.Format("2006-01"), "seller.name", "Booth Ltd", "buyer.name", "=Zoë & Söhne",
		"lines.#.[kind,amount_usd]", `[["fee",20],["usage",1.234],["included",-1.234]]`, "[total_usd,due_usd,status]", `[20,20,"open"]`)
	file := books.Get("/v1/invoices/1?format=csv").Want(200)
	e2e.WantPhrases(t, file.Header.Get("Content-Disposition")+file.Body,
		"toolbooth-invoice-1.csv", ",'=Zoë & Söhne,", "Tax is not computed")
	wantColumn(t, file.Body, "amount_usd", "20 1.234 -1.234 0")
	letter := post.Await("ap@example.com", "Invoice 1 from Booth Ltd")
	e2e.WantPhrases(t, fmt.Sprint(letter), "$20.00 is due by", "IBAN GB00", s.URL+"/app/invoices/inv_", "toolbooth-invoice-1.csv")
	books.Get("/v1/ledger?kind=expiry").Want(200, "data.#.amount_usd", "[-25,-23.766]", "data.1.month", twoMonthsAgo.Format("2006-01"))
	books.Get("/v1/balance/plan").Want(200, "plan.[name,included_left_usd,next_plan]", `["Team",25,"Team"]`)

	stranger := bookkeeper(s.Account(t, "0"))
	stranger.Get("/v1/invoices").Want(200, "data.#", "0")
	stranger.Get("/v1/invoices/1").WantError(404, "NOT_FOUND")
	stranger.Post("/v1/invoices/1/pay", "").WantError(404, "NOT_FOUND")
	agent.Get("/v1/invoices").WantError(403, "FORBIDDEN")
	books.Post("/v1/invoices/1/mark-paid", "").WantError(403, "FORBIDDEN")
	books.Post("/v1/invoices/2/pay", "").WantError(409, "CONFLICT", "Invoice 1 is older")

	topUp := books.Post("/v1/invoices/1/pay", "").Want(201, "amount_usd", "20")
	if !strings.HasPrefix(topUp.Text("url"), "https://checkout.stripe.com/") {
		t.Errorf("stripe-mock's session is %s", topUp.Body)
	}
	var session string
	past.Must(past.DB.QueryRow(t.Context(), `SELECT session_id FROM topups`).Scan(&session))
	for range 2 {
		s.stripeSays(stripeSecret, "checkout.session.completed",
			fmt.Sprintf(`"id":%q,"currency":"usd","amount_subtotal":2000,"payment_status":"paid"`, session)).Want(200)
	}
	books.Get("/v1/invoices").Want(200, "data.#.[number,status,outstanding_usd]", `[[2,"open",20],[1,"paid",0]]`)
	s.prints("invoices --status open,overdue", "2 =Zoë & Söhne")
	s.prints("invoices mark-paid 2 --note wire", "$20.00 $0.00", "paid")
	s.prints("invoices show 1", "Runs of leads $1.234", "Due $20.00", "Tax is not computed")
	books.Post("/v1/invoices/2/pay", "").WantError(409, "CONFLICT", "is paid")
	books.Get("/v1/ledger?kind=credit").Want(200, "data.0.note", "Payment of invoice 2: wire", "data.0.balance_after_usd", "5")

	// What was issued stays as it was.
	s.operator.Patch("/v1/seller", `{"name":"Another"}`).Want(200)
	s.prints("plans update Team --monthly-fee 99", "$99.00")
	if again := books.Get("/v1/invoices/1?format=csv").Body; again != file.Body {
		t.Errorf("the invoice has changed to\n%s", again)
	}
	s.prints("statement --account "+agent.AccountID, "FEES", "$40.00 $50.00 $48.766")
}

// awaitInvoices waits for that many in all.
func (s *shop) awaitInvoices(count int) {
	testenv.Eventually(s.t, "the months are closed", func() bool {
		return s.operator.Get("/v1/invoices").Text("data.#") == fmt.Sprint(count)
	})
}
