package browser_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

var routineScenarios = []func(*scene){
	aMissingElementFailsItsStepOrGoesToTheModel, aRoutineIsACatalogToolOfItsAccount, badInputIsRefusedBeforeAnyHold,
	aModelsRunReplaysWithItsSecretsAndApprovals, rulesReachARoutine, dataThatNoPageShowsIsNeverRepeated, aRoutineUploadsTheCallersFile,
	anApprovalIsForTheRowThatWasFound, aRoutineCrossesFramesAndTabsButNotSites, aReplayAsksAPersonAgain,
	theDashboardSavesAndShowsARoutine,
}

func with(input values, name, value string) values {
	more := maps.Clone(input)
	more[name] = value
	return more
}

// fresh makes the scene's key one that has spent nothing.
func (s *scene) fresh() *scene {
	renewed := *s
	renewed.key = s.key.Sibling(`{}`)
	return &renewed
}

func aRoutineIsACatalogToolOfItsAccount(s *scene) {
	site, table := startHarbour(s), choreAt("table")
	s.teach(site, table).Want(201, "tool", "routine-table", "start_url", site.url+"/office?visit={visit}", "steps", e2e.JSON([][]string{
		{`type "{boat}" into textbox "Boat or kind" under "Harbour office"`, `click button "Search" under "Harbour office"`},
		{`click button "Book" beside "{boat}" under "Harbour office"`},
	}))
	s.key.Get("/v1/tools/routine-table").
		Want(200, "input_schema.required", `["boat","visit"]`, "example_input.boat", "Gull", "price.per_result_usd", "0.001")
	s.key.Post("/v1/tools/discover", `{"query":"harbour table"}`).Want(200, "data.0.id", "routine-table")

	narrow := s.key.Sibling(`{"tools":["routine-table"]}`)
	agent, v := narrow.MCP("/mcp"), site.expect(table, 1, "")
	if tools := agent.ToolNames(); !slices.Contains(tools, "browser_reply") || slices.Contains(tools, "browser_run") {
		s.Errorf("a key for one routine lists %v", tools)
	}
	answer := agent.Call("run_tool", `{"tool":"routine-table","input":%s}`, e2e.JSON(v.Values)).
		Want("charged $0.002", "data: "+table.dataOf(v), "Your code is "+v.code)
	wantAbsent(s, "the answer", answer.Text, "The recorded answer")
	narrow.WantSpent("0.002")
	narrow.Get("/v1/browser/runs/"+answer.RunID()).Want(200, "steps", "2", "data", table.dataOf(v))
	narrow.Delete("/v1/browser/routines/table").WantError(403, "FORBIDDEN", "the key that recorded")
	s.key.Get("/v1/browser/routines").Want(200, "data.#.name", `["table"]`, "data.0.runs", "1", "data.0.succeeded", "1")
	if tools := s.key.MCP("/mcp?tools=routine-*").ToolNames(); !slices.Contains(tools, "routine-table") {
		s.Errorf("a pattern lists %v", tools)
	}

	s.key.Sibling(`{"tools":["browser-*"]}`).Post("/v1/tools/routine-table/run", `{"input":%s}`, e2e.JSON(v.Values)).
		WantError(403, "FORBIDDEN")
	stranger := s.node.Account(s, "1")
	stranger.Get("/v1/tools/routine-table").WantError(404, "NOT_FOUND")
	stranger.Get("/v1/browser/routines/table").WantError(404, "NOT_FOUND")
	stranger.Post("/v1/browser/routines", `{"run_id":%q,"name":"theirs"}`, answer.RunID()).WantError(404, "NOT_FOUND")

	const again = `{"run_id":%q,"name":"table","inputs":%s,"replace":%t}`
	narrow.Post("/v1/browser/routines", again, answer.RunID(), e2e.JSON(v.Values), false).WantError(409, "CONFLICT", "replace: true")
	narrow.Post("/v1/browser/routines", again, answer.RunID(), e2e.JSON(v.Values), true).WantError(403, "FORBIDDEN")
	s.node.Operator(s).Post("/v1/browser/routines", again, answer.RunID(), e2e.JSON(v.Values), true).Want(201, "runs", "0")
	narrow.Get("/v1/tools/routine-table").Want(200, "example_input.boat", "Tern")
	narrow.Delete("/v1/browser/routines/table").Want(200)
	s.key.Get("/v1/tools/routine-table").WantError(404, "NOT_FOUND")
	s.node.Operator(s).Get("/v1/keys/"+narrow.KeyID).Want(200, "tools", `["(none)"]`)
}

