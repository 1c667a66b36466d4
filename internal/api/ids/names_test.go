package ids

import (
	"strings"
	"testing"
)

func TestNames(t *testing.T) {
	type accepted struct{ name, toolID, secretName bool }
	for text, want := range map[string]accepted{
		"a":                     {true, true, true},
		"9_Lives-x":             {true, true, true},
		"github.token":          {secretName: true},
		strings.Repeat("a", 40): {true, true, true},
		strings.Repeat("a", 41): {toolID: true, secretName: true},
		strings.Repeat("a", 64): {toolID: true, secretName: true},
		strings.Repeat("a", 65): {},
		"":                      {},
		"-a":                    {},
		"a b":                   {},
		"a\n":                   {},
		"é":                     {},
	} {
		if got := (accepted{IsName(text), IsToolID(text), IsSecretName(text)}); got != want {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
}
