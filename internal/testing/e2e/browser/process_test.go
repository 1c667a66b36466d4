package browser_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

// chromiums finds a node's by the temporary folder that is its alone. main is zero if the node has no such child.
func chromiums(t testing.TB, node *e2e.Node) (main, count int) {
	t.Helper()
	listing, err := exec.Command("ps", "-axww", "-o", "pid=,ppid=,command=").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		if !strings.Contains(line, node.Setting("TMPDIR")+"/") {
			continue
		}
		count++
		if fields := strings.Fields(line); fields[1] == strconv.Itoa(node.PID()) {
			main, _ = strconv.Atoi(fields[0])
		}
	}
	return main, count
}

func wantNoChromium(t testing.TB, node *e2e.Node) {
	t.Helper()
	testenv.Eventually(t, "no process of Chromium is left", func() bool {
		_, count := chromiums(t, node)
		return count == 0
	})
}

func TestACrashedChromiumFailsOnlyItsRuns(t *testing.T) {
	first, second := startPair(t)
	crashing, spared := newScene(t, first, nil), newScene(t, second, nil)
	r, elsewhere := crashing.drive(crashing.site.URL), spared.drive(spared.site.URL)
	r.act(r.page().click("Help"))

	main, _ := chromiums(t, first)
	if main == 0 {
		t.Fatal("the node has no Chromium")
	}
	if err := syscall.Kill(main, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	r.next().failed(1, "0.001", "UNAVAILABLE", "crashed")
	wantNoChromium(t, first)
	elsewhere.act(elsewhere.page().click("Help")).shows("# Help")

	// The next run gets a new one, and a stopping node settles it and tidies up.
	r = crashing.drive(crashing.site.URL)
	r.act(r.page().click("Help"))
	first.Stop()
	wantNoChromium(t, first)
	r.key = r.key.On(second)
	r.next().WantError(200, "UNAVAILABLE", "shut down").Want(200, "charge_usd", "0.001")
	r.key.WantSpent("0.002")
	if left, err := os.ReadDir(first.Setting("TMPDIR")); err != nil || len(left) > 0 {
		t.Errorf("the node left %v: %v", left, err)
	}
}

func TestAKilledNodeLeavesNoChromiumAndChargesNothing(t *testing.T) {
	first, second := startPair(t, "TOOLBOOTH_LEASE=5s")
	s := newScene(t, first, nil)
	r := s.drive(s.site.URL)
	r.act(r.page().click("Help"))
	if _, count := chromiums(t, first); count == 0 {
		t.Fatal("the node has no Chromium")
	}
	first.Kill()
	wantNoChromium(t, first)
	r.key = r.key.On(second)
	r.next().ended("failed", 1, "0")
}

// startInLine returns a run that waits for a browser.
func (s *scene) startInLine() *run {
	r := s.follow(s.key.Post("/v1/browser/runs?wait=0", "%s", task("Look.", s.site.URL)))
	testenv.Eventually(s, "the run waits for a browser", func() bool {
		return s.key.Get("/v1/tools/runs/"+r.Text("id")).Text("status") == "waiting"
	})
	r.Reply = s.key.Get(r.path+"?wait=1").Want(202, "status", "running", "page", "")
	return r
}

func TestOpenBrowsersAreBounded(t *testing.T) {
	node := e2e.Start(t, settings(t, "TOOLBOOTH_BROWSER_PER_ACCOUNT=1", "TOOLBOOTH_BROWSER_PER_NODE=2"))
	one, two, three := newScene(t, node, nil), newScene(t, node, nil), newScene(t, node, nil)
	open := one.drive(one.site.URL)
	overAccount := one.startInLine()
	open.act(done("Seen.", ""))
	overAccount.next().waits("act")

	two.drive(two.site.URL)
	overNode, unwanted := three.startInLine(), three.startInLine()
	unwanted.cancel().Want(200, "status", "cancelled", "charge_usd", "0")
	overAccount.act(done("Seen.", ""))
	overNode.next().waits("act").act(done("Seen.", "")).ended("succeeded", 0, "0")
}

func TestAnIdleManualRunEndsAndSettles(t *testing.T) {
	s := newScene(t, e2e.Start(t, settings(t, "TOOLBOOTH_BROWSER_MANUAL_IDLE=4s")), nil)
	r := s.drive(s.site.URL)
	r.act(r.page().click("Help")).next().failed(1, "0.001", "CONFLICT", "no browser_act for 4s")
}

func TestWithoutChromiumTheServerRunsAndSaysSo(t *testing.T) {
	node := e2e.Start(t, e2e.Options{Env: []string{"TOOLBOOTH_CHROMIUM=" + filepath.Join(t.TempDir(), "chromium")}})
	e2e.WantPhrases(t, node.Output(), "The browser is off", "TOOLBOOTH_CHROMIUM")
	key := node.Account(t, "5")
	tools := key.MCP("/mcp").ToolNames()
	if slices.ContainsFunc(tools, func(name string) bool { return strings.HasPrefix(name, "browser") }) {
		t.Errorf("the tools are %v", tools)
	}
	key.Post("/v1/browser/runs", "%s", task("Look.", node.URL)).WantError(400, "UNSUPPORTED", "The browser is off")
	key.WantSpent("0")
}

func TestAChromiumThatDoesNotStartCostsNothing(t *testing.T) {
	s := newScene(t, e2e.Start(t, settings(t, "TOOLBOOTH_CHROMIUM=false")), nil)
	s.start("Look.", s.site.URL).failed(0, "0", "UNAVAILABLE", "could not start its browser")
}

func TestAModelSettingThatCannotWorkStopsTheStart(t *testing.T) {
	database := "TOOLBOOTH_DATABASE_URL=" + testenv.MigratedDatabase(t)
	for setting, cause := range map[string]string{
		"TOOLBOOTH_BROWSER_FAST_MODEL=qwen3":           "openai/MODEL",
		"TOOLBOOTH_BROWSER_SMART_MODEL=anthropic/opus": "TOOLBOOTH_ANTHROPIC_API_KEY",
		"TOOLBOOTH_BROWSER_MODELS=openai/qwen3":        "provider/model=price",
	} {
		e2e.WantPhrases(t, fmt.Sprint(e2e.New(t, settings(t, database, setting)).TryStart()), cause)
	}
}
