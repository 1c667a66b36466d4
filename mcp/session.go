package mcp

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/gateway"
	"github.com/toolbooth/toolbooth/internal/gateway/upstream"
	"github.com/toolbooth/toolbooth/internal/isolation/fair"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/rawjson"
)

const (
	// streamPoll is how often a question that found no open stream looks again.
	streamPoll = 100 * time.Millisecond
	// cancellationWait is how long a request can still be cancelled after its client hung up. Many hang up first.
	cancellationWait = 10 * time.Second
)

var (
	errUnreachable = fault.New(fault.UpstreamFailed,
		"The server asked its client a question, and no request of the client's was open to carry it. "+
			"Call the tool at the server's own endpoint, or with a longer wait.")
	errAnswerTooLarge = fault.New(fault.RateLimited, "There was no memory for the client's answer. Try again, or answer with less.")
)

// sessionState is what a client has told us.
type sessionState struct {
	Revision     string          `json:"revision"`
	Capabilities json.RawMessage `json:"capabilities,omitempty"`
	LogLevel     string          `json:"log_level,omitempty"`
	URIs         []string        `json:"uris,omitempty"`
}

// session is a client's, on the one node that has its upstream sessions. It is the listener for what belongs to no call.
type session struct {
	upstream.ClientSession
	keyID    uuid.UUID
	endpoint string
	account  string
	end      func()
	// watch is used at a server's own endpoint.
	watch *gateway.Watch

	// The sessions' mutex guards these two.
	users  int
	usedAt time.Time

	mutex sync.Mutex
	state sessionState
	// standalone is the stream of its GET, and endStandalone ends that request.
	standalone    *eventStream
	endStandalone func()
	// streams are those of its calls in progress.
	streams []*eventStream
	// requests are its own, and answers await its responses, both by id.
	requests map[string]*trackedRequest
	answers  map[string]chan *message
}

// trackedRequest is one that its client may cancel.
type trackedRequest struct {
	// stop ends the request, and once that has ended, the run that it left.
	stop      func()
	cancelled bool
	leftRun   bool
}

func (s *session) with(change func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	change()
}

func (s *session) snapshot() (state sessionState) {
	s.with(func() { state = s.state })
	return state
}

// track lets the request be cancelled, and its stream carry questions, until done is called.
func (s *session) track(x *exchange) (done func()) {
	id := string(x.message.id)
	var cancel context.CancelFunc
	x.ctx, cancel = context.WithCancel(x.ctx)
	tracked := &trackedRequest{stop: cancel}
	x.tracked = tracked
	forget := func() {
		if s.requests[id] == tracked {
			delete(s.requests, id)
		}
	}
	carries := x.stream != nil && x.message.mayWait()
	s.with(func() {
		s.requests[id] = tracked
		if carries {
			s.streams = append(s.streams, x.stream)
		}
	})
	return func() {
		s.with(func() {
			if tracked.leftRun && len(id) <= maxFieldBytes {
				time.AfterFunc(cancellationWait, func() { s.with(forget) })
			} else {
				forget()
			}
			s.streams = slices.DeleteFunc(s.streams, func(other *eventStream) bool { return other == x.stream })
		})
		cancel()
	}
}

// onCancellation calls cancelRun if the client has cancelled the request that it left, or does so soon.
func (s *session) onCancellation(tracked *trackedRequest, cancelRun func()) {
	var cancelled bool
	s.with(func() {
		cancelled = tracked.cancelled
		tracked.leftRun = !cancelled
		tracked.stop = func() { go cancelRun() }
	})
	if cancelled {
		cancelRun()
	}
}

// hear takes the client's cancellations and responses.
func (s *session) hear(m *message) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if tracked := s.requests[string(m.params.RequestID)]; tracked != nil && m.method == upstream.Cancelled && !tracked.cancelled {
		tracked.cancelled = true
		tracked.stop()
	}
	if awaited := s.answers[rawjson.Text(json.RawMessage(m.response.ID))]; awaited != nil && len(awaited) == 0 {
		awaited <- m
	}
}

