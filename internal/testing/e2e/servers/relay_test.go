package servers_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func exactBytesScenarios() scenarios {
	each := scenarios{}
	for _, upstreamRevision := range revisions {
		for _, kind := range []struct{ stateful, streams bool }{{false, false}, {false, true}, {true, false}, {true, true}} {
			if kind.stateful && upstreamRevision == modern {
				continue
			}
			each[fmt.Sprintf("%s %+v", upstreamRevision, kind)] = func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
				s := registerPriced(t, node, owner, startOddUpstream(t, upstreamRevision, kind.stateful, kind.streams))
				owner.Get(s.path()).Want(200, "revision", upstreamRevision, "tools.0.definition", oddTool)
				for _, revision := range revisions {
					s.ask(owner, revision, "tools/list", "").Want(200, "result.tools", "["+oddTool+"]")
					got := s.ask(owner, revision, "tools/call", `"name":"odd/tool.v2","arguments":`+oddArguments).Want(200)
					want := strings.TrimSuffix(fmt.Sprintf(oddResult, oddArguments), "}}") +
						`,"toolbooth/run_id":"` + got.Text(runID) + `","toolbooth/charge_usd":0.01`
					if revision == modern {
						want = strings.Replace(want, `"_meta"`, `"resultType":"complete","_meta"`, 1) +
							`,"io.modelcontextprotocol/serverInfo":` + got.Text(`result._meta.io\.modelcontextprotocol/serverInfo`)
					}
					got.Want(200, "result", want+"}}")
				}
				owner.Patch(s.path()+"/tools/odd%2Ftool.v2", `{"enabled":false}`).Want(200, "enabled", "false")
				owner.WantSpent("0.04")
			}
		}
	}
	return each
}

func connectDirectly(t *testing.T, url string) *mcp.ClientSession {
	client := mcp.NewClient(&mcp.Implementation{Name: "direct", Version: "1"}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	session, err := client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: url, DisableStandaloneSSE: true}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return session
}

// server-everything stamps the resources that it makes.
var timeOfDay = regexp.MustCompile(`\d+:\d\d:\d\d.{1,3}[AP]M`)

// transcript is the tool list and the result of each call, without what names the hop.
func transcript(t *testing.T, session *mcp.ClientSession, calls [][2]string) (lines []string) {
	for tool, err := range session.Tools(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, e2e.JSON(tool))
	}
	for _, call := range calls {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: call[0], Arguments: json.RawMessage(call[1])})
		if err != nil {
			lines = append(lines, "refused: "+err.Error())
			continue
		}
		maps.DeleteFunc(result.Meta, func(name string, _ any) bool {
			return strings.HasPrefix(name, "toolbooth/") || name == "io.modelcontextprotocol/serverInfo"
		})
		line := e2e.JSON([]any{result.Content, result.StructuredContent, result.IsError, len(result.Meta)})
		lines = append(lines, timeOfDay.ReplaceAllString(line, "TIME"))
	}
	return lines
}

func wantSameAsDirect(t *testing.T, agent *e2e.Agent, url string, calls [][2]string) {
	t.Helper()
	direct, relayed := transcript(t, connectDirectly(t, url), calls), transcript(t, agent.ClientSession, calls)
	if len(direct) <= len(calls) || !slices.Equal(direct, relayed) {
		t.Fatalf("directly:\n%.300s\nthrough Toolbooth:\n%.300s", direct, relayed)
	}
}

func realServerScenarios() scenarios {
	each := scenarios{
		"server-everything": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			addr := testenv.FreeAddr(t)
			url, kill := "http://"+addr+"/mcp", startEverything(t, addr)
			agent := owner.MCP(registerPriced(t, node, owner, url).endpoint())
			wantSameAsDirect(t, agent, url, [][2]string{
				{"echo", `{"message":"naïve <b> & 😀"}`}, {"get-sum", `{"a":2,"b":40}`}, {"get-tiny-image", `{}`},
				{"get-annotated-message", `{"messageType":"error","includeImage":true}`}, {"get-resource-links", `{"count":3}`},
				{"get-resource-reference", `{"resourceType":"Text","resourceId":1}`}, {"get-structured-content", `{"location":"Chicago"}`},
				{"trigger-long-running-operation", `{"duration":0.1,"steps":2}`}, {"get-sum", `{"a":"two"}`},
			})
			owner.WantSpent("0.08")

			kill()
			agent.Call("echo", `{"message":"down"}`).WantError("UPSTREAM_FAILED")
			startEverything(t, addr)
			agent.Call("echo", `{"message":"back"}`).Want("Echo: back")
			owner.WantSpent("0.09")
		},
	}
	for name, options := range map[string]mcp.StreamableHTTPOptions{
		"stateless JSON": {Stateless: true, JSONResponse: true}, "stateless SSE": {Stateless: true},
		"stateful JSON": {JSONResponse: true}, "stateful SSE": {},
	} {
		each["Go SDK "+name] = func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			upstream := newSDKUpstream(t, options).start()
			s := registerPriced(t, node, owner, upstream.url())
			agent := owner.MCP(s.endpoint())
			wantCount(t, "instructions", agent.InitializeResult().Instructions, "Start with echo.")
			wantSameAsDirect(t, agent, upstream.url(), [][2]string{{"echo", `{"id":9007199254740993}`}, {"fail", `{}`}})

			before := upstream.connections.Load()
			for range 20 {
				s.wantEcho(owner)
			}
			// A stream that ends late on a busy machine costs its connection.
			if opened := upstream.connections.Load() - before; opened > 10 {
				t.Errorf("20 calls in a row opened %d connections", opened)
			}

			upstream.stop()
			wantFailure(t, s.call(owner, "echo", `{}`), "UPSTREAM_FAILED")
			upstream.start()
			calls := upstream.calls.Load()
			s.wantEcho(owner)
			wantCount(t, "calls after the restart", upstream.calls.Load()-calls, 1)
			owner.WantSpent("0.22")
		}
	}
	return each
}

func upstreamSessionScenarios() scenarios {
	return scenarios{
		"a key keeps its own": func(t *testing.T, _ *e2e.Node, owner *e2e.Caller) {
			s := register(owner, newSDKUpstream(t, mcp.StreamableHTTPOptions{}).start().url())
			sessionOf := func(caller *e2e.Caller) string {
				return s.call(caller, "session", `{}`).Want(200, "result.isError", "").Text(firstText)
			}
			first, other := sessionOf(owner), sessionOf(owner.Child(`{}`))
			owner.Patch(s.path(), `{"timeout_seconds":100}`).Want(200)
			if again := sessionOf(owner); first == "" || first == other || first != again {
				t.Fatalf("one key had sessions %q and %q, and another %q", first, again, other)
			}
		},
		"the server becomes stateful and stateless again": func(t *testing.T, _ *e2e.Node, owner *e2e.Caller) {
			upstream := startSDKUpstream(t)
			s := register(owner, upstream.url())
			for i, stateless := range []bool{true, false, true} {
				upstream.stop()
				upstream.options.Stateless = stateless
				upstream.start()
				s.wantEcho(owner)
				wantCount(t, "calls", int(upstream.calls.Load()), i+1)
			}
		},
	}
}
