package people_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func (c company) rule(body string, args ...any) string {
	c.Helper()
	return c.admin.Post("/v1/rules", body, args...).Want(201).Text("id")
}

// addRecords registers a server, crm, whose tools answer with their arguments, at a cent a call.
func (c company) addRecords() (id string) {
	records := sdk.NewServer(&sdk.Implementation{Name: "crm", Version: "1"}, nil)
	for name, hints := range map[string]*sdk.ToolAnnotations{
		"read": {ReadOnlyHint: true}, "add": {DestructiveHint: new(false)}, "remove": nil, "fail": {ReadOnlyHint: true},
	} {
		records.AddTool(&sdk.Tool{Name: name, Annotations: hints, InputSchema: anyObject},
			func(_ context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				said := &sdk.TextContent{Text: string(call.Params.Arguments)}
				return &sdk.CallToolResult{IsError: name == "fail", Content: []sdk.Content{said}}, nil
			})
	}
	server := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return records },
		&sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: true}))
	c.Cleanup(server.Close)
	id = c.admin.Post("/v1/servers", `{"name":"crm","url":%q,"access":"account"}`, server.URL).Want(201).Text("id")
	c.operator.Patch("/v1/servers/"+id, `{"price":{"per_call_usd":0.01}}`).Want(200)
	return id
}

var anyObject = struct {
	Type string `json:"type"`
}{"object"}

func (c company) wantTools(agent *e2e.Agent, want ...string) {
	c.Helper()
	if got := slices.Sorted(slices.Values(agent.ToolNames())); !slices.Equal(got, want) {
		c.Errorf("the tools are %q, want %q", got, want)
	}
}

