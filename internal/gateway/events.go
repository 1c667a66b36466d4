package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/gateway/oauthclient"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/store/outbox"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
	"github.com/toolbooth/toolbooth/internal/text/excerpt"
)

const (
	// A server that comes and goes is announced as down once in this time.
	downQuietPeriod = time.Hour
	maxNamedTools   = 20
	maxErrorLength  = 300
)

// announce tells the server's account. For one of the operator's, that is each account that the operator is a member of.
func announce(ctx context.Context, db postgres.DB, server *Server, eventType string, data outbox.Data) (err error) {
	data.ServerID = ids.Format(ids.Server, server.ID)
	data.ServerName = server.Name
	data.Personal = server.member != uuid.Nil
	subject := cmp.Or(server.OwnerMemberID, server.OwnerTeamID)
	accounts := []uuid.UUID{server.AccountID}
	switch {
	case data.Personal:
		subject = server.member
		accounts, err = postgres.Select(ctx, db, pgx.RowTo[uuid.UUID], `SELECT account_id FROM members WHERE id = $1`, server.member)
	case server.AccountID == uuid.Nil:
		data.Message = "" // Its readers may include people who must not know how the server is reached.
		accounts, err = postgres.Select(ctx, db, pgx.RowTo[uuid.UUID],
			`SELECT DISTINCT account_id FROM passwords JOIN members ON id = member_id WHERE operator AND removed_at IS NULL`)
	}
	if err != nil {
		return err
	}
	return outbox.Store(ctx, db, time.Now(), ops.Map(accounts, func(account uuid.UUID) outbox.Event {
		return outbox.Event{Type: eventType, Account: account, Subject: subject, Data: data}
	})...)
}

// announceDown is for a sync that failed. It announces each outage once, and none that is only a missing sign-in.
func announceDown(ctx context.Context, db postgres.DB, server *Server, failure error) error {
	if !fault.Is(failure, fault.UpstreamFailed) || server.NeedsSignIn || errors.Is(failure, oauthclient.ErrRevoked) {
		return nil
	}
	noted, err := db.Exec(ctx, `
		UPDATE servers SET announced_down_at = now()
		WHERE id = $1 AND connection = $2 AND announced_down_at < synced_at AND announced_down_at < now() - $3::interval`,
		server.ID, server.connection, downQuietPeriod)
	if err != nil || noted.RowsAffected() == 0 {
		return err
	}
	message := excerpt.Shorten(storable(fault.From(failure).Message), maxErrorLength)
	return announce(ctx, db, server, outbox.ServerDown, outbox.Data{Message: message})
}

// announceChanges leaves out the tools that were waiting for their owner already, since some change at every sync.
func announceChanges(ctx context.Context, db postgres.DB, server *Server, changed []Tool) error {
	waiting := map[string]bool{}
	for _, tool := range server.Tools {
		waiting[tool.Name] = tool.awaitsAcceptance()
	}
	var names []string
	for _, tool := range changed {
		if tool.Change() != Unchanged && !waiting[tool.Name] {
			names = append(names, tool.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	return announce(ctx, db, server, outbox.ToolsChanged, outbox.Data{Tools: names[:min(len(names), maxNamedTools)], ToolCount: len(names)})
}
