package dashboard

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/rawjson"
)

// maxToolInputs bounds a form. A tool with more properties gets one field for its whole input.
const maxToolInputs = 200

const toolInputPrefix = "input."

// inputKind is how a field's text becomes JSON.
type inputKind int

const (
	asJSON inputKind = iota
	asString
	asLines
	asScalar
)

// toolInput is the form field for one property of a tool's input. One without a property is the whole input.
type toolInput struct {
	Property, Hint, Example, Default string
	Required                         bool
	Choices                          []choice
	kind                             inputKind
}

// Name is the field's in the form.
func (in toolInput) Name() string { return toolInputPrefix + in.Property }

// Control is the kind of field.
func (in toolInput) Control() string {
	switch in.kind {
	case asJSON, asLines:
		return "textarea"
	case asString:
		return "lines"
	default:
		return "text"
	}
}

func inputsOf(tool toolView) (inputs []toolInput) {
	schema := rawjson.Pick(tool.InputSchema, "properties", "required")
	properties, err := rawjson.Parse(schema.Get("properties"))
	if err != nil || len(properties) > maxToolInputs {
		return []toolInput{{Hint: "A JSON object.", Example: pretty(tool.ExampleInput.Raw())}}
	}
	example, _ := rawjson.Parse(tool.ExampleInput.Raw())
	required := textsOf(schema.Get("required"))
	for _, property := range properties {
		keywords, _ := rawjson.Parse(property.Value) // A schema may be just true.
		in := inputOf(property.Key, keywords)
		in.Required = slices.Contains(required, property.Key)
		in.Example = in.textOf(example.Get(property.Key))
		in.Default = in.textOf(keywords.Get("default"))
		inputs = append(inputs, in)
	}
	return inputs
}

func inputOf(name string, keywords rawjson.Object) toolInput {
	in := toolInput{Property: name, Hint: shorten(300, rawjson.Text(keywords.Get("description")))}
	switch kind := rawjson.Text(keywords.Get("type")); {
	case rawjson.IsArray(keywords.Get("enum")):
		in.kind = asScalar
		in.Choices = ops.Map(rawjson.Elements(keywords.Get("enum")), func(value json.RawMessage) choice {
			return choice{string(value), rawjson.Text(value)}
		})
	case kind == "boolean":
		in.kind = asScalar
		in.Choices = options("true", "Yes", "false", "No")
	case kind == "integer", kind == "number":
		in.kind = asScalar
	case kind == "string":
		in.kind = asString
	case kind == "array" && rawjson.Text(rawjson.At(keywords.Get("items"), "type")) == "string":
		in.kind = asLines
		in.Hint += " One on each line."
	default:
		in.Hint += " In JSON."
	}
	return in
}

func (in toolInput) textOf(value json.RawMessage) string {
	switch {
	case in.kind == asLines && rawjson.IsArray(value):
		return strings.Join(textsOf(value), "\n")
	case in.kind == asLines, in.kind == asString:
		return rawjson.Text(value)
	}
	return string(value)
}

func textsOf(list json.RawMessage) []string { return ops.Map(rawjson.Elements(list), rawjson.Text) }

// readInputs leaves out empty fields, and leaves it to the tool's schema to judge the rest.
func readInputs(inputs []toolInput, form url.Values) (json.RawMessage, error) {
	members := rawjson.Object{}
	for _, in := range inputs {
		text := strings.TrimSpace(form.Get(in.Name()))
		switch {
		case text == "":
		case in.kind == asString, in.kind == asScalar && !json.Valid([]byte(text)):
			members.Set(in.Property, rawjson.Quote(text))
		case in.kind == asLines:
			members.Set(in.Property, linesAsList(text))
		case !json.Valid([]byte(text)):
			return nil, fault.Invalid("%s is not valid JSON. "+
				"Put text in double quotes, and check the commas and brackets.", cmp.Or(in.Property, "The input"))
		case in.Property == "":
			return json.RawMessage(text), nil
		default:
			members.Set(in.Property, json.RawMessage(text))
		}
	}
	return members.JSON(), nil
}

func linesAsList(text string) json.RawMessage {
	var elements []json.RawMessage
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" {
			elements = append(elements, rawjson.Quote(line))
		}
	}
	return rawjson.List(elements)
}