func TestRulesDenyAndAsk(t *testing.T) {
	scenarios(t, map[string]func(company){
		"a denial holds on every surface, before any hold": func(c company) {
			c.addRecords()
			key := c.admin.Sibling(`{}`)
			id := c.rule(`{"name":"payroll","tools":["crm.*","echo"],"when":".input.table == \"payroll\"",` +
				`"action":"deny","message":"Ask HR."}`)
			const payroll = `{"table":"payroll"}`
			echo(key, payroll).WantError(403, "FORBIDDEN", `"payroll"`, "Ask HR.").Want(403, "error.details.rule_id", id)
			run(key, "crm.read", payroll).WantError(403, "FORBIDDEN", "Ask HR.")
			key.MCP("/v1/mcp/crm").Call("read", payroll).WantError("FORBIDDEN", "Ask HR.")
			key.MCP("/mcp?tools=crm.*").Call("crm_read", payroll).WantError("FORBIDDEN", "Ask HR.")
			key.MCP("/mcp").Call("run_tool", `{"tool":"crm.read","input":%s}`, payroll).WantError("FORBIDDEN", "Ask HR.")
			key.Get("/v1/tools/runs").Want(200, "data.#", "0")
			key.Get("/v1/refusals").Want(200, "data.#.tool", `["crm.read","echo"]`, "data.#.count", "[4,1]", "data.0.cause", "rule payroll")
			echo(key, `{"table":"orders"}`).Want(200)
			echo(c.node.Account(c.T, "1"), payroll).Want(200)
			c.admin.Delete("/v1/rules/" + id).Want(200)
			echo(key, payroll).Want(200)
			key.WantSpent("0.002")
		},
		"read-only for a team hides the other tools from all keys of its members": func(c company) {
			server := c.addRecords()
			readers, others := c.team("Readers", "null"), c.team("Others", "null")
			c.rule(`{"preset":"read_only","team_id":%q}`, readers)
			key := c.hire("ada", "member", readers, others).makeKey("team_id", others)
			c.wantTools(key.MCP("/v1/mcp/crm"), "fail", "read")
			c.wantTools(key.MCP("/mcp?tools=crm.*"), "crm_fail", "crm_read")
			c.wantTools(c.admin.MCP("/v1/mcp/crm"), "add", "fail", "read", "remove")
			listed := key.Get("/v1/tools?limit=1000").Want(200).Body
			if strings.Contains(listed, "crm.remove") || !strings.Contains(listed, "crm.read") {
				c.Errorf("the catalog is %.2000s", listed)
			}
			run(key, "crm.add", `{}`).WantError(403, "FORBIDDEN", "change nothing")
			key.MCP("/v1/mcp/crm").Call("remove", `{}`).WantError("FORBIDDEN", "change nothing")
			run(key, "crm.read", `{}`).Want(200)
			key.WantSpent("0.01")

			id := c.rule(`{"tools":["crm.read"],"action":"deny","key_id":%q}`, c.admin.KeyID)
			c.admin.Patch("/v1/servers/"+server, `{"name":"renamed"}`).Want(200)
			run(c.admin.Child(`{}`), "renamed.read", `{}`).WantError(403, "FORBIDDEN")
			c.admin.Delete("/v1/rules/"+id).WantError(403, "FORBIDDEN", "this very key")
		},
		"ask before any destructive tool": func(c company) {
			c.addRecords()
			key := c.admin.Sibling(`{}`)
			c.rule(`{"preset":"ask_destructive"}`)
			run(key, "crm.read", `{}`).Want(200)
			run(key, "crm.add", `{}`).Want(200)
			var waiting []string
			for range 3 {
				waiting = append(waiting, run(key, "crm.remove", `{"id":7}`).Want(202, "status", "waiting").Text("id"))
			}
			c.admin.Get("/v1/approvals/"+waiting[0]).Want(200, "message", "This tool may change or delete something.", "input.id", "7")
			c.admin.Post("/v1/approvals/"+waiting[0]+"/approve", "").Want(200)
			key.Get("/v1/tools/runs/"+waiting[0]+"?wait=60").Want(200, "status", "succeeded")
			c.admin.Post("/v1/approvals/"+waiting[1]+"/decline", "").Want(200)

			c.rule(`{"tools":["crm.remove"],"action":"deny"}`)
			c.admin.Post("/v1/approvals/"+waiting[2]+"/approve", "").Want(200)
			key.Get("/v1/tools/runs/"+waiting[2]+"?wait=60").Want(200, "status", "failed", "error.code", "FORBIDDEN")
			key.WantSpent("0.03")
		},
		"a condition that fails refuses the call": func(c company) {
			id := c.rule(`{"tools":["*"],"action":"ask","when":"false"}`)
			for _, when := range []string{`.input.n | startswith("a")`, `error("no")`, `def f: f; f`, `"x" * 1e9 | . + . + . + .`} {
				c.admin.Patch("/v1/rules/"+id, `{"when":%q}`, when).Want(200)
				echo(c.admin, `{"n":1}`).WantError(403, "FORBIDDEN", "could not be applied")
			}
			c.admin.WantSpent("0")
		},
		"a bad rule is refused, and a pattern without a tool warns": func(c company) {
			other := c.node.Account(c.T, "0")
			for body, phrase := range map[string]string{
				`"action":"deny","tools":["a*b"]`:                      "only at the end",
				`"action":"deny","tools":[" "]`:                        "tools is empty",
				`"tools":["*"]`:                                        "action is missing",
				`"preset":"read_only","when":".input.a =="`:            "not valid jq",
				`"preset":"read_only","when":"nothing_such"`:           "not valid jq",
				`"preset":"read_only","action":"redact"`:               "go together",
				`"tools":["*"],"action":"redact","patterns":["(?=a)"]`: "not a regular expression",
				`"tools":["*"],"action":"redact","patterns":["a*"]`:    "matches no text",
				`"tools":["*"],"action":"check","url":"guard"`:         "not a web address",
			} {
				c.admin.Post("/v1/rules", "{"+body+"}").WantError(400, "VALIDATION_FAILED", phrase)
				c.admin.Post("/v1/rules/try", "{"+body+"}").WantError(400, "VALIDATION_FAILED", phrase)
			}
			c.admin.Post("/v1/rules", `{"preset":"read_only","key_id":%q}`, other.KeyID).WantError(404, "NOT_FOUND")
			made := c.admin.Post("/v1/rules", `{"name":"typo","preset":"read_only","tools":["web_fetch","ecko"]}`).
				Want(201, "tools.0", "web-fetch")
			e2e.WantPhrases(c.T, made.Text("note"), `"ecko" matches no tool`)
			c.admin.Post("/v1/rules", `{"name":"Typo","preset":"read_only"}`).WantError(409, "CONFLICT")
			other.Sibling(e2e.EveryScope).Delete("/v1/rules/"+made.Text("id")).WantError(404, "NOT_FOUND")
			ofTeam := c.admin.Sibling(`{"scopes":["account"],"team_id":%q}`, c.team("Team", "null"))
			ofTeam.Delete("/v1/rules/"+made.Text("id")).WantError(403, "FORBIDDEN")
			c.hire("fay", "finance").do("/app/rules/new", "rules.create", "tools", "*", "action", "deny").Want(403)
		},
		"the dashboard tries a rule on recent runs before it is saved": func(c company) {
			admin := c.hire("ann", "admin")
			matching := echo(c.admin, `{"table":"payroll"}`).Want(200).Text("id")
			echo(c.admin, `{"table":"orders"}`).Want(200)
			e2e.WantPhrases(c.T, admin.see("/app/rules/new?preset=ask_destructive"), "destructiveHint")
			form := []string{"name", "<b>pay</b>", "tools", "echo, ecko", "action", "redact", "patterns", "email\r\n\\d{3,4}\r\n",
				"when", `.input.table == "payroll"`}
			c.wantPage(admin.do("/app/rules/new", "rules.create", append(form, "_try", "yes")...), 200,
				"holds for 1 of the latest 2 runs", matching, "matches no tool", `\d{3,4}`)
			c.admin.Get("/v1/rules").Want(200, "data.#", "0")
			saved := admin.do("/app/rules/new", "rules.create", form...).Want(303).Header.Get("Location")
			c.admin.Get("/v1/rules").Want(200, "data.0.patterns", `["email","\\d{3,4}"]`)
			e2e.WantPhrases(c.T, admin.see(saved), "matches no tool")
			admin.do(saved, "rules.update", "name", "<b>pay</b>", "tools", "echo", "action", "deny", "binds", admin.id).Want(303)
			c.admin.Get("/v1/rules").Want(200, "data.0.patterns", "", "data.0.when", "", "data.0.member_id", admin.id)
			e2e.WantPhrases(c.T, admin.see("/app/rules"), "&lt;b&gt;pay")
		},
	})
}

