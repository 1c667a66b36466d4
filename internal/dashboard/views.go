package dashboard

import (
	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/runs"
)

// toolView is a tool as tools.get gives it. A search gives only the first four fields.
type toolView struct {
	ID           string         `json:"id"`
	Name         string         `json:"name"`
	Description  string         `json:"description"`
	Price        billing.Price  `json:"price"`
	Ceiling      usd.Amount     `json:"max_cost_usd"`
	MaxResults   runs.ResultCap `json:"max_results"`
	InputSchema  ops.Object     `json:"input_schema"`
	ExampleInput ops.Object     `json:"example_input"`
}

// toolStatusView is a tool as catalog.list gives it.
type toolStatusView struct {
	toolView
	Enabled  bool     `json:"enabled"`
	Off      string   `json:"off"`
	Lacks    string   `json:"lacks"`
	Access   []string `json:"access"`
	Override struct {
		PerCall   *usd.Amount `json:"per_call_usd"`
		PerResult *usd.Amount `json:"per_result_usd"`
		Enabled   *bool       `json:"enabled"`
	} `json:"override"`
}

// runView is a run as runs.list gives it.
type runView struct {
	ops.Run
	Input ops.Object `json:"input"`
}

// diagnosisView is the answer of doctor.run.
type diagnosisView struct {
	Checks []struct{ Name, Status, Message string }
	Off    []string
}

// imageView is the answer of images.get.
type imageView struct {
	Size     *string `json:"size"`
	URL      *string `json:"url"`
	Filename string  `json:"filename"`
	Model    string  `json:"model"`
}
