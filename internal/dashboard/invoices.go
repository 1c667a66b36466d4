package dashboard

import (
	"fmt"

	"github.com/toolbooth/toolbooth/internal/finance/invoices"
	"github.com/toolbooth/toolbooth/internal/identity"
)

func invoicePages() []page {
	markPaid := action{asOperator: true, notice: "The invoice is paid, and the account has the credit."}
	return []page{
		{path: "/app/invoices", template: "invoices", show: showInvoices, actions: actions{
			"accounts.update": {notice: "The details are saved, for invoices from now on."},
		}},
		{path: "/app/invoices/{id}", audience: signedIn, template: "invoice", show: showInvoice("/app/invoices"), actions: actions{
			"invoices.pay":       {instead: payThroughStripe("invoices.pay")},
			"invoices.mark_paid": markPaid,
		}},
		{path: "/app/operator/invoices", audience: operators, template: "invoices", show: showAllInvoices, actions: actions{
			"seller.update": {notice: "The details are saved, for invoices from now on."},
		}},
		{
			path: "/app/operator/invoices/{id}", audience: operators, template: "invoice", show: showInvoice("/app/operator/invoices"),
			actions: actions{"invoices.mark_paid": markPaid},
		},
	}
}

// invoiceList has the Account on an account's page, and the Seller on the operator's.
type invoiceList struct {
	listing[invoices.Invoice]
	Path    string
	Account *identity.Account
	Seller  *invoices.Seller
}

func showInvoices(v *Visit) error {
	return v.Render("Invoices", invoiceList{
		listing: getPage[invoices.Invoice](v, "invoices.list", v.filters("status")...),
		Path:    "/app/invoices",
		Account: get[*identity.Account](v, "accounts.get", "id", v.AccountID),
	})
}

func showAllInvoices(v *Visit) error {
	return v.Render("All invoices", invoiceList{
		listing: getPage[invoices.Invoice](v, "invoices.list", v.filters("status")...),
		Path:    "/app/operator/invoices",
		Seller:  get[*invoices.Seller](v, "seller.get"),
	})
}

func showInvoice(list string) func(*Visit) error {
	return func(v *Visit) error {
		if v.query("format") != "" {
			return v.download("invoices.get", "id", v.id(), "format", "csv")
		}
		invoice := get[invoices.Invoice](v, "invoices.get", "id", v.id())
		isAccounts := list == "/app/invoices"
		if v.failure != nil && isAccounts {
			return v.findAccount("invoices.get", "id", v.id())
		}
		takesCards := isAccounts && v.can("invoices.pay") && v.takesCards()
		return v.Render(fmt.Sprint("Invoice ", invoice.Number), struct {
			invoices.Invoice
			List       string
			TakesCards bool
		}{invoice, list, takesCards})
	}
}
