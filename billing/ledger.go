package billing

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// EntryKind says why a balance moved.
type EntryKind string

// The kinds of ledger entry.
const (
	Credit     EntryKind = "credit"
	Charge     EntryKind = "charge"
	Refund     EntryKind = "refund"
	Adjustment EntryKind = "adjustment"

	// Fee and Included open a plan's month. Expiry takes back what is left of Included when the month closes,
	// Discount gives back what its volume earned, and Rounding makes its invoice whole cents.
	Fee      EntryKind = "fee"
	Included EntryKind = "included"
	Expiry   EntryKind = "expiry"
	Discount EntryKind = "discount"
	Rounding EntryKind = "rounding"
)

// Entry is one line of an account's ledger.
type Entry struct {
	AccountID    string     `json:"account_id"`
	Sequence     int64      `json:"sequence" doc:"Counts an account's entries from 1, with no gaps."`
	Kind         EntryKind  `json:"kind" doc:"credit, charge, refund, adjustment, or for a month: fee, included, expiry, discount or rounding."`
	Amount       usd.Amount `json:"amount_usd" doc:"What it did to the balance: a charge is negative."`
	BalanceAfter usd.Amount `json:"balance_after_usd"`
	RunID        string     `json:"run_id,omitempty"`
	KeyID        string     `json:"key_id,omitempty"`
	Tool         string     `json:"tool,omitempty"`
	Month        string     `json:"month,omitempty" doc:"The month that it is for, if it is for one."`
	Note         string     `json:"note,omitempty"`
	CreatedAt    time.Time  `json:"created_at"`

	account, run, key uuid.UUID
	heldAt            time.Time
}

// withPublicIDs fills in the public ids, which posting has no need of.
func (e Entry) withPublicIDs() Entry {
	e.AccountID = ids.Format(ids.Account, e.account)
	e.RunID = ids.Optional(ids.Run, e.run)
	e.KeyID = ids.Optional(ids.Key, e.key)
	return e
}

// writeEntries follows the budgets' update. It counts back from each account's row, to which others may have posted too.
func (b *Book) writeEntries(batch *pgx.Batch) {
	if len(b.entries) == 0 {
		return
	}
	postedLater := func(e *Entry) usd.Amount { return b.budgets[e.account].balance.Sub(e.BalanceAfter) }
	postgres.QueueNamed(batch, `
		INSERT INTO ledger_entries (account_id, sequence, kind, amount_usd, balance_after_usd,
			run_id, key_id, tool, held_at, note, created_at)
		SELECT account, entries - entries_later, e.kind, amount, balance_usd - posted_later, run, key, tool, held_at, note, posted_at
		FROM (SELECT unnest(@account::uuid[]) AS account, unnest(@entries_later::bigint[]) AS entries_later,
			unnest(@kind::text[]) AS kind, unnest(@amount::numeric[]) AS amount, unnest(@posted_later::numeric[]) AS posted_later,
			unnest(@run::uuid[]) AS run, unnest(@key::uuid[]) AS key, unnest(@tool::text[]) AS tool,
			unnest(@held_at::timestamptz[]) AS held_at, unnest(@note::text[]) AS note) e
		JOIN budgets ON id = account`,
		pgx.NamedArgs{
			"account":       postgres.Column(b.entries, func(e *Entry) pgtype.UUID { return postgres.UUID(e.account) }),
			"entries_later": postgres.Column(b.entries, func(e *Entry) int64 { return b.budgets[e.account].entries - e.Sequence }),
			"kind":          postgres.Column(b.entries, func(e *Entry) string { return string(e.Kind) }),
			"amount":        postgres.Column(b.entries, func(e *Entry) usd.Amount { return e.Amount }),
			"posted_later":  postgres.Column(b.entries, postedLater),
			"run":           postgres.Column(b.entries, func(e *Entry) pgtype.UUID { return postgres.UUID(e.run) }),
			"key":           postgres.Column(b.entries, func(e *Entry) pgtype.UUID { return postgres.UUID(e.key) }),
			"tool":          postgres.Column(b.entries, func(e *Entry) pgtype.Text { return textOrNull(e.Tool) }),
			"held_at":       postgres.Column(b.entries, func(e *Entry) pgtype.Timestamptz { return timeOrNull(e.heldAt) }),
			"note":          postgres.SparseColumn(b.entries, func(e *Entry) pgtype.Text { return textOrNull(e.Note) }),
		})
}

func textOrNull(text string) pgtype.Text { return pgtype.Text{String: text, Valid: text != ""} }

func timeOrNull(moment time.Time) pgtype.Timestamptz {
	return pgtype.Timestamptz{Time: moment, Valid: !moment.IsZero()}
}

// EntryQuery selects a page of the ledger. A zero field selects all.
type EntryQuery struct {
	AccountID, KeyID, RunID uuid.UUID
	Kinds                   []EntryKind
	// From and To are times of posting. To is exclusive.
	From, To    time.Time
	OldestFirst bool
	// The page starts after this entry; a zero sequence is the beginning.
	AfterAccount  uuid.UUID
	AfterSequence int64
	Limit         int
}

// Entries lists account by account, newest first unless asked otherwise.
func Entries(ctx context.Context, db postgres.DB, query EntryQuery) ([]Entry, error) {
	after, order := "<", "account_id DESC, sequence DESC"
	if query.OldestFirst {
		after, order = ">", "account_id, sequence"
	}
	var where postgres.Where
	if query.AccountID == uuid.Nil {
		where.If(query.AfterSequence > 0, "(account_id, sequence) "+after+" (?, ?)", query.AfterAccount, query.AfterSequence)
		where.If(!query.From.IsZero(), "created_at >= ?", query.From)
		where.If(!query.To.IsZero(), "created_at < ?", query.To)
	} else {
		where.If(true, "account_id = ?", query.AccountID)
		where.If(query.AfterSequence > 0, "sequence "+after+" ?", query.AfterSequence)
		where.If(!query.From.IsZero(), "sequence > (SELECT last_entry_before(?, ?))", query.AccountID, query.From)
		where.If(!query.To.IsZero(), "sequence <= (SELECT last_entry_before(?, ?))", query.AccountID, query.To)
	}
	where.If(query.KeyID != uuid.Nil, "key_id = ?", query.KeyID)
	where.If(len(query.Kinds) > 0, "kind = ANY(?)", postgres.Column(query.Kinds, func(kind EntryKind) string { return string(kind) }))
	// These two are spelled as the partial indexes are.
	where.If(len(query.Kinds) > 0 && !slices.Contains(query.Kinds, Charge), "kind <> 'charge'")
	where.If(query.RunID != uuid.Nil, "(kind = 'charge' AND run_id = ? OR kind = 'refund' AND run_id = ?)", query.RunID, query.RunID)
	return postgres.Select(ctx, db, scanEntry, selectEntries+where.SQL()+` ORDER BY `+order+` LIMIT `+where.Arg(query.Limit), where.Args...)
}

const selectEntries = `
	SELECT account_id, sequence, kind, amount_usd, balance_after_usd,
		run_id, key_id, coalesce(tool, ''), coalesce(note, ''), created_at,
		coalesce(CASE WHEN run_id IS NULL THEN to_char(held_at, 'YYYY-MM') END, '')
	FROM ledger_entries`

func scanEntry(row pgx.CollectableRow) (Entry, error) {
	var e Entry
	err := row.Scan((*[16]byte)(&e.account), &e.Sequence, &e.Kind, &e.Amount, &e.BalanceAfter,
		&e.run, &e.key, &e.Tool, &e.Note, &e.CreatedAt, &e.Month)
	return e.withPublicIDs(), err
}
