package gateway

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"golang.org/x/net/http/httpguts"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/gateway/oauthclient"
	"github.com/toolbooth/toolbooth/internal/gateway/upstream"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

const maxPersonalTokenBytes = 8 << 10

var errNotAPerson = fault.New(fault.Forbidden, "Each person has their own credential for this server, and this key belongs to no member. "+
	"Use a key that belongs to you: sign in and make one, choosing yourself under Permissions if you are an admin.")

// connectURL holds no secret: whoever opens it signs in to the dashboard, and connects only themselves.
func (r *Registry) connectURL(server *Server) string {
	return r.config.PublicURL + "/app/servers/" + ids.Format(ids.Server, server.ID) + "/connect"
}

func (r *Registry) errNotConnected(server *Server, why string) *fault.Error {
	link := r.connectURL(server)
	return fault.New(fault.Forbidden, "%s needs your own credential, and %s. Have the person open %s to connect, then call again. "+
		"Nothing was charged.", server.Name, why, link).WithDetails(struct {
		URL string `json:"connect_url"`
	}{link})
}

// as is the server as one member reaches it. Its connection is that of the member's grant.
func (s *Server) as(member, connection uuid.UUID) *Server {
	personal := *s
	personal.member = member
	personal.connection = connection
	return &personal
}

// memberClients are one node's clients of a server, one for each member who has connected and called.
type memberClients struct {
	mutex    sync.Mutex
	byMember map[uuid.UUID]memberClient
}

type memberClient struct {
	*client
	connection uuid.UUID
	revision   postgres.Revision
}

// clientFor returns the server's client, or the member's own, so that no session or token is ever shared between people.
func (r *Registry) clientFor(ctx context.Context, live *Live, key *ops.Principal) (*client, error) {
	server := live.server
	if server.Auth.Per != PerMember {
		return live.client, nil
	}
	if key.MemberID == uuid.Nil {
		return nil, errNotAPerson
	}
	revision, err := r.config.Generation.Revision(ctx)
	if err != nil {
		return nil, err
	}
	members := &live.client.members
	if known := members.get(key.MemberID); known.client != nil && r.config.Generation.Unchanged(key.AccountID, known.revision) {
		return known.client, nil
	}
	connection, err := r.connectionOf(ctx, server, key.MemberID)
	if err != nil {
		return nil, err
	}
	own := members.keep(key.MemberID, connection, revision, func() *client {
		return r.liveClient(server.as(key.MemberID, connection))
	})
	if own == nil {
		return nil, r.errNotConnected(server, "you have not connected yet")
	}
	return own, nil
}

// connectionOf is zero for a member who has not connected.
func (r *Registry) connectionOf(ctx context.Context, server *Server, member uuid.UUID) (uuid.UUID, error) {
	connection, err := postgres.One(ctx, r.config.Pool, pgx.RowTo[uuid.UUID],
		`SELECT connection FROM member_grants WHERE server_id = $1 AND member_id = $2`, server.ID, member)
	if errors.Is(err, pgx.ErrNoRows) {
		return uuid.Nil, nil
	}
	return connection, err
}

func (m *memberClients) get(member uuid.UUID) memberClient {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.byMember[member]
}

// keep replaces the member's client if their connection has changed. It returns nil if they have none.
func (m *memberClients) keep(member, connection uuid.UUID, revision postgres.Revision, open func() *client) *client {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	kept := m.byMember[member]
	if kept.client != nil && kept.connection != connection {
		kept.upstream.Retire()
		kept.client = nil
		delete(m.byMember, member)
	}
	if connection == uuid.Nil {
		return nil
	}
	if kept.client == nil {
		kept.client = open()
	}
	if m.byMember == nil {
		m.byMember = map[uuid.UUID]memberClient{}
	}
	m.byMember[member] = memberClient{client: kept.client, connection: connection, revision: revision}
	return kept.client
}

func (m *memberClients) retire() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, each := range m.byMember {
		each.upstream.Retire()
	}
}

