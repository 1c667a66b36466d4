package release

import (
	"encoding/json"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

// upgraded is the binary under test, serving what a release backed up.
type upgraded struct {
	fixture
	node    *e2e.Node
	standIn *standIn
	shift   timeShift
}

func restore(t *testing.T, dir string, age time.Duration) *upgraded {
	u := &upgraded{standIn: startStandIn(t)}
	must(t, json.Unmarshal([]byte(readFile(t, dir, fixtureFile)), &u.fixture))
	u.node = e2e.New(t, u.standIn.options)
	e2e.WantPhrases(t, u.node.Prints(t, "", "restore", filepath.Join(dir, backupFile)), "its ledger adds up")
	avoidMidnight()
	u.shift = newTimeShift(u.MadeAt, time.Now().Add(-age))
	u.shift.apply(t, u.node)
	u.node.Start()
	return u
}

func (u *upgraded) key(t *testing.T, name string) *e2e.Caller {
	caller := u.node.As(t, u.Keys[name])
	caller.KeyID = u.IDs[name+" key"]
	return caller
}

func (u *upgraded) id(name string) string { return u.shift.text(u.IDs[name]) }

func TestAReleasesBackupOpensWholeAndWorks(t *testing.T) {
	for _, dir := range releases(t) {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			u := restore(t, dir, 0)
			t.Run("it reads as it did", u.answersAreUnchanged) // First, because the others write.
			t.Run("keys keep their limits", u.keysKeepTheirLimits)
			t.Run("secrets keep their grants", u.secretsKeepTheirGrants)
			t.Run("a grant of a deleted secret names nothing", u.aStaleGrantNamesNothing)
			t.Run("keys in URLs are encrypted or hidden", u.keysInURLsAreHidden)
			t.Run("servers are callable", u.serversAreCallable)
			t.Run("the webhook is delivered", u.theWebhookIsDelivered)
			t.Run("receipts replay", u.receiptsReplay)
			t.Run("the waiting run can be approved", u.theWaitingRunCanBeApproved)
			t.Run("the image downloads", u.theImageDownloads)
			t.Run("the browser profile opens", u.theProfileOpens)
			t.Run("the price, cap and refund hold", u.thePriceCapAndRefundHold)
			t.Run("the password signs in", u.thePasswordSignsIn)
			t.Run("the OAuth grant works", u.theOAuthGrantWorks)
			// Since the backup: five echoes at $0.001, and places at $0.001226001.
			u.wantBalance(t, "12345678.074204787")
		})
	}
}

func TestAReleasesBackupOpensYearsLater(t *testing.T) {
	for _, dir := range releases(t) {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			u := restore(t, dir, 1000*day)
			careful := u.key(t, "careful")
			testenv.Eventually(t, "the unapproved run has failed", func() bool {
				return careful.Get("/v1/tools/runs/"+u.id("waiting")).Text("status") == "failed"
			})
			careful.WantSpent("0")
			u.key(t, "admin").Get("/v1/images/jobs/"+u.id("image")+"/content").WantError(404, "NOT_FOUND")
			u.node.As(t, u.AccessToken).RPC("/mcp/connect", "tools/list", "{}").Want(401)

			t.Run("servers are callable", u.serversAreCallable)
			t.Run("the webhook is delivered", u.theWebhookIsDelivered)
			t.Run("the password signs in", u.thePasswordSignsIn)
			u.wantBalance(t, "12345678.080430788")
		})
	}
}

func (u *upgraded) wantBalance(t *testing.T, amount string) {
	u.key(t, "admin").Get("/v1/balance").Want(200, "balance_usd", amount, "held_usd", "0")
	u.key(t, "stranger").Get("/v1/balance").Want(200, "balance_usd", "0.000000001")
	e2e.WantPhrases(t, u.node.Prints(t, "", "ledger", "verify"), "ok")
}

func (u *upgraded) answersAreUnchanged(t *testing.T) {
	for path, recorded := range u.Answers {
		want := gjson.Parse(strings.ReplaceAll(string(recorded), u.NodeURL, u.node.URL))
		got := u.node.Operator(t).Get(u.shift.text(path)).Want(200)
		u.wantSameFields(t, path+" ", want, gjson.Parse(got.Body))
	}
}

// mayChange matches dates, which the shift moves, and the credentials in URLs, which a later version may hide.
var mayChange = regexp.MustCompile(`^\d{4}-\d\d-\d\d|` + queryKey + `|` + hookToken)

