package dashboard

import (
	"github.com/toolbooth/toolbooth/browser"
	"github.com/toolbooth/toolbooth/internal/finance"
	"github.com/toolbooth/toolbooth/internal/finance/approvals"
)

func approvalPages() []page {
	return []page{
		{path: "/app/approvals", audience: signedIn, template: "approvals", show: showApprovals},
		{path: "/app/approvals/{id}", audience: signedIn, template: "approval", show: showApproval, actions: actions{
			"approvals.approve": {notice: "Approved. The run can start."},
			"approvals.decline": {notice: "Declined. Nothing is charged."},
		}},
	}
}

// showApprovals lets in a member too, whose own browser runs may have questions.
func showApprovals(v *Visit) error {
	data := struct {
		Pending   []approvals.Approval
		History   listing[approvals.Approval]
		Questions []browser.OpenQuestion
	}{
		Pending:   getAll[approvals.Approval](v, "approvals.list", "status", "pending"),
		Questions: v.browserQuestions(),
	}
	if v.can("approvals.list") {
		data.History = getPage[approvals.Approval](v, "approvals.list")
	}
	return v.Render("Approvals", data)
}

func showApproval(v *Visit) error {
	approval := get[finance.ApprovalDetail](v, "approvals.get", "id", v.id())
	if v.failure == nil {
		return v.Render("Approval", approval)
	}
	return v.findAccount("approvals.get", "id", v.id())
}
