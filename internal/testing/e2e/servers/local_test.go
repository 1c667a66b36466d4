package servers_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

// localEntry runs this test binary in a role, at a cent a call. more are further members of its "toolbooth".
func localEntry(name, role string, more ...string) string {
	self, _ := os.Executable()
	return fmt.Sprintf(`%q: {"command": %q, "env": {%q: %q, "API_TOKEN": "${TOKEN:-a-secret-token}"}, "toolbooth": {%s}}`,
		name, self, childVariable, role, strings.Join(append(more, `"price": {"per_call_usd": 0.01}`), ","))
}

func writeServers(t *testing.T, path string, entries ...string) {
	t.Helper()
	if err := os.WriteFile(path, []byte("{\"mcpServers\": {\n"+strings.Join(entries, ",\n")+"\n}}"), 0o600); err != nil {
		t.Fatal(err)
	}
}

func localOptions(t *testing.T, entries []string, env ...string) e2e.Options {
	path := filepath.Join(t.TempDir(), ".mcp.json")
	writeServers(t, path, entries...)
	return e2e.Options{Env: append(env, "TOOLBOOTH_SERVERS_FILE="+path, "TOOLBOOTH_CATALOG_BUILTIN=false")}
}

// startLocal waits until the server named "up" has listed its tools.
func startLocal(t *testing.T, entries []string, env ...string) (*e2e.Node, *e2e.Caller) {
	node := e2e.Start(t, localOptions(t, entries, env...))
	awaitServer(t, node, "up", "synced_at", "20")
	return node, node.Account(t, "1")
}

// awaitServer waits until a field of the server holds the phrase.
func awaitServer(t *testing.T, node *e2e.Node, name server, field, phrase string) {
	t.Helper()
	testenv.Eventually(t, fmt.Sprintf("%s of %s has %q", field, name, phrase), func() bool {
		return strings.Contains(node.Operator(t).Get(name.path()).Want(200).Text(field), phrase)
	})
}

const up server = "up"

func localPID(t *testing.T, s server, caller *e2e.Caller, tool string) int {
	t.Helper()
	reply := s.call(caller, tool, `{}`)
	pid, err := strconv.Atoi(reply.Text(firstText))
	if err != nil {
		t.Fatal(reply.Body)
	}
	return pid
}

func TestAChildHasOnlyItsOwnEnvironmentAndDiesWithTheNode(t *testing.T) {
	t.Parallel()
	node, agent := startLocal(t, []string{localEntry("up", "serves")})
	environment := up.call(agent, "environment", `{}`).Text(firstText)
	e2e.WantPhrases(t, environment, "PATH=", "HOME="+node.DataDir+"/servers/", "API_TOKEN=[secret]")
	if strings.Contains(environment, "TOOLBOOTH_") {
		t.Errorf("the child has our settings:\n%s", environment)
	}
	private := filepath.Join(node.DataDir, "private")
	if err := os.WriteFile(private, []byte("the operator's"), 0o600); err != nil {
		t.Fatal(err)
	}
	read := up.call(agent, "read", fmt.Sprintf(`{"path":%q}`, private)).Want(200, "result.isError", "").Text(firstText)
	if runtime.GOOS == "linux" && strings.Contains(read, "the operator's") {
		t.Error("the child read the data folder")
	}
	family := []int{localPID(t, up, agent, "pid"), localPID(t, up, agent, "spawn")}
	agent.WantSpent("0.04")
	if below := e2e.Descendants(node.PID()); !slices.Contains(below, family[0]) || !slices.Contains(below, family[1]) {
		t.Fatalf("%v are not among %v", family, below)
	}
	node.Kill()
	e2e.WantGone(t, family)
}

func TestChildrenAreSharedOnlyAsTheEntrySays(t *testing.T) {
	t.Parallel()
	node, agent := startLocal(t, []string{localEntry("up", "serves"), localEntry("one", "serves", `"instances": "shared"`)})
	awaitServer(t, node, "one", "synced_at", "20")
	other := agent.Sibling(`{}`)
	first := localPID(t, up, agent, "pid")
	wantCount(t, "the key's child", localPID(t, up, agent, "pid"), first)
	wantCount(t, "the shared child", localPID(t, "one", other, "pid"), localPID(t, "one", agent, "pid"))
	inSession := agent.MCPIn(legacy, up.endpoint(), nil)
	own, _ := strconv.Atoi(inSession.Call("pid", `{}`).Want().Text)
	if others := localPID(t, up, other, "pid"); others == first || own == first || own == others {
		t.Errorf("the key has %d, its session %d, and another key %d", first, own, others)
	}
	_ = inSession.Close()
	e2e.WantGone(t, []int{own})
}

