package upstream

import (
	"context"
	"encoding/json"
	"strconv"
	"time"

	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/rawjson"
)

// TasksExtension names tasks among the capabilities of 2026-07-28.
const TasksExtension = "io.modelcontextprotocol/tasks"

const (
	minPollInterval = 100 * time.Millisecond
	maxPollInterval = 10 * time.Second
)

// followTask polls a task of the extension until it ends. If that fails, the task is cancelled.
func (c *Client) followTask(ctx context.Context, own *call, seed *reply) (_ *reply, err error) {
	task := rawjson.Object{{Key: "taskId", Value: rawjson.Quote(stringOf(member(seed.result, "taskId")))}}
	defer func() { c.cancelTaskIfFailed(ctx, own, task, err) }()
	if err := own.announceTask(); err != nil {
		return nil, err
	}
	answered := map[string]bool{}
	for {
		state, err := c.ask(ctx, request{method: "tasks/get", params: task, call: own})
		if err != nil {
			return nil, err
		}
		switch stringOf(member(state.result, "status")) {
		case "completed", "failed":
			// A task holds what the response to its request would have.
			state.message = parseMessage(state.result)
			return state, state.problem()
		case "cancelled":
			return nil, failure("The server cancelled its task. Try again.")
		case "input_required":
			if err := c.answerTask(ctx, own, task, member(state.result, "inputRequests"), answered); err != nil {
				return nil, err
			}
		}
		if pause.For(ctx, pollInterval(state.result)) != nil {
			return nil, context.Cause(ctx)
		}
	}
}

func (c *Client) answerTask(
	ctx context.Context, own *call, task rawjson.Object, questions json.RawMessage, answered map[string]bool,
) error {
	if len(answered) > maxRounds {
		return failure("The server's task asked more than %d questions. Ask it for less.", maxRounds)
	}
	answers, err := own.askClient(ctx, questions, answered)
	if len(answers) == 0 {
		return err
	}
	for _, answer := range answers {
		answered[answer.Key] = true
	}
	_, err = c.ask(ctx, request{method: "tasks/update", params: task, call: own, answers: answers.JSON()})
	return err
}

func pollInterval(task json.RawMessage) time.Duration {
	ms, err := strconv.ParseUint(string(member(task, "pollIntervalMs")), 10, 31)
	if err != nil {
		return time.Second
	}
	return min(max(time.Duration(ms)*time.Millisecond, minPollInterval), maxPollInterval)
}

// asksForLegacyTask says whether the call is made a task in the way of 2025-11-25, where the client must ask.
func (own *call) asksForLegacyTask(s *session) bool {
	if own.Tool == nil || own.Tool.taskSupport != "required" && (own.Tool.taskSupport != "optional" || !own.AsksForTask) {
		return false
	}
	return s.revision != Modern && rawjson.At(s.capabilities, "tasks.requests.tools.call") != nil
}

// awaitLegacyTask needs no polling: tasks/result waits, and carries the task's questions.
func (c *Client) awaitLegacyTask(ctx context.Context, own *call, seed json.RawMessage) (_ *reply, err error) {
	task := rawjson.Object{{Key: "taskId", Value: rawjson.Quote(stringOf(member(seed, "taskId")))}}
	defer func() { c.cancelTaskIfFailed(ctx, own, task, err) }()
	if err := own.announceTask(); err != nil {
		return nil, err
	}
	return c.ask(ctx, request{method: "tasks/result", params: task, call: own})
}

func (own *call) announceTask() error {
	if own.OnTask == nil {
		return nil
	}
	return own.OnTask()
}

func (c *Client) cancelTaskIfFailed(ctx context.Context, own *call, task rawjson.Object, err error) {
	if err == nil || own.session == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), notifyTimeout)
	defer cancel()
	_, _ = c.exchange(ctx, own.session, request{method: "tasks/cancel", params: task, call: own}) // It may have ended already.
}
