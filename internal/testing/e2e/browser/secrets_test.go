package browser_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/pquerna/otp/totp"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

var signInScenarios = []func(*scene){
	aLoginWithTOTPIsSavedAndReused, aProfileIsItsKeysAlone, aLookAlikeDoesNotGetTheSecret, anEchoReachesNoCaller,
	onlyGrantedNamesAreSecrets, aPersonGivesTheCode, aDownloadKeepsDigitsThatMatchACode,
}

// saveLogin puts the site's password and TOTP seed in the vault, and makes the scene's key one that was granted them.
func (s *scene) saveLogin() {
	keeper := s.key.Sibling(`{"name":"keeper","scopes":["secrets"]}`)
	keeper.Post("/v1/secrets", `{"name":"shop","value":%q,"origins":[%q]}`, s.site.Password, s.site.URL).Want(201)
	keeper.Post("/v1/secrets", `{"name":"shop_totp","kind":"totp","value":%q,"origins":[%q]}`, s.site.TOTPSeed, s.site.URL).Want(201)
	s.key = s.key.Sibling(`{"name":"granted","secrets":["shop","shop_totp"]}`)
}

// wantHidden looks wherever a run leaves text. The password's random part survives any escaping.
func (s *scene) wantHidden(r *run, goal string, values ...string) {
	s.Helper()
	values = append(values, strings.TrimPrefix(s.site.Password, "pw "), s.site.TOTPSeed)
	for _, asked := range s.model.asked(goal) {
		wantAbsent(s, "a request to the model", asked.Body, values...)
	}
	wantAbsent(s, "the answer", r.Body, values...)
	wantAbsent(s, "the steps", s.key.Get(r.path+"/steps").Want(200).Body, values...)
	wantAbsent(s, "the results", s.key.Get("/v1/tools/runs/"+r.Text("id")).Body, values...)
	wantAbsent(s, "the log", s.node.Output(), values...)
}

func aLoginWithTOTPIsSavedAndReused(s *scene) {
	s.saveLogin()
	goal, code := s.model.goal(shopper), s.site.Facts().Code
	r := s.start(goal, s.site.URL+"/account", codeSchema, `"secrets":["shop","shop_totp"]`, `"save_profile":"tea"`, `"approve":"none"`)
	r.ended("succeeded", 3, "0.018").Want(200, "data.code", code)
	e2e.WantPhrases(s, s.model.asked(goal)[1].Prompt, "The password [secret shop] is right.")
	s.wantHidden(r, goal)

	var sealed []byte
	database := testenv.Pool(s, s.node.Setting("TOOLBOOTH_DATABASE_URL"))
	if err := database.QueryRow(s.Context(), `SELECT sealed FROM browser_profiles WHERE name = 'tea'`).Scan(&sealed); err != nil {
		s.Fatal(err)
	}
	wantAbsent(s, "the stored profile", string(sealed), "session", "Welcome back")

	s.drive(s.site.URL+"/account", `"profile":"tea"`).shows("Welcome back, Ada", code).act(done("In.", "")).Want(200)
	s.drive(s.site.URL + "/account").shows("# Sign in").act(done("Out.", "")).Want(200)
	if signIns := s.site.Facts().SignIns; signIns != 1 {
		s.Errorf("the site saw %d sign-ins", signIns)
	}
}

func aProfileIsItsKeysAlone(s *scene) {
	site, _ := serve(s, map[string]string{
		"/{$}": `<body><script>localStorage.visits = +(localStorage.visits ?? 0) + 1;
			document.write('Visit ' + localStorage.visits)</script>`,
	})
	owner := s.key
	for _, visit := range []string{"Visit 1", "Visit 2"} {
		s.drive(site, `"profile":"my shop"`, `"save_profile":true`).shows(visit).act(done("Seen.", "")).Want(200, "status", "succeeded")
	}
	owner.Get("/v1/browser/profiles").Want(200, "data.#.name", `["my shop"]`)
	using, saving := task("Look.", site, `"profile":"my shop"`), task("Look.", site, `"save_profile":"my shop"`)
	s.node.Account(s, "5").Post("/v1/browser/runs", "%s", using).WantError(404, "NOT_FOUND", "save_profile")
	sibling := owner.Sibling(`{"name":"other"}`)
	sibling.Post("/v1/browser/runs", "%s", using).WantError(403, "FORBIDDEN", "profiles list")
	sibling.Post("/v1/browser/runs", "%s", saving).WantError(403, "FORBIDDEN", "profiles list")
	sibling.Get("/v1/browser/profiles").Want(200, "data.#", "0")
	sibling.Delete("/v1/browser/profiles/my%20shop").WantError(404, "NOT_FOUND")

	s.key = owner.Sibling(`{"name":"granted","profiles":["my shop"]}`)
	s.drive(site, `"profile":"my shop"`).shows("Visit 3").act(done("Seen.", ""))
	owner.Delete("/v1/browser/profiles/my%20shop").Want(200)
	s.key.Post("/v1/browser/runs", "%s", using).WantError(404, "NOT_FOUND")

	// A member finds what their own keys have saved, and no more.
	member, vault := owner.SignIn("member"), s.node.URL+"/app/vault"
	for name, key := range map[string]*e2e.Caller{"their shop": owner, "own shop": owner.Sibling(`{"member_id":%q}`, member.MemberID)} {
		s.key = key
		s.drive(site, `"save_profile":"`+name+`"`).act(done("Seen.", "")).Want(200)
	}
	page := member.Visit(vault, nil).Want(200).Body
	e2e.WantPhrases(s, page, "own shop")
	wantAbsent(s, "a member's vault", page, "their shop")
	member.Submit(vault, "_do", "profiles.delete", "name", "their shop").Want(404)
	member.Submit(vault, "_do", "profiles.delete", "name", "own shop").Want(303)
}

