package servers_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func toolsetScenarios() scenarios {
	const set = "/mcp/sets/desk"
	return scenarios{
		"a toolset has what its patterns match and the key may use": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			register(owner, newWholeUpstream().serve(t, modern))
			owner.Post("/v1/servers", `{"name":"other","url":%q}`, startSDKUpstream(t).url()).Want(201)
			id := owner.Post("/v1/toolsets", `{"name":"desk","tools":["up.p*","other.echo","web_fetch"]}`).
				Want(201, "endpoint", node.URL+set).Text("id")
			l := listen(owner, legacy, set)
			wantCount(t, "tools", strings.Join(l.ToolNames(), " "), "up_picture other_echo web_fetch")
			wantCount(t, "tools", strings.Join(owner.Child(`{"tools":["other.*"]}`).MCP(set).ToolNames(), " "), "other_echo")
			owner.RPC(set, "tools/call", `{"name":"run_tool","arguments":{"tool":"up.ask"}}`).Want(200, "error.code", "-32602")
			node.Account(t, "1").RPC(set, "tools/list", `{}`).WantError(404, "NOT_FOUND")
			node.As(t, "").RPC(set, "tools/list", `{}`).WantError(401, "UNAUTHENTICATED")
			snippet, err := node.CLI(owner.Key, "connect", "cursor", "--toolset", "desk")
			if err != nil || !strings.Contains(snippet, node.URL+set) {
				t.Errorf("got %s, %v", snippet, err)
			}
			owner.Patch("/v1/toolsets/"+id, `{"tools":["up.ask"]}`).Want(200)
			testenv.Eventually(t, "the client hears of the change", func() bool { return l.hasHeard("tools") })
			owner.Delete("/v1/toolsets/desk").Want(200)
			owner.RPC(set, "tools/list", `{}`).WantError(404, "NOT_FOUND")
		},
		"blocks, annotations, schemas and pages arrive as they are": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			s := registerPriced(t, node, owner, newWholeUpstream().serve(t, legacy))
			const picture = `{"type":"image","mimeType":"image/png","data":"cG5n"}`
			direct := s.list(owner).Get(`result.tools.#(name=="picture")`)
			chosen := owner.Do("POST", "/mcp?tools=up.picture", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, "Mcp-Protocol-Version",
				legacy)
			for _, field := range []string{"annotations", "outputSchema", "_meta"} {
				chosen.Want(200, "result.tools.0."+field, direct.Get(field).Raw)
			}
			owner.RPC("/mcp?tools=up.*", "tools/call", `{"name":"up_picture"}`).
				Want(200, "result.content", "["+picture+"]", "result.structuredContent", `{"width":1}`, charge, "0.01")
			owner.RPC("/mcp", "tools/call", `{"name":"run_tool","arguments":{"tool":"up.picture","input":{}}}`).
				Want(200, "result.content.0", picture, "result.structuredContent", `{"width":1}`)
			page := must(owner.MCP("/mcp?tools=up.*").ReadResource(t.Context(), &mcp.ReadResourceParams{URI: pageURI}))(t)
			wantCount(t, "the page", page.Contents[0].Text, "milk")
			owner.RPC("/mcp?tools=up.*", "resources/read", `{"uri":"`+noteURI+`"}`).Want(200, "error.code", "-32602")
			owner.WantSpent("0.02")
		},
		"long text is paged once, by a hint that works": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			registerPriced(t, node, owner, newWholeUpstream().serve(t, modern))
			const line, times = "a \"line\" 😀\n", 9000
			agent := owner.MCP("/mcp")
			hint := regexp.MustCompile(`get_run\(run_id=("\w+"), text_offset=(\d+)\)`)
			page := agent.Call("run_tool", `{"tool":"up.repeat","input":{"text":%s,"times":%d}}`, e2e.JSON(line), times).Want("More")
			var whole string
			for {
				whole += page.Content[0].(*mcp.TextContent).Text
				next := hint.FindStringSubmatch(page.Text)
				if next == nil {
					break
				}
				page = agent.Call("get_run", `{"run_id":%s,"text_offset":%s}`, next[1], next[2]).Want()
			}
			if whole != strings.Repeat(line, times) {
				t.Errorf("the pages have %d bytes, want %d", len(whole), len(line)*times)
			}
			owner.WantSpent("0.01")
		},
		"the instructions name what this key reaches": func(t *testing.T, _ *e2e.Node, owner *e2e.Caller) {
			for _, name := range []string{"ledgers", "wiki"} {
				owner.Post("/v1/servers", `{"name":%q,"url":%q}`, name, startSDKUpstream(t).url()).Want(201)
			}
			e2e.WantPhrases(t, owner.MCP("/mcp").InitializeResult().Instructions, "ledgers", "wiki")
			said := owner.Child(`{"tools":["wiki.*"]}`).MCP("/mcp").InitializeResult().Instructions
			unreached := []string{"ledgers", "web_search", "browser_run", "generate_image"}
			if !strings.Contains(said, "wiki") ||
				slices.ContainsFunc(unreached, func(name string) bool { return strings.Contains(said, name) }) {
				t.Error(said)
			}
		},
		"commands take a server's name": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			s := register(owner, startSDKUpstream(t).url())
			for _, command := range []string{"servers show up", "servers sync up", "keys create bound --server up",
				"connect cursor --server up"} {
				printed, err := node.CLI(owner.Key, append(strings.Fields(command), "--json")...)
				if err != nil || !strings.Contains(printed, string(s)) {
					t.Errorf("%s: %s, %v", command, printed, err)
				}
			}
		},
	}
}
