package upstream

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/toolbooth/toolbooth/internal/rawjson"
)

const (
	mirrorKeyword = "x-mcp-header"
	// How deep in a schema's properties mirrorKeyword is looked for.
	maxMirrorDepth = 16
	maxMirrored    = 100
)

// Tool is one entry of a server's tools/list.
type Tool struct {
	Name       string
	Definition json.RawMessage

	quotedName  json.RawMessage
	mirrored    mirroredArguments
	taskSupport string
}

// mirroredArguments are those that 2026-07-28 repeats in headers, for the server's load balancer. They are
// a tree by property name, so that a call's arguments are read once for each level, however many are mirrored.
type mirroredArguments map[string]mirroredArgument

type mirroredArgument struct {
	header string
	nested mirroredArguments
}

// NewTool reads a definition.
func NewTool(definition json.RawMessage) *Tool {
	name := stringOf(member(definition, "name"))
	tool := &Tool{Name: name, Definition: definition, quotedName: rawjson.Quote(name)}
	tool.taskSupport = stringOf(member(member(definition, "execution"), "taskSupport"))
	if bytes.Contains(definition, []byte(mirrorKeyword)) {
		tool.mirrored = findMirrored(member(definition, "inputSchema"), maxMirrorDepth)
	}
	return tool
}

func findMirrored(schema json.RawMessage, depth int) mirroredArguments {
	if depth == 0 {
		return nil
	}
	found := mirroredArguments{}
	for name, property := range rawjson.EachMember(member(schema, "properties")) {
		argument := mirroredArgument{nested: findMirrored(property, depth-1)}
		if header := stringOf(member(property, mirrorKeyword)); httpguts.ValidHeaderFieldName(header) && isMirrorable(property) {
			argument.header = http.CanonicalHeaderKey("Mcp-Param-" + header)
		}
		if argument.header != "" || len(argument.nested) > 0 {
			found[name] = argument
		}
	}
	return found
}

// isMirrorable reports a property that is a string, an integer or a boolean, or else null.
func isMirrorable(property json.RawMessage) bool {
	types := []json.RawMessage{member(property, "type")}
	if rawjson.IsArray(types[0]) {
		types = slices.DeleteFunc(rawjson.Elements(types[0]), func(each json.RawMessage) bool { return stringOf(each) == "null" })
	}
	return len(types) == 1 && slices.Contains([]string{"string", "integer", "boolean"}, stringOf(types[0]))
}

// mirrorsValidly reports that each mirrorKeyword in the schema is usable where it stands, and names a header of its own.
func (t *Tool) mirrorsValidly() bool {
	if t.mirrored == nil {
		return true
	}
	marked := 0
	schema := member(t.Definition, "inputSchema")
	for nested := range rawjson.ObjectsWith(schema, mirrorKeyword) {
		if marked > maxMirrored {
			return false
		}
		if !rawjson.IsObject(member(schema[nested.Start:nested.End], mirrorKeyword)) { // Else it is a property of that name.
			marked++
		}
	}
	headers := map[string]bool{}
	t.mirrored.collect(headers)
	return marked == len(headers)
}

func (m mirroredArguments) collect(headers map[string]bool) {
	for _, argument := range m {
		if argument.header != "" {
			headers[argument.header] = true
		}
		argument.nested.collect(headers)
	}
}

// Params are those of a call of the tool.
func (t *Tool) Params(arguments json.RawMessage) rawjson.Object {
	return rawjson.Object{{Key: "name", Value: t.quotedName}, {Key: "arguments", Value: arguments}}
}

// WrongHeader names an Mcp-Param header of a 2026-07-28 client that does not repeat its argument, if there is one.
func (t *Tool) WrongHeader(sent http.Header, arguments json.RawMessage) string {
	if len(t.mirrored) == 0 {
		return ""
	}
	due := http.Header{}
	t.mirrored.copyTo(due, arguments)
	headers := map[string]bool{}
	t.mirrored.collect(headers)
	for name := range headers {
		if len(sent[name]) != len(due[name]) {
			return name
		}
		if text, _ := decodeHeader(due.Get(name)); due[name] != nil && !HeaderIs(sent[name], text) {
			return name
		}
	}
	return ""
}

func (m mirroredArguments) copyTo(header http.Header, object json.RawMessage) {
	if len(m) == 0 {
		return
	}
	for name, value := range rawjson.EachMember(object) {
		argument := m[name]
		argument.nested.copyTo(header, value)
		if argument.header == "" {
			continue
		}
		if text, ok := scalarText(value); ok {
			header[argument.header] = []string{headerText(text)}
		}
	}
}

// scalarText writes a string, a boolean or an integer as its header has it.
func scalarText(value json.RawMessage) (text string, ok bool) {
	switch value[0] {
	case '{', '[', 'n':
		return "", false
	case '"', 't', 'f':
		return rawjson.Text(value), true
	}
	if !bytes.ContainsAny(value, ".eE") {
		return string(value), true
	}
	number, err := strconv.ParseFloat(string(value), 64)
	return strconv.FormatInt(int64(number), 10), err == nil
}

const base64Prefix, base64Suffix = "=?base64?", "?="

func notPrintable(r rune) bool { return r < ' ' && r != '\t' || r > '~' }

// headerText wraps what a header cannot carry, or what would read as wrapped.
func headerText(text string) string {
	if text != strings.TrimSpace(text) || strings.HasPrefix(text, base64Prefix) || strings.ContainsFunc(text, notPrintable) {
		return base64Prefix + base64.StdEncoding.EncodeToString([]byte(text)) + base64Suffix
	}
	return text
}

func decodeHeader(value string) (text string, valid bool) {
	rest, hasPrefix := strings.CutPrefix(value, base64Prefix)
	encoded, hasSuffix := strings.CutSuffix(rest, base64Suffix)
	if !hasPrefix || !hasSuffix {
		return value, !strings.ContainsFunc(value, notPrintable)
	}
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	return string(decoded), err == nil
}

// HeaderIs reports whether a header was sent once, and says the text, plainly or wrapped.
func HeaderIs(values []string, text string) bool {
	if len(values) != 1 {
		return false
	}
	decoded, valid := decodeHeader(values[0])
	return valid && decoded == text
}
