package operating_test

import (
	"path/filepath"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func TestBehindPgBouncerAsAnOrdinaryRole(t *testing.T) {
	t.Parallel()
	pooled, direct := testenv.Pooled(t, testenv.Database(t))
	upstream := e2e.NewUpstream(t)
	with := func(direct string) e2e.Options {
		return upstream.Options("TOOLBOOTH_DATABASE_URL="+pooled, "TOOLBOOTH_DIRECT_DATABASE_URL="+direct)
	}
	for wrong, phrase := range map[string]string{"": "set TOOLBOOTH_DIRECT_DATABASE_URL", testenv.Database(t): "different databases"} {
		wantNoStart(t, e2e.New(t, with(wrong)), phrase)
	}

	n := e2e.Start(t, with(direct))
	caller := n.Account(t, "0.025")
	_, statuses := e2e.AtOnce(40, func(int) e2e.Reply { return caller.Post("/v1/tools/echo/run", `{"input":{}}`) })
	if statuses[200] != 25 || statuses[402] != 15 {
		t.Errorf("40 calls with money for 25 answered %v", statuses)
	}
	caller.WantSpent("0.025")
	if _, statuses = e2e.AtOnce(20, func(int) e2e.Reply { return n.Operator(t).Get("/v1/reports/spend") }); statuses[200] != 20 {
		t.Errorf("20 reports answered %v", statuses)
	}
	n.Prints(t, "", "backup", filepath.Join(t.TempDir(), "backup"))
}
