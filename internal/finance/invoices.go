package finance

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/finance/invoices"
	"github.com/toolbooth/toolbooth/internal/finance/reports"
	"github.com/toolbooth/toolbooth/internal/finance/topups"
	"github.com/toolbooth/toolbooth/internal/ops"
)

type listInvoicesInput struct {
	ops.AccountPage
	Month    string   `json:"month,omitempty" maxLength:"100" doc:"Such as 2026-12."`
	Statuses []string `json:"status,omitempty" enum:"open,overdue,paid"`
}

type getInvoiceInput struct {
	ops.ByID
	jsonOrCSV
}

type invoiceAnswer struct {
	invoices.Invoice
	export
}

type markPaidInput struct {
	ops.ByID
	Note string `json:"note,omitempty" maxLength:"1000" doc:"Such as the bank's reference. Shown in the account's ledger."`
}

type updateSellerInput struct {
	Name        *string `json:"name,omitempty" maxLength:"200" doc:"The legal name."`
	Address     *string `json:"address,omitempty" maxLength:"1000"`
	TaxID       *string `json:"tax_id,omitempty" maxLength:"100" doc:"Only printed: no tax is computed."`
	Email       *string `json:"email,omitempty" maxLength:"254"`
	Note        *string `json:"note,omitempty" maxLength:"2000" doc:"Printed on each invoice, such as where to send a bank transfer."`
	PaymentDays *int    `json:"payment_days,omitempty" minimum:"0" maximum:"365" doc:"How long after its issue an invoice is due. Default 30."`
}

type invoiceOperations struct {
	*ops.Table
	invoices *invoices.Service
	payments *topups.Service
}

// AddInvoicing declares the operations on plans and invoices.
func AddInvoicing(table *ops.Table, service *invoices.Service, payments *topups.Service) {
	planOperations{table, service}.addPlans()
	t := invoiceOperations{table, service, payments}
	t.addInvoices()
	t.addSeller()
}

func (t invoiceOperations) addInvoices() {
	readers := ops.Needs(ops.ScopeReports)
	pays := func(caller *ops.Principal) bool { return caller.Has(ops.ScopeAccount) }
	ops.Read(t.Table, ops.Operation{
		ID: "invoices.list", Route: "GET /v1/invoices", Access: readers, AlsoAllows: pays,
		Description: "List invoices, newest first: one for each closed month of an account with a plan or a credit limit.",
	}, t.listInvoices)
	ops.Read(t.Table, ops.Operation{
		ID: "invoices.get", Route: "GET /v1/invoices/{id}", Access: readers, AlsoAllows: pays,
		Description: "Read an invoice, by id or number, with what is still to pay. Tax is not computed.",
	}, t.getInvoice)
	ops.Write(t.Table, ops.Operation{
		ID: "invoices.pay", Route: "POST /v1/invoices/{id}/pay", Access: ops.Needs(ops.ScopeAccount), Creates: true, OpenWorld: true,
		Available:   func(context.Context, *ops.Principal) bool { return t.payments.Off() == "" },
		Description: "Start a top-up of what is outstanding on an invoice. Give the url to a person, who pays there through Stripe.",
	}, t.payInvoice)
	ops.Write(t.Table, ops.Operation{
		ID: "invoices.mark_paid", Route: "POST /v1/invoices/{id}/mark-paid", Access: ops.OperatorOnly,
		Description: "Record that an invoice was paid in another way, which credits the account with what was outstanding.",
	}, func(ctx context.Context, call *ops.Call, in *markPaidInput) (invoices.Invoice, error) {
		return t.invoices.MarkPaid(ctx, call.DB, in.ID, in.Note)
	})
}

func (t invoiceOperations) addSeller() {
	ops.Read(t.Table, ops.Operation{
		ID: "seller.get", Route: "GET /v1/seller", Access: ops.OperatorOnly,
		Description: "Read the seller's details that new invoices get.",
	}, func(ctx context.Context, call *ops.Call, _ *struct{}) (invoices.Seller, error) {
		return invoices.GetSeller(ctx, call.DB)
	})
	ops.Write(t.Table, ops.Operation{
		ID: "seller.update", Route: "PATCH /v1/seller", Access: ops.OperatorOnly, Destructive: true,
		Description: "Set the seller's details for new invoices. Those already issued keep theirs. Fields left out stay as they are.",
	}, func(ctx context.Context, call *ops.Call, in *updateSellerInput) (invoices.Seller, error) {
		return invoices.ChangeSeller(ctx, call.DB, func(seller *invoices.Seller) {
			call.SetAuditPrevious(*seller)
			in.applyTo(seller)
		})
	})
}

func (in *updateSellerInput) applyTo(seller *invoices.Seller) {
	ops.Apply(&seller.Name, in.Name)
	ops.Apply(&seller.Address, in.Address)
	ops.Apply(&seller.TaxID, in.TaxID)
	ops.Apply(&seller.Email, in.Email)
	ops.Apply(&seller.Note, in.Note)
	ops.Apply(&seller.PaymentDays, in.PaymentDays)
}

func (t invoiceOperations) listInvoices(ctx context.Context, call *ops.Call, in *listInvoicesInput) (ops.List[invoices.Invoice], error) {
	filter, err := in.filter(ctx, call)
	if err != nil {
		return ops.List[invoices.Invoice]{}, err
	}
	found, err := t.invoices.List(ctx, call.DB, filter)
	return ops.PageOf(in.Page, found, func(invoice invoices.Invoice) string { return fmt.Sprint(invoice.Number) }), err
}

func (in *listInvoicesInput) filter(ctx context.Context, call *ops.Call) (f invoices.Filter, err error) {
	f = invoices.Filter{Statuses: in.Statuses, Limit: in.FetchLimit()}
	if in.Month != "" {
		month, err := reports.ParseMonth(in.Month, time.Now())
		if err != nil {
			return f, err
		}
		f.Month = month.From
	}
	if in.Cursor != "" {
		if f.Before, err = strconv.ParseInt(in.Cursor, 10, 64); err != nil || f.Before < 1 {
			return f, ops.ErrCursor
		}
	}
	f.AccountID, err = call.AccountOrAll(ctx, in.AccountID)
	return f, err
}

func (t invoiceOperations) getInvoice(ctx context.Context, call *ops.Call, in *getInvoiceInput) (answer invoiceAnswer, err error) {
	answer.Invoice, err = t.invoices.Get(ctx, call.DB, call.Caller.AccountID, in.ID)
	if in.wantsCSV() {
		answer.export = csvFile("invoice", reports.Span{}, func(w io.Writer) error {
			_, err := w.Write(answer.CSV())
			return err
		})
		answer.file.Filename = answer.Filename()
	}
	return answer, err
}

func (t invoiceOperations) payInvoice(ctx context.Context, call *ops.Call, in *ops.ByID) (topups.TopUp, error) {
	// Outside the transaction, so that no connection waits for Stripe.
	invoice, err := t.invoices.Payable(ctx, call.OutsideTransaction().DB, call.Caller.AccountID, in.ID)
	if err != nil {
		return topups.TopUp{}, err
	}
	amount := usd.Min(usd.Max(invoice.Outstanding, usd.FromCents(topups.LeastCents)), usd.FromCents(topups.MostCents))
	return t.payments.Create(ctx, call.DB, invoice.Account(), amount, fmt.Sprint("Invoice ", invoice.Number))
}