// Connection is a member's standing with a server.
type Connection struct {
	Server    *Server
	Connected bool
	// SignInURL is set when the member must now sign in at the provider.
	SignInURL string
}

func (r *Registry) personal(ctx context.Context, caller Caller, id uuid.UUID) (*Server, error) {
	live, err := r.Reach(ctx, caller, id)
	switch {
	case err != nil:
		return nil, err
	case live.server.Auth.Per != PerMember:
		return nil, fault.New(fault.Conflict, "%s has one credential for everybody, so there is nothing to connect.", live.Name)
	case caller.MemberID == uuid.Nil:
		return nil, errNotAPerson
	}
	return live.server, nil
}

// Connect stores the caller's personal token once the server has taken it, or begins their sign-in.
func (r *Registry) Connect(ctx context.Context, db postgres.DB, caller Caller, id uuid.UUID, token string) (Connection, error) {
	server, err := r.personal(ctx, caller, id)
	if err != nil {
		return Connection{}, err
	}
	if server.Auth.Type == SignIn {
		if token != "" {
			return Connection{}, fault.Invalid("%s signs people in by OAuth. Leave out token, and open sign_in_url.", server.Name)
		}
		link, err := r.beginMemberSignIn(ctx, db, server, caller.MemberID)
		return Connection{Server: server, SignInURL: link}, err
	}
	token = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(token), "Bearer "))
	if token == "" || len(token) > maxPersonalTokenBytes || !httpguts.ValidHeaderFieldValue(token) {
		return Connection{}, fault.Invalid("token is your own token for %s: one line of at most %d KiB.",
			server.Name, maxPersonalTokenBytes>>10)
	}
	credential := server.Auth.withToken(token)
	var listed listing
	err = contact(ctx, server, func(ctx context.Context) (err error) {
		listed, err = r.list(ctx, server, func(context.Context, *upstream.Credential) (*upstream.Credential, error) {
			return credential, nil
		})
		return err
	})
	if upstream.IsUnauthorized(err) {
		return Connection{}, fault.Invalid("token was refused by %s (HTTP 401). Check that it is whole, and has not expired.", server.Name)
	}
	if err == nil {
		err = r.storeMemberGrant(ctx, db, server, caller.MemberID, grant{Token: oauthclient.Token{Access: token}})
	}
	if err == nil && server.SyncedAt == nil {
		err = r.merge(ctx, db, server, listed)
	}
	return Connection{Server: server, Connected: true}, err
}

// storeMemberGrant fails if the server has been given another address since the member was sent there.
func (r *Registry) storeMemberGrant(ctx context.Context, db postgres.DB, server *Server, member uuid.UUID, granted grant) error {
	personal := server.as(member, ids.New())
	return orConflict(db.QueryRow(ctx, `
		INSERT INTO member_grants (server_id, member_id, account_id, connection, sealed)
		SELECT s.id, m.id, m.account_id, @personal, @sealed FROM servers s, members m
		WHERE s.id = @server AND s.connection = @connection AND m.id = @member AND m.removed_at IS NULL FOR NO KEY UPDATE OF s
		ON CONFLICT (server_id, member_id) DO UPDATE SET connection = @personal, sealed = @sealed, renewing_until = DEFAULT
		RETURNING connection`, pgx.NamedArgs{
		"server":     server.ID,
		"connection": server.connection,
		"member":     member,
		"personal":   personal.connection,
		"sealed":     r.seal("grant", personal, granted),
	}).Scan(new(uuid.UUID)))
}

// Disconnect deletes the caller's credential.
func (r *Registry) Disconnect(ctx context.Context, db postgres.DB, caller Caller, id uuid.UUID) (Connection, error) {
	server, err := r.personal(ctx, caller, id)
	if err == nil {
		_, err = db.Exec(ctx, `DELETE FROM member_grants WHERE server_id = $1 AND member_id = $2`, id, caller.MemberID)
	}
	return Connection{Server: server}, err
}
