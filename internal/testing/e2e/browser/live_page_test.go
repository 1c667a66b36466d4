package browser_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

// The list is in a frame, and two of its options read the same.
const pickersPage = `<style>body { background: red } body > *, form * { position: absolute; left: 100px; width: 200px; height: 40px }
	</style>
	<iframe style="top: 100px; border: 0" srcdoc="<body style='margin: 0'>
		<select style='width: 200px; height: 40px' onchange='parent.document.forms[0].tea.value = this.value'>
		<option>None<optgroup label=Green><option value=green>Large</optgroup><optgroup label=Black><option value=black>Large"></iframe>
	<form method=post action=/sent enctype=multipart/form-data style="top: 0; left: 0">
		<input name=tea type=hidden><input name=word type=hidden><input name=list type=file multiple style="top: 200px">
		<button style="top: 300px" onclick="this.form.word.value = prompt('Which word?')">Send</button>
	</form>`

func aPersonUsesListsFilesAndPrompts(s *scene, _ *e2e.Node) {
	site, mux := serve(s, map[string]string{"/{$}": pickersPage})
	mux.HandleFunc("POST /sent", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<!doctype html><body style="background:lime">Tea %s, word %s.`, r.FormValue("tea"), r.FormValue("word"))
		for _, sent := range r.MultipartForm.File["list"] {
			file, _ := sent.Open()
			content, _ := io.ReadAll(file)
			fmt.Fprintf(w, "<p>%s %.8x", sent.Filename, sha256.Sum256(content))
		}
	})
	var paths, arrived []string
	for name, content := range map[string][]byte{"large.bin": bytes.Repeat([]byte("\xff\x00 tea 7"), 100_000), "empty.txt": nil} {
		paths = append(paths, filepath.Join(s.TempDir(), name))
		arrived = append(arrived, fmt.Sprintf("%s %.8x", name, sha256.Sum256(content)))
		if err := os.WriteFile(paths[len(paths)-1], content, 0o600); err != nil {
			s.Fatal(err)
		}
	}
	r := s.drive(site).post("takeover", "").waits("takeover")
	p := personAt(s, r.Text("live_url"))
	p.sees(600, 300, 0)

	p.clickAt(150, 120)
	p.meets("dropdown", true)
	p.waitUntil(`[...document.forms.dropdown.option.options].map((each) => each.text).join() === "None,Green: Large,Black: Large"`)
	p.photograph("live-dropdown")
	p.do(chromedp.KeyEvent(kb.ArrowDown+kb.ArrowDown), chromedp.Click(chromedp.CSS("#dropdown .primary")))
	p.meets("dropdown", false)

	p.clickAt(120, 210)
	p.meets("chooser", true)
	p.do(chromedp.Click(chromedp.CSS("#chooser button")))
	p.meets("chooser", false)
	p.clickAt(120, 210)
	p.meets("chooser", true)
	p.do(chromedp.SetUploadFiles(chromedp.CSS("#chooser input"), paths))
	p.says("The page has your file.")
	p.meets("chooser", false)

	p.clickAt(150, 320)
	p.meets("dialog", true)
	p.do(chromedp.KeyEvent("oolong" + kb.Enter))
	p.sees(600, 300, 1)
	p.handBack()
	r.next().waits("act").shows(append(arrived, "Tea black, word oolong.")...).act(done("Sent.", "")).ended("succeeded", 0, "0")
}

func aPersonOnAPhoneReadsAndPans(s *scene, _ *e2e.Node) {
	site, _ := serve(s, map[string]string{"/{$}": `<body style="background:red">Some text to read.
		<button style="position:absolute;left:500px;top:100px;width:100px;height:60px" onclick="document.body.style.background='lime'">Go`})
	r := s.drive(site).post("takeover", "").waits("takeover")
	p := personAt(s, "about:blank")
	p.do(chromedp.EmulateViewport(375, 700))
	withTouch := emulation.SetTouchEmulationEnabledParams{Enabled: true}
	if _, err := chromedp.Call(p.ctx, emulation.SetTouchEmulationEnabled, withTouch); err != nil {
		s.Fatal(err)
	}
	p.do(chromedp.Navigate(r.Text("live_url")))
	p.sees(600, 300, 0)
	p.waitUntil(`document.getElementById('screen').clientWidth === 1280 && document.documentElement.scrollWidth <= innerWidth`)
	p.photograph("live-phone")
	for _, touch := range []input.DispatchTouchEventParams{
		{Type: "touchStart", TouchPoints: []*input.TouchPoint{{X: 350, Y: 500}}},
		{Type: "touchMove", TouchPoints: []*input.TouchPoint{{X: 50, Y: 500}}},
		{Type: "touchEnd", TouchPoints: []*input.TouchPoint{{X: 50, Y: 500}}},
	} {
		if _, err := chromedp.Call(p.ctx, input.DispatchTouchEvent, touch); err != nil {
			s.Fatal(err)
		}
	}
	p.waitUntil(`document.getElementById('stage').scrollLeft === 300`)
	p.clickAt(550, 130)
	p.sees(700, 200, 1)
	p.do(chromedp.Click(chromedp.CSS("#zoom")))
	p.waitUntil(`document.getElementById('screen').clientWidth < innerWidth`)
	r.cancel().ended("cancelled", 0, "0")
}

func onlyAButtonDecidesAnApprovalAndOnlyOnce(s *scene, other *e2e.Node) {
	s.key = s.key.Sibling(`{"name":"supervised","browser_approve":"all"}`)
	site, _ := serve(s, map[string]string{"/{$}": `<button onclick="this.textContent = 'Paid'">Pay</button>`})
	r := s.drive(site)
	r.act(r.page().click("Pay")).waits("approval")

	// Under a floor the agent's link leads a person through signing in, and asks for nothing once they are.
	owner := s.key.On(other).SignIn("owner")
	p := personAt(s, r.Text("live_url"))
	p.meets("unlock", true)
	p.do(chromedp.Click(chromedp.CSS("#unlock a")))
	p.waitUntil(`location.pathname === '/app/login' && document.readyState === 'complete'`) // A query fails in mid-navigation.
	p.do(chromedp.SendKeys(chromedp.CSS("[name=email]"), owner.Email),
		chromedp.SendKeys(chromedp.CSS("[name=password]"), e2e.Password+kb.Enter))
	p.meets("reply", true)
	p.do(chromedp.SendKeys(chromedp.CSS("#reply input"), "Too dear"), chromedp.Click(chromedp.CSS("[value=refuse]")))
	p.says("Refused.")
	r.next().waits("act").stumbled("Too dear").act(r.page().click("Pay")).waits("approval")

	p.do(chromedp.Navigate(r.Text("live_url")))
	p.meets("reply", true)
	p.waitUntil(`(window.requests = 0, window.fetch = ((real) => (...args) => (requests++, real(...args)))(fetch), true)`)
	p.do(chromedp.SendKeys(chromedp.CSS("#reply input"), "Go on"+kb.Enter))
	p.waitUntil(`[1, 2].forEach(() => document.querySelector('[value=approve]').click()) ?? true`)
	p.says("Approved.")
	p.waitUntil(`requests === 1`)
	r.next().waits("act").shows("Paid").cancel()
}

func financeGetsNoLinkToATakeover(s *scene, other *e2e.Node) {
	r := s.drive(serveCaptcha(s)).post("takeover", "").waits("takeover")
	finance := s.key.On(other).SignIn("finance")
	finance.Visit(other.URL+"/app/runs/"+r.Text("id")+"/live", nil).Want(403)
	wantAbsent(s, "the approvals", finance.Visit(other.URL+"/app/approvals", nil).Want(200).Body, "/browser/live/")
	theirKey := s.key.Sibling(`{"scopes":["approvals"],"member_id":%q}`, finance.MemberID)
	theirKey.Get(r.path).Want(202, "live_url", "")
	theirKey.Get("/v1/browser/questions").Want(200, "data.#", "0")
	admin := s.key.On(other).SignIn("admin").Visit(other.URL+"/app/runs/"+r.Text("id")+"/live", nil).Want(303)
	if !strings.HasSuffix(r.Text("live_url"), admin.Header.Get("Location")) {
		s.Errorf("an admin is sent to %s", admin.Header.Get("Location"))
	}
	r.cancel().ended("cancelled", 0, "0")
}