// wantSameFields allows new fields. It compares numbers as they are written.
func (u *upgraded) wantSameFields(t *testing.T, path string, want, got gjson.Result) {
	switch {
	case want.IsObject():
		for name, field := range want.Map() {
			u.wantSameFields(t, path+"."+name, field, got.Map()[name])
		}
	case want.IsArray() && want.Get(`#(=="`+deletedSecret+`")`).Exists():
		// aStaleGrantNamesNothing checks what the list now allows.
	case want.IsArray():
		if !got.IsArray() || len(got.Array()) != len(want.Array()) {
			t.Errorf("%s is %.500s, and was %.500s", path, got.Raw, want.Raw)
			return
		}
		for i, element := range want.Array() {
			u.wantSameFields(t, path+"."+strconv.Itoa(i), element, got.Array()[i])
		}
	case want.Type == gjson.String && got.Type == gjson.String:
		if got.Str != want.Str && got.Str != u.shift.text(want.Str) && !mayChange.MatchString(want.Str) {
			t.Errorf("%s is %q, and was %q", path, got.Str, want.Str)
		}
	case got.Raw != want.Raw:
		t.Errorf("%s is %q, and was %q", path, got.Raw, want.Raw)
	}
}

func (u *upgraded) keysKeepTheirLimits(t *testing.T) {
	// Each has spent $0.001 of its parent's or its team's $0.0025.
	for _, name := range []string{"child", "team"} {
		key := u.key(t, name)
		key.Post(echo, `{"input":{}}`).Want(200, "charge_usd", "0.001")
		key.Post(echo, `{"input":{}}`).WantError(402, "SPEND_LIMIT_EXCEEDED")
		key.WantSpent("0.002")
	}
	child := u.key(t, "child")
	child.Post("/v1/tools/guarded.greet/run", `{"input":{"name":"Oslo"}}`).Want(200, "status", "succeeded")
	child.Post("/v1/tools/keyed.greet/run", `{"input":{"name":"Oslo"}}`).WantError(403, "FORBIDDEN")
	u.key(t, "careful").Post(places, placesCall).WantError(402, "MAX_COST_EXCEEDED")
	u.key(t, "revoked").Get("/v1/balance").WantError(401, "UNAUTHENTICATED", "revoked")
	u.key(t, "stranger").Get("/v1/tools/runs/"+u.id("run")).WantError(404, "NOT_FOUND")

	u.node.Operator(t).Delete("/v1/keys/" + u.IDs["parent key"]).Want(200)
	testenv.Eventually(t, "the child is revoked with its parent", func() bool { return child.Get("/v1/balance").Status == 401 })
}

func (u *upgraded) secretsKeepTheirGrants(t *testing.T) {
	for _, name := range []string{"admin", "granted", "stale"} {
		registerGuarded(u.key(t, name), name, "token").Want(201)
	}
	registerGuarded(u.key(t, "bare"), "bare", "token").WantError(403, "FORBIDDEN")
}

func (u *upgraded) aStaleGrantNamesNothing(t *testing.T) {
	saveSecret(u.key(t, "admin"), deletedSecret)
	registerGuarded(u.key(t, "stale"), "reused", deletedSecret).WantError(403, "FORBIDDEN")
}

func (u *upgraded) keysInURLsAreHidden(t *testing.T) {
	pool := testenv.Pool(t, u.node.Setting("TOOLBOOTH_DATABASE_URL"))
	testenv.Eventually(t, "no key is stored in clear", func() bool {
		var found bool
		must(t, pool.QueryRow(t.Context(), `
			SELECT bool_or(stored ~ $1) FROM (
				SELECT url FROM servers UNION SELECT url FROM webhooks UNION SELECT encode(result, 'escape') FROM receipts
			) AS everything(stored)`, queryKey+"|"+hookToken).Scan(&found))
		return !found
	})
	audit := u.key(t, "admin").Get("/v1/audit").Want(200).Body
	e2e.WantPhrases(t, audit, "/keyed?api_key=***", "/hooks/***")
	if strings.Contains(audit, queryKey) || strings.Contains(audit, hookToken) {
		t.Errorf("the audit log shows a key: %s", audit)
	}
}

func (u *upgraded) serversAreCallable(t *testing.T) {
	admin := u.key(t, "admin")
	for _, server := range []string{"guarded", "keyed"} {
		admin.MCP("/v1/mcp/"+u.id(server)).Call("greet", `{"name":"Oslo"}`).Want("Hello, Oslo")
		admin.Post("/v1/servers/"+u.id(server)+"/sync", "").Want(200)
	}
	bound := u.key(t, "bound")
	bound.MCP("/v1/mcp/"+u.id("guarded")).Call("greet", `{"name":"Bergen"}`).Want("Hello, Bergen")
	bound.RPC("/v1/mcp/"+u.id("keyed"), "tools/list", "{}").Want(403)
	bound.Get("/v1/balance").Want(403)
}

