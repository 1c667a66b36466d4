package upstream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/isolation/fair"
	"github.com/toolbooth/toolbooth/internal/rawjson"
)

const (
	// A failure is stored with its run, so a larger one keeps only its message.
	maxFailureBytes = 256 << 10
	// Striking out anything shorter would damage ordinary words.
	minSecretLength = 6
	redacted        = "[secret]"

	drainBytes   = 64 << 10
	drainTimeout = 20 * time.Millisecond
)

// Servers use these JSON-RPC error codes for a session that they do not have.
const (
	codeServerError     = -32000
	codeSessionNotFound = -32001
)

// Failure is the details of a fault that the server reported itself, in its own bytes.
type Failure struct {
	// Result is a tool result with isError.
	Result json.RawMessage `json:"result,omitempty"`
	// InvalidParams is a JSON-RPC error with code -32602.
	InvalidParams json.RawMessage `json:"invalid_params,omitempty"`
	// RPCError is any other JSON-RPC error.
	RPCError json.RawMessage `json:"rpc_error,omitempty"`
}

// RPC is the JSON-RPC error, whichever it is, or nil.
func (f Failure) RPC() json.RawMessage {
	if f.InvalidParams != nil {
		return f.InvalidParams
	}
	return f.RPCError
}

type reply struct {
	message
	status      int
	contentType string
	sessionID   string
	secrets     []string
	// unsent means that the pipe had closed before the request.
	unsent bool
}

func (c *Client) read(ctx context.Context, s *session, id int64, req request, response *http.Response) (answer *reply, err error) {
	limit := req.maxReplyBytes()
	answer = &reply{
		status:      response.StatusCode,
		contentType: response.Header.Get("Content-Type"),
		sessionID:   response.Header.Get("Mcp-Session-Id"),
	}
	if isStream(response) {
		if s.id == "" && answer.sessionID != "" {
			s = &session{revision: s.revision, id: answer.sessionID, audience: s.audience, life: s.life}
		}
		answer.message, err = c.readStream(ctx, s, id, req, response.Body)
		return answer, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := fair.ReadAll(ctx, response.Body, response.ContentLength, limit)
	if errors.Is(err, fair.ErrTooLong) {
		return answer, tooLarge(limit)
	}
	if err != nil {
		return answer, unreachable(err)
	}
	if parsed := parseMessage(body); parsed.answers(id) || parsed.rpcError != nil && answer.status != http.StatusOK {
		answer.message = parsed
	}
	return answer, nil
}

func tooLarge(limit int64) error {
	return fault.New(fault.TooLarge, "The reply is larger than %d MiB. Ask for something smaller.", limit>>20)
}

// finish reads a body to its end so that the connection is reused, unless the server holds it open.
func finish(body io.ReadCloser) {
	timer := time.AfterFunc(drainTimeout, func() { _ = body.Close() })
	_, _ = io.CopyN(io.Discard, body, drainBytes)
	timer.Stop()
	_ = body.Close()
}

// disowns reports that the server turned the request away because it no longer has the session,
// or no longer speaks as it did. The specification asks for 404; many servers answer 400.
func (r *reply) disowns(s *session) bool {
	if r.result != nil || s.pipe != nil {
		return r.unsent
	}
	if r.status != http.StatusNotFound && r.status != http.StatusBadRequest {
		// A server that has begun to keep sessions opens one and refuses its first request.
		return s.id == "" && r.sessionID != "" && r.status == http.StatusOK && r.rpcError != nil
	}
	switch r.errorCode {
	case 0, codeServerError, codeSessionNotFound, mcp.CodeUnsupportedProtocolVersion, jsonrpc.CodeInvalidRequest:
		return true
	}
	return false
}

// problem is nil if the reply has a result.
func (r *reply) problem() error {
	switch {
	case r.result != nil:
		return nil
	case r.rpcError != nil:
		text := r.redact(stringOf(member(r.rpcError, "message")))
		if r.errorCode == jsonrpc.CodeInvalidParams {
			return r.withDetails(fault.Invalid("The server refused the arguments: %.1000s", text), "invalid_params", r.rpcError)
		}
		return r.withDetails(failure("The server answered with error %d: %.1000s", r.errorCode, text), "rpc_error", r.rpcError)
	case r.unsent:
		return failure("The server stopped as soon as it had started. Nothing ran. Try again later.")
	case r.status == http.StatusNotFound || r.status == http.StatusMethodNotAllowed:
		return failure("No MCP server answers at that URL (HTTP %d). Its address usually ends in /mcp, or in /sse.", r.status)
	case r.status == http.StatusForbidden:
		return failure("The server forbids this (HTTP 403). Its owner should check what its credentials allow.")
	case r.status != http.StatusOK:
		return failure("The server answered HTTP %d %s. Try again later.", r.status, http.StatusText(r.status))
	}
	return failure("The server's answer (%.60q) is not an MCP reply. Check that its URL is the MCP endpoint and not a web page.",
		r.contentType)
}

// ErrToolFailed is the cause of the error for a result with isError.
var ErrToolFailed = errors.New("the tool failed")

func (r *reply) toolFailure() error {
	text := cmp.Or(firstText(r.result), "it gave no reason.")
	return r.withDetails(failure("The tool failed: %.1000s", r.redact(text)).WithCause(ErrToolFailed), "result", r.result)
}

func firstText(result json.RawMessage) string {
	for content := range rawjson.EachElement(member(result, "content")) {
		if stringOf(member(content, "type")) == "text" {
			return stringOf(member(content, "text"))
		}
	}
	return ""
}

func (r *reply) withDetails(problem *fault.Error, name string, value json.RawMessage) error {
	if len(value) > maxFailureBytes {
		return problem
	}
	details := rawjson.Object{{Key: name, Value: json.RawMessage(r.redact(string(value)))}}.JSON()
	if len(details) <= maxFailureBytes && json.Valid(details) {
		problem.Details = details
	}
	return problem
}

func (r *reply) redact(text string) string {
	for _, secret := range r.secrets {
		if len(secret) >= minSecretLength {
			// In JSON it is escaped, and some encoders escape <, > and & too.
			plain := rawjson.Quote(secret)
			forHTML, _ := json.Marshal(secret) // A string always encodes.
			text = strings.NewReplacer(secret, redacted, unquoted(plain), redacted, unquoted(forHTML), redacted).Replace(text)
		}
	}
	return text
}

func unquoted(quoted []byte) string { return string(quoted[1 : len(quoted)-1]) }
