package signin

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// LinkPath is the page that takes a link's token.
const LinkPath = "/app/welcome"

const linkLifetime = 7 * 24 * time.Hour

var (
	errOperatorsAddress = fault.New(fault.Forbidden, "That address is the operator's, and this link cannot set their password. "+
		"Give your own; the operator prints a link for theirs with: toolbooth login-link EMAIL")
	errSpentLink = fault.New(fault.NotFound, "This link has been used, has expired or was replaced by a newer one. "+
		"Sign in, or ask one of the account's admins for a new link; the operator prints one with: toolbooth login-link")
)

// Link lets one person choose a password, or be bound to their single sign-on, once.
type Link struct {
	AccountID uuid.UUID
	// MemberID is uuid.Nil for a link that makes its user an owner.
	MemberID uuid.UUID
	// Operator makes the password the operator's too.
	Operator bool
	// Issue and FindLink fill in the rest.
	AccountName, Email string
	Role               ops.Role
	ExpiresAt          time.Time
}

// MemberLink drafts a link for a member. Whoever holds it can become that member, so the giver must not rank below them.
func MemberLink(ctx context.Context, db postgres.DB, giver *ops.Principal, member uuid.UUID) (*Link, error) {
	link := &Link{MemberID: member}
	var operator bool
	err := db.QueryRow(ctx, `
		SELECT account_id, email, role, coalesce(operator, false) FROM members LEFT JOIN passwords ON member_id = id
		WHERE id = $1 AND removed_at IS NULL`, member).Scan(&link.AccountID, &link.Email, &link.Role, &operator)
	switch {
	case errors.Is(err, pgx.ErrNoRows), err == nil && !giver.Sees(link.AccountID):
		return nil, fault.New(fault.NotFound, "There is no such member.").WithHint("GET /v1/members lists their ids.")
	case err != nil || giver.Operator:
		return link, err
	case operator:
		return nil, fault.New(fault.Forbidden, "This member is the server's operator, and prints their own link with: toolbooth login-link")
	case link.Role == ops.RoleOwner && giver.Role != ops.RoleOwner:
		return nil, fault.New(fault.Forbidden, "Only an owner or the operator may make a link for an owner. Ask one of them.")
	}
	return link, nil
}

// Issue stores the link in place of the person's earlier one, and returns its URL.
func (l *Link) Issue(ctx context.Context, db postgres.DB, publicURL string) (string, error) {
	token := newToken()
	err := db.QueryRow(ctx, `
		INSERT INTO sign_in_links (hash, account_id, member_id, role, operator, expires_at)
		VALUES ($1, $2, $3, nullif($4, ''), $5, now() + $6)
		ON CONFLICT (coalesce(member_id, account_id))
		DO UPDATE SET hash = $1, role = excluded.role, operator = $5, expires_at = excluded.expires_at
		RETURNING expires_at`,
		digest(token), l.AccountID, postgres.UUID(l.MemberID), l.Role, l.Operator, linkLifetime).Scan(&l.ExpiresAt)
	return publicURL + LinkPath + "?token=" + token, err
}

// FindLink does not use the link up, since mail and chat programs open links to preview them.
func FindLink(ctx context.Context, db postgres.DB, token string) (*Link, error) {
	link, err := postgres.One(ctx, db, pgx.RowToAddrOfStructByPos[Link], `
		SELECT l.account_id, l.member_id, l.operator, a.name, coalesce(m.email, ''), coalesce(m.role, 'owner'), l.expires_at
		FROM sign_in_links l JOIN accounts a ON a.id = l.account_id LEFT JOIN members m ON m.id = l.member_id
		WHERE hash = $1 AND expires_at > now() AND m.removed_at IS NULL AND m.role IS NOT DISTINCT FROM l.role`, digest(token))
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, errSpentLink
	}
	return link, err
}

// UnusedFirstLink gives the account of an operator's link that still works, while the server has no members. Else it is uuid.Nil.
func UnusedFirstLink(ctx context.Context, db postgres.DB) (account uuid.UUID, err error) {
	err = db.QueryRow(ctx, `
		SELECT account_id FROM sign_in_links WHERE operator AND expires_at > now() AND NOT EXISTS (SELECT FROM members) LIMIT 1`,
	).Scan(&account)
	if errors.Is(err, pgx.ErrNoRows) {
		return uuid.Nil, nil
	}
	return account, err
}

func spendLink(ctx context.Context, db postgres.DB, token string) error {
	spent, err := db.Exec(ctx, `DELETE FROM sign_in_links WHERE hash = $1`, digest(token))
	if err == nil && spent.RowsAffected() == 0 {
		return errSpentLink
	}
	return err
}

// ByLink uses the link up and sets the password. Only a link without a member reads the email address.
func ByLink(ctx context.Context, pool *pgxpool.Pool, token, email, password string) (who Identity, err error) {
	link, err := FindLink(ctx, pool, token)
	if err != nil {
		return who, err
	}
	hash, err := hashPassword(ctx, password)
	if err != nil {
		return who, err
	}
	err = inAccount(ctx, pool, link.AccountID, func(db postgres.DB) error {
		if err := spendLink(ctx, db, token); err != nil {
			return err
		}
		forAnyone := link.MemberID == uuid.Nil
		if forAnyone {
			if link.MemberID, err = addOwner(ctx, db, link.AccountID, email); err != nil {
				return err
			}
		}
		who.Members = []uuid.UUID{link.MemberID}
		who.Operator, err = setPassword(ctx, db, link.MemberID, hash, link.Operator, "")
		if forAnyone && who.Operator && !link.Operator {
			return errOperatorsAddress
		}
		return err
	})
	return who, err
}
