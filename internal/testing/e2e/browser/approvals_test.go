package browser_test

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

var approvalScenarios = []func(*scene){
	aRefusedActionIsNotDone, anApprovedActionIsDoneOnce, anInnocentButtonsRequestIsHeld,
	allAsksBeforeEveryChange, aChangedPageVoidsTheApproval,
	underAFloorOnlyAPersonApproves, aKeyCannotLiftItsFloorThroughAChild,
	withoutAHumanItIsRefused, nobodyRepliesInTime, waitingTakesNoSlot,
}

func (s *scene) wantDeleted(want bool) {
	s.Helper()
	if deleted := s.site.Facts().Deleted; deleted != want {
		s.Fatalf("the site's account is deleted: %v", deleted)
	}
}

func aRefusedActionIsNotDone(s *scene) {
	goal := s.model.goal(shopper)
	r := s.start(goal, s.site.URL+"/settings").waits("approval", `click "Delete my account"`, s.site.URL+"/settings/close")
	s.key.Get("/v1/browser/questions?kind=approval").
		Want(200, "data.#", "1", "data.0.run_id", r.Text("id"), "data.0.question.id", r.Text("question.id"))
	s.key.Get("/v1/browser/questions?kind=code").Want(200, "data.#", "0")
	s.key.Sibling(`{"name":"reader","scopes":["tools","reports"]}`).Get("/v1/browser/questions").Want(200, "data.#", "0")

	r.post("reply", `{"approve":false,"reason":"I still need it."}`).failed(2, "0.012", "UPSTREAM_FAILED", "It was not allowed.")
	e2e.WantPhrases(s, s.model.asked(goal)[1].Prompt, "refused by the caller: I still need it.")
	s.key.Get("/v1/browser/questions").Want(200, "data.#", "0")
	s.wantDeleted(false)
}

func anApprovedActionIsDoneOnce(s *scene) {
	r := s.start(s.model.goal(shopper), s.site.URL, codeSchema).waits("approval", `click "Place order"`)
	link := r.Text("live_url")
	if orders := s.site.Facts().Orders; len(orders) != 0 {
		s.Fatalf("before approval the site has %v", orders)
	}
	s.key.Post(r.path+"/reply", `{"approve":true,"question_id":"ask_earlier"}`).WantError(409, "CONFLICT", "another question")
	replyAt(s, link+"x", `{"approve":true}`, 403)
	replyAt(s, link, `{"approve":true}`, 204)
	replyAt(s, link, `{"approve":true}`, 403)
	r.next().ended("succeeded", 5, "0.03")
	if orders := s.site.Facts().Orders; len(orders) != 1 {
		s.Errorf("the site has %v", orders)
	}
}

func anInnocentButtonsRequestIsHeld(s *scene) {
	r := s.drive(s.site.URL + "/settings")
	tidy := r.page().click("Tidy up")
	r.act(tidy).waits("approval", "send DELETE "+s.site.URL+"/api/me").post("reply", `{"approve":false}`).stumbled("refused")
	s.wantDeleted(false)
	r.act(tidy).waits("approval").post("reply", `{"approve":true}`).shows("Done.")
	s.wantDeleted(true)
}

func allAsksBeforeEveryChange(s *scene) {
	r := s.drive(s.site.URL+"/order", `"approve":"all"`)
	r.act(action{Type: "hover", Ref: r.page().ref("Help")}, r.page().fill("Your name", "Ada"), r.page().click("Help"))
	r.waits("approval", `type "Ada" into "Your name"`).post("reply", `{"approve":true}`)
	r.waits("approval", `click "Help"`).post("reply", `{"approve":false}`).waits("act").shows(`value="Ada"`)
}

func aChangedPageVoidsTheApproval(s *scene) {
	site, mux := serve(s, map[string]string{"/{$}": `<button id=pay onclick="this.after('Paid')">Pay $1</button>
		<script>new EventSource('/raise').onmessage = () => { pay.textContent = 'Pay $900'; new Image().src = '/raised' }</script>`})
	raise, raised := make(chan struct{}), make(chan struct{})
	mux.HandleFunc("/raise", func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-raise:
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, "data: now\n\n")
		case <-r.Context().Done():
		case <-s.Context().Done():
		}
	})
	mux.HandleFunc("/raised", func(http.ResponseWriter, *http.Request) { raised <- struct{}{} })
	r := s.drive(site)
	r.act(r.page().click("Pay $1")).waits("approval", "Pay $1")
	raise <- struct{}{}
	<-raised
	r.post("reply", `{"approve":true}`).stumbled("the page changed").shows("Pay $900")
	wantAbsent(s, "the page", r.Text("page.text"), "Paid")
}

