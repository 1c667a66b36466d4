package upstream

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/isolation/fair"
	"github.com/toolbooth/toolbooth/internal/rawjson"
)

const (
	maxOpenQuestions     = 16
	maxQuestionBytes     = 4 << 20
	maxNotificationBytes = 256 << 10
)

// The notifications that have a meaning here.
const (
	Progress         = "notifications/progress"
	Log              = "notifications/message"
	Cancelled        = "notifications/cancelled"
	ToolsChanged     = "notifications/tools/list_changed"
	PromptsChanged   = "notifications/prompts/list_changed"
	ResourcesChanged = "notifications/resources/list_changed"
	ResourceUpdated  = "notifications/resources/updated"
	Acknowledged     = "notifications/subscriptions/acknowledged"
)

var capabilityFor = map[string]string{"elicitation/create": "elicitation", "sampling/createMessage": "sampling", "roots/list": "roots"}

func canAnswer(capabilities json.RawMessage, method string) bool {
	needed, known := capabilityFor[method]
	return known && member(capabilities, needed) != nil
}

// audience is whoever may hear what a server says of its own accord in one session.
type audience struct {
	mutex    sync.Mutex
	calls    []*call
	watchers []*Watcher
	// questions are the server's open requests, by their id.
	questions map[string]context.CancelFunc
	// acknowledged is signalled when the server has accepted a subscription.
	acknowledged chan struct{}
}

func (a *audience) add(own *call) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.calls = append(a.calls, own)
}

func (a *audience) remove(own *call) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.calls = slices.DeleteFunc(a.calls, func(other *call) bool { return other == own })
}

// receive takes a request or a notification. from is the call on whose stream it came, or nil. It does not wait for a client.
func (c *Client) receive(ctx context.Context, s *session, m message, from *call) {
	hearers := s.audience
	if from != nil {
		hearers = from.audience
	}
	method := stringOf(m.method)
	switch {
	case m.id != nil:
		c.receiveRequest(ctx, s, hearers, m, from)
	case method == ToolsChanged && c.OnToolsChanged != nil:
		c.OnToolsChanged()
		fallthrough
	case len(m.params) <= maxNotificationBytes:
		hearers.notify(method, m.params, from)
	}
}

func (a *audience) notify(method string, params json.RawMessage, from *call) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	switch {
	case method == Progress:
		a.notifyProgress(params, from)
	case method == Cancelled:
		if withdraw := a.questions[string(member(params, "requestId"))]; withdraw != nil {
			withdraw()
		}
	case method == Acknowledged:
		select {
		case a.acknowledged <- struct{}{}:
		default:
		}
	case method == ResourceUpdated, strings.HasSuffix(method, "/list_changed"):
		a.notifyWatchers(method, params, from)
	case strings.HasPrefix(method, "notifications/tasks"): // Its id means nothing to our client.
	default:
		if listener, _ := a.addressee(from, method); listener != nil {
			listener.Notify(method, params)
		}
	}
}

func (a *audience) notifyProgress(params json.RawMessage, from *call) {
	fields, _ := rawjson.Parse(params)
	token := fields.Get("progressToken")
	for _, each := range append([]*call{from}, a.calls...) {
		if each != nil && each.Listener != nil && each.token != nil && bytes.Equal(each.token, token) {
			fields.Set("progressToken", each.ProgressToken)
			each.Listener.Notify(Progress, fields.JSON())
			return
		}
	}
}

func (a *audience) notifyWatchers(method string, params json.RawMessage, from *call) {
	heard := false
	for _, watcher := range a.watchers {
		if watcher.filter.wants(method, params) {
			watcher.listener.Notify(method, params)
			heard = true
		}
	}
	if !heard && from != nil && from.Listener != nil {
		from.Listener.Notify(method, params)
	}
}