func badInputIsRefusedBeforeAnyHold(s *scene) {
	site, _ := serve(s, map[string]string{"/": `<h1>Moorings</h1><label>Boat <input></label> <label>Days <input></label>
		<label>Quay <select><option>North<option>South</select></label>`})
	r := s.drive(site + "/quay/North")
	p := r.page()
	r.act(p.fill("Boat", "Gull"), p.fill("Days", "2")).act(action{Type: "select", Ref: p.ref("Quay"), Text: "North"})
	s.saveAs("moor", r, values{}).WantError(409, "CONFLICT", "That run is waiting", "done action")
	r.act(done("Moored.", ""))
	for phrase, inputs := range map[string]values{
		`never typed or chose. Give it as the run did. The run's steps: type "Gull"`: {"boat": "Albatross"},
		"have the same value":      {"boat": "Gull", "ship": "gull"},
		"every routine takes":      {"Approve": "Gull"},
		"letters, digits and":      {"the boat": "Gull"},
		"must be the value that t": {"boat": " "},
	} {
		s.saveAs("moor", r, inputs).WantError(400, "VALIDATION_FAILED", phrase)
	}
	s.saveAs("moor a boat", r, values{}).WantError(400, "VALIDATION_FAILED", "such as book-boat")
	s.saveAs("moor", r, values{"boat": " gull", "days": "2", "quay": "North"}).Want(201, "start_url", site+"/quay/{quay}")

	s = s.fresh()
	good := values{"boat": "Tern", "days": "3", "quay": "South"}
	s.replay("moor", values{"days": "3", "quay": "South"}).WantError(400, "VALIDATION_FAILED", "boat", `Example: {"boat"`)
	s.replay("moor", with(good, "boat", " ")).WantError(400, "VALIDATION_FAILED", "boat is missing or blank", "boat, days, quay")
	s.replay("moor", with(good, "quay", "..")).WantError(400, "VALIDATION_FAILED", "another page")
	s.replay("moor", with(good, "colour", "red")).WantError(400, "VALIDATION_FAILED", "colour")
	s.replay("moor", good, `"max_results":1`).WantError(400, "VALIDATION_FAILED", "at least 2")
	s.key.Get("/v1/tools/runs").Want(200, "data.#", "0")

	reply := s.key.Post("/v1/tools/routine-moor/run?wait=120", `{"input":{"boat":"Tern","days":14,"quay":"West/?x"}}`).
		WantError(200, "UPSTREAM_FAILED", `Step 2 of 2 could not select "West/?x"`, "no such option").
		Want(200, lastItem+"page.url", site+"/quay/West%2F%3Fx")
	e2e.WantPhrases(s, reply.Text(lastItem+"page.text"), `value="Tern"`, `value="14"`)
	s.key.WantSpent("0.002")
}

