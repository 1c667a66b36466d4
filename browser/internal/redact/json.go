package redact

import (
	"bytes"
	"encoding/json"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbooth/toolbooth/internal/rawjson"
)

// HideJSON hides secrets in every name and value of a document, and keeps its order and its numbers
// as written. A number that is a secret becomes a string. What is not JSON becomes nil.
func (s *Set) HideJSON(document json.RawMessage) json.RawMessage {
	var hidden bytes.Buffer
	decoder := jsontext.NewDecoder(bytes.NewReader(document), rawjson.Lenient)
	encoder := jsontext.NewEncoder(&hidden, rawjson.Lenient)
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil
		}
		if kind := token.Kind(); kind == '"' || kind == '0' {
			if text := s.Hide(token.String()); text != token.String() {
				token = jsontext.String(text)
			}
		}
		if encoder.WriteToken(token) != nil {
			return nil
		}
		if decoder.StackDepth() == 0 {
			return bytes.TrimSpace(hidden.Bytes())
		}
	}
}
