package servers_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

func TestCommands(t *testing.T) {
	t.Parallel()
	node := startNode(t)
	user := node.Account(t, "1")
	pipe := func(input string, args ...string) string {
		t.Helper()
		command := exec.Command(e2e.Binary(t), args...)
		// The race detector would wait a second at each exit.
		command.Env = []string{"TOOLBOOTH_URL=" + node.URL, "TOOLBOOTH_API_KEY=" + e2e.OperatorKey, "GORACE=atexit_sleep_ms=0"}
		command.Stdin = strings.NewReader(input)
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %v\n%s", args, err, output)
		}
		return string(output)
	}
	run := func(args ...string) string { return pipe("", append([]string{"servers"}, args...)...) }
	endpoint := regexp.MustCompile(regexp.QuoteMeta(node.URL) + `/v1/mcp/(srv_\w+)\n`)
	add := func(args ...string) server {
		output := run(append([]string{"add"}, args...)...)
		if !endpoint.MatchString(output) {
			t.Fatalf("no endpoint in:\n%s", output)
		}
		return server(endpoint.FindStringSubmatch(output)[1])
	}
	add(startSDKUpstream(t).url()).wantEcho(user)

	upstream, wanted := startLockedUpstream(t, "first")
	pipe("\uFEFFfirst\r\n", "secrets", "add", "token", "--origin", upstream.url())
	s := add(upstream.url(), "--name", "locked", "--header", "Authorization: Bearer {{token}}", "--price", "0.002")
	wanted.Store("second")
	pipe("second", "secrets", "update", "token")
	s.wantEcho(user).Want(200, charge, "0.002")

	upstream.add("echo", "Turns \u009b31m red.", nil)
	difference := run("sync", string(s))
	e2e.WantPhrases(t, difference, "echo is changed", "was: ", "like a parrot", "now: ", "Turns  31m red")
	e2e.WantPhrases(t, run("list"), "changes to accept", "4/5", s.endpoint())
	digest := regexp.MustCompile(`--digest (\w+)`).FindStringSubmatch(difference)[1]
	run("tool", string(s), "echo", "--on", "--digest", digest, "--price", "0.5")
	run("tool", string(s), "fail", "--off")
	run("update", string(s), "--name", "renamed", "--sync-interval", "0")
	e2e.WantPhrases(t, run("show", string(s), "--json"), `"name":"renamed"`, `"sync_interval_seconds":0`, `"type":"headers"`)
	s.list(user).Want(200, toolNames, `["echo","refuse","session","wait"]`)
	s.call(user, "echo", `{}`).Want(200, charge, "0.5")
	run("remove", string(s))
	s.list(user).WantError(404, "NOT_FOUND")
	e2e.WantPhrases(t, pipe("", "secrets"), "token", upstream.addr)
	pipe("", "secrets", "remove", "token")
	node.Operator(t).Get("/v1/secrets").Want(200, "data", "[]")

	p := startProvider(t)
	s = add(p.upstream.url(), "--auth", "oauth")
	browse(t, regexp.MustCompile(regexp.QuoteMeta(p.URL)+`\S+`).FindString(run("sign-in", string(s))), 200, "signed in")
	s.wantEcho(user)
}
