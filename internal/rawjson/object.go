package rawjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Member is one key and its value.
type Member struct {
	Key   string
	Value json.RawMessage
}

// Object is a JSON object's members in order.
type Object []Member

// Parse splits an object. Of a repeated key the last value counts, as it does for schemas and jq.
// The values share the bytes of data.
func Parse(data []byte) (Object, error) {
	tokens := newDecoder(data)
	defer decoders.Put(tokens)
	if open, err := tokens.ReadToken(); err != nil || open.Kind() != '{' {
		return nil, errors.New("it is not a JSON object")
	}
	members := Object{}
	places := map[string]int{}
	for tokens.PeekKind() != '}' {
		name, err := tokens.ReadToken()
		if err != nil {
			return nil, err
		}
		key := name.String()
		value, err := readValue(tokens, data)
		if err != nil {
			return nil, err
		}
		if _, repeated := places[key]; !repeated {
			places[key] = len(members)
			members = append(members, Member{Key: key})
		}
		members[places[key]].Value = value
	}
	return members, nil
}

// Elements splits an array, and returns nil for anything else. The elements share the bytes of data.
func Elements(data []byte) []json.RawMessage {
	tokens := newDecoder(data)
	defer decoders.Put(tokens)
	if open, err := tokens.ReadToken(); err != nil || open.Kind() != '[' {
		return nil
	}
	elements := []json.RawMessage{}
	for tokens.PeekKind() != ']' {
		element, err := readValue(tokens, data)
		if err != nil {
			return nil
		}
		elements = append(elements, element)
	}
	return elements
}

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

func newDecoder(data []byte) *jsontext.Decoder {
	tokens := decoders.Get().(*jsontext.Decoder)
	tokens.Reset(bytes.NewBuffer(data), Lenient)
	return tokens
}

// readValue returns the part of data that the decoder reads next, clipped so that appending to it copies.
func readValue(tokens *jsontext.Decoder, data []byte) (json.RawMessage, error) {
	value, err := tokens.ReadValue()
	if err != nil {
		return nil, err
	}
	end := int(tokens.InputOffset())
	return data[end-len(value) : end : end], nil
}

// Get returns nil for a key that is absent.
func (o Object) Get(key string) json.RawMessage {
	if i := o.place(key); i >= 0 {
		return o[i].Value
	}
	return nil
}

// At follows a path such as author.name into a value, and returns nil where it leads nowhere.
// A key that itself holds a dot is found too.
func At(value json.RawMessage, path string) json.RawMessage {
	first, rest, nested := strings.Cut(path, ".")
	members := Pick(value, path, first) // What is no object has no members.
	if whole := members.Get(path); whole != nil || !nested || members == nil {
		return whole
	}
	return At(members.Get(first), rest)
}

// Set replaces a key's value where it stands, or adds the key at the end.
func (o *Object) Set(key string, value json.RawMessage) {
	if i := o.place(key); i >= 0 {
		(*o)[i].Value = value
	} else {
		*o = append(*o, Member{key, value})
	}
}

// Delete removes a key if it is there.
func (o *Object) Delete(key string) {
	*o = slices.DeleteFunc(*o, func(member Member) bool { return member.Key == key })
}

// Fill adds the members of defaults whose keys are absent.
func (o *Object) Fill(defaults Object) {
	for _, member := range defaults {
		if o.place(member.Key) < 0 {
			*o = append(*o, member)
		}
	}
}

func (o Object) place(key string) int {
	return slices.IndexFunc(o, func(member Member) bool { return member.Key == key })
}

// JSON writes the object.
func (o Object) JSON() json.RawMessage {
	size := len("{}")
	for _, member := range o {
		size += len(`"":,`) + len(member.Key) + len(member.Value)
	}
	out := append(make([]byte, 0, size), '{')
	for _, member := range o {
		out = AppendMember(out, member.Key, member.Value)
	}
	return append(out, '}')
}

// AppendMember adds to an object that is being written, with or without its opening brace.
func AppendMember(members []byte, key string, value json.RawMessage) []byte {
	if len(members) > len("{") {
		members = append(members, ',')
	}
	members, _ = jsontext.AppendQuote(members, key) // As in Quote.
	members = append(members, ':')
	return append(members, value...)
}

// MarshalJSON lets an Object be a field of a struct.
func (o Object) MarshalJSON() ([]byte, error) { return o.JSON(), nil }

// UnmarshalJSON lets an Object be a field of a struct. Null leaves it as it is.
func (o *Object) UnmarshalJSON(data []byte) (err error) {
	if !IsNull(data) {
		*o, err = Parse(data)
	}
	return err
}

// Quote writes text as a JSON string.
func Quote(text string) json.RawMessage {
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, len(text)+len(`""`)), text) // Its one error is invalid UTF-8, which it has replaced.
	return quoted
}

// Text is a string's content, nothing for null, and any other value as it is written.
func Text(value json.RawMessage) string {
	switch {
	case IsNull(value):
		return ""
	case value[0] == '"':
		text, _ := jsontext.AppendUnquote(nil, value) // As in Quote.
		return string(text)
	}
	return string(value)
}

// IsNull reports whether a value is null or absent.
func IsNull(value json.RawMessage) bool { return len(value) == 0 || string(value) == "null" }

// Number writes a whole number.
func Number(number int) json.RawMessage { return strconv.AppendInt(nil, int64(number), 10) }

// List writes an array.
func List(elements []json.RawMessage) json.RawMessage {
	out := []byte{'['}
	for i, element := range elements {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, element...)
	}
	return append(out, ']')
}

// Compact drops the white space between the tokens of valid JSON.
func Compact(value json.RawMessage) json.RawMessage {
	var out bytes.Buffer
	if json.Compact(&out, value) != nil {
		return value
	}
	return out.Bytes()
}
