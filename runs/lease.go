package runs

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/isolation/pause"
)

const (
	defaultLease = 30 * time.Second
	// nodesLock is the advisory lock that nodes on Redis share and a lone process takes for itself.
	nodesLock = 0x746f6f6c626f6f74
	// The session of a process that was just killed takes a moment to go.
	lockTimeout  = 2 * time.Second
	renewTimeout = 3 * time.Second
)

var errDatabaseInUse = errors.New("another Toolbooth process is using this database; " +
	"stop it, or give every process the same TOOLBOOTH_REDIS_URL")

// stoppedNode is given the runs that a node leaves when it stops in good order, so that this does not count as its death.
var stoppedNode = uuid.Max

// lease is this node's claim on its runs: one row, renewed over a connection of its own.
type lease struct {
	config    *pgx.ConnConfig
	conn      *pgx.Conn
	node      uuid.UUID
	length    time.Duration
	heartbeat time.Duration
	shared    bool
	// renewals is nil while they fail.
	renewals atomic.Pointer[renewals]
}

// renewals is a series with no failure and no lapse in it.
type renewals struct{ first, last time.Time }

func takeLease(ctx context.Context, config *pgx.ConnConfig, node uuid.UUID, length time.Duration, shared bool) (*lease, error) {
	l := &lease{config: config, node: node, length: length, heartbeat: min(length/3, time.Second), shared: shared}
	err := l.renew(ctx)
	giveUp := time.Now().Add(lockTimeout)
	for errors.Is(err, errDatabaseInUse) && time.Now().Before(giveUp) && pause.For(ctx, 100*time.Millisecond) == nil {
		err = l.renew(ctx)
	}
	if err != nil {
		return nil, err
	}
	if !shared {
		// Nobody else is alive, so their runs need not wait for a lease to pass.
		if _, err := l.conn.Exec(ctx, `DELETE FROM nodes WHERE id <> $1`, node); err != nil {
			l.release()
			return nil, err
		}
	}
	return l, nil
}

func (l *lease) renew(ctx context.Context) error {
	// Not cancelled with ctx: that would break the connection that release needs.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewTimeout)
	defer cancel()
	err := l.connect(ctx)
	if err == nil {
		_, err = l.conn.Exec(ctx, `
			INSERT INTO nodes (id, expires_at) VALUES ($1, now() + $2) ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at`,
			l.node, interval(l.length))
	}
	if err != nil {
		l.renewals.Store(nil)
		l.disconnect(ctx)
		return err
	}
	// Round(0) compares by the wall clock, which unlike the monotonic one moves while a machine sleeps.
	now := time.Now().Round(0)
	renewed := renewals{first: now, last: now}
	if before := l.renewals.Load(); before != nil && now.Sub(before.last) < l.length {
		renewed.first = before.first
	}
	l.renewals.Store(&renewed)
	return nil
}

func (l *lease) connect(ctx context.Context) (err error) {
	if l.conn != nil {
		return nil
	}
	if l.conn, err = pgx.ConnectConfig(ctx, l.config); err != nil {
		return err
	}
	var locked bool
	err = l.conn.QueryRow(ctx, `SELECT CASE WHEN $2 THEN pg_try_advisory_lock_shared($1) ELSE pg_try_advisory_lock($1) END`,
		int64(nodesLock), l.shared).Scan(&locked)
	if err == nil && !locked {
		return errDatabaseInUse
	}
	return err
}

func (l *lease) disconnect(ctx context.Context) {
	if l.conn != nil {
		_ = l.conn.Close(ctx)
		l.conn = nil
	}
}

// stable reports whether the database, or this node, has been back long enough for every live node to
// have renewed its lease and settled what it finished. Until then, a lapsed lease proves nothing.
func (l *lease) stable() bool {
	series := l.renewals.Load()
	return series != nil && time.Since(series.last) < l.length && series.last.Sub(series.first) >= 4*l.heartbeat
}

func (l *lease) release() {
	ctx, cancel := context.WithTimeout(context.Background(), renewTimeout)
	defer cancel()
	if l.conn != nil {
		_, _ = l.conn.Exec(ctx, `
			WITH left_over AS (UPDATE open_runs SET node_id = $2 WHERE node_id = $1) DELETE FROM nodes WHERE id = $1`,
			l.node, stoppedNode)
	}
	l.disconnect(ctx)
}
