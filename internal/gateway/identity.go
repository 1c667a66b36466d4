package gateway

import (
	"cmp"
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/gateway/oauthclient"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/rawjson"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

const (
	// IdentityHeader carries a JWT that says who calls.
	IdentityHeader = "Toolbooth-Identity"
	identityLife   = 5 * time.Minute
	// minIdentitySecretBytes is what HS256 asks of its key.
	minIdentitySecretBytes = 32
)

// claims are without the caller's when Toolbooth itself reads the server's tools.
type claims struct {
	Issuer    string `json:"iss"`
	Audience  string `json:"aud"`
	Subject   string `json:"sub"`
	IssuedAt  int64  `json:"iat"`
	ExpiresAt int64  `json:"exp"`

	AccountID string `json:"account_id,omitempty"`
	KeyID     string `json:"key_id,omitempty"`
	MemberID  string `json:"member_id,omitempty"`
	TeamID    string `json:"team_id,omitempty"`
	// TeamIDs are all the member's teams, of which TeamID is the one that the key counts against.
	TeamIDs []string `json:"team_ids,omitempty"`
	RunID   string   `json:"run_id,omitempty"`
}

type identity struct {
	claims claims
	signer jose.Signer
}

// header signs anew for each request, so that a long session never sends an expired token.
func (i *identity) header(run uuid.UUID) func(http.Header) {
	return func(header http.Header) {
		current := i.claims
		current.RunID = ids.Optional(ids.Run, run)
		current.IssuedAt = time.Now().Unix()
		current.ExpiresAt = time.Now().Add(identityLife).Unix()
		payload, _ := rawjson.Marshal(current) // Strings and numbers.
		if signed, err := i.signer.Sign(payload); err == nil {
			token, _ := signed.CompactSerialize() // It has one signature.
			header.Set(IdentityHeader, token)
		}
	}
}

// signerCache holds a server's signer until a secret may have changed.
type signerCache = atomic.Pointer[cachedSigner]

type cachedSigner struct {
	jose.Signer
	revision postgres.Revision
}

// ownIdentity is nil for a server that is not told who calls.
func (r *Registry) ownIdentity(ctx context.Context, server *Server, cache *signerCache) (*identity, error) {
	if server.Auth.IdentitySecret == "" {
		return nil, nil
	}
	revision, err := r.config.Generation.Revision(ctx)
	if err != nil {
		return nil, err
	}
	cached := cache.Load()
	if cached == nil || !r.config.Generation.Unchanged(server.AccountID, cached.revision) {
		cached = &cachedSigner{revision: revision}
		if cached.Signer, err = r.newSigner(ctx, server); err != nil {
			return nil, err
		}
		cache.Store(cached)
	}
	own := claims{Issuer: r.config.PublicURL, Audience: oauthclient.Resource(server.address()), Subject: "toolbooth"}
	return &identity{claims: own, signer: cached.Signer}, nil
}

func (r *Registry) newSigner(ctx context.Context, server *Server) (jose.Signer, error) {
	secret, err := r.secretFor(ctx, server, server.Auth.IdentitySecret, server.URL)
	if err != nil {
		return nil, err
	}
	if len(secret) < minIdentitySecretBytes {
		return nil, fault.Invalid("The secret %q is too short to sign with. Give it %d random characters or more.",
			server.Auth.IdentitySecret, minIdentitySecretBytes)
	}
	return jose.NewSigner(jose.SigningKey{Algorithm: jose.HS256, Key: []byte(secret)}, new(jose.SignerOptions).WithType("JWT"))
}

func (r *Registry) identityOf(ctx context.Context, live *Live, key *ops.Principal) (*identity, error) {
	signed, err := r.ownIdentity(ctx, live.server, &live.client.signer)
	if signed == nil {
		return nil, err
	}
	teams, err := r.teamsOf(ctx, CallerOf(key))
	who := &signed.claims
	who.AccountID = ids.Format(ids.Account, key.AccountID)
	who.KeyID = ids.Format(ids.Key, key.KeyID)
	who.MemberID = ids.Optional(ids.Member, key.MemberID)
	who.TeamID = ids.Optional(ids.Team, key.TeamID)
	who.TeamIDs = ops.FormatIDs(ids.Team, teams)
	who.Subject = cmp.Or(who.MemberID, who.KeyID)
	return signed, err
}
