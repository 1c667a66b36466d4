package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/toolbooth/toolbooth/internal/rawjson"
)

const maxSchemaDepth = 100

var (
	// keptKeywords mean the same in JSON Schema, in OpenAPI and in Apify's input schemas.
	keptKeywords = []string{
		"format", "const", "minimum", "maximum", "multipleOf", "dependentRequired",
		"minLength", "maxLength", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties",
	}
	jsonTypes = []string{"string", "number", "integer", "boolean", "array", "object", "null"}
	// nullRefusers are the keywords, besides type and enum, that null may fail.
	nullRefusers = []string{"$ref", "allOf", "anyOf", "const", "not"}
	null         = json.RawMessage("null")
)

// translator turns a schema of any of those dialects into plain JSON Schema.
type translator struct {
	// document is nil for an actor's schema, which has no references, and whose defaults are ours to fill in.
	document *document
	needs    *needs
	// brief keeps only the first sentence of each description.
	brief bool
	// whole is the schema that this one is an allOf part of.
	whole *node
	depth int
}

func (t translator) schema(source *node) json.RawMessage {
	if string(source.json()) == "false" {
		return source.json()
	}
	if t.depth++; t.depth > maxSchemaDepth {
		return json.RawMessage("{}")
	}
	var out rawjson.Object
	if isReference(source) && t.document != nil {
		out = members(t.document.refer(source, t.needs))
	}
	for name, value := range source.members() {
		if translated := t.keyword(name, value, source); translated != nil {
			out = append(out, rawjson.Member{Key: name, Value: translated})
		}
	}
	moveExclusiveBounds(out, source)
	loosenOneOf(&out)
	if example := source.get("example"); example != nil && !t.brief {
		out.Set("examples", rawjson.List([]json.RawMessage{example.json()}))
	}
	if fallback := source.get("default"); fallback != nil && t.document != nil {
		// As a keyword it would be filled in and sent, and so overwrite what an update did not mention.
		addToDescription(&out, defaultSentence(fallback))
	}
	if allowsNull(source) {
		out = withNull(out)
	}
	return out.JSON()
}

func defaultSentence(value *node) string {
	return fmt.Sprintf("The service's default: %.100s.", value.json())
}

// keyword returns nil for one that is dropped.
func (t translator) keyword(name string, value, source *node) json.RawMessage {
	whole := cmp.Or(t.whole, source)
	t.whole = nil
	switch name {
	case "description":
		return t.description(value)
	case "type":
		isUnknown := func(kind string) bool { return !slices.Contains(jsonTypes, kind) }
		if types := value.texts(); len(types) > 0 && !slices.ContainsFunc(types, isUnknown) {
			return value.json()
		}
	case "pattern":
		if _, err := regexp.Compile(value.text()); err == nil { // The provider still enforces the others.
			return rawjson.Quote(value.text())
		}
	case "exclusiveMinimum", "exclusiveMaximum":
		if !isTrue(value.json()) && value.text() != "false" {
			return value.json()
		}
	case "default":
		if t.document == nil {
			return value.json()
		}
	case "enum":
		return enumOf(value, source)
	case "examples":
		return orNil(rawjson.Elements(value.json()))
	case "required":
		return t.required(value, whole)
	case "items", "additionalProperties", "not", "propertyNames", "contains", "if", "then", "else":
		return t.schema(value)
	case "allOf":
		t.whole = whole
		return t.list(value)
	case "anyOf", "oneOf", "prefixItems":
		return t.list(value)
	case "properties", "patternProperties":
		return t.properties(value, name == "patternProperties")
	default:
		if slices.Contains(keptKeywords, name) && (name == "const" || !rawjson.IsNull(value.json())) {
			return value.json()
		}
	}
	return nil
}

func (t translator) description(value *node) json.RawMessage {
	text := prose(t.document.textOf(value))
	if first, _, more := strings.Cut(text, ". "); more && t.brief {
		text = first + "."
	}
	return rawjson.Quote(text)
}

// enumOf mends what YAML makes of the unquoted choices of a string, such as [1, 2] or [true].
func enumOf(choices, source *node) json.RawMessage {
	list := rawjson.Elements(choices.json())
	for i, choice := range list {
		if source.text("type") == "string" && !rawjson.IsNull(choice) {
			list[i] = rawjson.Quote(rawjson.Text(choice))
		}
	}
	return orNil(list)
}

