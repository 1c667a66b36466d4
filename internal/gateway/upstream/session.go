package upstream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/isolation/fair"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/rawjson"
)

const (
	// Modern is the one revision with no handshake and no sessions.
	Modern          = "2026-07-28"
	latestHandshake = "2025-11-25"

	// maxIDBytes bounds the ids of sessions and events, which we keep and send back.
	maxIDBytes           = 8 << 10
	maxCapabilitiesBytes = 8 << 10
	notifyTimeout        = 3 * time.Second
	// discoveryTimeout is for a program, which may ignore a method that it does not know.
	discoveryTimeout = 3 * time.Second
)

var handshakeRevisions = []string{latestHandshake, "2025-06-18", "2025-03-26", "2024-11-05"}

// session is the outcome of a handshake. Unless it is stateful, all callers can share it.
type session struct {
	// These five are not changed once it is open.
	revision string
	id       string
	// capabilities are the server's.
	capabilities json.RawMessage
	offersTasks  bool
	openedAt     time.Time
	// instructions are dropped before the session is kept.
	instructions string

	// pipe is nil over Streamable HTTP.
	pipe     *multiplexer
	audience *audience
	// life ends when the session is lost or ended. It names the account, and has the caller's header.
	life context.Context
	lose context.CancelFunc

	// tuning guards what the server has been told to send.
	tuning    sync.Mutex
	logLevel  string
	watched   Filter
	listening *listening
}

func (s *session) isStateful() bool { return s.id != "" || s.pipe != nil }

func newSession(account string, caller Caller, hearers *audience) *session {
	// The scope reserves nothing: it only names the account.
	ctx, _ := fair.Begin(withHeader(context.Background(), caller.Header), account)
	s := &session{audience: hearers}
	s.life, s.lose = context.WithCancel(ctx)
	return s
}

// copyFor gives a slot a stateless session of its own, on which to listen.
func (s *session) copyFor(slot *slot) *session {
	own := newSession(slot.account, slot.caller, &slot.audience)
	own.revision = s.revision
	own.capabilities = s.capabilities
	own.offersTasks = s.offersTasks
	return own
}

// sharedWith is the stateless session, unless the caller may get a session of its own.
func (c *Client) sharedWith(caller Caller) *session {
	if caller.Session != nil && !c.declinesSessions.Load() {
		return nil
	}
	return c.stateless.Load()
}

// open speaks to the server in the client's own way if it can, so that least is translated.
func (c *Client) open(ctx context.Context, caller Caller, hearers *audience) (*session, error) {
	ctx = withHeader(ctx, caller.Header)
	if c.dial != nil {
		return c.openPiped(ctx, caller, hearers)
	}
	fresh := func() *session { return newSession(fair.Account(ctx), caller, hearers) }
	var stateless *session
	if caller.Session != nil {
		s := fresh()
		err := c.initialize(ctx, s, caller)
		if err == nil && s.isStateful() {
			return s, nil
		}
		if err == nil {
			stateless = s
		}
		c.declinesSessions.Store(err == nil || errors.Is(err, errRefusesPOST))
	}
	// Without a session, only 2026-07-28 lets the server know what the client can answer.
	s := fresh()
	if modern, err := c.discover(ctx, s); modern || err != nil {
		return s, err
	}
	if stateless != nil {
		return stateless, nil
	}
	s = fresh()
	err := c.initialize(ctx, s, caller)
	if !errors.Is(err, errRefusesPOST) {
		return s, err
	}
	s = fresh()
	if c.dialEvents(ctx, s) != nil {
		return nil, err
	}
	return c.unlessFailed(s, c.initialize(ctx, s, caller))
}

func (c *Client) openPiped(ctx context.Context, caller Caller, hearers *audience) (*session, error) {
	s, err := c.dialPipe(ctx, caller, hearers)
	if err != nil {
		return nil, err
	}
	if caller.Session == nil && !c.skipsDiscovery {
		probing, cancel := context.WithTimeout(ctx, discoveryTimeout)
		modern, _ := c.discover(probing, s) // Silence, a refusal and a crash all mean no.
		cancel()
		if modern {
			return s, nil
		}
		if s.life.Err() != nil {
			if s, err = c.dialPipe(ctx, caller, hearers); err != nil {
				return nil, err
			}
		}
	}
	err = c.initialize(ctx, s, caller)
	if err != nil && s.life.Err() == nil && ctx.Err() == nil {
		if modern, _ := c.discover(ctx, s); modern {
			return s, nil
		}
	}
	return c.unlessFailed(s, err)
}

func (c *Client) unlessFailed(s *session, err error) (*session, error) {
	if err != nil {
		c.end(s)
		return nil, err
	}
	return s, nil
}

