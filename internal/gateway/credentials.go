package gateway

import (
	"context"
	"net/http"
	"reflect"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/net/http/httpguts"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/gateway/upstream"
	"github.com/toolbooth/toolbooth/internal/identity/vault"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

const maxFilledBytes = 64 << 10

// secretFor opens one of the server's secrets for one address, which must be among its origins.
func (r *Registry) secretFor(ctx context.Context, server *Server, name, address string) (string, error) {
	value, err := r.config.Vault.Reopen(ctx, r.config.Pool, server.secretIDs[name])
	if fault.Is(err, fault.NotFound) {
		return "", fault.New(fault.UpstreamFailed, "The server's secret has been deleted from the vault. "+
			"Its owner must save one and set the server's auth again.").
			ForPeople("", "The server's secret has been deleted from the vault. Its owner must give it a new one.")
	}
	if err != nil {
		return "", err
	}
	if value.Kind != vault.Text {
		return "", fault.Invalid("%q is a TOTP secret, which only the browser uses. Name a text secret.", name)
	}
	text, err := value.For(address, time.Now())
	return strings.TrimSpace(text), err // A pasted token often ends in a newline.
}

func (r *Registry) authorizer(server *Server) upstream.Authorizer {
	switch kind := server.Auth.Type; {
	case kind == HeaderAuth && server.member != uuid.Nil:
		return r.personalHeaders(server)
	case kind == HeaderAuth && (server.Auth.Per != PerMember || server.hasHeaderSecrets()):
		return (&vaultHeaders{registry: r, server: server}).authorize
	case kind == ClientCredentials, kind == SignIn:
		return (&tokens{registry: r, server: server}).authorize
	}
	return nil
}

// vaultHeaders fills in a server's headers again whenever a secret may have changed.
type vaultHeaders struct {
	registry *Registry
	server   *Server
	current  atomic.Pointer[filledHeaders]
}

type filledHeaders struct {
	upstream.Credential
	revision postgres.Revision
}

func (h *vaultHeaders) authorize(ctx context.Context, refused *upstream.Credential) (*upstream.Credential, error) {
	generation := h.registry.config.Generation
	revision, err := generation.Revision(ctx)
	if err != nil {
		return nil, err
	}
	current := h.current.Load()
	if current != nil && refused == nil && generation.Unchanged(h.server.AccountID, current.revision) {
		return &current.Credential, nil
	}
	filled := &filledHeaders{Credential: upstream.Credential{Header: http.Header{}}, revision: revision}
	values := map[string]string{}
	for _, name := range h.server.Auth.headerSecrets() {
		if values[name], err = h.registry.secretFor(ctx, h.server, name, h.server.URL); err != nil {
			return nil, err
		}
		if !httpguts.ValidHeaderFieldValue(values[name]) {
			return nil, fault.Invalid("The secret %q has several lines, and a header carries one. Replace its value.", name)
		}
		filled.Secrets = append(filled.Secrets, values[name])
	}
	var bytes int
	for name, template := range h.server.Auth.Headers {
		value := placeholder.ReplaceAllStringFunc(strings.TrimSpace(template), func(match string) string {
			return values[placeholder.FindStringSubmatch(match)[1]]
		})
		bytes += len(value)
		if bytes > maxFilledBytes {
			return nil, fault.Invalid("With their secrets, the headers are longer than %d KiB. Send fewer.", maxFilledBytes>>10)
		}
		filled.Header.Set(name, value)
	}
	if refused != nil && reflect.DeepEqual(refused.Header, filled.Header) {
		return refused, nil
	}
	h.current.Store(filled)
	return &filled.Credential, nil
}

// personalHeaders fills a server's headers with the member's token.
func (r *Registry) personalHeaders(server *Server) upstream.Authorizer {
	stored := (&tokens{registry: r, server: server}).authorize
	var filled atomic.Pointer[upstream.Credential] // A pasted token is never renewed.
	return func(ctx context.Context, refused *upstream.Credential) (*upstream.Credential, error) {
		if refused != nil {
			return nil, r.errNotConnected(server, "it has refused your token")
		}
		if filled.Load() == nil {
			token, err := stored(ctx, nil)
			if err != nil {
				return nil, err
			}
			filled.Store(server.Auth.withToken(token.Secrets[0]))
		}
		return filled.Load(), nil
	}
}

func (a Auth) withToken(token string) *upstream.Credential {
	credential := &upstream.Credential{Header: http.Header{}, Secrets: []string{token}}
	for name, template := range a.Headers {
		credential.Header.Set(name, placeholder.ReplaceAllLiteralString(strings.TrimSpace(template), token))
	}
	return credential
}
