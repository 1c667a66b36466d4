package catalog

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/usd"
)

const goodFile = `# A comment.
id: notes
description: >-
  Café notes.
price: {per_call_usd: 0.00075, per_result_usd: 0.000000238}
input_schema:
  required: [query]
  properties:
    query: {type: string}
    sort: {enum: [new, top]}
example_input: {query: tea}
http:
  url: https://api.example.com/notes
  items: .notes[]
`

func TestFilesAsPeopleSaveThem(t *testing.T) {
	windows := strings.ReplaceAll(goodFile, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	same(t, "encoding", err, nil)
	const asJSON = "{\n\t\"id\": \"notes\", \"description\": \"Caf\\u00e9 notes.\",\n\t\"price\": {\"per_call_usd\": " +
		"\"$0.00075\", \"per_result_usd\": 2.38e-7},\n" +
		"\t\"example_input\": {\"query\": \"tea\"}, \"http\": {\"url\": \"https:\\/\\/api.example.com\\/notes\"}\n}"
	for name, content := range map[string]string{
		"clean.yaml": goodFile, "bom-crlf.yml": "\uFEFF" + windows, "UTF16.YAML": utf16, "marked.yaml": "---\n" + goodFile + "...\n",
		"sub/folder.yaml": strings.TrimSpace(goodFile), "tabs.json": "\uFEFF" + asJSON,
	} {
		tool := find(t, open(t, Options{Dir: folder(t, name, content, ".#lock.yaml", "{", "README.md", "{")}), "notes")
		same(t, name, fmt.Sprint(tool.Description, tool.Price, string(tool.ExampleInput)),
			`Café notes.{0.00075 0.000000238}{"query":"tea"}`)
	}
}

func TestBrokenFileIsNamedWithItsLineAndCause(t *testing.T) {
	for _, example := range []struct{ old, new, says string }{
		{"id: notes", "id: runs", `:2: id: "runs" is reserved`},
		{"id: notes", "id: my notes", ":2: id:"},
		{"id: notes", "id: notes\nid: again", `:3: mapping key "id" already defined`},
		{"price:", "prize:", ":5: prize: there is no such field"},
		{"0.00075", "-1", ":5: price.per_call_usd: it cannot be negative"},
		{"0.00075", "null", ":5: price.per_call_usd: it is blank"},
		{"0.00075", "0,5", `:5: "5" has no colon`},
		{"Café", "Caf\xe9", ":4: the text is not UTF-8"},
		{"com/notes", "com/?k=$TOOLBOOTH_NOTES_KEY", ":13: http.url: \"$TOOLBOOTH_NOTES_KEY\" would be sent as it stands"},
		{"  items:", "  headers: {X-Key: '${ TOOLBOOTH_KEY }'}\n  items:", ":14: http.headers.X-Key: "},
		{"0.00075", "'0,5'", `:5: price.per_call_usd: "0,5" is not an amount`},
		{"0.00075", "0.0000000001", "more than 9 decimal places"},
		{"price:", "timeout: 30\nprice:", ":5: timeout: 30 is not a length of time"},
		{"price:", "max_results: {default: 50, limit: 10}\nprice:", ":5: max_results.default"},
		{"type: string", "type: text", ":9: input_schema.properties.query.type"},
		{"{type: string}", "{$ref: 'file:///tmp/schema.json'}", "load nothing from outside"},
		{"{query: tea}", "{query: 5}", ":11: example_input.query"},
		{"  items: .notes[]", "\titems: .notes[]", ":14:"},
		{".notes[]", ".notes[] |", ":14: http.items: it is not valid jq"},
		{"https://api", "api", ":13: http.url"},
		{"com/notes", "com/{topic}", ":13: http.url: {topic} is not a field"},
		{"com/notes", "com/?k=${HOME}", ":13: http.url: a tool file cannot read ${HOME}"},
		{"com/notes", "com/?k=${TOOLBOOTH_SECRET_KEY}", "cannot read ${TOOLBOOTH_SECRET_KEY}"},
		{"com/notes", "com/?k=${TOOLBOOTH_NEW_SECRET_KEY}", "cannot read ${TOOLBOOTH_NEW_SECRET_KEY}"},
		{"com/notes", "com/?k=${TOOLBOOTH_DIRECT_DATABASE_URL}", "cannot read ${TOOLBOOTH_DIRECT_DATABASE_URL}"},
		{"http:", "apify: {actor: a/b}\nhttp:", ":12: apify: a tool has one source"},
		{"http:", "---\nhttp:", "a second document"},
		{goodFile, "", ":1: the file is empty"},
		{goodFile, "- a list", ":1: it must be a mapping"},
		{"# A comment.", strings.Repeat("#", maxFileBytes), "1 MiB"},
	} {
		for _, lineEnd := range []string{"\n", "\r\n"} {
			dir := folder(t, "notes.yaml", strings.ReplaceAll(strings.Replace(goodFile, example.old, example.new, 1), "\n", lineEnd))
			_, err := New(Options{Dir: dir})
			if err == nil || !strings.HasPrefix(err.Error(), filepath.Join(dir, "notes.yaml")+":") ||
				!strings.Contains(err.Error(), example.says) {
				t.Errorf("with %.40q: got %v, want %s", example.new, err, example.says)
			}
		}
	}
}

func TestTwoFilesCannotShareAnID(t *testing.T) {
	_, err := New(Options{Dir: folder(t, "a.yaml", goodFile, "b.yaml", goodFile)})
	if err == nil || !strings.Contains(err.Error(), "b.yaml:2") || !strings.Contains(err.Error(), "a.yaml") {
		t.Errorf("got %v, want both files named", err)
	}
}

func TestReloadKeepsOverridesAndSurvivesABrokenFile(t *testing.T) {
	dir := folder(t, "notes.yaml", goodFile)
	c := open(t, Options{Dir: dir})
	c.SetOverrides(map[string]Override{"notes": {PerCall: new(usd.Must("2"))}})

	write(t, filepath.Join(dir, "more.yaml"), "id: [")
	if c.Reload() == nil {
		t.Error("a broken file was reloaded")
	}
	same(t, "after a failed reload", ids(c.All()), "notes")

	write(t, filepath.Join(dir, "more.yaml"), strings.Replace(goodFile, "id: notes", "id: more", 1))
	same(t, "reload", c.Reload(), nil)
	same(t, "found", ids(c.Search(t.Context(), Audience{}, "cafe", 0)), "more notes")
	same(t, "price", find(t, c, "notes").Price.Cost(1).String(), "2.000000238")

	same(t, "remove", os.Remove(filepath.Join(dir, "notes.yaml")), nil)
	same(t, "reload", c.Reload(), nil)
	same(t, "after removing one", ids(c.All()), "more")
}

func TestSwitchingOnAndOff(t *testing.T) {
	c := open(t, Options{Builtin: true})
	c.SetOverrides(map[string]Override{"hn-search": {Enabled: new(false)}, "geocode": {Enabled: new(true)},
		"x-search": {Enabled: new(true)}})
	same(t, "switched off", find(t, c, "hn-search").Off, "The operator switched it off, and can undo that with toolbooth tools enable.")
	same(t, "shipped off", find(t, c, "geocode").Off, "")
	same(t, "without its token", find(t, c, "x-search").Off, "Set TOOLBOOTH_APIFY_TOKEN.")
	if found := ids(c.Search(t.Context(), Audience{}, "hacker news search", 100)); strings.Contains(found, "hn-search") {
		t.Errorf("search finds a tool that is off: %s", found)
	}
}

func TestRefusedInputTeachesTheFields(t *testing.T) {
	c := open(t, Options{Dir: folder(t, "notes.yaml", goodFile)})
	tool := find(t, c, "notes")
	same(t, "good input", c.CheckInput(tool, []byte(`{"query":"x"}`)), nil)
	for input, says := range map[string]string{
		``: "missing property 'query'", `{"query":1}`: "query: got number, want string", `[]`: "must be a JSON object",
		`{"query":"x","n":1e999999}`: "digits",
	} {
		wantFault(t, c.CheckInput(tool, []byte(input)), fault.ValidationFailed, says,
			`query (string, required), sort ("new" or "top")`, `{"query":"tea"}`)
	}
}
