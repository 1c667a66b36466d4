package operating_test

import (
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func TestNodesThatStartTogetherOnAnEmptyDatabaseAllServe(t *testing.T) {
	t.Parallel()
	options := e2e.Options{Env: []string{"TOOLBOOTH_DATABASE_URL=" + testenv.Database(t), "TOOLBOOTH_REDIS_URL=" + testenv.Redis(t).URL()}}
	nodes := []*e2e.Node{e2e.New(t, options), e2e.New(t, options), e2e.New(t, options)}
	var starts errgroup.Group
	for _, n := range nodes {
		starts.Go(n.TryStart)
	}
	if err := starts.Wait(); err != nil {
		t.Fatal(err)
	}
	caller := nodes[0].Account(t, "1")
	for _, n := range nodes {
		caller.On(n).Post(convert, `{"input":{"html":"<p>Hi</p>"}}`).Want(200, "status", "succeeded")
	}
	caller.WantSpent("0.0003")
}

func TestAnOlderBinaryRefusesANewerDatabase(t *testing.T) {
	t.Parallel()
	n := e2e.New(t, e2e.Options{Env: []string{"TOOLBOOTH_DATABASE_URL=" + testenv.MigratedDatabase(t)}})
	if _, err := testenv.Pool(t, n.Setting("TOOLBOOTH_DATABASE_URL")).
		Exec(t.Context(), `INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, true)`); err != nil {
		t.Fatal(err)
	}
	version := strings.Fields(n.Prints(t, "", "version"))[1]
	wantNoStart(t, n, "schema version 999", "Toolbooth "+version, "run the newer Toolbooth")
}
