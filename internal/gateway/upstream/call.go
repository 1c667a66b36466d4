package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/toolbooth/toolbooth/internal/isolation/fair"
	"github.com/toolbooth/toolbooth/internal/rawjson"
)

const (
	// maxRounds bounds a request that a 2026-07-28 server has us send again, and maxSilentRounds those that asked nothing.
	maxRounds       = 100
	maxSilentRounds = 10
	maxStateBytes   = 1 << 20
)

// Request is one request of a client.
type Request struct {
	Caller
	Method string
	// Params are without _meta.
	Params rawjson.Object
	// Tool is set for tools/call.
	Tool *Tool
	// Meta is the client's _meta, without what the protocol defines for one hop.
	Meta          rawjson.Object
	ProgressToken json.RawMessage
	// Answers are inputResponses that the client sent before it was asked.
	Answers json.RawMessage
	// Listener is nil when nobody could hear or answer the server.
	Listener Listener
	// AsksForTask has a 2025-11-25 server make the call a task if the tool can. A later server decides by itself.
	AsksForTask bool
	// OnTask, if set, is called when the server has made a task.
	OnTask func() error
	// Header, if set, replaces the Caller's for this request.
	Header func(http.Header)
}

// call is a Request in progress.
type call struct {
	*Request
	account string
	// slot is nil with a server that keeps no sessions.
	slot *slot
	// audience is the slot's, or the call's own.
	audience *audience
	// token is the progress token that the server is given.
	token json.RawMessage
	// session is the one that was last used.
	session *session
}

// Do returns the server's result. A tool's result with isError, like a JSON-RPC error,
// comes back as a fault whose details are a Failure.
func (c *Client) Do(ctx context.Context, asked *Request) (json.RawMessage, error) {
	own := &call{Request: asked, account: fair.Account(ctx), audience: new(audience), token: asked.ProgressToken}
	defer c.leave(own)
	if asked.Header != nil {
		ctx = withHeader(ctx, asked.Header)
	}
	answer, err := c.finishRounds(ctx, own)
	if err != nil {
		return nil, err
	}
	if asked.Method == MethodCall && string(member(answer.result, "isError")) == "true" {
		return nil, answer.toolFailure()
	}
	return answer.result, nil
}

func (c *Client) finishRounds(ctx context.Context, own *call) (*reply, error) {
	next := request{method: own.Method, params: own.Params, call: own, answers: own.Answers}
	silentRounds := 0
	for range maxRounds {
		answer, err := c.ask(ctx, next)
		if err != nil {
			return nil, err
		}
		if own.asksForLegacyTask(own.session) && rawjson.IsObject(member(answer.result, "task")) {
			return c.awaitLegacyTask(ctx, own, member(answer.result, "task"))
		}
		switch kind := member(answer.result, "resultType"); {
		case kind == nil || stringOf(kind) == "complete":
			return answer, nil
		case stringOf(kind) == "task" && own.Method == MethodCall:
			return c.followTask(ctx, own, answer)
		case stringOf(kind) != "input_required":
			return nil, failure("The server's result has the unknown resultType %.40s. Tell its makers.", kind)
		}
		if next, err = nextRound(ctx, next, answer.result); err != nil {
			return nil, err
		}
		if next.answers == nil {
			silentRounds++
		}
		if silentRounds == maxSilentRounds {
			return nil, failure("The tool had not finished after %d rounds. Ask it for less.", maxSilentRounds)
		}
	}
	return nil, failure("The server had not finished after %d rounds of questions. Ask it for less.", maxRounds)
}

// nextRound is the request again, with the server's state and the client's answers.
func nextRound(ctx context.Context, last request, interim json.RawMessage) (next request, err error) {
	next = request{method: last.method, params: last.params, call: last.call}
	next.state = slices.Clone(member(interim, "requestState")) // The clone lets go of the reply.
	questions := member(interim, "inputRequests")
	switch {
	case len(next.state) > maxStateBytes:
		return next, failure("The tool asked to be called again with more than %d MiB of state. Ask it for less.", maxStateBytes>>20)
	case hasMembers(questions):
		answers, err := last.call.askClient(ctx, questions, nil)
		next.answers = answers.JSON()
		return next, err
	case next.state == nil:
		return next, failure("The server asked for more input, and did not say what. Tell its makers.")
	}
	return next, nil
}

// askClient puts a server's inputRequests to the client, but for those that have been answered.
func (own *call) askClient(ctx context.Context, inputRequests json.RawMessage, answered map[string]bool) (rawjson.Object, error) {
	var questions rawjson.Object
	for name, question := range rawjson.EachMember(inputRequests) {
		method := stringOf(member(question, "method"))
		switch {
		case answered[name]:
			continue
		case own.Listener == nil || !canAnswer(own.Capabilities, method):
			return nil, failure("The tool stopped to ask its client for %.40s, which this client does not offer or the server's "+
				"allow leaves out. Pass what it needs as arguments, or call it from a client that does.", method)
		case len(questions) == maxOpenQuestions || len(inputRequests) > maxQuestionBytes:
			return nil, failure("The server asked more than %d questions, or %d MiB, at once. Tell its makers.",
				maxOpenQuestions, maxQuestionBytes>>20)
		}
		questions.Set(name, question)
	}
	if questions == nil {
		return nil, nil
	}
	answers, err := own.Listener.Ask(ctx, questions)
	if refused, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return nil, failure("The client did not answer the server's question: %.300s", refused.Message)
	}
	return answers, err
}

// ask sends a request on the caller's session. It sends it a second time only
// when the server turned the first away unread, for a session it no longer has.
func (c *Client) ask(ctx context.Context, req request) (*reply, error) {
	first, err := c.join(ctx, req.call)
	if err != nil {
		return nil, err
	}
	answer, err := c.exchange(ctx, first, req)
	if err != nil {
		return nil, err
	}
	if answer.disowns(first) {
		c.forget(first)
		second, err := c.join(ctx, req.call)
		if err != nil {
			return nil, err
		}
		if first.isStateful() || second.isStateful() || first.revision != second.revision {
			if answer, err = c.exchange(ctx, second, req); err != nil {
				return nil, err
			}
		}
	}
	return answer, answer.problem()
}

// join returns the caller's session, opening it if need be.
func (c *Client) join(ctx context.Context, own *call) (_ *session, err error) {
	if shared := c.sharedWith(own.Caller); shared != nil {
		own.session = shared
		return shared, nil
	}
	if own.slot == nil {
		own.slot = c.takeSlot(ctx, own.Caller)
		own.audience = &own.slot.audience
		if own.token != nil && own.Session == nil {
			// Clients that share a session may have chosen the same token.
			own.token = rawjson.Quote("toolbooth-" + strconv.FormatInt(c.lastID.Add(1), 10))
		}
		own.audience.add(own)
	}
	if own.session, err = c.sessionOf(ctx, own.slot); err != nil {
		return nil, err
	}
	c.setLogLevel(ctx, own.session, own.LogLevel)
	if own.Listener != nil && member(own.Handshake, "roots") != nil {
		own.session.awaitRoots(ctx)
	}
	return own.session, nil
}

func (c *Client) leave(own *call) {
	if own.slot != nil {
		own.audience.remove(own)
		c.releaseSlot(own.slot)
	}
}