func TestChildrenStopWhenIdleAndAreBounded(t *testing.T) {
	t.Parallel()
	_, agent := startLocal(t, []string{localEntry("up", "serves")}, "TOOLBOOTH_LOCAL_SERVER_IDLE=1s")
	first := localPID(t, up, agent, "pid")
	e2e.WantGone(t, []int{first})
	localPID(t, up, agent, "pid")

	node, agent := startLocal(t, []string{localEntry("up", "serves")}, "TOOLBOOTH_MAX_LOCAL_SERVERS=1")
	other := agent.Sibling(`{}`)
	first = localPID(t, up, agent, "pid")
	localPID(t, up, other, "pid")
	e2e.WantGone(t, []int{first})

	busy := other.Post("/v1/tools/up.work/run?wait=1", `{"input":{"seconds":600}}`).Want(202, "status", "running")
	wantFailure(t, up.call(agent, "pid", `{}`), "RATE_LIMITED", "1 local servers")
	other.Post("/v1/tools/runs/"+busy.Text("id")+"/cancel", "")
	agent.WantSpent("0.01")
	other.WantSpent("0.01")
	node.Stop()
}

func TestABrokenCommandFailsOnlyItsOwnCalls(t *testing.T) {
	t.Parallel()
	node, agent := startLocal(t, []string{
		localEntry("up", "serves"), localEntry("exits", "exits"), localEntry("floods", "floods"), localEntry("hangs", "sleeps"),
		`"missing": {"command": "no-such-program"}`,
	})
	for name, says := range map[server][2]string{
		"exits":   {"status 3", "no licence for [secret]"},
		"floods":  {"not MCP", "stdout: noise"},
		"missing": {"could not be started", "no-such-program"},
	} {
		awaitServer(t, node, name, "sync_error", says[0])
		awaitServer(t, node, name, "stderr", says[1])
		wantFailure(t, name.call(agent, "pid", `{}`), "UPSTREAM_FAILED", "has not listed its tools")
		agent.Get(name.path()).Want(200, "stderr", "", "command", "")
	}
	first := localPID(t, up, agent, "pid")
	wantFailure(t, up.call(agent, "crash", `{}`), "UPSTREAM_FAILED", "ended with status 2")
	awaitServer(t, node, up, "stderr", "out of paper")
	if localPID(t, up, agent, "pid") == first {
		t.Error("the child was not started again")
	}
	node.Operator(t).Patch(up.path(), `{"timeout_seconds":1}`).Want(200)
	up.call(agent, "work", `{"seconds":600}`).Want(200, "result.isError", "true", charge, "0")
	agent.WantSpent("0.02")
}

func TestReloadRereadsTheServersFile(t *testing.T) {
	t.Parallel()
	node, agent := startLocal(t, []string{localEntry("up", "serves"), localEntry("old", "serves")})
	path := node.Setting("TOOLBOOTH_SERVERS_FILE")
	awaitServer(t, node, "old", "synced_at", "20")
	kept, dropped := localPID(t, up, agent, "pid"), localPID(t, "old", agent, "pid")

	writeServers(t, path, localEntry("up", "serves"), `"new": {"args": []}`)
	_, err := node.CLI(e2e.OperatorKey, "tools", "reload")
	e2e.WantPhrases(t, fmt.Sprint(err), ".mcp.json, line 3", "new", `"command" or "url"`)
	wantCount(t, "the child after a bad file", localPID(t, "old", agent, "pid"), dropped)

	writeServers(t, path, localEntry("up", "serves"), localEntry("new", "serves"))
	if _, err := node.CLI(e2e.OperatorKey, "tools", "reload"); err != nil {
		t.Fatal(err)
	}
	awaitServer(t, node, "new", "synced_at", "20")
	localPID(t, "new", agent, "pid")
	wantCount(t, "the unchanged entry's child", localPID(t, up, agent, "pid"), kept)
	server("old").list(agent).WantError(404, "NOT_FOUND")
	e2e.WantGone(t, []int{dropped})
}

func TestABadServersFileStopsTheStart(t *testing.T) {
	t.Parallel()
	options := localOptions(t, []string{localEntry("up", "serves"), localEntry("odd", "serves", `"allow": ["all"]`)})
	e2e.WantPhrases(t, fmt.Sprint(e2e.New(t, options).TryStart()), ".mcp.json, line 3", "odd", "prompts, resources")
}
