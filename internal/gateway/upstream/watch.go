package upstream

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/toolbooth/toolbooth/internal/isolation/fair"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/rawjson"
)

const (
	minRelistenDelay = time.Second
	maxRelistenDelay = time.Minute
)

// streams are the connections that stay open for what servers may say later.
var streams = fair.NewPool(fair.Limits{Name: "4,000 open streams from servers", Capacity: 4000, Reserved: 500, Modest: 50})

// Filter is the changes that a client wants to hear of, as subscriptions/listen names them.
type Filter struct {
	Tools     bool     `json:"toolsListChanged,omitempty"`
	Prompts   bool     `json:"promptsListChanged,omitempty"`
	Resources bool     `json:"resourcesListChanged,omitempty"`
	URIs      []string `json:"resourceSubscriptions,omitempty"`
}

func (f Filter) isEmpty() bool { return f.equals(Filter{}) }

func (f Filter) equals(other Filter) bool {
	return f.Tools == other.Tools && f.Prompts == other.Prompts && f.Resources == other.Resources && slices.Equal(f.URIs, other.URIs)
}

func (f Filter) wants(method string, params json.RawMessage) bool {
	if method == ResourceUpdated {
		// An update may name a part of the resource.
		uri := stringOf(member(params, "uri"))
		return slices.ContainsFunc(f.URIs, func(watched string) bool { return strings.HasPrefix(uri, watched) })
	}
	return method == ToolsChanged && f.Tools || method == PromptsChanged && f.Prompts || method == ResourcesChanged && f.Resources
}

// Watcher hears of a server's changes for one client. One with a ClientSession also gets the log messages
// and questions that belong to no call.
type Watcher struct {
	client   *Client
	caller   Caller
	slot     *slot
	listener Listener
	// filter is guarded by the audience's mutex.
	filter Filter
}

// Watch hears of nothing until Set is called. It must be stopped.
func (c *Client) Watch(ctx context.Context, caller Caller, listener Listener) *Watcher {
	w := &Watcher{client: c, caller: caller, slot: c.takeSlot(ctx, caller), listener: listener}
	w.slot.audience.change(func(a *audience) { a.watchers = append(a.watchers, w) })
	return w
}

func (a *audience) change(edit func(*audience)) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	edit(a)
}

// Set has the server send what the filter names. Call it again now and then, to reopen a session that was lost.
// A program is not started only to hear that its lists have changed: that begins with its first call.
func (w *Watcher) Set(ctx context.Context, filter Filter, logLevel string) (err error) {
	c := w.client
	w.slot.audience.change(func(*audience) { w.filter = filter })
	s := c.openSession(ctx, w.slot.key)
	if s == nil && c.dial != nil && len(filter.URIs) == 0 {
		return nil
	}
	if s == nil {
		if s, err = c.sessionOf(ctx, w.slot); err != nil {
			return err
		}
	}
	if s.pipe != nil && len(filter.URIs) > 0 {
		s.pipe.touch()
	}
	ctx = withHeader(ctx, w.caller.Header)
	c.setLogLevel(ctx, s, logLevel)
	return c.tune(ctx, s)
}

// Stop does not wait for the server.
func (w *Watcher) Stop() {
	w.slot.audience.change(func(a *audience) {
		a.watchers = slices.DeleteFunc(a.watchers, func(other *Watcher) bool { return other == w })
	})
	go func() {
		defer w.client.releaseSlot(w.slot)
		if s := w.client.openSession(context.Background(), w.slot.key); s != nil {
			ctx, cancel := context.WithTimeout(s.life, handshakeTimeout)
			defer cancel()
			_ = w.client.tune(ctx, s) // At worst the server sends what nobody hears.
		}
	}()
}

// wanted is all that the watchers want.
func (a *audience) wanted() (all Filter) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, w := range a.watchers {
		all.Tools = all.Tools || w.filter.Tools
		all.Prompts = all.Prompts || w.filter.Prompts
		all.Resources = all.Resources || w.filter.Resources
		all.URIs = append(all.URIs, w.filter.URIs...)
	}
	all.URIs = slices.Compact(slices.Sorted(slices.Values(all.URIs)))
	return all
}

