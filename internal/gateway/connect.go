package gateway

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/gateway/oauthclient"
	"github.com/toolbooth/toolbooth/internal/gateway/upstream"
	"github.com/toolbooth/toolbooth/internal/identity/vault"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// firstContact is what trying a new URL or auth yields, to be stored with the server.
type firstContact struct {
	listing listing
	grant   grant
	signIn  pendingSignIn
	// unread means that the tools wait for a member's token.
	unread bool
}

// connect gives the server a new connection and proves that it works, without writing anything.
func (r *Registry) connect(ctx context.Context, caller Caller, server *Server) (first firstContact, err error) {
	server.connection = ids.New()
	if err := r.findSecrets(ctx, caller, server); err != nil {
		return first, err
	}
	err = contact(ctx, server, func(ctx context.Context) (err error) {
		first, err = r.try(ctx, server)
		return err
	})
	return first, err
}

// findSecrets notes which secret each name in the server's auth means, if the caller may use it.
// A name keeps its meaning until the auth is set again.
func (r *Registry) findSecrets(ctx context.Context, caller Caller, server *Server) error {
	user := vault.User{
		AccountID: server.AccountID,
		KeyID:     cmp.Or(caller.KeyID, caller.MemberID),
		Admin:     caller.Operator || caller.Admin && caller.KeyID == uuid.Nil,
	}
	found := map[string]uuid.UUID{}
	for _, name := range server.Auth.secretNames() {
		secret, err := r.config.Vault.Open(ctx, r.config.Pool, user, name)
		if server.Auth.Per == PerMember && slices.Contains(server.Auth.headerSecrets(), name) {
			// The name is for members' tokens. A secret of that name for this server only lets the tools be read sooner.
			if _, elsewhere := secret.For(server.URL, time.Now()); err != nil || elsewhere != nil {
				continue
			}
		}
		if err != nil {
			return err
		}
		if meant, named := server.secretIDs[name]; named && meant != secret.ID {
			return fault.New(fault.Conflict, "The secret %q that the server used was deleted, and another has its name. "+
				"To use that one, send auth too.", name).
				ForPeople("", "The secret %q that the server used was deleted. Paste a token, or choose one from the vault.", name)
		}
		found[name] = secret.ID
	}
	server.secretIDs = found
	return nil
}

func (r *Registry) try(ctx context.Context, server *Server) (first firstContact, err error) {
	authorize := r.authorizer(server)
	switch server.Auth.Type {
	case SignIn:
		first.signIn, err = r.beginSignIn(ctx, server)
		return first, err
	case ClientCredentials:
		if first.grant.Client, err = r.discover(ctx, server); err != nil {
			return first, err
		}
		if first.grant.Token, err = r.nextToken(ctx, server, first.grant); err != nil {
			return first, err
		}
		credential := bearer(first.grant.Token)
		authorize = func(context.Context, *upstream.Credential) (*upstream.Credential, error) {
			return &credential.Credential, nil
		}
	}
	first.listing, err = r.list(ctx, server, authorize)
	if first.unread = authorize == nil && server.Auth.Per == PerMember && upstream.IsUnauthorized(err); first.unread {
		return first, nil
	}
	return first, err
}

// keep stores the first contact, and drops what belonged to the connection before.
func (r *Registry) keep(ctx context.Context, db postgres.DB, server *Server, first firstContact) error {
	if err := dropGrants(ctx, db, server); err != nil || first.unread {
		return err
	}
	switch server.Auth.Type {
	case SignIn:
		return r.storeSignIn(ctx, db, server, first.signIn)
	case ClientCredentials:
		if err := r.storeGrant(ctx, db, server, first.grant); err != nil {
			return err
		}
	}
	return r.merge(ctx, db, server, first.listing)
}

// dropGrants keeps tokens that were given for one address from going to another.
func dropGrants(ctx context.Context, db postgres.DB, server *Server) error {
	batch := &pgx.Batch{}
	for _, table := range []string{"server_grants", "server_sign_ins", "member_grants", "member_sign_ins"} {
		batch.Queue(`DELETE FROM `+table+` WHERE server_id = $1`, server.ID)
	}
	return db.SendBatch(ctx, batch).Close()
}

// discover finds where the server's tokens come from, and applies the owner's choices.
func (r *Registry) discover(ctx context.Context, server *Server) (oauthclient.Client, error) {
	client := oauthclient.Client{Resource: oauthclient.Resource(server.address()), TokenURL: server.Auth.TokenURL}
	client.AuthorizeURL = server.Auth.AuthorizeURL
	if client.TokenURL == "" {
		challenge, err := r.client(server, nil).upstream.Challenge(ctx)
		if err != nil {
			return client, err
		}
		if client, err = oauthclient.Discover(ctx, r.web(server), server.address(), challenge); err != nil {
			return client, err
		}
	}
	client.ID = server.Auth.ClientID
	if server.Auth.OmitResource {
		client.Resource = ""
	}
	if len(server.Auth.Scopes) > 0 {
		client.Scopes = server.Auth.Scopes
	}
	_, err := r.withSecret(ctx, server, client)
	return client, err
}

// web is for OAuth, whose addresses the server names. It trusts only the hosts that the operator typed.
func (r *Registry) web(server *Server) *http.Client {
	if !server.trusted {
		return r.guarded
	}
	own, _ := vault.Origin(server.URL)
	tokenOrigin, _ := vault.Origin(server.Auth.TokenURL)
	transport := roundTripper(func(request *http.Request) (*http.Response, error) {
		if origin, ok := vault.Origin(request.URL.String()); ok && (origin == own || origin == tokenOrigin) {
			return r.trusted.Transport.RoundTrip(request)
		}
		return r.guarded.Transport.RoundTrip(request)
	})
	return &http.Client{CheckRedirect: r.guarded.CheckRedirect, Transport: transport}
}
