package gateway

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/net/http/httpguts"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/gateway/oauthclient"
)

// AuthType is a way of being let in upstream.
type AuthType string

// The kinds of AuthType.
const (
	NoAuth            AuthType = "none"
	HeaderAuth        AuthType = "headers"
	ClientCredentials AuthType = "client_credentials"
	SignIn            AuthType = "oauth"
)

// Per says whose credential goes upstream.
type Per string

// The kinds of Per. The first is stored as nothing.
const (
	PerServer Per = "server"
	PerMember Per = "member"
)

// Auth names secrets and never holds one, so it may be stored, audited and shown.
type Auth struct {
	Type            AuthType          `json:"type,omitempty" enum:"none,headers,client_credentials,oauth" doc:"oauth is the code flow: a person signs in at sign_in_url."`
	Headers         map[string]string `json:"headers,omitempty" doc:"Sent with every request. {{name}} stands for a vault secret, as in Bearer {{github_token}}."`
	ClientID        string            `json:"client_id,omitempty" doc:"For oauth, leave it out to register with the provider automatically."`
	ClientSecret    string            `json:"client_secret,omitempty" doc:"The name of a vault secret, not its value."`
	Scopes          []string          `json:"scopes,omitempty" doc:"By default, those that the server asks for."`
	TokenURL        string            `json:"token_url,omitempty" doc:"When the provider publishes no usable OAuth metadata. For oauth, with authorize_url."`
	Per             Per               `json:"per,omitempty" enum:"server,member" doc:"member gives each person their own credential: a sign-in with oauth, or with headers their personal token in place of {{token}}."`
	AuthorizeURL    string            `json:"authorize_url,omitempty" doc:"For oauth at a provider whose metadata lists no PKCE, such as Entra or Cognito. Needs token_url and client_id."`
	AuthorizeParams map[string]string `json:"authorize_params,omitempty" doc:"Added to the link at which people sign in. An empty value leaves one of Toolbooth's out."`
	OmitResource    bool              `json:"omit_resource,omitempty" doc:"Send no resource parameter, which Entra refuses."`
	IdentitySecret  string            `json:"identity_secret,omitempty" doc:"The name of a vault secret, which signs a Toolbooth-Identity header with the caller's member, team and run."`
}

const (
	maxHeaders     = 20
	maxHeaderBytes = 2000
	// Every reply is searched for each secret.
	maxSecrets = 20
	// maxOAuthBytes is for the OAuth settings together.
	maxOAuthBytes = 16 << 10
)

var (
	placeholder      = regexp.MustCompile(`\{\{\s*([^{}\s]+)\s*\}\}`)
	credentialHeader = regexp.MustCompile(`(?i)auth|cookie|key|token|secret|password`)
	// An Idempotency-Key would make net/http repeat a call that may have run.
	reservedHeader = regexp.MustCompile(`(?i)^(host|accept|connection|upgrade|te|trailer|expect|last-event-id|` +
		`toolbooth-identity|(x-)?idempotency-key|(accept|transfer)-encoding|(content|mcp)-.*)$`)
)

func (a Auth) normalized() (Auth, error) {
	if a.Type == "" && len(a.Headers) > 0 {
		a.Type = HeaderAuth
	}
	a.ClientID = strings.TrimSpace(a.ClientID)
	a.ClientSecret = placeholder.ReplaceAllString(strings.TrimSpace(a.ClientSecret), "$1")
	a.IdentitySecret = placeholder.ReplaceAllString(strings.TrimSpace(a.IdentitySecret), "$1")
	a.TokenURL = strings.TrimSpace(a.TokenURL)
	a.AuthorizeURL = strings.TrimSpace(a.AuthorizeURL)
	if a.Per == PerServer {
		a.Per = ""
	}
	if a.Per == PerMember && a.Type == HeaderAuth && len(a.Headers) == 0 {
		a.Headers = map[string]string{"Authorization": "Bearer {{token}}"}
	}
	oauthFields := a.ClientID != "" || a.ClientSecret != "" || a.TokenURL != "" || len(a.Scopes) > 0 || a.OmitResource
	switch a.Type {
	case "", NoAuth:
		a.Type = NoAuth
		if oauthFields || len(a.Headers) > 0 {
			return a, fault.Invalid("auth has settings that type %q does not use. Set type to %q, %q or %q.", NoAuth, HeaderAuth,
				ClientCredentials, SignIn)
		}
	case HeaderAuth:
		if oauthFields || len(a.Headers) == 0 {
			return a, fault.Invalid(`auth of type %q takes only headers, such as {"Authorization": "Bearer {{secret_name}}"}.`, HeaderAuth)
		}
	case ClientCredentials:
		if a.ClientID == "" || a.ClientSecret == "" {
			return a, fault.Invalid("auth of type %q needs client_id, and client_secret with the name of a vault secret.",
				ClientCredentials).
				ForPeople("", "Give the client id, and choose its secret from the vault.")
		}
	case SignIn:
		if (a.TokenURL == "") != (a.AuthorizeURL == "") || a.ClientSecret+a.TokenURL != "" && a.ClientID == "" {
			return a,
				fault.Invalid("auth of type %q takes token_url only with authorize_url, and those or client_secret only with client_id.",
					SignIn).
					ForPeople("", "A token URL and an authorization URL go together, and they or a client secret need a client id.")
		}
	default:
		return a, fault.Invalid("auth's type is %q, %q, %q or %q.", NoAuth, HeaderAuth, ClientCredentials, SignIn)
	}
	return a, cmp.Or(a.checkEndpoints(), a.checkHeaders(), a.checkPer(), a.checkSize())
}

