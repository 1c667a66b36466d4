// Package stress checks that no account can hurt another. Account A sends the worst that it can, while
// account B makes small calls that must all succeed.
//
// By default each case runs at its small size, and only outcomes are judged. With -stress.full, which needs
// Linux and an idle machine, each runs at full size and then all run together, and memory and latency are judged too.
package stress

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

var (
	full       = flag.Bool("stress.full", false, "run the cases at full size, and judge memory and latency")
	fullCrowds = flag.Bool("stress.crowds", false, "keep the crowds of connections at full size when the cases run together")
)

const (
	window         = 7 * time.Second
	togetherWindow = 20 * time.Second
	// loadTimeout bounds a load that runs to its end.
	loadTimeout = 2 * time.Minute
	maxRepeats  = 500
	// togetherRuns replaces the default of 10, which the cases that hang would fill before the others began.
	togetherRuns = 50
)

func TestMain(m *testing.M) {
	if os.Getenv(bystanderVariable) != "" {
		playBystander()
		return
	}
	testenv.Main(m)
}

// world is a node with its stand-ins and account B.
type world struct {
	node   *e2e.Node
	site   *site
	memory *memoryMonitor
	b      *bystander
}

func newWorld(t *testing.T) *world {
	w := &world{site: startSite(t), b: startBystander(t)}
	w.node = e2e.Start(t, w.site.nodeOptions(t, w.b.SiteURL))
	w.memory = monitorMemory(t, w.node.PID())
	w.b.openAccount(t, w.node)
	return w
}

func TestNoAccountHurtsAnother(t *testing.T) {
	if *full && runtime.GOOS != "linux" {
		t.Fatal("-stress.full reads memory from /proc, so it needs Linux")
	}
	w := newWorld(t)
	var report []measurement
	if *full {
		defer func() { fmt.Print(reportTable(report)) }()
	}
	run := func(name string, cases []stressCase) {
		passed := t.Run(name, func(t *testing.T) {
			measured := w.run(t, name, cases)
			report = append(report, measured)
			if *full {
				measured.judge(t)
			}
		})
		w.wantLedgerToAddUp(t)
		if !passed { // The node may be dead or still spinning, which is not the next case's fault.
			w.node.Signal(syscall.SIGKILL)
			w = newWorld(t)
		}
	}
	for _, each := range slices.Concat(ordinaryCases, hostileCases) {
		run(each.name, []stressCase{each})
	}
	if *full {
		run("all together", hostileCases)
	}
}

// run has a new account A run the cases at once, and measures B meanwhile.
func (w *world) run(t *testing.T, name string, cases []stressCase) measurement {
	a := newHeavyUser(t, w, len(cases) == 1)
	var loads []load
	for _, each := range cases {
		loads = append(loads, each.prepare(a, each.size(a.alone)))
		if each.probe != nil && !slices.Contains(a.probes, each.probe) {
			a.probes = append(a.probes, each.probe)
		}
	}
	w.b.callOnce(t, a.probes) // Starting Chromium or a worker for the first time is not A's doing.

	w.memory.takePeaks()
	stopB := w.b.keepCalling(t, a.probes)
	if *full {
		runFullSize(t, cases, loads)
	} else {
		runToEnd(t, loads[0])
	}
	if w.memory.killed.Load() {
		t.Errorf("the node was killed for passing %d MB", killAboveBytes/megabyte)
	} else {
		a.cancelOpenRuns()
	}
	measured := measurement{name: name, latencies: stopB(), peaks: w.memory.takePeaks(), outcomes: a.summary()}
	if measured.outcomes != "" {
		t.Logf("A got: %s", measured.outcomes)
	}
	if !w.memory.killed.Load() {
		a.wantNoHoldAndNoChargeWithoutResults()
	}
	return measured
}

// runToEnd gives the load its own goroutine, so that a fatal check in it still lets B be stopped.
func runToEnd(t *testing.T, work load) {
	ctx, cancel := context.WithTimeout(t.Context(), loadTimeout)
	defer cancel()
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	running.Wait()
	if ctx.Err() != nil {
		t.Errorf("A had no answer within %s", loadTimeout)
	}
}

// runFullSize repeats the loads until the window ends, and then abandons their requests.
func runFullSize(t *testing.T, cases []stressCase, loads []load) {
	alone := len(cases) == 1
	length := togetherWindow
	if alone {
		length = window
	}
	ctx, cancel := context.WithTimeout(t.Context(), length)
	defer cancel()
	var running sync.WaitGroup
	for i, work := range loads {
		running.Go(func() {
			switch {
			case cases[i].once && alone:
				runToEnd(t, work)
			case cases[i].once:
				work(ctx)
			default:
				for repeat := 0; repeat < maxRepeats && ctx.Err() == nil; repeat++ {
					work(ctx)
				}
			}
		})
	}
	running.Wait()
	<-ctx.Done()
}

func (w *world) wantLedgerToAddUp(t *testing.T) {
	if !w.memory.killed.Load() {
		w.node.Operator(t).Get("/v1/ledger/verify").Want(200, "ok", "true")
	}
}
