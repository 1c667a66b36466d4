package dashboard_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

func fields(pairs ...string) url.Values {
	form := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return form
}

func wantPage(t *testing.T, reply e2e.Reply, status int, phrases ...string) {
	t.Helper()
	e2e.WantPhrases(t, reply.Want(status).Body, phrases...)
}

func wantRedirect(t *testing.T, reply e2e.Reply, to string) {
	t.Helper()
	if got := reply.Want(303).Header.Get("Location"); got != to {
		t.Fatalf("it leads to %q, want %q", got, to)
	}
}

// site is a node as people without Chromium see it.
type site struct {
	*e2e.Node
	t *testing.T
}

func (s site) logIn(email, password, query string) (*e2e.Person, e2e.Reply) {
	p := s.Stranger(s.t)
	return p, p.Visit(s.URL+"/app/login"+query, fields("_do", "password", "email", email, "password", password))
}

func (s site) useLink(link, password string) e2e.Reply {
	return s.Stranger(s.t).Visit(link, fields("_do", "link", "password", password))
}

var csrfToken = regexp.MustCompile(`name="_csrf" value="([^"]+)"`)

func (s site) token(p *e2e.Person) string {
	return csrfToken.FindStringSubmatch(p.Visit(s.URL+"/app/profile", nil).Body)[1]
}

func (s site) post(p *e2e.Person, path string, pairs ...string) e2e.Reply {
	return p.Visit(s.URL+path, fields(append(pairs, "_csrf", s.token(p))...))
}

func TestSigningIn(t *testing.T) {
	t.Parallel()
	node := e2e.Start(t, e2e.NewUpstream(t).Options())
	for name, test := range map[string]func(*testing.T, site, *e2e.Caller){
		"a form needs its session's token and origin": formsAreNotForged, "a form sent twice acts once": aFormActsOnce,
		"guesses are throttled":                guessesAreThrottled,
		"only a page here follows":             nextIsLocal,
		"a link goes no higher than its giver": linksKeepRank,
		"a new password ends other sessions":   aNewPasswordEndsSessions, "a password opens only its own accounts": passwordsAreByAccount,
		"a disabled account can be left": aDisabledAccountCanBeLeft, "sign-up is off": signUpIsOff,
	} {
		t.Run(name, func(t *testing.T) { test(t, site{node, t}, node.Account(t, "1")) })
	}
}

func formsAreNotForged(t *testing.T, s site, agent *e2e.Caller) {
	owner, other := agent.SignIn("owner"), agent.SignIn("admin")
	for _, token := range []string{"", s.token(other)} {
		wantPage(t, owner.Visit(s.URL+"/app/keys/new", fields("_do", "keys.create", "_csrf", token)), 403, "nothing was changed")
	}
	wantPage(t, s.post(owner, "/app/keys/new", "_do", "accounts.update", "id", agent.AccountID), 400, "no such form")
	s.Operator(t).Get("/v1/keys?account_id="+agent.AccountID).Want(200, "data.#", "1")

	login := fields("_do", "password", "email", owner.Email, "password", e2e.Password).Encode()
	for _, header := range [][]string{{"Origin", "https://elsewhere.example"}, {"Sec-Fetch-Site", "cross-site"}} {
		reply, err := s.As(t, "").Try(http.MethodPost, "/app/login", login, header...)
		if wantPage(t, reply, 403, "another site"); err != nil {
			t.Error(err)
		}
	}
	_, entered := s.logIn(owner.Email, e2e.Password, "")
	e2e.WantPhrases(t, entered.Header.Get("Set-Cookie"), "HttpOnly", "SameSite=Lax")
	e2e.WantPhrases(t, entered.Header.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';",
		"frame-ancestors 'none'", "form-action 'self'")
}

func aFormActsOnce(t *testing.T, s site, agent *e2e.Caller) {
	operator := s.Stranger(t)
	operator.Visit(s.URL+"/app/login", fields("_do", "operator", "key", e2e.OperatorKey)).Want(303)
	for _, amount := range []string{"10", "10", "5"} {
		s.post(operator, "/app/operator/accounts/"+agent.AccountID, "_do", "accounts.credit", "_nonce",
			"same", "id", agent.AccountID, "amount_usd", amount).Want(303)
	}
	agent.Get("/v1/balance").Want(200, "balance_usd", "16")

	owner := agent.SignIn("owner")
	newKey := owner.Form(s.URL + "/app/keys/new")
	for _, phrase := range []string{"Copy it now", "had been sent before"} {
		made := owner.Visit(s.URL+"/app/keys/new", newKey).Want(303)
		wantPage(t, owner.Visit(s.URL+made.Header.Get("Location"), nil), 200, phrase)
	}
	s.Operator(t).Get("/v1/keys?account_id="+agent.AccountID).Want(200, "data.#", "2")
}

