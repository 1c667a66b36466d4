package mcp

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/gateway"
	"github.com/toolbooth/toolbooth/internal/rawjson"
	"github.com/toolbooth/toolbooth/runs"
)

// longestRun is more than any run stays open.
const longestRun = 50 * time.Hour

// handle is what a client holds of a run that goes on, as a requestState or a task's id. It is sealed, for one key and endpoint.
type handle struct {
	Run string `json:"-"`
	// Node has the run's conversation, if it has one.
	Node  uuid.UUID `json:"node,omitzero"`
	Round int       `json:"round,omitzero"`
	// Timeout is the server's, for a run that is relayed as it is.
	Timeout time.Duration `json:"timeout,omitzero"`
	// Tool is the one of ours that started the run, and View its arguments that shape the answer.
	Tool  string          `json:"tool,omitzero"`
	View  json.RawMessage `json:"view,omitzero"`
	Style relayStyle      `json:"style,omitzero"`
}

func (a admitted) purposeOf(use, run string) string {
	return strings.Join([]string{"mcp", a.caller.KeyID.String(), endpointOf(a.request), run, use}, "\x00")
}

// seal begins with the run's id, so that a person can look the run up.
func (a admitted) seal(h handle, use string) string {
	plain, _ := rawjson.Marshal(h) // Its view is valid JSON.
	return h.Run + "." + base64.RawURLEncoding.EncodeToString(a.Table.Keyring.Seal(a.purposeOf(use, h.Run), plain))
}

func (a admitted) unseal(text, use string) (h handle, valid bool) {
	run, encoded, _ := strings.Cut(text, ".")
	sealed, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || a.caller == nil {
		return h, false
	}
	plain, err := a.Table.Keyring.Open(a.purposeOf(use, run), sealed)
	h.Run = run
	return h, err == nil && json.Unmarshal(plain, &h) == nil
}

// roundUse ties a requestState to the request that it continues.
func roundUse(m *message) string { return m.method + "\x00" + m.name() }

// converse begins the client's side of a run at a server. The attachment is nil for a request
// that asks nothing but its result, which any node can then execute.
func (a admitted) converse(x *exchange, relaysProgress bool) (_ *conversation, attachment any, _ error) {
	m := x.message
	c := a.newConversation(m)
	peer, err := a.peerOf(m)
	if err != nil {
		return nil, nil, err
	}
	if relaysProgress {
		peer.ProgressToken = x.progressToken()
	}
	if c.modern && len(m.params.InputResponses) <= maxMetaBytes {
		if _, err := m.inputResponses(); err != nil {
			return nil, nil, err
		}
		peer.Answers = json.RawMessage(m.params.InputResponses)
	}
	peer.AsksForTask = m.asksForTask()
	if peer.AsksForTask || m.followsTasks() {
		peer.OnTask = c.noteTask
	}
	if asksNothing(peer) {
		return c, nil, nil
	}
	peer.Listener = c
	return c, peer, nil
}

func asksNothing(p *gateway.Peer) bool {
	return p.Session == nil && p.LogLevel == "" && p.OnTask == nil &&
		len(p.Capabilities)+len(p.Meta)+len(p.ProgressToken)+len(p.Answers) == 0
}

func (a admitted) newConversation(m *message) *conversation {
	return &conversation{runs: a.Table.Runs, session: a.session, modern: m.revision == revisionModern}
}

// interim answers before the run has ended, if the client is needed or the run is to be its task. Otherwise it is nil.
func (a admitted) interim(x *exchange, c *conversation, run *runs.Run, h handle) *result {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	m := x.message
	h.Run = ids.Format(ids.Run, run.ID)
	h.Node = a.Tunnel.ID
	becomesTask := m.method == methodCall && (m.asksForTask() || m.followsTasks() && !run.Ended() && x.ctx.Err() == nil)
	switch {
	case c.modern && c.pending != nil && c.taskID == "" && !run.Ended():
		h.Round = c.pending.round
		a.keep(c, run)
		asking := &result{kind: "input_required"}
		asking.add("inputRequests", c.pending.requests.JSON())
		asking.add("requestState", rawjson.Quote(a.seal(h, roundUse(m))))
		return asking
	case becomesTask && len(h.View) <= maxViewBytes:
		c.taskID = a.seal(h, taskUse)
		a.keep(c, run)
		return createdTask(m, c.taskID, a.Table.ShowRun(run))
	}
	c.request.isOpen = false
	return nil
}

// keep lets later requests find the conversation, until its run ends. It needs the conversation's mutex.
func (a admitted) keep(c *conversation, run *runs.Run) {
	if c.resumable {
		return
	}
	c.resumable = true
	conversations, service := &a.conversations, a.Table.Runs // The goroutine must not keep the request.
	conversations.Store(run.ID, c)
	go func() {
		service.Wait(context.Background(), run, longestRun)
		conversations.Delete(run.ID)
	}()
}

// reopen finds a handle's run and its conversation, or has the request sent to the node that has that.
func (a admitted) reopen(x *exchange, h handle) (*runs.Run, *conversation, error) {
	run, err := a.Table.FindRun(x.ctx, a.caller, h.Run)
	if fault.Is(err, fault.NotFound) {
		return nil, nil, refusal(jsonrpc.CodeInvalidParams, "The run %s has expired. Make the call again.", h.Run)
	}
	if err != nil {
		return nil, nil, err
	}
	if kept, found := a.conversations.Load(run.ID); found {
		return run, kept.(*conversation), nil
	}
	if !run.Ended() && a.session == nil {
		conn, err := dial(a.Tunnel, a.request, h.Node)
		if conn != nil {
			err = elsewhere{conn}
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return run, a.newConversation(x.message), nil
}

// presenter answers about a run as the request that started it would, after waiting for it as that would.
type presenter func(x *exchange, c *conversation, run *runs.Run, h handle) (*result, error)

// nextRound takes a request that answers input_required. However often it is sent, there is one run and one charge.
func (a admitted) nextRound(x *exchange, show presenter) (*result, error) {
	m := x.message
	h, valid := a.unseal(m.params.RequestState, roundUse(m))
	if !valid {
		return nil, refusal(jsonrpc.CodeInvalidParams,
			"That requestState was not given to this key for this request. Send it back unchanged, or start again without it.")
	}
	answers, err := m.inputResponses()
	if err != nil {
		return nil, err
	}
	run, c, err := a.reopen(x, h)
	if err != nil {
		return nil, err
	}
	defer c.attach(x)()
	c.answer(h.Round, answers)
	return show(x, c, run, h)
}

func (m *message) inputResponses() (answers rawjson.Object, _ error) {
	const maxAnswers = 100
	given := json.RawMessage(m.params.InputResponses)
	for name, answer := range rawjson.EachMember(given) {
		if !rawjson.IsObject(answer) {
			return nil, refusal(jsonrpc.CodeInvalidParams, "inputResponses has no object at %.100q. Send the result of that request.", name)
		}
		if answers.Set(name, answer); len(answers) > maxAnswers {
			return nil, refusal(jsonrpc.CodeInvalidParams, "inputResponses has more than %d answers. Send those that were asked for.",
				maxAnswers)
		}
	}
	if given != nil && !rawjson.IsObject(given) {
		return nil, refusal(jsonrpc.CodeInvalidParams, "inputResponses must be an object, with an answer for each of inputRequests.")
	}
	return answers, nil
}
