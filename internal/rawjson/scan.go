package rawjson

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// IsObject reports whether valid JSON is an object.
func IsObject(value json.RawMessage) bool {
	return bytes.HasPrefix(bytes.TrimSpace(value), []byte("{"))
}

// IsArray reports whether valid JSON is an array.
func IsArray(value json.RawMessage) bool { return bytes.HasPrefix(bytes.TrimSpace(value), []byte("[")) }

// EachMember is Parse for valid JSON that may have millions of keys: it keeps none of them.
// It yields a repeated key each time, and nothing for what is no object.
func EachMember(data []byte) iter.Seq2[string, json.RawMessage] {
	return func(yield func(string, json.RawMessage) bool) {
		if !IsObject(data) {
			return
		}
		tokens := newDecoder(data)
		defer decoders.Put(tokens)
		_, _ = tokens.ReadToken() // The brace.
		for tokens.PeekKind() == '"' {
			name, err := tokens.ReadToken()
			if err != nil {
				return
			}
			key := name.String()
			if value, err := readValue(tokens, data); err != nil || !yield(key, value) {
				return
			}
		}
	}
}

// EachElement is to Elements as EachMember is to Parse.
func EachElement(data []byte) iter.Seq[json.RawMessage] {
	return func(yield func(json.RawMessage) bool) {
		if !IsArray(data) {
			return
		}
		tokens := newDecoder(data)
		defer decoders.Put(tokens)
		_, _ = tokens.ReadToken() // The bracket.
		for tokens.PeekKind() != ']' {
			if element, err := readValue(tokens, data); err != nil || !yield(element) {
				return
			}
		}
	}
}

// Pick is Parse for only those keys.
func Pick(data []byte, keys ...string) Object {
	var picked Object
	for key, value := range EachMember(data) {
		if slices.Contains(keys, key) {
			picked.Set(key, value)
		}
	}
	return picked
}

// CountTokens counts the keys, scalars and brackets of a value, and stops at limit.
func CountTokens(data []byte, limit int) (count int) {
	tokens := newDecoder(data)
	defer decoders.Put(tokens)
	for ; count < limit; count++ {
		if _, err := tokens.ReadToken(); err != nil {
			break
		}
	}
	return count
}

// ReplaceScalars puts each string, member name and number of valid JSON through replace, as it is written, and keeps all other bytes.
// It returns data itself if nothing changes.
func ReplaceScalars(data []byte, replace func(json.RawMessage) json.RawMessage) json.RawMessage {
	tokens := newDecoder(data)
	defer decoders.Put(tokens)
	var out []byte
	copied := 0
	for {
		scalar, err := nextScalar(tokens, data)
		switch {
		case err != nil && out == nil:
			return data
		case err != nil:
			return append(out, data[copied:]...)
		}
		if replaced := replace(scalar); !bytes.Equal(replaced, scalar) {
			end := int(tokens.InputOffset())
			out = append(append(out, data[copied:end-len(scalar)]...), replaced...)
			copied = end
		}
	}
}

func nextScalar(tokens *jsontext.Decoder, data []byte) (json.RawMessage, error) {
	for tokens.PeekKind() != '"' && tokens.PeekKind() != '0' {
		if _, err := tokens.ReadToken(); err != nil {
			return nil, err
		}
	}
	return readValue(tokens, data)
}

// Nested is an object somewhere inside a value.
type Nested struct {
	// Start and End are offsets in that value.
	Start, End int
	InArray    bool
}

// ObjectsWith finds the objects that have the key, at any depth and in one pass. Each comes after those inside it.
func ObjectsWith(data []byte, key string) iter.Seq[Nested] {
	type container struct {
		start  int
		hasKey bool
	}
	return func(yield func(Nested) bool) {
		tokens := newDecoder(data)
		defer decoders.Put(tokens)
		var open []container
		for {
			token, err := tokens.ReadToken()
			if err != nil {
				return
			}
			end := int(tokens.InputOffset())
			within, count := tokens.StackIndex(tokens.StackDepth())
			switch token.Kind() {
			case '{':
				open = append(open, container{start: end - 1})
			case '"':
				if isKey := within == '{' && count%2 == 1; isKey && token.String() == key {
					open[len(open)-1].hasKey = true
				}
			case '}':
				closed := open[len(open)-1]
				open = open[:len(open)-1]
				if closed.hasKey && !yield(Nested{Start: closed.start, End: end, InArray: within == '['}) {
					return
				}
			}
		}
	}
}