func (t translator) required(list, whole *node) json.RawMessage {
	var kept []json.RawMessage
	seen := map[string]bool{}
	for _, element := range list.elements() {
		name := element.text()
		if !seen[name] && (t.document == nil || !t.document.isReadOnly(t.document.shapeOf(whole).properties.get(name))) {
			kept = append(kept, rawjson.Quote(name))
		}
		seen[name] = true
	}
	return orNil(kept)
}

func (t translator) list(schemas *node) json.RawMessage {
	var list []json.RawMessage
	for _, schema := range schemas.elements() {
		list = append(list, t.schema(schema))
	}
	return orNil(list)
}

func (t translator) properties(schemas *node, byPattern bool) json.RawMessage {
	var properties rawjson.Object
	for name, property := range schemas.members() {
		if byPattern {
			if _, err := regexp.Compile(name); err != nil {
				return json.RawMessage(`{"":{}}`)
			}
		}
		if t.document == nil || !t.document.isReadOnly(property) {
			properties = append(properties, rawjson.Member{Key: name, Value: t.schema(property)})
		}
	}
	return properties.JSON()
}

func moveExclusiveBounds(out rawjson.Object, source *node) {
	for i, member := range out {
		if member.Key == "minimum" && source.is("exclusiveMinimum") {
			out[i].Key = "exclusiveMinimum"
		}
		if member.Key == "maximum" && source.is("exclusiveMaximum") {
			out[i].Key = "exclusiveMaximum"
		}
	}
}

// loosenOneOf takes a value that fits several choices. Documents tell theirs apart by a discriminator, or not at all.
func loosenOneOf(out *rawjson.Object) {
	choices := out.Get("oneOf")
	switch {
	case choices == nil:
		return
	case out.Get("anyOf") == nil:
		out.Set("anyOf", choices)
	default:
		out.Set("allOf", rawjson.List(append(rawjson.Elements(out.Get("allOf")), rawjson.Object{{Key: "anyOf", Value: choices}}.JSON())))
	}
	out.Delete("oneOf")
}

func allowsNull(source *node) bool {
	listed := slices.ContainsFunc(source.get("enum").elements(), func(choice *node) bool { return rawjson.IsNull(choice.json()) })
	// Documents write allOf: [$ref, nullable: true] to say so of a schema that is elsewhere.
	added := slices.ContainsFunc(source.get("allOf").elements(), func(part *node) bool {
		return part.is("nullable") && part.get("type") == nil
	})
	return listed || added || source.is("nullable") || source.is("x-nullable") || source.hasType("null") && source.get("enum") != nil
}

func withNull(out rawjson.Object) rawjson.Object {
	if slices.ContainsFunc(nullRefusers, func(keyword string) bool { return out.Get(keyword) != nil }) {
		var either rawjson.Object
		if description := out.Get("description"); description != nil {
			either.Set("description", description)
			out.Delete("description")
		}
		either.Set("anyOf", rawjson.List([]json.RawMessage{out.JSON(), json.RawMessage(`{"type":"null"}`)}))
		return either
	}
	if kinds := out.Get("type"); kinds != nil && !listsName(kinds, "null") && rawjson.Text(kinds) != "null" {
		list := rawjson.Elements(kinds)
		if list == nil {
			list = []json.RawMessage{kinds}
		}
		out.Set("type", rawjson.List(append(list, rawjson.Quote("null"))))
	}
	if choices := rawjson.Elements(out.Get("enum")); choices != nil && !slices.ContainsFunc(choices, rawjson.IsNull) {
		out.Set("enum", rawjson.List(append(choices, null)))
	}
	return out
}

func addToDescription(schema *rawjson.Object, sentence string) {
	text := rawjson.Text(schema.Get("description"))
	if text != "" {
		text = strings.TrimSuffix(text, ".") + ". "
	}
	schema.Set("description", rawjson.Quote(text+sentence))
}

// isTrue takes YAML 1.1's words too, as the programs that most documents were written for do.
func isTrue(value json.RawMessage) bool {
	return slices.Contains([]string{"true", "yes", "on"}, strings.ToLower(rawjson.Text(value)))
}

// members gives nothing for a value of another kind.
func members(value json.RawMessage) rawjson.Object {
	parsed, _ := rawjson.Parse(value)
	return parsed
}

func orNil(list []json.RawMessage) json.RawMessage {
	if len(list) == 0 {
		return nil
	}
	return rawjson.List(list)
}

func textAt(value json.RawMessage, path string) string { return rawjson.Text(rawjson.At(value, path)) }

func listsName(list json.RawMessage, name string) bool {
	return slices.ContainsFunc(rawjson.Elements(list), func(element json.RawMessage) bool { return rawjson.Text(element) == name })
}
