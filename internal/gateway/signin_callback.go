package gateway

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/gateway/oauthclient"
	"github.com/toolbooth/toolbooth/internal/network/httpx"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// SignInCallback is where a person's browser returns from a remote server's authorization server.
// It answers in plain text, since it repeats what strangers wrote. signedIn gives the members whose browser it is.
func SignInCallback(registry *Registry, gate *ops.Gate, signedIn func(*http.Request) []uuid.UUID) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		var server *Server
		_, err := gate.Admit(r)
		if err == nil {
			server, err = registry.finishSignIn(r.Context(), r.URL.Query())
		}
		personal := errors.Is(err, errStaleSignIn)
		if personal {
			server, err = registry.finishMemberSignIn(r.Context(), r.URL.Query(), signedIn(r))
		}
		switch {
		case err != nil:
			known := httpx.Public(r, postgres.Explain(err))
			http.Error(w, known.Message, known.Code.Status())
		case personal && server.SyncedAt == nil:
			_, _ = fmt.Fprintf(w, "You are connected to %s, but its tools could not be read. "+
				"Its owner can see why on its page, and read them again there.\n", server.Name)
		case personal:
			_, _ = fmt.Fprintf(w, "You are connected to %s. You can close this page, and have your agent call again.\n", server.Name)
		case server.SyncError != "":
			_, _ = fmt.Fprintf(w, "Toolbooth is signed in to %s, but could not read its tools. %s\n", server.Name, server.SyncError)
		default:
			_, _ = fmt.Fprintf(w, "Toolbooth is signed in to %s and has read its tools. You can close this page.\n", server.Name)
		}
	}
}

// ServeClientDocument tells a provider that registers no clients who we are.
func (r *Registry) ServeClientDocument(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(oauthclient.Document(r.config.PublicURL+ClientDocumentPath, r.config.PublicURL+CallbackPath))
}