func (s *session) Notify(method string, params json.RawMessage) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if method != upstream.Log || isLogged(params, s.state.LogLevel) {
		s.standalone.notify(method, params)
	}
}

func (s *session) Ask(ctx context.Context, questions rawjson.Object) (rawjson.Object, error) {
	return s.ask(ctx, questions, func() (*eventStream, string) { return nil, "" })
}

// carrier gives the stream of the call that a question belongs to, if that is open, and the call's task, if it is one.
type carrier func() (stream *eventStream, taskID string)

// ask sends each question as a request of ours, as revisions before 2026-07-28 do.
func (s *session) ask(ctx context.Context, questions rawjson.Object, via carrier) (answers rawjson.Object, _ error) {
	for _, question := range questions {
		answer, err := s.askOne(ctx, question.Value, via)
		if err != nil {
			return nil, err
		}
		answers.Set(question.Key, answer)
	}
	return answers, nil
}

func (s *session) askOne(ctx context.Context, question json.RawMessage, via carrier) (json.RawMessage, error) {
	id := "toolbooth-" + rand.Text()
	awaited := make(chan *message, 1)
	s.with(func() { s.answers[id] = awaited })
	defer s.with(func() { delete(s.answers, id) })
	method := rawjson.Text(rawjson.At(question, "method"))
	for {
		stream, taskID := via()
		if s.send(stream, rawjson.Quote(id), method, inTask(rawjson.At(question, "params"), taskID)) {
			break
		}
		// A task's client opens a stream once it sees that input is required.
		if taskID == "" || pause.For(ctx, streamPoll) != nil {
			return nil, errUnreachable
		}
	}
	select {
	case answer := <-awaited:
		return answer.outcome(ctx)
	case <-s.Life.Done():
		return nil, errUnreachable
	case <-ctx.Done():
		stream, _ := via()
		s.send(stream, nil, upstream.Cancelled, rawjson.Object{{Key: "requestId", Value: rawjson.Quote(id)}}.JSON())
		return nil, context.Cause(ctx)
	}
}

// send tries the preferred stream, and then any other that the client has open.
func (s *session) send(preferred *eventStream, id json.RawMessage, method string, params json.RawMessage) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.ContainsFunc(append([]*eventStream{preferred, s.standalone}, s.streams...), func(stream *eventStream) bool {
		return stream.request(id, method, params)
	})
}

// outcome is a response's result, which outlasts the request that brought it and so is reserved anew.
func (m *message) outcome(ctx context.Context) (json.RawMessage, error) {
	if !fair.TryReserve(ctx, int64(m.bytes)) {
		return nil, errAnswerTooLarge
	}
	if m.response.Result != nil {
		return json.RawMessage(m.response.Result), nil
	}
	refused := &jsonrpc.Error{Code: jsonrpc.CodeInternalError}
	_ = json.Unmarshal(m.response.Error, refused) // What it lacks keeps its default.
	return nil, refused
}

// inTask replaces a server's name for its task, which means nothing to our client, with ours or with none.
func inTask(params json.RawMessage, taskID string) json.RawMessage {
	if taskID == "" && len(rawjson.Pick(rawjson.At(params, "_meta"), upstream.RelatedTask)) == 0 {
		return params
	}
	var related json.RawMessage
	if taskID != "" {
		related = rawjson.Object{{Key: "taskId", Value: rawjson.Quote(taskID)}}.JSON()
	}
	return withMeta(params, upstream.RelatedTask, related)
}

// withMeta sets a key of _meta in params, or deletes it for nil.
func withMeta(params json.RawMessage, key string, value json.RawMessage) json.RawMessage {
	fields, _ := rawjson.Parse(params)
	meta, _ := rawjson.Parse(fields.Get("_meta"))
	if meta.Delete(key); value != nil {
		meta.Set(key, value)
	}
	fields.Set("_meta", meta.JSON())
	return fields.JSON()
}