func (a Auth) checkEndpoints() error {
	if a.Type != SignIn && (a.AuthorizeURL != "" || len(a.AuthorizeParams) > 0) {
		return fault.Invalid("Only auth of type %q takes authorize_url and authorize_params.", SignIn)
	}
	for name := range a.AuthorizeParams {
		if slices.Contains(oauthclient.OwnParams, name) {
			return fault.Invalid("Toolbooth sets the parameter %s itself. Leave it out of authorize_params.", name).
				ForPeople("", "Toolbooth sets the parameter %s itself. Leave it out.", name)
		}
	}
	for field, address := range map[string]string{"token_url": a.TokenURL, "authorize_url": a.AuthorizeURL} {
		if _, err := parseURL(field, address); address != "" && err != nil {
			return err
		}
	}
	return nil
}

func (a Auth) checkPer() error {
	switch {
	case a.Per == "":
	case a.Per != PerMember:
		return fault.Invalid("auth's per is %q or %q.", PerServer, PerMember)
	case a.Type != SignIn && a.Type != HeaderAuth:
		return fault.Invalid("auth per member needs the type %q, or %q for personal tokens.", SignIn, HeaderAuth)
	case a.Type == HeaderAuth && len(a.headerSecrets()) != 1:
		return fault.Invalid(`Headers per member have one name for the personal token, as in {"Authorization": "Bearer {{token}}"}.`)
	}
	return nil
}

func (a Auth) checkSize() error {
	if len(a.secretNames()) > maxSecrets {
		return fault.Invalid("auth may name %d secrets. Use fewer.", maxSecrets)
	}
	if len(fmt.Sprint(a.ClientID, a.ClientSecret, a.Scopes, a.AuthorizeParams)) > maxOAuthBytes {
		return fault.Invalid("client_id, client_secret, scopes and authorize_params may take %d bytes together. Shorten them.",
			maxOAuthBytes)
	}
	return nil
}

func (a Auth) checkHeaders() error {
	if len(a.Headers) > 0 && a.Type != HeaderAuth || len(a.Headers) > maxHeaders {
		return fault.Invalid("Only auth of type %q takes headers, and at most %d.", HeaderAuth, maxHeaders)
	}
	for name, value := range a.Headers {
		switch {
		case !httpguts.ValidHeaderFieldName(name) || len(name) > maxHeaderBytes:
			return fault.Invalid("A key of headers is not a header's name. Write it without the colon, such as Authorization.").
				ForPeople("", "That is not a header's name. Write it without the colon, such as Authorization.")
		case reservedHeader.MatchString(name):
			return fault.Invalid("Toolbooth sets the header %.100s itself. Leave it out.", name)
		case len(value) > maxHeaderBytes || !httpguts.ValidHeaderFieldValue(strings.TrimSpace(value)):
			return fault.Invalid("The header %.100s must be one line of at most %d bytes.", name, maxHeaderBytes)
		case credentialHeader.MatchString(name) && !placeholder.MatchString(value):
			return fault.Invalid("The header %.100s must come from the vault. "+
				"Save its value with POST /v1/secrets and write {{its_name}} here.", name).
				ForPeople("", "The header %.100s must come from the vault. Give its value as the token.", name)
		}
	}
	return nil
}

func (a Auth) secretNames() []string {
	names := slices.DeleteFunc(append(a.headerSecrets(), a.ClientSecret, a.IdentitySecret), func(name string) bool { return name == "" })
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// hasHeaderSecrets is false when a name in the headers stands only for members' own tokens.
func (s *Server) hasHeaderSecrets() bool {
	return !slices.ContainsFunc(s.Auth.headerSecrets(), func(name string) bool { return s.secretIDs[name] == uuid.Nil })
}

func (a Auth) headerSecrets() (names []string) {
	for _, match := range placeholder.FindAllStringSubmatch(strings.Join(slices.Collect(maps.Values(a.Headers)), "\n"), -1) {
		names = append(names, match[1])
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Token gives the first header that carries a secret, and that secret's name.
func (a Auth) Token() (header, secret string) {
	for _, name := range slices.Sorted(maps.Keys(a.Headers)) {
		if match := placeholder.FindStringSubmatch(a.Headers[name]); match != nil {
			return name, match[1]
		}
	}
	return "", ""
}

// HeadersWithToken replaces the Token, and keeps the other headers. In the same header, the words around it stay too.
func (a Auth) HeadersWithToken(header, secret string) map[string]string {
	former, formerSecret := a.Token()
	value := "{{" + secret + "}}"
	switch {
	case strings.EqualFold(header, former):
		value = strings.ReplaceAll(placeholder.ReplaceAllString(a.Headers[former], "{{$1}}"), "{{"+formerSecret+"}}", value)
	case strings.EqualFold(header, "Authorization"):
		value = "Bearer " + value
	}
	headers := map[string]string{}
	maps.Copy(headers, a.Headers)
	delete(headers, former)
	headers[header] = value
	return headers
}
