package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/toolbooth/toolbooth/catalog"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/app"
	"github.com/toolbooth/toolbooth/internal/network/egress"
	"github.com/toolbooth/toolbooth/internal/store/ratelimit"
	"github.com/toolbooth/toolbooth/runs"
)

type toolsCheck struct {
	Paths       []string `arg:"" optional:"" help:"Tool files, or folders of them. Default: TOOLBOOTH_CATALOG_DIR, or else tools."`
	Try         bool     `name:"run" help:"Also run each example for up to three results. The provider is really called, and may bill you."`
	Writes      bool     `help:"With --run, also run tools that may change something at their provider."`
	EgressAllow []string `env:"TOOLBOOTH_EGRESS_ALLOW" help:"Private CIDRs or host:port pairs that an example's input may name."`
	app.SourceSettings
}

func (c *toolsCheck) Run(ctx context.Context, parent *toolsCommand) error {
	options, err := c.Options()
	if err != nil {
		return err
	}
	if options.Guard, err = egress.New(c.EgressAllow); err != nil {
		return err
	}
	options.Limiter = ratelimit.New(nil)
	if len(c.Paths) == 0 {
		c.Paths = []string{defaultToolsDir()}
	}
	var checked []*catalog.Catalog
	var problems []error
	for _, options.Dir = range c.Paths {
		switch tools, err := catalog.New(options); {
		case err != nil:
			problems = append(problems, err)
		case len(tools.All()) == 0:
			problems = append(problems, fmt.Errorf("%s holds no tool files; their names end in .yaml, .yml or .json", options.Dir))
		default:
			checked = append(checked, tools)
		}
	}
	shipped, err := catalog.New(catalog.Options{Builtin: true})
	if err != nil {
		return err
	}
	find := findAmong(append(checked, shipped))
	var reports []fileReport
	for _, tools := range checked {
		for _, tool := range tools.All() {
			report := c.check(ctx, tools, tool).warnedOf(append(tools.CheckFeeds(tool.ID, find), tools.CheckDefaults(tool.ID)...))
			reports = append(reports, report)
			if report.Outcome == outcomeFailed {
				problems = append(problems, fmt.Errorf("%s failed; the list says why", tool.ID))
			}
		}
	}
	if reports != nil {
		problems = append(problems, printReports(&parent.Client, reports))
	}
	return errors.Join(problems...)
}

// findAmong also finds the server's own tools, though it knows only their ids.
func findAmong(catalogs []*catalog.Catalog) func(id string) (*runs.Tool, bool) {
	return func(id string) (*runs.Tool, bool) {
		for _, tools := range catalogs {
			if tool, found := tools.Tool(id); found {
				return tool, true
			}
		}
		return &runs.Tool{ID: id}, app.IsOwnTool(id)
	}
}

func (c *toolsCheck) check(ctx context.Context, tools *catalog.Catalog, tool *runs.Tool) fileReport {
	switch {
	case app.IsOwnTool(tool.ID):
		return fileReport{Name: tool.ID, Outcome: outcomeFailed, Detail: "That id is part of the server. Choose another."}
	case !c.Try && tool.Off != "":
		return fileReport{Name: tool.ID, Outcome: outcomeOK, Detail: "It is off. " + tool.Off}
	case !c.Try:
		return fileReport{Name: tool.ID, Outcome: outcomeOK}
	}
	items, err := tools.Try(ctx, tool.ID, c.Writes)
	refusal, known := errors.AsType[*fault.Error](err)
	switch {
	case known && refusal.Code == fault.Unsupported:
		return fileReport{Name: tool.ID, Outcome: outcomeSkipped, Detail: refusal.Message}
	case err != nil:
		return fileReport{Name: tool.ID, Outcome: outcomeFailed, Detail: err.Error()}
	case len(items) == 0:
		return fileReport{
			Name:    tool.ID,
			Outcome: outcomeFailed,
			Detail:  "Its example gave no results. Check example_input and the items mapping.",
		}
	}
	return fileReport{
		Name:    tool.ID,
		Outcome: outcomeOK,
		Detail:  fmt.Sprintf("Results: %d. The first: %s", len(items), shorten(string(items[0]), 200)),
	}
}
