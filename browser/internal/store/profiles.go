package store

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/browser/internal/chrome"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
	"github.com/toolbooth/toolbooth/runs"
)

const (
	maxProfileBytes = 16 << 20
	// These bound all the profiles of one account.
	maxProfiles     = 1000
	maxAccountBytes = 256 << 20
)

// Profile names a saved login. Its content is never shown.
type Profile struct {
	Name      string    `json:"name"`
	UpdatedAt time.Time `json:"updated_at"`
}

// usable is true of a profile p that key $2 saved or was granted. A grant counts
// only while the key that passed it on may use the profile too.
const usable = `EXISTS (
	WITH RECURSIVE chain AS (
		SELECT id, parent_id, p.name = ANY (profiles) AS granted FROM keys WHERE id = $2
		UNION
		SELECT k.id, k.parent_id, p.name = ANY (k.profiles) FROM keys k JOIN chain ON k.id = chain.parent_id AND chain.granted
	)
	SELECT FROM chain WHERE id = p.saved_by OR parent_id IS NULL AND granted)`

// saved is true of a profile p that $2 saved: a key, or a member with any of their keys.
const saved = `(p.saved_by = $2 OR p.saved_by IN (SELECT id FROM keys WHERE account_id = $1 AND member_id = $2))`

func profilePurpose(id uuid.UUID) string { return "browser profile:" + id.String() }

func noProfile(name string) error {
	return fault.New(fault.NotFound, "There is no profile named %q. Make it with a run that signs in and has save_profile.", name)
}

// FindProfile fails with NOT_FOUND, or FORBIDDEN if the key may not use it.
func (s *Store) FindProfile(ctx context.Context, owner runs.Owner, name string) (id uuid.UUID, err error) {
	var allowed bool
	err = s.Pool.QueryRow(ctx, `SELECT id, `+usable+` FROM browser_profiles p WHERE account_id = $1 AND name = $3`,
		owner.AccountID, owner.KeyID, name).Scan(&id, &allowed)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return id, noProfile(name)
	case err == nil && !allowed:
		return id, fault.New(fault.Forbidden, "This key may not use the profile %q. "+
			"Ask the key's owner to add the name to its profiles list, or use another name.", name)
	}
	return id, err
}

// CheckSave says why the key could not save a profile of that name, and else returns the id to save it under.
func (s *Store) CheckSave(ctx context.Context, owner runs.Owner, name string) (uuid.UUID, error) {
	id, err := s.FindProfile(ctx, owner, name)
	if !fault.Is(err, fault.NotFound) {
		return id, err
	}
	var count int
	err = s.Pool.QueryRow(ctx, `SELECT count(*) FROM browser_profiles WHERE account_id = $1`, owner.AccountID).Scan(&count)
	if count >= maxProfiles {
		err = fault.New(fault.Conflict, "The account has %d profiles, the most it may. Delete one, or save over one.", maxProfiles)
	}
	return ids.New(), err
}

// LoadProfile decrypts a profile that the key may use.
func (s *Store) LoadProfile(ctx context.Context, owner runs.Owner, name string) (profile chrome.Profile, err error) {
	id, err := s.FindProfile(ctx, owner, name)
	if err != nil {
		return profile, err
	}
	var sealed []byte
	if err := s.Pool.QueryRow(ctx, `SELECT sealed FROM browser_profiles WHERE id = $1`, id).Scan(&sealed); err != nil {
		return profile, err
	}
	return unseal[chrome.Profile](s.Keys, profilePurpose(id), sealed)
}

// SaveProfile makes or replaces a profile.
func (s *Store) SaveProfile(ctx context.Context, owner runs.Owner, name string, profile chrome.Profile) error {
	plain, err := json.Marshal(profile)
	if err != nil {
		return err
	}
	if len(plain) > maxProfileBytes {
		return fault.New(fault.TooLarge, "The profile was not saved: the sites' storage is larger than %d MiB. "+
			"Save it from a run that only signs in.", maxProfileBytes>>20)
	}
	// The second attempt is for when another run has just made a profile of the same name.
	for attempt := 1; ; attempt++ {
		id, err := s.CheckSave(ctx, owner, name)
		if err != nil {
			return err
		}
		sealed := s.Keys.Seal(profilePurpose(id), plain)
		if err := s.checkRoom(ctx, owner.AccountID, id, len(sealed)); err != nil {
			return err
		}
		_, err = s.Pool.Exec(ctx, `
			INSERT INTO browser_profiles (id, account_id, name, saved_by, sealed) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (id) DO UPDATE SET sealed = $5, updated_at = now()`,
			id, owner.AccountID, name, owner.KeyID, sealed)
		if !postgres.IsDuplicate(err) || attempt == 2 {
			return err
		}
	}
}

// checkRoom lets a profile that does not grow be saved even in an account that is over the limit.
func (s *Store) checkRoom(ctx context.Context, accountID, profileID uuid.UUID, size int) error {
	var total, replaced int
	err := s.Pool.QueryRow(ctx, `
		SELECT coalesce(sum(length(sealed)), 0), coalesce(sum(length(sealed)) FILTER (WHERE id = $2), 0)
		FROM browser_profiles WHERE account_id = $1`, accountID, profileID).Scan(&total, &replaced)
	if err == nil && size > replaced && total-replaced+size > maxAccountBytes {
		return fault.New(fault.TooLarge,
			"The profile was not saved: the account's profiles would take more than %d MiB. Delete some.", maxAccountBytes>>20)
	}
	return err
}

// Profiles lists, in order of name, up to limit that the key may use, or with all those of its whole account.
func (s *Store) Profiles(ctx context.Context, owner runs.Owner, all bool, after string, limit int) ([]Profile, error) {
	return postgres.Select(ctx, s.Pool, pgx.RowToStructByPos[Profile], `
		SELECT name, updated_at FROM browser_profiles p
		WHERE account_id = $1 AND name > $4 AND ($3 OR `+saved+` OR `+usable+`) ORDER BY name LIMIT $5`,
		owner.AccountID, owner.KeyID, all, after, limit)
}

// DeleteProfile removes one that the key saved, or with all any of its account's.
func (s *Store) DeleteProfile(ctx context.Context, db postgres.DB, owner runs.Owner, all bool, name string) (deleted Profile, err error) {
	err = db.QueryRow(ctx,
		`DELETE FROM browser_profiles p WHERE account_id = $1 AND name = $4 AND ($3 OR `+saved+`) RETURNING name, updated_at`,
		owner.AccountID, owner.KeyID, all, name).Scan(&deleted.Name, &deleted.UpdatedAt)
	if errors.Is(err, pgx.ErrNoRows) {
		err = fault.New(fault.NotFound, "This key has saved no profile named %q. Use the key that saved it, or an admin's.", name)
	}
	return deleted, err
}