// discover reports whether the server speaks the revision without a handshake.
func (c *Client) discover(ctx context.Context, s *session) (bool, error) {
	s.revision = Modern
	answer, err := c.exchange(ctx, s, request{method: "server/discover"})
	if answer == nil {
		return false, err
	}
	for offered := range rawjson.EachElement(member(answer.result, "supportedVersions")) {
		if stringOf(offered) == Modern {
			s.introduce(answer.result)
			return true, nil
		}
	}
	s.revision = ""
	if answer.sessionID != "" {
		c.sendAndForget(ctx, http.MethodDelete, &session{id: answer.sessionID}, nil)
	}
	return false, err
}

// errRefusesPOST is the cause of a failed handshake with what may be an HTTP+SSE server.
var errRefusesPOST = errors.New("the URL takes no POST")

func (c *Client) initialize(ctx context.Context, s *session, caller Caller) error {
	revision := latestHandshake
	if caller.Session != nil {
		revision = caller.Session.Revision
	}
	answer, err := c.exchange(ctx, s, request{method: "initialize", params: rawjson.Object{
		{Key: "protocolVersion", Value: rawjson.Quote(revision)},
		{Key: "capabilities", Value: orNone(caller.Handshake)},
		{Key: "clientInfo", Value: clientInfo},
	}})
	if answer == nil {
		return err
	}
	if err == nil {
		err = answer.problem()
	}
	if slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}, answer.status) && err != nil {
		return fault.From(err).WithCause(errRefusesPOST)
	}
	if err != nil {
		return err
	}
	switch revision = stringOf(member(answer.result, "protocolVersion")); {
	case !slices.Contains(handshakeRevisions, revision):
		return failure("The server speaks MCP revision %.40q, which Toolbooth does not. It needs one from 2024-11-05 to %s.",
			revision, Modern)
	case len(answer.sessionID) > maxIDBytes:
		return failure("The server's session id is longer than %d KiB. Tell its makers.", maxIDBytes>>10)
	}
	s.revision = revision
	s.id = answer.sessionID
	s.introduce(answer.result)
	s.openedAt = time.Now()
	if hasMembers(caller.Handshake) && caller.Key != uuid.Nil {
		c.listenOnGET(ctx, s) // Many servers ask their questions there, and the first at once.
	}
	c.notify(ctx, s, &jsonrpc.Request{Method: "notifications/initialized"})
	return nil
}

func (s *session) introduce(result json.RawMessage) {
	s.instructions = stringOf(member(result, "instructions"))
	if stated := member(result, "capabilities"); rawjson.IsObject(stated) && len(stated) <= maxCapabilitiesBytes {
		s.capabilities = slices.Clone(stated)
		s.offersTasks = member(member(stated, "extensions"), TasksExtension) != nil
	}
}

func orNone(capabilities json.RawMessage) json.RawMessage {
	return json.RawMessage(cmp.Or(string(capabilities), "{}"))
}

// end lets the server free a session. One that does not hear of it expires the session itself.
func (c *Client) end(s *session) {
	s.lose()
	if s.id != "" {
		c.sendAndForget(context.WithoutCancel(s.life), http.MethodDelete, s, nil)
	}
}

// forget drops a session that the server no longer has.
func (c *Client) forget(stale *session) {
	stale.lose()
	if !stale.isStateful() {
		c.stateless.Store(nil)
		c.declinesSessions.Store(false)
		c.loseStateless()
	}
}

// setLogLevel tells a stateful server of a new level. On 2026-07-28 each request has its own.
func (c *Client) setLogLevel(ctx context.Context, s *session, level string) {
	if level == "" || s.revision == Modern || !s.isStateful() || member(s.capabilities, "logging") == nil {
		return
	}
	s.tuning.Lock()
	defer s.tuning.Unlock()
	if level != s.logLevel {
		ctx, cancel := context.WithTimeout(ctx, notifyTimeout)
		defer cancel()
		s.logLevel = level
		// A server that refuses it logs as before, which is no reason to fail a call.
		_, _ = c.exchange(ctx, s, request{method: "logging/setLevel", params: rawjson.Object{{Key: "level", Value: rawjson.Quote(level)}}})
	}
}

// A server asks for roots soon after its handshake, and takes a moment to apply them.
const (
	rootsAskedWithin = 500 * time.Millisecond
	rootsPoll        = 50 * time.Millisecond
)

// awaitRoots holds a new session's calls back until the server has the client's roots. A direct client
// connects long before its first call, which here is what opens the session.
func (s *session) awaitRoots(ctx context.Context) {
	if !s.isStateful() || time.Since(s.openedAt) > rootsAskedWithin {
		return
	}
	for waiting := true; waiting && pause.For(ctx, rootsPoll) == nil; {
		s.audience.change(func(a *audience) { waiting = len(a.questions) > 0 || time.Since(s.openedAt) < rootsAskedWithin })
	}
	_ = pause.For(ctx, rootsPoll)
}
