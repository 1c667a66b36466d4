package jq

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"iter"
	"time"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/isolation/worker"
)

const (
	maxFilterBytes = 8 << 10
	resultsKept    = "The results are kept: read them again, free, with "
)

var checkJob = worker.Kind[string, struct{}]{
	Name: "jq check",
	Do: func(source string, _ io.Reader) (struct{}, []byte, error) {
		_, err := compileFilter(source)
		return struct{}{}, nil, err
	},
	CPUTime:   time.Second,
	QuickUpTo: maxFilterBytes,
	Subject:   "Compiling the jq filter",
	Remedy:    "Simplify it.",
}

var filterJob = worker.Kind[string, struct{}]{
	Name:    "jq filter",
	Do:      runFilter,
	CPUTime: 5 * time.Second,
	Subject: "The jq filter",
	Remedy:  resultsKept + "a simpler one, or with fields and no filter.",
}

func init() {
	checkJob.Register()
	filterJob.Register()
	programJob.Register()
	conditionJob.Register()
}

var errLongFilter = fault.Invalid("The jq filter is longer than %d KiB. Shorten it.", maxFilterBytes>>10)

// CheckFilter finds a filter's syntax errors and unknown names without running it,
// so that a run is not paid for and then unreadable.
func CheckFilter(ctx context.Context, source string) error {
	if len(source) > maxFilterBytes {
		return errLongFilter
	}
	_, _, err := checkJob.Run(ctx, source, worker.Bytes())
	return err
}

// Filter runs a caller's program over the array of items and returns its outputs. It may range over items twice.
func Filter(ctx context.Context, source string, items iter.Seq2[json.RawMessage, error]) ([]json.RawMessage, error) {
	if len(source) > maxFilterBytes {
		return nil, errLongFilter
	}
	_, lines, err := filterJob.Run(ctx, source, worker.Stream(func(out io.Writer) error {
		pipe := bufio.NewWriterSize(out, 32<<10)
		for item, err := range items {
			if err != nil {
				return err
			}
			_, _ = pipe.Write(item) // The next write reports its error.
			if err := pipe.WriteByte('\n'); err != nil {
				return err
			}
		}
		return pipe.Flush()
	}))
	if err != nil {
		return nil, err
	}
	return splitLines(lines), nil
}

func compileFilter(source string) (*Program, error) {
	program, err := Compile(source)
	if err != nil {
		return nil, fault.Invalid("The jq filter is not valid: %.200s. It sees the array of results, as in map(.title) or length.", err)
	}
	return program, nil
}

func runFilter(source string, items io.Reader) (struct{}, []byte, error) {
	program, err := compileFilter(source)
	if err != nil {
		return struct{}{}, nil, err
	}
	input, err := parseSequence(items)
	if err != nil {
		return struct{}{}, nil, err
	}
	out := lineBuffer{maxBytes: worker.MaxOutputBytes}
	for output, err := range program.outputs(context.Background(), input, nil, out.maxBytes) {
		if err == nil {
			err = out.add(output)
		}
		if IsProgramError(err) {
			err = fault.Invalid("The jq filter failed: %s. It sees the array of results, as in map(.title). %sanother filter.", err,
				resultsKept)
		}
		if err != nil {
			return struct{}{}, nil, err
		}
	}
	return struct{}{}, out.lines, nil
}
