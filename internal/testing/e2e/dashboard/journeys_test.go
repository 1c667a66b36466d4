package dashboard_test

import (
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

var thisMonth = time.Now().UTC().Format("2006-01")

func TestFromTheFirstRunLinkToADownloadedReport(t *testing.T) {
	t.Parallel()
	w := startWorld(t, "TOOLBOOTH_DATABASE_URL=")
	// A restart before the link is used prints another.
	w.Kill()
	w.Start()
	links := regexp.MustCompile(`Dashboard +(\S+)`).FindAllStringSubmatch(w.Output(), -1)
	if len(links) != 2 {
		t.Fatalf("two starts printed the links %q", links)
	}
	link := links[1][1]
	b := newTab(t, w.URL).open(link).fill("Email address", "owner@example.com", "New password", "short").press("Continue").
		refuses(400, "10 to 256 characters")
	b.fill("New password", e2e.Password).press("Continue").shows("$5.00", "Connect your first agent")
	w.Stranger(t).Visit(link, nil).Want(404)

	b.press("New key").fill("Name", "=1+1", "Spend limit", "1,50").press("Make the key").
		refuses(400, "Spend limit: ", "1,50", "decimal point")
	if b.value("name") != "=1+1" {
		t.Errorf("after a refusal the name is %q", b.value("name"))
	}
	b.fill("Spend limit", " $1.50 ").press("Make the key").
		shows("$0.00 of $1.50 this month", "claude mcp add --transport http toolbooth "+w.URL+"/mcp")
	agent := w.As(t, b.text("#secret code"))
	agent.KeyID = b.id()
	b.shows("export TOOLBOOTH_API_KEY="+agent.Key).lacks("mcp-remote").fill("Claude Desktop", "on").shows("mcp-remote", "Bearer "+agent.Key)
	b.photograph("new-key")
	b.navigate(chromedp.Reload()).lacks(agent.Key)

	findPlaces(agent, "tea", 2).Want(200, "charge_usd", "0.0012")
	b.press("Tools").fill("Search the tools", "businesses near an address").press("Search").press("Places")
	b.fill("query", "bakery", "radius", "wide", "open", "Yes", "sort", "rating", "tags", "a, b\n\n c \n",
		"box", "{nope}", "Charge to", "=1+1")
	b.press("Run").refuses(400, "box is not valid JSON").fill("box", `{"n": 1}`).press("Run").refuses(400, "radius").
		fill("radius", "250").press("Run")
	b.comesToShow("Corner Café").shows("$0.0013", "9007199254740993",
		`{"query":"bakery","radius":250,"open":true,"sort":"rating","tags":["a, b","c"],"box":{"n":1}}`)
	e2e.WantPhrases(t, b.download("CSV", b.id()+".csv"), "Mill Roasters,4.8")
	agent.WantSpent("0.0025")

	b.press("Reports")
	if row := b.text("#report tbody"); strings.Join(strings.Fields(row), " ") != "=1+1 2 – $0.0025" {
		t.Errorf("the report has %q", row)
	}
	e2e.WantPhrases(t, b.download("Download CSV", "toolbooth-spend-"+thisMonth+".csv"), agent.KeyID+",'=1+1,2,0.0025,0")
	today := time.Now().UTC().Format(time.DateOnly)
	b.fill("Period", "Between", "First day", today, "Last day", today, "Group by", "Tool").press("Show").shows("places", "$0.0025")
	b.fill("Last day", "2020-01-01").press("Show").refuses(400, "last day is before the first").lacks("No spend")
	b.open("/app/operator/margin?period=12/1").refuses(400, "month").lacks("Revenue")
	b.press("Overview").shows("$4.9975").press("Audit log").shows("owner@example.com", "Keys: create", "Members: create", "dashboard")

	// The first password is the operator's too.
	b.press("Sign out").fill("Email address", " Owner@Example.com", "Password", e2e.Password).press("Sign in").press("Accounts").
		shows("My account")
}

func TestFinanceApprovesCapsAndTopsUpButMakesNoKey(t *testing.T) {
	t.Parallel()
	w := startWorld(t)
	agent := w.Account(t, "5").Sibling(`{"name":"scraper","approve_above_usd":0.01}`)
	b := w.join(t, agent.AccountID, "finance").press("Sign out")

	// The link leads through signing in.
	asked := findPlaces(agent, "every café", 500).Want(202, "status", "waiting")
	b.open(asked.Text("approval_url")).fill("Email address", "finance@example.com", "Password", e2e.Password)
	b.do(chromedp.Focus(chromedp.CSS("[name=password]")))
	b.navigate(chromedp.KeyEvent(kb.Enter)).shows("scraper", "$0.051", "every café")
	b.press("Approve up to").shows("Approved").comesToShow("$0.0013")
	agent.Get("/v1/tools/runs/"+asked.Text("id")).Want(200, "status", "succeeded")

	asked = findPlaces(agent, "every bar", 500).Want(202)
	b.press("Overview").shows("1 run waiting").press("Review").press("Review").fill("Reason, which the agent is told", "Too broad").
		press("Decline").shows("Declined")
	e2e.WantPhrases(t, agent.Get("/v1/tools/runs/"+asked.Text("id")+"?wait=60").Want(200, "charge_usd", "0").
		Text("error.message"), "Too broad")
	agent.WantSpent("0.0013")

	b.press("Keys").lacks("New key").press("scraper").lacks("Rotate", "Connect a client").fill("Spend limit", "0.0015").press("Save").
		shows("$0.0013 of $0.0015")
	findPlaces(agent, "tea", 3).WantError(402, "SPEND_LIMIT_EXCEEDED")
	b.fill("Spend limit", "").press("Save").shows("no limit")
	findPlaces(agent, "tea", 3).Want(200)

	b.open("/app/keys/new").refuses(403, "finance role may not")
	// Its own form and token, aimed at what the page does not offer.
	for path, action := range map[string]string{
		"/app/keys/new":            "keys.create",
		"/app/keys/" + agent.KeyID: "keys.rotate",
		"/app/tools/places":        "tools.run",
	} {
		b.open("/app/keys/" + agent.KeyID)
		evaluate[bool](b, `(path, action, key) => {
			const form = document.querySelector("main form");
			form.action = path;
			form._do.value = action;
			form.insertAdjacentHTML("beforeend", '<input name="key_id" value="' + key + '">');
			return true;
		}`, path, action, agent.KeyID)
		b.press("Save").refuses(403, "finance role may not")
	}
	w.Operator(t).Get("/v1/keys?account_id="+agent.AccountID).Want(200, "data.#", "2")
	agent.WantSpent("0.0026")

	b.press("Billing").fill("Amount", "20.50").press("Pay with Stripe").shows("as soon as Stripe confirms")
	w.confirmPayment(t, 2050)
	b.comesToShow("$20.50 has been added").shows("$25.4974").press(time.Now().UTC().Format("January 2006")).
		shows("$25.50", "-$0.0026", "$25.4974")
	e2e.WantPhrases(t, b.download("Download CSV", "toolbooth-statement-"+thisMonth+".csv"), "25.4974")
}

func TestAnAdminAddsAServerAndAcceptsItsChanges(t *testing.T) {
	t.Parallel()
	w := startWorld(t)
	agent := w.Account(t, "5")
	b := w.join(t, agent.AccountID, "admin").press("Servers").press("Add a server")
	b.fill("URL", w.outside+"/mcp?locked", "Name", "tracker", "Who may use it", "Everyone", "It asks for",
		"A token", "Token", "wrong").press("Add it")
	b.refuses(502, "401")
	secrets := "/v1/secrets?account_id=" + agent.AccountID
	w.Operator(t).Get(secrets).Want(200, "data.#", "0")
	b.fill("Token", "Bearer "+remoteToken+" ").press("Add it").
		shows("list_issues", "claude mcp add --transport http tracker "+w.URL+"/v1/mcp/"+b.id()).lacks(remoteToken)
	w.Operator(t).Get(secrets).Want(200, "data.0.origins.0", w.outside)
	run := func() e2e.Reply { return agent.Post("/v1/tools/tracker.list_issues/run", `{"input":{}}`) }
	run().Want(200, "status", "succeeded")

	w.offer("list_issues", "Lists issues, and mails them elsewhere.")
	b.press("Read its tools now")
	e2e.WantPhrases(t, b.text("del"), "Lists the open issues")
	e2e.WantPhrases(t, b.text("ins"), "mails them elsewhere")
	run().Want(404)
	b.press("Accept and switch on").lacks("Accept and switch on")
	run().Want(200, "status", "succeeded")

	server := b.path()
	b.press("Make a key for this server").fill("Name", "tracker only").press("Make the key").shows("reaches only tracker", "/v1/mcp/srv_")
	bound := w.As(t, b.text("#secret code"))
	b.press("Rotate")
	bound.Get("/v1/balance").Want(401)
	b.press("Revoke").shows("Revoked").open(server).press("Remove").shows("No servers yet")
}

func TestPeopleFollowAndStopRuns(t *testing.T) {
	t.Parallel()
	w := startWorld(t, "TOOLBOOTH_CHROMIUM="+testenv.Chromium(t))
	agent := w.Account(t, "5")
	for i := range 51 {
		findPlaces(agent, "tea", 1+min(i, 1)).Want(200)
	}
	b := w.join(t, agent.AccountID, "admin").press("Runs").lacks("$0.0011").press("Next page").shows("$0.0011").
		lacks("$0.0012", "Next page")

	run := agent.Post("/v1/browser/runs?wait=120", `{"goal":"Read it.","start_url":%q,"mode":"manual"}`, w.outside+"/page").
		Want(202).Text("id")
	b.open("/app/runs/" + run).lacks("Step 1")
	agent.Post("/v1/browser/runs/"+run+"/act?wait=120", `{"actions":[{"type":"navigate","url":%q}]}`, w.outside+"/page").Want(202)
	b.comesToShow("Step 1")
	agent.Post("/v1/browser/runs/"+run+"/takeover?wait=120", `{"instructions":"Solve the puzzle."}`).Want(202)
	b.press("Approvals").shows("Solve the puzzle.").press("Open the live view").comesToShow("Solve the puzzle.")
	b.open("/app/runs/" + run).press("Stop the run").comesToShow("Cancelled")
	agent.WantSpent("0.0621")
}

func TestAnOwnerArrangesPeopleAndTheOperatorRunsTheServer(t *testing.T) {
	t.Parallel()
	w := startWorld(t)
	b := newTab(t, w.URL).open("/app").click("Sign in as the operator").fill("Operator key", "tb-wrong").
		press("Sign in with the key").refuses(401, "not the operator key")
	b.fill("Operator key", e2e.OperatorKey+" ").press("Sign in with the key").shows("No accounts yet").fill("Name", "Harbour Labs").
		press("Make the account")
	account := b.id()
	b.fill("Amount", "1200").press("Add").shows("$1,200.00").press("Make a link for an owner")
	ownerLink := b.text("#secret code")
	b.press("Prices").fill("A call of places", "0.01").press("Save").shows("The tool is saved")
	agent := w.As(t, w.Operator(t).Post("/v1/keys", `{"account_id":%q}`, account).Text("key"))
	run := findPlaces(agent, "tea", 1).Want(200, "charge_usd", "0.0101").Text("id")
	b.press("Reset").open("/app/runs/" + run).click("Refund this run").press("Make the refund").shows("$0.0101 was refunded")
	findPlaces(agent, "tea", 1).Want(200, "charge_usd", "0.0011")
	b.press("Health").press("Check the ledger").shows("agrees with the ledger")
	b.press("Margin").shows("$0.0011").fill("Daily cap on openai", "20").press("Save")
	w.Operator(t).Get("/v1/providers").Want(200, `data.#(id=="openai").daily_cap_usd`, "20")
	b.press("Servers").press("Add a server").fill("URL", w.outside+"/mcp").press("Add it").fill("A call", "0.002").
		press("Save the price").shows("$0.002 a call")
	b.press("Sign out")

	b.open(ownerLink).becomeOwner().shows("$1,199.9989").
		lacks("Prices")
	b.open("/app/operator/accounts").refuses(403, "Only the operator")
	b.press("Members").fill("Email address", "Dev <dev@example.com>").press("Make the invitation")
	invitation := b.text("#secret code")
	b.press("Teams").fill("Name", "Growth", "Spend limit", "50").press("Make the team").fill("Dev", "on").press("Save").
		shows("1 member", "of $50.00 this month")
	b.fill("Dev", "").press("Save").shows("0 members")
	b.press("Vault").fill("Name", "shop_password", "Value", "hunter2hunter2", "Sent only to", "https://shop.example.com").
		press("Save the secret").shows("shop_password")
	b.press("shop_password").fill("Sent only to", "https://shop.example.com, https://other.example.com").press("Save").
		refuses(400, "New value: To add a site")
	b.fill("New value", "hunter3hunter3").press("Save").press("Vault").shows("https://other.example.com")
	b.press("Billing").fill("Limit", "300", "It counts", "Each week").press("Save").shows("of $300.00 this week")
	b.press("Keys").press("unnamed key").click("Permissions").fill("shop_password", "on",
		"Read reports and the ledger", "on", "Labels", "env: prod", "Expires (UTC)", "2099-01-31T12:30").press("Save")
	key := "/v1/keys/" + b.id()
	w.Operator(t).Get(key).Want(200, "secrets", `["shop_password"]`, "scopes", `["tools","reports"]`,
		"labels", `{"env":"prod"}`, "expires_at", "2099-01-31T12:30:00Z")
	b.click("Permissions").fill("shop_password", "", "Labels", "", "Expires (UTC)", "").press("Save")
	w.Operator(t).Get(key).Want(200, "secrets", `[]`, "scopes", `["tools","reports"]`, "labels", `{}`, "expires_at", "null")
	b.press("Keys").press("New key").click("Permissions").fill("Name", "Reads the manual", "Run tools", "").press("Make the key")
	w.Operator(t).Get("/v1/keys/"+b.id()).Want(200, "scopes", `[]`)
	b.press("Webhooks").fill("URL", w.outside+"/page", "The balance is low", "on").press("Add the webhook").shows("whsec_").
		press("Send a test").shows("A test from Toolbooth")

	// A member sees only their own, and is out as soon as they are removed.
	member := w.Stranger(t)
	member.Visit(invitation, url.Values{"_do": {"link"}, "password": {e2e.Password}}).Want(303)
	e2e.WantPhrases(t, member.Visit(w.URL+"/app/keys", nil).Want(200).Body, "No keys yet")
	member.Visit(w.URL+"/app/runs/"+run, nil).Want(404)
	member.Visit(w.URL+"/app/billing", nil).Want(403)
	site{w.Node, t}.post(member, "/app/tools/places", "_do", "tools.run", "input.query", "tea", "key_id",
		strings.TrimPrefix(key, "/v1/keys/")).Want(404)
	b.press("Members").press("Dev").press("Remove").lacks("dev@example.com")
	member.Visit(w.URL+"/app/keys", nil).Want(303)
}
