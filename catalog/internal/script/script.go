// Package script runs JavaScript that calls tools: a caller's, with run_script, and that of composite tools.
// docs/scripts.md has the behaviour.
package script

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/toolbooth/toolbooth/catalog/internal/script/engine"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/rawjson"
	"github.com/toolbooth/toolbooth/internal/store/ratelimit"
	"github.com/toolbooth/toolbooth/runs"
)

// ToolID is the tool of run_script's runs, for rules and reports. It is not in the catalog.
const ToolID = "run_script"

const (
	timeout = time.Hour
	// maxProgramBytes bounds the code and the input together, since each script keeps them in the server's memory.
	maxProgramBytes = 256 << 10
)

// Runner executes scripts. Call AddOperations before any runs.
type Runner struct {
	// Limiter keeps the keys' rate limits. Nil keeps none.
	Limiter *ratelimit.Limiter
	table   *ops.Table
}

// Tool is that of a caller's own script. Its runs are judged by their calls, and so change nothing themselves.
func (r *Runner) Tool(ceiling usd.Amount) *runs.Tool {
	return &runs.Tool{
		ID: ToolID, Name: "Script", Ceiling: &ceiling, ReadOnly: true, MarkupOnly: true, Timeout: timeout,
		MaxResults: runs.ResultCap{Default: engine.MaxResults, Limit: engine.MaxResults},
		Executor: runs.ExecutorFunc(func(ctx context.Context, job runs.Job) error {
			var program engine.Program
			if err := json.Unmarshal(job.Input(), &program); err != nil {
				return err
			}
			return r.execute(ctx, job, program)
		}),
	}
}

// Composite makes a tool run the code, which is the operator's, on each of its inputs.
func (r *Runner) Composite(tool *runs.Tool, code string, ceiling usd.Amount) error {
	tool.Ceiling = &ceiling
	tool.Check = func(_ context.Context, _ runs.Owner, input json.RawMessage) error { return checkSize(len(input)) }
	tool.Executor = runs.ExecutorFunc(func(ctx context.Context, job runs.Job) error {
		return r.execute(ctx, job, engine.Program{Code: code, Input: job.Input()})
	})
	return engine.CheckSyntax(code)
}

func checkSize(bytes int) error {
	if bytes <= maxProgramBytes {
		return nil
	}
	return fault.New(fault.TooLarge, "A script's code and input may have %d KiB together. "+
		"Send less: a script reads an earlier run with tools.results(run_id).", maxProgramBytes>>10)
}

type runInput struct {
	Code    string     `json:"code" minLength:"1" doc:"The body of an async JavaScript function."`
	MaxCost usd.Amount `json:"max_cost_usd" doc:"The most that all its calls may cost."`
	Input   ops.Object `json:"input,omitempty" doc:"Its input variable."`
	ops.Labelled
	ops.Shaping
	ops.Waiting
	Limit int `json:"limit,omitempty" op:"rest,view" minimum:"1" doc:"The most items in the answer. Default: all."`
}

// AddOperations declares run_script.
func (r *Runner) AddOperations(table *ops.Table) {
	r.table = table
	ops.Start(table, ops.Operation{
		ID: "scripts.run", Tool: ToolID, Route: "POST /v1/scripts/run", Access: ops.Needs(ops.ScopeTools),
		OpenWorld: true, Destructive: true,
		Available: func(_ context.Context, caller *ops.Principal) bool { return caller == nil || !caller.Operator },
		Description: "Make many tool calls from JavaScript, and read only what it returns. " +
			"tools.run(id, input, {max_results}) gives any catalog tool's results as an array, or throws an error with a code; " +
			"get_tool shows their shape. tools.results(run_id) gives an earlier run's, free. You pay only for the calls. Example:\n" +
			`const hits = await tools.run("web-search", {query: input.q});` + "\n" +
			`const pages = await Promise.all(hits.map(h => tools.run("web-fetch", {url: h.url}).catch(() => [])));` + "\n" +
			`return pages.flat().filter(p => /EUR/.test(p.markdown)).map(p => p.url);`,
	}, r.order, func(ctx context.Context, call *ops.Call, in *runInput, run *runs.Run) (*ops.RunPage, error) {
		return table.AwaitShaped(ctx, call, in.Waiting, in.Shaping, in.Limit, run)
	})
	table.AddResultStyle(ops.ResultStyle{
		Applies:   func(toolID string) bool { return toolID == ToolID },
		NoResults: "It returned nothing, or an empty array. The code is a function's body: return at its top level.",
	})
}

func (r *Runner) order(ctx context.Context, call *ops.Call, in *runInput) (ops.Order, error) {
	order := ops.Order{Tool: r.Tool(in.MaxCost), Labels: in.Labels, AnyKey: true}
	if _, taken := r.table.Catalog.Tool(ToolID); taken {
		return order, fault.New(fault.Unsupported,
			"Scripts are off, because a tool file has the id %s. Ask the operator to change it.", ToolID)
	}
	err := cmp.Or(
		ops.CheckNotNegative("max_cost_usd", &in.MaxCost),
		checkMaxRun(call.Caller, in.MaxCost),
		checkSize(len(in.Code)+len(in.Input)),
	)
	if err == nil {
		err = cmp.Or(engine.Check(ctx, in.Code), in.Check(ctx))
	}
	if err != nil {
		return order, err
	}
	order.Input, err = rawjson.Marshal(engine.Program{Code: in.Code, Input: json.RawMessage(in.Input)})
	return order, err
}

// checkMaxRun comes before the same check of every run, whose advice is about max_results.
func checkMaxRun(caller *ops.Principal, ceiling usd.Amount) error {
	if caller.MaxRun == nil || ceiling.Cmp(*caller.MaxRun) <= 0 {
		return nil
	}
	return fault.New(fault.MaxCostExceeded, "This script could cost %s, but this key's max_run_usd is %s. Nothing was started. "+
		"Give it a max_cost_usd of at most that.", ceiling.Dollars(), caller.MaxRun.Dollars()).
		WithDetails(ops.LimitDetails{Limit: "this key's max_run_usd"})
}
