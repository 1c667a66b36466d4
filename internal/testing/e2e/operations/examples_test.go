package operations

import (
	"crypto/rand"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

// examples are calls that succeed. $name stands for an object that scene.make makes.
// An operation needs no entry if it takes nothing, or only the id of an object named like its group.
var examples = map[string]string{
	"accounts.adjust":     `{"id":"$accounts","amount_usd":-0.5}`,
	"accounts.create":     `{"name":"$unique"}`,
	"accounts.credit":     `{"id":"$accounts","amount_usd":1}`,
	"alerts.update":       `{"warn_at_percent":[50,90]}`,
	"balance.update":      `{"low_balance_usd":1}`,
	"browser.act":         `{"run_id":"$browsing","actions":[{"type":"scroll"}]}`,
	"browser.cancel":      `{"run_id":"$browsing"}`,
	"browser.code":        `{"run_id":"$awaitingCode","code":"123456"}`,
	"browser.reply":       `{"run_id":"$takenOver","done":true}`,
	"browser.run":         `{"goal":"Look.","start_url":"$upstream/page","mode":"manual"}`,
	"browser.status":      `{"run_id":"$browsed"}`,
	"browser.steps":       `{"run_id":"$browsed"}`,
	"browser.takeover":    `{"run_id":"$browsing"}`,
	"docs.fetch":          `{"id":"feedback"}`,
	"feedback.submit":     `{"message":"It works."}`,
	"images.content":      `{"job_id":"$image"}`,
	"images.generate":     `{"prompt":"A harbour."}`,
	"images.get":          `{"job_id":"$image"}`,
	"mail.choices":        `{"id":"$members"}`,
	"mail.choose":         `{"id":"$members","events":["limit.reached"]}`,
	"members.create":      `{"email":"$unique@example.com"}`,
	"plans.create":        `{"name":"$unique","prices":[{"tool":"echo"}],"volume_discounts":[{"from_usd":5,"percent":1}]}`,
	"profiles.delete":     `{"name":"$profile"}`,
	"providers.update":    `{"id":"openai","daily_cap_usd":100}`,
	"receipts.get":        `{"command_id":"$command"}`,
	"refunds.create":      `{"run_id":"$run"}`,
	"routines.create":     `{"run_id":"$browsed","name":"look-$unique"}`,
	"routines.delete":     `{"name":"$routine"}`,
	"routines.get":        `{"name":"$routine"}`,
	"rules.create":        `{"preset":"ask_destructive","tools":["elsewhere.*"]}`,
	"rules.try":           `{"preset":"read_only"}`,
	"runs.cancel":         `{"run_id":"$run"}`,
	"runs.get":            `{"run_id":"$run"}`,
	"secrets.create":      `{"name":"token","value":"a secret value","origins":["https://example.com"]}`,
	"servers.create":      `{"name":"mine","url":"$upstream/mcp"}`,
	"servers.sign_in":     `{"id":"$guardedServer"}`,
	"servers.update_tool": `{"id":"$servers","name":"greet","enabled":false}`,
	"sign_on.map_group":   `{"name":"Research","role":"finance","team_ids":["$teams"]}`,
	"sign_on.set_domains": `{"account_id":"$accounts","domains":["$unique.example.com"]}`,
	"sign_on.unmap_group": `{"id":"$group"}`,
	"teams.create":        `{"name":"Harbour"}`,
	"tools.get":           `{"tool":"echo"}`,
	"scripts.run":         `{"code":"return tools.run('echo')","max_cost_usd":0.01}`,
	"tools.run":           `{"tool":"echo","input":{}}`,
	"tools.search":        `{"query":"input"}`,
	"tools.suggest":       `{"task":"Give back my input."}`,
	"tools.update":        `{"tool":"echo","enabled":true}`,
	"toolsets.create":     `{"name":"$unique","tools":["echo"]}`,
	"servers.connect":     `{"id":"$personalServer","token":"a personal token"}`,
	"servers.connection":  `{"id":"$personalServer"}`,
	"servers.disconnect":  `{"id":"$personalServer"}`,
	"topups.create":       `{"amount_usd":5}`,
	"web.fetch":           `{"url":"$upstream/page"}`,
	"web.search":          `{"query":"harbour"}`,
	"webhooks.create":     `{"url":"$upstream/echo"}`,
	"webhooks.resend":     `{"id":"$webhooks","event_id":"$event"}`,
}

// scene is a new account, in which a key with every scope makes what an example needs.
type scene struct {
	t             *testing.T
	walk          *walk
	operator, key *e2e.Caller
	made          map[string]string
}

func (w *walk) newScene(t *testing.T) *scene {
	s := &scene{t: t, walk: w, operator: w.node.Operator(t), key: w.node.Account(t, "5").Sibling(e2e.EveryScope)}
	s.made = map[string]string{"upstream": w.upstream.URL, "node": w.node.URL, "database": w.node.Setting("TOOLBOOTH_DATABASE_URL")}
	// A browser left open would take one of the node's few places.
	t.Cleanup(func() {
		for _, id := range e2e.Strings(s.key.Get("/v1/tools/runs").Get("data.#.id")) {
			s.key.Post("/v1/tools/runs/"+id+"/cancel", "")
		}
	})
	return s
}

func (s *scene) example(op e2e.Operation) (caller *e2e.Caller, arguments string) {
	arguments, written := examples[op.ID]
	if group, _, _ := strings.Cut(op.ID, "."); !written && slices.Contains(op.Required, "id") {
		arguments = `{"id":"$` + group + `"}`
	} else if !written {
		arguments = "{}"
	}
	if arguments = os.Expand(arguments, s.object); op.Access == "operator" {
		return s.operator, arguments
	}
	return s.key, arguments
}

func (s *scene) object(name string) string {
	if s.made[name] == "" {
		s.made[name] = s.make(name)
	}
	return s.made[name]
}

// post makes an object, and returns its id.
func (s *scene) post(path, body string) string {
	s.t.Helper()
	path, body = os.Expand(path, s.object), os.Expand(body, s.object) // This may change s.key.
	reply := s.key.Post(path, body)
	if reply.Status >= 300 {
		s.t.Fatalf("POST %s: %s", path, reply.Body)
	}
	return reply.Text("id")
}

// failedMail is stored directly, since this node has no mail server to refuse one.
func (s *scene) failedMail() (id string) {
	err := testenv.Pool(s.t, s.object("database")).QueryRow(s.t.Context(), `
		INSERT INTO mails (id, account_id, recipient, type, letter, due_at)
		VALUES (gen_random_uuid(), right($1, 32)::uuid, 'ada@example.com', 'invitation', '{}', NULL)
		RETURNING public_id('mail', id)`, s.key.AccountID).Scan(&id)
	if err != nil {
		s.t.Fatal(err)
	}
	return id
}

const (
	act    = "/v1/browser/runs/$browsing/act"
	finish = `{"actions":[{"type":"done"}],"wait":280}`
)

// sharedRun is one finished browser run for all rows that leave it as it is, since each run starts Chromium.
type sharedRun struct {
	mutex   sync.Mutex
	id, key string
}

// browsed moves the scene to the shared run's key.
func (s *scene) browsed() (id string) {
	shared := &s.walk.browsed
	shared.mutex.Lock()
	defer shared.mutex.Unlock()
	if shared.id == "" {
		shared.id = s.post(act, finish)
		shared.key = s.key.Key
	}
	s.key = s.walk.node.As(s.t, shared.key)
	return shared.id
}

func (s *scene) make(name string) string {
	switch name {
	case "unique":
		return strings.ToLower(rand.Text())
	case "accounts":
		return s.key.AccountID
	case "keys":
		return s.post("/v1/keys", "{}")
	case "members", "teams", "rules", "secrets", "servers", "toolsets", "topups", "webhooks":
		return s.post("/v1/"+name, examples[name+".create"])
	case "plans":
		return s.operator.Post("/v1/plans", os.Expand(examples["plans.create"], s.object)).Want(201).Text("id")
	case "invoices":
		return s.key.Invoice(s.object("unique"), "100")
	case "guardedServer":
		return s.post("/v1/servers", `{"name":"guarded","url":"$node/mcp/connect","auth":{"type":"oauth"}}`)
	case "personalServer":
		s.key = s.key.Sibling(with(e2e.EveryScope, "member_id", s.post("/v1/members", `{"email":"$unique@example.com","role":"owner"}`)))
		return s.key.Post("/v1/servers", `{"name":"personal","url":"%s/mcp","auth":{"type":"headers","per":"member",`+
			`"headers":{"Authorization":"Bearer {{token}}"}}}`, s.object("upstream")).Want(201).Text("id")
	case "group":
		return s.post("/v1/sign-on/groups", examples["sign_on.map_group"])
	case "mail":
		return s.failedMail()
	case "event":
		return s.post("/v1/webhooks/$webhooks/test", "")
	case "run":
		return s.post("/v1/tools/echo/run", `{"input":{}}`)
	case "command":
		return s.key.Post("/v1/feedback", examples["feedback.submit"]).Text("command_id")
	case "approvals":
		return s.key.Sibling(`{"approve_above_usd":0}`).Post("/v1/tools/echo/run", `{"input":{}}`).Text("id")
	case "image":
		return s.post("/v1/images/jobs", examples["images.generate"])
	case "browsing":
		return s.post("/v1/browser/runs?wait=280", with(examples["browser.run"], "save_profile", "harbour"))
	case "browsed":
		return s.browsed()
	case "awaitingCode":
		return s.post(act, `{"actions":[{"type":"enter_code","ref":1}],"wait":280}`)
	case "takenOver":
		return s.post("/v1/browser/runs/$browsing/takeover?wait=280", "")
	case "routine":
		s.post("/v1/browser/routines", examples["routines.create"])
		return "look-" + s.object("unique")
	case "profile":
		s.post(act, finish)
		return "harbour"
	}
	s.t.Fatalf("scene.make cannot make $%s yet", name)
	return ""
}