func aMissingElementFailsItsStepOrGoesToTheModel(s *scene) {
	site, mux := serve(s, nil)
	mux.HandleFunc("/{quay}", func(w http.ResponseWriter, r *http.Request) {
		label := map[string]string{"north": "Moor", "south": "Tie up", "east": "Tie up", "west": "Tie up",
			"sunk": "Leave"}[r.PathValue("quay")]
		fmt.Fprintf(w, `<!doctype html><h1>Quay</h1><label>Boat <input id=boat></label>
			<button onclick="said.textContent = 'Moored: ' + boat.value">%s</button><p id=said></p>`, label)
	})
	goal := s.model.goal(func(asked turn) reply {
		if asked.page().has("Tie up") {
			return take(asked.page().click("Tie up"))
		}
		return take(action{Type: "done", Text: "The quay is closed.", Failed: true})
	})
	r := s.start(goal, site+"/north", `"mode":"manual"`).waits("act")
	r.act(r.page().fill("Boat", "Gull")).act(r.page().click("Moor")).act(done("Moored.", ""))
	s.saveAs("moor", r, values{"boat": "Gull", "quay": "north"}).Want(201)

	cases := []struct{ quay, model, field, hold, charge, code, phrase string }{
		{"south", "", `"labels":{}`, "0.002", "0.001", "UPSTREAM_FAILED",
			`Step 2 of 2 could not click button "Moor" under "Quay": it is not on`},
		{"east", "fast", `"max_results":7`, "0.007", "0.001", "MAX_COST_EXCEEDED", "max_results of 8"},
		{"sunk", "fast", `"labels":{}`, "0.014", "0.007", "UPSTREAM_FAILED", "The quay is closed."},
		{"west", "fast", `"labels":{}`, "0.014", "0.008", "", ""},
	}
	keys := make([]*scene, len(cases))
	for i := range keys {
		keys[i] = s.fresh()
	}
	replies, _ := e2e.AtOnce(len(cases), func(i int) e2e.Reply {
		input := values{"boat": "Tern", "quay": cases[i].quay}
		if cases[i].model != "" {
			input["use_model"] = cases[i].model
		}
		return keys[i].replay("moor", input, cases[i].field)
	})
	for i, c := range cases {
		replies[i].WantError(200, c.code, c.phrase).Want(200, "hold_usd", c.hold, "charge_usd", c.charge)
		keys[i].key.WantSpent(c.charge)
	}
	e2e.WantPhrases(s, replies[3].Text(lastItem+"page.text"), "Moored: Tern")
	keys[3].key.Get("/v1/browser/runs/"+replies[3].Text("id")).Want(200, "steps", "2", "last_step.actions.0.action", `click "Tie up"`)
	e2e.WantPhrases(s, keys[0].key.Get("/v1/browser/runs/"+replies[0].Text("id")).Text("page.text"), "Tie up")
	if asked := s.model.asked(goal); len(asked) != 2 || !strings.Contains(asked[0].Prompt, `click button "Moor"`) {
		s.Errorf("the model was asked %d times, want twice and for the one move", len(asked))
	}
	s.key.Get("/v1/browser/routines/routine-moor").Want(200, "runs", "4", "succeeded", "1", "helped", "1")

	s.key = s.key.Sibling(`{"tools":["routine-*"]}`)
	s.replay("moor", values{"boat": "Tern", "quay": "west", "use_model": "fast"}).WantError(403, "FORBIDDEN", "browser-fast")
}

func aModelsRunReplaysWithItsSecretsAndApprovals(s *scene) {
	s.saveLogin()
	goal := s.model.goal(shopper)
	r := s.start(goal, s.site.URL+"/account", codeSchema, `"secrets":["shop","shop_totp"]`, `"approve":"none"`).
		Want(200, "status", "succeeded")
	saved := s.key.Post("/v1/browser/routines", `{"run_id":%q,"name":"sign-in"}`, r.Text("id")).
		Want(201, "secrets", `["shop","shop_totp"]`, "notes", "")
	wantAbsent(s, "the routine", saved.Body, strings.TrimPrefix(s.site.Password, "pw "))
	asked := len(s.model.asked(goal))

	s.fresh().replay("sign-in", values{}).WantError(403, "FORBIDDEN", "shop")

	s.key = s.key.Sibling(`{"secrets":["shop","shop_totp"],"browser_approve":"risky"}`)
	s.replay("sign-in", values{"approve": "none"}).WantError(403, "FORBIDDEN", "browser_approve")
	replay := s.follow(s.replay("sign-in", values{}).Want(202, "status", "waiting"))
	for range 2 {
		replay.next().waits("approval", "submits a form")
		s.key.Post(replay.path+"/reply", `{"approve":true}`).WantError(403, "FORBIDDEN", "only a person")
		s.node.Operator(s).Post(replay.path+"/reply?wait=0", `{"approve":true}`)
	}
	replay.next().ended("succeeded", 2, "0.002").Want(200, "data.code", s.site.Facts().Code)
	s.wantHidden(replay, goal)
	if len(s.model.asked(goal)) != asked {
		s.Error("the replay asked the model")
	}

	s.key.Post("/v1/tools/routine-sign-in/run?wait=120", `{"input":{"human":false}}`).
		WantError(200, "UPSTREAM_FAILED", `Step 1 of 2 could not click button "Sign in"`, "needs approval")
}

