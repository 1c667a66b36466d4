package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"text/tabwriter"
	"time"
)

// plan says how long and how hard each target is loaded.
type plan struct {
	connections []int
	rounds      int
	duration    time.Duration
}

// compare loads every target in turn, round after round, so that a slow spell of the machine
// falls on all alike. It prints a table for each number of connections, and fails if any call did.
func (p plan) compare(out io.Writer, targets []*target, baseline, against *target) error {
	var failures []error
	order := rand.New(rand.NewPCG(1, 1))
	for _, connections := range p.connections {
		samples := map[*target][]sample{}
		start, stolenBefore := time.Now(), stolenSeconds()
		for round := range p.rounds + 1 {
			// A target pays for what the one before it leaves to tidy up, so that must not always be the same one.
			for _, turn := range order.Perm(len(targets)) {
				t := targets[turn]
				duration := p.duration
				if round == 0 {
					duration /= 3 // warms up, and is not reported
				}
				s, err := load(t, connections, duration)
				if err != nil {
					return err
				}
				failures = append(failures, s.describeFailures(t))
				if round > 0 {
					samples[t] = append(samples[t], s)
				}
			}
		}
		stolen := (stolenSeconds() - stolenBefore) / time.Since(start).Seconds() / float64(runtime.NumCPU())
		fmt.Fprintf(out, "\nConnections: %d. Medians of %d rounds of %s. A hypervisor took %.0f%% of the time.\n",
			connections, p.rounds, p.duration, 100*stolen)
		if err := printTable(out, targets, samples, baseline, against); err != nil {
			return err
		}
	}
	return errors.Join(failures...)
}

func (s sample) describeFailures(t *target) error {
	if s.failures == 0 {
		return nil
	}
	return fmt.Errorf("%s failed %d calls, such as: %w", t.name, s.failures, s.failure)
}

func printTable(out io.Writer, targets []*target, samples map[*target][]sample, baseline, against *target) error {
	rate := func(s sample) float64 { return s.perSecond }
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "target\tcalls/s\trange\tof baseline\tof other\tp50 ms\tp99 ms\tCPU µs/call\tpeak MB")
	for _, t := range targets {
		own := samples[t]
		rates := sorted(own, rate)
		ofOther := "-"
		if against != nil {
			ofOther = fmt.Sprintf("%.2f", medianRatio(own, samples[against]))
		}
		fmt.Fprintf(table, "%s\t%.0f\t%.0f-%.0f\t%.2f\t%s\t%.2f\t%.2f\t%s\t%s\n", t.name,
			median(own, rate), rates[0], rates[len(rates)-1], medianRatio(own, samples[baseline]), ofOther,
			median(own, func(s sample) float64 { return milliseconds(s.p50) }),
			median(own, func(s sample) float64 { return milliseconds(s.p99) }),
			orDash(median(own, func(s sample) int64 { return s.cpuPerCall.Microseconds() })),
			orDash(slices.Max(sorted(own, func(s sample) int64 { return s.peakBytes / 1e6 }))))
	}
	return table.Flush()
}

// medianRatio compares within each round, because the machine's speed drifts between rounds.
func medianRatio(own, baseline []sample) float64 {
	ratios := make([]float64, len(own))
	for round := range own {
		ratios[round] = own[round].perSecond / baseline[round].perSecond
	}
	return median(ratios, func(ratio float64) float64 { return ratio })
}

func sorted[S any, V cmp.Ordered](samples []S, of func(S) V) []V {
	values := make([]V, len(samples))
	for i, s := range samples {
		values[i] = of(s)
	}
	slices.Sort(values)
	return values
}

// median is the lower of the middle two when there is no one middle.
func median[S any, V cmp.Ordered](samples []S, of func(S) V) V {
	return sorted(samples, of)[(len(samples)-1)/2]
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func orDash(n int64) string {
	if n == 0 {
		return "-"
	}
	return fmt.Sprint(n)
}
