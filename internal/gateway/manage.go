package gateway

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// create registers a server for the caller's owner and syncs it, with its tools on.
// If it cannot be reached nothing is saved. One that needs a sign-in is synced after that.
func (r *Registry) create(ctx context.Context, db postgres.DB, caller Caller, settings serverSettings) (*Server, error) {
	server := &Server{
		ID: ids.New(), AccountID: caller.AccountID, OwnerMemberID: caller.MemberID, Auth: Auth{Type: NoAuth},
		Access: OwnerOnly, Timeout: defaultTimeout, SyncInterval: defaultSyncInterval, Allow: defaultAllow,
	}
	if caller.MemberID == uuid.Nil {
		server.OwnerTeamID = caller.TeamID
	}
	if server.AccountID == uuid.Nil {
		server.Access = WholeAccount
	}
	return r.save(ctx, db, caller, server, settings)
}

// save changes the server that it is given. A new URL or auth must work, and its tools are synced like any others.
func (r *Registry) save(ctx context.Context, db postgres.DB, caller Caller, server *Server, settings serverSettings) (*Server, error) {
	before := *server
	if err := settings.checkNotInFile(server); err != nil {
		return nil, err
	}
	if err := settings.apply(ctx, r.config.Pool, caller, server); err != nil {
		return nil, err
	}
	if err := checkRoom(ctx, r.config.Pool, server); err != nil {
		return nil, err
	}
	var first firstContact
	reconnected := server.URL != before.URL || settings.Auth != nil
	if reconnected {
		server.trusted = staysTrusted(caller, &before, server)
		var err error
		if first, err = r.connect(ctx, caller, server); err != nil {
			return nil, err
		}
	}
	release, err := ops.AwaitEditTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	if err := r.store(ctx, db, server); err != nil {
		return nil, err
	}
	if reconnected {
		if err := r.keep(ctx, db, server, first); err != nil {
			return nil, err
		}
	}
	if !reconnected && !slices.Equal(server.Allow, before.Allow) {
		r.outdated.Store(server.ID, true) // It may offer other tools now.
	}
	saved, err := r.load(ctx, db, server.ID, "")
	if err == nil {
		saved.SignInURL = first.signIn.link
	}
	return saved, err
}

// staysTrusted reports whether the operator typed both of the server's addresses.
func staysTrusted(caller Caller, before, after *Server) bool {
	byOperator := func(old, current string) bool {
		if current == old {
			return before.trusted
		}
		return caller.Operator
	}
	return byOperator(before.URL, after.URL) && (after.Auth.TokenURL == "" || byOperator(before.Auth.TokenURL, after.Auth.TokenURL))
}

// checkRoom keeps name.tool unambiguous: an account sees its own servers and the operator's.
func checkRoom(ctx context.Context, db postgres.DB, server *Server) error {
	var taken, full bool
	err := db.QueryRow(ctx, `
		SELECT
			EXISTS (
				SELECT FROM servers
				WHERE lower(name) = lower($3) AND id <> $1 AND ($2::uuid = $4::uuid OR account_id IN ($2, $4))),
			(SELECT count(*) >= $5 FROM servers WHERE account_id = $2 AND id <> $1)`,
		server.ID, server.AccountID, server.Name, uuid.Nil, maxServersPerAccount).Scan(&taken, &full)
	switch {
	case taken:
		return fault.New(fault.Conflict, "A server named %q exists. Choose another name.", server.Name)
	case full && server.version == 0:
		return fault.New(fault.Conflict, "This account has %d servers, the most it may. Delete one first.", maxServersPerAccount)
	}
	return err
}

func (r *Registry) store(ctx context.Context, db postgres.DB, s *Server) error {
	if err := postgres.LockUntilCommit(ctx, db, "server name "+strings.ToLower(s.Name)); err != nil {
		return err
	}
	if s.version == 0 {
		if err := lockServersOf(ctx, db, s.AccountID); err != nil {
			return err
		}
	}
	if err := checkRoom(ctx, db, s); err != nil {
		return err
	}
	const (
		columns = `name, url, sealed_url, trusted, auth, secret_ids, connection, access, team_ids,
			per_call_usd, per_result_usd, timeout, sync_interval, instructions, read_usd, allow, account_ids, file_digest, cost_usd`
		values = `@name, @url, @sealed_url, @trusted, @auth, @secret_ids, @connection, @access, @team_ids,
			@per_call, @per_result, @timeout, @sync_interval, @instructions, @read, @allow, @account_ids, @file_digest, @cost`
	)
	if s.version == 0 {
		_, err := db.Exec(ctx, `
			INSERT INTO servers (id, account_id, owner_team_id, owner_member_id, `+columns+`)
			VALUES (@id, @account, @owner_team, @owner_member, `+values+`)`, r.args(s))
		return err
	}
	return orConflict(db.QueryRow(ctx, `
		UPDATE servers SET (`+columns+`) = (`+values+`),
			version = version + 1, renamed_at = CASE WHEN name = @name THEN renamed_at ELSE now() END
		WHERE id = @id AND version = @version RETURNING version`, r.args(s)).Scan(&s.version))
}

func (r *Registry) args(s *Server) pgx.NamedArgs {
	address := r.config.Keys.SealURL(s.ID, s.URL)
	return pgx.NamedArgs{
		"id":            s.ID,
		"account":       s.AccountID,
		"owner_team":    postgres.UUID(s.OwnerTeamID),
		"owner_member":  postgres.UUID(s.OwnerMemberID),
		"version":       s.version,
		"name":          s.Name,
		"url":           address.Shown,
		"sealed_url":    address.Sealed,
		"trusted":       s.trusted,
		"auth":          s.Auth,
		"secret_ids":    s.secretIDs,
		"connection":    s.connection,
		"access":        s.Access,
		"team_ids":      s.TeamIDs,
		"per_call":      s.Price.PerCall,
		"per_result":    s.Price.PerResult,
		"timeout":       s.Timeout,
		"sync_interval": s.SyncInterval,
		"instructions":  s.Instructions,
		"read":          s.ReadPrice,
		"cost":          s.Cost,
		"allow":         s.Allow,
		"account_ids":   s.AccountIDs,
		"file_digest":   s.fileDigest,
	}
}

// Delete removes a server with its tools, its tokens and the grants of its tools. Its runs and charges stay.
func (r *Registry) Delete(ctx context.Context, db postgres.DB, caller Caller, id uuid.UUID) (*Server, error) {
	server, err := r.managed(ctx, caller, id)
	if err != nil {
		return nil, err
	}
	if server.entry != nil {
		return nil, errFromFile
	}
	release, err := ops.AwaitEditTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	_, err = db.Exec(ctx, `DELETE FROM servers WHERE id = $1`, id)
	return server, err
}

// ForgetTeam closes an account's servers to a team that is being removed. Those that it owned become the account's.
func ForgetTeam(ctx context.Context, db postgres.DB, accountID, teamID uuid.UUID) error {
	_, err := db.Exec(ctx, `
		UPDATE servers SET owner_team_id = nullif(owner_team_id, $2), team_ids = array_remove(team_ids, $2), version = version + 1,
			access = CASE WHEN team_ids = ARRAY[$2::uuid] THEN $3 ELSE access END
		WHERE account_id = $1 AND (owner_team_id = $2 OR $2 = ANY (team_ids))`, accountID, teamID, OwnerOnly)
	return err
}
