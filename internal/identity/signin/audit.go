package signin

import (
	"context"

	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/identity/accounts"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// change is the input of an audit entry for what a sign-in did to a member.
type change struct {
	Reason  string   `json:"reason,omitempty"`
	Email   string   `json:"email,omitempty"`
	Role    ops.Role `json:"role,omitempty"`
	TeamIDs []string `json:"team_ids,omitzero"`
	Issuer  string   `json:"issuer,omitempty"`
	Subject string   `json:"subject,omitempty"`
}

// audit writes the entry in the member's own name, since nobody is signed in yet to call an operation.
func audit(ctx context.Context, db postgres.DB, member *accounts.Member, operation string, made change) error {
	return ops.SelfAudit{
		AccountID: member.AccountID, Actor: ids.Format(ids.Member, member.ID), ActorName: member.Email,
		Surface: ops.Dashboard, Operation: operation, Input: made,
	}.Write(ctx, db)
}
