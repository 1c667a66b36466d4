package worker

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/toolbooth/toolbooth/internal/isolation/fair"
)

const (
	// reservedWorkers go only to accounts that have none, so on two cores an account has one of each size.
	reservedWorkers = 2
	idleTimeout     = 30 * time.Second
)

// On two cores, one account's two workers and the server fit in a gigabyte, with room for others' small jobs.
var (
	largeWorkers = newPool("jq filters, pages, documents and scripts", runtime.GOMAXPROCS(0), 400<<20, 128<<20)
	quickWorkers = newPool("checks of schemas and filters", runtime.GOMAXPROCS(0), 80<<20, 64<<20)
)

// pool is the workers of one size. It never has more processes than places.
type pool struct {
	places   *fair.Pool
	capacity int
	// memory is the most that a worker may have resident, and idleMemory the most that it may keep after a job.
	memory, idleMemory int64
	idleTimeout        time.Duration

	mutex sync.Mutex
	// idle has the last used at its end.
	idle []*process
	busy int
}

func newPool(jobs string, cores int, memory, idleMemory int64) *pool {
	perAccount := min(max(cores-1, 1), 6)
	capacity := int64(perAccount + reservedWorkers)
	places := fair.NewPool(fair.Limits{
		Name:       fmt.Sprintf("%d %s at once", capacity, jobs),
		Capacity:   capacity,
		Reserved:   reservedWorkers,
		MaxWait:    30 * time.Second * raceFactor,
		MaxWaiters: 1000,
	})
	return &pool{places: places, capacity: int(capacity), memory: memory, idleMemory: idleMemory, idleTimeout: idleTimeout}
}

func (p *pool) run(ctx context.Context, task job) (result, error) {
	release, err := p.places.Acquire(ctx, 1)
	if err != nil {
		return result{}, err
	}
	defer release()
	if ctx.Err() != nil {
		return result{}, context.Cause(ctx)
	}
	account := fair.Account(ctx)
	worker, err := p.take(account, task.input.session)
	defer p.markNotBusy()
	if err != nil {
		return result{}, err
	}
	crowded := worker.keepsState
	done, err := worker.runInSession(ctx, task)
	if crowded && errors.Is(err, errMemory) {
		// What sessions had left there counted against the job.
		if worker, err = start(p.memory); err != nil {
			return result{}, err
		}
		done, err = worker.runInSession(ctx, task)
	}
	p.putBack(worker, account)
	return done, err
}

// take prefers the worker that is furthest in the session, and then one that the account has used. It takes another's only when
// the pool has no room for a new one, so that an account whose jobs get workers killed does not take those that others have warmed up.
func (p *pool) take(account string, session *Session) (*process, error) {
	p.mutex.Lock()
	p.idle = slices.DeleteFunc(p.idle, (*process).ended)
	p.busy++
	place := session.furthest(p.idle)
	if place < 0 {
		place = slices.IndexFunc(p.idle, func(worker *process) bool { return worker.account == account })
	}
	if place < 0 && p.busy+len(p.idle) <= p.capacity {
		p.mutex.Unlock()
		return start(p.memory)
	}
	defer p.mutex.Unlock()
	place = max(place, 0) // The one that has been idle longest.
	worker := p.idle[place]
	worker.idleTimer.Stop()
	p.idle = slices.Delete(p.idle, place, place+1)
	return worker, nil
}

func (p *pool) markNotBusy() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.busy--
}

// putBack replaces a worker that was killed or has grown, so that the next job finds one started.
func (p *pool) putBack(worker *process, account string) {
	if worker.ended() || worker.used.resident > p.idleMemory*raceFactor {
		worker.stop()
		replacement, err := start(p.memory)
		if err != nil {
			return // The next job tries again, and reports it.
		}
		worker = replacement
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	worker.account = account
	worker.idleTimer = time.AfterFunc(p.idleTimeout, func() { p.retire(worker) })
	p.idle = append(p.idle, worker)
}

func (p *pool) retire(worker *process) {
	p.mutex.Lock()
	place := slices.Index(p.idle, worker)
	if place >= 0 {
		p.idle = slices.Delete(p.idle, place, place+1)
	}
	p.mutex.Unlock()
	if place >= 0 {
		worker.stop()
	}
}
