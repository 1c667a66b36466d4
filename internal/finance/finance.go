// Package finance declares the operations on money: balances, the ledger, reports, approvals, top-ups, plans and invoices,
// and the webhooks and mail that tell of them.
package finance

import (
	"github.com/toolbooth/toolbooth/internal/finance/topups"
	"github.com/toolbooth/toolbooth/internal/finance/webhooks"
	"github.com/toolbooth/toolbooth/internal/ops"
)

type operations struct{ *ops.Table }

// AddOperations declares those that AddInvoicing and AddAlerts do not.
func AddOperations(table *ops.Table, payments *topups.Service, hooks *webhooks.Service) {
	t := operations{table}
	t.addMoney()
	t.addLedger()
	t.addReports()
	t.addProviders()
	t.addApprovals()
	t.addTopUps(payments)
	t.addWebhooks(hooks)
}
