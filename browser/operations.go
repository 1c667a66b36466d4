package browser

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/rawjson"
	"github.com/toolbooth/toolbooth/runs"
)

const defaultRunWait = 45 * time.Second

// runAnswer is a browser run as it stands.
type runAnswer struct {
	State
	ApprovalURL string `json:"approval_url,omitempty" doc:"Where a person approves the run's price, while it waits for that."`
	CommandID   string `json:"command_id"`

	run     ops.Run
	picture []byte
}

// JPEG is the marked screenshot, if an MCP client asked for it.
func (r runAnswer) JPEG() []byte { return r.picture }

// Pending reports a run that has not ended.
func (r runAnswer) Pending() bool { return r.Charge == nil }

// TheRun shows it as a run of any kind.
func (r runAnswer) TheRun() ops.Run { return r.run }

type browserRunInput struct {
	Task
	Mode     string            `json:"mode,omitempty" enum:"fast,smart,manual" doc:"fast reads text; smart also sees the page and costs more; in manual you drive with browser_act."`
	Model    string            `json:"model,omitempty" maxLength:"200"`
	MaxSteps int               `json:"max_steps,omitempty" minimum:"1" maximum:"200" doc:"Default 25. Caps the cost."`
	MaxCost  *usd.Amount       `json:"max_cost_usd,omitempty" op:"rest" doc:"Refuse the run if it could cost more."`
	Labels   map[string]string `json:"labels,omitempty" op:"rest" doc:"For spend reports."`
	ops.Waiting
	looking
}

// browserRef names a browser run, and how long to wait for it.
type browserRef struct {
	ops.RunRef
	ops.Waiting
}

func (r browserRef) ref() browserRef { return r }

type browserStatusInput struct {
	browserRef
	looking
}

type browserActInput struct {
	browserRef
	looking
	Actions []Action `json:"actions"`
}

type operations struct {
	*ops.Table
	service *Service
}

// AddOperations declares the browser agent's operations. Their answers link to the live view,
// whose handler it returns, to be served under LiveRoute.
func (s *Service) AddOperations(t *ops.Table) (liveView http.Handler) {
	b := operations{Table: t, service: s}
	t.Routines = newRoutines(s, t)
	tools := ops.Needs(ops.ScopeTools)
	t.AddResultStyle(ops.ResultStyle{
		Applies: IsTool,
		// Only browser_status shows what the run asks.
		WaitCall: statusCall,
	})
	ops.Start(t, ops.Operation{
		ID:           "browser.run",
		Route:        "POST /v1/browser/runs",
		Access:       tools,
		Available:    b.available,
		OpenWorld:    true,
		Destructive:  true,
		CarriesFiles: true,
		Intent:       b.intent,
		Description: "Reach a goal in a real browser: sign in, fill forms, click, upload, download. " +
			"You pay for each step; to read a page, web_fetch is cheaper. " +
			"If status is running, call browser_status. If it is waiting, see question.",
	}, b.order, func(ctx context.Context, call *ops.Call, in *browserRunInput, run *runs.Run) (runAnswer, error) {
		if run.AwaitsApproval() {
			in.Wait = new(0)
		}
		return b.illustrate(ctx, call, in, b.untilAtRest(ctx, call, in.Waiting, run)), nil
	})
	ops.Read(t, ops.Operation{
		ID: "browser.status", Route: "GET /v1/browser/runs/{run_id}", Access: tools, AlsoAllows: approvesRuns, Available: b.follows,
		Description: "Wait for a browser run to end, to ask something, or to get a person's reply. Free.",
	}, b.status)
	writeBrowserRun(b, ops.Operation{
		ID:          "browser.act",
		Route:       "POST /v1/browser/runs/{run_id}/act",
		Access:      tools,
		CatalogID:   ManualTool,
		OpenWorld:   true,
		Destructive: true,
		Description: "Take one step of a manual browser run: up to 5 actions, then the page comes back. " +
			"ref is an element's [number] in page.text. " + ActionGuide,
	}, func(ctx context.Context, call *ops.Call, in *browserActInput, run *runs.Run) error {
		return s.Act(ctx, call.DB, run, in.Actions)
	})
	b.addPeople()
	ops.WriteRun(t, ops.Operation{
		ID: "browser.cancel", Route: "POST /v1/browser/runs/{run_id}/cancel", Access: tools, NoTool: true, Destructive: true,
		Description: "Stop a browser run. You pay only for the steps that it has taken.",
	}, func(ctx context.Context, call *ops.Call, in *ops.RunRef) (*runs.Run, error) {
		run, err := b.find(ctx, call, in.RunID)
		if err != nil {
			return nil, err
		}
		return run, t.Runs.Cancel(ctx, run.ID)
	}, func(ctx context.Context, call *ops.Call, _ *ops.RunRef, run *runs.Run) (runAnswer, error) {
		return b.show(ctx, call, t.Runs.Wait(ctx, run, ops.CancelWait), Reader{}), nil
	})
	b.addRecords()
	b.addRoutines()
	return newLiveView(s)
}

func statusCall(runID string) string { return fmt.Sprintf("browser_status(run_id=%q)", runID) }

