package billing

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// SetCreditLimit lets an account's balance go that far below zero. It applies to holds from now on.
func SetCreditLimit(ctx context.Context, db postgres.DB, accountID uuid.UUID, limit usd.Amount) error {
	if limit.Sign() < 0 {
		return fault.Invalid("credit_limit_usd is negative. Give how far below zero the balance may go, or 0 for a prepaid account.")
	}
	_, err := db.Exec(ctx, `UPDATE budgets SET credit_limit_usd = $2 WHERE id = $1`, accountID, limit)
	return err
}

// MonthlyEntry is a Fee, Included, Expiry, Discount or Rounding. The database takes one of each kind for an account's month.
type MonthlyEntry struct {
	Kind EntryKind
	// Month is its first moment, in UTC.
	Month time.Time
	// Amount is what it does to the balance.
	Amount usd.Amount
	Note   string
}

// PostMonthly posts those of the entries that are not zero, into debt if need be. They count as nobody's spend.
// No later entry of the account is dated before the book, whatever its node's clock says, so a month that has ended stays as it is.
func (b *Book) PostMonthly(accountID uuid.UUID, entries ...MonthlyEntry) {
	account := b.budgets[accountID]
	before := account.balance
	account.touch(b.now)
	account.revised = true
	for _, entry := range entries {
		if !entry.Amount.IsZero() {
			b.append(&Entry{account: accountID, Kind: entry.Kind, Amount: entry.Amount, Note: entry.Note, heldAt: entry.Month})
		}
	}
	b.alertLowBalance(account, account.balance.Sub(before))
}
