package mcp

import (
	"context"
	"errors"
	"net/http"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/network/httpx"
	"github.com/toolbooth/toolbooth/internal/telemetry"
)

// exchange is one request and its outcome. The context carries it through the shared Server.
type exchange struct {
	// ctx ends when the client hangs up, or cancels the request.
	ctx      context.Context
	header   http.Header
	message  *message
	endpoint endpoint
	// stream is nil for a client that takes only JSON.
	stream *eventStream
	// handler is for a method that is neither a handshake nor about tools.
	handler methodHandler
	// tracked is nil outside a session.
	tracked *trackedRequest

	result *result
	err    error

	operation telemetry.MCPOperation
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

func beginExchange(r *http.Request, m *message, e endpoint, stream *eventStream) *exchange {
	x := &exchange{header: r.Header, message: m, endpoint: e, stream: stream}
	if !m.isEverywhere() {
		x.handler = e.handlerFor(m)
	}
	measured := telemetry.MCPRequest{
		Method:      "_OTHER",
		Revision:    m.revision,
		TraceParent: m.params.Meta.TraceParent,
		TraceState:  m.params.Meta.TraceState,
	}
	if x.isOffered() {
		measured.Method = m.method
	}
	ctx, operation := telemetry.StartMCP(r.Context(), measured)
	x.operation = operation
	x.ctx = context.WithValue(ctx, exchangeKey{}, x)
	return x
}

func (x *exchange) end() {
	var errorType string
	if refused, ok := errors.AsType[*jsonrpc.Error](x.err); ok {
		errorType = strconv.FormatInt(refused.Code, 10)
	} else if _, forwarded := errors.AsType[elsewhere](x.err); x.err != nil && !forwarded {
		errorType = string(fault.From(x.err).Code)
	}
	if x.result != nil && x.message.method == methodCall {
		x.operation.Tool = x.message.params.Name
		if x.result.isError {
			errorType = telemetry.ToolError
		}
	}
	x.operation.End(errorType)
}

func (x *exchange) isOffered() bool { return x.handler != nil || x.message.isEverywhere() }

// check also applies the called tool's own limit, which may be lower than the endpoint's.
func (x *exchange) check() error {
	if refused := x.message.check(x.header, x.isOffered()); refused != nil {
		return refused
	}
	if x.message.method != methodCall {
		return nil
	}
	if limit := x.endpoint.maxBody(x.message.params.Name); int64(x.message.bytes) > limit {
		return httpx.TooLarge(limit)
	}
	return nil
}
