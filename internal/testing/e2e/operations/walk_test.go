package operations

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/toolbooth/toolbooth/internal/network/httpx"
	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

// notTools are the only operations that MCP may lack.
var notTools = map[string]string{
	"browser.code":    "takes a one-time code",
	"servers.connect": "takes a personal token",
	"secrets.create":  "takes a secret's value",
	"secrets.update":  "takes a secret's value",
	"images.content":  "answers with a file, to which get_image links",
	"browser.cancel":  "is runs_cancel under another route",
}

// unlisted are the arguments that a tool's schema may leave out, to keep it short. It still takes them.
var unlisted = []string{"wait", "limit", "format", "labels", "max_cost_usd", "account_id", "question_id"}

var (
	scopes     = []string{"tools", "reports", "keys", "servers", "secrets", "approvals", "account"}
	pickOwners = []string{"reports", "keys", "servers"}
)

// alsoOpenTo are the scopes that get past an operation's access, for the operation to decide what they may reach.
var alsoOpenTo = map[string][]string{
	"accounts.get":  {"reports"},
	"accounts.list": {"reports"},
	"runs.list":     {"reports"},
	"refusals.list": {"reports"},
	"invoices.get":  {"account"},
	"invoices.list": {"account"},
	"topups.get":    {"reports"},
	"topups.list":   {"reports"},
	"members.get":   pickOwners, "members.list": pickOwners, "teams.get": pickOwners, "teams.list": pickOwners,
	"balance.get": {"reports", "account"}, "servers.get": {"tools"}, "servers.list": {"tools"},
	"servers.connect": {"tools"}, "servers.connection": {"tools"}, "servers.disconnect": {"tools"},
	"toolsets.get": {"tools"}, "toolsets.list": {"tools"},
	"browser.code":      {"approvals"},
	"browser.questions": {"approvals"},
	"browser.reply":     {"approvals"},
	"browser.status":    {"approvals"},
	"browser.steps":     {"approvals"},
	"keys.create":       scopes,
	"keys.revoke":       scopes,
	"keys.rotate":       scopes,
	"receipts.get":      scopes,
	"receipts.list":     scopes,
	"feedback.list":     scopes,
}

// walk is what the rows share.
type walk struct {
	node     *e2e.Node
	upstream e2e.Upstream
	// keys are by scope, and also "keyless", "operator" and "bound", to a server.
	keys map[string]string
	// tools are those that each of the keys is shown, by name.
	tools map[string]map[string]gjson.Result
	// limitedAccount allows each of its keys one request a minute.
	limitedAccount string
	browsed        sharedRun
}

func newWalk(t *testing.T) *walk {
	w := &walk{
		upstream: e2e.NewUpstream(t),
		keys:     map[string]string{"keyless": "", "operator": e2e.OperatorKey},
		tools:    map[string]map[string]gjson.Result{},
	}
	w.node = e2e.Start(t, w.upstream.Everything(t))
	account := w.node.Account(t, "1")
	for _, scope := range scopes {
		w.keys[scope] = account.Sibling(`{"scopes":[%q]}`, scope).Key
	}
	w.tools["every scope"] = account.Sibling(e2e.EveryScope).Tools(jsonEndpoint)
	for name, key := range w.keys {
		w.tools[name] = w.node.As(t, key).Tools(jsonEndpoint)
	}
	w.keys["bound"] = account.Sibling(`{"server_id":%q}`, w.upstream.Register(t, w.node, "greeter")).Key
	w.limitedAccount = w.node.Operator(t).Post("/v1/accounts", `{"name":"limited","rate_limit_per_minute":1}`).Want(201).Text("id")
	return w
}

func TestEveryOperationIsTheSameOnBothSurfaces(t *testing.T) {
	t.Parallel()
	w := newWalk(t)
	table := w.node.Operations(t)
	for _, id := range slices.Concat(slices.Collect(maps.Keys(notTools)), slices.Collect(maps.Keys(alsoOpenTo)),
		slices.Collect(maps.Keys(examples))) {
		if !slices.ContainsFunc(table, func(op e2e.Operation) bool { return op.ID == id }) {
			t.Errorf("the table has no %s", id)
		}
	}
	for _, op := range table {
		t.Run(op.ID, func(t *testing.T) {
			t.Parallel()
			w.checkTool(t, op)
			w.checkPermissions(t, op)
			w.checkRequestLimits(t, op)
			if op.Writes {
				w.checkWrite(t, op)
			} else {
				w.checkRead(t, op)
			}
		})
	}
}

