package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"

	"github.com/toolbooth/toolbooth/internal/api/usd"
)

func showToolStatuses(tools []toolStatusView) {
	printTable(tools, "ID CALL RESULT STATE", func(t toolStatusView) []any {
		state := "on"
		if !t.Enabled {
			state = "off: " + t.Off
		}
		return []any{t.ID, t.Price.PerCall, t.Price.PerResult, state}
	})
}

func (c *toolsCommand) update(ctx context.Context, id string, change any) error {
	return call(ctx, &c.Client, "PATCH "+toolPath(id), change, func(tool toolStatusView) { showToolStatuses([]toolStatusView{tool}) })
}

type toolsStatus struct {
	Limit int `default:"1000" help:"The most to list."`
}

func (c *toolsStatus) Run(ctx context.Context, parent *toolsCommand) error {
	return list(ctx, &parent.Client, "/v1/catalog", url.Values{}, c.Limit, showToolStatuses)
}

// FeeFlags are the parts of a price, either of which may be left out.
type FeeFlags struct {
	PerCall   *usd.Amount `json:"per_call_usd,omitempty" placeholder:"USD" help:"The fee for a call that has results."`
	PerResult *usd.Amount `json:"per_result_usd,omitempty" placeholder:"USD" help:"The fee for each result."`
}

type toolsPrice struct {
	ID       string `arg:"" json:"-"`
	FeeFlags `json:"price"`
}

func (c *toolsPrice) Run(ctx context.Context, parent *toolsCommand) error {
	if c.FeeFlags == (FeeFlags{}) {
		return errors.New("give --per-call, --per-result or both")
	}
	return parent.update(ctx, c.ID, c)
}

type toolsDisable struct {
	ID string `arg:""`
}

func (c *toolsDisable) Run(ctx context.Context, parent *toolsCommand) error {
	return parent.update(ctx, c.ID, json.RawMessage(`{"enabled":false}`))
}

type toolsEnable struct {
	ID string `arg:""`
}

func (c *toolsEnable) Run(ctx context.Context, parent *toolsCommand) error {
	return parent.update(ctx, c.ID, json.RawMessage(`{"enabled":true}`))
}

type toolsReset struct {
	ID string `arg:""`
}

func (c *toolsReset) Run(ctx context.Context, parent *toolsCommand) error {
	return parent.update(ctx, c.ID, json.RawMessage(`{"price":null,"enabled":null}`))
}

type toolsReload struct{}

func (toolsReload) Run(ctx context.Context, parent *toolsCommand) error {
	return call(ctx, &parent.Client, "POST /v1/catalog/reload", nil, func(counts reloadView) {
		fmt.Printf("Reloaded. Tools: %d, of which %d are off.\n", counts.Tools, counts.Off)
		for _, warning := range counts.Warnings {
			fmt.Println(plain(warning))
		}
	})
}
