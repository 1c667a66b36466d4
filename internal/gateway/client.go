package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/gateway/upstream"
	"github.com/toolbooth/toolbooth/internal/rawjson"
	"github.com/toolbooth/toolbooth/internal/text/redact"
)

// client talks to a server, and strikes the credentials that it sends out of all that comes back.
type client struct {
	upstream *upstream.Client
	secrets  *secretFilter
	signer   signerCache
	// members is used when each has their own credential.
	members memberClients
}

func (r *Registry) client(server *Server, authorize upstream.Authorizer) *client {
	made := &client{secrets: newSecretFilter(server)}
	if server.isCommand() {
		made.upstream = upstream.NewPiped(server.entry.program.Dial, server.Revision)
		return made
	}
	transport := r.guarded.Transport
	if server.trusted {
		transport = r.trusted.Transport
	}
	if server.entry != nil && len(server.entry.Headers) > 0 {
		transport = withHeaders(transport, server.entry.Headers)
	}
	made.upstream = upstream.New(server.address(), transport, made.secrets.watch(authorize))
	return made
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// withHeaders leaves a header that the server's auth has set.
func withHeaders(next http.RoundTripper, headers map[string]string) roundTripper {
	return func(request *http.Request) (*http.Response, error) {
		request = request.Clone(request.Context())
		for name, value := range headers {
			if request.Header.Get(name) == "" {
				request.Header.Set(name, value)
			}
		}
		return next.RoundTrip(request)
	}
}

// liveClient is the client for callers, which hears when the server's tools change.
func (r *Registry) liveClient(server *Server) *client {
	made := r.client(server, r.authorizer(server))
	id := server.ID
	made.upstream.OnToolsChanged = func() { r.outdated.Store(id, true) }
	return made
}

// retire ends its sessions and children as they fall idle.
func (c *client) retire() {
	c.upstream.Retire()
	c.members.retire()
}

func (c *client) do(ctx context.Context, request *upstream.Request) (json.RawMessage, error) {
	result, err := c.upstream.Do(ctx, request)
	if err != nil {
		return nil, c.secrets.fromError(err)
	}
	return c.secrets.redactor.Load().JSON(result), nil
}

// redactingListener strikes the credentials out of what a server says to a client.
type redactingListener struct {
	next    upstream.Listener
	secrets *secretFilter
}

func (c *client) redacting(next upstream.Listener) upstream.Listener {
	return redactingListener{next, c.secrets}
}

func (l redactingListener) Notify(method string, params json.RawMessage) {
	l.next.Notify(method, l.secrets.redactor.Load().JSON(params))
}

func (l redactingListener) Ask(ctx context.Context, questions rawjson.Object) (rawjson.Object, error) {
	for i, question := range questions {
		questions[i].Value = l.secrets.redactor.Load().JSON(question.Value)
	}
	return l.next.Ask(ctx, questions)
}

// secretFilter knows what a server has been sent: the keys in its URL or its entry, and its latest credentials.
type secretFilter struct {
	address  *url.URL
	fixed    []string
	redactor atomic.Pointer[redact.Redactor]
	lastSeen atomic.Pointer[upstream.Credential]

	mutex sync.Mutex
	// sent has the newest first. Older ones are kept because a call may outlast its token.
	sent []string
}

const maxReplacedSecrets = 4

func newSecretFilter(server *Server) *secretFilter {
	f := &secretFilter{address: server.address()}
	f.fixed = append(redact.KeysIn(f.address), server.entry.secrets()...)
	f.redactor.Store(redact.New(f.fixed...))
	return f
}

func (f *secretFilter) watch(authorize upstream.Authorizer) upstream.Authorizer {
	if authorize == nil {
		return nil
	}
	return func(ctx context.Context, refused *upstream.Credential) (*upstream.Credential, error) {
		credential, err := authorize(ctx, refused)
		if err == nil && credential != f.lastSeen.Load() {
			f.add(credential)
		}
		return credential, err
	}
}

func (f *secretFilter) add(credential *upstream.Credential) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	replaced := slices.DeleteFunc(f.sent, func(secret string) bool { return slices.Contains(credential.Secrets, secret) })
	f.sent = slices.Concat(credential.Secrets, replaced[:min(len(replaced), maxReplacedSecrets)])
	f.redactor.Store(redact.New(slices.Concat(f.fixed, f.sent)...))
	f.lastSeen.Store(credential)
}

// fromError also hides the server's path, which a redirect or OAuth metadata repeats.
func (f *secretFilter) fromError(err error) error {
	known, ok := errors.AsType[*fault.Error](err)
	if !ok {
		return err
	}
	redactor := f.redactor.Load()
	path := f.address.EscapedPath()
	struck := *known
	struck.Message = redactor.Text(strings.ReplaceAll(known.Message, path, redact.Path(path)))
	struck.Details = redactor.JSON(known.Details)
	return &struck
}
