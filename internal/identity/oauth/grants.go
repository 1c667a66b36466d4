package oauth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/identity"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// kind is a kind of token. Codes are stored as tokens are.
type kind struct {
	name, prefix string
	life         time.Duration
}

var (
	authorizationCode = kind{"code", "tbc-", 5 * time.Minute}
	accessToken       = kind{"access", "tba-", time.Hour}
	refreshToken      = kind{"refresh", "tbr-", 90 * 24 * time.Hour}
)

func (k kind) marks(secret string) bool { return strings.HasPrefix(secret, k.prefix) }

func digest(secret string) [sha256.Size]byte { return sha256.Sum256([]byte(secret)) }

// grant is what a person allowed a client.
type grant struct {
	KeyID         uuid.UUID
	ClientID      string
	Resource      resource
	RedirectURI   string
	CodeChallenge string
}

type token struct {
	grant
	ExpiresAt time.Time
	UsedAt    *time.Time
	AccountID uuid.UUID
}

// Footprint makes it cacheable.
func (t *token) Footprint() (account uuid.UUID, bytes int) {
	const fixedBytes = 400
	return t.AccountID, fixedBytes + len(t.ClientID) + len(t.RedirectURI)
}

// findToken gives pgx.ErrNoRows for an unknown token, and for one whose key has been rotated.
func findToken(ctx context.Context, db postgres.DB, secret, lock string) (*token, error) {
	return postgres.One(ctx, db, pgx.RowToAddrOfStructByPos[token], `
		SELECT key_id, client_id, resource, redirect_uri, code_challenge, t.expires_at, t.used_at, k.account_id
		FROM oauth_tokens t JOIN oauth_grants g USING (key_id) JOIN keys k ON k.id = key_id AND k.hash = g.key_hash
		WHERE t.hash = $1`+lock, new(digest(secret))[:])
}

// maxTokensOfKind bounds a grant's rows. The reuse of an older refresh token is refused, but no longer ends the grant.
const maxTokensOfKind = 200

func (k kind) queueInsert(batch *pgx.Batch, keyID uuid.UUID, secret string) {
	batch.Queue(`
		DELETE FROM oauth_tokens WHERE hash IN (
			SELECT hash FROM oauth_tokens WHERE key_id = $1 AND kind = $2 ORDER BY expires_at DESC OFFSET $3)`,
		keyID, k.name, maxTokensOfKind-1)
	batch.Queue(`INSERT INTO oauth_tokens (hash, key_id, kind, expires_at) VALUES ($1, $2, $3, $4)`,
		new(digest(secret))[:], keyID, k.name, time.Now().Add(k.life))
}

// open stores a grant for the key that a consent made, and returns a new code for it.
func (s *Server) open(ctx context.Context, g grant) (code string, err error) {
	code = authorizationCode.prefix + rand.Text() + rand.Text()
	var batch pgx.Batch
	batch.Queue(`
		INSERT INTO oauth_grants (key_id, key_hash, client_id, resource, redirect_uri, code_challenge)
		SELECT id, hash, $2, $3, $4, $5 FROM keys WHERE id = $1 ON CONFLICT DO NOTHING`,
		g.KeyID, g.ClientID, g.Resource, g.RedirectURI, g.CodeChallenge)
	authorizationCode.queueInsert(&batch, g.KeyID, code)
	return code, postgres.Explain(s.table.Pool.SendBatch(ctx, &batch).Close())
}

const (
	sweepEvery = 10 * time.Minute
	sweepBatch = 1000
)

// KeepSweeping drops expired tokens until ctx ends, and revokes the keys that no client can use any more.
func (s *Server) KeepSweeping(ctx context.Context) {
	for {
		if err := s.sweep(ctx); err != nil && ctx.Err() == nil {
			slog.WarnContext(ctx, "expired sign-ins are left for the next sweep", "error", fault.Cause(err))
		}
		if pause.For(ctx, sweepEvery) != nil {
			return
		}
	}
}

func (s *Server) sweep(ctx context.Context) error {
	pool := s.table.Pool
	// A rotated key has a secret that someone holds, so it outlives its grant.
	if _, err := pool.Exec(ctx, `DELETE FROM oauth_grants g USING keys k WHERE k.id = g.key_id AND k.hash <> g.key_hash`); err != nil {
		return err
	}
	if _, err := pool.Exec(ctx, `DELETE FROM oauth_tokens WHERE expires_at < now()`); err != nil {
		return err
	}
	abandoned, err := postgres.Select(ctx, pool, pgx.RowTo[uuid.UUID], `
		SELECT key_id FROM oauth_grants g JOIN keys k ON k.id = key_id
		WHERE k.revoked_at IS NULL AND NOT EXISTS (SELECT FROM oauth_tokens t WHERE t.key_id = g.key_id) LIMIT $1`, sweepBatch)
	for _, keyID := range abandoned {
		err = errors.Join(err, identity.EndGrant(ctx, s.table, keyID, "The client's tokens expired unused."))
	}
	return err
}