// addressee finds whom a message is for, with what they can answer. Only HTTP says which call it belongs to.
// Otherwise it goes to the latest call, provided that all are one key's, or else to the client whose session it is.
func (a *audience) addressee(from *call, method string) (Listener, json.RawMessage) {
	if from != nil {
		return from.Listener, from.Capabilities
	}
	var owner *Watcher
	if at := slices.IndexFunc(a.watchers, func(w *Watcher) bool { return w.caller.Session != nil }); at >= 0 {
		owner = a.watchers[at]
	}
	ofSeveralKeys := slices.ContainsFunc(a.calls, func(each *call) bool { return each.Key != a.calls[0].Key })
	// Roots belong to the session, and would be lost with a call that ends first.
	if !ofSeveralKeys && (owner == nil || method != "roots/list") {
		for _, each := range slices.Backward(a.calls) {
			if each.Listener != nil {
				return each.Listener, each.Capabilities
			}
		}
	}
	if owner != nil {
		return owner.listener, owner.caller.Capabilities
	}
	return nil, nil
}

func (c *Client) receiveRequest(ctx context.Context, s *session, hearers *audience, m message, from *call) {
	id, err := idOf(m)
	if err != nil {
		return
	}
	if stringOf(m.method) == "ping" {
		c.notify(ctx, s, &jsonrpc.Response{ID: id, Result: json.RawMessage(`{}`)})
		return
	}
	ask, refusal := hearers.admit(s, m, from)
	if refusal != nil {
		c.notify(ctx, s, &jsonrpc.Response{ID: id, Error: refusal})
		return
	}
	// The answer may come after the request that brought the question, but needs its header.
	replying := withHeader(s.life, headerOf(ctx))
	go func() {
		if result, err := ask(); !errors.Is(err, context.Canceled) {
			c.notify(replying, s, &jsonrpc.Response{ID: id, Result: result, Error: err})
		}
	}()
}

// admit returns the function that puts a server's request to its client, or the error that refuses it.
func (a *audience) admit(s *session, m message, from *call) (ask func() (json.RawMessage, error), refusal *jsonrpc.Error) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	name := string(m.id)
	listener, capabilities := a.addressee(from, stringOf(m.method))
	if listener == nil || !canAnswer(capabilities, stringOf(m.method)) {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "No client behind this gateway can answer that now."}
	}
	account := fair.Account(s.life)
	if from != nil {
		account = from.account
	}
	ctx, end := fair.Begin(s.life, account)
	size := len(m.params) + len(name)
	if len(a.questions) >= maxOpenQuestions || a.questions[name] != nil || size > maxQuestionBytes || !fair.TryReserve(ctx, int64(size)) {
		end()
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "Too many requests, or too large, wait for the client."}
	}
	if a.questions == nil {
		a.questions = map[string]context.CancelFunc{}
	}
	ctx, a.questions[name] = context.WithCancel(ctx)
	question := rawjson.Object{{Key: "method", Value: m.method}}
	if m.params != nil {
		question.Set("params", m.params)
	}
	encoded := question.JSON()
	return func() (json.RawMessage, error) {
		defer end()
		defer a.closeQuestion(name)
		return askOne(ctx, listener, encoded)
	}, nil
}

func (a *audience) closeQuestion(name string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.questions[name]()
	delete(a.questions, name)
}

// askOne repeats a question that the client passed over.
func askOne(ctx context.Context, listener Listener, question json.RawMessage) (json.RawMessage, error) {
	const name = "request"
	for range maxSilentRounds {
		answers, err := listener.Ask(ctx, rawjson.Object{{Key: name, Value: question}})
		refused, isRefusal := errors.AsType[*jsonrpc.Error](err)
		switch {
		case ctx.Err() != nil:
			return nil, context.Canceled
		case isRefusal:
			return nil, refused
		case err != nil:
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: fault.From(err).Message}
		case rawjson.IsObject(answers.Get(name)):
			return answers.Get(name), nil
		}
	}
	return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "The client did not answer."}
}
