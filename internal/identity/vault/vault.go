// Package vault keeps an account's passwords, tokens and TOTP seeds. A value goes in once
// and comes out only as a Value, for a key that may use it and an origin that may see it.
package vault

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/store/keyring"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// IDPrefix starts a secret's public id.
const IDPrefix = "sec"

const (
	maxValueBytes = 16 << 10
	maxPerAccount = 1000
)

// Kind says how a secret's value is used.
type Kind string

const (
	// Text is sent or typed as it is.
	Text Kind = "text"
	// TOTP is an authenticator's seed: what is sent is the code of the moment.
	TOTP Kind = "totp"
)

// Secret is everything about a secret but its value.
type Secret struct {
	ID        uuid.UUID
	Name      string
	Kind      Kind
	Origins   []string
	CreatedAt time.Time
	UpdatedAt time.Time
}

const columns = `id, name, kind, origins, created_at, updated_at`

var scanSecret = pgx.RowToStructByPos[Secret]

// User is who saves or uses a secret.
type User struct {
	// AccountID is zero for the operator's own vault.
	AccountID uuid.UUID
	// KeyID is the key, or the member who acts without one.
	KeyID uuid.UUID
	// Admin may use every secret of the account.
	Admin bool
}

// Vault seals and opens secrets.
type Vault struct{ keys *keyring.Keyring }

// New returns a vault that seals with the keyring.
func New(keys *keyring.Keyring) *Vault { return &Vault{keys: keys} }

// Draft is a secret to save. An otpauth:// value needs no Kind; otherwise the default is Text.
type Draft struct {
	Name    string
	Value   string
	Kind    Kind
	Origins []string
}

