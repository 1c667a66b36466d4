package core

import (
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

// unconfigured unsets what the harness would set, as on a first `toolbooth serve`.
var unconfigured = []string{"TOOLBOOTH_DATABASE_URL=", "TOOLBOOTH_OPERATOR_KEY=", "TOOLBOOTH_SECRET_KEY="}

var printedKey = regexp.MustCompile(`Agent key +(tb-\w+)`)

func firstKey(t *testing.T, n *e2e.Node) *e2e.Caller {
	t.Helper()
	e2e.WantPhrases(t, n.Output(), n.URL+"/mcp", "claude mcp add", "Agent key", n.URL+"/app")
	return n.As(t, printedKey.FindStringSubmatch(n.Output())[1])
}

func TestAKilledServerStartsAgainWithNothingLost(t *testing.T) {
	t.Parallel()
	u := newUpstream(t)
	n := e2e.Start(t, e2e.Options{Tools: u.tools(), Env: unconfigured})
	key := firstKey(t, n)
	const gated = `{"input":{"count":10,"mode":"gated"}}`
	done := key.Post("/v1/tools/places/run", `{"input":{"count":10},"command_id":"first"}`).Want(200)
	repeatable, risky := key.Post("/v1/tools/places/run?wait=0", gated).Want(202), key.Post("/v1/tools/reviews/run?wait=0", gated).Want(202)
	u.awaitRequests(t, 3)
	n.Kill()
	u.release()
	n.Start()

	key.Post("/v1/tools/places/run", `{"input":{"count":10},"command_id":"first"}`).
		Want(200, "id", done.Text("id"), "items", done.Text("items"))
	key.Get("/v1/tools/runs/"+repeatable.Text("id")+"?wait=120").Want(200, "status", "succeeded", "charge_usd", "0.00313")
	key.Get("/v1/tools/runs/"+risky.Text("id")+"?wait=120").Want(200, "status", "failed", "charge_usd", "0")
	key.Get("/v1/balance").Want(200, "balance_usd", "4.99374", "held_usd", "0")
	e2e.WantPhrases(t, n.Prints(t, "", "ledger", "verify"), "ok")
	if strings.Count(n.Output(), "Agent key") != 1 {
		t.Fatal("the second start made another key")
	}
}

func TestSIGTERMLetsARunFinishAndAnswersItsCaller(t *testing.T) {
	n, u, key := start(t)
	answered := make(chan e2e.Reply)
	go func() { answered <- key.Post("/v1/tools/reviews/run", `{"input":{"count":50,"mode":"gated"}}`) }()
	u.awaitRequests(t, 1)
	n.Signal(syscall.SIGTERM)
	testenv.Eventually(t, "the node is stopping", func() bool { return strings.Contains(n.Output(), "stopping") })
	u.release()
	(<-answered).Want(200, "status", "succeeded", "charge_usd", "0.03375")
	if err := n.Wait(); err != nil {
		t.Fatal(err)
	}
	n.Start()
	key.WantSpent("0.03375")
}

func TestAnOrdinaryUserCanServe(t *testing.T) {
	t.Parallel()
	n := e2e.New(t, e2e.Options{Env: unconfigured})
	if os.Geteuid() == 0 {
		runAsNobody(t, n)
	}
	n.Start()
	firstKey(t, n).Post("/v1/tools/html-to-markdown/run", `{"input":{"html":"<h1>Hi</h1>"}}`).
		Want(200, "items.0.markdown", "# Hi", "charge_usd", "0.0001")
	e2e.WantPhrases(t, n.Prints(t, "", "report"), "agent", "$0.0001")
	n.Stop()
}

func runAsNobody(t *testing.T, n *e2e.Node) {
	t.Helper()
	nobody, err := user.Lookup("nobody")
	if err != nil {
		t.Fatal(err)
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	n.User = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	// The checkout may be closed to that user.
	n.Binary = filepath.Join(testenv.TempDir(t), "toolbooth")
	program, err := os.ReadFile(e2e.Binary(t))
	if err == nil {
		syscall.ForkLock.RLock() // A child forked while the copy is open would keep it from running.
		err = os.WriteFile(n.Binary, program, 0o755)
		syscall.ForkLock.RUnlock()
	}
	if err == nil {
		err = os.Chown(n.DataDir, uid, gid)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{
		"TOOLBOOTH_ADDR=8080", "TOOLBOOTH_PUBLIC_URL=example.com", "TOOLBOOTH_LEASE=soon", "TOOLBOOTH_OPERATOR_KEY=short",
		"TOOLBOOTH_EGRESS_ALLOW=10.0.0.0/99", "TOOLBOOTH_DATABASE_URL=mysql://nothing", "TOOLBOOTH_CATALOG_DIR=/no/such/folder",
	} {
		err := e2e.New(t, e2e.Options{Env: []string{setting}}).TryStart()
		if name, _, _ := strings.Cut(setting, "="); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %v", setting, err)
		}
	}
}