func guessesAreThrottled(t *testing.T, s site, agent *e2e.Caller) {
	owner := agent.SignIn("owner")
	_, unknown := s.logIn("nobody@example.com", e2e.Password, "")
	wantPage(t, unknown, 401, "do not match")
	for guess := range 10 {
		_, wrong := s.logIn(strings.ToUpper(owner.Email), fmt.Sprint("guess ", guess), "")
		wantPage(t, wrong, 401, "do not match")
	}
	// One more, in case the machine was slow enough for an attempt to be given back.
	s.logIn(owner.Email, "last guess", "")
	_, right := s.logIn(owner.Email, e2e.Password, "")
	if wantPage(t, right, 429, "too many sign-in attempts"); right.Header.Get("Retry-After") == "" {
		t.Error("there is no Retry-After")
	}

	// The command lets a locked-out owner back in, and ends their old session.
	printed, err := s.CLI("", "login-link", strings.ToUpper(owner.Email), "--account", agent.AccountID)
	if err != nil {
		t.Fatal(err)
	}
	link := strings.Fields(printed)[0]
	wantRedirect(t, s.useLink(link, "another long password"), "/app")
	wantPage(t, s.useLink(link, "a third long password"), 404, "has been used")
	wantRedirect(t, owner.Visit(s.URL+"/app", nil), "/app/login")
	if _, err := s.CLI("", "login-link", "typo@example.com", "--account", agent.AccountID); err == nil ||
		!strings.Contains(err.Error(), "is not a member") {
		t.Errorf("an unknown address gave: %v", err)
	}
}

func nextIsLocal(t *testing.T, s site, agent *e2e.Caller) {
	owner := agent.SignIn("owner")
	for next, want := range map[string]string{
		"/app/runs?tool=a": "/app/runs?tool=a", "//elsewhere.example": "/app", `/\elsewhere.example`: "/app",
		"https://elsewhere.example/": "/app", "/\t/elsewhere.example": "/app", `/a/../\elsewhere.example`: "/app",
	} {
		_, reply := s.logIn(owner.Email, e2e.Password, "?next="+url.QueryEscape(next))
		wantRedirect(t, reply, want)
	}
}

func linksKeepRank(t *testing.T, s site, agent *e2e.Caller) {
	owner, admin, finance, member := agent.SignIn("owner"), agent.SignIn("admin"), agent.SignIn("finance"), agent.SignIn("member")
	linkFor := func(giver, person *e2e.Person, more ...string) e2e.Reply {
		return s.post(giver, "/app/members/"+giver.MemberID, append(more, "_do", "members.link", "id", person.MemberID)...)
	}
	wantPage(t, linkFor(admin, owner), 403, "Only an owner")
	linkFor(finance, member).Want(403)
	linkFor(owner, s.Account(t, "0").SignIn("member")).Want(404)
	wantPage(t, linkFor(owner, member, "operator", "true"), 403, "Only the operator")
	linkFor(admin, member).Want(303)
	links := "/v1/members/" + member.MemberID + "/link"
	agent.Sibling(`{"scopes":["account","keys"]}`).Post(links, "").WantError(403, "FORBIDDEN")

	// A newer link voids one, and so does a promotion. A receipt keeps none.
	operator := s.Operator(t)
	first, second := operator.Post(links, "").Text("url"), operator.Post(links, `{"command_id":"link"}`).Text("url")
	operator.Post(links, `{"command_id":"link"}`).Want(201, "url", "")
	s.useLink(first, e2e.Password).Want(404)
	s.Stranger(t).Visit(second, nil).Want(200)
	operator.Patch("/v1/members/"+member.MemberID, `{"role":"admin"}`).Want(200)
	s.useLink(second, e2e.Password).Want(404)

	// Nobody in the account can take over a member who is the operator.
	s.useLink(operator.Post(links, `{"operator":true}`).Text("url"), e2e.Password).Want(303)
	wantPage(t, linkFor(owner, member), 403, "operator, and prints their own link")
	forAnyone := operator.Post("/v1/accounts/"+agent.AccountID+"/link", "").Text("url")
	claim := func(email string) e2e.Reply {
		return s.Stranger(t).Visit(forAnyone, fields("_do", "link", "email", email, "password", "the holder's password"))
	}
	wantPage(t, claim(member.Email), 403, "cannot set their password")
	_, unchanged := s.logIn(member.Email, e2e.Password, "")
	unchanged.Want(303)
	claim("colleague@example.com").Want(303)
}

func aNewPasswordEndsSessions(t *testing.T, s site, agent *e2e.Caller) {
	here := agent.SignIn("member")
	elsewhere, _ := s.logIn(here.Email, e2e.Password, "")
	wantPage(t, s.post(here, "/app/profile", "_do", "password", "current", "not the one", "password", "a different password"),
		400, "not your current password")
	elsewhere.Visit(s.URL+"/app", nil).Want(200)
	s.post(here, "/app/profile", "_do", "password", "current", e2e.Password, "password", "a different password").Want(303)
	here.Visit(s.URL+"/app", nil).Want(200)
	elsewhere.Visit(s.URL+"/app", nil).Want(303)
	_, old := s.logIn(here.Email, e2e.Password, "")
	old.Want(401)
}

