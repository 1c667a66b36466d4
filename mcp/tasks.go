package mcp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbooth/toolbooth/internal/gateway/upstream"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/rawjson"
	"github.com/toolbooth/toolbooth/runs"
)

// A task is a run. 2026-07-28 has them as an extension, in which the server decides.
// In 2025-11-25 the client asks for one, which only a server's own endpoint offers.
const (
	// taskAfter is how long a call may take before it becomes a task.
	taskAfter    = 3 * time.Second
	pollInterval = time.Second
	// taskLife is how long a run's results are kept.
	taskLife = 7 * 24 * time.Hour
	// maxViewBytes bounds the fields and jq in a task's id, which clients repeat in a header.
	maxViewBytes = 4 << 10
	taskUse      = "task"

	methodTaskResult = "tasks/result"
)

var tasksExtension = rawjson.Member{Key: upstream.TasksExtension, Value: json.RawMessage(`{}`)}

func (m *message) asksForTask() bool { return m.revision == revisionTasks && m.params.Task != nil }

// waitFor shortens the wait of a client that can follow a task. One that wants to hear from the server meanwhile keeps it.
func (x *exchange) waitFor(run *runs.Run, limit time.Duration, hearsServer bool) time.Duration {
	m := x.message
	switch {
	case m.method != methodCall:
	case m.asksForTask(), m.followsTasks() && run.AwaitsApproval():
		return 0
	case m.followsTasks() && (!hearsServer || x.progressToken() == nil && m.params.Meta.LogLevel == ""):
		return min(limit, taskAfter)
	}
	return limit
}

// isWorking is false of a browser run that waits for its caller's next step, which is that call's answer.
func isWorking(run ops.Run) bool {
	return run.Pending() && (run.Status != runs.Waiting || run.ApprovalURL != "" || ops.IsRemote(run.Tool))
}

func describeTask(m *message, id, status string, run ops.Run) *result {
	updated := run.CreatedAt
	if run.FinishedAt != nil {
		updated = run.FinishedAt.UTC()
	}
	note := run.Summary()
	if run.ApprovalURL != "" {
		note = "It waits for a person's approval at " + run.ApprovalURL
	}
	life, interval := "ttl", "pollInterval"
	if m.revision == revisionModern {
		life, interval = "ttlMs", "pollIntervalMs"
	}
	task := &result{}
	task.add("taskId", rawjson.Quote(id))
	task.add("status", rawjson.Quote(status))
	task.add("statusMessage", rawjson.Quote(note))
	task.add("createdAt", rawjson.Quote(run.CreatedAt.Format(time.RFC3339Nano)))
	task.add("lastUpdatedAt", rawjson.Quote(updated.Format(time.RFC3339Nano)))
	task.add(life, rawjson.Number(int(taskLife.Milliseconds())))
	task.add(interval, rawjson.Number(int(pollInterval.Milliseconds())))
	return task
}

func createdTask(m *message, id string, run ops.Run) *result {
	task := describeTask(m, id, "working", run)
	if m.revision == revisionModern {
		task.kind = "task"
		return task
	}
	created := &result{}
	created.add("task", fmt.Appendf(nil, "{%s}", task.members))
	return created
}

// task is one request about a task.
type task struct {
	admitted
	x            *exchange
	handle       handle
	run          *runs.Run
	conversation *conversation
	show         presenter
}

// taskHandler is nil for a method that is not about tasks in the message's revision.
func (a admitted) taskHandler(m *message, show presenter) methodHandler {
	var act func(*task) (*result, error)
	switch modern := m.revision == revisionModern; {
	case m.method == "tasks/get":
		act = (*task).get
	case m.method == "tasks/cancel":
		act = (*task).cancel
	case m.method == "tasks/update" && modern:
		act = (*task).update
	case m.method == methodTaskResult && !modern:
		act = (*task).result
	default:
		return nil
	}
	return func(x *exchange) (_ *result, err error) {
		if m.revision == revisionModern && !m.followsTasks() {
			return nil, errNoTasks()
		}
		t := &task{admitted: a, x: x, show: show}
		var valid bool
		if t.handle, valid = a.unseal(m.params.TaskID, taskUse); !valid {
			return nil, refusal(jsonrpc.CodeInvalidParams, "This key has no such task at this endpoint. Give the taskId as it came.")
		}
		if t.run, t.conversation, err = a.reopen(x, t.handle); err != nil {
			return nil, err
		}
		return act(t)
	}
}

