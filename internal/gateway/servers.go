// Package gateway puts other people's MCP servers behind Toolbooth's keys: who may use
// which, the tools that their owners have accepted, and how to be let in upstream.
package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/gateway/local"
	"github.com/toolbooth/toolbooth/internal/identity/accounts"
	"github.com/toolbooth/toolbooth/internal/identity/vault"
	"github.com/toolbooth/toolbooth/internal/network/egress"
	"github.com/toolbooth/toolbooth/internal/store/keyring"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// Config is what a Registry needs.
type Config struct {
	Pool       *pgxpool.Pool
	Generation *postgres.Generation
	Directory  *accounts.Directory
	Keys       *keyring.Keyring
	Vault      *vault.Vault
	Egress     *egress.Guard
	PublicURL  string
	// ServersFile is empty when there is none.
	ServersFile string
	Children    *local.Pool
}

// Registry holds the servers of every account. Methods that take a postgres.DB
// finish their network calls before they first use it.
type Registry struct {
	config           Config
	guarded, trusted *http.Client
	cache            directoryCache
	file             fileServers
	// outdated has the ids of the servers that have said that their tools changed.
	outdated sync.Map
	// failing has the ids of the servers that have failed a call, and may be down.
	failing sync.Map
}

// New makes no query and no request.
func New(config Config) *Registry {
	return &Registry{config: config, guarded: config.Egress.Client(), trusted: egress.TrustedClient()}
}

// Server is a registered server, as stored.
type Server struct {
	ID uuid.UUID
	// AccountID is zero for the operator's servers.
	AccountID uuid.UUID
	Name      string
	// URL is the whole address. Show or store only what redact.URL leaves of it.
	URL  string
	Auth Auth
	// With neither owner, the account owns it.
	OwnerTeamID   uuid.UUID
	OwnerMemberID uuid.UUID
	Access        Access
	TeamIDs       []uuid.UUID
	Price         billing.Price
	// ReadPrice is for reading a resource or a prompt.
	ReadPrice usd.Amount
	// Cost is what the operator pays for a call to one of its tools.
	Cost usd.Amount
	// Allow is what passes besides tools.
	Allow []string
	// AccountIDs narrow a server of the file. Nil is every account.
	AccountIDs []uuid.UUID
	// Stderr is the end of what its command has written there.
	Stderr       string
	Timeout      time.Duration
	SyncInterval time.Duration
	Instructions string
	Revision     string
	SyncedAt     *time.Time
	SyncError    string
	NeedsSignIn  bool
	// LostSecret means that a secret which its auth names has been deleted.
	LostSecret bool
	CreatedAt  time.Time
	Tools      []Tool
	// SignInURL is set only by the call that began a sign-in.
	SignInURL string

	trusted    bool
	namedAt    time.Time
	secretIDs  map[string]uuid.UUID
	connection uuid.UUID
	version    int64
	signedIn   bool
	// capabilities are nil until a sync has stored them.
	capabilities json.RawMessage
	toolNeeds    map[string]string
	// fileDigest marks a server of the file, and entry is what this node's file says of it.
	fileDigest string
	entry      *fileEntry
	// member is set in the copy through which one member reaches the server.
	member uuid.UUID
}

func (s *Server) address() *url.URL {
	address, _ := url.Parse(s.URL) // Checked before it was stored.
	return address
}

const selectServers = `
	SELECT id, account_id, name, url, sealed_url, auth, owner_team_id, owner_member_id, access, team_ids,
		per_call_usd, per_result_usd, timeout, sync_interval, instructions, revision, synced_at, sync_error,
		EXISTS (SELECT FROM server_grants WHERE server_id = id),
		created_at, coalesce(renamed_at, created_at), trusted, secret_ids, connection, version,
		read_usd, allow, account_ids, stderr, capabilities, tool_needs, file_digest, cost_usd,
		EXISTS (
			SELECT FROM jsonb_path_query(secret_ids, '$.*') AS named
			WHERE NOT EXISTS (SELECT FROM secrets WHERE secrets.id = (named #>> '{}')::uuid))
	FROM servers `

func (r *Registry) queryServers(ctx context.Context, db postgres.DB, condition string, args ...any) ([]*Server, error) {
	return postgres.Select(ctx, db, r.scanServer, selectServers+condition, args...)
}

func (r *Registry) scanServer(row pgx.CollectableRow) (*Server, error) {
	var s Server
	var address keyring.StoredURL
	err := row.Scan(
		&s.ID, &s.AccountID, &s.Name, &address.Shown, &address.Sealed, &s.Auth, &s.OwnerTeamID, &s.OwnerMemberID, &s.Access, &s.TeamIDs,
		&s.Price.PerCall, &s.Price.PerResult, &s.Timeout, &s.SyncInterval, &s.Instructions, &s.Revision, &s.SyncedAt, &s.SyncError,
		&s.signedIn,
		&s.CreatedAt, &s.namedAt, &s.trusted, &s.secretIDs, &s.connection, &s.version,
		&s.ReadPrice, &s.Allow, &s.AccountIDs, &s.Stderr, (*[]byte)(&s.capabilities), &s.toolNeeds, &s.fileDigest, &s.Cost, &s.LostSecret)
	if err == nil {
		s.URL, err = r.config.Keys.OpenURL(s.ID, address)
	}
	// Members' own sign-ins can read the tools too.
	s.NeedsSignIn = s.Auth.Type == SignIn && !s.signedIn && (s.Auth.Per != PerMember || s.SyncedAt == nil)
	if s.fromFile() {
		s.entry = r.file.entries()[s.Name]
	}
	return &s, err
}

var errNoServer = fault.New(fault.NotFound, "This account has no such server.").WithHint("GET /v1/servers lists them.")

// load reads a server before its tools, so a cached copy is never older than its version says.
func (r *Registry) load(ctx context.Context, db postgres.DB, id uuid.UUID, lock string) (*Server, error) {
	server, err := r.loadWithoutTools(ctx, db, id, lock)
	if err != nil {
		return nil, err
	}
	return server, loadTools(ctx, db, server)
}

func (r *Registry) loadWithoutTools(ctx context.Context, db postgres.DB, id uuid.UUID, lock string) (*Server, error) {
	found, err := r.queryServers(ctx, db, `WHERE id = $1 `+lock, id)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, errNoServer
	}
	return found[0], nil
}

// orConflict explains a statement that found the server changed while we spoke to it.
func orConflict(err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return errChanged
	}
	return err
}

var errChanged = fault.New(fault.Conflict, "The server was changed or deleted meanwhile. Look at it and try again.")