func (u *upgraded) theWebhookIsDelivered(t *testing.T) {
	verifier, err := standardwebhooks.NewWebhook(u.WebhookSecret)
	must(t, err)
	u.key(t, "admin").Post("/v1/webhooks/"+u.id("webhook")+"/test", "").Want(200)
	for {
		select {
		case next := <-u.standIn.deliveries:
			must(t, verifier.Verify(next.body, next.header))
			if gjson.GetBytes(next.body, "type").Str == "webhook.test" {
				return
			}
		case <-time.After(time.Minute):
			t.Fatal("the test event did not arrive")
		}
	}
}

func (u *upgraded) receiptsReplay(t *testing.T) {
	admin := u.key(t, "admin")
	admin.Post(places, placesCall).Want(200, "id", u.id("run"), "items.0.name", "Grüße", "items.0.id", "12345678901234567890")
	admin.Post(places, `{"input":{},"command_id":"first"}`).WantError(409, "CONFLICT")
	admin.Post("/v1/teams", teamCall).Want(201, "id", u.id("team"))
	e2e.WantPhrases(t, admin.Get("/v1/receipts/first").Want(200).Body, u.id("run"))
}

func (u *upgraded) theWaitingRunCanBeApproved(t *testing.T) {
	u.key(t, "admin").Post("/v1/approvals/"+u.id("waiting")+"/approve", "").Want(200)
	careful := u.key(t, "careful")
	careful.Get("/v1/tools/runs/"+u.id("waiting")+"?wait=60").Want(200, "status", "succeeded", "items.0.word", "later")
	careful.WantSpent("0.001")
}

func (u *upgraded) theImageDownloads(t *testing.T) {
	link := u.key(t, "admin").Get("/v1/images/jobs/" + u.id("image")).Want(200).Text("url")
	file := u.node.Stranger(t).Visit(link, nil).Want(200)
	if digest(file.Body) != u.ImageDigest || file.Header.Get("Content-Type") != "image/png" {
		t.Errorf("the image came back as %d other bytes of %s", len(file.Body), file.Header.Get("Content-Type"))
	}
}

func (u *upgraded) theProfileOpens(t *testing.T) {
	visit(t, u.key(t, "profile"), false, "Visit 2")
	u.key(t, "bare").Post("/v1/browser/runs", visitCall, false).WantError(403, "FORBIDDEN")

	// The grant ends with the profile, and does not pass to the next of that name.
	u.key(t, "admin").Delete("/v1/browser/profiles/shop").Want(200)
	visit(t, u.key(t, "admin"), true, "Visit 1")
	u.key(t, "profile").Post("/v1/browser/runs", visitCall, false).WantError(403, "FORBIDDEN", "profiles list")
}

func (u *upgraded) thePriceCapAndRefundHold(t *testing.T) {
	const call = `{"input":{"places":[{"name":"Oslo"},{"name":"Bergen"}]}}`
	admin := u.key(t, "admin")
	operator := u.node.Operator(t)
	const atlas = `data.#(id=="atlas").`
	operator.Get("/v1/providers").Want(200, atlas+"daily_cap_usd", "0.006", atlas+"cost_today_usd", "0.003")
	admin.Post(places, call).Want(200, "charge_usd", "0.001226001")
	admin.Post(places, call).WantError(503, "UNAVAILABLE")
	operator.Post("/v1/refunds", `{"run_id":%q}`, u.id("run")).WantError(409, "CONFLICT")
}

func (u *upgraded) thePasswordSignsIn(t *testing.T) {
	owner := u.node.Stranger(t)
	logIn := func(password string) e2e.Reply {
		return owner.Visit(u.node.URL+"/app/login", url.Values{"_do": {"password"}, "email": {u.OwnerEmail}, "password": {password}})
	}
	logIn("not " + e2e.Password).Want(401)
	logIn(e2e.Password).Want(303)
	e2e.WantPhrases(t, owner.Visit(u.node.URL+"/app/profile", nil).Want(200).Body, u.OwnerEmail)
}

func (u *upgraded) theOAuthGrantWorks(t *testing.T) {
	callEcho := func(token string) {
		u.node.As(t, token).MCP("/mcp/connect").Call("run_tool", `{"tool":"echo","input":{}}`).Want("charged $0.001")
	}
	callEcho(u.AccessToken)
	refresh := url.Values{"grant_type": {"refresh_token"}, "client_id": {u.ClientID}, "refresh_token": {u.RefreshToken}}
	callEcho(requestTokens(u.node.As(t, ""), refresh).Want(200).Text("access_token"))
}