func TestRulesRedact(t *testing.T) {
	const input = `{"to":"ada@example.com","card":4111111111111111,"id":12345678901234567890}`
	wantRedacted := func(c company, texts ...string) {
		c.Helper()
		for _, text := range texts {
			if strings.Contains(text, "ada@") || strings.Contains(text, "41111") || !strings.Contains(text, "[redacted]") {
				c.Errorf("this is not redacted: %s", text)
			}
		}
	}
	scenarios(t, map[string]func(company){
		"no view undoes it": func(c company) {
			c.rule(`{"tools":["echo"],"action":"redact","patterns":["email","card"]}`)
			answer := echo(c.admin, input).Want(200, "items.0.id", "12345678901234567890")
			page := "/v1/tools/runs/" + answer.Text("id")
			wantRedacted(c, answer.Body, c.admin.Get(page).Text("items"), c.admin.Get(page+"?format=csv").Body,
				c.admin.Get(page+"?jq=.[0].to|explode|implode").Text("items"))
			c.admin.WantSpent("0.001")
		},
		"a server's results and failures": func(c company) {
			c.addRecords()
			c.rule(`{"tools":["crm.*"],"action":"redact","patterns":["email","card"]}`)
			agent := c.admin.MCP("/v1/mcp/crm")
			read := agent.Call("read", input).Want()
			wantRedacted(c, read.Text, agent.Call("fail", input).Text, c.admin.Get("/v1/tools/runs?status=failed").Body)
			if !gjson.Valid(read.Text) {
				c.Errorf("the text is no longer JSON: %s", read.Text)
			}
			c.admin.WantSpent("0.01")
		},
		"a run that waited": func(c company) {
			key := c.admin.Sibling(`{"approve_above_usd":0}`)
			id := echo(key, input).Want(202).Text("id")
			c.rule(`{"tools":["*"],"action":"redact","patterns":["ada@\\S+?\\.com","41+"]}`)
			c.admin.Post("/v1/approvals/"+id+"/approve", "").Want(200)
			wantRedacted(c, key.Get("/v1/tools/runs/"+id+"?wait=60").Want(200, "status", "succeeded").Text("items"))
			key.WantSpent("0.001")
		},
	})
}

