package billing

import (
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/store/outbox"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// Chain is the budgets that a key's spend counts against: its account first, itself last.
type Chain []uuid.UUID

func (c Chain) account() uuid.UUID { return c[0] }

func (c Chain) key() uuid.UUID { return c[len(c)-1] }

// Book decides many holds and settlements in memory, between one locking read and one write.
type Book struct {
	// Allowance applies to every account. Set it before the first hold or settlement.
	Allowance Allowance

	now     time.Time
	budgets map[uuid.UUID]*budget
	// providers has nil for a provider without a cap.
	providers map[string]*budget
	// recalled is set when the budgets came from Memory, so that their totals may be out of date.
	recalled bool
	refused  bool
	// uncapped has the providers' budgets that a recalled book assumes not to exist.
	uncapped  []uuid.UUID
	entries   []*Entry
	days      map[spendDay]*spendTotal
	approvals []Approval
	events    []outbox.Event
}

func newBook(now time.Time) *Book {
	return &Book{
		now: now.UTC().Truncate(time.Microsecond), budgets: map[uuid.UUID]*budget{},
		providers: map[string]*budget{}, days: map[spendDay]*spendTotal{},
	}
}

func (b *Book) add(each *budget) {
	each.pending = pending{before: totals{
		holds: each.holds, entries: each.entries, balance: each.balance, spent: each.spent.total, held: each.held.total,
	}}
	b.budgets[each.id] = each
}

// Lock queues the read that locks the budgets, in one order for everybody so that none deadlocks.
// Name the providers of the runs to be held or settled, so that their caps are locked too.
// The book is ready once the batch has been sent in a transaction.
func Lock(batch *pgx.Batch, now time.Time, ids []uuid.UUID, providers ...string) *Book {
	return queueRead(batch, selectBudgets+` ORDER BY id FOR NO KEY UPDATE`, now, ids, providers)
}

func queueRead(batch *pgx.Batch, sql string, now time.Time, ids []uuid.UUID, providers []string) *Book {
	book := newBook(now)
	wanted := postgres.Column(ids, postgres.UUID)
	caps := map[string]uuid.UUID{}
	for _, provider := range providers {
		if _, seen := caps[provider]; !seen && provider != "" {
			caps[provider] = providerID(provider)
			wanted = append(wanted, postgres.UUID(caps[provider]))
		}
	}
	batch.Queue(sql, wanted).Query(func(rows pgx.Rows) error {
		budgets, err := pgx.CollectRows(rows, scanBudget)
		if err != nil {
			return err
		}
		for _, b := range budgets {
			book.add(b)
		}
		for provider, id := range caps {
			book.providers[provider] = book.budgets[id]
		}
		for _, id := range ids {
			if book.budgets[id] == nil {
				return fmt.Errorf("billing: there is no budget %s", id)
			}
		}
		return nil
	})
	return book
}

// Hold reserves the price of maxResults in every budget of the chain, or refuses and changes nothing.
// The time that it returns decides the period of the charge.
func (b *Book) Hold(chain Chain, price Price, maxResults int) (heldAt time.Time, err error) {
	heldAt = b.now
	for _, id := range chain {
		// Another node's clock may already have opened the next day, whose counters are the only ones left.
		if day := b.budgets[id].day; day.After(heldAt) {
			heldAt = day
		}
	}
	for _, id := range chain {
		b.budgets[id].advance(heldAt)
	}
	amount := price.Cost(maxResults)
	if tightest := b.tightest(chain); amount.Sign() > 0 && amount.Cmp(tightest.room) > 0 {
		b.refused = true
		b.alertExhausted(chain, price.Cost(1))
		return heldAt, tightest.refuse(price, maxResults)
	}
	for _, id := range chain {
		b.budgets[id].count(heldAt, amount, usd.Amount{})
		if !amount.IsZero() {
			b.budgets[id].holds++
		}
	}
	return heldAt, nil
}

// Settlement ends one hold.
type Settlement struct {
	RunID uuid.UUID
	Chain Chain
	// KeyMoves is how often the key had changed its team at the hold.
	KeyMoves int
	Tool     string
	Provider string
	// Labels is a JSON object with its keys in order, so that equal labels are equal text.
	Labels string
	HeldAt time.Time
	Held   usd.Amount
	Charge usd.Amount
	// Cost is what the provider charged us.
	Cost usd.Amount
	// HeldCost and InputBytes are those of the run's Claim.
	HeldCost   usd.Amount
	InputBytes int64
	// Unpaid is what the work of an uncharged run was worth, and ResultBytes what the run stored.
	// They count against the account's Allowance.
	Unpaid      usd.Amount
	ResultBytes int64
	// Status and Results say how the run ended, for the webhook of a long one.
	Status  string
	Results int
}

// Settle releases the hold and posts the charge. The caller must settle each hold only once.
func (b *Book) Settle(s Settlement) error {
	if s.Charge.Sign() < 0 || s.Charge.Cmp(s.Held) > 0 {
		return fmt.Errorf("billing: run %s would be charged %s on a hold of %s", s.RunID, s.Charge, s.Held)
	}
	released := s.Held.Neg()
	for _, id := range s.Chain {
		b.budgets[id].count(s.HeldAt, released, s.Charge)
	}
	total := spendTotal{charge: s.Charge, cost: s.Cost, unpaid: s.Unpaid}
	if !s.Unpaid.IsZero() {
		total.unpaidRuns = 1
	}
	if s.Charge.IsZero() {
		b.countUncharged(s.Chain, s.Unpaid, s.ResultBytes)
	} else {
		total.runs = 1
		b.post(&Entry{
			account: s.Chain.account(), Kind: Charge, Amount: s.Charge.Neg(),
			run: s.RunID, key: s.Chain.key(), Tool: s.Tool, heldAt: s.HeldAt,
		})
		b.alertSpent(s.Chain)
		b.countUncharged(s.Chain, usd.Amount{}, -s.InputBytes)
	}
	b.settleCost(s)
	b.addToDay(s, total)
	b.announceLongRun(s)
	return nil
}

func (b *Book) post(entry *Entry) {
	b.append(entry)
	b.alertLowBalance(b.budgets[entry.account], entry.Amount)
}

func (b *Book) append(entry *Entry) {
	account := b.budgets[entry.account]
	account.balance = account.balance.Add(entry.Amount)
	account.entries++
	account.counted = true
	account.touch(b.now)
	entry.Sequence = account.entries
	entry.BalanceAfter = account.balance
	entry.CreatedAt = account.postedAt
	b.entries = append(b.entries, entry)
}

// Write queues the statements that store everything decided, for the transaction that locked the book.
// For a recalled book they take the locks, so they must come first.
func (b *Book) Write(batch *pgx.Batch) {
	b.writeBudgets(batch)
	b.writeEntries(batch)
	b.writeDays(batch)
	b.writeApprovals(batch)
	outbox.Queue(batch, b.now, b.events...)
}
