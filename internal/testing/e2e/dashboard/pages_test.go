package dashboard_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

const markup = `"'></textarea></title><script>alert(1)</script><img id=planted src=x onerror=alert(2)>`

// furnish opens an account with some of everything, and the suffix after each text that people or
// agents choose. It returns the pages of the runs, which differ with their tool and how they ended.
func (w *world) furnish(t *testing.T, suffix string) (accountID string, runPages []string) {
	name := func(text string) string { return e2e.JSON(text + suffix) }
	operator := w.Operator(t)
	accountID = operator.Post("/v1/accounts", `{"name":%s,"spend_limit_usd":400,"limit_period":"monthly"}`, name("Harbour Labs")).
		Want(201).Text("id")
	operator.AccountID = accountID
	create := func(path, fields string, args ...any) string {
		return operator.Post(path+"?account_id="+accountID, "{"+fields+"}", args...).Want(201).Text("id")
	}
	operator.Post("/v1/accounts/"+accountID+"/credits", `{"amount_usd":1500,"note":%s}`, name("Invoice 1042")).Want(201)
	operator.Patch("/v1/seller", `{"name":%s,"address":%s,"note":%s}`, name("Booth Ltd"), name("1 Quay"), name("IBAN GB00")).Want(200)
	operator.Patch("/v1/accounts/"+accountID, `{"billing_details":{"address":%s}}`, name("2 Pier")).Want(200)
	operator.Invoice("Harbour"+suffix, "49")
	member := create("/v1/members", `"email":"dev@example.com","name":%s`, name("Developer"))
	team := create("/v1/teams", `"name":%s,"spend_limit_usd":150,"limit_period":"monthly","member_ids":[%q]`, name("Growth"), member)
	operator.Post("/v1/sign-on/groups", `{"account_id":%q,"name":%s,"role":"finance","team_ids":[%q]}`, accountID, name("Buyers"), team).
		Want(200)
	create("/v1/secrets", `"name":"shop_password","value":"hunter2hunter2","origins":["https://shop.example.com"]`)
	operator.Post("/v1/webhooks/"+create("/v1/webhooks", `"url":%q,"description":%s`, w.outside+"/page",
		name("Finance alerts"))+"/test", "").Want(200)
	server := create("/v1/servers", `"name":"tracker","url":%q,"access":"account","instructions":%s`, w.outside+"/mcp", name("Be brief."))
	w.offer("list_issues", "Lists open and closed issues."+suffix)
	w.offer("close_issue", "Closes an issue."+suffix)
	operator.Post("/v1/servers/"+server+"/sync", "").Want(200)

	operator.Delete("/v1/keys/" + operator.Sibling(`{"name":%s}`, name("Old prototype")).KeyID).Want(200)
	findPlaces(operator.Sibling(`{"name":%s,"spend_limit_usd":0.0015,"member_id":%q}`, name("Support bot"), member), "tea", 3).Want(200)
	agent := operator.Sibling(
		`{"name":%s,"team_id":%q,"spend_limit_usd":0.5,"limit_period":"daily","approve_above_usd":0.1,"labels":{"project":%s}}`,
		name("Lead finder"), team, name("atlas"))
	agent.Post("/v1/feedback", `{"message":%s,"tool":%s}`, name("The radius is in metres, which the error does not say."),
		name("places")).Want(201)
	browsing := agent.Post("/v1/browser/runs?wait=120", `{"goal":%s,"start_url":%q,"mode":"manual"}`,
		name("Read the shop."), w.outside+"/page").Want(202).Text("id")
	agent.Post("/v1/browser/runs/"+browsing+"/act?wait=120", `{"actions":[{"type":"scroll","screens":1}]}`).Want(202)
	for _, run := range []e2e.Reply{
		agent.Post("/v1/browser/runs/"+browsing+"/act?wait=120", `{"actions":[{"type":"done","text":%s}]}`,
			name("It sells tea.")).Want(200),
		agent.Post("/v1/images/jobs", `{"prompt":"A lighthouse"}`).Want(200, "status", "succeeded"),
		agent.Post("/v1/web/fetch", `{"url":%q}`, w.outside+"/page").Want(200, "status", "succeeded"),
		findPlaces(agent, "broken", 3).Want(200, "status", "failed"),
		findPlaces(agent, "every café"+suffix, 1000).Want(202),
		findPlaces(agent, "coffee"+suffix, 3).Want(200),
	} {
		runPages = append(runPages, "/app/runs/"+run.Text("id"))
	}
	agent.Post("/v1/browser/routines", `{"run_id":%q,"name":"read-shop"}`, browsing).Want(201)
	return accountID, runPages
}

// flaws lists what is wrong with the page on show.
const flaws = `async () => {
	const all = (selector) => [...document.querySelectorAll(selector)], found = [];
	if (document.scripts.length !== 1 || document.getElementById("planted")) found.push("text became markup");
	if (document.documentElement.scrollWidth > innerWidth) found.push("it scrolls sideways");
	for (const table of all(".scroll:not([role=region])")) if (table.scrollWidth > table.clientWidth) found.push("a table is cut off");
	if (all("h1").length !== 1) found.push("it has not one h1");
	for (const field of all("input:not([type=hidden]), select, textarea"))
		if (!field.labels.length) found.push(field.name + " has no label");
	for (const control of all("a, button"))
		if (!(control.ariaLabel ?? control.textContent).trim() && !control.querySelector("img[alt]"))
		found.push("a control has no name");
	for (const link of all("a")) if (!/^https?:$/.test(link.protocol)) found.push("a link leads to " + link.href);
	for (const picture of all("img")) {
		picture.loading = "eager";
		await picture.decode().catch(() => found.push(picture.src + " does not load"));
	}
	for (const request of performance.getEntriesByType("resource"))
		if (!request.name.startsWith(location.origin)) found.push("it requests " + request.name);
	return found;
}`

