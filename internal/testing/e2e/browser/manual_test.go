package browser_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/toolbooth/toolbooth/internal/app/practice"
	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

func TestWithoutAModel(t *testing.T) {
	node := e2e.Start(t, settings(t))
	e2e.WantPhrases(t, node.Output(), "mode fast has no model", "TOOLBOOTH_ANTHROPIC_API_KEY")
	play(t, node, nil,
		anAgentDrivesOverMCP, aCrossSiteFrameIsOperated, aNewTabAndItsDialogAreFollowed,
		filesGoUpAndComeDown, aFileThatCannotBeFetchedCostsNothing,
		aStartPageThatDoesNotLoadCostsNothing, badActionsAreRefusedForFree,
		aStepIsTakenOnce, theLastStepLeavesRoomForDone, badInputHoldsNothing,
		aRunIsItsKeysAlone, aPriceAwaitsApproval, webFetchRendersAScriptShell,
		theMouseOpensMovesAndClicksThrough, aCoordinateIsJudgedByWhatLiesThere, theCallerSeesThePage)
}

func anAgentDrivesOverMCP(s *scene) {
	agent := s.key.MCP("/mcp?wait=120")
	for _, tool := range []string{"browser_run", "browser_status", "browser_reply", "browser_takeover", "browser_act"} {
		if !slices.Contains(agent.ToolNames(), tool) {
			s.Errorf("%s is not listed", tool)
		}
	}
	agent.Call("browser_run", "%s", task("Order.", s.site.URL, `"mode":"fast"`)).WantError("UNSUPPORTED", "mode manual needs none")
	answer := agent.Call("browser_run", "%s", task("Order.", s.site.URL+"/order", codeSchema)).
		Want(`"tool":"browser-manual"`, `"kind":"act"`, `"hold_usd":0.025`)
	id, shown := answer.RunID(), page(answer.Get("page.text").Str)
	act := func(actions ...action) e2e.Answer {
		return agent.Call("browser_act", `{"run_id":%q,"actions":%s}`, id, e2e.JSON(actions))
	}
	act(shown.fill("Your name", "Ada"), shown.click("Place order")).Want(`"kind":"approval"`, "submits a form")
	answer = agent.Call("browser_reply", `{"run_id":%q,"approve":true}`, id).Want("Thank you", "approved by the caller")
	code := page(answer.Get("page.text").Str).find(`code: (\w+)`)
	act(done("Ordered.", `{"code":7}`)).WantError("VALIDATION_FAILED", "does not fit", "code")
	act(done("Ordered.", `{"code":"`+code+`"}`)).Want(`"status":"succeeded"`, `"data":{"code":"`+s.site.Facts().Code+`"}`)
	act(shown.click("Shop")).WantError("CONFLICT", "has ended")
	s.key.WantSpent("0.001")
}

func aCrossSiteFrameIsOperated(s *scene) {
	r := s.drive(s.site.URL + "/voucher").shows("(frame " + s.site.OtherURL + "/widget)")
	r.act(r.page().fill("Voucher name", "SPRING"), r.page().click("Look up")).shows("Voucher code: " + s.site.Facts().Code)
}

func aNewTabAndItsDialogAreFollowed(s *scene) {
	r := s.drive(s.site.URL+"/help", `"approve":"none"`)
	r.act(r.page().click("terms")).Want(202, "page.url", s.site.URL+"/terms", "page.tabs.#", "2")
	r.act(r.page().click("Show the returns policy")).shows("Are you over 18?")
	r.act(action{Type: "dialog", Accept: true}).shows("Returns code: " + s.site.Facts().Code)
	r.act(action{Type: "switch_tab", Tab: int(r.Get("page.tabs.0.number").Int())}).shows("# Help")
}

