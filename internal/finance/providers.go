package finance

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/finance/reports"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/runs"
)

type updateProviderInput struct {
	ops.ByID
	DailyCap ops.Clearable[usd.Amount] `json:"daily_cap_usd,omitzero" doc:"The most that it may cost in a UTC day, over all accounts. Null for no cap."`
}

func (t operations) addProviders() {
	ops.Read(t.Table, ops.Operation{
		ID: "providers.list", Route: "GET /v1/providers", Access: ops.OperatorOnly,
		Description: "List the providers that charge for tools, with what each has cost today and its daily cap.",
	}, func(ctx context.Context, call *ops.Call, _ *struct{}) (ops.List[reports.Provider], error) {
		providers, err := t.providers(ctx, call)
		return ops.List[reports.Provider]{Data: providers}, err
	})
	ops.Write(t.Table, ops.Operation{
		ID: "providers.update", Route: "PATCH /v1/providers/{id}", Access: ops.OperatorOnly, Destructive: true,
		Description: "Cap what a provider may cost in a day. Once it has, its tools start no run until 00:00 UTC.",
	}, t.updateProvider)
}

func (t operations) providers(ctx context.Context, call *ops.Call) ([]reports.Provider, error) {
	return reports.Providers(ctx, call.DB, time.Now(), ops.Map(t.Catalog.All(), func(tool *runs.Tool) string { return tool.Provider }))
}

func (t operations) updateProvider(ctx context.Context, call *ops.Call, in *updateProviderInput) (provider reports.Provider, err error) {
	known, err := t.providers(ctx, call)
	if err != nil {
		return provider, err
	}
	// A cap on a misspelt name would look like protection and give none.
	at := slices.IndexFunc(known, func(p reports.Provider) bool { return p.ID == in.ID })
	if at < 0 {
		names := ops.Map(known, func(p reports.Provider) string { return p.ID })
		return provider, fault.New(fault.NotFound, "No tool has the provider %.60q. Choose from: %s.", in.ID, strings.Join(names, ", "))
	}
	provider = known[at]
	if !in.DailyCap.Given {
		return provider, nil
	}
	call.SetAuditPrevious(provider)
	provider.DailyCap = in.DailyCap.Value
	return provider, billing.CapProvider(ctx, call.DB, time.Now(), provider.ID, provider.DailyCap)
}
