package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/isolation/fair"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
)

// MaxOpenRuns bounds an account's started runs, with a browser or waiting for one.
const MaxOpenRuns = 100

const (
	maxBrowserWait    = 30 * time.Minute
	admissionInterval = time.Second
)

// NewBrowsers returns the pool of a node that may have that many browsers open.
func NewBrowsers(capacity int) *fair.Pool {
	return fair.NewPool(fair.Limits{
		Name:       fmt.Sprintf("%d open browsers", capacity),
		Capacity:   int64(capacity),
		MaxWait:    maxBrowserWait,
		MaxWaiters: MaxOpenRuns,
	})
}

// admit waits until the account may open another browser, on any node, and then until this node has room for it.
// The run counts against its account until it ends, and against the node until release.
func (r *run) admit(ctx context.Context) (release func(), err error) {
	admitted, err := r.Store.Admit(ctx, r.job.RunID(), r.job.Owner(), r.PerAccount)
	if err != nil {
		return nil, err
	}
	if admitted {
		withoutWaiting, cancel := context.WithCancel(ctx)
		cancel()
		if release, err := r.Browsers.Acquire(withoutWaiting, 1); err == nil {
			return release, nil
		}
	}
	// Waiting in a run slot could starve the runs that have the browsers, which need a slot to go on.
	err = r.job.Pause(maxBrowserWait, func(waiting context.Context) (err error) {
		for !admitted {
			if err := pause.For(waiting, admissionInterval); err != nil {
				return err
			}
			admitted, _ = r.Store.Admit(waiting, r.job.RunID(), r.job.Owner(), r.PerAccount) // Tried again in a moment.
		}
		waiting, end := fair.Begin(waiting, fair.Account(ctx))
		defer end()
		release, err = r.Browsers.Acquire(waiting, 1)
		return err
	})
	if err != nil && release != nil {
		release()
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fault.New(fault.Unavailable, "No browser became free in %.0f minutes. Nothing was charged. "+
			"Finish or cancel other browser runs, then start again.", maxBrowserWait.Minutes())
	}
	return release, err
}
