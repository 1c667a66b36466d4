package identity

import (
	"context"
	"time"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/identity/signin"
	"github.com/toolbooth/toolbooth/internal/ops"
)

// SignInLink opens the dashboard once, and lets its holder choose a password or use single sign-on.
type SignInLink struct {
	URL       string    `json:"url,omitempty" doc:"Shown once. If it is lost, make another."`
	AccountID string    `json:"account_id"`
	Email     string    `json:"email,omitempty"`
	Mailed    bool      `json:"mailed,omitempty" doc:"It is on its way to that address."`
	ExpiresAt time.Time `json:"expires_at"`
}

// Redacted is the link as its receipt keeps it.
func (l SignInLink) Redacted() any {
	l.URL = ""
	return l
}

type linkInput struct {
	ops.ByID
	Operator bool `json:"operator,omitempty" doc:"Operator only. The password also opens the operator's pages."`
}

type memberLinkInput struct {
	linkInput
	Mail bool `json:"mail,omitempty" doc:"Also mail it to the member, if this server sends mail."`
}

// addSignIn declares the operations that let people into the dashboard. No account's key may
// use them, because a person is not bound by that key's limits.
func (t operations) addSignIn() {
	ops.Edit(t.Table, ops.Operation{
		ID: "members.link", Route: "POST /v1/members/{id}/link", Access: ops.OperatorOnly, AlsoAllows: (*ops.Principal).ManagesAll,
		Creates: true, Destructive: true,
		Description: "Make a one-time link with which a member chooses a password, or is bound to their single sign-on, " +
			"and signs in to the dashboard: an invitation, or a way back in. It replaces their earlier link.",
	}, func(ctx context.Context, call *ops.Call, in *memberLinkInput) (SignInLink, error) {
		member, _ := ids.Parse(in.ID, ids.Member)
		link, err := signin.MemberLink(ctx, call.DB, call.Caller, member)
		if err != nil {
			return SignInLink{}, err
		}
		issued, err := t.issueLink(ctx, call, &in.linkInput, link)
		if err == nil && in.Mail {
			issued.Mailed, err = link.Mail(ctx, call.DB, t.Keyring, issued.URL, call.Caller)
		}
		return issued, err
	})
	ops.Edit(t.Table, ops.Operation{
		ID: "accounts.link", Route: "POST /v1/accounts/{id}/link", Access: ops.OperatorOnly, Creates: true, Destructive: true,
		Description: "Make a one-time link whose holder gives an email address and a password, and becomes an owner of the " +
			"account. It replaces the account's earlier one.",
	}, func(ctx context.Context, call *ops.Call, in *linkInput) (SignInLink, error) {
		account, err := call.Account(ctx, in.ID)
		if err != nil {
			return SignInLink{}, err
		}
		return t.issueLink(ctx, call, in, &signin.Link{AccountID: account})
	})
}

func (t operations) issueLink(ctx context.Context, call *ops.Call, in *linkInput, link *signin.Link) (SignInLink, error) {
	link.Operator = in.Operator
	if in.Operator && !call.Caller.Operator {
		return SignInLink{}, fault.New(fault.Forbidden, "Only the operator may make another person an operator. Leave out operator.")
	}
	url, err := link.Issue(ctx, call.DB, t.PublicURL)
	return SignInLink{URL: url, AccountID: ids.Format(ids.Account, link.AccountID), Email: link.Email, ExpiresAt: link.ExpiresAt.UTC()}, err
}
