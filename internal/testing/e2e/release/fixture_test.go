package release

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

const (
	backupFile  = "backup.zip"
	fixtureFile = "backup.json"

	deletedSecret = "deleted_secret"
	places        = "/v1/tools/places/run"
	echo          = "/v1/tools/echo/run"
	placesCall    = `{"input":{"places":[{"name":"Grüße","id":12345678901234567890},{"name":"=Oslo"}]},"command_id":"first"}`
	teamCall      = `{"name":"Research","spend_limit_usd":0.0025,"limit_period":"monthly","command_id":"team"}`
	visitCall     = `{"goal":"Look.","start_url":"` + standInURL + `/visits","mode":"manual","profile":"shop","save_profile":%t}`
)

// fixture is what the users of a backed-up installation knew. Its keys open nothing but that backup.
type fixture struct {
	MadeAt    time.Time `json:"made_at"`
	NodeURL   string    `json:"node_url"`
	AccountID string    `json:"account_id"`
	// Keys and IDs are by the names that populate gives.
	Keys map[string]string `json:"keys"`
	IDs  map[string]string `json:"ids"`

	OwnerEmail    string `json:"owner_email"`
	WebhookSecret string `json:"webhook_secret"`
	ClientID      string `json:"client_id"`
	AccessToken   string `json:"access_token"`
	RefreshToken  string `json:"refresh_token"`
	ImageDigest   string `json:"image_digest"`
	// Answers are the release's own to the operator, by path.
	Answers map[string]json.RawMessage `json:"answers"`
}

func recordBackup(t *testing.T, binary, dir string) {
	avoidMidnight()
	options := startStandIn(t).options
	options.Binary = binary
	node := e2e.New(t, options) // A release needs an empty database.
	node.Start()
	f := populate(t, node)
	f.recordAnswers(node.Operator(t))
	f.MadeAt = time.Now().UTC()
	node.Prints(t, "", "backup", filepath.Join(dir, backupFile))
	encoded, err := json.MarshalIndent(f, "", "  ")
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, fixtureFile), append(encoded, '\n'), 0o644))
}

// populate stores one of everything, through the public surface.
func populate(t *testing.T, node *e2e.Node) *fixture {
	operator := node.Operator(t)
	admin := node.Account(t, "12345678.123456789").Sibling(e2e.EveryScope)
	f := &fixture{NodeURL: node.URL, AccountID: admin.AccountID, IDs: map[string]string{}}
	f.Keys = map[string]string{"admin": admin.Key, "stranger": node.Account(t, "0.000000001").Key}
	f.addServers(admin)
	f.addKeys(admin)
	f.addSignIns(t, node, admin)

	hook := admin.Post("/v1/webhooks", `{"url":%q}`, standInURL+"/hooks/"+hookToken).Want(201)
	f.IDs["webhook"] = hook.Text("id")
	f.WebhookSecret = hook.Text("secret")

	operator.Patch("/v1/tools/places", `{"price":{"per_call_usd":0.000750001,"per_result_usd":0.000238}}`).Want(200)
	operator.Patch("/v1/providers/atlas", `{"daily_cap_usd":0.006}`).Want(200)
	f.IDs["run"] = admin.Post(places, placesCall).Want(200, "charge_usd", "0.001226001").Text("id")
	operator.Post("/v1/refunds", `{"run_id":%q,"amount_usd":0.0002,"note":"One was stale."}`, f.IDs["run"]).Want(201)
	node.As(t, f.Keys["child"]).Post(echo, `{"input":{}}`).Want(200, "charge_usd", "0.001")
	node.As(t, f.Keys["team"]).Post(echo, `{"input":{}}`).Want(200, "charge_usd", "0.001")
	f.IDs["waiting"] = node.As(t, f.Keys["careful"]).Post(echo, `{"input":{"word":"later"}}`).Want(202, "status", "waiting").Text("id")

	f.IDs["image"] = admin.Post("/v1/images/jobs", `{"prompt":"A harbour."}`).Want(200, "charge_usd", "0.04").Text("id")
	f.ImageDigest = digest(admin.Get("/v1/images/jobs/" + f.IDs["image"] + "/content").Want(200).Body)
	visit(t, admin, true, "Visit 1")
	f.Keys["profile"] = admin.Sibling(`{"name":"profile","profiles":["shop"]}`).Key
	return f
}

func (f *fixture) addServers(admin *e2e.Caller) {
	saveSecret(admin, "token")
	f.IDs["guarded"] = registerGuarded(admin, "guarded", "token").Want(201).Text("id")
	keyed := admin.Post("/v1/servers", `{"name":"keyed","url":%q}`, standInURL+"/keyed?api_key="+queryKey)
	f.IDs["keyed"] = keyed.Want(201).Text("id")
}

