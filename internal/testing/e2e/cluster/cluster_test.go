// Package cluster_test runs several processes as one service, and breaks them.
package cluster_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// cluster is what its nodes share.
type cluster struct {
	t        testing.TB
	upstream *upstream
	// redis is nil when the test brought its own.
	redis   *testenv.RedisServer
	options e2e.Options
}

// newCluster has a fresh database and Redis, unless env names others.
func newCluster(t testing.TB, env ...string) *cluster {
	c := &cluster{t: t, upstream: newUpstream(t)}
	given := &e2e.Node{Options: e2e.Options{Env: env}}
	if given.Setting("TOOLBOOTH_DATABASE_URL") == "" {
		env = append(env, "TOOLBOOTH_DATABASE_URL="+testenv.MigratedDatabase(t))
	}
	if given.Setting("TOOLBOOTH_REDIS_URL") == "" {
		c.redis = testenv.Redis(t)
		env = append(env, "TOOLBOOTH_REDIS_URL="+c.redis.URL())
	}
	c.options.Env = append([]string{"TOOLBOOTH_CATALOG_BUILTIN=false"}, env...)
	return c
}

// node starts a server, whose calls the upstream knows by that name.
func (c *cluster) node(name string, env ...string) *e2e.Node {
	c.t.Helper()
	return e2e.Start(c.t, c.optionsFor(name, env))
}

func (c *cluster) worker(name string, env ...string) *e2e.Node {
	c.t.Helper()
	options := c.optionsFor(name, env)
	options.Worker = true
	return e2e.Start(c.t, options)
}

func (c *cluster) optionsFor(name string, env []string) e2e.Options {
	options := c.options
	options.Env = slices.Concat(options.Env, env)
	options.Tools = map[string]string{
		"read.yaml":  c.toolFile(name, "read", "read_only: true"),
		"write.yaml": c.toolFile(name, "write", "read_only: false"),
		"hasty.yaml": c.toolFile(name, "hasty", "timeout: 1s"),
		"actor.yaml": actorFile,
	}
	return options
}

// Every tool holds $0.015, and charges $0.01 and $0.001 a result.
const toolTerms = `
description: Asks the upstream to do a job.
price: {per_call_usd: 0.01, per_result_usd: 0.001}
max_results: {default: 5, limit: 5}
input_schema: {type: object, required: [job], properties: {job: {type: string}}}
example_input: {job: first}
`

const actorFile = "id: actor" + toolTerms + "apify: {actor: someone/slow}\n"

func (c *cluster) toolFile(node, id, more string) string {
	return fmt.Sprintf("id: %s%s%s\nhttp: {method: POST, url: '%s/%s', query: '{job: .input.job}'}\n",
		id, toolTerms, more, c.upstream.URL, node)
}

// order is the body that runs a tool on a job. The job is also the command id, so sending it again is safe.
func order(job string) string { return fmt.Sprintf(`{"input":{"job":%q},"command_id":%[1]q}`, job) }

// start submits a run without waiting, and returns its id.
func start(caller *e2e.Caller, tool, job string) string {
	return caller.Post("/v1/tools/"+tool+"/run?wait=0", order(job)).Want(202).Text("id")
}

// await returns the run once it has ended.
func await(caller *e2e.Caller, run string) e2e.Reply {
	return caller.Get("/v1/tools/runs/" + run + "?wait=90").Want(200)
}

// account opens one with $100 and the given caps, such as {"max_concurrent_runs":1}. They are set
// before any other node has seen its key.
func account(t testing.TB, n *e2e.Node, caps string) *e2e.Caller {
	t.Helper()
	caller := n.Account(t, "100")
	n.Operator(t).Patch("/v1/accounts/"+caller.AccountID, caps).Want(200)
	return caller
}

// awaitRequests returns once that many requests, besides its own, are waiting at the node.
func awaitRequests(t testing.TB, n *e2e.Node, count int) {
	t.Helper()
	testenv.Eventually(t, "the requests have arrived", func() bool {
		return n.Metric(t, "http_server_active_requests") == float64(count+1)
	})
}
