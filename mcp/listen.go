package mcp

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/gateway/upstream"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/network/httpx"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/rawjson"
	"github.com/toolbooth/toolbooth/runs"
)

const (
	methodListen = "subscriptions/listen"

	// lookInterval is how often an open stream checks its key and its tools.
	lookInterval = time.Second
	maxURIs      = 100
	maxURIBytes  = 2 << 10
)

// watcher looks at an endpoint again as the caller now is. It returns the tools that are listed there,
// or an error that ends the stream.
type watcher func(ctx context.Context, caller *ops.Principal) ([]*runs.Tool, error)

// follow tells a client when its tools change, until it leaves, its key ends or this node begins to stop.
func (a admitted) follow(ctx context.Context, look watcher, toolsChanged func()) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(a.Running, cancel)()
	listed, err := look(ctx, a.caller)
	for (err == nil || isPassing(err)) && pause.For(ctx, lookInterval) == nil {
		var caller *ops.Principal
		var current []*runs.Tool
		if caller, err = a.Gate.Identify(a.request); err == nil {
			current, err = look(ctx, caller)
		}
		if err == nil && !slices.Equal(current, listed) {
			listed = current
			toolsChanged()
		}
	}
}

func isPassing(err error) bool {
	return fault.Is(err, fault.Unavailable) || fault.Is(err, fault.RateLimited)
}

// stand serves a session's GET: the stream for what belongs to no request. A new one replaces the last.
func (a admitted) stand(w http.ResponseWriter, look watcher) error {
	stream := newEventStream(w, a.request)
	if stream == nil {
		httpx.WriteErrorAs(w, http.StatusNotAcceptable, fault.Invalid("A GET opens a stream. Send the header Accept: text/event-stream."))
		return nil
	}
	ctx, end := context.WithCancel(a.request.Context())
	defer end()
	defer context.AfterFunc(a.session.Life, end)()
	a.session.with(func() {
		if a.session.endStandalone != nil {
			a.session.endStandalone()
		}
		a.session.standalone = stream
		a.session.endStandalone = end
	})
	stream.start()
	a.follow(ctx, look, func() { stream.notify(upstream.ToolsChanged, nil) })
	stream.close()
	return nil
}

// subscription is one subscriptions/listen. It is the listener of its watch.
type subscription struct {
	x      *exchange
	filter upstream.Filter
	// acknowledged keeps anything from coming before that notification.
	acknowledged atomic.Bool
}

func newSubscription(x *exchange) (*subscription, error) {
	s := &subscription{x: x}
	asked := json.RawMessage(x.message.params.Notifications)
	switch {
	case x.stream == nil:
		return nil, refusal(jsonrpc.CodeInvalidParams, "%s is answered with a stream. Send Accept: text/event-stream.", methodListen)
	case rawjson.At(asked, "taskIds") != nil && !x.message.followsTasks():
		return nil, errNoTasks()
	case len(asked) > 2*maxURIs*maxURIBytes || decode(asked, &s.filter) != nil:
		return nil, refusal(jsonrpc.CodeInvalidParams, `params.notifications must be an object such as {"toolsListChanged": true}.`)
	}
	return s, checkURIs(s.filter.URIs)
}

func checkURIs(uris []string) error {
	if len(uris) > maxURIs || slices.ContainsFunc(uris, func(uri string) bool { return uri == "" || len(uri) > maxURIBytes }) {
		return refusal(jsonrpc.CodeInvalidParams, "A client may subscribe to %d resources, each with a uri of 1 to %d bytes.", maxURIs,
			maxURIBytes)
	}
	return nil
}

func (s *subscription) Notify(method string, params json.RawMessage) {
	if s.acknowledged.Load() {
		s.send(method, params)
	}
}

func (s *subscription) send(method string, params json.RawMessage) {
	s.x.stream.notify(method, withMeta(params, sdk.MetaKeySubscriptionID, json.RawMessage(s.x.message.id)))
}

func (*subscription) Ask(context.Context, rawjson.Object) (rawjson.Object, error) {
	return nil, errUnreachable
}

// serve acknowledges the filter, and gives the result that closes the stream in good order.
func (s *subscription) serve(a admitted, look watcher) *result {
	granted, _ := json.Marshal(s.filter) // Flags and strings.
	s.send(upstream.Acknowledged, rawjson.Object{{Key: "notifications", Value: granted}}.JSON())
	s.acknowledged.Store(true)
	a.follow(s.x.ctx, look, func() {
		if s.filter.Tools {
			s.send(upstream.ToolsChanged, nil)
		}
	})
	closing := &result{}
	closing.addMeta(sdk.MetaKeySubscriptionID, json.RawMessage(s.x.message.id))
	return closing
}