func (b *tab) inspect(name string) {
	b.Helper()
	for _, screen := range []struct {
		width  int64
		scheme string
	}{{375, "dark"}, {1360, "light"}} {
		b.emulate(screen.width, screen.scheme)
		found, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]string]("("+flaws+")()", chromedp.EvalAwaitPromise))
		if b.must(err); len(found) > 0 {
			b.Errorf("%s at %d pixels: %s", b.path(), screen.width, strings.Join(found, "; "))
		}
		b.photograph(fmt.Sprint(name, "-", screen.width))
	}
}

var particular = regexp.MustCompile(`_[0-9a-f]{32}|(/tools/)[^/]+$`)

// tour opens the pages, and one of each kind that they link to, and inspects each unless name is "".
// It returns their text by kind.
func (b *tab) tour(name string, pages ...string) map[string]string {
	b.Helper()
	kindOf := func(path string) string { return particular.ReplaceAllString(path, "${1}") }
	texts := map[string]string{}
	for i := 0; i < len(pages); i++ {
		if b.open(pages[i]); b.status != 200 {
			b.Errorf("%s answers %d: %s", pages[i], b.status, b.text("main"))
		}
		texts[kindOf(pages[i])] += b.text("main")
		if name != "" {
			b.inspect(fmt.Sprintf("%s-%02d%s", name, i, strings.ReplaceAll(kindOf(pages[i]), "/", "-")))
		}
		for _, link := range evaluate[[]string](b,
			`() => [...document.links].filter((a) => a.origin === location.origin).map((a) => a.pathname)`) {
			if strings.HasPrefix(link, "/app") &&
				!slices.ContainsFunc(pages, func(page string) bool { return kindOf(page) == kindOf(link) }) {
				pages = append(pages, link)
			}
		}
	}
	return texts
}

func TestEveryPageKeepsMarkupAsText(t *testing.T) {
	t.Parallel()
	w := startWorld(t, "TOOLBOOTH_CHROMIUM="+testenv.Chromium(t))
	account, runPages := w.furnish(t, markup)
	b := newTab(t, w.URL).open(w.operatorsLink(t, account))
	b.inspect("welcome")
	texts := b.becomeOwner().tour("full", append(runPages, "/app/tools/places")...)
	for _, page := range strings.Fields(
		`/app /app/keys /app/keys/key /app/runs /app/runs/run /app/runs/brun /app/servers/srv /app/reports /app/billing
		/app/billing/statement /app/approvals /app/approvals/run /app/members /app/members/mem
		/app/routines /app/routines/read-shop /app/teams /app/teams/team /app/sign-on /app/webhooks /app/webhooks/hook
		/app/invoices/inv /app/operator/invoices /app/operator/invoices/inv /app/operator/plans /app/operator/plans/plan
		/app/audit /app/operator/accounts /app/operator/accounts/acct /app/operator/feedback`) {
		if !strings.Contains(texts[page], "<script>alert(1)</script>") {
			t.Errorf("%s does not show the markup as text:\n%s", page, texts[page])
		}
	}
	e2e.WantPhrases(t, texts["/app/runs/brun"], "Step 1", "It sells tea.")
	e2e.WantPhrases(t, texts["/app/runs/run"], "320x200", "Fine teas", "Upstream failed", "waits for a person", "Mill Roasters")

	// Nobody is offered a link that their role cannot follow.
	for _, role := range []string{"finance", "member"} {
		b.press("Sign out").accept(w.link(t, account, role+"@example.com", role)).tour("", "/app")
	}
}

func TestEveryPageOfAnEmptyAccount(t *testing.T) {
	t.Parallel()
	w := startWorld(t)
	b := w.joinAsOperator(t, w.Operator(t).Post("/v1/accounts", `{"name":"New account"}`).Text("id"))
	texts := b.tour("empty", "/app")
	for page, phrase := range map[string]string{
		"/app":                   "no money available",
		"/app/keys":              "No keys yet",
		"/app/runs":              "No runs yet",
		"/app/servers":           "No servers yet",
		"/app/vault":             "vault is empty",
		"/app/reports":           "No spend",
		"/app/approvals":         "Nothing is waiting",
		"/app/teams":             "No teams yet",
		"/app/invoices":          "No invoices yet",
		"/app/operator/plans":    "No plans yet",
		"/app/operator/feedback": "No feedback yet",
	} {
		e2e.WantPhrases(t, texts[page], phrase)
	}

	// By keyboard, on a phone: past the skip link and the name, to the menu and its first page.
	b.emulate(375, "light")
	b.open("/app/keys").lacks("Reports").do(chromedp.KeyEvent(kb.Tab + kb.Tab + kb.Tab + kb.Enter + kb.Tab + kb.Tab + kb.Tab))
	b.photograph("menu")
	b.navigate(chromedp.KeyEvent(kb.Enter)).shows("Overview")

	b.emulate(1360, "light")
	b.click("New account").press("All accounts").tour("", "/app/operator/accounts")
	b.open("/app/nowhere").refuses(404, "no such page").inspect("error")
	b.press("Sign out").inspect("login")
}