func aLookAlikeDoesNotGetTheSecret(s *scene) {
	s.saveLogin()
	// The imitation is first a frame in the real site, then the page itself.
	r := s.drive(s.site.URL+"/offer", `"secrets":["shop"]`, `"approve":"none"`)
	r.act(r.page().secret("Password", "shop")).stumbled("goes only to "+s.site.URL, "not to "+s.site.OtherURL)
	r.act(navigate(s.site.OtherURL + "/login"))
	r.act(r.page().secret("Password", "shop"), r.page().click("Sign in")).stumbled("not to "+s.site.OtherURL, "skipped")
	r.act(r.page().secret("Password", "shop_totp")).stumbled("no secret named")
	if phished := s.site.Facts().Phished; phished != "" {
		s.Fatalf("the imitation got %q", phished)
	}
	r.act(r.page().fill("Password", "bait"), r.page().click("Sign in"))
	e2e.WantPhrases(s, s.site.Facts().Phished, "bait")
	s.wantHidden(r, "")
}

func anEchoReachesNoCaller(s *scene) {
	site, mux := serve(s, map[string]string{"/{$}": `<form action=/echo><input name=token aria-label=Token><button>Check</button></form>`})
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		token := r.FormValue("token")
		fmt.Fprintf(w,
			`<!doctype html><title>%[1]s</title><p>You typed %[1]s, or %[2]s.
			<a href="/copy?token=%[3]s">Copy</a><script>alert(%[1]q)</script>`,
			token, base64.StdEncoding.EncodeToString([]byte(token)), url.QueryEscape(token))
	})
	mux.HandleFunc("/copy", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Disposition", `attachment; filename="token.txt"`)
		fmt.Fprint(w, "token="+r.FormValue("token"))
	})
	s.key = s.key.Sibling(`{"name":"saver","scopes":["tools","secrets"]}`)
	s.key.Post("/v1/secrets", `{"name":"token","value":%q,"origins":[%q]}`, s.site.Password, site).Want(201)

	r := s.drive(site, `"secrets":["token"]`, `"approve":"none"`)
	r.act(r.page().secret("Token", "token"), r.page().click("Check")).shows("You typed [secret token]", "alert: [secret token]")
	s.wantHidden(r, "", base64.StdEncoding.EncodeToString([]byte(s.site.Password))[:20])
	r.act(r.page().click("Copy"))
	r.act(done("It is "+s.site.Password, e2e.JSON([]string{s.site.Password}))).
		Want(200, "answer", "It is [secret token]", "data.0", "[secret token]")
	if _, file := open(s, r.Text("files.0.url"), ""); file != "token=[secret token]" {
		s.Errorf("the download holds %q", file)
	}
	s.wantHidden(r, "")
}

func onlyGrantedNamesAreSecrets(s *scene) {
	ungranted := s.key
	s.saveLogin()
	ungranted.Post("/v1/browser/runs", "%s", task("Sign in.", s.site.URL, `"secrets":["shop"]`)).WantError(403, "FORBIDDEN", "secrets list")
	refusal := s.key.Post("/v1/browser/runs", "%s", task("Sign in.", s.site.URL, `"secrets":["shop","hunter2"]`)).
		WantError(404, "NOT_FOUND", "Entry 2", "never send its value")
	wantAbsent(s, "the refusal", refusal.Body, "hunter2")
	s.key.WantSpent("0")
}

func aPersonGivesTheCode(s *scene) {
	s.saveLogin()
	if tools := s.key.MCP("/mcp").ToolNames(); slices.Contains(tools, "browser_code") || !slices.Contains(tools, "browser_reply") {
		s.Errorf("the tools are %v", tools)
	}
	for _, give := range []func(r *run, code string){
		func(r *run, code string) { r.post("code", `{"code":"%s %s"}`, code[:3], code[3:]) },
		func(r *run, code string) {
			replyAt(s, r.Text("live_url"), `{"code":"`+code+`"}`, 204)
			r.next()
		},
	} {
		goal := s.model.goal(shopper)
		r := s.start(goal, s.site.URL+"/account", `"secrets":["shop"]`, `"approve":"none"`).
			waits("code", s.site.URL+" asks for a one-time code")
		code, err := totp.GenerateCode(s.site.TOTPSeed, time.Now())
		if err != nil {
			s.Fatal(err)
		}
		s.key.MCP("/mcp").Call("browser_reply", `{"run_id":%q,"answer":%q}`, r.Text("id"), code).WantError("CONFLICT", "live_url")
		s.key.Post(r.path+"/code", `{"code":"1"}`).WantError(400, "VALIDATION_FAILED", "whole of it")
		give(r, code)
		r.Want(200, "status", "succeeded", "data.code", s.site.Facts().Code, "charge_usd", "0.018")
		// Six digits alone could be part of an id.
		s.wantHidden(r, goal, `"`+code, " "+code)
	}
}

func aDownloadKeepsDigitsThatMatchACode(s *scene) {
	const statement = "invoice,cents\n7,14829130\n"
	site, mux := serve(s, map[string]string{
		"/{$}": `<input aria-label=Code oninput="document.title = this.value"><a href=/statement.csv download>Statement</a>`,
	})
	mux.HandleFunc("/statement.csv", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, statement) })
	r := s.drive(site)
	r.act(action{Type: "enter_code", Ref: r.page().ref("Code")}).waits("code").post("code", `{"code":"482913"}`).
		Want(202, "page.title", "[secret code]")
	r.act(r.page().click("Statement"), action{Type: "wait"})
	if _, file := open(s, r.Text("files.0.url"), ""); file != statement {
		s.Errorf("the download holds %q", file)
	}
}
