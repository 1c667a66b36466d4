package upstream

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbooth/toolbooth/internal/rawjson"
)

// RelatedTask is the key in _meta by which 2025-11-25 says which task a message belongs to.
const RelatedTask = "io.modelcontextprotocol/related-task"

// roomToExtend saves a copy of a large result when the next hop appends its own _meta.
const roomToExtend = 512

// Relayed is a server's result, byte for byte, less what belongs to that hop alone.
type Relayed struct {
	// Members are the result's JSON members without the braces, and without _meta and resultType.
	Members []byte
	// Meta are the members of its _meta, likewise.
	Meta []byte
	// TTL is its ttlMs, or nil.
	TTL     json.RawMessage
	IsError bool
}

// Relay prepares a result for the next hop. That of a cacheable method loses its hints, since each hop gives its own.
func Relay(result json.RawMessage, cacheable bool) Relayed {
	relayed := Relayed{Members: make([]byte, 0, len(result)+roomToExtend)}
	for name, value := range rawjson.EachMember(result) {
		switch {
		case name == "resultType", name == "cacheScope" && cacheable:
		case name == "ttlMs" && cacheable:
			relayed.TTL = value
		case name == "_meta":
			relayed.Meta = relayMeta(value)
		default:
			relayed.IsError = relayed.IsError || name == "isError" && string(value) == "true"
			relayed.Members = rawjson.AppendMember(relayed.Members, name, value)
		}
	}
	return relayed
}

// relayMeta drops our own names too, so that a server cannot misstate the charge.
func relayMeta(meta json.RawMessage) (kept []byte) {
	for name, value := range rawjson.EachMember(meta) {
		if name != mcp.MetaKeyServerInfo && name != RelatedTask && !strings.HasPrefix(name, "toolbooth/") {
			kept = rawjson.AppendMember(kept, name, value)
		}
	}
	return kept
}

// RelayError is a server's JSON-RPC error, for the next hop.
func RelayError(rpcError json.RawMessage) *jsonrpc.Error {
	code, _ := strconv.ParseFloat(string(member(rpcError, "code")), 64) // It was read once before.
	return &jsonrpc.Error{Code: int64(code), Message: stringOf(member(rpcError, "message")), Data: member(rpcError, "data")}
}