func filesGoUpAndComeDown(s *scene) {
	store, mux := serve(s, nil)
	mux.HandleFunc("/lists/spring.csv", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, practice.ShoppingList) })
	r := s.drive(s.site.URL+"/files", `"approve":"none"`,
		`"files":["`+store+`/lists/spring.csv","data:text/plain;base64,U2VuY2hh",{"name":"é.txt","url":"data:,Assam%20tea"}]`)
	r.act(action{Type: "upload", Ref: r.page().ref("Shopping list"), File: "/etc/hostname"}).stumbled("no file named", "spring.csv")
	for i, file := range []struct{ name, content string }{
		{"spring.csv", practice.ShoppingList}, {"file.txt", "Sencha"}, {"é.txt", "Assam tea"},
	} {
		r.act(action{Type: "upload", Ref: r.page().ref("Shopping list"), File: file.name}, r.page().click("Upload")).shows("List received")
		r.act(r.page().click("Download receipt"), navigate(s.site.URL+"/files")).shows("Downloaded receipt.txt")
		link := r.Text(fmt.Sprintf("files.%d.url", i))
		if status, receipt := open(s, link, ""); status != 200 || receipt != practice.Receipt(file.content) {
			s.Errorf("after %s the site has %q, and the link answers %d: %s", file.name, s.site.Facts().Uploaded, status, receipt)
		}
		if status, _ := open(s, link+"x", ""); status == 200 {
			s.Error("a link with another signature works")
		}
	}
	r.act(done("Sent.", "")).ended("succeeded", 7, "0.007").Want(200, "files.#", "3", "files.0.name", "receipt.txt")
}

func aFileThatCannotBeFetchedCostsNothing(s *scene) {
	s.start("Upload.", s.site.URL, `"files":["`+s.site.URL+`/missing.csv"]`).failed(0, "0", "UPSTREAM_FAILED", "File 1", "404")
}

