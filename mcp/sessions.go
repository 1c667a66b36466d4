package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/gateway"
	"github.com/toolbooth/toolbooth/internal/isolation/fair"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
	"github.com/toolbooth/toolbooth/internal/store/tunnel"
)

const (
	sessionHeader = "Mcp-Session-Id"
	sessionPrefix = "ses"

	// Past this a key loses its least used session, since many clients never end theirs.
	maxSessionsPerKey = 2000
	sessionLife       = 7 * 24 * time.Hour
	// An idle session leaves memory, with its upstream sessions. Its next request brings it back.
	sessionIdleLimit = 30 * time.Minute
	tidyInterval     = time.Minute
)

var errNoSession = fault.New(fault.NotFound, "This session has ended, or is another key's or another endpoint's. "+
	"Send initialize again, without the Mcp-Session-Id header.")

// sessions are stored in the database, and each is in the memory of at most one node. When that node has gone,
// the next to get one of its requests takes it over, so a client does not notice a restart.
type sessions struct {
	db      postgres.DB
	node    *tunnel.Node
	servers *gateway.Registry
	places  *fair.Pool

	mutex sync.Mutex
	byID  map[uuid.UUID]*session
}

func newSessions(options Options) *sessions {
	return &sessions{
		db: postgres.Share(options.Table.Pool), node: options.Tunnel, servers: options.Servers, byID: map[uuid.UUID]*session{},
		places: fair.NewPool(fair.Limits{Name: "10,000 MCP sessions in memory", Capacity: 10_000, Reserved: 2000, Modest: 200}),
	}
}

func endpointOf(r *http.Request) string { return strings.TrimSuffix(r.URL.Path, "/") }

// open stores a new session, which no node has until it is used.
func (s *sessions) open(ctx context.Context, r *http.Request, caller *ops.Principal, state sessionState) (string, error) {
	id := uuid.New()
	encoded, _ := json.Marshal(state) // Its capabilities are valid JSON.
	_, err := s.db.Exec(ctx, `
		WITH surplus AS (
			DELETE FROM mcp_sessions WHERE id IN (SELECT id FROM mcp_sessions WHERE key_id = @key ORDER BY used_at DESC OFFSET @kept))
		INSERT INTO mcp_sessions (id, key_id, endpoint, node_id, state) VALUES (@id, @key, @endpoint, @node, @state)`, pgx.NamedArgs{
		"id":       id,
		"key":      caller.KeyID,
		"endpoint": endpointOf(r),
		"node":     uuid.Nil,
		"state":    encoded,
		"kept":     maxSessionsPerKey - 1,
	})
	return ids.Format(sessionPrefix, id), err
}

// find returns the request's session, which must be released, or else a connection to the node that has it.
func (s *sessions) find(r *http.Request, caller *ops.Principal) (*session, net.Conn, error) {
	ctx := r.Context()
	id, _ := ids.Parse(r.Header.Get(sessionHeader), sessionPrefix)
	if own := s.use(id, r, caller); own != nil {
		return own, nil, nil
	}
	const maxClaims = 3
	for range maxClaims {
		var owner uuid.UUID
		var stored []byte
		err := s.db.QueryRow(ctx, `SELECT node_id, state FROM mcp_sessions WHERE id = $1 AND key_id = $2 AND endpoint = $3`,
			id, caller.KeyID, endpointOf(r)).Scan(&owner, &stored)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil, nil, errNoSession
		}
		if err != nil {
			return nil, nil, err
		}
		if conn, err := dial(s.node, r, owner); conn != nil || err != nil {
			return nil, conn, err
		}
		claimed, err := s.db.Exec(ctx, `UPDATE mcp_sessions SET node_id = $3, used_at = now() WHERE id = $1 AND node_id IN ($2, $3)`,
			id, owner, s.node.ID)
		if err != nil {
			return nil, nil, err
		}
		if claimed.RowsAffected() == 1 {
			own, err := s.load(r, caller, id, stored)
			return own, nil, err
		}
	}
	return nil, nil, fault.New(fault.Unavailable, "This session is moving between nodes. Try again.").WithRetryAfter(time.Second)
}

