package gateway

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"net/url"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/gateway/oauthclient"
	"github.com/toolbooth/toolbooth/internal/isolation/fair"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// CallbackPath is where authorization servers send people back to. Owners register it with providers, so it never changes.
const CallbackPath = "/v1/servers/oauth/callback"

// ClientDocumentPath serves our client ID metadata document. Its URL is our client id, so it never changes either.
const ClientDocumentPath = "/v1/servers/oauth/client.json"

const signInLifetime = 30 * time.Minute

var errStaleSignIn = fault.New(fault.NotFound, "This sign-in link has been used, replaced or has expired. Ask for a new one.")

// pendingSignIn is stored sealed while a person is at the provider.
type pendingSignIn struct {
	Client   oauthclient.Client `json:"client"`
	Verifier string             `json:"verifier"`

	state, link string
}

// SignIn gives a new SignInURL. The current token serves until somebody follows it.
func (r *Registry) SignIn(ctx context.Context, db postgres.DB, caller Caller, id uuid.UUID) (*Server, error) {
	server, err := r.managed(ctx, caller, id)
	if err != nil {
		return nil, err
	}
	if server.Auth.Type != SignIn {
		return nil, fault.New(fault.Conflict, `%s does not use sign-in. Change its auth to {"type": %q} first.`, server.Name, SignIn)
	}
	pending, err := r.beginSignInInTurn(ctx, server)
	if err != nil {
		return nil, err
	}
	server.SignInURL = pending.link
	return server, r.storeSignIn(ctx, db, server, pending)
}

func (r *Registry) beginSignInInTurn(ctx context.Context, server *Server) (pending pendingSignIn, err error) {
	err = contact(ctx, server, func(ctx context.Context) (err error) {
		pending, err = r.beginSignIn(ctx, server)
		return err
	})
	return pending, err
}

func (r *Registry) beginSignIn(ctx context.Context, server *Server) (pending pendingSignIn, err error) {
	// A secret that cannot sign is refused now, before a person has been to the provider.
	if _, err := r.ownIdentity(ctx, server, new(signerCache)); err != nil {
		return pending, err
	}
	if pending.Client, err = r.discover(ctx, server); err != nil {
		return pending, err
	}
	pending.state = rand.Text()
	pending.link, pending.Verifier, err = pending.Client.BeginSignIn(ctx, r.web(server), oauthclient.SignIn{
		RedirectURL: r.config.PublicURL + CallbackPath, DocumentURL: r.config.PublicURL + ClientDocumentPath,
		State: pending.state, Params: server.Auth.AuthorizeParams,
	})
	return pending, err
}

func (r *Registry) storeSignIn(ctx context.Context, db postgres.DB, server *Server, pending pendingSignIn) error {
	state := sha256.Sum256([]byte(pending.state))
	_, err := db.Exec(ctx, `
		INSERT INTO server_sign_ins (server_id, connection, state_hash, sealed, expires_at) VALUES ($1, $2, $3, $4, now() + $5)
		ON CONFLICT (server_id) DO UPDATE SET connection = $2, state_hash = $3, sealed = $4, expires_at = now() + $5`,
		server.ID, server.connection, state[:], r.seal("sign-in", server, pending), signInLifetime)
	return err
}

// finishSignIn takes the query of the provider's redirect, stores the token and syncs the server.
// A sync that fails shows in SyncError.
func (r *Registry) finishSignIn(ctx context.Context, redirect url.Values) (*Server, error) {
	server, pending, err := r.takeSignIn(ctx, redirect.Get("state"))
	if err != nil {
		return nil, err
	}
	// The browser that returns has no key, so the work counts against the server's account.
	ctx, end := fair.Begin(ctx, server.AccountID.String())
	defer end()
	granted, err := r.redeem(ctx, server, pending, redirect)
	if err != nil {
		return nil, err
	}
	// Sessions opened as whoever was signed in before end with their connection. Members' grants have their own.
	err = postgres.Transact(ctx, r.config.Pool, func(db postgres.DB) error {
		if err := db.QueryRow(ctx, `
			UPDATE servers SET connection = $3, version = version + 1 WHERE id = $1 AND connection = $2 RETURNING connection`,
			server.ID, server.connection, ids.New()).Scan(&server.connection); err != nil {
			return orConflict(err)
		}
		return r.storeGrant(ctx, db, server, granted)
	})
	if err != nil {
		return nil, err
	}
	server.signedIn = true
	if err := r.syncAlone(ctx, server); err != nil && !fault.Is(err, fault.UpstreamFailed) {
		return nil, err
	}
	return r.loadWithoutTools(ctx, r.config.Pool, server.ID, "")
}

func (r *Registry) redeem(ctx context.Context, server *Server, pending pendingSignIn, redirect url.Values) (grant, error) {
	granted := grant{Client: pending.Client}
	client, err := r.withSecret(ctx, server, pending.Client)
	if err != nil {
		return granted, err
	}
	err = contact(ctx, server, func(ctx context.Context) (err error) {
		granted.Token, err = client.Exchange(ctx, r.web(server), redirect, pending.Verifier)
		return err
	})
	return granted, err
}

// storedSignIn is a pendingSignIn's row.
type storedSignIn struct {
	server, connection uuid.UUID
	sealed             []byte
}

func (r *Registry) takeSignIn(ctx context.Context, state string) (*Server, pendingSignIn, error) {
	var stored storedSignIn
	hash := sha256.Sum256([]byte(state))
	err := r.config.Pool.QueryRow(ctx, `
		DELETE FROM server_sign_ins WHERE state_hash = $1 AND expires_at > now() RETURNING server_id, connection, sealed`,
		hash[:]).Scan(&stored.server, &stored.connection, &stored.sealed)
	if errors.Is(err, pgx.ErrNoRows) {
		err = errStaleSignIn
	}
	if err != nil {
		return nil, pendingSignIn{}, err
	}
	return r.openSignIn(ctx, stored)
}

func (r *Registry) openSignIn(ctx context.Context, stored storedSignIn) (server *Server, pending pendingSignIn, err error) {
	if server, err = r.loadWithoutTools(ctx, r.config.Pool, stored.server, ""); err != nil {
		return nil, pending, err
	}
	if server.connection != stored.connection {
		return nil, pending, errStaleSignIn
	}
	err = r.unseal("sign-in", server, stored.sealed, &pending)
	return server, pending, err
}
