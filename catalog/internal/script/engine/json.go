package engine

import (
	"bytes"
	"encoding/json"
	"math/big"
	"regexp"
	"strconv"

	"github.com/dop251/goja"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbooth/toolbooth/internal/rawjson"
)

// decode is JSON.parse for valid JSON, but an integer that a number would round becomes a BigInt.
func (s *script) decode(data []byte) goja.Value {
	return s.decodeNext(jsontext.NewDecoder(bytes.NewBuffer(data), rawjson.Lenient))
}

func (s *script) decodeNext(tokens *jsontext.Decoder) goja.Value {
	token, _ := tokens.ReadToken()
	switch token.Kind() {
	case '"':
		return s.vm.ToValue(token.String())
	case '0':
		return s.decodeNumber(token.String())
	case 't', 'f':
		return s.vm.ToValue(token.Bool())
	case '[':
		var elements []any
		for hasMore(tokens) {
			elements = append(elements, s.decodeNext(tokens))
		}
		return s.vm.NewArray(elements...)
	case '{':
		object := s.vm.NewObject()
		for hasMore(tokens) {
			name := s.decodeNext(tokens).String()
			// Defining, unlike setting, takes __proto__ for an ordinary name. It cannot fail on a new object.
			_ = object.DefineDataProperty(name, s.decodeNext(tokens), goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE)
		}
		return object
	}
	return goja.Null()
}

// hasMore reads the bracket that ends an array or object.
func hasMore(tokens *jsontext.Decoder) bool {
	if kind := tokens.PeekKind(); kind != ']' && kind != '}' && kind != 0 {
		return true
	}
	_, _ = tokens.ReadToken()
	return false
}

func (s *script) decodeNumber(text string) goja.Value {
	if isRounded(text) {
		integer, _ := new(big.Int).SetString(text, 10)
		return s.vm.ToValue(integer)
	}
	number, _ := strconv.ParseFloat(text, 64) // Out of range is infinity, as in JavaScript.
	return s.vm.ToValue(number)
}

var longInteger = regexp.MustCompile(`\d{16}`)

// parseExactly is undefined for a text that the engine's own JSON.parse gets right, or must refuse.
func (s *script) parseExactly(text string) goja.Value {
	if !longInteger.MatchString(text) || !json.Valid([]byte(text)) {
		return goja.Undefined()
	}
	return s.decode([]byte(text))
}
