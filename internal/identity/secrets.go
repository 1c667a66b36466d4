package identity

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/identity/vault"
	"github.com/toolbooth/toolbooth/internal/ops"
)

// Secret is everything about a secret but its value, which is never read back.
type Secret struct {
	ID        string     `json:"id"`
	AccountID string     `json:"account_id,omitempty" doc:"Absent for the operator's own."`
	Name      string     `json:"name"`
	Kind      vault.Kind `json:"kind"`
	Origins   []string   `json:"origins"`
	Managed   bool       `json:"managed" doc:"Whether you may change or delete it."`
	Servers   int        `json:"used_by_servers" doc:"How many servers' auth names it."`
	Keys      int        `json:"used_by_keys" doc:"How many live keys saved it or were granted it."`
	CreatedAt time.Time  `json:"created_at"`
	UpdatedAt time.Time  `json:"updated_at"`
}

func showSecrets(ctx context.Context, call *ops.Call, accountID uuid.UUID, stored ...vault.Secret) ([]Secret, error) {
	uses, err := vault.Uses(ctx, call.DB, accountID, call.Caller.TeamID, call.Caller.MemberID, stored...)
	if err != nil {
		return nil, err
	}
	shown := make([]Secret, len(stored))
	for i, s := range stored {
		shown[i] = Secret{
			ID:        ids.Format(vault.IDPrefix, s.ID),
			AccountID: ids.Optional(ids.Account, accountID),
			Name:      s.Name,
			Kind:      s.Kind,
			Origins:   s.Origins,
			Managed:   call.Caller.ActsForAccount() || uses[i].Own,
			Servers:   uses[i].Servers,
			Keys:      uses[i].Keys,
			CreatedAt: s.CreatedAt,
			UpdatedAt: s.UpdatedAt,
		}
	}
	return shown, nil
}

// showSecret passes on the error of reading or writing it.
func showSecret(ctx context.Context, call *ops.Call, accountID uuid.UUID, stored vault.Secret, err error) (Secret, error) {
	if err != nil {
		return Secret{}, err
	}
	shown, err := showSecrets(ctx, call, accountID, stored)
	if err != nil {
		return Secret{}, err
	}
	return shown[0], nil
}

type createSecretInput struct {
	Name    string     `json:"name" doc:"Such as github_token. Servers and browser runs refer to it by this."`
	Value   string     `json:"value" op:"secret"`
	Origins []string   `json:"origins" doc:"The only sites that it is sent to, such as https://api.github.com."`
	Kind    vault.Kind `json:"kind,omitempty" enum:"text,totp" doc:"totp is an authenticator's seed. Default: totp for an otpauth:// value, else text."`
	ops.InAccount
}

type secretRef struct {
	ID string `json:"id" minLength:"1" doc:"Its id or its name."`
	ops.InAccount
}

type updateSecretInput struct {
	secretRef
	Value   *string    `json:"value,omitempty" op:"secret"`
	Kind    vault.Kind `json:"kind,omitempty" enum:"text,totp" doc:"Changing it needs value too. Default: totp for an otpauth:// value, else as it is."`
	Origins []string   `json:"origins,omitzero" doc:"Adding one needs value too."`
}

// secretOps reach the operator's own vault when the operator names no account.
type secretOps struct{ vault *vault.Vault }

