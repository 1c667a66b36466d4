package engines

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/version"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/network/egress"
	"github.com/toolbooth/toolbooth/internal/network/outbound"
)

const (
	callTimeout = 10 * time.Second
	// longestPause is how long a rate limit is waited out, once, before the next engine is better.
	longestPause = 2 * time.Second
)

// Redirects are not followed: they would carry the key elsewhere.
var client = func() *http.Client {
	client := egress.TrustedClient()
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return client
}()

// api is a provider's search endpoint. Its errors hold no address, key or text from the provider.
type api struct {
	url    string
	header http.Header
	// explain names the cause of a refusal, or returns "" when the status says it all.
	explain func(status int, body []byte) string
}

// endpoint accepts a base with or without the end of the path.
func endpoint(base, path string) string {
	base = strings.TrimRight(strings.TrimSpace(base), "/")
	for shared := len(path); shared > 0; shared = strings.LastIndex(path[:shared], "/") {
		if trimmed, ok := strings.CutSuffix(base, path[:shared]); ok && !strings.HasSuffix(trimmed, "/") {
			return trimmed + path
		}
	}
	return base + path
}

func (a api) get(ctx context.Context, query string, reply any) error {
	return a.call(ctx, http.MethodGet, a.url+"?"+query, nil, reply)
}

func (a api) post(ctx context.Context, request, reply any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return a.call(ctx, http.MethodPost, a.url, body, reply)
}

func (a api) call(ctx context.Context, method, url string, body []byte, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	got, err := a.send(ctx, method, url, body)
	if delay, ok := pauseOf(got); ok {
		_ = pause.For(ctx, delay)
		got, err = a.send(ctx, method, url, body)
	}
	switch {
	case fault.Is(err, fault.RateLimited):
	case err != nil && ctx.Err() != nil:
		err = errSlow
	case err != nil:
		err = errors.New("could not be reached")
	case got.Status != http.StatusOK:
		err = a.refusal(got)
	case json.Unmarshal(got.Body, reply) != nil:
		err = errors.New("answered with something other than search results")
	}
	if err != nil && !got.Billable() {
		return unbilledError{err}
	}
	return err
}

var errSlow = errors.New("did not answer in time")

// unbilledError is the failure of a request that the provider refused or never got.
type unbilledError struct{ error }

func (e unbilledError) Unwrap() error { return e.error }

func (a api) send(ctx context.Context, method, url string, body []byte) (outbound.Reply, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return outbound.Reply{}, err
	}
	request.Header = a.header.Clone()
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", version.UserAgent())
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	return outbound.Do(client, request)
}

// pauseOf is how long a rate limit asks us to wait, when that is short.
func pauseOf(r outbound.Reply) (time.Duration, bool) {
	wait, known := egress.RetryAfter(r.Header)
	// Brave gives two figures in each header: for this second, then for this month.
	if seconds, _, ok := strings.Cut(r.Header.Get("X-RateLimit-Reset"), ","); ok && !known {
		_, leftThisMonth, _ := strings.Cut(r.Header.Get("X-RateLimit-Remaining"), ",")
		count, err := strconv.ParseUint(seconds, 10, 16)
		wait = time.Duration(count) * time.Second
		known = err == nil && strings.TrimSpace(leftThisMonth) != "0"
	}
	return wait, r.Status == http.StatusTooManyRequests && known && wait <= longestPause
}

func (a api) refusal(got outbound.Reply) error {
	cause := a.explain(got.Status, got.Body)
	switch {
	case cause != "":
	case got.Status == http.StatusTooManyRequests:
		cause = "is limiting our requests"
	case got.Status == http.StatusBadRequest || got.Status == http.StatusUnprocessableEntity:
		cause = "refused the query"
	default:
		cause = "failed"
	}
	return fmt.Errorf("%s (HTTP %d)", cause, got.Status)
}
