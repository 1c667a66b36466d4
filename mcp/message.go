package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbooth/toolbooth/internal/gateway/upstream"
	"github.com/toolbooth/toolbooth/internal/rawjson"
)

// Revisions of the protocol sort by date.
const (
	// revisionModern has no handshake: each request says who it is from.
	revisionModern = "2026-07-28"
	// revisionTasks is the one in which a client asks for a task.
	revisionTasks = "2025-11-25"
	// revisionStructured is the first with outputSchema.
	revisionStructured = "2025-06-18"
	// revisionOldest is assumed when a request names none, and is the only one with batches.
	revisionOldest = "2025-03-26"
)

var revisions = []string{revisionModern, revisionTasks, revisionStructured, revisionOldest}

const (
	methodInitialize = "initialize"
	methodDiscover   = "server/discover"
	methodPing       = "ping"
	methodList       = "tools/list"
	methodCall       = "tools/call"

	revisionHeader = "Mcp-Protocol-Version"
	methodHeader   = "Mcp-Method"
	nameHeader     = "Mcp-Name"

	// maxFieldBytes bounds a tool's name, a revision and a progress token, which are copied into answers.
	maxFieldBytes = 1024
)

// message is the one reading of a JSON-RPC message. The SDK is given an encoding of it, never the caller's bytes,
// so what was checked is what runs.
type message struct {
	// id is nil for a notification or a response.
	id       jsontext.Value
	method   string
	params   params
	revision string
	bytes    int
	// rawParams are for the methods that pass through to a server.
	rawParams json.RawMessage
	// response is set for the client's answer to a request of ours.
	response envelope
}

type envelope struct {
	JSONRPC string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id,omitzero"`
	Method  string         `json:"method"`
	Params  jsontext.Value `json:"params,omitzero"`
	Result  jsontext.Value `json:"result,omitzero"`
	Error   jsontext.Value `json:"error,omitzero"`
}

// params has the members of all our methods. Others are skipped unread.
type params struct {
	Name            string         `json:"name,omitzero"`
	Arguments       jsontext.Value `json:"arguments,omitzero"`
	Cursor          string         `json:"cursor,omitzero"`
	ProtocolVersion string         `json:"protocolVersion,omitzero"`
	Meta            requestMeta    `json:"_meta,omitzero"`
	Capabilities    jsontext.Value `json:"capabilities,omitzero"`
	URI             string         `json:"uri,omitzero"`
	Level           string         `json:"level,omitzero"`
	Notifications   jsontext.Value `json:"notifications,omitzero"`
	RequestID       jsontext.Value `json:"requestId,omitzero"`
	RequestState    string         `json:"requestState,omitzero"`
	InputResponses  jsontext.Value `json:"inputResponses,omitzero"`
	Task            jsontext.Value `json:"task,omitzero"`
	TaskID          string         `json:"taskId,omitzero"`
}

type requestMeta struct {
	Revision      string         `json:"'io.modelcontextprotocol/protocolVersion',omitzero"`
	ClientInfo    jsontext.Value `json:"'io.modelcontextprotocol/clientInfo',omitzero"`
	LogLevel      string         `json:"'io.modelcontextprotocol/logLevel',omitzero"`
	Capabilities  jsontext.Value `json:"'io.modelcontextprotocol/clientCapabilities',omitzero"`
	ProgressToken jsontext.Value `json:"progressToken,omitzero"`
	TraceParent   string         `json:"traceparent,omitzero"`
	TraceState    string         `json:"tracestate,omitzero"`
	// Others are the members that mean nothing to us, and go on to a server.
	Others jsontext.Value `json:",inline"`
}

// decode matches keys by case, as JSON-RPC asks and encoding/json does not.
func decode(data []byte, into any) error {
	return jsonv2.Unmarshal(data, into, rawjson.Lenient)
}

