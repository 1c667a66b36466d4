package accounts

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

const (
	// Keys are cached in this much memory, and which key each secret opens in a quarter as much.
	cacheBytes = 32 << 20
	// principalBytes is about what a cached key takes besides its tool lists, labels and prices.
	principalBytes = 600
	ownPriceBytes  = 200
	keyRefBytes    = 150
)

var (
	errWrongKey = fault.New(fault.Unauthenticated, "This key is not known here. "+
		"Check that you sent all of it, to the right server; a rotated key's old secret no longer works.")
	errRevoked  = fault.New(fault.Unauthenticated, "This key has been revoked. Ask its owner for a new one.")
	errRemoved  = fault.New(fault.Unauthenticated, "This member has been removed from the account. Ask one of its admins.")
	errDisabled = fault.New(fault.Forbidden, "This account is disabled. Ask the operator.")
)

// Directory finds callers. What it says of a key is at most half a second old.
type Directory struct {
	db       postgres.DB
	operator [sha256.Size]byte
	bySecret *postgres.Cache[[sha256.Size]byte, keyRef]
	byID     *postgres.Cache[uuid.UUID, *identified]
}

// keyRef names the key that a secret opens.
type keyRef struct{ ID, AccountID uuid.UUID }

// Footprint makes it cacheable.
func (k keyRef) Footprint() (account uuid.UUID, bytes int) { return k.AccountID, keyRefBytes }

// identified is a caller who is known, but may have been revoked, removed or disabled.
type identified struct {
	*ops.Principal
	// refusal says why the caller may do nothing.
	refusal error
}

// Footprint makes it cacheable.
func (p *identified) Footprint() (account uuid.UUID, bytes int) {
	bytes = principalBytes + len(p.Name) + len(p.MemberTeamIDs)*len(uuid.Nil)
	for _, tools := range p.ToolLists {
		bytes += (&Key{Tools: tools}).listBytes()
	}
	for name, value := range p.Labels {
		bytes += len(name) + len(value)
	}
	if p.Pricing != nil {
		bytes += len(p.Pricing.Prices) * ownPriceBytes
	}
	return p.AccountID, bytes
}

// NewDirectory reads from db as it needs to.
func NewDirectory(db postgres.DB, generation *postgres.Generation, operatorKey string) *Directory {
	return &Directory{
		db: db, operator: hash(operatorKey),
		bySecret: postgres.NewCache[[sha256.Size]byte, keyRef](generation, cacheBytes/4),
		byID:     postgres.NewCache[uuid.UUID, *identified](generation, cacheBytes),
	}
}

// IsOperator needs no database.
func (d *Directory) IsOperator(secret string) bool { return d.isOperator(hash(secret)) }

func (d *Directory) isOperator(digest [sha256.Size]byte) bool {
	return subtle.ConstantTimeCompare(digest[:], d.operator[:]) == 1
}

// Authenticate returns the caller who holds the secret, or says why they may do nothing.
func (d *Directory) Authenticate(ctx context.Context, secret string) (*ops.Principal, error) {
	digest := hash(secret)
	if d.isOperator(digest) {
		return ops.TheOperator, nil
	}
	key, err := d.bySecret.Get(ctx, digest, func() (keyRef, error) {
		return postgres.One(ctx, d.db, pgx.RowToStructByPos[keyRef], `SELECT id, account_id FROM keys WHERE hash = $1`, digest[:])
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, errWrongKey
	}
	if err != nil {
		return nil, postgres.Explain(err)
	}
	return d.Key(ctx, key.ID)
}

// Key is Authenticate for a caller who proved in another way that they may act as the key.
func (d *Directory) Key(ctx context.Context, id uuid.UUID) (*ops.Principal, error) {
	return inForce(d.keyByID(ctx, id))
}

// AnyKey is Key without the refusal of one that has ended, for work that it began earlier.
func (d *Directory) AnyKey(ctx context.Context, id uuid.UUID) (*ops.Principal, error) {
	found, err := d.keyByID(ctx, id)
	if err != nil {
		return nil, err
	}
	return found.Principal, nil
}

func (d *Directory) keyByID(ctx context.Context, id uuid.UUID) (*identified, error) {
	return d.byID.Get(ctx, id, func() (*identified, error) { return d.loadKey(ctx, id) })
}

// Member is the caller for a person who has signed in.
func (d *Directory) Member(ctx context.Context, id uuid.UUID) (*ops.Principal, error) {
	p := &identified{Principal: &ops.Principal{MemberID: id}}
	err := d.db.QueryRow(ctx, `SELECT account_id, email FROM members WHERE id = $1`, id).Scan(&p.AccountID, &p.Name)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, errRemoved
	}
	if err == nil {
		err = d.loadOwner(ctx, p)
	}
	return inForce(p, err)
}

func inForce(p *identified, err error) (*ops.Principal, error) {
	switch {
	case err != nil:
		return nil, postgres.Explain(err)
	case p.refusal != nil:
		return nil, p.refusal
	case p.ExpiresAt != nil && !time.Now().Before(*p.ExpiresAt):
		return nil, fault.New(fault.Unauthenticated, "This key expired at %s. Ask its owner for a new one.",
			p.ExpiresAt.Format(time.RFC3339))
	}
	return p.Principal, nil
}

func (d *Directory) loadKey(ctx context.Context, id uuid.UUID) (*identified, error) {
	chain, err := postgres.Select(ctx, d.db, scanKey,
		selectKeys+` WHERE id = ANY((SELECT budget_ids FROM keys WHERE id = $1)::uuid[]) ORDER BY cardinality(budget_ids)`, id)
	if err != nil {
		return nil, err
	}
	if len(chain) == 0 {
		return nil, errWrongKey
	}
	key := chain[len(chain)-1]
	p := &identified{Principal: &ops.Principal{
		Name:           key.Name,
		AccountID:      key.AccountID,
		KeyID:          key.ID,
		TeamID:         key.TeamID,
		MemberID:       key.MemberID,
		ServerID:       key.ServerID,
		Chain:          key.Chain,
		KeyMoves:       key.Moves,
		BrowserApprove: approvalLevels[0],
		RateLimitKeyID: rateLimitKey(chain),
	}}
	if err := d.loadOwner(ctx, p); err != nil {
		return nil, err
	}
	for _, link := range chain {
		narrow(p.Principal, link)
		if link.RevokedAt != nil {
			p.refusal = errRevoked
		}
	}
	return p, nil
}

// loadOwner adds what the account and the member decide.
func (d *Directory) loadOwner(ctx context.Context, p *identified) error {
	var disabled, removed bool
	err := d.db.QueryRow(ctx, `
		SELECT a.max_concurrent_runs, a.rate_limit_per_minute, a.disabled, coalesce(m.role, ''), m.removed_at IS NOT NULL,
			ARRAY(SELECT team_id FROM team_members WHERE member_id = $2),
			(SELECT jsonb_build_object('markup_percent', markup_percent, 'prices', prices) FROM plans WHERE id = a.plan_id)
		FROM accounts a LEFT JOIN members m ON m.id = $2 WHERE a.id = $1`, p.AccountID, p.MemberID,
	).Scan(&p.Slots, &p.RateLimitPerMinute, &disabled, &p.Role, &removed, &p.MemberTeamIDs, &p.Pricing)
	p.Scopes = p.Role.Scopes()
	if removed {
		p.refusal = errRemoved
	} else if disabled {
		p.refusal = errDisabled
	}
	return err
}
