package app

import (
	"os"
	"runtime/debug"
)

// ballast is never touched, so it takes no memory. It stands in for the minimum heap size that Go lacks.
var ballast []byte

// tuneCollector lets the heap grow by 24 MiB and a quarter of its size between collections, unless the operator chose
// GOGC. Go's own rule, doubling, collects a small heap needlessly often, and lets a large one take twice its size.
func tuneCollector() {
	if os.Getenv("GOGC") == "" && ballast == nil {
		ballast = make([]byte, 96<<20)
		debug.SetGCPercent(25)
	}
}