func anApprovalIsForTheRowThatWasFound(s *scene) {
	// While the run waits, the page gives each row's elements to the other boat.
	site, mux := serve(s, map[string]string{"/": `<ul><li><b id=first>Gull</b> <button onclick="fetch('/sink')">Delete</button>
		<li><b id=second>Tern</b> <button onclick="fetch('/sink')">Delete</button></ul>
		<script>const poll = setInterval(async () => {
			if (await (await fetch('/swap')).text() !== 'true') return;
			clearInterval(poll);
			first.textContent = 'Tern'; second.textContent = 'Gull';
			fetch('/swapped');
		}, 300)</script>`})
	var swap, swapped atomic.Bool
	var sunk atomic.Int32
	mux.HandleFunc("/swap", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, swap.Load()) })
	mux.HandleFunc("/swapped", func(http.ResponseWriter, *http.Request) { swapped.Store(true) })
	mux.HandleFunc("/sink", func(http.ResponseWriter, *http.Request) { sunk.Add(1) })
	r := s.drive(site)
	r.act(r.page().click("Delete")).waits("approval").post("reply", `{"approve":true}`).act(done("Deleted.", ""))
	s.saveAs("sink", r, values{"boat": "Gull"}).Want(201)

	s = s.fresh()
	replay := s.follow(s.replay("sink", values{"boat": "Tern"}).Want(202))
	replay.next().waits("approval", "Delete")
	swap.Store(true)
	testenv.Eventually(s, "the rows change places", swapped.Load)
	replay.post("reply", `{"approve":true}`).failed(1, "0.001", "UPSTREAM_FAILED", "the page changed while it waited")
	if sunk.Load() != 1 {
		s.Errorf("%d boats were deleted, want only the recorded run's", sunk.Load())
	}
}

func aRoutineCrossesFramesAndTabsButNotSites(s *scene) {
	pages := map[string]string{"/form": `<label>Boat <input id=boat></label>
		<button onclick="setTimeout(() => window.open('/ticket?boat=' + boat.value), location.search.length > 1 ? 300 : 0)">Print</button>`,
		"/ticket": `<p id=text></p><script>text.textContent = 'Ticket for ' + new URLSearchParams(location.search).get('boat')</script>`}
	office, _ := serve(s, pages)
	copied, _ := serve(s, pages)
	site, mux := serve(s, nil)
	mux.HandleFunc("/{quay}", func(w http.ResponseWriter, r *http.Request) {
		frame := map[string]string{"north": office + "/form", "south": office + "/form?slow",
			"copied": copied + "/form"}[r.PathValue("quay")]
		fmt.Fprintf(w, `<!doctype html><label>Boat <input></label><iframe src=%q></iframe>`, frame)
	})
	r := s.drive(site + "/north")
	r.do(`{"type":"type","ref":%s,"text":"Gull"}`, r.page().find(`\(frame (?s:.*?)\[(\d+)\]`)).act(r.page().click("Print"))
	r.act(action{Type: "switch_tab", Tab: 2}).shows("Ticket for Gull")
	s.saveAs("print", r.act(done("Printed.", "")), values{"boat": "Gull", "quay": "north"}).Want(201)

	s = s.fresh()
	const script = `const results = await tools.run("routine-print", {boat: "Tern", quay: "south"}); return results.at(-1).page.text`
	s.key.Post("/v1/scripts/run?wait=120", `{"code":%q,"max_cost_usd":0.01}`, script).
		Want(200, "items.0", "Ticket for Tern", "total_charge_usd", "0.003")
	s.replay("print", values{"boat": "Tern", "quay": "copied"}).
		WantError(200, "UPSTREAM_FAILED", "Step 1 of 3", "and not of "+office).Want(200, "charge_usd", "0")
	s.key.WantSpent("0.003")
}

func aReplayAsksAPersonAgain(s *scene) {
	site, _ := serve(s, map[string]string{"/": `<label>Code <input oninput="said.textContent = value.length + ' digits'"></label>
		<p id=said>`})
	r := s.drive(site)
	r.act(action{Type: "ask", Text: "Ready?"}).post("reply", `{"answer":"Yes."}`)
	r.post("takeover", `{"instructions":"Solve the puzzle."}`).post("reply", `{"done":true}`)
	r.act(action{Type: "enter_code", Ref: r.page().ref("Code")}).post("code", `{"code":"246810"}`).act(done("In.", ""))
	s.saveAs("enter", r, values{}).Want(201, "step_count", "1")

	s = s.fresh()
	replay := s.follow(s.replay("enter", values{}).Want(202))
	replay.next().waits("takeover", "Solve the puzzle.").post("reply", `{"done":true}`).waits("code")
	replay.post("code", `{"code":"13579135"}`).ended("succeeded", 1, "0.001").shows("8 digits")
}

