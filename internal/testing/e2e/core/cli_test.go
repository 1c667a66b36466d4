package core

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

func TestTheCommandLineGoesFromAnAccountToItsBill(t *testing.T) {
	t.Parallel()
	n := e2e.Start(t, e2e.Options{Tools: newUpstream(t).tools()})
	prints := func(key string, args []string, phrases ...string) {
		t.Helper()
		e2e.WantPhrases(t, n.Prints(t, key, args...), phrases...)
	}
	account := gjson.Get(n.Prints(t, "", "accounts", "create", "Bakery", "--credit", "1", "--json"), "id").Str
	prints("", []string{"accounts", "credit", account, "0.5"}, "$1.50")
	prints("", []string{"accounts", "update", account, "--spend-limit", "9", "--limit-period", "weekly"}, "Bakery", "$9.00 weekly")
	made := gjson.Parse(n.Prints(t, "", "keys", "create", "oven", "--spend-limit", "0.1", "--json"))
	id, key := made.Get("id").Str, made.Get("key").Str

	prints(key, []string{"tools"}, "places", "$0.000238")
	prints(key, []string{"tools", "search", "bakeries"}, "places")
	prints(key, []string{"tools", "suggest", "find", "bakeries"}, "places")
	prints(key, []string{"tools", "show", "places"}, `"count"`)
	input := filepath.Join(n.DataDir, "input.json")
	if err := os.WriteFile(input, []byte("\uFEFF{\"count\": 10}\r\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	prints(key, []string{"run", "places", "@" + input, "--fields", "n"}, "{\"n\":1}\n", "{\"n\":10}\n")
	run := gjson.Get(n.Prints(t, key, "runs", "--json"), "data.0.id").Str
	prints(key, []string{"runs", "get", run, "--jq", "length"}, "10\n")
	prints(key, []string{"runs", "cancel", run}, "succeeded")
	prints(key, []string{"balance"}, "$1.49687", "$0.00313")
	prints("", []string{"report"}, "oven", "$0.00313")
	prints("", []string{"ledger"}, "charge", run)
	prints("", []string{"ledger", "verify"}, "ok")

	fails := func(key string, args []string, phrases ...string) {
		t.Helper()
		_, err := n.CLI(key, args...)
		if err == nil {
			t.Fatalf("%v succeeded", args)
		}
		e2e.WantPhrases(t, err.Error(), phrases...)
	}
	fails(key, []string{"run", "places", `{"count":1,"mode":"fail"}`}, "UPSTREAM_FAILED")
	fails(key, []string{"run", "places", `{count:1}`}, "not valid JSON")
	fails(key, []string{"keys"}, "keys scope", "operator key")
	narrow := n.Prints(t, "", "keys", "create", "narrow", "--tools", "reviews", "--json")
	if _, err := n.CLI(gjson.Get(narrow, "key").Str, "run", "places"); !strings.HasSuffix(strings.TrimSpace(fmt.Sprint(err)), "list.") {
		t.Errorf("a forbidden run gave %v, want no advice to use the operator key", err)
	}
	prints("", []string{"keys", "update", id, "--spend-limit", "none", "--name", "stove"}, "stove")
	prints("", []string{"keys", "rotate", id}, "shown only now")
	fails(key, []string{"balance"}, "TOOLBOOTH_API_KEY")
	prints("", []string{"keys", "revoke", id}, "revoked")
	n.Stop()
	fails("", []string{"report"}, "toolbooth serve")
}
