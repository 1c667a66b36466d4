package browser_test

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

var fullReplays = flag.Bool("routines.full", false, "replay each routine 20 times, and against every change to its page")

// teach does the chore in a manual run and saves that as a routine, named after its app.
func (s *scene) teach(site *harbour, c chore, fields ...string) e2e.Reply {
	s.Helper()
	first := site.expect(c, 0, "")
	if fields == nil {
		fields = []string{`"approve":"none"`}
	}
	r := s.start("Use the harbour's "+c.app+".", site.url+"/office?visit="+first.ID,
		append(fields, cmp.Or(c.schema, codeSchema), `"mode":"manual"`)...).waits("act")
	c.steps(r, first.Values)
	if did := site.did(first); !slices.Equal(did, []string{c.deed(first.Values)}) {
		s.Fatalf("the recorded run did %q:\n%s", did, r.Body)
	}
	r.act(done("The recorded answer.", c.dataOf(first))).Want(200, "status", "succeeded")
	return s.saveAs(c.app, r, first.Values).Want(201, "notes", "")
}

func (s *scene) saveAs(name string, r *run, inputs values) e2e.Reply {
	return s.key.Post("/v1/browser/routines", `{"run_id":%q,"name":%q,"inputs":%s}`, r.Text("id"), name, e2e.JSON(inputs))
}

// replay runs a routine through the catalog. More fields of the call are JSON without braces.
func (s *scene) replay(name string, input any, fields ...string) e2e.Reply {
	return s.key.Post("/v1/tools/routine-"+name+"/run?wait=240", "{%s}", strings.Join(append(fields, `"input":`+e2e.JSON(input)), ","))
}

const lastItem = "items.@reverse.0."

// tally counts replays, of all routines together.
type tally struct {
	sync.Mutex
	replays, succeeded, changed, stopped int
}

// The model is there to be asked, and is not.
func TestRoutinesReplayOnChangingSites(t *testing.T) {
	model := startModel(t)
	node := e2e.Start(t, settings(t, model.settings()...))
	site := startHarbour(t)
	var count tally
	t.Cleanup(func() {
		t.Logf("%d of %d replays succeeded. Of %d on a changed page, %d stopped and the rest did the right thing.",
			count.succeeded, count.replays, count.changed, count.stopped)
		if 100*count.succeeded < 98*count.replays || len(model.turns) > 0 {
			t.Errorf("%d of %d replays succeeded, with %d models asked; want 98%% and none", count.succeeded, count.replays,
				len(model.turns))
		}
	})
	for number, c := range chores {
		t.Run(c.app, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, node, model)
			s.teach(site, c)
			// Finding that an element is gone takes ten seconds, so routineScenarios and the full form have those.
			replays, changes := 1, []string{pick([]string{"elsewhere", "elsewhere", "twin"}, number)}
			if *fullReplays {
				replays, changes = 20, []string{"removed", "twin", "elsewhere", "swapped"}
			}
			for n := 1; n <= replays; n++ {
				s.replayOnce(site, c, site.expect(c, n, ""), &count)
			}
			e2e.AtOnce(len(changes), func(i int) e2e.Reply { return s.replayChanged(site, c, site.expect(c, i+1, changes[i]), &count) })
		})
	}
}

// replayOnce allows a replay to fail, which the tally judges, but never to do or report the wrong thing.
func (s *scene) replayOnce(site *harbour, c chore, v *visit, count *tally) {
	reply := s.replay(c.app, v.Values).Want(200)
	did := site.did(v)
	succeeded := reply.Text("status") == "succeeded"
	if (succeeded || did != nil) && !slices.Equal(did, []string{c.deed(v.Values)}) {
		s.Errorf("with %v the routine did %q", v.Values, did)
	}
	count.Lock()
	defer count.Unlock()
	count.replays++
	if !succeeded {
		s.Logf("with %v: %s\n%s", v.Values, reply.Text("error"), reply.Text(lastItem+"page.text"))
		return
	}
	count.succeeded++
	reply.Want(200, lastItem+"data", c.dataOf(v), lastItem+"answer", "", "charge_usd", reply.Text("hold_usd"))
	if c.app == "dialog" {
		if _, paper := open(s, reply.Text(lastItem+"files.0.url"), ""); paper != v.code {
			s.Errorf("the download holds %q, want %q", paper, v.code)
		}
	}
}

func (s *scene) replayChanged(site *harbour, c chore, v *visit, count *tally) e2e.Reply {
	reply := s.replay(c.app, v.Values)
	did, stopped := site.did(v), reply.Text("status") == "failed"
	switch {
	case stopped && (did != nil || !strings.HasPrefix(reply.Text("error.message"), "Step ")):
		s.Errorf("%s: the routine did %q, and failed with %s", v.ID, did, reply.Text("error"))
	case !stopped && (v.Change != "elsewhere" || !slices.Equal(did, []string{c.deed(v.Values)})):
		s.Errorf("%s: the routine did %q, and ended with %.500s", v.ID, did, reply.Body)
	}
	count.Lock()
	defer count.Unlock()
	count.changed++
	if stopped {
		count.stopped++
	}
	return reply
}

// BenchmarkReplayedStep times a click of a routine on a page that reacts at once: what 20 steps more add to a replay, by 20.
func BenchmarkReplayedStep(b *testing.B) {
	s := newScene(b, e2e.Start(b, settings(b)), nil)
	site, _ := serve(b, map[string]string{"/large": largePage(),
		"/small": `<button onclick="count.textContent++">More</button><p id=count>0</p>`})
	const steps = 20
	for _, size := range []string{"small", "large"} {
		for _, clicks := range []int{1, 1 + steps} {
			r := s.drive(site + "/" + size)
			for range clicks {
				r.act(r.page().click("More"))
			}
			s.saveAs(fmt.Sprint(size, clicks), r.act(done("Counted.", "")), values{}).Want(201)
		}
		b.Run(size, func(b *testing.B) {
			timed := func(clicks int) time.Duration {
				began := time.Now()
				reply := s.replay(fmt.Sprint(size, clicks), values{}).Want(200, "status", "succeeded")
				e2e.WantPhrases(b, reply.Text(lastItem+"page.text")+"\n", fmt.Sprintf("\n%d\n", clicks))
				return time.Since(began)
			}
			var times []time.Duration
			for b.Loop() {
				times = append(times, (timed(1+steps)-timed(1))/steps)
			}
			report(b, times)
		})
	}
}
