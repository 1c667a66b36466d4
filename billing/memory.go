package billing

import (
	"sync"
	"time"

	"github.com/google/uuid"
)

const maxRememberedBudgets = 50_000

// Memory has budgets as this process last committed them, for an optimistic commit: one that skips the round trip
// that locks and reads them. Others may add to their totals meanwhile. The commit fails if that would change
// what was decided, or if a budget has been revised. The zero value is ready.
type Memory struct {
	mutex   sync.Mutex
	budgets map[uuid.UUID]*budget
}

// Recall is Lock without the read. It returns nil when a budget is not remembered, when another writer
// keeps revising it, or when a provider has a cap.
func (m *Memory) Recall(now time.Time, ids []uuid.UUID, providers ...string) *Book {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	book := newBook(now)
	book.recalled = true
	for _, id := range ids {
		remembered := m.budgets[id]
		if remembered == nil || remembered.contested {
			return nil
		}
		book.add(new(*remembered))
	}
	for _, provider := range providers {
		if provider == "" {
			continue
		}
		id := providerID(provider)
		if m.budgets[id] != nil {
			return nil
		}
		book.uncapped = append(book.uncapped, id)
	}
	return book
}

// Compare takes a book that has just been locked and read, and notes which of its rows another writer has revised.
// Those are locked until a read finds them as they were left.
func (m *Memory) Compare(read *Book) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for id, actual := range read.budgets {
		remembered := m.budgets[id]
		actual.contested = remembered != nil && remembered.revision != actual.revision
	}
	for provider, capped := range read.providers {
		if capped == nil {
			delete(m.budgets, providerID(provider))
		}
	}
}

// Keep remembers a book whose transaction has committed. The book must not be used afterwards.
func (m *Memory) Keep(committed *Book) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.budgets == nil || len(m.budgets) >= maxRememberedBudgets {
		m.budgets = map[uuid.UUID]*budget{}
	}
	for id, kept := range committed.budgets {
		kept.pending = pending{}
		// Commits in flight together may be answered in either order.
		if remembered := m.budgets[id]; remembered == nil || remembered.revision <= kept.revision || !committed.recalled {
			m.budgets[id] = kept
		}
	}
}

// Forget is for when the database may have been replaced, and its revisions with it.
func (m *Memory) Forget() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.budgets = nil
}