func TestRulesAskAGuard(t *testing.T) {
	// The guard answers with the call's input.say.
	guard := func(c company) (asked chan string) {
		asked = make(chan string, 20)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			asked <- r.URL.RawQuery + " " + string(body)
			switch say := gjson.GetBytes(body, "input.say"); say.Str {
			case "nothing":
				<-r.Context().Done()
			case "error":
				w.WriteHeader(http.StatusInternalServerError)
			default:
				_, _ = fmt.Fprint(w, say.Raw)
			}
		}))
		c.Cleanup(server.Close)
		c.rule(`{"name":"dlp","tools":["echo"],"action":"check","url":"%s/?token=a-hidden-token-1234"}`, server.URL)
		return asked
	}
	scenarios(t, map[string]func(company){
		"it allows, refuses or rewrites": func(c company) {
			asked := guard(c)
			c.rule(`{"tools":["*"],"action":"deny","when":".input.table == \"payroll\""}`)
			echo(c.admin, `{"say":{"decision":"allow"}}`).Want(200, "items.0.say.decision", "allow")
			e2e.WantPhrases(c.T, <-asked, "token=a-hidden-token-1234", `"tool":"echo"`, `"hold_usd":0.001`, c.admin.KeyID)
			echo(c.admin, `{"say":{"decision":"allow","input":{"n":2}}}`).Want(200, "items.0", `{"n":2}`)
			echo(c.admin, `{"say":{"decision":"deny","message":"Not today."}}`).WantError(403, "FORBIDDEN", "dlp", "Not today.")
			echo(c.admin, `{"say":{"decision":"allow","input":{"table":"payroll"}}}`).WantError(403, "FORBIDDEN", "denies")
			c.admin.WantSpent("0.002")
			if shown := c.admin.Get("/v1/rules").Body + c.admin.Get("/v1/audit").Body; strings.Contains(shown, "hidden-token") {
				c.Errorf("the guard's token is shown: %s", shown)
			}
		},
		"silence and nonsense refuse": func(c company) {
			guard(c)
			for say, phrase := range map[string]string{
				`"nothing"`: "did not answer", `"error"`: "HTTP 500", `{}`: "decision", `"yes"`: "decision",
				`{"decision":"allow","input":[]}`: "does not take",
			} {
				echo(c.admin, `{"say":`+say+`}`).WantError(403, "FORBIDDEN", phrase)
			}
			c.admin.Get("/v1/tools/runs").Want(200, "data.#", "0")
			c.admin.WantSpent("0")
		},
	})
}

func TestRefusalsAreCountedAndBounded(t *testing.T) {
	scenarios(t, map[string]func(company){
		"by key, tool and limit": func(c company) {
			ada := c.hire("ada", "member", c.team("Team", "0"))
			key, narrow := ada.makeKey("name", "laptop"), c.admin.Sibling(`{"tools":["web-fetch"]}`)
			e2e.AtOnce(25, func(int) e2e.Reply { return echo(key, `{}`) })
			echo(narrow, `{}`).Want(403)
			c.admin.Get("/v1/refusals").Want(200, "data.#.cause", `["key's tools","team's spend_limit_usd"]`,
				"data.1.count", "25", "data.1.code", "SPEND_LIMIT_EXCEEDED", "data.1.key_id", key.KeyID, "data.1.tool", "echo")
			narrow.Get("/v1/refusals").Want(200, "data.#", "1")
			e2e.WantPhrases(c.T, ada.see("/app/refusals"), "laptop", "25")
			c.node.Account(c.T, "0").Sibling(e2e.EveryScope).Get("/v1/refusals").Want(200, "data.#", "0")
		},
		"made-up tools push out no limit": func(c company) {
			key := c.admin.Sibling(`{"spend_limit_usd":0}`)
			echo(key, `{}`).Want(402)
			for i := range 120 {
				run(key, fmt.Sprint("none-", i), `{}`).Want(404)
				if i%10 == 0 {
					key.Get("/v1/refusals")
				}
			}
			key.Get("/v1/refusals?limit=1000").Want(200, "data.#", "100", "data.99.tool", "echo")
		},
	})
}

func TestRulesAndTheBrowser(t *testing.T) {
	t.Parallel()
	node := e2e.Start(t, e2e.Options{Env: []string{"TOOLBOOTH_CHROMIUM=" + testenv.Chromium(t)}})
	c := company{T: t, node: node, admin: node.Account(t, "1").Sibling(e2e.EveryScope)}
	isListed := func() bool { return slices.Contains(c.admin.MCP("/mcp").ToolNames(), "browser_run") }
	c.rule(`{"tools":["*"],"action":"redact","patterns":["email"]}`)
	c.admin.Post("/v1/browser/runs", `{"goal":"Look.","mode":"manual","start_url":"%s"}`, node.URL).
		WantError(403, "FORBIDDEN", "screenshots")
	before := isListed()
	c.rule(`{"preset":"read_only"}`)
	if !before || isListed() {
		t.Errorf("browser_run is listed: %t before the denial, %t after it", before, isListed())
	}
	c.admin.WantSpent("0")
}