func aStartPageThatDoesNotLoadCostsNothing(s *scene) {
	site, mux := serve(s, nil)
	mux.HandleFunc("/", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	s.start("Look.", site).failed(0, "0", "UPSTREAM_FAILED", site, "could not be loaded")
}

func badActionsAreRefusedForFree(s *scene) {
	r := s.drive(s.site.URL)
	for actions, cause := range map[string]string{
		`[]`:                               "1 to 5 actions",
		`[{"type":"click"}]`:               "click needs ref",
		`[{"type":"click","x":5}]`:         "x and y",
		`[{"type":"click","x":5,"y":800}]`: "y from 0 to 799",
		`[{"type":"drag","ref":1}]`:        "to_ref, or else to_x and to_y",
		`[{"type":"drag","ref":1,"to_x":-1,"to_y":0}]`:     "off the page",
		`[{"type":"drag","ref":1,"to_ref":2,"via":[[1]]}]`: "list of points",
		`[{"type":"click","ref":1,"modifiers":["Hyper"]}]`: "Shift, Control",
		`[{"type":"type","text":"a\n"}]`:                   "one line",
		`[{"type":"select","ref":1}]`:                      "options",
		`[{"type":"fly"}]`:                                 "navigate",
		`[{"type":"done"},{"type":"back"}]`:                "done must come last",
		`[{"type":"wait","seconds":600}]`:                  "up to 30",
		`[{"type":"navigate","url":"javascript:void 0"}]`:  "http or https",
	} {
		s.key.Post(r.path+"/act", `{"actions":%s}`, actions).WantError(400, "VALIDATION_FAILED", cause)
	}
	r.act(action{Type: "click", Ref: 999}).stumbled("no element [999]").waits("act")
	r.act(done("Seen.", "")).ended("succeeded", 1, "0.001")
}

func aStepIsTakenOnce(s *scene) {
	site, _ := serve(s, map[string]string{"/": `<button onclick="this.after('+')">More</button>`})
	r := s.drive(site)
	command := fmt.Sprintf(`{"command_id":"more","actions":[%s]}`, e2e.JSON(r.page().click("More")))
	var twins sync.WaitGroup
	for range 4 {
		twins.Go(func() {
			if reply := s.key.Post(r.path+"/act?wait=120", "%s", command); reply.Text("steps") != "1" {
				s.Errorf("a twin got %s", reply.Body)
			}
		})
	}
	twins.Wait()
	if r.post("act", "%s", command); strings.Count(r.Text("page.text"), "+") != 1 {
		s.Errorf("the page is %q", r.Text("page.text"))
	}
	r.act(done("Seen.", "")).ended("succeeded", 1, "0.001")
}

func theLastStepLeavesRoomForDone(s *scene) {
	r := s.drive(s.site.URL, `"max_steps":1`)
	r.act(r.page().click("Help")).waits("act", "max_steps is used").shows("# Help")
	s.key.Post(r.path+"/act", `{"actions":[{"type":"back"}]}`).WantError(402, "MAX_COST_EXCEEDED", "done")
	r.act(done("Seen.", "")).ended("succeeded", 1, "0.001").Want(200, "answer", "Seen.")
}

func badInputHoldsNothing(s *scene) {
	for body, cause := range map[string]string{
		task(" ", s.site.URL):                                    "goal is blank",
		task("Look.", "shop.example"):                            "https://example.com/",
		task("Look.", s.site.URL, `"mode":"slow"`):               "manual",
		task("Look.", s.site.URL, `"max_steps":201`):             "max_steps",
		task("Look.", s.site.URL, `"human_timeout_minutes":121`): "120",
		task("Look.", s.site.URL, `"output_schema":{"type":7}`):  "not a valid JSON Schema",
		task("Look.", s.site.URL, `"output_schema":"{}"`):        "output_schema",
		task("Look.", s.site.URL, `"save_profile":true`):         "needs profile",
		task("Look.", s.site.URL, `"files":["list.csv"]`):        "cannot see your disk",
	} {
		s.key.Post("/v1/browser/runs", "%s", body).WantError(400, "VALIDATION_FAILED", cause)
	}
	s.node.Account(s, "0.0105").Post("/v1/browser/runs", "%s", task("Look.", s.site.URL)).
		WantError(402, "INSUFFICIENT_BALANCE", "largest max_steps that fits is 10")
	s.key.Get("/v1/tools/runs").Want(200, "data.#", "0")
}

func aRunIsItsKeysAlone(s *scene) {
	r := s.drive(s.site.URL)
	outsider := s.node.Account(s, "5")
	for _, other := range []*e2e.Caller{
		s.key.Sibling(`{"name":"other"}`), outsider, outsider.Sibling(`{"name":"approver","scopes":["tools","approvals"]}`),
	} {
		other.Get(r.path).WantError(404, "NOT_FOUND")
		other.Get(r.path+"/steps").WantError(404, "NOT_FOUND")
		for command, body := range map[string]string{
			"act": `{"actions":[{"type":"back"}]}`, "reply": `{"done":true}`, "code": `{"code":"1234"}`, "takeover": "", "cancel": "",
		} {
			other.Post(r.path+"/"+command, "%s", body).WantError(404, "NOT_FOUND")
		}
	}
	s.key.Sibling(`{"name":"approver","scopes":["tools","approvals"]}`).Post(r.path+"/act", `{"actions":[{"type":"back"}]}`).
		WantError(404, "NOT_FOUND")
	s.key.MCP("/mcp").Call("runs_cancel", `{"run_id":%q}`, r.Text("id")).Want()
	r.next().ended("cancelled", 0, "0")
}

func aPriceAwaitsApproval(s *scene) {
	s.key = s.key.Sibling(`{"name":"watched","approve_above_usd":"0.01"}`)
	r := s.start("Look.", s.site.URL)
	r.Want(202, "status", "waiting", "page", "")
	_, approval, _ := strings.Cut(r.Text("approval_url"), "/app/approvals/")
	s.node.Operator(s).Post("/v1/approvals/"+approval+"/approve", "").Want(200)
	r.next().waits("act").shows("# Harbour Tea").Want(202, "approval_url", "")
}

func webFetchRendersAScriptShell(s *scene) {
	site, mux := serve(s, map[string]string{"/{$}": `<title>Hours</title><div id=root></div>
		<script>fetch('/hours').then((reply) => reply.text())
			.then((text) => { root.innerHTML = '<h1>Opening hours</h1><p>' + text })</script>`})
	mux.HandleFunc("/hours", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "On Sundays we open at noon.") })
	fetched := s.key.Post("/v1/web/fetch?wait=120", `{"url":%q}`, site).Want(200, "status", "succeeded")
	e2e.WantPhrases(s, fetched.Text("items.0.markdown"), "On Sundays we open at noon.")
	s.key.WantSpent("0.0009")
}
