package invoices

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/finance/reports"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/store/outbox"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

const (
	// accountsPerCommit keeps each account's budget locked only briefly.
	accountsPerCommit = 50
	retryInterval     = time.Minute
)

// KeepClosing closes each month as it ends, and any that ended while no node ran.
func (s *Service) KeepClosing(ctx context.Context) {
	for {
		next := reports.MonthOf(s.now()).To
		if err := s.CloseMonths(ctx); err != nil && ctx.Err() == nil {
			slog.ErrorContext(ctx, "cannot close a month; trying again in a minute", "error", err)
		}
		if pause.For(ctx, min(retryInterval, next.Sub(s.now()))) != nil {
			return
		}
	}
}

// CloseMonths invoices every month that has ended, oldest first, and opens the one after it. Nodes that do so at once take turns.
// An account whose month cannot be closed holds up no other.
func (s *Service) CloseMonths(ctx context.Context) (failures error) {
	var after time.Time
	for {
		due, err := postgres.Select(ctx, s.db, pgx.RowToStructByPos[month], selectOpenRow+`
			AND month = (SELECT min(month) FROM billing_months WHERE NOT closed AND month > $1 AND month < $2) ORDER BY account_id`,
			after, reports.MonthOf(s.now()).From)
		if err != nil || len(due) == 0 {
			return errors.Join(failures, err)
		}
		for group := range slices.Chunk(due, accountsPerCommit) {
			err := s.closeOrSplit(ctx, group)
			if ctx.Err() != nil || postgres.IsAway(err) {
				return err
			}
			if failures == nil {
				failures = err
			}
		}
		after = due[0].Start
	}
}

// closeOrSplit halves a group that fails, until the cause is alone.
func (s *Service) closeOrSplit(ctx context.Context, group []month) error {
	err := pgx.BeginFunc(ctx, s.db, func(tx pgx.Tx) error { return s.closeGroup(ctx, tx, group) })
	if err == nil || ctx.Err() != nil || postgres.IsAway(err) {
		return err
	}
	if len(group) == 1 {
		return fmt.Errorf("%s of %s: %w", group[0].Start.Format(monthLayout), ids.Format(ids.Account, group[0].Account), err)
	}
	return errors.Join(s.closeOrSplit(ctx, group[:len(group)/2]), s.closeOrSplit(ctx, group[len(group)/2:]))
}

// closeGroup takes one month of several accounts. Its entries, its invoices and the next month commit together, or not at all.
func (s *Service) closeGroup(ctx context.Context, tx pgx.Tx, group []month) error {
	// One closer at a time, so that invoice numbers have no gaps.
	if err := postgres.LockUntilCommit(ctx, tx, "invoices"); err != nil {
		return err
	}
	start := group[0].Start
	accounts, err := postgres.Select(ctx, tx, pgx.RowTo[uuid.UUID],
		`SELECT account_id FROM billing_months WHERE account_id = ANY($1) AND month = $2 AND NOT closed`,
		postgres.Column(group, func(m month) uuid.UUID { return m.Account }), start)
	if err != nil || len(accounts) == 0 {
		return err
	}
	// Before the budgets are locked, because a month may have millions of charges.
	used, err := readUsage(ctx, tx, accounts, start)
	if err != nil {
		return err
	}
	issuer, err := readIssuer(ctx, tx, s.now())
	if err != nil {
		return err
	}
	var lock, write pgx.Batch
	book := billing.Lock(&lock, issuer.now, accounts)
	if err := tx.SendBatch(ctx, &lock).Close(); err != nil {
		return err
	}
	endings, err := readEndings(ctx, tx, accounts, start)
	if err != nil {
		return err
	}
	for _, ending := range endings {
		// An entry that was dated in the month has committed since its usage was read.
		if ending.LastEntry != used[ending.Account].LastEntry {
			if used, err = readUsage(ctx, tx, accounts, start); err != nil {
				return err
			}
		}
		entries := issuer.issue(&write, ending, used[ending.Account])
		if ending.Continues {
			entries = append(entries, month{Account: ending.Account, Start: ending.end(), Terms: ending.Next}.open(&write)...)
		}
		book.PostMonthly(ending.Account, entries...)
	}
	book.Write(&write)
	outbox.QueueMail(&write, issuer.mails...)
	return tx.SendBatch(ctx, &write).Close()
}