func underAFloorOnlyAPersonApproves(s *scene) {
	s.key = s.key.Sibling(`{"name":"supervised","browser_approve":"risky"}`)
	approver := s.key.Sibling(`{"name":"approver","scopes":["tools","approvals"]}`)
	s.key.Post("/v1/browser/runs", "%s", task("Delete.", s.site.URL, `"approve":"none"`)).
		WantError(403, "FORBIDDEN", "browser_approve is risky")
	r := s.drive(s.site.URL + "/settings")
	r.act(r.page().click("Delete my account")).waits("approval")

	s.key.Post(r.path+"/reply", `{"approve":true}`).WantError(403, "FORBIDDEN", "only a person")
	s.key.MCP("/mcp").Call("browser_reply", `{"run_id":%q,"approve":true}`, r.Text("id")).WantError("FORBIDDEN", "live_url")
	approver.MCP("/mcp").Call("browser_reply", `{"run_id":%q,"approve":true}`, r.Text("id")).WantError("NOT_FOUND")
	replyAt(s, r.Text("live_url"), `{"approve":true}`, 403)
	replyAt(s, strings.Replace(r.Text("live_url"), ".limited.", ".full.", 1), `{"approve":true}`, 403)
	replyAt(s, s.key.Get("/v1/browser/questions").Text("data.0.live_url"), `{"approve":true}`, 403)
	s.wantDeleted(false)

	approver.Get("/v1/browser/questions").Want(200, "data.0.run_id", r.Text("id"))
	approver.Post(r.path+"/reply?wait=120", `{"approve":true}`).Want(202, "last_step.actions.0.result", "approved by a person")
	s.wantDeleted(true)
}

func aKeyCannotLiftItsFloorThroughAChild(s *scene) {
	parent := s.key.Sibling(`{"name":"supervised","browser_approve":"all","scopes":["tools","keys","approvals"]}`)
	s.key = parent.Child(`{"name":"child"}`)
	r := s.drive(s.site.URL)
	r.act(r.page().click("Help")).waits("approval")
	parent.Post(r.path+"/reply", `{"approve":true}`).WantError(403, "FORBIDDEN", "only a person")
	r.post("reply", `{"approve":false}`).stumbled("refused")
	r.act(r.page().click("Help")).waits("approval")
	s.node.Operator(s).Post(r.path+"/reply?wait=120", `{"approve":true}`).Want(202, "page.url", s.site.URL+"/help")
}

func withoutAHumanItIsRefused(s *scene) {
	r := s.drive(s.site.URL+"/settings", `"human":false`)
	r.act(r.page().click("Delete my account")).waits("act").stumbled("needs approval", "human: false")
	r.act(r.page().click("Tidy up")).waits("act").stumbled("send DELETE", "human: false")
	r.act(action{Type: "ask", Text: "May I?"}).waits("act").stumbled("no person is available")
	s.key.Post(r.path+"/takeover", "").WantError(409, "CONFLICT", "human: false")
	s.wantDeleted(false)
}

func nobodyRepliesInTime(s *scene) {
	r := s.start(s.model.goal(shopper), s.site.URL, `"human_timeout_minutes":0.02`)
	link := r.Text("live_url")
	r.next().failed(3, "0.018", "CONFLICT", "Nobody replied", "human_timeout_minutes")
	if status, _ := open(s, cmp.Or(link, s.node.URL+"/browser/live/"+r.Text("id")), ""); status != 403 || len(s.site.Facts().Orders) > 0 {
		s.Errorf("afterwards the link answers %d, and the site has %v", status, s.site.Facts().Orders)
	}
}

func waitingTakesNoSlot(s *scene) {
	s.node.Operator(s).Patch("/v1/accounts/"+s.key.AccountID, `{"max_concurrent_runs":1}`).Want(200)
	waiting := s.start(s.model.goal(shopper), s.site.URL+"/settings").waits("approval")
	s.start(s.model.goal(shopper), s.site.URL+"/voucher").Want(200, "status", "succeeded")
	waiting.post("reply", `{"approve":false}`).Want(200, "steps", "2")
	s.key.WantSpent("0.024")
}
