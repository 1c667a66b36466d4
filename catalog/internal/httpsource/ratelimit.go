package httpsource

import (
	"cmp"
	"context"
	"time"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/isolation/fair"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
)

// queueFor returns the queue in which accounts take turns at the service's rate limit.
func (e *Environment) queueFor(service string) *fair.Pool {
	queue, _ := e.queues.LoadOrStore(service, fair.NewPool(fair.Limits{
		Name:       "requests to this tool's service",
		Capacity:   1,
		MaxWait:    maxWait,
		MaxWaiters: 1000,
	}))
	return queue.(*fair.Pool)
}

// awaitTurn keeps to the service's rate limit, which all accounts and nodes share.
func (s *Source) awaitTurn(ctx context.Context, host string) error {
	limit := s.spec.RateLimit
	if limit == nil || s.env.Limiter == nil {
		return nil
	}
	key := "upstream:" + cmp.Or(limit.Group, host)
	// A full bucket and its refill together must not pass the limit in any one period.
	burst := (limit.Requests + 1) / 2
	interval := time.Duration(limit.Per) / time.Duration(limit.Requests-burst+1)
	refill := interval * time.Duration(burst)
	started := time.Now()
	// Taking turns is no help when the next request is further off than a run waits. An account then gets half.
	if interval > maxWait && burst > 1 {
		wait, err := s.env.Limiter.Allow(ctx, key+":"+fair.Account(ctx), burst/2, refill)
		if err != nil {
			return err
		}
		if wait > 0 {
			return s.usedUp(host, "this account's half of them is", wait)
		}
	}
	release, err := s.queue.Acquire(ctx, 1)
	if err != nil {
		return err
	}
	defer release()
	for {
		wait, err := s.env.Limiter.Allow(ctx, key, burst, refill)
		if err != nil || wait <= 0 {
			return err
		}
		if time.Since(started) > maxWait || !worthWaiting(ctx, wait) {
			return s.usedUp(host, "they are", wait)
		}
		if err := pause.For(ctx, wait); err != nil {
			return err
		}
	}
}

func (s *Source) usedUp(host, what string, wait time.Duration) error {
	limit := s.spec.RateLimit
	return fault.New(fault.RateLimited, "%s takes %d requests in %s from this server, and %s used up. Try again in %s.",
		host, limit.Requests, time.Duration(limit.Per), what, roundUp(wait)).WithRetryAfter(wait)
}