func (s *sessions) use(id uuid.UUID, r *http.Request, caller *ops.Principal) *session {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	own := s.byID[id]
	if own == nil || own.keyID != caller.KeyID || own.endpoint != endpointOf(r) {
		return nil
	}
	own.users++
	return own
}

func (s *sessions) release(own *session) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	own.users--
	own.usedAt = time.Now()
}

func (s *sessions) load(r *http.Request, caller *ops.Principal, id uuid.UUID, stored []byte) (*session, error) {
	own := &session{
		keyID: caller.KeyID, endpoint: endpointOf(r), account: fair.Account(r.Context()),
		requests: map[string]*trackedRequest{}, answers: map[string]chan *message{},
	}
	if err := json.Unmarshal(stored, &own.state); err != nil {
		return nil, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if loaded := s.byID[id]; loaded != nil {
		loaded.users++
		return loaded, nil
	}
	releasePlace, err := s.places.Acquire(r.Context(), 1)
	if err != nil && s.dropIdlest(own.account) {
		releasePlace, err = s.places.Acquire(r.Context(), 1)
	}
	if err != nil {
		return nil, err
	}
	life, endLife := context.WithCancel(context.Background())
	own.ID = id
	own.Revision = own.state.Revision
	own.Life = life
	own.watch = s.servers.Watch(own)
	own.users = 1
	own.end = func() {
		delete(s.byID, id)
		endLife()
		own.watch.Stop()
		releasePlace()
	}
	s.byID[id] = own
	return own, nil
}

// dropIdlest makes room at the account's own cost. It needs the mutex.
func (s *sessions) dropIdlest(account string) bool {
	var idlest *session
	for _, each := range s.byID {
		if each.account == account && each.users == 0 && (idlest == nil || each.usedAt.Before(idlest.usedAt)) {
			idlest = each
		}
	}
	if idlest != nil {
		idlest.end()
	}
	return idlest != nil
}

// update changes what the session's client has told us, and stores it.
func (s *sessions) update(ctx context.Context, own *session, change func(*sessionState)) error {
	own.with(func() { change(&own.state) })
	encoded, _ := json.Marshal(own.snapshot()) // Its capabilities are valid JSON.
	_, err := s.db.Exec(ctx, `UPDATE mcp_sessions SET state = $2 WHERE id = $1`, own.ID, encoded)
	return err
}

func (s *sessions) delete(ctx context.Context, own *session) error {
	if _, err := s.db.Exec(ctx, `DELETE FROM mcp_sessions WHERE id = $1`, own.ID); err != nil {
		return err
	}
	s.endThose(func(each *session) bool { return each == own })
	return nil
}

func (s *sessions) endThose(matches func(*session) bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, each := range s.byID {
		if matches(each) {
			each.end()
		}
	}
}

// keepTidy runs until the node begins to stop, and then leaves its sessions to the others.
func (s *sessions) keepTidy(ctx context.Context) {
	for pause.For(ctx, tidyInterval) == nil {
		_ = s.tidy(ctx) // If the database is away, the next round does it.
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	// If this fails, the others take them over once they find this node gone.
	_, _ = s.db.Exec(ctx, `UPDATE mcp_sessions SET node_id = $2 WHERE id = ANY ($3) AND node_id = $1`, s.node.ID, uuid.Nil, s.inMemory())
}

func (s *sessions) inMemory() (all []uuid.UUID) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for id := range s.byID {
		all = append(all, id)
	}
	return all
}

func (s *sessions) tidy(ctx context.Context) error {
	s.endThose(func(each *session) bool { return each.users == 0 && time.Since(each.usedAt) > sessionIdleLimit })
	all := s.inMemory()
	ours, err := postgres.Select(ctx, s.db, pgx.RowTo[uuid.UUID],
		`UPDATE mcp_sessions SET used_at = now() WHERE id = ANY ($1) AND node_id = $2 RETURNING id`, all, s.node.ID)
	if err != nil {
		return err
	}
	// The rest were taken over while this node was slow to answer.
	lost := map[uuid.UUID]bool{}
	for _, id := range all {
		lost[id] = true
	}
	for _, id := range ours {
		delete(lost, id)
	}
	s.endThose(func(each *session) bool { return lost[each.ID] })
	_, err = s.db.Exec(ctx, `DELETE FROM mcp_sessions WHERE used_at < now() - $1::interval`, sessionLife)
	return err
}
