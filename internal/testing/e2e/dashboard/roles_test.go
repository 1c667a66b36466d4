package dashboard_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

// Each role does its ordinary work here, and fills in only what a form has no default for.

// back waits for no response, since the browser may have kept the page.
func (b *tab) back() *tab {
	b.Helper()
	left := evaluate[string](b, `() => (setTimeout(() => history.back()), location.href)`)
	testenv.Eventually(b, "the earlier page is back", func() bool {
		at, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.readyState === "complete" ? location.href : ""`))
		return err == nil && at != "" && at != left
	})
	return b
}

// newKey sends the form for one, and returns its holder.
func (w *world) newKey(b *tab, name string) *e2e.Caller {
	b.Helper()
	key := w.As(b.T, b.fill("Name", name).press("Make the key").text("#secret code"))
	key.KeyID = b.id()
	return key
}

func (b *tab) choices(name string) string {
	b.Helper()
	return evaluate[string](b, `(name) => [...document.getElementsByName(name)[0].options].map((each) => each.text).join("|")`, name)
}

// consentTo is the page on which a person lets a newly registered client use the endpoint.
func (w *world) consentTo(t *testing.T, endpoint string) string {
	client := w.As(t, "").Post("/oauth/register", `{"client_name":"Chat","redirect_uris":[%q]}`, w.outside+"/page").Want(201)
	return "/oauth/authorize?" + url.Values{
		"response_type": {"code"}, "client_id": {client.Text("client_id")}, "redirect_uri": {w.outside + "/page"}, "resource": {endpoint},
		"code_challenge_method": {"S256"}, "code_challenge": {strings.Repeat("a", 43)},
	}.Encode()
}

func TestEachRolesOrdinaryWork(t *testing.T) {
	t.Parallel()
	w := startWorld(t)
	b := newTab(t, w.URL)
	c := &staff{world: w, b: b, links: map[string]string{}}
	for _, step := range []struct {
		role string
		work func()
	}{
		{"operator", c.operatorOpensTheAccount}, {"owner", c.ownerBringsPeopleIn}, {"member", c.memberWorksAlone},
		{"admin", c.adminSharesAServer}, {"finance", c.financeCapsAndApproves}, {"operator again", c.operatorLooksAfterAllAccounts},
		{"member again", c.memberSeesARefund}, {"owner again", c.ownerRemovesAMember},
	} {
		t.Log(step.role)
		step.work()
		b.open("/app/profile").press("Sign out")
	}
}

// staff is what one role's work leaves for the next.
type staff struct {
	*world
	b     *tab
	links map[string]string
	// laptop is the member's key, and run one that it was charged for.
	laptop                             *e2e.Caller
	account, run, ownServer, oneForAll string
}

func (c *staff) signIn(role string) *tab {
	c.b.Helper()
	return c.b.open("/app").fill("Email address", role+"@example.com", "Password", e2e.Password).press("Sign in")
}

func (c *staff) signInAsOperator() *tab {
	return c.b.open("/app").click("Sign in as the operator").fill("Operator key", e2e.OperatorKey).press("Sign in with the key")
}

func (c *staff) operatorOpensTheAccount() {
	b := c.signInAsOperator().fill("Name", "Harbour Labs").press("Make the account")
	c.account = b.id()
	c.links["owner"] = b.fill("Amount", "50").press("Add").press("Make a link for an owner").text("#secret code")
	b.press("Tools").fill("Search the tools", "google maps").press("Search").shows("is switched off", "TOOLBOOTH_APIFY_TOKEN")
	if row := b.press("Prices").text("tbody tr"); !strings.Contains(row, "TOOLBOOTH_APIFY_TOKEN") || strings.Contains(row, "Switch on") {
		b.Errorf("a tool that lacks its token is shown as %q", row)
	}
}

func (c *staff) ownerBringsPeopleIn() {
	b := c.b.open(c.links["owner"]).becomeOwner()
	b.press("Members")
	c.links["member"] = b.fill("Email address", "member@example.com").press("Make the invitation").text("#secret code")
	for _, role := range []string{"Admin", "Finance"} {
		b.fill("Email address", strings.ToLower(role)+"@example.com", "Role", role).press("Make the invitation")
		c.links[strings.ToLower(role)] = b.text("#secret code")
	}
	b.fill("Email address", "member@example.com").press("Make the invitation").refuses(409, "Email address: ", "on their page")
	b.press("Teams").fill("Name", "Research").press("Make the team")
	b.press("Teams").fill("Name", "Growth").press("Make the team").fill("member@example.com", "on").press("Save").shows("1 member")
	b.press("Vault").fill("Name", "shop", "Value", "hunter2hunter2", "Sent only to", "https://shop.example.com").press("Save the secret")
	b.press("Rules").press("Ask before any destructive").fill("Tools", "mail.*").press("Save the rule").shows("matches no tool")
	b.press("Toolsets").fill("Name", "field", "Tools", "places").press("Make the toolset").shows("/mcp/sets/field")
	b.press("Settings").press("Save").shows("The settings are saved")
	c.newKey(b.press("Keys").press("New key"), "laptop")
}

func (c *staff) memberWorksAlone() {
	b := c.b.accept(c.links["member"]).press("New key")
	if teams := b.choices("team_id"); teams != "Growth" {
		b.Errorf("a member is offered the teams %q", teams)
	}
	c.laptop = c.newKey(b.click("Permissions").lacks("shop"), "laptop")
	b.press("Tools").press("Places").fill("query", "tea\nand cake").press("Run").comesToShow("Corner Café").shows(`"tea\nand cake"`)
	c.run = b.path()
	c.laptop.WantSpent("0.0013")

	b.press("Servers").press("Add a server").fill("URL", c.outside+"/mcp", "Name", "notes").press("Add it")
	c.ownServer = b.id()
	b.press("list_issues").press("Run").comesToShow("No open issues")
	b.open(c.consentTo(b.T, c.URL+"/mcp")).press("Allow").back().press("Allow")
	b.open("/app/keys")
	if made := strings.Count(b.text("tbody"), "Chat"); made != 1 {
		b.Errorf("allowing twice made %d keys", made)
	}
	b.press("Vault").press("shop").shows("Somebody else saved it").lacks("Delete", "New value")
}

func (c *staff) adminSharesAServer() {
	b := c.b.accept(c.links["admin"]).press("Servers").press("Add a server")
	b.fill("URL", c.outside+"/mcp?locked", "Name", "tracker", "It asks for", "A token", "Token", remoteToken).press("Add it")
	c.oneForAll = b.path()
	b.press("list_issues")
	if keys := b.choices("key_id"); !strings.HasPrefix(keys, "laptop (Harbour Labs, ") || !strings.Contains(keys, "laptop (member@") {
		b.Errorf("the keys on offer are %q", keys)
	}
	b.press("Run").comesToShow("No open issues").shows("laptop (Harbour Labs")
	bound := c.newKey(b.open(c.oneForAll).press("Make a key for this server"), "tracker only")
	bound.MCP("/v1/mcp/tracker").Call("list_issues", `{}`).Want("No open issues")

	// Only a choice makes a colleague pay, and going back keeps that choice.
	b.press("Tools").press("Places").fill("Charge to", "laptop (member@").press("Run").back()
	if chosen := b.value("key_id"); chosen != c.laptop.KeyID {
		b.Errorf("after going back the key is %s", chosen)
	}

	b.open("/app/servers/" + c.ownServer).shows("list_issues").lacks("Make a key for this server")
	b.open(c.consentTo(b.T, c.URL+"/v1/mcp/"+c.ownServer)).refuses(403, "not open to you").lacks("Spend limit")
	b.open("/app/members").press("owner@example.com").lacks("Remove", "Make a sign-in link")
}

func (c *staff) financeCapsAndApproves() {
	b := c.b.accept(c.links["finance"]).press("Teams").press("Growth").fill("Spend limit", "0.0026").press("Save")
	findPlaces(c.laptop, "tea", 1).WantError(402, "SPEND_LIMIT_EXCEEDED")
	nextMonth := time.Now().UTC().AddDate(0, 0, 1-time.Now().UTC().Day()).AddDate(0, 1, 0).Format("2 Jan 2006")
	b.open(b.path()).shows("Used up", "resets "+nextMonth, "Refused calls", "Team's spend limit")
	b.press("Keys").fill("Name, owner or end of the key", "MEMBER@").press("Search").shows("Team Growth has $0.00 left").
		lacks("tracker only")
	b.press("laptop").shows("This one binds", "Team's spend limit").fill("Ask a person above", "0").press("Save")
	b.press("Team Growth").fill("Spend limit", "").press("Save")

	asked := findPlaces(c.laptop, "broken", 1).Want(202)
	b.press("Overview").press("Review").press("Review").press("Approve up to").comesToShow("Failed").shows("$0.00")
	c.laptop.Get("/v1/tools/runs/"+asked.Text("id")).Want(200, "status", "failed")
	b.press("Approvals").shows("Then the run failed").press("Reports").shows("$0.0026").press("Billing").press("Refusals")

	b.open(c.consentTo(b.T, c.URL+"/mcp")).refuses(403, "finance role").press("Go back without connecting")
	if query := evaluate[string](b, `() => location.search`); !strings.Contains(query, "error=access_denied") {
		b.Errorf("the client is told %s", query)
	}
}

func (c *staff) operatorLooksAfterAllAccounts() {
	b := c.signInAsOperator().open(c.run).click("Refund this run").press("Make the refund")
	b.open(c.oneForAll).fill("Token", remoteToken).press("Try it and save").shows("The server is saved")
	c.Operator(b.T).Get("/v1/secrets?account_id="+c.account).Want(200, "data.#", "2", "data.1.used_by_servers", "1")
	b.press("Audit log").shows("Account", "Harbour Labs", "Refunds: create")
	b.open(c.consentTo(b.T, c.URL+"/mcp")).shows("Choose an account").press("Continue").shows("Connect Chat?", "Harbour Labs")
}

func (c *staff) memberSeesARefund() {
	c.signIn("member").open(c.run).shows("$0.0013 was refunded").press("Runs").shows("$0.0013 refunded", "tea and cake")
}

func (c *staff) ownerRemovesAMember() {
	b := c.signIn("owner").press("Members").press("member@example.com").press("Remove")
	b.press("Teams").press("Growth").press("Remove")
	b.press("Keys").lacks("Chat").fill("Revoked keys", "Show").press("Search").
		shows("member@example.com (removed)", "Growth (removed)", "$0.0013 in all")
	b.press("Audit log").shows("Members: remove member@example.com").click("Teams: update").shows("Spend limit: $0.0026 → none")
}
