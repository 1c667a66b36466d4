package identity

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/identity/accounts"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/rawjson"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

const endGrantTimeout = 2 * time.Minute

// EndGrant revokes the key of an OAuth grant when no caller asked for that. The audit log names the key itself, and the reason.
func EndGrant(ctx context.Context, t *ops.Table, keyID uuid.UUID, reason string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), endGrantTimeout)
	defer cancel()
	err := postgres.Transact(ctx, t.Pool, func(db postgres.DB) error {
		key, err := accounts.LockKey(ctx, db, keyID)
		if err != nil || key.RevokedAt != nil {
			return err
		}
		if err := key.Revoke(ctx, db); err != nil {
			return err
		}
		return ops.SelfAudit{
			AccountID: key.AccountID, Actor: ids.Format(ids.Key, key.ID), ActorName: key.Name,
			Surface: ops.OAuth, Operation: "keys.revoke", Input: rawjson.Object{{Key: "reason", Value: rawjson.Quote(reason)}},
		}.Write(ctx, db)
	})
	if err == nil {
		t.Generation.Expire()
		operations{Table: t}.cancelRevoked(ctx)
	}
	return err
}
