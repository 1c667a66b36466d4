package operations

import (
	"regexp"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

// defaultTools are those that a default key sees when every feature is on.
var defaultTools = []string{
	"balance_get", "browser_act", "browser_reply", "browser_run", "browser_status", "browser_takeover",
	"docs_fetch", "docs_search", "feedback_submit",
	"generate_image", "get_image", "get_run", "get_tool", "receipts_get", "run_script", "run_tool", "runs_cancel",
	"search_tools", "suggest_tools", "web_fetch", "web_search",
}

func TestTheToolList(t *testing.T) {
	t.Parallel()
	n := e2e.Start(t, e2e.NewUpstream(t).Everything(t))
	t.Run("is under 15,000 characters for a default key", func(t *testing.T) { checkDefaultTools(t, n) })
	t.Run("keeps the rules of every client", func(t *testing.T) { checkClientRules(t, n) })
}

func checkDefaultTools(t *testing.T, n *e2e.Node) {
	var names []string
	size := 0
	for name, tool := range n.Account(t, "0").Tools("/mcp") {
		names = append(names, name)
		size += utf8.RuneCountInString(tool.Get("{name,description,inputSchema}").Raw)
	}
	if slices.Sort(names); !slices.Equal(names, defaultTools) {
		t.Errorf("a default key sees %v", names)
	}
	if t.Logf("%d tools in %d characters", len(names), size); size >= 15_000 {
		t.Error("that is too many: shorten descriptions, or mark a tool Extra")
	}
}

// Cursor allows 60 characters with the server's name, and Claude Code cuts a text at 2 KB.
var toolName = regexp.MustCompile(`^[a-z][a-z_]{0,39}$`)

const maxText = 2000

func checkClientRules(t *testing.T, n *e2e.Node) {
	for _, caller := range []*e2e.Caller{n.Operator(t), n.Account(t, "0").Sibling(e2e.EveryScope)} {
		for name, tool := range caller.Tools(jsonEndpoint) {
			if description := tool.Get("description").Str; !toolName.MatchString(name) || description == "" || len(description) > maxText {
				t.Errorf("%s: its name or its description of %d bytes breaks a limit", name, len(description))
			}
			for _, side := range []string{"inputSchema", "outputSchema"} {
				if broken := breaches(tool.Get(side)); broken != nil {
					t.Errorf("%s's %s has %v", name, side, broken)
				}
			}
		}
	}
	instructions := n.As(t, "").RPC("/mcp", "initialize", `{"protocolVersion":"2025-11-25"}`).Text("result.instructions")
	if instructions == "" || len(instructions) > maxText {
		t.Errorf("the instructions are %d bytes", len(instructions))
	}
}

func TestEachRuleCatchesItsBreach(t *testing.T) {
	for source, want := range map[string]string{
		`{"type":"array","items":{}}`:                                                    "a root that is not an object",
		`{"type":"object","anyOf":[{}]}`:                                                 "anyOf at the root",
		`{"type":"object","properties":{"a":{"type":["string","null"]}}}`:                "a list of types at .a",
		`{"type":"object","properties":{"a":{"anyOf":[{"type":"array"}]}}}`:              "an array without items at .a",
		`{"type":"object","additionalProperties":{"type":"array","items":{"$ref":"#"}}}`: "$ref at []",
	} {
		if got := breaches(gjson.Parse(source)); !slices.Equal(got, []string{want}) {
			t.Errorf("%s has %v, want %s", source, got, want)
		}
	}
}

var combiners = []string{"oneOf", "anyOf", "allOf"}

// breaches names what Anthropic's and OpenAI's APIs, Gemini, VS Code or Codex would refuse.
func breaches(root gjson.Result) (broken []string) {
	if root.Get("type").Str != "object" {
		broken = append(broken, "a root that is not an object")
	}
	for _, keyword := range combiners {
		if root.Get(keyword).Exists() {
			broken = append(broken, keyword+" at the root")
		}
	}
	return append(broken, breachesWithin("", root)...)
}

func breachesWithin(path string, schema gjson.Result) (broken []string) {
	switch {
	case !schema.IsObject():
		return nil
	case schema.Get("type").IsArray():
		broken = append(broken, "a list of types at "+path)
	case schema.Get("type").Str == "array" && !schema.Get("items").IsObject():
		broken = append(broken, "an array without items at "+path)
	case schema.Get("$ref").Exists():
		broken = append(broken, "$ref at "+path)
	}
	for name, property := range schema.Get("properties").Map() {
		broken = append(broken, breachesWithin(path+"."+name, property)...)
	}
	for _, keyword := range combiners {
		for _, choice := range schema.Get(keyword).Array() {
			broken = append(broken, breachesWithin(path, choice)...)
		}
	}
	return slices.Concat(broken, breachesWithin(path+"[]", schema.Get("items")), breachesWithin(path, schema.Get("additionalProperties")))
}
