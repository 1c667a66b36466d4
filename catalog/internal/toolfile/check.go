package toolfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/rawjson"
	"github.com/toolbooth/toolbooth/internal/rawjson/schema"
)

const (
	defaultResults     = 20
	defaultResultLimit = 1000
	maxResultLimit     = 10_000_000
	defaultTimeout     = 5 * time.Minute
	maxNameBytes       = 2000
	maxTimeout         = 24 * time.Hour
)

// reservedIDs are paths of their own under /v1/tools.
var reservedIDs = []string{"runs", "discover", "suggest"}

func (f *File) checkRequired() error {
	f.Description = strings.TrimSpace(f.Description)
	f.Name = cmp.Or(f.Name, f.ID)
	switch {
	case f.ID == "":
		return f.Errorf("/id", "it is missing; add a line such as id: my-tool")
	case !ids.IsToolID(f.ID):
		return f.Errorf("/id", "%q must be at most 64 letters, digits, hyphens and underscores, such as my-tool", f.ID)
	case slices.Contains(reservedIDs, f.ID):
		return f.Errorf("/id", "%q is reserved; choose another", f.ID)
	case f.Description == "":
		return f.Errorf("/description", "it is missing; say what the tool returns, since search goes by it")
	}
	for i, feed := range f.Feeds {
		if feed.Tool == "" || feed.Field == "" || feed.Into == "" {
			return f.Errorf(fmt.Sprint("/feeds/", i), "it needs tool, field and into")
		}
	}
	return nil
}

// defaultMaxCost bounds the calls of a script whose file does not say.
var defaultMaxCost = usd.Must("0.10")

func (f *File) settleSource() error {
	isComposite := f.Script != ""
	switch {
	case f.HTTP == nil && f.Apify == nil && !isComposite:
		return f.Errorf("", "the tool has no source; add http:, apify: or script:")
	case f.HTTP != nil && f.Apify != nil:
		return f.Errorf("/apify", "a tool has one source; remove http: or apify:")
	case isComposite && (f.HTTP != nil || f.Apify != nil):
		return f.Errorf("/script", "a tool has one source; remove script: or the other")
	case !isComposite && f.MaxCost != nil:
		return f.Errorf("/max_cost_usd", "it is only for a tool with a script; remove it")
	case f.MaxCost != nil && f.MaxCost.Sign() < 0:
		return f.Errorf("/max_cost_usd", "it cannot be negative")
	case isComposite:
		f.MaxCost = cmp.Or(f.MaxCost, &defaultMaxCost)
	}
	return nil
}

// settleAccess refuses a blank access, which could mean everyone or nobody.
func (f *File) settleAccess() error {
	written, _ := rawjson.Parse(f.document.JSON) // It has been decoded as an object.
	switch {
	case written.Get("access") == nil:
		return nil
	case f.Access == nil || len(f.Access.Accounts)+len(f.Access.Teams) == 0:
		return f.Errorf("/access", "it names nobody; write one such as {accounts: [acme]}, or remove it to make the tool public")
	}
	return cmp.Or(f.settleNames("accounts", f.Access.Accounts), f.settleNames("teams", f.Access.Teams))
}

func (f *File) settleNames(field string, names []string) error {
	for i, name := range names {
		names[i] = strings.TrimSpace(name)
		if names[i] == "" || len(name) > maxNameBytes || strings.ContainsRune(name, 0) {
			return f.Errorf(fmt.Sprintf("/access/%s/%d", field, i), "it must be an id, or a name of up to %d bytes", maxNameBytes)
		}
	}
	return nil
}

func (f *File) checkPrices() error {
	if f.Price == nil {
		return f.Errorf("/price", "it is missing; add a line such as price: {per_call_usd: 0.001, per_result_usd: 0}")
	}
	return cmp.Or(f.checkFees("price", *f.Price), f.checkFees("cost", f.Cost))
}

// checkFees refuses a blank, which would otherwise make the tool free.
func (f *File) checkFees(field string, price billing.Price) error {
	written, _ := rawjson.Parse(rawjson.At(f.document.JSON, field)) // An absent cost has no fees.
	for _, fee := range written {
		if rawjson.IsNull(fee.Value) {
			return f.Errorf("/"+field+"/"+fee.Key, "it is blank; write an amount, or 0 for no fee")
		}
	}
	switch {
	case price.PerCall.Sign() < 0:
		return f.Errorf("/"+field+"/per_call_usd", "it cannot be negative")
	case price.PerResult.Sign() < 0:
		return f.Errorf("/"+field+"/per_result_usd", "it cannot be negative")
	}
	return nil
}

func (f *File) settleCaps() error {
	caps := &f.MaxResults
	caps.Limit = cmp.Or(caps.Limit, max(caps.Default, defaultResultLimit))
	caps.Default = cmp.Or(caps.Default, min(caps.Limit, defaultResults))
	f.Timeout = cmp.Or(f.Timeout, Duration(defaultTimeout))
	switch {
	case caps.Limit < 1 || caps.Limit > maxResultLimit:
		return f.Errorf("/max_results/limit", "it must be from 1 to %d", maxResultLimit)
	case caps.Default < 1 || caps.Default > caps.Limit:
		return f.Errorf("/max_results/default", "it must be from 1 to the limit, %d", caps.Limit)
	case f.Timeout > Duration(maxTimeout):
		return f.Errorf("/timeout", "it must be 24h or less")
	case f.Concurrency != nil && f.Concurrency.Runs < 1:
		return f.Errorf("/concurrency", "it needs a number of runs, such as {runs: 3}")
	}
	return nil
}

func (f *File) settleSchema() (err error) {
	if rawjson.IsNull(f.InputSchema) {
		f.InputSchema = json.RawMessage(`{"type":"object"}`)
	}
	root, err := rawjson.Parse(f.InputSchema)
	if err != nil {
		return f.Errorf("/input_schema", "it must be a JSON Schema, such as {type: object, properties: {query: {type: string}}}")
	}
	// MCP clients insist on this type.
	root.Fill(rawjson.Object{{Key: "type", Value: rawjson.Quote("object")}})
	if rawjson.Text(root.Get("type")) != "object" {
		return f.Errorf("/input_schema/type", "it must be object")
	}
	f.InputSchema = root.JSON()
	if f.Schema, err = schema.Compile(f.InputSchema); err != nil {
		if problem, placed := errors.AsType[schema.Problem](err); placed {
			return f.Errorf("/input_schema"+problem.Pointer, "%s", problem.Message)
		}
		return f.Errorf("/input_schema", "%v", err)
	}
	if rawjson.IsNull(f.ExampleInput) {
		f.ExampleInput = schema.Example(f.InputSchema)
	} else if problems := f.Schema.Check(f.ExampleInput); problems != nil {
		return f.Errorf("/example_input"+problems[0].Pointer, "it does not fit input_schema: %s", problems[0].Message)
	}
	return nil
}
