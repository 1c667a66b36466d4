package accounts

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// Revoked keys and removed members and teams keep their rows, so the rate of making them is bounded too.
const (
	maxLiveKeys    = 10_000
	maxKeysPerDay  = 20_000
	maxListBytes   = 32 << 20
	maxMembers     = 10_000
	maxTeams       = 1000
	maxMemberships = 100_000
)

// keyUsage is what an account's keys count against its limits.
type keyUsage struct {
	Live      int
	MadeToday int
	// ListBytes is the stored size of the tools, secrets and profiles of the keys that are in either count.
	ListBytes int
}

// countKeys comes after the write that it judges, so that its lock is the transaction's last but the generation's.
func countKeys(ctx context.Context, db postgres.DB, accountID uuid.UUID) (keyUsage, error) {
	if err := postgres.LockUntilCommit(ctx, db, "keys of "+accountID.String()); err != nil {
		return keyUsage{}, err
	}
	const (
		live   = `revoked_at IS NULL AND coalesce(expires_at, 'infinity') > now()`
		recent = `created_at > now() - interval '1 day'`
	)
	return postgres.One(ctx, db, pgx.RowToStructByPos[keyUsage], `
		SELECT count(*) FILTER (WHERE `+live+`), count(*) FILTER (WHERE `+recent+`),
			coalesce(sum(pg_column_size(tools) + pg_column_size(secrets) + pg_column_size(profiles)), 0)
		FROM keys WHERE account_id = $1 AND `+live+` OR account_id = $1 AND `+recent, accountID)
}

// checkQuota refuses a key that has just been written, if what it adds passes a limit. before is nil for a new key.
// A change that adds nothing is always allowed, so that an account that is past a limit can get back under it.
func (k *Key) checkQuota(ctx context.Context, db postgres.DB, before *Key) error {
	isNew := before == nil
	comesAlive := isNew || before.expired() && !k.expired()
	if !comesAlive && k.listBytes() <= before.listBytes() {
		return nil
	}
	usage, err := countKeys(ctx, db, k.AccountID)
	switch {
	case err != nil:
		return err
	case comesAlive && usage.Live > maxLiveKeys:
		return fault.New(fault.TooLarge, "An account may have %d keys that are neither revoked nor expired. Revoke some first.",
			maxLiveKeys)
	case isNew && usage.MadeToday > maxKeysPerDay:
		return errTooManyToday(maxKeysPerDay, "keys")
	case k.listBytes() > 0 && usage.ListBytes > maxListBytes:
		return fault.New(fault.TooLarge, "The tools, secrets and profiles lists of an account's keys may take %d MiB in all. "+
			"Shorten some, or give one list to a parent key, whose tools bind its children.", maxListBytes>>20)
	}
	return nil
}

func (k *Key) expired() bool { return k.ExpiresAt != nil && !k.ExpiresAt.After(time.Now()) }

// listBytes is about how much memory the key's lists take.
func (k *Key) listBytes() (bytes int) {
	const stringHeader = 16
	for _, entry := range slices.Concat(k.Tools, k.Secrets, k.Profiles) {
		bytes += stringHeader + len(entry)
	}
	return bytes
}

// checkMadeToday refuses a member or team that has just been added, if the day has seen more than that many.
func checkMadeToday(ctx context.Context, db postgres.DB, table string, accountID uuid.UUID, most int) error {
	made, err := postgres.One(ctx, db, pgx.RowTo[int],
		`SELECT count(*) FROM `+table+` WHERE account_id = $1 AND created_at > now() - interval '1 day'`, accountID)
	if err == nil && made > most {
		return errTooManyToday(most, table)
	}
	return err
}

func errTooManyToday(most int, things string) error {
	return fault.New(fault.RateLimited, "An account may make %d %s in 24 hours. "+
		"Reuse those that it has, or try again later.", most, things).WithRetryAfter(time.Hour)
}

func checkMemberships(ctx context.Context, db postgres.DB, accountID uuid.UUID) error {
	count, err := postgres.One(ctx, db, pgx.RowTo[int],
		`SELECT count(*) FROM teams JOIN team_members ON team_id = id WHERE account_id = $1 AND removed_at IS NULL`, accountID)
	if err == nil && count > maxMemberships {
		return fault.New(fault.TooLarge, "An account's teams may have %d members in all. Take some out of their teams first.",
			maxMemberships)
	}
	return err
}
