package servers_test

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

// listener is a client that answers questions, and notes what else it is told.
type listener struct {
	*e2e.Agent
	heard sync.Map
}

func listen(caller *e2e.Caller, revision, path string) *listener {
	l := &listener{}
	l.Agent = caller.MCPIn(revision, path, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"word": "yes"}}, nil
		},
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) {
			l.heard.Store(e2e.JSON(r.Params.ProgressToken)+" "+r.Params.Message, true)
		},
		ResourceUpdatedHandler:   func(_ context.Context, r *mcp.ResourceUpdatedNotificationRequest) { l.heard.Store(r.Params.URI, true) },
		PromptListChangedHandler: func(context.Context, *mcp.PromptListChangedRequest) { l.heard.Store("prompts", true) },
		ToolListChangedHandler:   func(context.Context, *mcp.ToolListChangedRequest) { l.heard.Store("tools", true) },
	})
	return l
}

func (l *listener) hasHeard(what string) bool {
	_, heard := l.heard.Load(what)
	return heard
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func protocolScenarios() scenarios {
	each := scenarios{}
	for _, client := range []string{"2025-06-18", legacy, modern} {
		for _, kind := range []string{"sse", legacy, modern} {
			each[client+" to "+kind] = func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
				upstream := newWholeUpstream()
				// With a shorter time-out, that would cancel the work too.
				s := registerPriced(t, node, owner, upstream.serve(t, kind), `"timeout_seconds":300`)
				l := listen(owner, client, s.endpoint())
				checkRequests(t, l)
				owner.WantSpent("0.03")
				owner.Get("/v1/tools/runs").Want(200, "data.#.tool", `["up.work","up.meta","up.ask","up.prompts/get","up.resources/read"]`)
				checkCancelling(t, l, upstream)
				owner.WantSpent("0.03")
				checkChanges(t, l, owner, s)
			}
		}
	}
	return each
}

func checkRequests(t *testing.T, l *listener) {
	ctx := t.Context()
	e2e.WantPhrases(t, e2e.JSON(must(l.ListResources(ctx, nil))(t)), noteURI, pageURI)
	e2e.WantPhrases(t, e2e.JSON(must(l.ReadResource(ctx, &mcp.ReadResourceParams{URI: noteURI}))(t)), "milk")
	e2e.WantPhrases(t, e2e.JSON(must(l.GetPrompt(ctx, &mcp.GetPromptParams{Name: "plan"}))(t)), "Plan.")
	l.Call("ask", `{}`).Want("heard yes.yes.")
	traced := must(l.CallTool(ctx, &mcp.CallToolParams{Name: "meta", Meta: mcp.Meta{"vendor/trace": "t-1"}}))(t)
	e2e.WantPhrases(t, e2e.JSON(traced.Content), "t-1")
	must(l.CallTool(ctx, &mcp.CallToolParams{Name: "work", Meta: mcp.Meta{"progressToken": 7}}))(t)
	testenv.Eventually(t, "progress arrives", func() bool { return l.hasHeard("7 halfway") })
}

func checkCancelling(t *testing.T, l *listener, upstream *wholeUpstream) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		_, _ = l.CallTool(ctx, &mcp.CallToolParams{Name: "work", Arguments: json.RawMessage(`{"seconds":600}`)})
	}()
	testenv.Eventually(t, "the work begins", func() bool { return upstream.waiting.Load() == 2 })
	cancel()
	testenv.Eventually(t, "the server hears of the cancellation", func() bool { return upstream.cancelled.Load() == 1 })
}

func checkChanges(t *testing.T, l *listener, owner *e2e.Caller, s server) {
	if err := l.Subscribe(t.Context(), &mcp.SubscribeParams{URI: noteURI}); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "the server's changes arrive", func() bool {
		l.Call("touch", `{}`).Want()
		return l.hasHeard(noteURI) && l.hasHeard("prompts")
	})
	owner.Patch(s.path()+"/tools/touch", `{"enabled":false}`).Want(200)
	testenv.Eventually(t, "the owner's change arrives", func() bool { return l.hasHeard("tools") })
}

func policyScenarios() scenarios {
	const read = `"uri":"` + noteURI + `"`
	return scenarios{
		"allow": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			s := registerPriced(t, node, owner, newWholeUpstream().serve(t, modern), `"allow":["prompts"]`)
			s.ask(owner, legacy, "prompts/list", "").Want(200, "result.prompts.0.name", "plan")
			s.ask(owner, legacy, "resources/read", read).Want(200, "error.code", "-32601")
			if answer := listen(owner, modern, s.endpoint()).Call("ask", `{}`); !answer.IsError {
				t.Errorf("the question was put: %s", answer.Text)
			}
			owner.WantSpent("0")
		},
		"a key's tools list": func(t *testing.T, _ *e2e.Node, owner *e2e.Caller) {
			s := register(owner, newWholeUpstream().serve(t, modern))
			for _, tools := range []string{`["up.ask"]`, `["up.res*"]`} {
				s.ask(owner.Child(`{"tools":%s}`, tools), legacy, "resources/read", read).Want(200, "error.code", "-32601")
			}
			s.ask(owner.Child(`{"tools":["up.*"]}`), legacy, "resources/read", read).
				Want(200, "result.contents.0.text", "milk", charge, "0")
		},
		"a price for reading": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			s := register(owner, newWholeUpstream().serve(t, legacy))
			node.Operator(t).Patch(s.path(), `{"read_price_usd":0.002}`).Want(200)
			s.ask(owner, legacy, "resources/read", read).Want(200, charge, "0.002")
			if missing := s.ask(owner, legacy, "resources/read", `"uri":"file:///other"`); !missing.Get("error.code").Exists() {
				t.Error(missing.Body)
			}
			poor := owner.Sibling(`{"spend_limit_usd":0}`)
			s.ask(poor, legacy, "resources/read", read).Want(200, "error.data.code", "SPEND_LIMIT_EXCEEDED")
			owner.WantSpent("0.002")
		},
		"a client that cannot be asked": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			s := registerPriced(t, node, owner, newWholeUpstream().serve(t, modern))
			text := s.call(owner, "ask", `{}`).Want(200, "result.isError", "true").Text(firstText)
			if !strings.Contains(text, "elicitation") {
				t.Error(text)
			}
			owner.WantSpent("0")
		},
	}
}
