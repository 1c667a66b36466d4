package finance

import (
	"context"

	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/finance/topups"
	"github.com/toolbooth/toolbooth/internal/ops"
)

type createTopUpInput struct {
	ops.InAccount
	Amount usd.Amount `json:"amount_usd" doc:"Whole cents, from 0.50."`
}

// addTopUps declares the operations that buy credit. They are not listed as tools while Stripe is off.
func (t operations) addTopUps(service *topups.Service) {
	payers := ops.Needs(ops.ScopeAccount)
	on := func(context.Context, *ops.Principal) bool { return service.Off() == "" }
	readsMoney := func(caller *ops.Principal) bool { return caller.Has(ops.ScopeReports) }
	ops.Write(t.Table, ops.Operation{
		ID: "topups.create", Route: "POST /v1/topups", Access: payers, Available: on, Creates: true, OpenWorld: true,
		Description: "Start buying credit. " +
			"Give the url to a person, who pays there through Stripe; the balance rises once Stripe confirms it.",
	}, func(ctx context.Context, call *ops.Call, in *createTopUpInput) (topups.TopUp, error) {
		account, err := call.Account(ctx, in.AccountID)
		if err != nil {
			return topups.TopUp{}, err
		}
		return service.Create(ctx, call.DB, account, in.Amount, "Toolbooth credit")
	})
	ops.Read(t.Table, ops.Operation{
		ID: "topups.list", Route: "GET /v1/topups", Access: payers, AlsoAllows: readsMoney, Available: on,
		Description: "List purchases of credit, newest first, paid or not.",
	}, listTopUps)
	ops.Read(t.Table, ops.Operation{
		ID: "topups.get", Route: "GET /v1/topups/{id}", Access: payers, AlsoAllows: readsMoney, Available: on,
		Description: "See whether a top-up has been paid.",
	}, func(ctx context.Context, call *ops.Call, in *ops.ByID) (topups.TopUp, error) {
		return topups.Get(ctx, call.DB, call.Caller.AccountID, in.ID)
	})
}

func listTopUps(ctx context.Context, call *ops.Call, in *ops.AccountPage) (list ops.List[topups.TopUp], err error) {
	filter := topups.Filter{Limit: in.FetchLimit()}
	if filter.AccountID, err = call.AccountOrAll(ctx, in.AccountID); err != nil {
		return list, err
	}
	if filter.After, err = in.AfterID(topups.Prefix); err != nil {
		return list, err
	}
	found, err := topups.List(ctx, call.DB, filter)
	return ops.PageOf(in.Page, found, func(topUp topups.TopUp) string { return topUp.ID }), err
}
