package upstream

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/isolation/fair"
)

// pingTimeout is how long a program that has let a call time out has to show that it is alive.
const pingTimeout = 5 * time.Second

// Pipe carries all of one session's messages, both ways. Its errors are shown to callers.
type Pipe interface {
	// Send writes one message. It returns ErrClosed if it wrote nothing because the other end has gone.
	Send(ctx context.Context, message []byte) error
	// Receive is called from one goroutine, until it fails. It reserves a large message in ctx.
	Receive(ctx context.Context) ([]byte, error)
	// Hold keeps the pipe from being closed as idle, until release is called.
	Hold() (release func())
	// Close makes Receive fail.
	Close()
}

// ErrClosed is Send's error for a message that can safely be sent on another pipe.
var ErrClosed = errors.New("the pipe is closed")

// Dialer opens a pipe for a Caller's Owner, on behalf of the account of ctx.
type Dialer func(ctx context.Context, owner uuid.UUID) (Pipe, error)

// multiplexer matches the replies on a pipe to their requests.
type multiplexer struct {
	Pipe
	// broken says why the pipe ended. It is set before done is closed.
	broken error
	done   chan struct{}

	mutex   sync.Mutex
	pending map[int64]chan message
}

func (c *Client) dialPipe(ctx context.Context, caller Caller, hearers *audience) (*session, error) {
	pipe, err := c.dial(ctx, caller.Owner)
	if err != nil {
		return nil, err
	}
	s := newSession(fair.Account(ctx), caller, hearers)
	c.multiplex(s, pipe)
	return s, nil
}

// multiplex makes the pipe the session's. Either ends with the other.
func (c *Client) multiplex(s *session, pipe Pipe) {
	m := &multiplexer{Pipe: pipe, done: make(chan struct{}), pending: map[int64]chan message{}}
	s.pipe = m
	context.AfterFunc(s.life, pipe.Close)
	go func() {
		ctx, end := fair.Begin(s.life, fair.Account(s.life))
		defer end()
		m.broken = c.hear(ctx, s, nil, func() ([]byte, error) { return pipe.Receive(ctx) }, m.deliver)
		s.lose()
		close(m.done)
	}()
}

func (m *multiplexer) deliver(response message) (last bool) {
	number := response.requestNumber()
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if waiting := m.pending[number]; waiting != nil {
		waiting <- response
		delete(m.pending, number)
	}
	return false
}

func (m *multiplexer) expect(id int64) (_ <-chan message, forget func()) {
	response := make(chan message, 1)
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.pending[id] = response
	return response, func() {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		delete(m.pending, id)
	}
}

func (m *multiplexer) touch() { m.Hold()() }

func (m *multiplexer) roundTrip(ctx context.Context, id int64, req request, body []byte) (*reply, error) {
	if req.method != methodListen {
		defer m.Hold()()
	}
	response, forget := m.expect(id)
	defer forget()
	err := m.Send(ctx, body)
	if errors.Is(err, ErrClosed) && req.call != nil {
		return &reply{unsent: true}, nil
	}
	if err != nil && !errors.Is(err, ErrClosed) {
		return nil, err
	}
	var answer message
	select {
	case answer = <-response:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-m.done:
		if len(response) == 0 {
			return nil, unreachable(m.broken)
		}
		answer = <-response
	}
	if size := int64(len(answer.result)); size > req.maxReplyBytes() {
		return nil, tooLarge(req.maxReplyBytes())
	} else if err := fair.Reserve(ctx, size); err != nil {
		return nil, unreachable(err)
	}
	return &reply{message: answer, status: http.StatusOK}, nil
}

// endIfHung replaces a program that answers nothing any more, unless another call is still waiting for it.
func (c *Client) endIfHung(s *session) {
	ctx, cancel := context.WithTimeout(s.life, pingTimeout)
	defer cancel()
	ping := request{method: "ping"}
	if s.revision == Modern {
		ping.method = "server/discover"
	}
	if _, err := c.exchange(ctx, s, ping); err != nil {
		s.audience.change(func(a *audience) {
			if len(a.calls) == 0 {
				s.lose()
			}
		})
	}
}
