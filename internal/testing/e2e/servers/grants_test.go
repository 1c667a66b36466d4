package servers_test

import (
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func runEcho(key *e2e.Caller, server string) e2e.Reply {
	return key.Post("/v1/tools/"+server+".echo/run", `{"input":{}}`)
}

func grantScenarios() scenarios {
	return scenarios{
		"a secret that takes a deleted one's name": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			upstream, _ := startLockedUpstream(t, "the-password")
			adaID := addMember(owner, "ada", "member")
			ada := memberKey(owner, adaID)
			saveSecret(ada, "token", "the-password", upstream.url())
			granted := owner.Sibling(`{"member_id":%q,"secrets":["token"],`+ownerScope+`}`, adaID)
			child := ada.Child(`{"secrets":["token"],` + ownerScope + `}`)
			s := register(granted, upstream.url(), tokenAuth)
			ada.Delete("/v1/secrets/token").Want(200)

			saveSecret(owner, "token", "the-password", upstream.url())
			for _, key := range []*e2e.Caller{ada, granted, child} {
				tryRegister(key, upstream.url(), tokenAuth, `"name":"second"`).WantError(403, "FORBIDDEN", "may not use the secret")
				node.Operator(t).Get("/v1/keys/"+key.KeyID).Want(200, "secrets", "[]")
			}
			node.Operator(t).Patch(s.path(), `{"url":%q}`, upstream.url()+"/").WantError(409, "CONFLICT", "another has its name")
			wantFailure(t, s.call(granted, "echo", `{}`), "UPSTREAM_FAILED", "deleted from the vault")
		},
		"a renamed or deleted server": func(t *testing.T, _ *e2e.Node, owner *e2e.Caller) {
			url := startSDKUpstream(t).url()
			first := register(owner, url)
			narrow := owner.Child(`{"scopes":["tools","keys"],"tools":["up.echo"]}`)
			child := narrow.Child(`{}`)
			owner.Patch(first.path(), `{"name":"moved"}`).Want(200)
			second := register(owner, url)
			owner.Get("/v1/keys/"+narrow.KeyID).Want(200, "tools", `["moved.echo"]`)
			for _, key := range []*e2e.Caller{narrow, child} {
				runEcho(key, "moved").Want(200)
				runEcho(key, "up").WantError(403, "FORBIDDEN")
			}

			owner.Delete(first.path()).Want(200)
			owner.Patch(second.path(), `{"name":"moved"}`).Want(200)
			shown := owner.Get("/v1/keys/"+narrow.KeyID).Want(200, "tools", `["(none)"]`)
			owner.Patch("/v1/keys/"+narrow.KeyID, `{"tools":%s}`, shown.Text("tools")).Want(200)
			for _, key := range []*e2e.Caller{narrow, child} {
				runEcho(key, "moved").WantError(403, "FORBIDDEN")
				second.list(key).Want(200, toolNames, "[]")
			}
			owner.Patch("/v1/keys/"+narrow.KeyID, `{"tools":["(none)","moved.echo"]}`).Want(200, "tools", `["moved.echo"]`)
			runEcho(child, "moved").Want(200)
		},
		"names of what does not exist yet": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			made := node.Operator(t).Post("/v1/keys?account_id="+owner.AccountID, `{"tools":["up.echo"],"secrets":["a"],"profiles":["b"]}`)
			made.Want(201, "tools", `["(none)"]`, "secrets", "[]", "profiles", "[]")
			e2e.WantPhrases(t, made.Text("note"), `tools names "up.echo"`, `secrets names "a"`, `profiles names "b"`, "may use no tool")
			register(owner, startSDKUpstream(t).url())
			runEcho(node.As(t, made.Text("key")), "up").WantError(403, "FORBIDDEN")
			owner.Post("/v1/keys", `{"tools":["planned","up.planned"]}`).Want(201, "tools", `["planned","up.planned"]`)
		},
		"a waiting run does not go to the server that took the name": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			first := registerPriced(t, node, owner, startSDKUpstream(t).url())
			careful := owner.Sibling(`{"approve_above_usd":0}`)
			run := runEcho(careful, "up").Want(202, "status", "waiting").Text("id")
			owner.Delete(first.path()).Want(200)
			other := startSDKUpstream(t)
			register(owner, other.url())
			owner.Post("/v1/approvals/"+run+"/approve", "").Want(200)
			testenv.Eventually(t, "the run fails", func() bool { return careful.Get("/v1/tools/runs/"+run).Text("status") == "failed" })
			wantCount(t, "calls to the other server", other.calls.Load(), 0)
			careful.WantSpent("0")
		},
	}
}

func TestAGrantOfTheOperatorsServerDoesNotPassToOneThatTakesItsName(t *testing.T) {
	t.Parallel()
	node := startNode(t)
	owner := newOwner(t, node)
	url := startSDKUpstream(t).url()
	shared := register(node.Operator(t), url, `"name":"shared"`)
	narrow := owner.Child(`{"tools":["shared.echo","web-fetch"]}`)
	runEcho(narrow, "shared").Want(200)
	tryRegister(owner, url, `"name":"shared"`).WantError(409, "CONFLICT")
	node.Operator(t).Delete(shared.path()).Want(200)
	register(owner, url, `"name":"shared"`)
	runEcho(narrow, "shared").WantError(403, "FORBIDDEN")
	owner.Get("/v1/keys/"+narrow.KeyID).Want(200, "tools", `["web-fetch"]`)
}
