package catalog

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/toolbooth/toolbooth/catalog/internal/concurrency"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/runs"
)

// trialResults keeps what a trial costs at the provider small.
const trialResults = 3

// Try runs a file's example for up to three results, with no run and no charge. The provider is
// really called. It refuses with UNSUPPORTED a tool that is off and, unless allowed, one that may change something.
func (c *Catalog) Try(ctx context.Context, id string, allowWrites bool) ([]json.RawMessage, error) {
	current := c.current.Load()
	place, ok := current.places[id]
	if !ok {
		return nil, fault.New(fault.NotFound, "There is no tool %q. Check the id.", id)
	}
	tool := current.tools[place]
	switch {
	case tool.Off != "":
		return nil, fault.New(fault.Unsupported, "It is off. %s", tool.Off)
	case tool.Ceiling != nil:
		return nil, fault.New(fault.Unsupported, "Its script parses. Its calls are billed runs, so try it on a server, with tools run.")
	case current.entries[place].writes && !allowWrites:
		return nil, fault.New(fault.Unsupported, "It may change data at its provider. Mark it read_only, or allow that with --writes.")
	}
	if err := c.CheckInputContext(ctx, tool, tool.ExampleInput); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, tool.Timeout, runs.ErrTimedOut)
	defer cancel()
	job := &trial{input: tool.ExampleInput, maxResults: min(trialResults, tool.MaxResults.Limit)}
	executor := tool.Executor
	if limited, ok := executor.(*concurrency.Limit); ok {
		executor = limited.Executor // Only a run can hold a place.
	}
	if err := executor.Execute(ctx, job); err != nil && !errors.Is(err, runs.ErrEnough) {
		return job.items, err
	}
	return job.items, nil
}

// trial is as much of a job as the sources of tool files use.
type trial struct {
	runs.Job
	input      json.RawMessage
	maxResults int
	items      []json.RawMessage
}

func (t *trial) Input() json.RawMessage           { return t.input }
func (t *trial) MaxResults() int                  { return t.maxResults }
func (t *trial) Saved() json.RawMessage           { return nil }
func (t *trial) Checkpoint(json.RawMessage) error { return nil }
func (t *trial) AddCost(usd.Amount)               {}

func (t *trial) Emit(item json.RawMessage) error {
	t.items = append(t.items, item)
	if len(t.items) >= t.maxResults {
		return runs.ErrEnough
	}
	return nil
}