// Save stores a new secret.
func (v *Vault) Save(ctx context.Context, db postgres.DB, user User, draft Draft) (Secret, error) {
	name := strings.TrimSpace(draft.Name)
	if !ids.IsSecretName(name) || strings.HasPrefix(name, IDPrefix+"_") {
		return Secret{}, fault.Invalid("A secret's name is 1 to 64 letters, digits, dots, dashes or underscores, such as "+
			"github_token, and does not start with %s_.", IDPrefix)
	}
	kind := cmp.Or(draft.Kind, kindOf(draft.Value))
	id := ids.New()
	sealed, err := v.seal(id, kind, draft.Value)
	if err != nil {
		return Secret{}, err
	}
	origins, err := parseOrigins(draft.Origins)
	if err != nil {
		return Secret{}, err
	}
	if err := postgres.LockUntilCommit(ctx, db, "secrets of "+user.AccountID.String()); err != nil {
		return Secret{}, err
	}
	var count int
	if err := db.QueryRow(ctx, `SELECT count(*) FROM secrets WHERE account_id = $1`, user.AccountID).Scan(&count); err != nil {
		return Secret{}, err
	}
	if count >= maxPerAccount {
		return Secret{}, fault.New(fault.Conflict, "The vault holds %d secrets, the most it may. Delete one first.", maxPerAccount)
	}
	secret, err := postgres.One(ctx, db, scanSecret, `
		INSERT INTO secrets (id, account_id, name, kind, sealed, origins, saved_by)
		VALUES (@id, @account, @name, @kind, @sealed, @origins, @saved_by)
		ON CONFLICT (account_id, name) DO NOTHING RETURNING `+columns, pgx.NamedArgs{
		"id":       id,
		"account":  user.AccountID,
		"name":     name,
		"kind":     kind,
		"sealed":   sealed,
		"origins":  origins,
		"saved_by": postgres.UUID(user.KeyID),
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return Secret{}, fault.New(fault.Conflict, "A secret named %q exists. "+
			"Choose another name, or PATCH /v1/secrets/%s to replace its value.", name, name).
			ForPeople("name", "A secret named %q exists. Choose another name, or open that secret to replace its value.", name)
	}
	return secret, err
}

// Change replaces a secret's value, its origins or both. Nil leaves one as it is.
type Change struct {
	Value *string
	// Kind goes with a Value. Without it the kind stays, unless the value is an otpauth:// address.
	Kind    Kind
	Origins []string
}

// Update changes the secret with that name or public id.
func (v *Vault) Update(ctx context.Context, db postgres.DB, accountID uuid.UUID, ref string, change Change) (Secret, error) {
	secret, err := find(ctx, db, accountID, ref, "FOR UPDATE")
	if err != nil {
		return Secret{}, err
	}
	var sealed []byte
	kind := cmp.Or(change.Kind, secret.Kind)
	if change.Value != nil {
		if change.Kind == "" && kindOf(*change.Value) == TOTP {
			kind = TOTP
		}
		if sealed, err = v.seal(secret.ID, kind, *change.Value); err != nil {
			return Secret{}, err
		}
	} else if kind != secret.Kind {
		// A seed that became text would be typed into a page, for whoever did not know it.
		return Secret{}, fault.Invalid("Changing the kind of %q needs its value. Send value together with kind.", secret.Name).
			ForPeople("value", "To change the kind, give the value again.")
	}
	origins := secret.Origins
	if change.Origins != nil {
		if origins, err = parseOrigins(change.Origins); err != nil {
			return Secret{}, err
		}
	}
	// Whoever could add an origin without knowing the value could read it at a server of their own.
	if sealed == nil && slices.ContainsFunc(origins, func(origin string) bool { return !slices.Contains(secret.Origins, origin) }) {
		return Secret{}, fault.Invalid("Adding an origin to %q needs its value. Send value together with origins.", secret.Name).
			ForPeople("value", "To add a site, give the value again.")
	}
	return postgres.One(ctx, db, scanSecret, `
		UPDATE secrets SET sealed = coalesce($2, sealed), origins = $3, kind = $4, updated_at = now() WHERE id = $1 RETURNING `+columns,
		secret.ID, sealed, origins, kind)
}

// Get returns the secret with that name or public id.
func (v *Vault) Get(ctx context.Context, db postgres.DB, accountID uuid.UUID, ref string) (Secret, error) {
	return find(ctx, db, accountID, ref, "")
}

// Delete removes the secret with that name or public id.
func (v *Vault) Delete(ctx context.Context, db postgres.DB, accountID uuid.UUID, ref string) error {
	secret, err := find(ctx, db, accountID, ref, "FOR UPDATE")
	if err == nil {
		_, err = db.Exec(ctx, `DELETE FROM secrets WHERE id = $1`, secret.ID)
	}
	return err
}

// List returns up to limit of the account's secrets made after the one with that id.
func (v *Vault) List(ctx context.Context, db postgres.DB, accountID, after uuid.UUID, limit int) ([]Secret, error) {
	return postgres.Select(ctx, db, scanSecret,
		`SELECT `+columns+` FROM secrets WHERE account_id = $1 AND id > $2 ORDER BY id LIMIT $3`, accountID, after, limit)
}

func find(ctx context.Context, db postgres.DB, accountID uuid.UUID, ref, lock string) (Secret, error) {
	ref = strings.TrimSpace(ref)
	if ids.IsSecretName(ref) {
		id, _ := ids.Parse(ref, IDPrefix)
		secret, err := postgres.One(ctx, db, scanSecret,
			`SELECT `+columns+` FROM secrets WHERE account_id = $1 AND (id = $2 OR name = $3) `+lock, accountID, id, ref)
		if !errors.Is(err, pgx.ErrNoRows) {
			return secret, err
		}
	}
	// The text is not repeated, because people put the value where its name belongs.
	return Secret{}, fault.New(fault.NotFound, "The vault has no secret of that name. "+
		"Give a name that GET /v1/secrets lists, never a value; save one with POST /v1/secrets.").
		ForPeople("", "The vault has no such secret. It may have been deleted.")
}

func (v *Vault) seal(id uuid.UUID, kind Kind, value string) ([]byte, error) {
	if strings.TrimSpace(value) == "" || len(value) > maxValueBytes {
		return nil, fault.Invalid("A secret's value is 1 to %d bytes and not blank.", maxValueBytes)
	}
	switch kind {
	case Text:
	case TOTP:
		if _, err := parseSeed(value); err != nil {
			return nil, err
		}
	default:
		return nil, fault.Invalid("A secret's kind is %q or %q.", Text, TOTP)
	}
	return v.keys.Seal(purpose(id), []byte(value)), nil
}

func purpose(id uuid.UUID) string { return "secret:" + id.String() }
