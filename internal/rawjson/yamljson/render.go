package yamljson

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/toolbooth/toolbooth/internal/rawjson"
)

// lineWidth is how long a mapping or list may be and still take one line.
const lineWidth = 110

var (
	// plainText is safe without quotes anywhere, unless it is one of YAML's own words.
	plainText = regexp.MustCompile(`^[A-Za-z][\w./()-]*( [\w./()]+)*$`)
	yamlWord  = regexp.MustCompile(`^(?i:true|false|null|yes|no|on|off|y|n)$`)
	printable = regexp.MustCompile(`^[\x20-\x7e]*$`)
)

// Render writes a JSON object as YAML that Convert turns back into the same values, digits and order.
func Render(members rawjson.Object) []byte {
	var out strings.Builder
	renderMembers(&out, members, "")
	return []byte(out.String())
}

func renderMembers(out *strings.Builder, members rawjson.Object, indent string) {
	for _, member := range members {
		out.WriteString(indent + scalar(member.Key) + ":")
		renderValue(out, member.Value, indent+"  ")
	}
}

func renderValue(out *strings.Builder, value json.RawMessage, indent string) {
	members, elements := split(value)
	if line := flow(value); len(members)+len(elements) == 0 || len(indent)+len(line) <= lineWidth {
		out.WriteString(" " + line + "\n")
		return
	}
	out.WriteString("\n")
	renderMembers(out, members, indent)
	for _, element := range elements {
		out.WriteString(indent + "-")
		renderValue(out, element, indent+"  ")
	}
}

func split(value json.RawMessage) (members rawjson.Object, elements []json.RawMessage) {
	members, _ = rawjson.Parse(value) // What is no object has none.
	return members, rawjson.Elements(value)
}

func flow(value json.RawMessage) string {
	members, elements := split(value)
	var parts []string
	for _, member := range members {
		parts = append(parts, scalar(member.Key)+": "+flow(member.Value))
	}
	for _, element := range elements {
		parts = append(parts, flow(element))
	}
	switch value[0] {
	case '{':
		return "{" + strings.Join(parts, ", ") + "}"
	case '[':
		return "[" + strings.Join(parts, ", ") + "]"
	case '"':
		return scalar(rawjson.Text(value))
	}
	return string(value)
}

func scalar(text string) string {
	switch {
	case plainText.MatchString(text) && !yamlWord.MatchString(text):
		return text
	case printable.MatchString(text):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return string(rawjson.Quote(text))
}
