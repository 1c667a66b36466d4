package jq

import (
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"slices"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbooth/toolbooth/internal/rawjson"
)

// document is decoded JSON that remembers the order of its keys, which jq's own values forget.
// Numbers keep their digits.
type document struct {
	data any
	// orders holds the keys of each object in data, by the object's address.
	orders map[unsafe.Pointer][]string
	seen   keyRanks
}

// parseSequence reads JSON values to the end of the stream, as one array.
func parseSequence(stream io.Reader) (document, error) {
	in := newDecoder(stream)
	values := []any{}
	for {
		value, err := in.next()
		if errors.Is(err, io.EOF) {
			return in.finish(values), nil
		} else if err != nil {
			return document{}, err
		}
		values = append(values, value)
	}
}

type decoder struct {
	tokens *jsontext.Decoder
	orders map[unsafe.Pointer][]string
	seen   keyRanks
	// names holds one copy of each key, by rank: results repeat the same few.
	names []string
	// lastOrder is the last order of keys of each length. Results repeat those too, so they share one copy.
	lastOrder [32][]string
}

func newDecoder(stream io.Reader) *decoder {
	return &decoder{
		tokens: jsontext.NewDecoder(stream, rawjson.Lenient),
		orders: map[unsafe.Pointer][]string{},
		seen:   keyRanks{},
	}
}

// document reads the next value of the stream, apart from those before it.
func (d *decoder) document() (document, error) {
	data, err := d.next()
	return d.finish(data), err
}

func (d *decoder) finish(data any) document {
	finished := document{data: data, orders: d.orders, seen: d.seen}
	*d = decoder{tokens: d.tokens, orders: map[unsafe.Pointer][]string{}, seen: keyRanks{}}
	return finished
}

func (d *decoder) next() (any, error) {
	token, err := d.tokens.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		return d.object()
	case '[':
		return d.array()
	case '"':
		return token.String(), nil
	case '0':
		return json.Number(token.String()), nil
	case 't', 'f':
		return token.Bool(), nil
	default:
		return nil, nil
	}
}

func (d *decoder) array() (any, error) {
	array := []any{}
	for d.tokens.PeekKind() != ']' {
		element, err := d.next()
		if err != nil {
			return nil, err
		}
		array = append(array, element)
	}
	_, err := d.tokens.ReadToken()
	return array, err
}

func (d *decoder) object() (any, error) {
	object := map[string]any{}
	var order []string
	for d.tokens.PeekKind() != '}' {
		name, err := d.tokens.ReadToken()
		if err != nil {
			return nil, err
		}
		key := d.intern(name.String())
		if _, repeated := object[key]; !repeated {
			order = append(order, key)
		}
		object[key], err = d.next()
		if err != nil {
			return nil, err
		}
	}
	d.orders[address(object)] = d.shared(order)
	_, err := d.tokens.ReadToken()
	return object, err
}

func (d *decoder) shared(order []string) []string {
	last := &d.lastOrder[len(order)%len(d.lastOrder)]
	if !slices.Equal(*last, order) {
		*last = order
	}
	return *last
}

func (d *decoder) intern(key string) string {
	if d.seen.add(key) {
		d.names = append(d.names, key)
	}
	return d.names[d.seen[key]]
}

func address(object map[string]any) unsafe.Pointer { return reflect.ValueOf(object).UnsafePointer() }
