// Package queue keeps each account's slots and the runs that wait for one. It is disposable:
// PostgreSQL knows every open run, and the sweeper makes the queue agree with it.
//
// Keys take turns. Each waiting run gets a round: one after its key's last, but never before
// the round now being served. The lowest round goes first, and within it the oldest run.
package queue

import (
	"context"

	"github.com/google/uuid"
)

// Ticket is one run's claim on its account's slots.
type Ticket struct {
	Account uuid.UUID
	Key     uuid.UUID
	Run     uuid.UUID
	// Slots is the account's cap. Zero means none.
	Slots int
}

// Snapshot is what the queue believes.
type Snapshot struct {
	// Built is false after a loss of data. Nothing is admitted until Open.
	Built bool
	// Slotted and Waiting give the account of each run.
	Slotted map[uuid.UUID]uuid.UUID
	Waiting map[uuid.UUID]uuid.UUID
}

// Queue is safe for concurrent use, and every change can be repeated.
type Queue interface {
	// Try takes a slot if one is free and no run waits for it.
	Try(ctx context.Context, ticket Ticket) (bool, error)
	// Offer puts the run in the queue unless it has a place or a slot, and admits as many as fit.
	Offer(ctx context.Context, ticket Ticket) error
	// Occupy records the slot of a run that is in progress, free or not.
	Occupy(ctx context.Context, ticket Ticket) error
	// Leave gives up the run's slot or place, and admits as many as fit.
	Leave(ctx context.Context, account, run uuid.UUID) error
	// Pass gives the run's slot to the first that waits, and returns that one instead of admitting it through Consume.
	// If none waits, or the account is over its cap, it changes nothing and returns uuid.Nil.
	Pass(ctx context.Context, account, run uuid.UUID) (uuid.UUID, error)
	// Open declares the queue rebuilt.
	Open(ctx context.Context) error
	Snapshot(ctx context.Context) (Snapshot, error)
	// Consume calls admitted with runs that were given a slot, on one node each, until ctx ends.
	Consume(ctx context.Context, admitted func(account, run uuid.UUID))
}

// EmptySnapshot is that of a built queue with no runs.
func EmptySnapshot() Snapshot {
	return Snapshot{Built: true, Slotted: map[uuid.UUID]uuid.UUID{}, Waiting: map[uuid.UUID]uuid.UUID{}}
}