func (f *fixture) addKeys(admin *e2e.Caller) {
	f.IDs["team"] = admin.Post("/v1/teams", teamCall).Want(201).Text("id")
	admin.Post("/v1/members", `{"email":"ada@example.com","name":"Ada","team_ids":[%q]}`, f.IDs["team"]).Want(201)
	saveSecret(admin, deletedSecret)
	parent := admin.Sibling(`{"name":"parent","scopes":["tools","keys"],"spend_limit_usd":0.0025,"limit_period":"weekly"}`)
	revoked := admin.Sibling(`{"name":"revoked"}`)
	for name, key := range map[string]*e2e.Caller{
		"parent":  parent,
		"revoked": revoked,
		"child":   parent.Child(`{"name":"child","tools":["echo","guarded.greet"],"labels":{"project":"harbour"}}`),
		"team":    admin.Sibling(`{"name":"team","team_id":%q}`, f.IDs["team"]),
		"careful": admin.Sibling(`{"name":"careful","approve_above_usd":0,"max_run_usd":0.001}`),
		"bound":   admin.Child(`{"name":"bound","server_id":%q}`, f.IDs["guarded"]),
		"granted": admin.Sibling(`{"name":"granted","scopes":["tools","servers"],"secrets":["token"]}`),
		"stale":   admin.Sibling(`{"name":"stale","scopes":["tools","servers"],"secrets":["token",%q]}`, deletedSecret),
		"bare":    admin.Sibling(`{"name":"bare","scopes":["tools","servers"]}`),
	} {
		f.Keys[name] = key.Key
		f.IDs[name+" key"] = key.KeyID
	}
	admin.Delete("/v1/secrets/" + deletedSecret).Want(200)
	admin.Child(`{"name":"expiring","expires_at":"2999-01-01T00:00:00Z"}`)
}

func (f *fixture) addSignIns(t *testing.T, node *e2e.Node, admin *e2e.Caller) {
	const (
		callback = "https://chat.example.com/callback"
		verifier = "a-code-verifier-of-at-least-forty-three-characters"
	)
	node.Operator(t).Delete("/v1/keys/" + f.IDs["revoked key"]).Want(200)
	owner := admin.SignIn("owner")
	f.OwnerEmail = owner.Email

	keyless := node.As(t, "")
	f.ClientID = keyless.Post("/oauth/register", `{"client_name":"Chat","redirect_uris":[%q]}`, callback).Want(201).Text("client_id")
	challenge := sha256.Sum256([]byte(verifier))
	request := url.Values{
		"response_type":         {"code"},
		"client_id":             {f.ClientID},
		"redirect_uri":          {callback},
		"code_challenge_method": {"S256"},
		"code_challenge":        {base64.RawURLEncoding.EncodeToString(challenge[:])},
	}
	consent := owner.Submit(node.URL+"/oauth/authorize?"+request.Encode(), "decision", "allow", "spend_limit_usd", "1")
	redirect, err := url.Parse(consent.Want(303).Header.Get("Location"))
	must(t, err)
	tokens := requestTokens(keyless, url.Values{
		"grant_type":    {"authorization_code"},
		"client_id":     {f.ClientID},
		"redirect_uri":  {callback},
		"code":          {redirect.Query().Get("code")},
		"code_verifier": {verifier},
	}).Want(200)
	f.AccessToken = tokens.Text("access_token")
	f.RefreshToken = tokens.Text("refresh_token")
}

func (f *fixture) recordAnswers(operator *e2e.Caller) {
	paths := []string{"/v1/accounts", "/v1/tools/runs/" + f.IDs["run"]}
	for _, list := range []string{
		"approvals", "audit", "balance", "browser/profiles", "keys", "ledger", "members",
		"reports/spend", "secrets", "servers", "teams", "tools/runs", "webhooks",
	} {
		paths = append(paths, "/v1/"+list+"?account_id="+f.AccountID)
	}
	f.Answers = map[string]json.RawMessage{}
	for _, path := range paths {
		f.Answers[path] = json.RawMessage(operator.Get(path).Want(200).Body)
	}
}

func saveSecret(key *e2e.Caller, name string) {
	key.Post("/v1/secrets", `{"name":%q,"value":%q,"origins":[%q]}`, name, bearerToken, standInURL).Want(201)
}

// registerGuarded succeeds only if the key may use the secret and its value reaches the stand-in.
func registerGuarded(key *e2e.Caller, name, secret string) e2e.Reply {
	const body = `{"name":%q,"url":%q,"auth":{"type":"headers","headers":{"Authorization":"Bearer {{%s}}"}}}`
	return key.Post("/v1/servers", body, name, standInURL+"/guarded", secret)
}

func requestTokens(keyless *e2e.Caller, form url.Values) e2e.Reply {
	return keyless.Do(http.MethodPost, "/oauth/token", form.Encode(), "Content-Type", "application/x-www-form-urlencoded")
}

// visit opens the page that counts visits, with the saved profile. It is free.
func visit(t *testing.T, key *e2e.Caller, save bool, want string) {
	run := key.Post("/v1/browser/runs?wait=280", visitCall, save)
	e2e.WantPhrases(t, run.Body, want)
	key.Post("/v1/browser/runs/"+run.Text("id")+"/act?wait=280", `{"actions":[{"type":"done"}]}`).Want(200, "status", "succeeded")
}

func digest(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }
