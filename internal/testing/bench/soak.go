package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jackc/pgx/v5"
)

// soak loads one installation in six spells, and prints each, to show whether speed, memory and tables stay flat.
// The baseline gets a fifth of each quarter minute, since the machine's own speed drifts.
func soak(ctx context.Context, out io.Writer, i *installation, baseline *target, connections int, duration time.Duration) error {
	const spells = 6
	spell := duration / spells
	turn := min(spell, 15*time.Second)
	fmt.Fprintf(out, "\n%s at %d connections for %s.\n", i.calls.name, connections, duration)
	for done := range spells {
		var own, bare []sample
		for range spell / turn {
			compared, baselineErr := load(baseline, connections, turn/5)
			loaded, err := load(i.calls, connections, turn*4/5)
			if err := errors.Join(err, baselineErr, loaded.describeFailures(i.calls), compared.describeFailures(baseline)); err != nil {
				return err
			}
			own = append(own, loaded)
			bare = append(bare, compared)
		}
		stored, err := i.storage(ctx)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%8s  %6.0f calls/s  %.2f of baseline  p99 %6.2f ms  peak %s MB  open runs %.1f MB  results %.0f MB, oldest %s\n",
			spell*time.Duration(done+1), median(own, func(s sample) float64 { return s.perSecond }), medianRatio(own, bare),
			median(own, func(s sample) float64 { return milliseconds(s.p99) }), orDash(own[len(own)-1].peakBytes/1e6),
			stored.OpenBytes/1e6, stored.ResultBytes/1e6, stored.OldestResult.Round(time.Second))
	}
	stored, err := i.storage(ctx)
	fmt.Fprintf(out, "A run leaves %.0f bytes for good.\n", stored.LastingBytes/float64(i.calls.succeeded.Load()))
	return err
}

// storage is the size of tables with their indexes.
type storage struct {
	OpenBytes, ResultBytes, LastingBytes float64
	OldestResult                         time.Duration
}

func (i *installation) storage(ctx context.Context) (stored storage, _ error) {
	conn, err := pgx.Connect(ctx, i.databaseURL)
	if err != nil {
		return stored, err
	}
	defer conn.Close(ctx)
	err = conn.QueryRow(ctx, `
		SELECT pg_total_relation_size('open_runs'), pg_total_relation_size('run_payloads'),
			pg_total_relation_size('ended_runs') + pg_total_relation_size('ledger_entries'),
			(SELECT now() - finished_at FROM ended_runs WHERE id = (SELECT run_id FROM run_payloads ORDER BY run_id LIMIT 1))`,
	).Scan(&stored.OpenBytes, &stored.ResultBytes, &stored.LastingBytes, &stored.OldestResult)
	return stored, err
}
