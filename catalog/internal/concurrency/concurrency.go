// Package concurrency bounds how many runs use one service at once, over all nodes and accounts.
package concurrency

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
	"github.com/toolbooth/toolbooth/runs"
)

const (
	pollInterval = time.Second
	// Past this many waiting runs, only an account that has none waiting may add one.
	maxWaiting = 100
)

// Limit makes a tool's runs wait for a place at its service. A run keeps its place until it is settled, on whichever node.
type Limit struct {
	runs.Executor
	Pool    *pgxpool.Pool
	Service string
	Places  int
	// Timeout is the tool's. A run waits for at most half of it, and then has all of it for its work.
	Timeout time.Duration
}

// claim is a run that has a place or waits for one.
type claim struct {
	Run, Account uuid.UUID
	Granted      bool
}

// Execute does the tool's work once the run has a place.
func (l *Limit) Execute(ctx context.Context, job runs.Job) error {
	own := claim{Run: job.RunID(), Account: job.Owner().AccountID}
	giveUp := time.Now().Add(l.Timeout / 2)
	for waited := false; ; waited = true {
		granted, err := l.ask(ctx, own)
		if err != nil && !fault.Is(postgres.Explain(err), fault.Unavailable) {
			return err
		}
		if granted {
			return l.work(ctx, job, waited)
		}
		if time.Now().After(giveUp) {
			return l.busy()
		}
		if err := pause.For(ctx, pollInterval); err != nil {
			return err
		}
	}
}

func (l *Limit) work(ctx context.Context, job runs.Job, waited bool) error {
	if extendable, ok := job.(interface{ Extend(time.Duration) error }); ok && waited {
		if err := extendable.Extend(l.Timeout); err != nil {
			return err
		}
	}
	return l.Executor.Execute(ctx, job)
}

func (l *Limit) busy() error {
	return fault.New(fault.RateLimited, "This tool's service takes %d runs at once from this server, and no place came free. "+
		"Nothing was charged; try again in a minute.", l.Places).WithRetryAfter(time.Minute)
}

// ask joins the queue if the run is not in it, and takes a place if it is the run's turn.
func (l *Limit) ask(ctx context.Context, own claim) (granted bool, err error) {
	err = postgres.Transact(ctx, l.Pool, func(db postgres.DB) error {
		claims, err := l.join(ctx, db, own)
		if err != nil {
			return err
		}
		own.Granted = true
		if granted = slices.Contains(claims, own); granted {
			return nil // An earlier attempt got it.
		}
		if granted = slices.Contains(grant(claims, l.Places), own); !granted {
			return nil
		}
		// The account's other runs go to the back, so that accounts take turns.
		_, err = db.Exec(ctx, `
			UPDATE tool_places SET granted = (run_id = $3), turn = statement_timestamp()
			WHERE service = $1 AND account_id = $2 AND NOT granted`, l.Service, own.Account, own.Run)
		return err
	})
	return granted && err == nil, err
}

// join locks the service and returns its claims, in the order of their turns.
func (l *Limit) join(ctx context.Context, db postgres.DB, own claim) ([]claim, error) {
	if err := postgres.LockUntilCommit(ctx, db, "tool_places:"+l.Service); err != nil {
		return nil, err
	}
	// A run that lost its node keeps a place that it had, since its work may go on at the service. It waits no more.
	_, err := db.Exec(ctx, `
		DELETE FROM tool_places p WHERE service = $1
		AND NOT EXISTS (SELECT FROM open_runs r WHERE r.id = p.run_id AND (p.granted OR r.status = 'running'))`, l.Service)
	if err != nil {
		return nil, err
	}
	claims, err := postgres.Select(ctx, db, pgx.RowToStructByPos[claim],
		`SELECT run_id, account_id, granted FROM tool_places WHERE service = $1 ORDER BY turn, run_id`, l.Service)
	if err != nil || slices.ContainsFunc(claims, func(c claim) bool { return c.Run == own.Run }) {
		return claims, err
	}
	accountWaits := slices.ContainsFunc(claims, func(c claim) bool { return c.Account == own.Account && !c.Granted })
	if accountWaits && len(claims) >= l.Places+maxWaiting {
		return nil, l.busy()
	}
	_, err = db.Exec(ctx, `
		INSERT INTO tool_places (run_id, service, account_id) VALUES ($1, $2, $3)
		ON CONFLICT (run_id) DO UPDATE SET service = $2, granted = false`, own.Run, l.Service, own.Account)
	return append(claims, own), err
}

// grant hands out the free places: each to the account that has fewest, and the last only to one that has none.
func grant(claims []claim, places int) []claim {
	held := map[uuid.UUID]int{}
	for _, c := range claims {
		if c.Granted {
			held[c.Account]++
			places--
		}
	}
	for ; places > 0; places-- {
		var next *claim
		for i, c := range claims {
			if !c.Granted && (next == nil || held[c.Account] < held[next.Account]) {
				next = &claims[i]
			}
		}
		if next == nil || places == 1 && held[next.Account] > 0 {
			break
		}
		next.Granted = true
		held[next.Account]++
	}
	return claims
}