func passwordsAreByAccount(t *testing.T, s site, agent *e2e.Caller) {
	victim, operator := agent.SignIn("owner"), s.Operator(t)
	joinAnother := func(name, password string) string {
		account := operator.Post("/v1/accounts", `{"name":%q}`, name).Text("id")
		s.Stranger(t).Visit(operator.Post("/v1/accounts/"+account+"/link", "").Text("url"),
			fields("_do", "link", "email", victim.Email, "password", password)).Want(303)
		return account
	}
	own, impostors := joinAnother("Second of mine", e2e.Password), joinAnother("Impostor", "the impostor's password")

	impostor, _ := s.logIn(victim.Email, "the impostor's password", "")
	s.post(impostor, "/app/session", "_do", "show", "account", agent.AccountID).Want(404)
	impostor.Visit(s.URL+"/app/keys/"+agent.KeyID, nil).Want(404)

	both, _ := s.logIn(victim.Email, e2e.Password, "")
	both.Visit(s.URL+"/app/keys/"+agent.KeyID, nil).Want(200)
	s.post(both, "/app/session", "_do", "show", "account", impostors).Want(404)
	openInAnotherTab := both.Form(s.URL + "/app/keys/new")
	s.post(both, "/app/session", "_do", "show", "account", own).Want(303)
	wantPage(t, both.Visit(s.URL+"/app/keys/new", openInAnotherTab), 409, "switched accounts")
	operator.Get("/v1/keys?account_id="+own).Want(200, "data.#", "0")
	wantPage(t, both.Visit(s.URL+"/app/profile", nil), 200, "owner in Second of mine")

	// An approval's link finds the account that it is about.
	approval := agent.Sibling(`{"approve_above_usd":0}`).Post("/v1/tools/echo/run", `{"input":{}}`).Want(202).Text("approval_url")
	impostor.Visit(approval, nil).Want(404)
	both.Visit(approval, nil).Want(303)
	wantPage(t, both.Visit(approval, nil), 200, "Approve up to $0.001")

	// So does that of a mailed invoice.
	invoice := s.URL + "/app/invoices/" + agent.Invoice("Mailed", "5")
	s.post(both, "/app/session", "_do", "show", "account", own).Want(303)
	impostor.Visit(invoice, nil).Want(404)
	both.Visit(invoice, nil).Want(303)
	wantPage(t, both.Visit(invoice, nil), 200, "Plan: Mailed")
}

func aDisabledAccountCanBeLeft(t *testing.T, s site, agent *e2e.Caller) {
	owner := agent.SignIn("owner")
	s.Operator(t).Patch("/v1/accounts/"+agent.AccountID, `{"disabled":true}`).Want(200)
	wantPage(t, owner.Visit(s.URL+"/app", nil), 403, "account is disabled", "Sign out")
	wantRedirect(t, s.post(owner, "/app/session", "_do", "end"), "/app/login")
	wantRedirect(t, owner.Visit(s.URL+"/app/keys", nil), "/app/login?next=%2Fapp%2Fkeys")
}

func signUpIsOff(t *testing.T, s site, _ *e2e.Caller) {
	form := fields("_do", "signup", "account", "Uninvited", "email", "new@example.com", "password", e2e.Password)
	wantPage(t, s.Stranger(t).Visit(s.URL+"/app/signup", form), 404, "TOOLBOOTH_SIGN_UP")
	_, reply := s.logIn("new@example.com", e2e.Password, "")
	reply.Want(401)
}

func TestSigningUp(t *testing.T) {
	t.Parallel()
	s := site{e2e.Start(t, e2e.Options{Env: []string{"TOOLBOOTH_SIGN_UP=true"}}), t}
	p := s.Stranger(t)
	signUp := func(email string) e2e.Reply {
		return p.Visit(s.URL+"/app/signup", fields("_do", "signup", "account", "Harbour Labs", "email", email, "password", e2e.Password))
	}
	wantPage(t, signUp("not an address"), 400, "is not one email address", `value="Harbour Labs"`)
	s.Operator(t).Get("/v1/accounts").Want(200, "data.#", "0")
	wantRedirect(t, signUp("new@example.com"), "/app")
	wantPage(t, p.Visit(s.URL+"/app", nil), 200, "Harbour Labs", "no money available")
	p.Visit(s.URL+"/app/operator/accounts", nil).Want(403)
	for range 8 {
		signUp("")
	}
	wantPage(t, signUp("more@example.com"), 429, "too many sign-ups")
}

func TestBehindAnHTTPSProxyTheCookieIsSecure(t *testing.T) {
	t.Parallel()
	node := e2e.Start(t, e2e.Options{Env: []string{"TOOLBOOTH_PUBLIC_URL=https://tools.example.com"}})
	reply, err := node.As(t, "").Try(http.MethodPost, "/app/login", "_do=operator&key=wrong", "Origin", "https://tools.example.com")
	if wantPage(t, reply, 401, "not the operator key"); err != nil {
		t.Error(err)
	}
	entered := node.Stranger(t).Visit(node.URL+"/app/login", fields("_do", "operator", "key", e2e.OperatorKey)).Want(303)
	e2e.WantPhrases(t, entered.Header.Get("Set-Cookie"), "__Host-toolbooth_session=", "Secure", "Max-Age=43200")
}