// addSecrets declares the vault's operations.
func (t operations) addSecrets(v *vault.Vault) {
	secrets := ops.Needs(ops.ScopeSecrets)
	s := secretOps{v}
	ops.Edit(t.Table, ops.Operation{
		ID: "secrets.create", Route: "POST /v1/secrets", Access: secrets, Creates: true,
		Description: "Save a password, token or TOTP seed, encrypted. Its value is never read back, and goes only to its " +
			"origins. The key that saves it may use it; others need its name in their secrets list.",
	}, s.create)
	ops.Read(t.Table, ops.Operation{
		ID: "secrets.list", Route: "GET /v1/secrets", Access: secrets,
		Description: "List the names and origins of the account's secrets, never their values.",
	}, s.list)
	ops.Read(t.Table, ops.Operation{
		ID: "secrets.get", Route: "GET /v1/secrets/{id}", Access: secrets,
		Description: "Read one secret's name and origins, never its value.",
	}, s.get)
	ops.Edit(t.Table, ops.Operation{
		ID: "secrets.update", Route: "PATCH /v1/secrets/{id}", Access: secrets, Destructive: true,
		Description: "Replace a secret's value or origins. Whatever uses it has the new value within a second.",
	}, s.update)
	ops.Edit(t.Table, ops.Operation{
		ID: "secrets.delete", Route: "DELETE /v1/secrets/{id}", Access: secrets, Destructive: true,
		Description: "Delete a secret for good. A server that uses it fails until its auth is set again.",
	}, s.delete)
}

func (s secretOps) create(ctx context.Context, call *ops.Call, in *createSecretInput) (Secret, error) {
	accountID, err := call.AccountOrAll(ctx, in.AccountID)
	if err != nil {
		return Secret{}, err
	}
	saved, err := s.vault.Save(ctx, call.DB, vault.User{AccountID: accountID, KeyID: call.Caller.ID()},
		vault.Draft{Name: in.Name, Value: in.Value, Kind: in.Kind, Origins: in.Origins})
	return showSecret(ctx, call, accountID, saved, err)
}

func (s secretOps) list(ctx context.Context, call *ops.Call, in *ops.AccountPage) (ops.List[Secret], error) {
	accountID, noAccount := call.AccountOrAll(ctx, in.AccountID)
	after, badCursor := in.AfterID(vault.IDPrefix)
	if err := cmp.Or(noAccount, badCursor); err != nil {
		return ops.List[Secret]{}, err
	}
	stored, err := s.vault.List(ctx, call.DB, accountID, after, in.FetchLimit())
	if err != nil {
		return ops.List[Secret]{}, err
	}
	shown, err := showSecrets(ctx, call, accountID, stored...)
	return ops.PageOf(in.Page, shown, func(secret Secret) string { return secret.ID }), err
}

func (s secretOps) get(ctx context.Context, call *ops.Call, in *secretRef) (Secret, error) {
	accountID, err := call.AccountOrAll(ctx, in.AccountID)
	if err != nil {
		return Secret{}, err
	}
	secret, err := s.vault.Get(ctx, call.DB, accountID, in.ID)
	return showSecret(ctx, call, accountID, secret, err)
}

// changeable returns a secret that the caller may replace or delete, and its account.
func (s secretOps) changeable(ctx context.Context, call *ops.Call, ref *secretRef) (Secret, uuid.UUID, error) {
	secret, err := s.get(ctx, call, ref)
	if err == nil && !secret.Managed {
		err = fault.New(fault.Forbidden, "Somebody else saved %q. "+
			"Ask them or an admin to change it, or save your own under another name.", secret.Name)
	}
	accountID, _ := ids.Parse(secret.AccountID, ids.Account) // The operator's own have none.
	return secret, accountID, err
}

func (s secretOps) update(ctx context.Context, call *ops.Call, in *updateSecretInput) (Secret, error) {
	before, accountID, err := s.changeable(ctx, call, &in.secretRef)
	if err != nil {
		return Secret{}, err
	}
	call.SetAuditPrevious(before)
	secret, err := s.vault.Update(ctx, call.DB, accountID, before.ID, vault.Change{Value: in.Value, Kind: in.Kind, Origins: in.Origins})
	return showSecret(ctx, call, accountID, secret, err)
}

func (s secretOps) delete(ctx context.Context, call *ops.Call, in *secretRef) (Secret, error) {
	secret, accountID, err := s.changeable(ctx, call, in)
	if err == nil {
		err = s.vault.Delete(ctx, call.DB, accountID, secret.ID)
	}
	return secret, err
}
