package servers_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func TestAnAccountsToolDefinitionsAreBounded(t *testing.T) {
	t.Parallel()
	node := startNode(t)
	owner := node.Account(t, "1").Sibling(`{` + ownerScope + `}`)
	upstream := startSDKUpstream(t)
	s := register(owner, upstream.url())
	_, err := testenv.Pool(t, node.Setting("TOOLBOOTH_DATABASE_URL")).Exec(t.Context(), `
		INSERT INTO server_tools (server_id, name, position, accepted)
		SELECT id, 'dropped' || n, n, convert_to(repeat(' ', 1 << 20), 'UTF8') FROM servers, generate_series(1, 64) n`)
	wantCount(t, "the insert's error", err, nil)
	tryRegister(owner, upstream.url(), `"name":"more"`).WantError(413, "TOO_LARGE", "64 MiB")
	register(node.Account(t, "1").Sibling(`{`+ownerScope+`}`), upstream.url())
	owner.Delete(s.path()).Want(200)
	register(owner, upstream.url(), `"name":"more"`)

	var many strings.Builder
	for i := range 21 {
		fmt.Fprintf(&many, "{{secret%d}}", i)
	}
	tryRegister(owner, upstream.url(), `"auth":{"headers":{"X-Key":"`+many.String()+`"}}`).WantError(400, "VALIDATION_FAILED", "20 secrets")
}

func limitScenarios() scenarios {
	return scenarios{
		"the account's limit": func(_ *testing.T, _ *e2e.Node, owner *e2e.Caller) {
			account := "/v1/accounts/" + owner.AccountID
			owner.Patch(account, `{"spend_limit_usd":1}`).Want(200)
			team := addTeam(owner, "red")
			teams := teamKey(owner, team)
			adminsInTeam := owner.Sibling(`{"team_id":%q,"member_id":%q,`+everyScope+`}`, team, addMember(owner, "di", "admin", team))
			finances := memberKey(owner, addMember(owner, "flo", "finance"))
			for _, key := range []*e2e.Caller{teams, teams.Child(`{` + everyScope + `}`), adminsInTeam, finances} {
				key.Patch(account, `{"spend_limit_usd":null}`).WantError(403, "FORBIDDEN", "account's limit")
				key.Patch(account, `{"limit_period":"daily"}`).WantError(403, "FORBIDDEN")
				key.Patch("/v1/teams/"+team, `{"spend_limit_usd":null}`).WantError(403, "FORBIDDEN")
				key.Post("/v1/teams", `{"name":"unlimited"}`).WantError(403, "FORBIDDEN")
				key.Post("/v1/members", `{"email":"new@example.com","role":"admin"}`).WantError(403, "FORBIDDEN")
			}
			owner.Get(account).Want(200, "spend_limit_usd", "1", "limit_period", "total")
			memberKey(owner, addMember(owner, "ed", "admin")).Patch(account, `{"spend_limit_usd":2}`).Want(200, "spend_limit_usd", "2")
		},
		"a key's rate limit": func(t *testing.T, node *e2e.Node, owner *e2e.Caller) {
			s := register(owner, startSDKUpstream(t).url())
			plain := owner.Sibling(`{}`)
			var children []*e2e.Caller
			for range 15 {
				children = append(children, plain.Child(`{"server_id":%q}`, s))
			}
			// One a minute, so that the allowance cannot refill during the test.
			node.Operator(t).Patch("/v1/accounts/"+owner.AccountID, `{"rate_limit_per_minute":1}`).Want(200)
			_, statuses := e2e.AtOnce(len(children), func(i int) e2e.Reply { return s.list(children[i]) })
			wantCount(t, "calls that were let in", statuses[200], 1)
			s.list(children[0]).WantError(429, "RATE_LIMITED", "together with the key that made it")
			s.list(plain).WantError(429, "RATE_LIMITED")
			s.list(owner.Child(`{"server_id":%q}`, s)).Want(200)
		},
	}
}