func errNoTasks() error {
	refused := refusal(sdk.CodeMissingRequiredClientCapabilities, "Tasks need the capability %s. Declare it.", upstream.TasksExtension)
	refused.Data = fmt.Appendf(nil, `{"requiredCapabilities":{"extensions":%s}}`, rawjson.Object{tasksExtension}.JSON())
	return refused
}

func (t *task) describe(status string) *result {
	return describeTask(t.x.message, t.x.message.params.TaskID, status, t.Table.ShowRun(t.run))
}

func (t *task) get() (*result, error) {
	modern := t.x.message.revision == revisionModern
	switch asked := t.conversation.unanswered(); {
	case t.run.Status == runs.Cancelled && t.run.Results == 0:
		return t.describe("cancelled"), nil
	case asked != nil && !t.run.Ended():
		state := t.describe("input_required")
		if modern {
			state.add("inputRequests", asked.JSON())
		}
		return state, nil
	case isWorking(t.Table.ShowRun(t.run)):
		return t.describe("working"), nil
	case !modern && t.run.Status == runs.Failed:
		return t.describe("failed"), nil
	case !modern:
		return t.describe("completed"), nil
	}
	return t.finished()
}

func (t *task) finished() (*result, error) {
	outcome, err := t.show(t.x, t.conversation, t.run, t.handle)
	if refused, isRefusal := errors.AsType[*jsonrpc.Error](err); isRefusal {
		encoded, _ := rawjson.Marshal(refused) // Its data is valid JSON.
		state := t.describe("failed")
		state.add("error", encoded)
		return state, nil
	}
	if err != nil {
		return nil, err
	}
	state := t.describe("completed")
	state.add("result", bytes.Join(outcome.encode(t.x), nil))
	return state, nil
}

func (t *task) update() (*result, error) {
	answers, err := t.x.message.inputResponses()
	t.conversation.answerSome(answers)
	return &result{}, err
}

func (t *task) cancel() (*result, error) {
	modern := t.x.message.revision == revisionModern
	if t.run.Ended() && !modern {
		return nil, refusal(jsonrpc.CodeInvalidParams, "The task has ended already. Read it with tasks/result.")
	}
	if err := t.Table.Runs.Cancel(t.x.ctx, t.run.ID); err != nil || modern {
		return &result{}, err
	}
	t.run = t.Table.Runs.Wait(t.x.ctx, t.run, ops.CancelWait)
	return t.get()
}

// result waits for the end, and carries the server's questions meanwhile.
func (t *task) result() (*result, error) {
	defer t.conversation.attach(t.x)()
	t.run = t.Table.Runs.Wait(t.x.ctx, t.run, longestRun)
	outcome, err := t.show(t.x, t.conversation, t.run, t.handle)
	if err == nil {
		outcome.addMeta(upstream.RelatedTask, rawjson.Object{{Key: "taskId", Value: rawjson.Quote(t.x.message.params.TaskID)}}.JSON())
	}
	return outcome, err
}

// prefix makes a question's names unique within its task.
func (q *question) prefix() string { return fmt.Sprintf("%d-", q.round) }

// unanswered is nil when the client is asked nothing.
func (c *conversation) unanswered() (requests rawjson.Object) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.pending == nil {
		return nil
	}
	for _, request := range c.pending.requests {
		if c.pending.answers.Get(request.Key) == nil {
			requests.Set(c.pending.prefix()+request.Key, request.Value)
		}
	}
	return requests
}

// answerSome collects a task's answers, which may come one by one.
func (c *conversation) answerSome(answers rawjson.Object) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	own := c.pending
	if own == nil {
		return
	}
	for _, answer := range answers {
		if name, current := strings.CutPrefix(answer.Key, own.prefix()); current && own.requests.Get(name) != nil {
			own.answers.Set(name, answer.Value)
		}
	}
	if len(own.answers) == len(own.requests) || !own.reserve(own.answers) {
		own.finish(own.answers)
		c.pending = nil
	}
}