func refusal(code int64, format string, args ...any) *jsonrpc.Error {
	return &jsonrpc.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func isStringOrNumber(value jsontext.Value) bool { return value.Kind() == '"' || value.Kind() == '0' }

// readMessage takes valid JSON. It refuses, as JSON-RPC errors, what the SDK would refuse in plain text.
func readMessage(header http.Header, body []byte) (*message, *jsonrpc.Error) {
	var sent envelope
	err := decode(body, &sent)
	m := &message{method: sent.Method, revision: revisionOldest, bytes: len(body)}
	if isStringOrNumber(sent.ID) {
		m.id = sent.ID
	}
	isResponse := sent.Result != nil || sent.Error != nil
	if err != nil || sent.JSONRPC != "2.0" || m.method == "" && !isResponse || sent.ID != nil && m.id == nil {
		return m, refusal(jsonrpc.CodeInvalidRequest,
			`A request is a JSON object with "jsonrpc": "2.0", a method, and an id that is a string or a number.`)
	}
	if m.method == "" {
		m.id = nil
		m.response = sent
		return m, nil
	}
	if sent.Params != nil {
		m.rawParams = json.RawMessage(sent.Params)
		err = decode(sent.Params, &m.params)
	}
	if refused := m.settleRevision(header); refused != nil {
		return m, refused
	}
	if err != nil {
		return m, refusal(jsonrpc.CodeInvalidParams,
			"params must be a JSON object, with strings for such as name, uri and cursor, and an object for _meta.")
	}
	return m, nil
}

func (m *message) settleRevision(header http.Header) *jsonrpc.Error {
	inHeader := strings.TrimSpace(header.Get(revisionHeader))
	inMeta := m.params.Meta.Revision
	requested := cmp.Or(inHeader, revisionOldest)
	switch {
	case m.method == methodInitialize && inMeta == "":
		return nil // It negotiates, whatever the header says.
	case inMeta != "" && inMeta != inHeader:
		return refusal(sdk.CodeHeaderMismatch, "The %s header must equal the protocol version in params._meta.", revisionHeader)
	case !slices.Contains(revisions, requested):
		requested = fmt.Sprintf("%.40s", requested)
		refused := refusal(sdk.CodeUnsupportedProtocolVersion, "Protocol revision %q is not supported. Use one of %s.",
			requested, strings.Join(revisions, ", "))
		refused.Data, _ = json.Marshal(sdk.UnsupportedProtocolVersionData{Supported: revisions, Requested: requested})
		return refused
	}
	m.revision = requested
	return nil
}

// isHandshake reports the methods that the SDK answers by itself.
func (m *message) isHandshake() bool {
	return m.method == methodDiscover || (m.method == methodInitialize || m.method == methodPing) && m.revision != revisionModern
}

// isEverywhere reports the methods that every endpoint offers.
func (m *message) isEverywhere() bool {
	return m.method == methodCall || m.method == methodList || m.isHandshake()
}

func (m *message) isAboutTask() bool { return strings.HasPrefix(m.method, "tasks/") }

// mayWait reports the methods during which a server may ask a question.
func (m *message) mayWait() bool {
	return m.method == methodTaskResult || !m.isAboutTask() && upstream.NameField(m.method) != ""
}

func (m *message) isCacheable() bool {
	return m.method == upstream.MethodRead || strings.HasSuffix(m.method, "/list")
}

// name is what the request is about: a tool, a prompt, a resource or a task.
func (m *message) name() string {
	switch upstream.NameField(m.method) {
	case "uri":
		return m.params.URI
	case "taskId":
		return m.params.TaskID
	}
	return m.params.Name
}

// check refuses a request before any handler sees it.
func (m *message) check(header http.Header, offered bool) *jsonrpc.Error {
	modern := m.revision == revisionModern
	switch {
	case modern && !upstream.HeaderIs(header[methodHeader], m.method):
		return refusal(sdk.CodeHeaderMismatch, "The %s header must equal the method.", methodHeader)
	case !offered:
		return refusal(jsonrpc.CodeMethodNotFound, "There is no method %.60q in revision %s here. "+
			"Prompts and resources need their server's own endpoint, its allow, and a key that may use SERVER.*.", m.method, m.revision)
	case modern && (m.params.Meta.Revision == "" || m.params.Meta.Capabilities.Kind() != '{'):
		return refusal(jsonrpc.CodeInvalidParams, "params._meta needs %s and %s.", sdk.MetaKeyProtocolVersion,
			sdk.MetaKeyClientCapabilities)
	case modern && m.name() != "" && upstream.NameField(m.method) != "" && !upstream.HeaderIs(header[nameHeader], m.name()):
		return refusal(sdk.CodeHeaderMismatch, "The %s header must equal params.%s.", nameHeader, upstream.NameField(m.method))
	case max(len(m.params.Name), len(m.params.ProtocolVersion), len(m.params.Meta.ProgressToken)) > maxFieldBytes:
		return refusal(jsonrpc.CodeInvalidParams,
			"A name, protocolVersion or progressToken has at most %d bytes. Shorten it.", maxFieldBytes)
	}
	return nil
}

// arguments are those of a tools/call, as the caller wrote them.
func (m *message) arguments() (json.RawMessage, error) {
	given := json.RawMessage(m.params.Arguments)
	switch {
	case rawjson.IsNull(given):
		return json.RawMessage(`{}`), nil
	case given[0] != '{':
		return nil, refusal(jsonrpc.CodeInvalidParams, "params.arguments must be a JSON object.")
	}
	return given, nil
}
