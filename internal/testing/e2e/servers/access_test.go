package servers_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

func addTeam(admin *e2e.Caller, name string) string {
	return admin.Post("/v1/teams", `{"name":%q}`, name).Want(201).Text("id")
}

func addMember(admin *e2e.Caller, name, role string, teams ...string) string {
	return admin.Post("/v1/members", `{"email":"%s@example.com","role":%q,"team_ids":%s}`, name, role, e2e.JSON(teams)).Want(201).Text("id")
}

func teamKey(admin *e2e.Caller, team string) *e2e.Caller {
	return admin.Sibling(`{"team_id":%q,`+everyScope+`}`, team)
}

func memberKey(admin *e2e.Caller, member string) *e2e.Caller {
	return admin.Sibling(`{"member_id":%q,`+everyScope+`}`, member)
}

func TestEachKindOfKeyAgainstEachKindOfServer(t *testing.T) {
	t.Parallel()
	node, url := startNode(t), startSDKUpstream(t).url()
	account, stranger := newOwner(t, node), newOwner(t, node)
	red, blue := addTeam(account, "red"), addTeam(account, "blue")
	redKey, adaKey := teamKey(account, red), memberKey(account, addMember(account, "ada", "member", red))
	named := func(owner *e2e.Caller, name string, more ...string) server {
		return register(owner, url, append(more, fmt.Sprintf(`"name":%q`, name))...)
	}
	names := []string{"operators", "accounts", "reds", "adas", "for-blue", "for-all", "strangers"}
	servers := []server{
		named(node.Operator(t), names[0]), named(account, names[1]), named(redKey, names[2]), named(adaKey, names[3]),
		named(adaKey, names[4], fmt.Sprintf(`"team_ids":[%q]`, blue)), named(redKey, names[5], `"access":"account"`),
		named(stranger, names[6]),
	}
	for _, row := range []struct {
		name string
		key  *e2e.Caller
		// Both have a column for each of names. m marks a server that the key may change.
		statuses, manages string
	}{
		{"the account's", account, "200 200 403 403 403 200 404", "- m - - - - -"},
		{"team red's", redKey, "200 403 200 403 403 200 404", "- - m - - m -"},
		{"team blue's", teamKey(account, blue), "200 403 403 403 200 200 404", "- - - - - - -"},
		{"a member's in red", adaKey, "200 403 200 200 200 200 404", "- - m m m m -"},
		{"a child of that", adaKey.Child(`{}`), "200 403 200 200 200 200 404", "- - - - - - -"},
		{"a member's in blue", memberKey(account, addMember(account, "bob", "member", blue)), "200 403 403 403 200 200 404",
			"- - - - - - -"},
		{"a member's in no team", memberKey(account, addMember(account, "cy", "member")), "200 403 403 403 403 200 404", "- - - - - - -"},
		{"an admin's", memberKey(account, addMember(account, "di", "admin")), "200 200 403 403 403 200 404", "- m m m m m -"},
		{"an owner's", memberKey(account, addMember(account, "ed", "owner")), "200 200 403 403 403 200 404", "- m m m m m -"},
		{"finance's", memberKey(account, addMember(account, "flo", "finance")), "403 403 403 403 403 403 404", "- - - - - - -"},
		{"bound to reds", adaKey.Child(`{"server_id":%q}`, servers[2]), "403 403 200 403 403 403 403", "- - - - - - -"},
		{"another account's", stranger, "200 404 404 404 404 404 200", "- - - - - - m"},
	} {
		t.Run(row.name, func(t *testing.T) {
			key := node.As(t, row.key.Key)
			catalog, listed := key.Get("/v1/tools"), key.Get("/v1/servers")
			unbound := catalog.Status == 200
			var statuses, manages []string
			for i, s := range servers {
				call := s.call(key, "echo", `{}`)
				statuses = append(statuses, fmt.Sprint(call.Status))
				manages = append(manages, map[bool]string{true: "m",
					false: "-"}[key.Patch(s.path(), `{"timeout_seconds":60}`).Status == 200])
				usable := call.Status == 200 && call.Text(firstText) == "{}"
				if row.name == "finance's" {
					continue // It may browse a catalog that it cannot run.
				}
				wantCount(t, names[i]+" is in the catalog", catalog.Get(`data.#(id=="`+names[i]+`.echo")`).Exists(), usable && unbound)
				wantCount(t, names[i]+" can be run", key.Post("/v1/tools/"+names[i]+".echo/run", `{"input":{}}`).Status == 200, usable &&
					unbound)
				wantCount(t, names[i]+" can have a key bound", key.Post("/v1/keys", `{"server_id":%q}`, s).Status == 201, usable && unbound)
				entry := listed.Get(`data.#(name=="` + names[i] + `")`)
				wantCount(t, names[i]+" is listed", entry.Exists(), usable && unbound || manages[i] == "m")
				wantCount(t, names[i]+" shows its URL", entry.Get("url").Exists(), manages[i] == "m")
			}
			if !slices.Equal(statuses, strings.Fields(row.statuses)) || !slices.Equal(manages, strings.Fields(row.manages)) {
				t.Errorf("on %v\ncalls answer %v, want [%s]\nit manages %v, want [%s]", names, statuses, row.statuses, manages, row.manages)
			}
		})
	}
	node.As(t, "").Get("/v1/tools").Want(200, `data.#(id%"*.echo")#.id`, `["operators.echo"]`)
}

