package dashboard

import (
	"strings"

	"github.com/toolbooth/toolbooth/browser"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/ops"
)

type browserRun struct {
	browser.State
	Taken []browser.Step
}

// browserRun is nil for a run of any other tool.
func (v *Visit) browserRun(run ops.Run) *browserRun {
	if !browser.IsTool(run.Tool) && !v.Table.IsRoutine(run.Tool) {
		return nil
	}
	return &browserRun{
		get[browser.State](v, "browser.status", "run_id", run.ID),
		getAll[browser.Step](v, "browser.steps", "run_id", run.ID),
	}
}

// openLiveView swaps the link that an agent under a floor was given for the person's own, which may approve and drive.
func openLiveView(v *Visit) error {
	state := get[browser.State](v, "browser.status", "run_id", v.id())
	switch {
	case v.failure != nil:
		return v.findAccount("browser.status", "run_id", v.id())
	case state.LiveURL != "":
		return v.Redirect(strings.TrimPrefix(state.LiveURL, v.Table.PublicURL))
	case state.Question != nil && v.Caller.Role == ops.RoleFinance:
		return fault.New(fault.Forbidden, "The finance role may not use a run's browser. Ask the key's owner, or an admin.")
	}
	return v.Redirect("/app/runs/" + state.ID)
}

func (v *Visit) browserQuestions() []browser.OpenQuestion {
	return getAll[browser.OpenQuestion](v, "browser.questions")
}
