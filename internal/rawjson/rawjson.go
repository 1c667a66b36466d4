// Package rawjson is the one way to read and edit other people's JSON. What it is not asked to change comes
// through as it was written: long numbers, key order and unknown fields.
package rawjson

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbooth/toolbooth/internal/api/fault"
)

const maxDepth = 100

// Lenient has a decoder accept what encoding/json accepts.
var Lenient = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Marshal is json.Marshal without escaping <, > and &.
func Marshal(value any) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(buffer.Bytes(), []byte{'\n'}), err
}

// Decode reads one valid JSON value and keeps every digit of its numbers.
func Decode(data []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

// CheckRequest refuses a body that is not one JSON value in UTF-8, at most 100 levels deep.
func CheckRequest(data []byte) error {
	switch {
	case !utf8.Valid(data):
		return fault.Invalid("The request is not UTF-8. Save or send it as UTF-8.")
	case tooDeep(data):
		return fault.Invalid("The JSON nests more than %d levels deep. Flatten it.", maxDepth)
	case !jsontext.Value(data).IsValid(Lenient):
		return fault.Invalid("The request is not valid JSON: %v. Check its quotes, commas and brackets.",
			json.Unmarshal(data, new(json.RawMessage)))
	}
	return nil
}

// tooDeep runs before anything recurses into the data.
func tooDeep(data []byte) bool {
	depth := 0
	inString := false
	for i := 0; i < len(data) && depth <= maxDepth; i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > maxDepth
}
