package core

import (
	"encoding/csv"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
	"github.com/toolbooth/toolbooth/internal/text/spreadsheet"
)

// csvRows gives each row by the names of the columns.
func csvRows(t *testing.T, file string) (rows []map[string]string) {
	t.Helper()
	text, marked := strings.CutPrefix(file, spreadsheet.Mark)
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil || !marked {
		t.Fatalf("%v in %.500q", err, file)
	}
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, name := range records[0] {
			row[name] = record[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func wantLacks(t *testing.T, what, text, phrase string) {
	t.Helper()
	if strings.Contains(text, phrase) {
		t.Errorf("%s has %q: %.1000s", what, phrase, text)
	}
}

func TestARunsInputIsForThoseWhoMayReadItsResults(t *testing.T) {
	t.Parallel()
	upstream := e2e.NewUpstream(t)
	n := e2e.Start(t, upstream.Options())
	upstream.Register(t, n, "greeter")
	parent := n.Account(t, "1").Sibling(`{"scopes":["tools","keys"]}`)
	key := parent.Child(`{"name":"agent"}`)
	const logged = `{"record":"<b>7</b>","api_key":"[hidden]"}`
	started := key.Post("/v1/tools/echo/run", `{"input":{"record":"<b>7</b>","api_key":"k"}}`).
		Want(200, "items.0.api_key", "k", "input", "")
	id := started.Text("id")
	for _, reader := range []*e2e.Caller{key, parent, n.Operator(t)} {
		reader.Get("/v1/tools/runs/"+id).Want(200, "input", logged)
		if got := reader.Get("/v1/tools/runs?format=jsonl").Want(200).Get("input").Raw; got != logged {
			t.Errorf("the export has the input %s", got)
		}
	}
	for _, scopes := range []string{`["reports"]`, `["reports","tools"]`} {
		key.Sibling(`{"scopes":%s}`, scopes).Get("/v1/tools/runs?format=jsonl").Want(200, "id", id, "input", "")
	}
	for _, other := range []*e2e.Caller{key.Sibling(`{}`), n.Account(t, "0")} {
		other.Get("/v1/tools/runs/" + id).Want(404)
		wantLacks(t, "another's export", other.Get("/v1/tools/runs?format=csv").Want(200).Body, id)
	}
	wantLacks(t, "get_run", key.MCP("/mcp").Call("get_run", `{"run_id":%q}`, id).Want().Text, "[hidden]")
	admin := key.SignIn("admin")
	e2e.WantPhrases(t, admin.Visit(n.URL+"/app/runs/"+id, nil).Want(200).Body, `id="input"`, "&lt;b&gt;7", "[hidden]")
	e2e.WantPhrases(t, admin.Visit(n.URL+"/app/runs?tool=echo", nil).Body, `name="format" value="csv"`)
	e2e.WantPhrases(t, admin.Visit(n.URL+"/app/runs?format=jsonl&tool=echo", nil).Want(200).Body, logged)
	wantLacks(t, "finance's export", key.SignIn("finance").Visit(n.URL+"/app/runs?format=csv", nil).Want(200).Body, "[hidden]")

	key.MCP("/v1/mcp/greeter").Call("greet", `{"name":"Ada"}`).Want("Hello, Ada")
	relayed := key.Get("/v1/tools/runs?tool=greeter.greet").Text("data.0.id")
	key.Get("/v1/tools/runs/"+relayed).Want(200, "input", `{"name":"Ada"}`)
	key.WantSpent("0.003")
}

func TestRunsAndTheAuditLogAsFiles(t *testing.T) {
	t.Parallel()
	n := e2e.Start(t, e2e.NewUpstream(t).Options())
	key := n.Account(t, "1").Sibling(`{"name":"=cmd()","scopes":["tools","keys","account"]}`)
	const count = 205 // More than one page.
	for i := range count {
		key.Post("/v1/tools/echo/run", `{"input":{"n":%d,"text":"a,\"b\"\n"},"command_id":"-%d"}`, i, i).Want(200)
	}
	rows := csvRows(t, key.Get("/v1/tools/runs?format=csv").Want(200).Body)
	printed := n.Prints(t, key.Key, "runs", "--format", "jsonl", "--tool", "echo", "--from", "2020-01-01")
	lines := strings.Split(strings.TrimSpace(printed), "\n")
	if len(rows) != count || len(lines) != count {
		t.Fatalf("%d rows and %d lines, want %d", len(rows), len(lines), count)
	}
	for i, row := range rows {
		number := count - 1 - i
		input := fmt.Sprintf(`{"n":%d,"text":"a,\"b\"\n"}`, number)
		if row["input"] != input || row["command_id"] != fmt.Sprint("'-", number) || row["charge_usd"] != "0.001" ||
			gjson.Get(lines[i], "input").Raw != input || gjson.Get(lines[i], "id").Str != row["id"] {
			t.Fatalf("run %d is %v and %s", number, row, lines[i])
		}
	}
	if none := csvRows(t, n.Prints(t, key.Key, "runs", "--format", "csv", "--to", "2020-01-01")); none != nil {
		t.Errorf("%d runs before 2020", len(none))
	}
	key.Get("/v1/tools/runs?format=csv&limit=5").WantError(400, "VALIDATION_FAILED", "no limit or cursor")

	child := key.Child(`{"name":"made"}`)
	entries := csvRows(t, key.Get("/v1/audit?format=csv&actor="+key.KeyID).Want(200).Body)
	if len(entries) != 1 || entries[0]["actor_name"] != "'=cmd()" || entries[0]["target"] != child.KeyID {
		t.Errorf("the audit log has %v", entries)
	}
	key.Get("/v1/audit?format=jsonl").Want(200, "operation", "keys.create", "input.name", "made")
	child.Get("/v1/audit?format=csv").WantError(403, "FORBIDDEN")
	e2e.WantPhrases(t, key.SignIn("admin").Visit(n.URL+"/app/audit?format=csv", nil).Want(200).Body, child.KeyID)
	stranger := n.Account(t, "0").Sibling(`{"scopes":["account"]}`)
	wantLacks(t, "another account's export", stranger.Get("/v1/audit?format=csv").Want(200).Body, child.KeyID)
}

func TestALogLineForEachRunOnlyWhenAskedFor(t *testing.T) {
	t.Parallel()
	for _, asked := range []bool{true, false} {
		n := e2e.Start(t, e2e.NewUpstream(t).Options(
			fmt.Sprint("TOOLBOOTH_LOG_RUNS=", asked), "TOOLBOOTH_LOG_FORMAT=json", "TOOLBOOTH_LOG_LEVEL=error"))
		key := n.Account(t, "1")
		id := key.Post("/v1/tools/echo/run", `{"input":{"record":"private"},"labels":{"job":"a\nb"}}`).Want(200).Text("id")
		n.Stop()
		var got string
		for line := range strings.Lines(n.Output()) {
			if gjson.Get(line, "msg").Str == "run ended" {
				got += gjson.Get(line, "[run_id,key_id,tool,status,results,charge_usd,labels]").Raw
			}
		}
		want := fmt.Sprintf(`[%q,%q,"echo","succeeded",1,"0.001",{"job":"a\nb"}]`, id, key.KeyID)
		if asked && got != want || !asked && got != "" {
			t.Errorf("with TOOLBOOTH_LOG_RUNS=%t the log has %s", asked, got)
		}
		wantLacks(t, "the log", n.Output(), "private")
	}
}

func TestTheServersRetention(t *testing.T) {
	t.Parallel()
	n := e2e.Start(t, e2e.NewUpstream(t).Options("TOOLBOOTH_RETENTION=30d"))
	key := n.Account(t, "1")
	route := "/v1/tools/runs/" + key.Post("/v1/tools/echo/run", `{"input":{"n":1}}`).Want(200).Text("id")
	database := testenv.Pool(t, n.Setting("TOOLBOOTH_DATABASE_URL"))
	age := func(days int) {
		if _, err := database.Exec(t.Context(), `UPDATE ended_runs SET finished_at = $1`, time.Now().AddDate(0, 0, -days)); err != nil {
			t.Fatal(err)
		}
	}
	age(29)
	key.Get(route).Want(200, "input.n", "1", "items.#", "1")
	age(31)
	key.Get(route).Want(200, "input", "", "items.#", "0", "results_expired", "true", "charge_usd", "0.001")

	for _, bad := range []string{"7", "0d", "-1h", "9999d", "a week"} {
		refused := e2e.New(t, e2e.Options{Env: []string{"TOOLBOOTH_RETENTION=" + bad}}).TryStart()
		e2e.WantPhrases(t, fmt.Sprint(refused), "TOOLBOOTH_RETENTION", "such as 30d")
	}
}