func (w *walk) definition(op e2e.Operation) gjson.Result {
	if op.Access == "operator" {
		return w.tools["operator"][op.Tool]
	}
	return w.tools["every scope"][op.Tool]
}

func (w *walk) checkTool(t *testing.T, op e2e.Operation) {
	tool := w.definition(op)
	if tool.Exists() == (notTools[op.ID] != "") {
		t.Fatalf("it must be listed as a tool, or else be in notTools with the reason; its tool is %q", op.Tool)
	}
	if !tool.Exists() {
		return
	}
	listed := tool.Get("inputSchema.properties").Map()
	for name := range op.Arguments {
		if !listed[name].Exists() && !slices.Contains(unlisted, name) {
			t.Errorf("the tool lacks the argument %s", name)
		}
	}
	for name := range listed {
		if !op.Arguments[name].Exists() {
			t.Errorf("REST lacks the argument %s", name)
		}
	}
	readOnly, destructive := tool.Get("annotations.readOnlyHint"), tool.Get("annotations.destructiveHint")
	if !readOnly.IsBool() || !destructive.IsBool() || readOnly.Bool() && destructive.Bool() ||
		!op.Writes && !readOnly.Bool() || op.Method == http.MethodDelete && !destructive.Bool() {
		t.Errorf("the hints do not fit a %s: %s", op.Method, tool.Get("annotations"))
	}
}

// probe is a call that gets as far as validation and no further, so it shows who is let in and changes nothing.
func probe(op e2e.Operation, filler string) string {
	var inPath string
	for name := range op.Arguments {
		if strings.Contains(op.Path, "{"+name+"}") {
			inPath += `"` + name + `":"x",`
		}
	}
	return `{` + inPath + `"no_such_argument":"` + filler + `"}`
}

func wantAlike(t *testing.T, what string, caller *e2e.Caller, op e2e.Operation, arguments, code string) {
	t.Helper()
	for _, each := range surfacesOf(op) {
		if got := each.call(caller, op, arguments); got.code != code {
			t.Errorf("%s, over %s: got %.300v, want %s", what, each.name, got, code)
		}
	}
}

func (w *walk) checkPermissions(t *testing.T, op e2e.Operation) {
	const admitted = "VALIDATION_FAILED"
	for name, key := range w.keys {
		want := "FORBIDDEN"
		switch {
		case name == "bound":
		case name == "keyless" && op.Access != "public":
			want = "UNAUTHENTICATED"
		case name == "operator", name == op.Access, op.Access == "public", op.Access == "any", slices.Contains(alsoOpenTo[op.ID], name):
			want = admitted
		}
		wantAlike(t, "the key "+name, w.node.As(t, key), op, probe(op, "x"), want)
		if want == "FORBIDDEN" && w.tools[name][op.Tool].Exists() {
			t.Errorf("the key %s is shown a tool that it may not use", name)
		}
	}
}

// carryFiles may be larger than other requests.
var carryFiles = []string{"browser.run", "images.generate"}

var largeFiller = strings.Repeat("x", httpx.MaxBody)

func (w *walk) checkRequestLimits(t *testing.T, op e2e.Operation) {
	operator, want := w.node.Operator(t), "TOO_LARGE"
	if slices.Contains(carryFiles, op.ID) {
		want = "FORBIDDEN" // The size passes, and the operator's key is refused before the input is read.
	}
	wantAlike(t, "a large request", operator, op, probe(op, largeFiller), want)

	hasty := w.node.As(t, operator.Post("/v1/keys?account_id="+w.limitedAccount, `{}`).Want(201).Text("key"))
	hasty.Get("/v1/balance").Want(200)
	wantAlike(t, "a key past its rate limit", hasty, op, probe(op, "x"), "RATE_LIMITED")
}
