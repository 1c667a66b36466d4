package main

import (
	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/browser"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/runs"
)

// toolView is a tool as tools.get gives it. A search gives only the first three fields.
type toolView struct {
	ID           string         `json:"id"`
	Description  string         `json:"description"`
	Price        billing.Price  `json:"price"`
	MaxResults   runs.ResultCap `json:"max_results"`
	InputSchema  ops.Object     `json:"input_schema"`
	ExampleInput ops.Object     `json:"example_input"`
}

// toolStatusView is a tool as catalog.list gives it.
type toolStatusView struct {
	toolView
	Enabled bool   `json:"enabled"`
	Off     string `json:"off"`
}

// reloadView is the answer of catalog.reload.
type reloadView struct {
	Tools    int      `json:"tools"`
	Off      int      `json:"off"`
	Warnings []string `json:"warnings"`
}

// browserRunView is the answer of the operations on a browser run.
type browserRunView struct {
	browser.State
	ApprovalURL string `json:"approval_url"`
}
