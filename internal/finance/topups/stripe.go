package topups

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/toolbooth/toolbooth/internal/api/version"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/network/egress"
)

const (
	stripeVersion       = "2026-05-27.dahlia"
	stripeAttempts      = 3
	stripeBackoff       = 500 * time.Millisecond
	maxStripeReplyBytes = 1 << 20
)

// stripeClient makes the one kind of request that top-ups need.
type stripeClient struct {
	baseURL string
	key     string
	http    *http.Client
}

func newStripeClient(settings Settings) stripeClient {
	baseURL := strings.TrimSuffix(cmp.Or(settings.BaseURL, "https://api.stripe.com"), "/")
	return stripeClient{baseURL: strings.TrimSuffix(baseURL, "/v1"), key: settings.APIKey, http: egress.TrustedClient()}
}

// stripeError is Stripe's error reply.
type stripeError struct {
	status int
	header http.Header
	Detail struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
}

func (e *stripeError) Error() string {
	return fmt.Sprintf("Stripe answered HTTP %d to request %s: %s", e.status, e.header.Get("Request-Id"), e.Detail.Message)
}

func (e *stripeError) retryable() bool {
	if advice, err := strconv.ParseBool(e.header.Get("Stripe-Should-Retry")); err == nil {
		return advice
	}
	return e.Detail.Code == "lock_timeout" || e.status == http.StatusConflict || e.status >= http.StatusInternalServerError
}

// post may send the form several times. The idempotency key makes Stripe act on it once.
func (c stripeClient) post(ctx context.Context, path, idempotencyKey string, form url.Values, reply any) error {
	for attempt := 1; ; attempt++ {
		err := c.send(ctx, path, idempotencyKey, form, reply)
		refusal, refused := errors.AsType[*stripeError](err)
		if err == nil || attempt == stripeAttempts || refused && !refusal.retryable() {
			return err
		}
		if pause.For(ctx, time.Duration(attempt)*stripeBackoff-rand.N(stripeBackoff/4)) != nil {
			return err
		}
	}
}

func (c stripeClient) send(ctx context.Context, path, idempotencyKey string, form url.Values, reply any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.baseURL+path, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.key)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Idempotency-Key", idempotencyKey)
	request.Header.Set("Stripe-Version", stripeVersion)
	request.Header.Set("User-Agent", version.UserAgent())
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body := json.NewDecoder(io.LimitReader(response.Body, maxStripeReplyBytes))
	if response.StatusCode < http.StatusMultipleChoices {
		return body.Decode(reply)
	}
	refusal := &stripeError{status: response.StatusCode, header: response.Header}
	_ = body.Decode(refusal) // A proxy's error page is not JSON, and then the status says all that is known.
	return refusal
}
