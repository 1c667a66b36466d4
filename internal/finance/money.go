package finance

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/ops"
)

// Balance is an account's money and, for a key, where that key stands.
type Balance struct {
	AccountID string `json:"account_id"`
	billing.Funds
	Key *billing.Usage `json:"key,omitempty"`
}

type balanceInput struct {
	AccountID string `json:"account_id,omitempty" op:"rest" doc:"For the operator, who has no account."`
}

type updateBalanceInput struct {
	ops.InAccount
	Low usd.Amount `json:"low_balance_usd" doc:"0 announces only debt."`
}

type postingInput struct {
	ops.ByID
	Amount usd.Amount `json:"amount_usd"`
	Note   string     `json:"note,omitempty" maxLength:"1000" doc:"Shown in the account's ledger."`
}

type refundInput struct {
	ops.RunRef
	Amount *usd.Amount `json:"amount_usd,omitempty" doc:"Default: the whole charge."`
	Note   string      `json:"note,omitempty" maxLength:"1000" doc:"Shown in the account's ledger."`
}

func (t operations) addMoney() {
	ops.Read(t.Table, ops.Operation{
		ID: "balance.get", Route: "GET /v1/balance", Access: ops.Needs(ops.ScopeTools),
		AlsoAllows: func(caller *ops.Principal) bool {
			return caller.Has(ops.ScopeReports) || caller.Has(ops.ScopeAccount)
		},
		Available:   func(_ context.Context, caller *ops.Principal) bool { return caller == nil || !caller.Operator },
		Description: "See the account's balance, and what this key has spent and has left. Free.",
	}, getBalance)
	ops.Write(t.Table, ops.Operation{
		ID: "balance.update", Route: "PATCH /v1/balance", Access: ops.Needs(ops.ScopeAccount), Destructive: true,
		Description: "Set the amount below which the account's balance sends the balance.low webhook.",
	}, updateBalance)
	ops.Write(t.Table, ops.Operation{
		ID: "accounts.credit", Route: "POST /v1/accounts/{id}/credits", Access: ops.OperatorOnly, Creates: true,
		Description: "Add money to an account's balance.",
	}, addCredit)
	ops.Write(t.Table, ops.Operation{
		ID: "accounts.adjust", Route: "POST /v1/accounts/{id}/adjustments", Access: ops.OperatorOnly, Creates: true, Destructive: true,
		Description: "Correct an account's balance: a negative amount takes money away, even into debt. " +
			"To undo a run's charge, use refunds_create.",
	}, adjustBalance)
	ops.Write(t.Table, ops.Operation{
		ID: "refunds.create", Route: "POST /v1/refunds", Access: ops.OperatorOnly, Creates: true,
		Description: "Give back a run's charge, or part of it, to its account and to its key's limit. A run is refunded once.",
	}, refundRun)
}

func getBalance(ctx context.Context, call *ops.Call, in *balanceInput) (Balance, error) {
	account, err := call.Account(ctx, in.AccountID)
	if err != nil {
		return Balance{}, err
	}
	return showBalance(ctx, call, account)
}

func showBalance(ctx context.Context, call *ops.Call, account uuid.UUID) (Balance, error) {
	standings, err := billing.Standings(ctx, call.DB, time.Now(), account, call.Caller.KeyID)
	balance := Balance{AccountID: ids.Format(ids.Account, account), Funds: standings[account].Funds}
	if call.Caller.IsKey() {
		balance.Key = new(standings[call.Caller.KeyID].Usage)
	}
	return balance, err
}

func updateBalance(ctx context.Context, call *ops.Call, in *updateBalanceInput) (Balance, error) {
	account, err := call.Account(ctx, in.AccountID)
	if err != nil {
		return Balance{}, err
	}
	balance, err := showBalance(ctx, call, account)
	if err != nil {
		return Balance{}, err
	}
	call.SetAuditPrevious(balance)
	balance.Low = in.Low
	return balance, billing.SetLowBalance(ctx, call.DB, account, in.Low)
}

func addCredit(ctx context.Context, call *ops.Call, in *postingInput) (billing.Entry, error) {
	account, err := call.Account(ctx, in.ID)
	if err != nil {
		return billing.Entry{}, err
	}
	return billing.AddCredit(ctx, call.DB, account, in.Amount, in.Note)
}

func adjustBalance(ctx context.Context, call *ops.Call, in *postingInput) (billing.Entry, error) {
	account, err := call.Account(ctx, in.ID)
	if err != nil {
		return billing.Entry{}, err
	}
	return billing.Adjust(ctx, call.DB, account, in.Amount, in.Note)
}

func refundRun(ctx context.Context, call *ops.Call, in *refundInput) (billing.Entry, error) {
	run, err := parseRunID(in.RunID)
	if err != nil {
		return billing.Entry{}, err
	}
	return billing.RefundRun(ctx, call.DB, run, in.Amount, in.Note)
}

func parseRunID(text string) (uuid.UUID, error) {
	id, ok := ids.Parse(text, ids.Run, ids.BrowserRun)
	if !ok {
		return id, fault.New(fault.NotFound, "There is no run %.60q. Take the run_id from its charge in the ledger.", text)
	}
	return id, nil
}