func accessScenarios() scenarios {
	return scenarios{
		"a bound key reaches nothing else": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			s := registerPriced(t, node, owner, startSDKUpstream(t).url())
			plain := owner.Sibling(`{"spend_limit_usd":0.01}`)
			plain.Post("/v1/keys", `{}`).WantError(403, "FORBIDDEN", "keys scope")
			bound := plain.Child(`{"server_id":%q,"spend_limit_usd":1}`, s)
			ran := s.wantEcho(bound).Text(runID)
			wantFailure(t, s.call(bound, "echo", `{}`), "SPEND_LIMIT_EXCEEDED")
			for _, path := range []string{"/v1/balance", "/v1/tools", s.path(), "/v1/tools/runs/" + ran} {
				bound.Get(path).WantError(403, "FORBIDDEN", s.endpoint())
			}
			bound.Post("/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`).WantError(403, "FORBIDDEN", s.endpoint())
			plain.Delete("/v1/keys/" + bound.KeyID).Want(200)
			s.list(bound).WantError(401, "UNAUTHENTICATED", "revoked")
			plain.WantSpent("0.01")
		},
		"it follows teams": func(t *testing.T, _ *e2e.Node, owner *e2e.Caller) {
			team := addTeam(owner, "red")
			ada := addMember(owner, "ada", "member")
			key, s := memberKey(owner, ada), register(owner, startSDKUpstream(t).url(), fmt.Sprintf(`"team_ids":[%q]`, team))
			s.list(key).WantError(403, "FORBIDDEN", "open it to your team")
			owner.Patch("/v1/teams/"+team, `{"member_ids":[%q]}`, ada).Want(200)
			bound := key.Child(`{"server_id":%q}`, s)
			s.wantEcho(bound)
			owner.Patch("/v1/members/"+ada, `{"team_ids":[]}`).Want(200)
			s.list(bound).WantError(403, "FORBIDDEN")

			teams := register(teamKey(owner, team), startSDKUpstream(t).url(), `"name":"teams"`)
			owner.Delete("/v1/teams/" + team).Want(200)
			owner.Patch(s.path(), `{"name":"renamed"}`).Want(200, "access", "owner", "team_ids", "[]")
			teams.wantEcho(owner)
			owner.Patch(s.path(), `{"team_ids":[%q]}`, team).WantError(404, "NOT_FOUND", "GET /v1/teams")
		},
	}
}

func TestAnAccountsURLsGoThroughTheEgressGuard(t *testing.T) {
	t.Parallel()
	node, upstream := startNode(t, "TOOLBOOTH_EGRESS_ALLOW="), startSDKUpstream(t)
	owner := node.Account(t, "1").Sibling(`{` + ownerScope + `}`)
	tryRegister(owner, upstream.url()).WantError(400, "BLOCKED_ADDRESS", "TOOLBOOTH_EGRESS_ALLOW")
	wantCount(t, "connections", upstream.connections.Load(), 0)

	s := register(node.Operator(t), upstream.url(), fmt.Sprintf(`"account_id":%q`, owner.AccountID))
	owner.Patch(s.path(), `{"name":"mine"}`).Want(200)
	owner.Patch(s.path(), `{"url":%q}`, upstream.url()+"/elsewhere").WantError(400, "BLOCKED_ADDRESS")
	s.wantEcho(owner)
}
