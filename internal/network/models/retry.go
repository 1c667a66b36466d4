package models

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/network/egress"
)

const (
	maxRetries    = 2
	firstBackoff  = 500 * time.Millisecond
	maxRetryAfter = 2 * time.Minute
)

// Retry repeats a failed attempt as the providers' own SDKs do: twice at most, after a broken connection
// or HTTP 408, 409, 429 or 5xx, and obeying X-Should-Retry, Retry-After-Ms and Retry-After.
func Retry(ctx context.Context, attempt func() error) error {
	for retries := 0; ; retries++ {
		err := attempt()
		if retries == maxRetries || ctx.Err() != nil || !retryable(err) {
			return err
		}
		delay := retryDelay(err, retries)
		if delay > maxRetryAfter {
			return err
		}
		if pause.For(ctx, delay) != nil {
			return err
		}
	}
}

func retryable(err error) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	if !ok {
		_, broken := errors.AsType[*connectionError](err)
		return broken
	}
	if advice, err := strconv.ParseBool(refusal.Header.Get("X-Should-Retry")); err == nil {
		return advice
	}
	switch refusal.Status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		return true
	}
	return refusal.Status >= http.StatusInternalServerError
}

func retryDelay(err error, retries int) time.Duration {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		if delay, stated := refusal.RetryAfter(); stated {
			return delay
		}
	}
	backoff := firstBackoff << retries
	return backoff - rand.N(backoff/4)
}

// RetryAfter is how long the provider asked us to wait, if it said. Both providers may send fractions.
func (r *Refusal) RetryAfter() (time.Duration, bool) {
	if delay, err := time.ParseDuration(r.Header.Get("Retry-After-Ms") + "ms"); err == nil && delay >= 0 {
		return delay, true
	}
	if delay, err := time.ParseDuration(r.Header.Get("Retry-After") + "s"); err == nil && delay >= 0 {
		return delay, true
	}
	return egress.RetryAfter(r.Header)
}
