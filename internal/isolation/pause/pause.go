// Package pause waits, for no longer than a context lasts.
package pause

import (
	"context"
	"math/rand/v2"
	"time"
)

// For returns the context's cause if it ends first.
func For(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Backoff is half a second to a second after the first attempt, and doubles up to sixteen times that.
func Backoff(attempt int) time.Duration {
	return (time.Second/2 + rand.N(time.Second/2)) << min(attempt-1, 4)
}
