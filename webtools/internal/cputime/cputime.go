// Package cputime lets the readers' benchmarks report processor time, which other work on the machine does not inflate.
package cputime

import (
	"syscall"
	"testing"
	"time"
)

// Used counts every thread of the process, so the garbage collector too.
func Used(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// Loop runs a benchmark whose work reads count of a unit, such as "page", and reports the time for one.
func Loop(b *testing.B, count int, unit string, work func()) {
	start := Used(b)
	for b.Loop() {
		work()
	}
	b.ReportMetric((Used(b)-start).Seconds()*1000/float64(b.N*count), "cpu-ms/"+unit)
}
