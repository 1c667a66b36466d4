package servers_test

import (
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

func rosterScenarios() scenarios {
	return scenarios{
		"members": func(t *testing.T, node *e2e.Node, admin *e2e.Caller) {
			team := addTeam(admin, "red")
			ada := admin.Post("/v1/members", `{"email":" Ada L <ada@example.com> ","team_ids":[%[1]q,%[1]q]}`, team).
				Want(201, "email", "ada@example.com", "name", "Ada L", "role", "member", "team_ids", `["`+team+`"]`).Text("id")
			admin.Get("/v1/teams/"+team).Want(200, "member_ids", `["`+ada+`"]`)
			admin.Post("/v1/members", `{"email":"ADA@example.com"}`).WantError(409, "CONFLICT", "a member already")
			admin.Post("/v1/members", `{"email":"a@example.com, b@example.com"}`).WantError(400, "VALIDATION_FAILED", "one email address")

			stranger := node.Account(t, "0").Sibling(`{` + everyScope + `}`)
			stranger.Get("/v1/members/"+ada).WantError(404, "NOT_FOUND")
			stranger.Delete("/v1/teams/"+team).WantError(404, "NOT_FOUND")
			stranger.Post("/v1/teams", `{"name":"mine","member_ids":[%q]}`, ada).WantError(404, "NOT_FOUND", "no such member")
			stranger.Get("/v1/teams").Want(200, "data", "[]")

			key := memberKey(admin, ada)
			child := key.Child(`{}`)
			key.Get("/v1/reports/spend").WantError(403, "FORBIDDEN")
			admin.Patch("/v1/members/"+ada, `{"role":"admin"}`).Want(200, "team_ids.#", "1", "name", "Ada L")
			key.Get("/v1/reports/spend").Want(200)
			admin.Delete("/v1/members/" + ada).Want(200)
			child.Get("/v1/balance").WantError(401, "UNAUTHENTICATED")
			admin.Get("/v1/teams/"+team).Want(200, "member_ids", "[]")

			addMember(admin, "ada", "member")
			addMember(admin, "bob", "member")
			first := admin.Get("/v1/members?limit=1").Want(200, "data.#.email", `["ada@example.com"]`)
			admin.Get("/v1/members?cursor="+first.Text("next_cursor")).
				Want(200, "data.#.email", `["bob@example.com"]`, "next_cursor", "null")
		},
		"only admins arrange them": func(_ *testing.T, _ *e2e.Node, admin *e2e.Caller) {
			team, ada := addTeam(admin, "red"), addMember(admin, "ada", "member")
			for _, key := range []*e2e.Caller{admin.Child(`{}`), teamKey(admin, team), memberKey(admin, ada),
				memberKey(admin, addMember(admin, "flo", "finance"))} {
				key.Post("/v1/members", `{"email":"new@example.com"}`).WantError(403, "FORBIDDEN")
				key.Patch("/v1/members/"+ada, `{"role":"admin"}`).WantError(403, "FORBIDDEN")
				key.Delete("/v1/members/"+ada).WantError(403, "FORBIDDEN")
				key.Post("/v1/teams", `{"name":"new"}`).WantError(403, "FORBIDDEN")
				key.Patch("/v1/teams/"+team, `{"spend_limit_usd":null}`).WantError(403, "FORBIDDEN")
				key.Delete("/v1/teams/"+team).WantError(403, "FORBIDDEN")
			}
		},
		"no key touches an owner, and one remains": func(t *testing.T, node *e2e.Node, admin *e2e.Caller) {
			operator, ada, bob := node.Operator(t), addMember(admin, "ada", "owner"), addMember(admin, "bob", "admin")
			for _, key := range []*e2e.Caller{admin, memberKey(admin, ada), memberKey(admin, bob)} {
				key.Patch("/v1/members/"+bob, `{"role":"owner"}`).WantError(403, "FORBIDDEN", "Only an owner")
				key.Delete("/v1/members/"+ada).WantError(403, "FORBIDDEN", "Only an owner")
			}
			operator.Patch("/v1/members/"+ada, `{"role":"admin"}`).WantError(409, "CONFLICT", "only owner")
			operator.Patch("/v1/members/"+bob, `{"role":"owner"}`).Want(200)

			adaLeaves := e2e.InBackground(func() e2e.Reply { return operator.Delete("/v1/members/" + ada) })
			wantCount(t, "the sum of both statuses", operator.Delete("/v1/members/"+bob).Status+adaLeaves().Status, 200+409)
			admin.Get("/v1/members").Want(200, "data.#.role", `["owner"]`)
		},
		"a team's limit spans its keys": func(t *testing.T, node *e2e.Node, admin *e2e.Caller) {
			s := registerPriced(t, node, admin, startSDKUpstream(t).url(), `"access":"account"`)
			team := admin.Post("/v1/teams", `{"name":"red","spend_limit_usd":0.02,"limit_period":"monthly"}`).
				Want(201, "remaining_usd", "0.02").Text("id")
			admin.Post("/v1/teams", `{"name":" Red "}`).WantError(409, "CONFLICT", "another name")
			first := teamKey(admin, team)
			second := memberKey(admin, addMember(admin, "ada", "member", team)).Child(`{"team_id":%q}`, team)
			s.wantEcho(first)
			s.wantEcho(second)
			wantFailure(t, s.call(first.Child(`{}`), "echo", `{}`), "SPEND_LIMIT_EXCEEDED", "team")
			s.wantEcho(admin)
			admin.Patch("/v1/teams/"+team, `{"spend_limit_usd":0.03}`).
				Want(200, "spent_usd", "0.02", "held_usd", "0", "limit_period", "monthly")
			s.wantEcho(second)

			admin.Delete("/v1/teams/"+team).Want(200, "spent_usd", "0.03")
			s.list(first).WantError(401, "UNAUTHENTICATED", "revoked")
			s.list(second).WantError(401, "UNAUTHENTICATED", "revoked")
			second.WantSpent("0.02")
		},
	}
}
