// Package outbound sends a request to a provider and reads the reply as bytes in flight.
package outbound

import (
	"errors"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"

	"github.com/toolbooth/toolbooth/internal/isolation/fair"
	"github.com/toolbooth/toolbooth/internal/network/egress"
)

// Reply is as much as is known of how a request went.
type Reply struct {
	// Status is zero when no answer came.
	Status int
	Header http.Header
	Body   []byte

	connected bool
}

// Billable reports whether the provider may charge for the request: it may have got it, and did not refuse it.
func (r Reply) Billable() bool {
	refused := r.Status/100 == 4 || r.Status == http.StatusServiceUnavailable
	return r.connected && !refused
}

// Do returns a Reply with an error too. A body past egress.MaxBodyBytes is TOO_LARGE.
func Do(client *http.Client, request *http.Request) (Reply, error) {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	response, err := client.Do(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	if err != nil {
		return Reply{connected: connected.Load()}, err
	}
	defer response.Body.Close()
	body, err := fair.ReadAll(request.Context(), response.Body, response.ContentLength, egress.MaxBodyBytes)
	if errors.Is(err, fair.ErrTooLong) {
		err = egress.ErrTooLarge
	}
	return Reply{Status: response.StatusCode, Header: response.Header, Body: body, connected: true}, err
}
