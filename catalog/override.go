package catalog

import (
	"cmp"

	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/runs"
)

// Override is what the operator changed about a tool while it runs. A nil field leaves the file's word.
type Override struct {
	PerCall, PerResult *usd.Amount
	Enabled            *bool
}

// SetOverrides replaces all overrides, by tool id. They outlast reloads.
func (c *Catalog) SetOverrides(overrides map[string]Override) {
	c.changing.Lock()
	defer c.changing.Unlock()
	c.overrides = overrides
	c.publish(*c.current.Load())
}

// Preview gives a tool as it would be under an override.
func (c *Catalog) Preview(id string, override Override) (*runs.Tool, bool) {
	current := c.current.Load()
	place, ok := current.places[id]
	if !ok {
		return nil, false
	}
	entry := current.entries[place]
	return current.offWithout(entry.needs, entry.with(override)), true
}

func (e *entry) with(override Override) *runs.Tool {
	if override == (Override{}) {
		return e.tool
	}
	tool := *e.tool
	tool.Price.PerCall = *cmp.Or(override.PerCall, &tool.Price.PerCall)
	tool.Price.PerResult = *cmp.Or(override.PerResult, &tool.Price.PerResult)
	switch {
	case override.Enabled == nil:
	case *override.Enabled:
		tool.Off = e.unready
	default:
		tool.Off = "The operator switched it off, and can undo that with toolbooth tools enable."
	}
	return &tool
}
