package oauth

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/network/httpx"
)

const resourceMetadataPath = "/.well-known/oauth-protected-resource"

// resource is the path of an MCP endpoint, which is all that a token is good for.
type resource string

const (
	// defaultResource is for clients from before RFC 8707, which name none.
	defaultResource  resource = "/mcp/connect"
	openResource     resource = "/mcp"
	serverResources           = "/v1/mcp/"
	toolsetResources          = "/mcp/sets/"
)

// resourceAt is empty unless the path is an MCP endpoint's.
func resourceAt(path string) resource {
	at := resource(strings.TrimSuffix(path, "/"))
	if at == defaultResource || at == openResource || at.server() != "" || at.after(toolsetResources) != "" {
		return at
	}
	return ""
}

// after is the name that follows the prefix, or empty.
func (r resource) after(prefix string) string {
	if name, found := strings.CutPrefix(string(r), prefix); found && ids.IsName(name) {
		return name
	}
	return ""
}

// server is empty for our own endpoints.
func (r resource) server() string { return r.after(serverResources) }

// resourceNamed reads a resource parameter, as resourceAt does a path. A query holds only the endpoint's options.
func (s *Server) resourceNamed(text string) resource {
	address, err := url.Parse(text)
	if err != nil || !s.isOurs(address) {
		return ""
	}
	return resourceAt(address.Path)
}

// isOurs takes localhost for 127.0.0.1, because people type either and clients insist on the one that was typed.
func (s *Server) isOurs(address *url.URL) bool {
	public, _ := url.Parse(s.table.PublicURL)
	return address.Scheme == public.Scheme &&
		(strings.EqualFold(address.Host, public.Host) || isLoopback(address) && isLoopback(public) && address.Port() == public.Port())
}

func isLoopback(address *url.URL) bool {
	ip, _ := netip.ParseAddr(address.Hostname())
	return ip.IsLoopback() || address.Hostname() == "localhost"
}

// origin is ours, as the request spells it.
func (s *Server) origin(r *http.Request) string {
	scheme, _, _ := strings.Cut(s.table.PublicURL, ":")
	if asked := (&url.URL{Scheme: scheme, Host: r.Host}); s.isOurs(asked) {
		return asked.String()
	}
	return s.table.PublicURL
}

// Challenge is the WWW-Authenticate header that starts sign-in for the request's endpoint.
// A wrong API key at /mcp gets none, so that its client reports the key and opens no browser.
func (s *Server) Challenge(r *http.Request) string {
	at := resourceAt(r.URL.Path)
	sent := httpx.Token(r)
	if at == "" || at == openResource && sent != "" && !accessToken.marks(sent) {
		return "Bearer"
	}
	challenge := `Bearer resource_metadata="` + s.origin(r) + resourceMetadataPath + string(at) + `", scope="` + onlyScope + `"`
	if sent != "" {
		challenge += `, error="invalid_token"`
	}
	return challenge
}

// resourceMetadata is RFC 9728's document.
type resourceMetadata struct {
	Resource      string   `json:"resource"`
	Name          string   `json:"resource_name"`
	Servers       []string `json:"authorization_servers"`
	Scopes        []string `json:"scopes_supported"`
	BearerMethods []string `json:"bearer_methods_supported"`
}

// describeResource answers alike for a server that exists and one that does not, since it asks for no key.
func (s *Server) describeResource(r *http.Request, _ []byte) (any, error) {
	at := resourceAt(cmp.Or(strings.TrimPrefix(r.URL.Path, resourceMetadataPath), string(defaultResource)))
	if at == "" {
		return nil, fault.New(fault.NotFound, "That path is not an MCP endpoint. Sign in at %s%s.", s.table.PublicURL, defaultResource)
	}
	return resourceMetadata{
		Resource:      s.origin(r) + string(at),
		Name:          "Toolbooth",
		Servers:       []string{s.table.PublicURL},
		Scopes:        []string{onlyScope},
		BearerMethods: []string{"header"},
	}, nil
}

// serverMetadata is RFC 8414's document.
type serverMetadata struct {
	Issuer            string   `json:"issuer"`
	Authorization     string   `json:"authorization_endpoint"`
	Token             string   `json:"token_endpoint"`
	Registration      string   `json:"registration_endpoint"`
	Revocation        string   `json:"revocation_endpoint"`
	Documentation     string   `json:"service_documentation"`
	Scopes            []string `json:"scopes_supported"`
	ResponseTypes     []string `json:"response_types_supported"`
	GrantTypes        []string `json:"grant_types_supported"`
	ChallengeMethods  []string `json:"code_challenge_methods_supported"`
	TokenAuth         []string `json:"token_endpoint_auth_methods_supported"`
	RevocationAuth    []string `json:"revocation_endpoint_auth_methods_supported"`
	SendsIssuer       bool     `json:"authorization_response_iss_parameter_supported"`
	MetadataDocuments bool     `json:"client_id_metadata_document_supported"`
}

func (s *Server) describeServer(*http.Request, []byte) (any, error) {
	base := s.table.PublicURL
	return serverMetadata{
		Issuer:            base,
		Authorization:     base + authorizePath,
		Token:             base + tokenPath,
		Registration:      base + registerPath,
		Revocation:        base + revokePath,
		Documentation:     base + "/docs/sign-in",
		Scopes:            []string{onlyScope},
		ResponseTypes:     responseTypes,
		GrantTypes:        grantTypes,
		ChallengeMethods:  []string{"S256"},
		TokenAuth:         authMethods,
		RevocationAuth:    authMethods,
		SendsIssuer:       true,
		MetadataDocuments: true,
	}, nil
}
