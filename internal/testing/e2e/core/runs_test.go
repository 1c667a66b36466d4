package core

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

func TestPagingStopsAtMaxResultsAndObeysRetryAfter(t *testing.T) {
	_, u, key := start(t)
	key.Post("/v1/tools/places/run", `{"input":{"count":1000},"max_results":40}`).Want(200, "results", "40")
	if got := u.requests.Swap(0); got != 2 {
		t.Fatalf("40 results took %d pages", got)
	}
	key.Post("/v1/tools/places/run", `{"input":{"count":1,"mode":"busy"}}`).Want(200, "status", "succeeded")
	if got := u.requests.Load(); got != 2 {
		t.Fatalf("%d requests: one came before its time", got)
	}
}

func TestResultsArePagedAndShapedForFree(t *testing.T) {
	n, u, key := start(t)
	run := key.Post("/v1/tools/places/run?limit=2", `{"input":{"count":5},"fields":["n"],"labels":{"job":"a"}}`).
		Want(200, "items", `[{"n":1},{"n":2}]`, "next_offset", "2")
	path := "/v1/tools/runs/" + run.Text("id")
	key.Get(path+"?offset=2&limit=2&fields=n,name").Want(200, "items.1", `{"n":4,"name":"place 4"}`, "next_offset", "4")
	key.Get(path+"?offset=4&limit=2").Want(200, "items.#", "1", "next_offset", "null")
	key.Get(path+"?offset=9").Want(200, "items", "[]", "next_offset", "null")
	key.Get(path+"?jq=map(.n)|add").Want(200, "items", "[15]")
	key.MCP("/mcp?output=json").Call("get_run", `{"run_id":%q,"offset":4,"fields":["n"]}`, run.Text("id")).Want(`"items":[{"n":5}]`)
	key.Get("/v1/tools/runs?label=job:a&status=succeeded&tool=places").Want(200, "data.#", "1")
	key.Get("/v1/tools/runs?label=job:b").Want(200, "data.#", "0")
	for _, stranger := range []*e2e.Caller{key.Sibling(`{}`), n.Account(t, "0")} {
		stranger.Get(path).WantError(404, "NOT_FOUND")
		stranger.Post(path+"/cancel", "").WantError(404, "NOT_FOUND")
		stranger.Get("/v1/tools/runs").Want(200, "data.#", "0")
	}
	if u.requests.Load() != 1 {
		t.Fatal("reading on asked the upstream again")
	}
	key.WantSpent("0.00194")
}

var (
	resultLine = regexp.MustCompile(`(?m)^(\d+)\. \{"n":(\d+)`)
	nextOffset = regexp.MustCompile(`get_run\(run_id="run_\w+", offset=(\d+)\)$`)
)

func TestProseOffsetsVisitEveryResultOnce(t *testing.T) {
	_, _, key := start(t)
	agent := key.MCP("/mcp")
	for _, input := range []string{`"pad":0`, `"pad":150`, `"pad":20000`, `"huge":1`, `"huge":250,"pad":30`, `"huge":500`} {
		answer := agent.Call("run_tool", `{"tool":"places","input":{"count":500,%s},"max_results":500}`, input).Want()
		seen := 0
		for range 500 {
			if size := utf8.RuneCountInString(answer.Text); size > 12_000 || answer.StructuredContent != nil ||
				strings.Contains(answer.Text, `"blank"`) {
				t.Fatalf("%s: an answer of %d characters: %.500s", input, size, answer.Text)
			}
			for _, line := range resultLine.FindAllStringSubmatch(answer.Text, -1) {
				if seen++; line[1] != strconv.Itoa(seen) || line[2] != line[1] {
					t.Fatalf("%s: want result %d, got %s", input, seen, line[0])
				}
			}
			next := nextOffset.FindStringSubmatch(answer.Text)
			if next == nil {
				break
			}
			answer = agent.Call("get_run", `{"run_id":%q,"offset":%s}`, answer.RunID(), next[1]).Want()
		}
		if seen != 500 {
			t.Fatalf("%s: saw %d results of 500", input, seen)
		}
	}
}

func TestRunsQueueWithTheirHoldsAndCanBeCancelled(t *testing.T) {
	n, u, key := start(t)
	n.Operator(t).Patch("/v1/accounts/"+key.AccountID, `{"max_concurrent_runs":1}`).Want(200)
	submit := func(mode, status string) string {
		return "/v1/tools/runs/" + key.Post("/v1/tools/places/run?wait=0", `{"input":{"count":30,"mode":%q}}`, mode).
			Want(202, "status", status, "charge_usd", "null", "finished_at", "null").Text("id")
	}
	halfDone, dropped, last := submit("gated-second", "running"), submit("", "queued"), submit("gated", "queued")
	key.Get("/v1/balance").Want(200, "held_usd", "0.07365", "available_usd", "4.92635")
	u.awaitRequests(t, 2)

	key.Post(dropped+"/cancel", "").Want(200, "status", "cancelled", "charge_usd", "0")
	key.MCP("/mcp").Call("runs_cancel", `{"run_id":%q}`, strings.TrimPrefix(halfDone, "/v1/tools/runs/")).
		Want(`"status":"cancelled"`, `"charge_usd":0.00551`)
	key.Get(last+"?wait=1").Want(202, "items", "[]")
	u.release()
	key.Get(last+"?wait=60").Want(200, "status", "succeeded", "charge_usd", "0.00789")
	key.Post(last+"/cancel", "").Want(200, "status", "succeeded")
	key.WantSpent("0.0134")
}

func TestAWaitThatEndsFirstSaysHowToGoOn(t *testing.T) {
	_, u, key := start(t)
	agent := key.MCP("/mcp?wait=10")
	answer := agent.Call("run_tool", `{"tool":"places","input":{"count":1,"mode":"gated"}}`).Want()
	if want := fmt.Sprintf("Still running. Call get_run(run_id=%q)", answer.RunID()); !strings.HasPrefix(answer.Text, want) {
		t.Fatal(answer.Text)
	}
	u.release()
	agent.Call("get_run", `{"run_id":%q}`, answer.RunID()).Want("succeeded · 1 result · charged $0.000988")
}

func TestListsVisitEveryItemOnce(t *testing.T) {
	n, _, key := start(t)
	for range 4 {
		n.Account(t, "1")
		key.Post("/v1/tools/echo/run", `{"input":{}}`).Want(200)
	}
	for _, path := range []string{"/v1/accounts", "/v1/keys", "/v1/ledger", "/v1/receipts", "/v1/tools", "/v1/tools/runs"} {
		operator := n.Operator(t)
		var paged []string
		for cursor := ""; cursor != "null" && len(paged) < 1000; {
			page := operator.Get(path + "?limit=3&cursor=" + cursor).Want(200)
			for _, item := range page.Get("data").Array() {
				paged = append(paged, item.Raw)
			}
			cursor = page.Text("next_cursor")
		}
		if len(paged) < 4 {
			t.Fatalf("%s has %d items", path, len(paged))
		}
		operator.Get(path).Want(200, "data", "["+strings.Join(paged, ",")+"]")
	}
	key.Get("/v1/tools/runs?cursor=nonsense").WantError(400, "VALIDATION_FAILED", "next_cursor")
}
