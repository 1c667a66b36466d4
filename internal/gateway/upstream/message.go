package upstream

import (
	"bytes"
	"encoding/json"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbooth/toolbooth/internal/api/version"
	"github.com/toolbooth/toolbooth/internal/network/egress"
	"github.com/toolbooth/toolbooth/internal/rawjson"
)

// The methods that are runs.
const (
	MethodCall   = "tools/call"
	MethodRead   = "resources/read"
	MethodPrompt = "prompts/get"
)

const (
	methodList   = "tools/list"
	methodListen = "subscriptions/listen"

	maxHandshakeBytes = 1 << 20
)

var (
	clientInfo   = mustMarshal(mcp.Implementation{Name: "toolbooth", Version: version.Number})
	quotedModern = rawjson.Quote(Modern)
)

func mustMarshal(value any) json.RawMessage {
	encoded, err := rawjson.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}

// request is a JSON-RPC request that has no id or session yet.
type request struct {
	method string
	params rawjson.Object
	// call is nil for a request of our own.
	call *call
	// state and answers continue an earlier round.
	state, answers json.RawMessage
}

func (r request) encode(id jsonrpc.ID, s *session) ([]byte, error) {
	params := slices.Clip(r.params)
	add := func(name string, value json.RawMessage) {
		if value != nil {
			params = append(params, rawjson.Member{Key: name, Value: value})
		}
	}
	if s.revision == Modern {
		add("requestState", r.state)
		add("inputResponses", r.answers)
	}
	if r.method == MethodCall && r.call.asksForLegacyTask(s) {
		add("task", json.RawMessage(`{}`))
	}
	if meta := r.meta(s); len(meta) > 0 {
		add("_meta", meta.JSON())
	}
	return jsonrpc.EncodeMessage(&jsonrpc.Request{ID: id, Method: r.method, Params: params.JSON()})
}

func (r request) meta(s *session) rawjson.Object {
	own := r.call
	if own == nil {
		own = &call{Request: new(Request)}
	}
	const ownMembers = 5
	meta := append(make(rawjson.Object, 0, len(own.Meta)+ownMembers), own.Meta...)
	if own.token != nil {
		meta.Set("progressToken", own.token)
	}
	if s.revision != Modern {
		return meta
	}
	meta.Set(mcp.MetaKeyProtocolVersion, quotedModern)
	meta.Set(mcp.MetaKeyClientCapabilities, own.modernCapabilities(s))
	meta.Set(mcp.MetaKeyClientInfo, clientInfo)
	if own.LogLevel != "" {
		meta.Set(mcp.MetaKeyLogLevel, rawjson.Quote(own.LogLevel)) //nolint:staticcheck // Deprecated, and clients still send it.
	}
	return meta
}

// modernCapabilities adds tasks, which we follow on the client's behalf.
func (own *call) modernCapabilities(s *session) json.RawMessage {
	if own.Tool == nil || !s.offersTasks {
		return orNone(own.Capabilities)
	}
	capabilities, _ := rawjson.Parse(own.Capabilities)
	extensions, _ := rawjson.Parse(capabilities.Get("extensions"))
	extensions.Set(TasksExtension, json.RawMessage(`{}`))
	capabilities.Set("extensions", extensions.JSON())
	return capabilities.JSON()
}

// mirror adds the headers in which 2026-07-28 repeats a request.
func (r request) mirror(header http.Header) {
	header["Mcp-Method"] = []string{r.method}
	if field := NameField(r.method); field != "" {
		header["Mcp-Name"] = []string{headerText(stringOf(r.params.Get(field)))}
	}
	if r.method == MethodCall {
		r.call.Tool.mirrored.copyTo(header, r.params.Get("arguments"))
	}
}

// NameField is the parameter that the Mcp-Name header repeats, if the method has one.
func NameField(method string) string {
	switch {
	case method == MethodCall, method == MethodPrompt:
		return "name"
	case method == MethodRead:
		return "uri"
	case strings.HasPrefix(method, "tasks/"):
		return "taskId"
	}
	return ""
}

func (r request) maxReplyBytes() int64 {
	switch {
	case r.call != nil:
		return egress.MaxBodyBytes
	case r.method == methodList:
		return maxListBytes + maxHandshakeBytes // The message around the list needs room too.
	}
	return maxHandshakeBytes
}

// message is one JSON-RPC message from a server. The members share the bytes of the reply, and are nil where it lacks them.
type message struct {
	id, method, params, result, rpcError json.RawMessage
	errorCode                            int64
}

// parseMessage stands in for jsonrpc.DecodeMessage, which copies the result and refuses an error whose id is null.
// That is how most servers report a lost session or a request that they could not read.
func parseMessage(data []byte) (parsed message) {
	if !jsontext.Value(data).IsValid(rawjson.Lenient) {
		return message{}
	}
	if !utf8.Valid(data) {
		data = bytes.ToValidUTF8(data, []byte("\uFFFD"))
	}
	for name, value := range rawjson.EachMember(data) {
		switch {
		case name == "id":
			parsed.id = value
		case name == "method":
			parsed.method = value
		case name == "params" && rawjson.IsObject(value):
			parsed.params = value
		case name == "result" && rawjson.IsObject(value):
			parsed.result = value
		case name == "error":
			if code, err := strconv.ParseFloat(string(member(value, "code")), 64); err == nil {
				parsed.rpcError = value
				parsed.errorCode = int64(code)
			}
		}
	}
	return parsed
}

// requestNumber is the id of the request of ours that a response answers, or zero, which none has.
// Some servers give it back as a string or with a fraction.
func (m message) requestNumber() int64 {
	if number, err := strconv.ParseFloat(rawjson.Text(m.id), 64); err == nil && number == math.Trunc(number) {
		return int64(number)
	}
	return 0
}

// answers allows an error without the id, as from a server that did not read that far.
func (m message) answers(id int64) bool {
	sameID := m.requestNumber() == id
	return m.result != nil && sameID || m.rpcError != nil && (sameID || rawjson.IsNull(m.id))
}

// idOf is the id with which to answer a request from the server.
func idOf(request message) (jsonrpc.ID, error) {
	if request.id[0] == '"' {
		return jsonrpc.MakeID(rawjson.Text(request.id))
	}
	return jsonrpc.MakeID(json.Number(request.id))
}
