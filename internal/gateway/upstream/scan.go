package upstream

import (
	"encoding/json"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbooth/toolbooth/internal/rawjson"
)

// member is the first with that name, or nil.
func member(object []byte, name string) json.RawMessage {
	for each, value := range rawjson.EachMember(object) {
		if each == name {
			return value
		}
	}
	return nil
}

// stringOf is empty for anything but a string.
func stringOf(value json.RawMessage) string {
	if jsontext.Value(value).Kind() != '"' {
		return ""
	}
	return rawjson.Text(value)
}

func hasMembers(object json.RawMessage) bool {
	for range rawjson.EachMember(object) {
		return true
	}
	return false
}
