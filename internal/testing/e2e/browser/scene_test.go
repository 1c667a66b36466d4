// Package browser_test drives the browser agent through the built binary, on real Chromium and loopback sites.
package browser_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/internal/app/practice"
	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// settings give a node Chromium and the loopback sites. Later ones replace earlier ones.
func settings(t testing.TB, more ...string) e2e.Options {
	return e2e.Options{Env: append([]string{
		"TOOLBOOTH_CHROMIUM=" + testenv.Chromium(t), "TOOLBOOTH_EGRESS_ALLOW=127.0.0.1", "TOOLBOOTH_CATALOG_BUILTIN=false",
	}, more...)}
}

// startPair starts a node with Chromium and a second that shares its database, Redis and files.
// Links lead to the second, which therefore serves live views of browsers that it does not have.
func startPair(t *testing.T, more ...string) (first, second *e2e.Node) {
	shared := append([]string{
		"TOOLBOOTH_DATABASE_URL=" + testenv.MigratedDatabase(t),
		"TOOLBOOTH_REDIS_URL=" + testenv.Redis(t).URL(),
		"TOOLBOOTH_BLOB_URL=file://" + testenv.TempDir(t),
	}, more...)
	second = e2e.Start(t, settings(t, shared...))
	return e2e.Start(t, settings(t, append(shared, "TOOLBOOTH_PUBLIC_URL="+second.URL, "TMPDIR="+testenv.TempDir(t))...)), second
}

// scene is one test's own account and practice site, on a node that it may share.
type scene struct {
	testing.TB
	node  *e2e.Node
	model *standIn
	key   *e2e.Caller
	site  *practice.Site
	// peoplesBrowser is set where a person opens links.
	peoplesBrowser context.Context
}

func newScene(t testing.TB, node *e2e.Node, model *standIn) *scene {
	site, err := practice.Start(0, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(site.Close)
	return &scene{TB: t, node: node, model: model, site: site, key: node.Account(t, "5")}
}

// play runs each scenario as a subtest of its name. They share the node, because Chromium is slow to start.
func play(t *testing.T, node *e2e.Node, model *standIn, scenarios ...func(*scene)) {
	for _, scenario := range scenarios {
		name := path.Ext(runtime.FuncForPC(reflect.ValueOf(scenario).Pointer()).Name())[1:]
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, node, model)
			defer s.cancelWaitingRuns()
			scenario(s)
		})
	}
}

// cancelWaitingRuns frees the browsers that a scenario has left open, for those that follow it.
func (s *scene) cancelWaitingRuns() {
	operator := s.node.Operator(s)
	waiting := operator.Get("/v1/tools/runs?status=waiting&account_id=" + s.key.AccountID).Want(http.StatusOK)
	for _, id := range e2e.Strings(waiting.Get("data.#.id")) {
		operator.Post("/v1/tools/runs/"+id+"/cancel", "")
	}
}

// serve starts a site from paths and their HTML.
func serve(t testing.TB, pages map[string]string) (url string, mux *http.ServeMux) {
	mux = http.NewServeMux()
	for route, html := range pages {
		mux.HandleFunc(route, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			fmt.Fprint(w, "<!doctype html>"+html)
		})
	}
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)
	return site.URL, mux
}

// run is a browser run and its latest answer.
type run struct {
	e2e.Reply
	t    testing.TB
	key  *e2e.Caller
	path string
}

// start posts a run with more fields, given as JSON without braces, and waits until it needs something.
func (s *scene) start(goal, startURL string, fields ...string) *run {
	s.Helper()
	reply := s.key.Post("/v1/browser/runs?wait=120", "%s", task(goal, startURL, fields...))
	if reply.Text("id") == "" {
		s.Fatalf("the run did not start: %s", reply.Body)
	}
	return s.follow(reply)
}

// follow takes the answer that started a run or a replay.
func (s *scene) follow(started e2e.Reply) *run {
	return &run{Reply: started, t: s, key: s.key, path: "/v1/browser/runs/" + started.Text("id")}
}

func task(goal, startURL string, fields ...string) string {
	return "{" + strings.Join(append([]string{`"goal":` + e2e.JSON(goal), `"start_url":` + e2e.JSON(startURL)}, fields...), ",") + "}"
}

// drive starts a manual run.
func (s *scene) drive(startURL string, fields ...string) *run {
	s.Helper()
	return s.start("Do as I say.", startURL, append(fields, `"mode":"manual"`)...).waits("act")
}

func (r *run) page() page { return page(r.Text("page.text")) }

// post sends a command that must be taken, and waits until the run needs something again.
func (r *run) post(command, body string, args ...any) *run {
	r.t.Helper()
	if r.Reply = r.key.Post(r.path+"/"+command+"?wait=120", body, args...); r.Status >= http.StatusBadRequest {
		r.t.Fatalf("%s was refused: %s", command, r.Body)
	}
	return r
}

func (r *run) act(actions ...action) *run {
	r.t.Helper()
	return r.post("act", `{"actions":%s}`, e2e.JSON(actions))
}

func (r *run) cancel() *run {
	r.t.Helper()
	r.Reply = r.key.Post(r.path+"/cancel", "")
	return r.next()
}

// next waits until the run has a new question or has ended.
func (r *run) next() *run {
	r.t.Helper()
	asked := r.Text("question.id")
	// The first read does not wait: at a question that another call has already shown, it would sit out its time.
	query := ""
	testenv.Eventually(r.t, "the run moves on", func() bool {
		r.Reply = r.key.Get(r.path + query)
		query = "?wait=30"
		return r.Status == http.StatusOK || cmp.Or(r.Text("question.id"), asked) != asked
	})
	return r
}

func (r *run) waits(kind string, phrases ...string) *run {
	r.t.Helper()
	r.Want(http.StatusAccepted, "status", "waiting", "question.kind", kind, "charge_usd", "null")
	e2e.WantPhrases(r.t, r.Text("question.text"), phrases...)
	return r
}

func (r *run) shows(phrases ...string) *run {
	r.t.Helper()
	e2e.WantPhrases(r.t, r.Text("page.text")+r.Text("page.notes"), phrases...)
	return r
}

// stumbled checks why an action of the last step was not done.
func (r *run) stumbled(phrases ...string) *run {
	r.t.Helper()
	e2e.WantPhrases(r.t, r.Text("last_step.actions.#.error"), phrases...)
	return r
}

// ended checks the end of a key's only paid run: its charge, and that nothing is held.
func (r *run) ended(status string, steps int, charge string) *run {
	r.t.Helper()
	r.Want(http.StatusOK, "status", status, "steps", fmt.Sprint(steps), "charge_usd", charge, "question", "", "live_url", "")
	r.key.WantSpent(charge)
	return r
}

func (r *run) failed(steps int, charge, code string, phrases ...string) *run {
	r.t.Helper()
	r.WantError(http.StatusOK, code, phrases...)
	return r.ended("failed", steps, charge)
}

// open follows a signed link, without a key. With a body it posts.
func open(t testing.TB, link, body string) (status int, content string) {
	t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(t.Context(), method, link, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	read, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(read)
}

// replyAt does what the live view's form does.
func replyAt(t testing.TB, liveURL, body string, want int) {
	t.Helper()
	if status, content := open(t, strings.Replace(liveURL, "?", "/reply?", 1), body); status != want {
		t.Fatalf("the live link answered %d to %s, want %d: %s", status, body, want, content)
	}
}

func wantAbsent(t testing.TB, where, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			t.Errorf("%q shows in %s:\n%.3000s", phrase, where, text)
		}
	}
}