// writeBrowserRun declares a write that wakes a browser run, and answers when the run next needs something.
func writeBrowserRun[In interface{ ref() browserRef }](
	b operations, op ops.Operation, act func(context.Context, *ops.Call, *In, *runs.Run) error,
) {
	ops.WriteRun(b.Table, op, func(ctx context.Context, call *ops.Call, in *In) (*runs.Run, error) {
		run, err := b.find(ctx, call, (*in).ref().RunID)
		if err != nil {
			return nil, err
		}
		call.AfterCommit(func(context.Context) { b.Runs.Notify(run.ID) })
		return run, act(ctx, call, in, run)
	}, func(ctx context.Context, call *ops.Call, in *In, run *runs.Run) (runAnswer, error) {
		return b.illustrate(ctx, call, in, b.untilAtRest(ctx, call, (*in).ref().Waiting, run)), nil
	})
}

// usable says which of the browser's tools are on and allowed for the caller, who is nil without a key.
func (b operations) usable(caller *ops.Principal) func(toolID string) bool {
	return func(toolID string) bool {
		tool, found := b.Catalog.Tool(toolID)
		return found && tool.Off == "" && (caller == nil || caller.AllowsTool(toolID))
	}
}

func (b operations) available(ctx context.Context, caller *ops.Principal) bool {
	if caller != nil && caller.Operator {
		return false
	}
	usable, listable := b.usable(caller), b.Listable(ctx, caller)
	return slices.ContainsFunc(b.service.Tools(), func(tool *runs.Tool) bool { return usable(tool.ID) && listable(tool) })
}

// follows reports a caller who can have a browser run to follow, if only a routine's.
func (b operations) follows(ctx context.Context, caller *ops.Principal) bool {
	if b.available(ctx, caller) {
		return true
	}
	tools, _ := b.Routines.Tools(ctx, caller) // At worst the list is short.
	for _, tool := range tools {
		if tool.Off == "" && !caller.Operator && caller.AllowsTool(tool.ID) && b.Listable(ctx, caller)(tool) {
			return true
		}
	}
	return false
}

// intent asks for one step, so that only a caller who can pay for none is refused before max_steps is read.
func (b operations) intent(caller *ops.Principal, arguments rawjson.Object) ops.Intent {
	mode := rawjson.Text(arguments.Get("mode"))
	model := rawjson.Text(arguments.Get("model"))
	toolID, _ := b.service.Choose(mode, model, b.usable(caller)) // order reports the error.
	return ops.Intent{ToolID: toolID, MaxResults: 1}
}

func (b operations) order(ctx context.Context, call *ops.Call, in *browserRunInput) (ops.Order, error) {
	toolID, err := b.service.Choose(in.Mode, in.Model, b.usable(call.Caller))
	if err != nil {
		return ops.Order{}, err
	}
	task, err := rawjson.Marshal(in.Task)
	if err != nil {
		return ops.Order{}, err
	}
	order, err := b.NewOrder(ctx, call.Caller, toolID, task)
	order.MaxResults = in.MaxSteps
	order.MaxResultsField = "max_steps"
	order.MaxCost = in.MaxCost
	order.Labels = in.Labels
	return order, err
}

// find also gives an approver any of the account's runs, in the operations that let approvers in.
func (b operations) find(ctx context.Context, call *ops.Call, publicID string) (*runs.Run, error) {
	run, err := b.FindRun(ctx, call.Caller, publicID)
	if fault.Is(err, fault.NotFound) && call.Operation().AlsoAllows != nil && approvesRuns(call.Caller) && isPerson(call) {
		run, err = b.accountRun(ctx, call.Caller, publicID)
	}
	if err == nil && !IsTool(run.Tool) && !b.IsRoutine(run.Tool) {
		err = fault.New(fault.NotFound, "That is a run of %s, and not a browser run. Read it with get_run.", run.Tool)
	}
	return run, err
}

func (b operations) status(ctx context.Context, call *ops.Call, in *browserStatusInput) (runAnswer, error) {
	run, err := b.find(ctx, call, in.RunID)
	if err != nil {
		return runAnswer{}, err
	}
	return b.illustrate(ctx, call, in, b.show(ctx, call, run, Reader{Wait: call.WaitFor(in.Waiting, 0, defaultRunWait)})), nil
}

func (b operations) untilAtRest(ctx context.Context, call *ops.Call, asked ops.Waiting, run *runs.Run) runAnswer {
	return b.show(ctx, call, run, Reader{Wait: call.WaitFor(asked, defaultRunWait, defaultRunWait), AtRest: true})
}

func (b operations) show(ctx context.Context, call *ops.Call, run *runs.Run, reader Reader) runAnswer {
	reader.Person = isPersonFor(call, run.KeyID)
	state, run := b.service.State(ctx, run, reader)
	if !mayOpenLiveView(call.Caller, state.Question) {
		state.LiveURL = ""
	}
	shown := runAnswer{State: state, run: b.ShowRun(run)}
	if call.CommandID != "" {
		shown.run.CommandID = call.CommandID
	}
	shown.run.ID = state.ID
	shown.ApprovalURL = shown.run.ApprovalURL
	shown.CommandID = shown.run.CommandID
	return shown
}
