// Package runs is the one path for work that can cost money: it holds the price, waits for a slot,
// executes, stores the results and settles. docs/architecture.md explains the design.
package runs

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/store/bus"
	"github.com/toolbooth/toolbooth/internal/store/redisclient"
	"github.com/toolbooth/toolbooth/runs/internal/queue"
)

// Options are what a Service is made from.
type Options struct {
	Pool *pgxpool.Pool
	// Direct reaches the same database, if Pool goes through a pooler. The lease and the ledger's writer need whole sessions.
	Direct *pgxpool.Config
	// Redis is nil for a single process, which then has the database to itself.
	Redis redis.UniversalClient
	// Bus is the process's own, if it has one. Leave it nil.
	Bus *bus.Bus
	// Lease is how long a silent node keeps its runs. Too short, and a busy node loses them. Zero means 30 s.
	Lease time.Duration
	// Resolve finds the tool of a run that waited in the queue or whose node died.
	Resolve func(ctx context.Context, owner Owner, toolID string) (*Tool, error)
	// OnEnd, if set, sees each run that this node settles. It must not block.
	OnEnd func(*Run)
	// Allowance bounds what each account may use without being charged. Zero means no bound.
	Allowance billing.Allowance
	// Retention is how long inputs and results are kept after their run, unless its account chose less. Zero means 7 days.
	Retention time.Duration
}

// Service is one node's part in running things.
type Service struct {
	node    uuid.UUID
	pool    *pgxpool.Pool
	queue   queue.Queue
	writer  *writer
	lease   *lease
	signals *signals
	refused refusedRuns
	resolve func(context.Context, Owner, string) (*Tool, error)
	onEnd   func(*Run)

	retention   time.Duration
	attachments attachments

	mutex sync.Mutex
	jobs  map[uuid.UUID]*job
	// admitting counts the submissions and starts of each run, which may own it before it has a job.
	admitting map[uuid.UUID]int
	draining  bool
	// working counts submissions, starts and jobs: all that Drain waits for.
	working sync.WaitGroup
	drained chan struct{}

	stopConsuming context.CancelFunc
	stop          context.CancelFunc
	closeBus      func()
	background    sync.WaitGroup
}

// New joins the service as a node. It takes no work from the queue until Start.
func New(ctx context.Context, options Options) (*Service, error) {
	s := &Service{
		node:          ids.New(),
		pool:          options.Pool,
		queue:         queue.NewMemory(),
		resolve:       options.Resolve,
		retention:     cmp.Or(options.Retention, defaultRetention),
		onEnd:         options.OnEnd,
		jobs:          map[uuid.UUID]*job{},
		admitting:     map[uuid.UUID]int{},
		drained:       make(chan struct{}),
		stopConsuming: func() {},
		stop:          func() {},
		closeBus:      func() {},
	}
	s.signals = &signals{
		node: s.node, onCancel: s.cancelLocal, onRefuse: s.refused.add, onSlot: s.startIfAttached,
		outgoing: make(chan signal, signalBacklog), watchers: map[uuid.UUID][]chan struct{}{},
	}
	shared := options.Redis != nil
	direct := cmp.Or(options.Direct, options.Pool.Config())
	var err error
	if s.lease, err = takeLease(ctx, direct.ConnConfig, s.node, cmp.Or(options.Lease, defaultLease), shared); err != nil {
		return nil, err
	}
	if s.writer, err = newWriter(ctx, direct, options.Pool, s.node, options.Allowance); err != nil {
		s.lease.release()
		return nil, err
	}
	if shared {
		s.queue = redisQueue{options.Redis}
		s.signals.bus = options.Bus
		if options.Bus == nil {
			s.signals.bus = redisclient.NewBus(options.Redis)
			s.closeBus = s.signals.bus.Close
		}
	}
	return s, nil
}

// Start recovers what an earlier process left and begins to take work.
func (s *Service) Start(ctx context.Context) error {
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	if err := s.signals.connect(ctx, &s.background); err != nil {
		return err
	}
	sweeper := &sweeper{Service: s}
	if err := sweeper.sweep(ctx); err != nil {
		return err
	}
	var consuming context.Context
	consuming, s.stopConsuming = context.WithCancel(ctx)
	// Not waited for: a blocked read of Redis may outlast Close, and dispatch refuses work by then.
	go s.queue.Consume(consuming, s.dispatch)
	s.repeat(ctx, "renew the lease", s.lease.heartbeat, s.lease.renew)
	s.repeat(ctx, "sweep", min(sweepInterval, s.lease.heartbeat), sweeper.sweep)
	s.repeat(ctx, "re-read awaited runs", rereadInterval, s.wakeEnded)
	s.repeat(ctx, "vacuum open runs", time.Second, s.writer.vacuum)
	s.repeat(ctx, "write to the database", time.Second, func(ctx context.Context) error { return s.writer.health.probe(ctx, s.pool) })
	s.repeat(ctx, "delete what has expired", expiryInterval, s.deleteExpired)
	return nil
}

// repeat runs a task at intervals, and logs once for each series of failures.
func (s *Service) repeat(ctx context.Context, name string, interval time.Duration, task func(context.Context) error) {
	s.background.Go(func() {
		failing := false
		for pause.For(ctx, interval) == nil {
			err := task(ctx)
			if err != nil && !failing && ctx.Err() == nil {
				slog.Warn("cannot "+name+"; will keep trying", "error", fault.Cause(err))
			}
			failing = err != nil
		}
	})
}

// beginAdmission counts a run that is about to be submitted or started here, unless the node is stopping.
func (s *Service) beginAdmission(run uuid.UUID) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.draining {
		s.working.Add(1)
		s.admitting[run]++
	}
	return !s.draining
}

func (s *Service) isDraining() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.draining
}

func (s *Service) endAdmission(run uuid.UUID) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.admitting[run]--
	if s.admitting[run] == 0 {
		delete(s.admitting, run)
	}
	s.working.Done()
}

func (s *Service) isAdmitting(run uuid.UUID) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.admitting[run] > 0
}

// isWorkingOn reports whether this node is working on the attempt, or may be about to.
func (s *Service) isWorkingOn(run *openRun) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	j := s.jobs[run.id]
	return s.admitting[run.id] > 0 || j != nil && j.run.attempt >= run.attempt
}

func (s *Service) localJobs() []*job {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Collect(maps.Values(s.jobs))
}

// Drain takes no more work and lets runs in progress finish. Those that outlast ctx are handed
// over, and runs that wait for a person are ended. Then it sends remaining waiters away.
func (s *Service) Drain(ctx context.Context) {
	s.stopConsuming()
	s.mutex.Lock()
	again := s.draining
	s.draining = true
	s.mutex.Unlock()
	if again {
		return
	}
	defer close(s.drained)
	s.releaseAttached(ctx)

	idle := make(chan struct{})
	go func() {
		s.working.Wait()
		close(idle)
	}()
	for {
		for _, j := range s.localJobs() {
			if ctx.Err() != nil || j.run.isParent() { // A parent could submit nothing more here.
				j.handOver()
			} else if j.paused.Load() {
				j.cancel(errStopping)
			}
		}
		if ctx.Err() != nil {
			return
		}
		select {
		case <-idle:
			return
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Close leaves the service. Any run that this node still has is recovered at once by the next sweep, anywhere.
func (s *Service) Close() {
	s.stop()
	s.background.Wait()
	s.lease.release()
	s.writer.pool.Close()
	s.closeBus()
}
