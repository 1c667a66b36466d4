package redact

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbooth/toolbooth/internal/rawjson"
)

const (
	// MaxInputBytes bounds what Input returns.
	MaxInputBytes = 16 << 10

	hiddenValue = "[hidden]"
	cutMark     = "…[cut]"
	// leastRoom fits any value once it is cut, and so the note that ends a cut object or array.
	leastRoom = 32
)

// Input gives a tool's input as a log may keep it: without credentials and uploads, and cut to MaxInputBytes.
// It returns the input itself if that needs no change, and nil for what is not JSON.
func Input(input, schema json.RawMessage) json.RawMessage {
	secret := secretFields(schema)
	if len(input) <= MaxInputBytes {
		if whole := copyInput(input, secret, math.MaxInt/2); len(whole) <= MaxInputBytes {
			return whole
		}
	}
	return copyInput(input, secret, MaxInputBytes)
}

func copyInput(input json.RawMessage, secret map[string]bool, room int) json.RawMessage {
	c := copier{
		tokens: jsontext.NewDecoder(bytes.NewBuffer(input), rawjson.Lenient),
		secret: secret,
		out:    make([]byte, 0, min(len(input), MaxInputBytes)),
	}
	if err := c.value(room); err != nil {
		return nil
	}
	if !c.changed && len(input) <= MaxInputBytes {
		return input
	}
	return c.out
}

// copier reads its input once. Each part may take half of the room that is left, so a large one leaves some for those after it.
type copier struct {
	tokens  *jsontext.Decoder
	secret  map[string]bool
	out     []byte
	changed bool
}

func (c *copier) value(room int) error {
	if kind := c.tokens.PeekKind(); kind == '{' || kind == '[' {
		return c.container(kind, room)
	}
	_, err := c.scalar(room)
	return err
}

// scalar returns what it read, which is valid until the next read.
func (c *copier) scalar(room int) (jsontext.Value, error) {
	raw, err := c.tokens.ReadValue()
	if err != nil {
		return nil, err
	}
	shown := json.RawMessage(raw)
	if raw.Kind() == '"' && mayHoldCredential(raw) {
		text := rawjson.Text(shown)
		if cleaned := withoutCredentials(text, 2*MaxInputBytes); cleaned != text {
			shown = rawjson.Quote(cleaned)
		}
	}
	if len(shown) > room {
		shown = cut(rawjson.Text(shown), room)
	}
	c.changed = c.changed || !bytes.Equal(shown, raw)
	c.out = append(c.out, shown...)
	return raw, nil
}

// cut tries shorter starts until one fits, since escapes make a text longer.
func cut(text string, room int) json.RawMessage {
	for size := min(len(text), room-len(cutMark)-len(`""`)); ; size = size * 3 / 4 {
		if quoted := rawjson.Quote(strings.ToValidUTF8(text[:size], "") + cutMark); len(quoted) <= room {
			return quoted
		}
	}
}

func (c *copier) container(kind jsontext.Kind, room int) (err error) {
	end := len(c.out) + room - leastRoom
	closing := jsontext.Kind(']')
	if kind == '{' {
		closing = '}'
	}
	_, _ = c.tokens.ReadToken() // The bracket that was peeked at.
	c.out = append(c.out, byte(kind))
	namesCredential := false
	for first := true; err == nil && c.tokens.PeekKind() != closing; first = false {
		if !first {
			c.out = append(c.out, ',')
		}
		switch share := (end - len(c.out)) / 2; {
		case share < leastRoom:
			err = c.skipRest(closing)
		case kind == '[':
			err = c.value(share)
		default:
			err = c.member(share, &namesCredential)
		}
	}
	if err == nil {
		_, err = c.tokens.ReadToken()
	}
	c.out = append(c.out, byte(closing))
	return err
}

// member also hides the value of a pair such as {"name": "X-Api-Key", "value": "…"}, for which it keeps namesCredential.
func (c *copier) member(room int, namesCredential *bool) error {
	quoted, err := c.scalar(room - len(":"))
	if err != nil {
		return err
	}
	c.out = append(c.out, ':')
	name := rawjson.Text(json.RawMessage(quoted))
	isSecret := c.secret[name] || isCredentialName(name) || name == "value" && *namesCredential
	switch kind := c.tokens.PeekKind(); {
	case isSecret && kind != 'n' && kind != 't' && kind != 'f':
		c.changed = true
		c.out = append(c.out, `"`+hiddenValue+`"`...)
		return c.tokens.SkipValue()
	case kind == '"' && (name == "name" || name == "key"):
		value, err := c.scalar(room)
		*namesCredential = *namesCredential || isCredentialName(rawjson.Text(json.RawMessage(value)))
		return err
	}
	return c.value(room)
}

// skipRest writes how many elements or members it passed over.
func (c *copier) skipRest(closing jsontext.Kind) error {
	c.changed = true
	count := 0
	for ; c.tokens.PeekKind() != closing; count++ {
		if err := c.tokens.SkipValue(); err != nil {
			return err
		}
	}
	if closing == '}' {
		c.out = fmt.Appendf(c.out, `"[cut]":"%d more"`, count/2)
	} else {
		c.out = fmt.Appendf(c.out, `"[cut: %d more]"`, count)
	}
	return nil
}
