package finance

import (
	"context"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/finance/mail"
	"github.com/toolbooth/toolbooth/internal/ops"
)

type chooseMailInput struct {
	ops.ByID
	Events *[]string `json:"events,omitempty" maxItems:"50" doc:"All the types of event that they are to get. Empty for none."`
}

func addMail(table *ops.Table) {
	admins := ops.Needs(ops.ScopeAccount)
	ops.Read(table, ops.Operation{
		ID: "mail.list", Route: "GET /v1/mail", Access: admins,
		Description: "List the account's mail of the last 30 days, newest first, with whether each was sent and why not.",
	}, listMail)
	ops.Edit(table, ops.Operation{
		ID: "mail.resend", Route: "POST /v1/mail/{id}/resend", Access: admins, OpenWorld: true,
		Description: "Try a mail that failed again.",
	}, resendMail)
	ops.Read(table, ops.Operation{
		ID: "mail.choices", Route: "GET /v1/members/{id}/mail", Access: admins, AlsoAllows: (*ops.Principal).IsPerson,
		Description: "Read which alerts a member gets by mail.",
	}, findMailChoices)
	ops.Edit(table, ops.Operation{
		ID: "mail.choose", Route: "PATCH /v1/members/{id}/mail", Access: admins, AlsoAllows: (*ops.Principal).IsPerson, Destructive: true,
		Description: "Choose which alerts a member gets by mail. Invitations and invoices are always sent.",
	}, chooseMail)
}

func listMail(ctx context.Context, call *ops.Call, in *ops.AccountPage) (list ops.List[mail.Mail], err error) {
	account, err := call.AccountOrAll(ctx, in.AccountID)
	if err != nil {
		return list, err
	}
	after, err := in.AfterID(mail.Prefix)
	if err != nil {
		return list, err
	}
	found, err := mail.List(ctx, call.DB, account, after, in.FetchLimit())
	return ops.PageOf(in.Page, found, func(each mail.Mail) string { return each.ID }), err
}

func resendMail(ctx context.Context, call *ops.Call, in *ops.ByID) (mail.Mail, error) {
	resent, err := mail.Resend(ctx, call.DB, call.Caller.AccountID, in.ID)
	if err == nil {
		_, err = call.Account(ctx, resent.AccountID)
	}
	return resent, err
}

// findMailChoices keeps a team's key, which a limit binds, from silencing those who watch that limit.
func findMailChoices(ctx context.Context, call *ops.Call, in *ops.ByID) (mail.Choices, error) {
	choices, err := mail.ChoicesOf(ctx, call.DB, call.Caller.AccountID, in.ID)
	switch {
	case err != nil:
		return choices, err
	case choices.ID != call.Caller.PublicID() && !call.Caller.Administers():
		return mail.Choices{}, fault.New(fault.Forbidden, "Only that member and the account's admins choose their mail. Ask one of them.")
	}
	_, err = call.Account(ctx, choices.AccountID)
	return choices, err
}

func chooseMail(ctx context.Context, call *ops.Call, in *chooseMailInput) (mail.Choices, error) {
	choices, err := findMailChoices(ctx, call, &in.ByID)
	if err == nil && in.Events != nil {
		call.SetAuditPrevious(choices)
		err = choices.Choose(ctx, call.DB, *in.Events)
	}
	return choices, err
}