func TestRoutinesFollowTheOperatorsCatalog(t *testing.T) {
	folder := t.TempDir()
	site, _ := serve(t, map[string]string{"/": "<p>Open"})
	file := fmt.Sprintf("id: routine-check\ndescription: The operator's own.\nprice: {per_call_usd: 0.5}\n"+
		"input_schema: {type: object}\nexample_input: {}\nhttp: {url: %q}\n", site)
	if err := os.WriteFile(filepath.Join(folder, "check.yaml"), []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	s := newScene(t, e2e.Start(t, settings(t, "TOOLBOOTH_CATALOG_DIR="+folder)), nil)
	r := s.drive(site).act(done("Open.", ""))
	s.saveAs("check", r, values{}).WantError(409, "CONFLICT", "taken on this server")
	s.key.Get("/v1/tools/routine-check").Want(200, "price.per_call_usd", "0.5")
	s.saveAs("look", r, values{}).Want(201)
	s.replay("look", values{"use_model": "fast"}).WantError(400, "UNSUPPORTED", "has no model")

	s.node.Operator(t).Patch("/v1/tools/browser-manual", `{"price":{"per_result_usd":0.004}}`).Want(200)
	s.replay("look", values{}).Want(200, "charge_usd", "0.004")
	s.node.Operator(t).Patch("/v1/tools/browser-manual", `{"enabled":false}`).Want(200)
	s.replay("look", values{}).WantError(400, "UNSUPPORTED", "switched it off")
	s.key.WantSpent("0.004")
}

func rulesReachARoutine(s *scene) {
	site, _ := serve(s, map[string]string{"/": `<label>Boat <input></label>`})
	r := s.drive(site + "/bank")
	s.saveAs("note", r.act(r.page().fill("Boat", "Gull"), done("Noted.", "")), values{"boat": "Gull"}).Want(201)
	admin := s.key.Sibling(e2e.EveryScope)
	s = s.fresh()
	for _, rule := range []string{
		`"tools":["routine-*"],"when":".input.boat == \"Tern\"","action":"deny"`,
		`"tools":["browser-*"],"when":".input.start_url | endswith(\"bank\")","action":"deny"`,
		`"tools":["routine-note"],"action":"redact","patterns":["email"]`,
	} {
		id := admin.Post("/v1/rules", "{%s}", rule).Want(201).Text("id")
		s.replay("note", values{"boat": "Tern"}).WantError(403, "FORBIDDEN", "The rule")
		admin.Delete("/v1/rules/" + id).Want(200)
	}
	s.key.WantSpent("0")

	admin.Post("/v1/rules", `{"tools":["browser-*"],"action":"ask"}`).Want(201)
	held := s.replay("note", values{"boat": "Tern"}).Want(202, "status", "waiting").Text("id")
	s.node.Operator(s).Post("/v1/approvals/"+held+"/approve", "").Want(200)
	ended := s.key.Get("/v1/tools/runs/"+held+"?wait=120").Want(200, "status", "succeeded")
	e2e.WantPhrases(s, ended.Text(lastItem+"page.text"), `value="Tern"`)

	// What was approved is not what would run.
	held = s.replay("note", values{"boat": "Tern"}).Want(202).Text("id")
	s.node.Operator(s).Post("/v1/browser/routines", `{"run_id":%q,"name":"note","replace":true}`, r.Text("id")).Want(201)
	s.node.Operator(s).Post("/v1/approvals/"+held+"/approve", "").Want(200)
	s.key.Get("/v1/tools/runs/"+held+"?wait=120").WantError(200, "NOT_FOUND", "recorded anew")
	s.key.WantSpent("0.001")
}

func dataThatNoPageShowsIsNeverRepeated(s *scene) {
	site, mux := serve(s, nil)
	mux.HandleFunc("/{boat}", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<!doctype html><p>Length: %d m</p>`, 3*len(r.PathValue("boat")))
	})
	goal := s.model.goal(func(turn) reply { return take(done("", `{"metres":18,"verdict":"long"}`)) })
	r := s.start(goal, site+"/Gull", `"mode":"manual"`, `"output_schema":{"required":["metres","verdict"]}`).waits("act")
	saved := s.saveAs("measure", r.act(done("Short.", `{"metres":12,"verdict":"short"}`)), values{"boat": "Gull"}).
		Want(201, "step_count", "1")
	e2e.WantPhrases(s, saved.Text("notes.0"), "Only use_model gives data.verdict")

	alone := s.replay("measure", values{"boat": "Petrel"}).Want(200, "status", "succeeded", "charge_usd", "0.001", lastItem+"data", "")
	e2e.WantPhrases(s, alone.Text(lastItem+"page"), "Length: 18 m", "Only use_model gives data.verdict")
	s.replay("measure", values{"boat": "Petrel", "use_model": "smart"}).
		Want(200, "charge_usd", "0.021", lastItem+"data", `{"metres":18,"verdict":"long"}`)
	s.key.WantSpent("0.022")
}

func aRoutineUploadsTheCallersFile(s *scene) {
	site, mux := serve(s, map[string]string{"/": `<form method=post action=/read enctype=multipart/form-data>
		<label>Manifest <input type=file name=manifest></label> <label>Password <input type=password></label><button>Read</button></form>`})
	mux.HandleFunc("POST /read", func(w http.ResponseWriter, r *http.Request) {
		if file, _, err := r.FormFile("manifest"); err == nil {
			_, _ = io.Copy(w, file)
		}
	})
	r := s.drive(site, `"approve":"none"`, `"files":[{"name":"cargo.txt","url":"data:,tea"}]`)
	p := r.page()
	r.act(action{Type: "upload", Ref: p.ref("Manifest"), File: "cargo.txt"}, p.fill("Password", "hunter-two"), p.click("Read")).shows("tea")
	saved := s.saveAs("declare", r.act(done("Read.", "")), values{}).Want(201)
	wantAbsent(s, "the routine", saved.Body+s.key.Get("/v1/tools/routine-declare").Body, "hunter-two")

	s.replay("declare", values{}).WantError(400, "VALIDATION_FAILED", "files")
	replayed := s.key.Post("/v1/tools/routine-declare/run?wait=120", `{"input":{"files":["data:,spices"]}}`)
	wantAbsent(s, "the replay", replayed.Want(200, lastItem+"page.text", "spices").Body, "hunter-two")
}

func theDashboardSavesAndShowsARoutine(s *scene) {
	site, _ := serve(s, map[string]string{"/": `<label>Boat <select><option>Gull<option>Tern</select></label><button>&lt;i>Go</button>`})
	r := s.drive(site)
	r.act(action{Type: "select", Ref: r.page().ref("Boat"), Text: "Gull"}, r.page().click("<i>Go"), done("Gone.", ""))
	owner, list := s.key.SignIn("owner"), s.node.URL+"/app/routines"
	e2e.WantPhrases(s, owner.Visit(list, nil).Want(200).Body, "No routines yet")
	runPage := s.node.URL + "/app/runs/" + r.Text("id")
	e2e.WantPhrases(s, owner.Submit(runPage, "name", "go", "inputs", "boat:Auk").Body, "never typed or chose")
	if next := owner.Submit(runPage, "name", "go", "inputs", "boat: Gull").Want(303).Header.Get("Location"); next != "/app/routines/go" {
		s.Errorf("saving leads to %s", next)
	}

	replayed := s.replay("go", values{"boat": "Tern"}).Want(200, "status", "succeeded")
	s.replay("go", values{"boat": "Auk"}).Want(200, "status", "failed")
	e2e.WantPhrases(s, owner.Visit(list, nil).Body, `href="/app/routines/go"`, "50%")
	e2e.WantPhrases(s, owner.Visit(list+"/go", nil).Want(200).Body, "50%", "select &#34;{boat}&#34; in select", "&lt;i&gt;Go")
	e2e.WantPhrases(s, owner.Visit(s.node.URL+"/app/runs/"+replayed.Text("id"), nil).Want(200).Body, "Step 1", "select &#34;Tern&#34;")
	e2e.WantPhrases(s, owner.Visit(s.node.URL+"/app/tools/routine-go", nil).Want(200).Body, `name="input.boat"`)
	owner.Submit(list + "/go").Want(303)
	s.key.Get("/v1/browser/routines").Want(200, "data.#", "0")
}
