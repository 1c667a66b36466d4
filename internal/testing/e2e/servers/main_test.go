package servers_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func TestMain(m *testing.M) {
	if role := os.Getenv(childVariable); role != "" {
		runAsChild(role)
		return
	}
	testenv.Main(m)
}

const (
	modern     = "2026-07-28"
	everyScope = `"scopes":["tools","reports","keys","servers","secrets","approvals","account"]`
	ownerScope = `"scopes":["tools","servers","secrets"]`
)

var revisions = []string{"2025-03-26", "2025-06-18", "2025-11-25", modern}

// startNode lets accounts register the loopback upstreams of the test.
func startNode(t *testing.T, env ...string) *e2e.Node {
	return e2e.Start(t, e2e.Options{Env: append([]string{"TOOLBOOTH_EGRESS_ALLOW=127.0.0.1", "TOOLBOOTH_CATALOG_BUILTIN=false"}, env...)})
}

// newOwner opens an account, and returns a key of it that has $1 and every scope.
func newOwner(t *testing.T, node *e2e.Node) *e2e.Caller {
	return node.Account(t, "1").Sibling(`{` + everyScope + `}`)
}

// scenarios each have an account of their own. None may register a server for the operator, which all the others would see.
type scenarios map[string]func(*testing.T, *e2e.Node, *e2e.Caller)

// Under the race detector, starting a node costs more than most scenarios do, so they all share one.
func TestOnOneNode(t *testing.T) {
	t.Parallel()
	node := startNode(t)
	for subject, each := range map[string]scenarios{
		"access":                   accessScenarios(),
		"calls are runs":           runScenarios(),
		"credentials stay secret":  secrecyScenarios(),
		"events":                   eventScenarios(),
		"exact bytes":              exactBytesScenarios(),
		"grants follow the object": grantScenarios(),
		"limits":                   limitScenarios(),
		"members and teams":        rosterScenarios(),
		"members' sign-ins":        memberSignInScenarios(),
		"members' tokens":          memberTokenScenarios(),
		"policy":                   policyScenarios(),
		"protocol":                 protocolScenarios(),
		"providers that differ":    providerQuirkScenarios(),
		"real servers":             realServerScenarios(),
		"refusals":                 refusalScenarios(),
		"registering":              registeringScenarios(),
		"runs that go on":          longRunScenarios(),
		"signed identity":          identityScenarios(),
		"syncing":                  syncScenarios(),
		"toolsets":                 toolsetScenarios(),
		"upstream auth":            upstreamAuthScenarios(),
		"upstream sessions":        upstreamSessionScenarios(),
		"vault":                    vaultScenarios(),
	} {
		for name, scenario := range each {
			t.Run(subject+"/"+name, func(t *testing.T) {
				t.Parallel()
				scenario(t, node, newOwner(t, node))
			})
		}
	}
}

func TestOnTwoNodes(t *testing.T) {
	t.Parallel()
	redis := "TOOLBOOTH_REDIS_URL=" + testenv.Redis(t).URL()
	first := startNode(t, redis)
	second := startNode(t, redis, "TOOLBOOTH_DATABASE_URL="+first.Setting("TOOLBOOTH_DATABASE_URL"))
	t.Run("they share servers and renew a token once", func(t *testing.T) { checkOneRenewal(t, first, second) })
	t.Run("both follow a member's connection", func(t *testing.T) { checkConnectionOnBoth(t, first, second) })
	t.Run("an elicitation completes across them", func(t *testing.T) { checkElicitationAcross(t, first, second) })
	// This comes last, because it kills a node.
	t.Run("a session is one client's on either", func(t *testing.T) { checkSessionOnEither(t, first, second) })
}

// server is a registered server's id.
type server string

func (s server) path() string     { return "/v1/servers/" + string(s) }
func (s server) endpoint() string { return "/v1/mcp/" + string(s) }

// register names the server "up", unless more says otherwise.
func register(owner *e2e.Caller, url string, more ...string) server {
	return server(tryRegister(owner, url, more...).Want(201).Text("id"))
}

func tryRegister(owner *e2e.Caller, url string, more ...string) e2e.Reply {
	return owner.Post("/v1/servers", `{%s}`, strings.Join(append([]string{`"name":"up"`, fmt.Sprintf(`"url":%q`, url)}, more...), ","))
}

// registerPriced has the operator price the server at a cent a call.
func registerPriced(t *testing.T, node *e2e.Node, owner *e2e.Caller, url string, more ...string) server {
	s := register(owner, url, more...)
	node.Operator(t).Patch(s.path(), `{"price":{"per_call_usd":0.01}}`).Want(200)
	return s
}

// ask sends one request as a client of the revision would. params are members without braces.
func (s server) ask(caller *e2e.Caller, revision, method, params string) e2e.Reply {
	headers := []string{"Mcp-Protocol-Version", revision}
	if revision == modern {
		headers = append(headers, "Mcp-Method", method, "Mcp-Name", gjson.Get("{"+params+"}", "name").Str)
		params = strings.TrimPrefix(params+`,"_meta":{"io.modelcontextprotocol/protocolVersion":"`+modern+
			`","io.modelcontextprotocol/clientCapabilities":{}}`, ",")
	}
	return caller.Do(http.MethodPost, s.endpoint(), `{"jsonrpc":"2.0","id":1,"method":"`+method+`","params":{`+params+`}}`, headers...)
}

func (s server) call(caller *e2e.Caller, tool, arguments string) e2e.Reply {
	return s.ask(caller, "2025-11-25", "tools/call", fmt.Sprintf(`"name":%q,"arguments":%s`, tool, arguments))
}

func (s server) list(caller *e2e.Caller) e2e.Reply {
	return s.ask(caller, "2025-11-25", "tools/list", "")
}

const (
	toolNames = "result.tools.#.name"
	firstText = "result.content.0.text"
	charge    = "result._meta.toolbooth/charge_usd"
	runID     = "result._meta.toolbooth/run_id"
	errorCode = "result._meta.toolbooth/error.code"
)

func (s server) wantEcho(caller *e2e.Caller) e2e.Reply {
	return s.call(caller, "echo", `{"n":1}`).Want(200, firstText, `{"n":1}`, "result.isError", "")
}

func wantFailure(t *testing.T, reply e2e.Reply, code string, phrases ...string) {
	t.Helper()
	e2e.WantPhrases(t, reply.Want(200, "result.isError", "true", errorCode, code).Text(firstText), phrases...)
}

func wantCount[N comparable](t *testing.T, what string, got, want N) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: %v, want %v", what, got, want)
	}
}

// callAndLeave sends a call, and returns what closes its connection.
func (s server) callAndLeave(t *testing.T, node *e2e.Node, caller *e2e.Caller, tool string) (hangUp func()) {
	addr := strings.TrimPrefix(node.URL, "http://")
	connection, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	body := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + tool + `"}}`
	_, _ = fmt.Fprintf(connection, "POST %s HTTP/1.1\r\nHost: %s\r\nX-Api-Key: %s\r\nContent-Length: %d\r\n\r\n%s", s.endpoint(), addr,
		caller.Key, len(body), body)
	return func() { _ = connection.Close() }
}
