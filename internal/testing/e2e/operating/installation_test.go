// Package operating_test does what an operator does: backs up, moves, upgrades and watches.
package operating_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const convert = "/v1/tools/html-to-markdown/run"

// installation is a server that has been used: it has a ledger, a result, a receipt, a stored file and a signed link.
type installation struct {
	*e2e.Node
	t               *testing.T
	key, run, link  string
	picture, ledger string
}

func newInstallation(t *testing.T, env ...string) *installation {
	return newInstallationOf(t, "", env...)
}

// newInstallationOf takes the binary to run, or "" for the current one.
func newInstallationOf(t *testing.T, binary string, env ...string) *installation {
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 1024, 1024))); err != nil {
		t.Fatal(err)
	}
	openAI := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"created":1,"data":[{"b64_json":%q}]}`, base64.StdEncoding.EncodeToString(picture.Bytes()))
	}))
	t.Cleanup(openAI.Close)
	env = append(env, "TOOLBOOTH_OPENAI_API_KEY=sk-stand-in", "TOOLBOOTH_OPENAI_BASE_URL="+openAI.URL+"/v1")
	i := &installation{Node: e2e.Start(t, e2e.Options{Env: env, Binary: binary}), t: t, picture: picture.String()}

	account := e2e.Reply{Body: i.Node.Prints(t, "", "accounts", "create", "Acme", "--credit", "5", "--json")}.Text("id")
	i.key = e2e.Reply{
		Body: i.Node.Prints(t, "", "keys", "create", "agent", "--account", account, "--scopes", "tools,reports", "--json"),
	}.Text("key")
	caller := i.As(t, i.key)
	i.run = caller.Post(convert, firstCall).Want(200, "charge_usd", "0.0001").Text("id")
	link, err := url.Parse(caller.Post("/v1/images/jobs", `{"prompt":"a black square"}`).Want(200, "charge_usd", "0.04").Text("url"))
	if err != nil {
		t.Fatal(err)
	}
	i.link, i.ledger = link.RequestURI(), caller.Get("/v1/ledger").Want(200, "data.#", "3").Text("data")
	return i
}

const firstCall = `{"input":{"html":"<h1>Grüße</h1>"},"command_id":"first"}`

// wantAllOfItAt checks that the node has everything that the installation had.
func (i *installation) wantAllOfItAt(n *e2e.Node) {
	i.t.Helper()
	caller := n.As(i.t, i.key)
	caller.Post(convert, firstCall).Want(200, "id", i.run, "items.0.markdown", "# Grüße")
	caller.Get("/v1/ledger").Want(200, "data", i.ledger)
	caller.Get("/v1/balance").Want(200, "balance_usd", "4.9599", "held_usd", "0")
	if file := n.As(i.t, "").Get(i.link).Want(200); file.Body != i.picture || file.Header.Get("Content-Type") != "image/png" {
		i.t.Errorf("the picture came back as %d bytes of %s", len(file.Body), file.Header.Get("Content-Type"))
	}
	e2e.WantPhrases(i.t, n.Prints(i.t, "", "ledger", "verify"), "ok")
}

// wantBillingAt makes one more billed call.
func (i *installation) wantBillingAt(n *e2e.Node) {
	i.t.Helper()
	caller := n.As(i.t, i.key)
	caller.Post(convert, `{"input":{"html":"<p>More</p>"}}`).Want(200, "charge_usd", "0.0001")
	caller.Get("/v1/balance").Want(200, "balance_usd", "4.9598")
}

// cli runs a command with the node's settings, as its operator.
func wantRefusal(t *testing.T, n *e2e.Node, phrase string, args ...string) {
	t.Helper()
	if _, err := n.CLI("", args...); err == nil || !strings.Contains(err.Error(), phrase) {
		t.Fatalf("toolbooth %s: want a refusal that says %q, got %v", strings.Join(args, " "), phrase, err)
	}
}

func wantNoStart(t *testing.T, n *e2e.Node, phrases ...string) {
	t.Helper()
	err := n.TryStart()
	if err == nil {
		t.Fatal("the node started")
	}
	e2e.WantPhrases(t, err.Error(), phrases...)
}
