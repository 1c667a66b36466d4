package browser_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

func TestThroughAnotherNode(t *testing.T) {
	model := startModel(t)
	first, second := startPair(t, model.settings()...)
	peoplesBrowser := startPeoplesBrowser(t)
	for name, scenario := range map[string]func(*scene, *e2e.Node){
		"aPersonTakesOver": aPersonTakesOver, "aSupervisedTakeoverAsksForAKey": aSupervisedTakeoverAsksForAKey,
		"aTakeoverInterruptsTheModel": aTakeoverInterruptsTheModel, "financeGetsNoLinkToATakeover": financeGetsNoLinkToATakeover,
		"aPersonUsesListsFilesAndPrompts": aPersonUsesListsFilesAndPrompts, "aPersonOnAPhoneReadsAndPans": aPersonOnAPhoneReadsAndPans,
		"onlyAButtonDecidesAnApprovalAndOnlyOnce": onlyAButtonDecidesAnApprovalAndOnlyOnce,
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, first, model)
			s.peoplesBrowser = peoplesBrowser
			scenario(s, second)
		})
	}
}

// serveCaptcha is red until a form has been filled with mouse and keys, and then green.
func serveCaptcha(t testing.TB) string {
	site, mux := serve(t, map[string]string{"/{$}": `<body style="background:red"><form method=post action=/solved>
		<input name=word aria-label=Word style="position:absolute;left:900px;top:500px;width:200px;height:40px"></form>`})
	mux.HandleFunc("POST /solved", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<!doctype html><meta charset=utf-8><body style="background:lime">The word is %s.`, r.FormValue("word"))
	})
	return site
}

func (p person) solveCaptchaAndHandBack() {
	p.Helper()
	p.sees(600, 300, 0)
	p.clickAt(1000, 520)
	p.do(chromedp.KeyEvent("Thé pox" + kb.Backspace + "t" + kb.Enter))
	p.sees(600, 300, 1)
	p.do(chromedp.SendKeys(chromedp.CSS("#reply input"), "Solved it."), chromedp.Click(chromedp.CSS("#reply button")))
	p.waitUntil(`document.getElementById('status').textContent.startsWith('Sent.')`)
}

func aPersonTakesOver(s *scene, other *e2e.Node) {
	r := s.drive(serveCaptcha(s))
	r.key = s.key.On(other)
	link := r.key.MCP("/mcp?wait=120").Call("browser_takeover", `{"run_id":%q,"instructions":"Type the word."}`, r.Text("id")).
		Want(`"kind":"takeover"`, "Type the word.").Get("live_url").Str
	if !strings.HasPrefix(link, other.URL) {
		s.Fatalf("the link is %q", link)
	}
	r.key.Post(r.path+"/act", `{"actions":[{"type":"back"}]}`).WantError(409, "CONFLICT", "takeover")
	r.next().waits("takeover")

	personAt(s, link).solveCaptchaAndHandBack()
	r.next().waits("act").shows("The word is Thé pot.", "Solved it.")
	if status, view := open(s, link, ""); status != 403 || !strings.Contains(view, "expired") {
		s.Errorf("after the takeover its link answers %d", status)
	}
	r.act(action{Type: "hover", Ref: 999}).act(done("Through.", "")).ended("succeeded", 1, "0.001")
}

func aSupervisedTakeoverAsksForAKey(s *scene, other *e2e.Node) {
	s.key = s.key.Sibling(`{"name":"supervised","browser_approve":"risky"}`)
	goal := s.model.goal(func(asked turn) reply {
		if word := asked.page().find(`The word is (.+)\.`); word != "" {
			return take(done(word, ""))
		}
		return take(action{Type: "hand_over", Text: "There is a CAPTCHA."})
	})
	r := s.start(goal, serveCaptcha(s)).waits("takeover", "CAPTCHA")
	r.key = s.key.On(other)
	if status, _ := open(s, strings.Replace(r.Text("live_url"), "?", "/socket?", 1), ""); status != 403 {
		s.Errorf("the agent's own link opens the socket with %d", status)
	}

	visitor := personAt(s, r.Text("live_url"))
	visitor.do(chromedp.SendKeys(chromedp.CSS("#unlock input"), s.key.Key+kb.Enter))
	visitor.waitUntil(`document.getElementById('status').textContent.includes('may not approve')`)
	visitor.do(chromedp.Reload(),
		chromedp.SendKeys(chromedp.CSS("#unlock input"), s.key.Sibling(`{"name":"person","scopes":["approvals"]}`).Key+kb.Enter))
	visitor.solveCaptchaAndHandBack()
	r.next().ended("succeeded", 2, "0.012").Want(200, "answer", "Thé pot")
}

func aTakeoverInterruptsTheModel(s *scene, other *e2e.Node) {
	r, release := s.startStalled()
	r.key = s.key.On(other)
	r.post("takeover", "").waits("takeover")
	release()
	r.post("reply", `{"done":true}`).ended("succeeded", 2, "0.012")
}
