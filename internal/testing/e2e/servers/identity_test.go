package servers_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

const (
	identityHeader = "Toolbooth-Identity"
	identityAuth   = `"access":"account","auth":{"identity_secret":"signing"}`
	signingSecret  = "a-signing-secret-of-32-characters"
)

// verifyIdentity checks a request's JWT without the library that signed it. A bad one gives no claims.
func verifyIdentity(header http.Header, secret string) (claims gjson.Result) {
	parts := strings.Split(header.Get(identityHeader), ".")
	if len(parts) != 3 {
		return claims
	}
	decode := func(part string) []byte {
		decoded, _ := base64.RawURLEncoding.DecodeString(part)
		return decoded
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(parts[0] + "." + parts[1]))
	if gjson.GetBytes(decode(parts[0]), "alg").Str != "HS256" || !hmac.Equal(mac.Sum(nil), decode(parts[2])) {
		return claims
	}
	return gjson.ParseBytes(decode(parts[1]))
}

// startVerifyingUpstream refuses every request that is not signed for it.
func startVerifyingUpstream(t *testing.T) *sdkUpstream {
	upstream := newSDKUpstream(t, mcp.StreamableHTTPOptions{})
	upstream.guard = func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			claims := verifyIdentity(r.Header, signingSecret)
			if claims.Get("aud").Str != upstream.url() || claims.Get("exp").Int() < time.Now().Unix() {
				t.Errorf("a %s came without a valid identity", r.Method)
				w.WriteHeader(http.StatusForbidden)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
	return upstream.start()
}

func wantClaims(t *testing.T, upstream *sdkUpstream, secret string, pairs ...string) {
	t.Helper()
	claims := verifyIdentity(*upstream.lastHeader.Load(), secret)
	wantCount(t, "the token's life in seconds", claims.Get("exp").Int()-claims.Get("iat").Int(), 300)
	for i := 0; i < len(pairs); i += 2 {
		wantCount(t, pairs[i], claims.Get(pairs[i]).String(), pairs[i+1])
	}
}

func identityScenarios() scenarios {
	return scenarios{
		"names the member, the team and the run": func(t *testing.T, node *e2e.Node, admin *e2e.Caller) {
			upstream := startVerifyingUpstream(t)
			saveSecret(admin, "signing", signingSecret+"\n", upstream.url())
			s := registerPriced(t, node, admin, upstream.url(), identityAuth)
			red := addTeam(admin, "red")
			ada := addMember(admin, "ada", "member", red)
			key := memberKey(admin, ada).Child(`{"team_id":%q}`, red)
			for range 2 {
				run := s.wantEcho(key).Text(runID)
				wantClaims(t, upstream, signingSecret, "iss", node.URL, "sub", ada, "member_id", ada, "team_id", red,
					"team_ids", `["`+red+`"]`, "run_id", run, "key_id", key.KeyID, "account_id", admin.AccountID)
			}
			run := s.wantEcho(admin).Text(runID)
			wantClaims(t, upstream, signingSecret, "sub", admin.KeyID, "member_id", "", "team_id", "", "run_id", run)
			session := key.MCP(s.endpoint())
			session.Call("echo", `{}`).Want()
			wantClaims(t, upstream, signingSecret, "sub", ada)
			key.WantSpent("0.03")
		},
		"a caller's own header does not pass": func(t *testing.T, _ *e2e.Node, admin *e2e.Caller) {
			upstream := startSDKUpstream(t)
			admin.Do(http.MethodPost, register(admin, upstream.url()).endpoint(),
				`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo"}}`, identityHeader, "mine").
				Want(200, firstText, "{}")
			wantCount(t, "the header", upstream.lastHeader.Load().Get(identityHeader), "")
			tryRegister(admin, upstream.url(), `"name":"fixed","auth":{"headers":{"toolbooth-identity":"mine"}}`).
				WantError(400, "VALIDATION_FAILED", "itself")
		},
		"follows its secret": func(t *testing.T, node *e2e.Node, admin *e2e.Caller) {
			upstream := startSDKUpstream(t)
			tryRegister(admin, upstream.url(), identityAuth).WantError(404, "NOT_FOUND", "POST /v1/secrets")
			saveSecret(admin, "signing", "short", upstream.url())
			tryRegister(admin, upstream.url(), identityAuth).WantError(400, "VALIDATION_FAILED", "32 random characters")
			admin.Patch("/v1/secrets/signing", `{"value":%q}`, signingSecret).Want(200)
			tryRegister(admin, startSDKUpstream(t).url(), identityAuth).WantError(403, "FORBIDDEN", "goes only to")
			s := registerPriced(t, node, admin, upstream.url(), identityAuth)
			s.wantEcho(admin)
			admin.Patch("/v1/secrets/signing", `{"value":%q}`, "next-"+signingSecret).Want(200)
			s.wantEcho(admin)
			wantClaims(t, upstream, "next-"+signingSecret, "sub", admin.KeyID)
			admin.Delete("/v1/secrets/signing").Want(200)
			wantFailure(t, s.call(admin, "echo", `{}`), "UPSTREAM_FAILED", "deleted from the vault")
			wantCount(t, "calls", upstream.calls.Load(), 2)
			wantNowhere(t, node, signingSecret)
			admin.WantSpent("0.02")
		},
		"goes with a member's own sign-in": func(t *testing.T, node *e2e.Node, admin *e2e.Caller) {
			p := startMemberProvider(t)
			const auth = `"access":"account","auth":{"type":"oauth","per":"member","identity_secret":"signing"}`
			saveSecret(admin, "signing", "short", p.upstream.url())
			tryRegister(admin, p.upstream.url(), auth).WantError(400, "VALIDATION_FAILED", "32 random characters")
			admin.Patch("/v1/secrets/signing", `{"value":%q}`, signingSecret).Want(200)
			s := registerPriced(t, node, admin, p.upstream.url(), auth)
			ada := addColleague(t, node, admin, "ada")
			ada.consent(ada.beginSignIn(s)).Want(200)
			ada.wantSelf(s)
			wantClaims(t, p.upstream, signingSecret, "sub", ada.id)
		},
	}
}
