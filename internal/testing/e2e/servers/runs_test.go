package servers_test

import (
	"strings"
	"testing"
	"time"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

// occupy fills the account's one slot until the returned function is called.
func occupy(t *testing.T, node *e2e.Node, owner *e2e.Caller) (release func()) {
	node.Operator(t).Patch("/v1/accounts/"+owner.AccountID, `{"max_concurrent_runs":1}`).Want(200)
	upstream := startSDKUpstream(t)
	s := register(owner, upstream.url(), `"name":"busy"`, `"timeout_seconds":300`)
	reply := e2e.InBackground(func() e2e.Reply { return s.call(owner, "wait", `{}`) })
	<-upstream.started
	return func() {
		close(upstream.release)
		reply().Want(200, firstText, "released")
	}
}

func awaitRun(t *testing.T, owner *e2e.Caller, status string) (run e2e.Reply) {
	t.Helper()
	testenv.Eventually(t, "a run is "+status, func() bool {
		run = owner.Get("/v1/tools/runs?status=" + status).Want(200)
		return run.Get("data.#").Int() == 1
	})
	return run
}

func runScenarios() scenarios {
	return scenarios{
		"free until priced, and always in the log": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			operator, s := node.Operator(t), register(owner, startSDKUpstream(t).url())
			free := s.wantEcho(owner).Want(200, charge, "0")
			owner.Get("/v1/tools/runs/"+free.Text(runID)).
				Want(200, "tool", "up.echo", "status", "succeeded", "items.0.structuredContent", `{"n":1}`)

			owner.Patch(s.path(), `{"price":{"per_call_usd":0}}`).WantError(403, "FORBIDDEN", "operator")
			operator.Patch(s.path(), `{"price":{"per_call_usd":-1}}`).WantError(400, "VALIDATION_FAILED", "negative")
			operator.Patch(s.path(), `{"price":{"per_call_usd":"0.001","per_result_usd":0.000000001}}`).Want(200)
			s.wantEcho(owner).Want(200, charge, "0.001000001")
			operator.Patch(s.path()+"/tools/echo", `{"price":{"per_call_usd":0.2}}`).Want(200, "price.per_call_usd", "0.2")
			s.wantEcho(owner).Want(200, charge, "0.2")
			owner.Patch(s.path()+"/tools/echo", `{"price":null}`).WantError(403, "FORBIDDEN", "operator")
			operator.Patch(s.path()+"/tools/echo", `{"price":null}`).Want(200, "price.per_call_usd", "0.001")
			owner.Delete(s.path()).Want(200)
			s.list(owner).WantError(404, "NOT_FOUND")
			owner.Get("/v1/tools/runs?tool=up.echo").Want(200, "data.#", "3")
			owner.WantSpent("0.201000001")
		},
		"an isError result costs nothing": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			s := registerPriced(t, node, owner, startSDKUpstream(t).url())
			failed := s.call(owner, "fail", `{}`).
				Want(200, "result.isError", "true", firstText, "out of <paper>", "result.structuredContent", `{"tray":9007199254740993}`,
					charge, "0")
			owner.Get("/v1/tools/runs/"+failed.Text(runID)).Want(200, "status", "failed", "error.code", "UPSTREAM_FAILED")
			owner.WantSpent("0")
		},
		"large arguments and results": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			s := registerPriced(t, node, owner, startSDKUpstream(t).url())
			large := `{"text":"` + strings.Repeat("é", 300_000) + `"}`
			s.call(owner, "echo", large).Want(200, "result.structuredContent", large, charge, "0.01")
			owner.WantSpent("0.01")
		},
		"a spent limit never reaches the server": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			upstream := startSDKUpstream(t)
			s := registerPriced(t, node, owner, upstream.url())
			capped := owner.Child(`{"server_id":%q,"spend_limit_usd":0.015}`, s)
			s.wantEcho(capped)
			wantFailure(t, s.call(capped, "echo", `{}`), "SPEND_LIMIT_EXCEEDED")
			wantFailure(t, s.call(owner.Child(`{"max_run_usd":0.009}`), "echo", `{}`), "MAX_COST_EXCEEDED")
			wantCount(t, "calls", upstream.calls.Load(), 1)
			owner.WantSpent("0.01")
		},
		"the time-out": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			s := registerPriced(t, node, owner, startSDKUpstream(t).url(), `"timeout_seconds":1`)
			wantFailure(t, s.call(owner, "wait", `{}`).Want(200, charge, "0"), "UPSTREAM_FAILED", "timed out after 1s")
			owner.WantSpent("0")
		},
		"a server that dies mid-call is not called again": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			upstream := startSDKUpstream(t)
			s := registerPriced(t, node, owner, upstream.url())
			reply := e2e.InBackground(func() e2e.Reply { return s.call(owner, "wait", `{}`) })
			<-upstream.started
			upstream.running.CloseClientConnections()
			wantFailure(t, reply(), "UPSTREAM_FAILED", "may have run")
			wantCount(t, "calls", upstream.calls.Load(), 1)
			owner.WantSpent("0")
		},
		"a cancelled call": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			upstream := startSDKUpstream(t)
			s := registerPriced(t, node, owner, upstream.url())
			reply := e2e.InBackground(func() e2e.Reply { return s.call(owner, "wait", `{}`) })
			<-upstream.started
			owner.Post("/v1/tools/runs/"+awaitRun(t, owner, "running").Text("data.0.id")+"/cancel", "").Want(200)
			wantFailure(t, reply(), "UPSTREAM_FAILED", "cancelled")
			owner.WantSpent("0")
		},
		"a call in line runs in its turn": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			s := registerPriced(t, node, owner, startSDKUpstream(t).url())
			release := occupy(t, node, owner)
			reply := e2e.InBackground(func() e2e.Reply { return s.call(owner, "echo", `{"z":9007199254740993,"a":1.10}`) })
			awaitRun(t, owner, "queued")
			release()
			reply().Want(200, firstText, `{"z":9007199254740993,"a":1.10}`, charge, "0.01")
			owner.WantSpent("0.01")
		},
		"a call still in line at the time-out is withdrawn": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			upstream := startSDKUpstream(t)
			s := registerPriced(t, node, owner, upstream.url(), `"timeout_seconds":1`)
			release := occupy(t, node, owner)
			withdrawn := s.call(owner, "echo", `{}`).Want(200, charge, "0")
			wantFailure(t, withdrawn, "UNAVAILABLE", "in line", "Nothing ran")
			release()
			owner.Get("/v1/tools/runs/"+withdrawn.Text(runID)).Want(200, "status", "failed")
			owner.WantSpent("0")
			wantCount(t, "calls", upstream.calls.Load(), 0)
		},
		"time in line counts against the time-out": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			s := registerPriced(t, node, owner, startSDKUpstream(t).url(), `"timeout_seconds":5`)
			release := occupy(t, node, owner)
			reply := e2e.InBackground(func() e2e.Reply { return s.call(owner, "wait", `{}`) })
			awaitRun(t, owner, "queued")
			time.Sleep(time.Second)
			release()
			wantFailure(t, reply().Want(200, charge, "0"), "UPSTREAM_FAILED", "part of it spent in line")
			owner.WantSpent("0")
		},
		"a call in line is withdrawn when its client leaves": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			upstream := startSDKUpstream(t)
			s := registerPriced(t, node, owner, upstream.url(), `"timeout_seconds":300`)
			release := occupy(t, node, owner)
			hangUp := s.callAndLeave(t, node, owner, "echo")
			awaitRun(t, owner, "queued")
			hangUp()
			e2e.WantPhrases(t, awaitRun(t, owner, "failed").Text("data.0.error.message"), "hung up")
			release()
			owner.WantSpent("0")
			wantCount(t, "calls", upstream.calls.Load(), 0)
		},
		"a started call is finished when its client leaves": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			upstream := startSDKUpstream(t)
			hangUp := registerPriced(t, node, owner, upstream.url()).callAndLeave(t, node, owner, "wait")
			<-upstream.started
			hangUp()
			close(upstream.release)
			owner.WantSpent("0.01")
		},
		"a tool switched off while its call waits": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			s := registerPriced(t, node, owner, startSDKUpstream(t).url())
			release := occupy(t, node, owner)
			reply := e2e.InBackground(func() e2e.Reply { return s.call(owner, "echo", `{}`) })
			awaitRun(t, owner, "queued")
			owner.Patch(s.path()+"/tools/echo", `{"enabled":false}`).Want(200)
			release()
			wantFailure(t, reply(), "NOT_FOUND", "switched off")
			owner.WantSpent("0")
		},
		"a call that is approved in time": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			s, asker := registerPriced(t, node, owner, startSDKUpstream(t).url()), owner.Child(`{"approve_above_usd":0}`)
			reply := e2e.InBackground(func() e2e.Reply { return s.call(asker, "echo", `{}`) })
			owner.Post("/v1/approvals/"+awaitRun(t, owner, "waiting").Text("data.0.id")+"/approve", "").Want(200)
			reply().Want(200, firstText, "{}", charge, "0.01")
			asker.WantSpent("0.01")
		},
		"a call that nobody approves": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			s := registerPriced(t, node, owner, startSDKUpstream(t).url(), `"timeout_seconds":1`)
			wantFailure(t, s.call(owner.Child(`{"approve_above_usd":0}`), "echo", `{}`), "FORBIDDEN", "nobody approved")
			owner.WantSpent("0")
		},
		"in its owner's catalog alone": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			registerPriced(t, node, owner, startSDKUpstream(t).url())
			agent := owner.MCP("/mcp")
			wantCount(t, "the best match", agent.Call("search_tools", `{"query":"parrot"}`).Want().Get("data.0.id").Str, "up.echo")
			agent.Call("get_tool", `{"tool":"up.echo"}`).Want(`"per_call_usd":0.01`)
			agent.Call("run_tool", `{"tool":"up.echo","input":{"id":9007199254740993}}`).Want("charged $0.01", "9007199254740993")
			agent.Call("run_tool", `{"tool":"up.fail","input":{}}`).WantError("UPSTREAM_FAILED", "out of <paper>")
			stranger := node.Account(t, "1")
			for _, other := range []*e2e.Caller{stranger, node.As(t, "")} {
				other.Post("/v1/tools/discover", `{"query":"parrot"}`).Want(200, `data.#(id%"up.*")#`, "[]")
				other.Get("/v1/tools/up.echo").WantError(404, "NOT_FOUND")
			}
			stranger.Post("/v1/tools/up.echo/run", `{"input":{}}`).WantError(404, "NOT_FOUND")
			owner.WantSpent("0.01")
		},
	}
}

func TestACallIsNotRepeatedWhenItsNodeDies(t *testing.T) {
	t.Parallel()
	node, upstream := startNode(t, "TOOLBOOTH_LEASE=3s"), startSDKUpstream(t)
	owner := node.Account(t, "1").Sibling(`{` + ownerScope + `}`)
	s := registerPriced(t, node, owner, upstream.url())
	defer s.callAndLeave(t, node, owner, "wait")()
	<-upstream.started
	node.Kill()
	node.Start()
	awaitRun(t, owner, "failed").Want(200, "data.0.charge_usd", "0")
	wantCount(t, "calls", upstream.calls.Load(), 1)
	s.wantEcho(owner)
	owner.WantSpent("0.01")
}
