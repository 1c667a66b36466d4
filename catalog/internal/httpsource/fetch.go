package httpsource

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/network/egress"
	"github.com/toolbooth/toolbooth/internal/network/outbound"
)

const (
	maxAttempts = 4
	// maxWait is the longest that a run keeps its slot to wait for one turn at a service.
	maxWait = 65 * time.Second
)

// fetch returns no response when the service's answer means "no results".
func (s *Source) fetch(ctx context.Context, request *request, cost *pageCost) (*response, error) {
	for attempt := 1; ; attempt++ {
		if err := s.awaitTurn(ctx, request.url.Host); err != nil {
			return nil, err
		}
		cost.sending()
		response, err := s.send(ctx, request)
		if !response.Billable() {
			cost.refused()
		} else if response.Status >= http.StatusInternalServerError {
			cost.received(0)
		}
		if err != nil {
			return nil, transportFault(request.url.Host, err)
		}
		if response.Status == http.StatusNoContent && s.spec.Format != anyFormat || slices.Contains(s.spec.EmptyOn, response.Status) {
			cost.received(0)
			return nil, nil
		}
		wait, told := egress.RetryAfter(response.Header)
		if !response.refusedForNow(told) && !slices.Contains(s.spec.RetryOn, response.Status) {
			return response, nil
		}
		if !told {
			wait = pause.Backoff(attempt)
		}
		if attempt == maxAttempts || !worthWaiting(ctx, wait) {
			return nil, fault.New(fault.UpstreamFailed, "%s answered %d %s. Try again in %s.",
				request.url.Host, response.Status, http.StatusText(response.Status), roundUp(wait)).WithRetryAfter(wait)
		}
		if err := pause.For(ctx, wait); err != nil {
			return nil, err
		}
	}
}

type response struct{ outbound.Reply }

// refusedForNow reports that the service did not take the request, so sending it again is safe for any tool.
func (r *response) refusedForNow(toldWhen bool) bool {
	return r.Status == http.StatusTooManyRequests ||
		toldWhen && (r.Status == http.StatusServiceUnavailable || r.Status == http.StatusForbidden)
}

// send returns a response with an error too.
func (s *Source) send(ctx context.Context, r *request) (*response, error) {
	outgoing, err := http.NewRequestWithContext(ctx, s.spec.Method, r.url.String(), nil)
	if err != nil {
		return &response{}, err
	}
	outgoing.Header = r.header
	if r.body != nil && r.body.Size() > 0 {
		outgoing.ContentLength = r.body.Size()
		outgoing.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(r.body, 0, r.body.Size())), nil }
		outgoing.Body, _ = outgoing.GetBody()
	}
	incoming, err := outbound.Do(s.client, outgoing)
	incoming.Body = s.settings.redact(incoming.Body)
	return &response{incoming}, err
}

func transportFault(host string, err error) error {
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err // The URL may hold a key.
	}
	return fault.New(fault.UpstreamFailed, "The request to %s failed: %v. Try again later.", host, err)
}

func worthWaiting(ctx context.Context, wait time.Duration) bool {
	deadline, _ := ctx.Deadline()
	return wait <= maxWait && wait < time.Until(deadline)
}

func roundUp(wait time.Duration) time.Duration {
	return max(wait+time.Second-1, time.Second).Truncate(time.Second)
}