// tune brings what the server sends in line with what the session's watchers want.
func (c *Client) tune(ctx context.Context, s *session) error {
	s.tuning.Lock()
	defer s.tuning.Unlock()
	wanted := s.audience.wanted()
	switch {
	case wanted.equals(s.watched):
		return nil
	case s.revision == Modern:
		return c.subscribeModern(ctx, s, wanted)
	}
	c.listenOnGET(ctx, s)
	for _, uri := range s.watched.URIs {
		if !slices.Contains(wanted.URIs, uri) {
			_ = c.subscribeLegacy(ctx, s, "resources/unsubscribe", uri) // At worst the server sends what nobody hears.
		}
	}
	var refusal error
	wanted.URIs = slices.DeleteFunc(wanted.URIs, func(uri string) bool {
		if slices.Contains(s.watched.URIs, uri) {
			return false
		}
		err := c.subscribeLegacy(ctx, s, "resources/subscribe", uri)
		if err != nil {
			refusal = err
		}
		return err != nil
	})
	s.watched = wanted
	return refusal
}

func (c *Client) subscribeLegacy(ctx context.Context, s *session, method, uri string) error {
	answer, err := c.exchange(ctx, s, request{method: method, params: rawjson.Object{{Key: "uri", Value: rawjson.Quote(uri)}}})
	if err != nil {
		return err
	}
	if answer.disowns(s) {
		c.forget(s)
	}
	return answer.problem()
}

// subscribeModern replaces the session's subscription, once the server has accepted the new one.
func (c *Client) subscribeModern(ctx context.Context, s *session, wanted Filter) (err error) {
	previous := s.listening
	s.listening = nil
	s.watched = Filter{}
	defer previous.stop()
	if wanted.isEmpty() {
		return nil
	}
	acknowledged := make(chan struct{}, 1)
	s.audience.change(func(a *audience) { a.acknowledged = acknowledged })
	refused := make(chan error, 1)
	listen := request{method: methodListen, params: rawjson.Object{{Key: "notifications", Value: mustMarshal(wanted)}}}
	s.listening, err = startListening(s, func(ctx context.Context) (again bool) {
		answer, err := c.exchange(ctx, s, listen)
		if err == nil && answer.rpcError != nil {
			refused <- answer.problem()
			return false
		}
		return true
	})
	if err != nil {
		return err
	}
	s.watched = wanted
	select {
	case <-acknowledged:
	case err = <-refused:
	case <-time.After(notifyTimeout):
	case <-ctx.Done():
	}
	return err
}

// listenOnGET opens the stream on which a stateful server sends what belongs to no request.
// It returns once the server has answered, so that the first message has somewhere to go.
func (c *Client) listenOnGET(ctx context.Context, s *session) {
	if s.id == "" || s.listening != nil {
		return
	}
	tried := make(chan struct{}, 1)
	worked := false
	var err error
	s.listening, err = startListening(s, func(ctx context.Context) (again bool) {
		response, _, err := c.send(ctx, http.MethodGet, s.header(), nil)
		select {
		case tried <- struct{}{}:
		default:
		}
		if err != nil {
			return true
		}
		defer func() { _ = response.Body.Close() }()
		if worked && response.StatusCode == http.StatusNotFound {
			s.lose()
		}
		if isStream(response) {
			worked = true
			_ = c.hear(ctx, s, nil, newEndlessStream(ctx, response.Body).nextData, nil) // It is opened again, however it ended.
		}
		return isStream(response) || response.StatusCode >= http.StatusInternalServerError
	})
	if err != nil {
		return // The calls themselves still work.
	}
	select {
	case <-tried:
	case <-time.After(getHeadersTimeout):
	case <-ctx.Done():
	}
}

// Some servers send no headers until their first event.
const getHeadersTimeout = 250 * time.Millisecond

// listening is a stream that is opened again whenever it ends.
type listening struct{ cancel context.CancelFunc }

func (l *listening) stop() {
	if l != nil {
		l.cancel()
	}
}

func startListening(s *session, listen func(context.Context) (again bool)) (*listening, error) {
	release, err := streams.Acquire(s.life, 1)
	if err != nil {
		return nil, err
	}
	ctx, end := fair.Begin(s.life, fair.Account(s.life))
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer release()
		defer end()
		for delay := minRelistenDelay; ; delay = min(2*delay, maxRelistenDelay) {
			began := time.Now()
			if !listen(ctx) {
				return
			}
			if time.Since(began) > maxRelistenDelay {
				delay = minRelistenDelay
			}
			if pause.For(ctx, delay) != nil {
				return
			}
		}
	}()
	return &listening{cancel: cancel}, nil
}
