// Package apify runs the tools whose source is an Apify actor.
package apify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/version"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/network/egress"
	"github.com/toolbooth/toolbooth/internal/network/outbound"
)

const (
	maxAttempts    = 5
	requestTimeout = time.Minute
	maxRetryAfter  = 30 * time.Second
)

// Client calls Apify's API with the operator's token.
type Client struct {
	baseURL, token string
	http           *http.Client
}

// NewClient takes an empty baseURL for Apify's own.
func NewClient(baseURL, token string) *Client {
	baseURL = strings.TrimRight(cmp.Or(baseURL, "https://api.apify.com"), "/")
	return &Client{baseURL: strings.TrimSuffix(baseURL, "/v2") + "/v2", token: strings.TrimSpace(token), http: egress.TrustedClient()}
}

// HasToken reports whether actors can be started.
func (c *Client) HasToken() bool { return c.token != "" }

// call is one request to the API.
type call struct {
	method, path string
	query        url.Values
	body         []byte
	// once is for a call that must not happen twice: it is repeated only after a refusal.
	once bool
}

// refusal is an error status from Apify.
type refusal struct {
	Type       string `json:"type"`
	Message    string `json:"message"`
	status     int
	billable   bool
	retryAfter time.Duration
}

func (r *refusal) Error() string { return fmt.Sprintf("%d %s", r.status, r.Type) }

var errNotSent = errors.New("the request was not sent")

// didNothing reports that Apify refused a call or never got it.
func didNothing(err error) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && !refused.billable || errors.Is(err, errNotSent)
}

// data makes a call whose answer is {"data": …}.
func data[T any](ctx context.Context, c *Client, request call) (T, error) {
	var envelope struct {
		Data T `json:"data"`
	}
	body, err := c.do(ctx, request)
	if err == nil && json.Unmarshal(body, &envelope) != nil {
		err = errNotJSON
	}
	return envelope.Data, err
}

var errNotJSON = fault.New(fault.UpstreamFailed,
	"Apify answered with something other than its JSON, such as an HTML page. Try again later.")

func (c *Client) do(ctx context.Context, request call) ([]byte, error) {
	for attempt := 1; ; attempt++ {
		body, err := c.send(ctx, request)
		if err == nil {
			return body, nil
		}
		wait := pause.Backoff(attempt)
		again := !request.once && !fault.Is(err, fault.TooLarge) && !fault.Is(err, fault.RateLimited)
		if refused, ok := errors.AsType[*refusal](err); ok {
			wait = max(wait, refused.retryAfter)
			again = refused.status == http.StatusTooManyRequests || again && refused.status >= http.StatusInternalServerError
		}
		if !again || attempt == maxAttempts || wait > maxRetryAfter {
			return nil, c.explain(err)
		}
		if err := pause.For(ctx, wait); err != nil {
			return nil, err
		}
	}
}

func (c *Client) send(ctx context.Context, request call) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	outgoing, err := http.NewRequestWithContext(ctx, request.method, c.baseURL+request.path, bytes.NewReader(request.body))
	if err != nil {
		return nil, err
	}
	outgoing.URL.RawQuery = request.query.Encode()
	outgoing.Header.Set("User-Agent", version.UserAgent())
	if c.HasToken() {
		outgoing.Header.Set("Authorization", "Bearer "+c.token)
	}
	if request.body != nil {
		outgoing.Header.Set("Content-Type", "application/json")
	}
	incoming, err := outbound.Do(c.http, outgoing)
	if err != nil && !incoming.Billable() {
		return nil, fmt.Errorf("%w: %w", errNotSent, err)
	}
	body := incoming.Body
	if err != nil || incoming.Status/100 == 2 {
		return body, err
	}
	var answer struct {
		Error refusal `json:"error"`
	}
	_ = json.Unmarshal(body, &answer) // A gateway's HTML page leaves only the status.
	answer.Error.status = incoming.Status
	answer.Error.billable = incoming.Billable()
	answer.Error.retryAfter, _ = egress.RetryAfter(incoming.Header)
	return nil, &answer.Error
}

func (c *Client) explain(err error) error {
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	refused, ok := errors.AsType[*refusal](err)
	if !ok {
		return fault.New(fault.UpstreamFailed, "Apify did not answer. Try again later.").WithCause(err)
	}
	code := fault.UpstreamFailed
	remedy := "Ask the operator to check the Apify account and the tool's file."
	switch {
	case refused.Type == "invalid-input":
		code = fault.ValidationFailed
		remedy = "Correct the input."
	case refused.Type == belowMinimumCap:
		remedy = "Ask the operator to raise apify.min_cost_cap_usd in the tool's file."
	case refused.status == http.StatusUnauthorized:
		remedy = "Ask the operator to check TOOLBOOTH_APIFY_TOKEN."
	case refused.status == http.StatusTooManyRequests, refused.status >= http.StatusInternalServerError,
		strings.HasSuffix(refused.Type, "limit-exceeded"):
		remedy = "Try again later."
	}
	said := c.quote(cmp.Or(refused.Message, http.StatusText(refused.status)))
	return fault.New(code, "Apify answered %d: %s. %s", refused.status, said, remedy).WithCause(refused)
}

// quote makes Apify's or an actor's words fit for an error message.
func (c *Client) quote(text string) string {
	if c.HasToken() {
		text = strings.ReplaceAll(text, c.token, "[redacted]")
	}
	return strings.TrimSuffix(fmt.Sprintf("%.300s", strings.Join(strings.Fields(text), " ")), ".")
}

// actorPath writes owner/name as the API does.
func actorPath(actor string) string {
	return "/actors/" + url.PathEscape(strings.Replace(actor, "/", "~", 1))
}
