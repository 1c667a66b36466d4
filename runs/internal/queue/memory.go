package queue

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/google/uuid"
)

// HandoffBacklog bounds the admissions that nobody has consumed. Beyond it the sweeper starts the runs instead.
const HandoffBacklog = 10_000

// Memory plays Redis's part for a single process.
type Memory struct {
	mutex    sync.Mutex
	built    bool
	accounts map[uuid.UUID]*memoryAccount
	handoffs chan Ticket
}

type memoryAccount struct {
	cap     int
	slots   map[uuid.UUID]bool
	waiting []place
	rounds  map[uuid.UUID]int
}

type place struct {
	round int
	run   uuid.UUID
}

// NewMemory returns a queue that is not yet built.
func NewMemory() *Memory {
	return &Memory{accounts: map[uuid.UUID]*memoryAccount{}, handoffs: make(chan Ticket, HandoffBacklog)}
}

func (a *memoryAccount) hasRoom() bool { return a.cap == 0 || len(a.slots) < a.cap }

func (a *memoryAccount) placeOf(run uuid.UUID) int {
	return slices.IndexFunc(a.waiting, func(p place) bool { return p.run == run })
}

func (a *memoryAccount) dropPlace(run uuid.UUID) {
	if i := a.placeOf(run); i >= 0 {
		a.waiting = slices.Delete(a.waiting, i, i+1)
	}
}

func (a *memoryAccount) slotFirst() uuid.UUID {
	run := a.waiting[0].run
	a.waiting = a.waiting[1:]
	a.slots[run] = true
	return run
}

// change edits one account, then admits as many as fit and forgets an idle account.
func (m *Memory) change(id uuid.UUID, edit func(*memoryAccount)) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	account := m.accounts[id]
	if account == nil {
		account = &memoryAccount{slots: map[uuid.UUID]bool{}, rounds: map[uuid.UUID]int{}}
		m.accounts[id] = account
	}
	edit(account)
	for m.built && len(account.waiting) > 0 && account.hasRoom() {
		select {
		case m.handoffs <- Ticket{Account: id, Run: account.slotFirst()}:
		default:
		}
	}
	if len(account.waiting) == 0 {
		clear(account.rounds)
		if len(account.slots) == 0 {
			delete(m.accounts, id)
		}
	}
}

// Try implements Queue.
func (m *Memory) Try(_ context.Context, ticket Ticket) (taken bool, _ error) {
	m.change(ticket.Account, func(a *memoryAccount) {
		a.cap = ticket.Slots
		taken = m.built && len(a.waiting) == 0 && a.hasRoom()
		if taken {
			a.slots[ticket.Run] = true
		}
	})
	return taken, nil
}

// Offer implements Queue.
func (m *Memory) Offer(_ context.Context, ticket Ticket) error {
	m.change(ticket.Account, func(a *memoryAccount) {
		a.cap = ticket.Slots
		if a.slots[ticket.Run] || a.placeOf(ticket.Run) >= 0 {
			return
		}
		next := place{round: a.rounds[ticket.Key] + 1, run: ticket.Run}
		if len(a.waiting) > 0 {
			next.round = max(next.round, a.waiting[0].round)
		}
		a.rounds[ticket.Key] = next.round
		i, _ := slices.BinarySearchFunc(a.waiting, next, func(x, y place) int {
			return cmp.Or(cmp.Compare(x.round, y.round), bytes.Compare(x.run[:], y.run[:]))
		})
		a.waiting = slices.Insert(a.waiting, i, next)
	})
	return nil
}

// Occupy implements Queue.
func (m *Memory) Occupy(_ context.Context, ticket Ticket) error {
	m.change(ticket.Account, func(a *memoryAccount) {
		a.cap = ticket.Slots
		a.slots[ticket.Run] = true
		a.dropPlace(ticket.Run)
	})
	return nil
}

// Leave implements Queue.
func (m *Memory) Leave(_ context.Context, account, run uuid.UUID) error {
	m.change(account, func(a *memoryAccount) {
		delete(a.slots, run)
		a.dropPlace(run)
	})
	return nil
}

// Pass implements Queue.
func (m *Memory) Pass(_ context.Context, account, run uuid.UUID) (next uuid.UUID, _ error) {
	m.change(account, func(a *memoryAccount) {
		if m.built && a.slots[run] && len(a.waiting) > 0 && len(a.slots) <= a.cap {
			delete(a.slots, run)
			next = a.slotFirst()
		}
	})
	return next, nil
}

// Open implements Queue.
func (m *Memory) Open(context.Context) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.built = true
	return nil
}

// Snapshot implements Queue.
func (m *Memory) Snapshot(context.Context) (Snapshot, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	snapshot := EmptySnapshot()
	snapshot.Built = m.built
	for id, account := range m.accounts {
		for run := range account.slots {
			snapshot.Slotted[run] = id
		}
		for _, waiting := range account.waiting {
			snapshot.Waiting[waiting.run] = id
		}
	}
	return snapshot, nil
}

// Consume implements Queue.
func (m *Memory) Consume(ctx context.Context, admitted func(account, run uuid.UUID)) {
	for {
		select {
		case <-ctx.Done():
			return
		case ticket := <-m.handoffs:
			admitted(ticket.Account, ticket.Run)
		}
	}
}
