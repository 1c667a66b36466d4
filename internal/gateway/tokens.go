package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/singleflight"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/gateway/oauthclient"
	"github.com/toolbooth/toolbooth/internal/gateway/upstream"
	"github.com/toolbooth/toolbooth/internal/store/outbox"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

const (
	tokenRequestTimeout = 15 * time.Second
	// A node's lease on a renewal outlasts its request, and a waiting node outlasts a dead one's lease.
	renewalLease   = 20 * time.Second
	renewalTimeout = 2 * renewalLease
	renewalPoll    = 100 * time.Millisecond
)

var errSignedOut = fault.New(fault.UpstreamFailed, "Nobody is signed in to this server. Its owner must sign in: "+
	"POST /v1/servers/{id}/sign-in gives the link.").
	ForPeople("", "Someone must sign in to this server. Its owner does that on its page.")

// grant is an OAuth client with its current token, stored sealed.
type grant struct {
	Client oauthclient.Client `json:"client"`
	Token  oauthclient.Token  `json:"token"`
}

func (r *Registry) seal(kind string, server *Server, value any) []byte {
	plain, _ := json.Marshal(value) // Our own structs of strings and times.
	return r.config.Keys.Seal(kind+":"+server.connection.String(), plain)
}

func (r *Registry) unseal(kind string, server *Server, sealed []byte, into any) error {
	plain, err := r.config.Keys.Open(kind+":"+server.connection.String(), sealed)
	if err != nil {
		return err
	}
	return json.Unmarshal(plain, into)
}

func (r *Registry) storeGrant(ctx context.Context, db postgres.DB, server *Server, granted grant) error {
	_, err := db.Exec(ctx, `
		INSERT INTO server_grants (server_id, connection, sealed) VALUES ($1, $2, $3)
		ON CONFLICT (server_id) DO UPDATE SET connection = $2, sealed = $3, renewing_until = DEFAULT`,
		server.ID, server.connection, r.seal("grant", server, granted))
	return err
}

// withSecret adds the owner's client secret, if the token endpoint may have it.
func (r *Registry) withSecret(ctx context.Context, server *Server, client oauthclient.Client) (_ oauthclient.Client, err error) {
	if name := server.Auth.ClientSecret; name != "" {
		client.Secret, err = r.secretFor(ctx, server, name, client.TokenURL)
	}
	return client, err
}

func (r *Registry) nextToken(ctx context.Context, server *Server, old grant) (oauthclient.Token, error) {
	ctx, cancel := context.WithTimeout(ctx, tokenRequestTimeout)
	defer cancel()
	client, err := r.withSecret(ctx, server, old.Client)
	switch {
	case err != nil:
		return oauthclient.Token{}, err
	case server.Auth.Type == ClientCredentials:
		return client.OwnToken(ctx, r.web(server))
	case old.Token.Refresh == "":
		return oauthclient.Token{}, errSignedOut.WithCause(oauthclient.ErrRevoked)
	}
	return client.Refresh(ctx, r.web(server), old.Token)
}

type bearerToken struct {
	upstream.Credential
	token oauthclient.Token
}

func bearer(token oauthclient.Token) *bearerToken {
	header := http.Header{"Authorization": {"Bearer " + token.Access}}
	return &bearerToken{Credential: upstream.Credential{Header: header, Secrets: []string{token.Access}}, token: token}
}

// tokens is one node's copy of a server's access token, or of a member's.
type tokens struct {
	registry *Registry
	server   *Server
	current  atomic.Pointer[bearerToken]
	renewals singleflight.Group
}

func (t *tokens) table() string {
	if t.server.member != uuid.Nil {
		return "member_grants"
	}
	return "server_grants"
}

// signedOut gives a member the link, in place of the owner's error.
func (t *tokens) signedOut(forOwner error) error {
	if t.server.member != uuid.Nil {
		return t.registry.errNotConnected(t.server, "your sign-in there has ended")
	}
	return forOwner
}

func (t *tokens) authorize(ctx context.Context, refused *upstream.Credential) (*upstream.Credential, error) {
	var spent string
	if refused != nil {
		spent = refused.Secrets[0]
	}
	if current := t.current.Load(); current != nil && current.token.Access != spent && current.token.Fresh() {
		return &current.Credential, nil
	}
	renewal := t.renewals.DoChan(spent, func() (any, error) {
		// A caller who gives up must not lose the new refresh token between the provider and the database.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewalTimeout)
		defer cancel()
		token, err := t.usable(ctx, spent)
		if err != nil {
			return nil, postgres.Explain(err)
		}
		renewed := bearer(token)
		t.current.Store(renewed)
		return &renewed.Credential, nil
	})
	select {
	case outcome := <-renewal:
		credential, _ := outcome.Val.(*upstream.Credential)
		return credential, outcome.Err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// usable returns the stored token, renewing it or waiting for the node that is. It ends with ctx.
func (t *tokens) usable(ctx context.Context, spent string) (oauthclient.Token, error) {
	pool := t.registry.config.Pool
	for {
		var sealed []byte
		var stored grant
		err := pool.QueryRow(ctx, `SELECT sealed FROM `+t.table()+` WHERE connection = $1`, t.server.connection).Scan(&sealed)
		if errors.Is(err, pgx.ErrNoRows) {
			return stored.Token, t.signedOut(errSignedOut)
		}
		if err == nil {
			err = t.registry.unseal("grant", t.server, sealed, &stored)
		}
		if err != nil || stored.Token.Access != spent && stored.Token.Fresh() {
			return stored.Token, err
		}
		leased, err := pool.Exec(ctx, `
			UPDATE `+t.table()+` SET renewing_until = now() + $3 WHERE connection = $1 AND sealed = $2 AND renewing_until < now()`,
			t.server.connection, sealed, renewalLease)
		if err != nil {
			return stored.Token, err
		}
		if leased.RowsAffected() == 1 {
			return t.renew(ctx, stored)
		}
		time.Sleep(renewalPoll)
	}
}

// renew ends this node's lease, whatever the provider says.
func (t *tokens) renew(ctx context.Context, stored grant) (oauthclient.Token, error) {
	pool := t.registry.config.Pool
	token, refusal := t.registry.nextToken(ctx, t.server, stored)
	if errors.Is(refusal, oauthclient.ErrRevoked) && t.server.Auth.Type == SignIn {
		return token, errors.Join(t.signedOut(refusal), t.endSignIn(ctx))
	}
	if refusal == nil {
		stored.Token = token
	}
	_, err := pool.Exec(ctx, `UPDATE `+t.table()+` SET sealed = $2, renewing_until = DEFAULT WHERE connection = $1`,
		t.server.connection, t.registry.seal("grant", t.server, stored))
	return token, errors.Join(refusal, err)
}

// endSignIn deletes a grant that its provider has revoked.
func (t *tokens) endSignIn(ctx context.Context) error {
	return postgres.Transact(ctx, t.registry.config.Pool, func(db postgres.DB) error {
		deleted, err := db.Exec(ctx, `DELETE FROM `+t.table()+` WHERE connection = $1`, t.server.connection)
		if err != nil || deleted.RowsAffected() == 0 {
			return err
		}
		return announce(ctx, db, t.server, outbox.SignInExpired, outbox.Data{})
	})
}
