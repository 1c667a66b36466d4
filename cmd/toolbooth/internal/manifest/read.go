package manifest

import (
	"context"
	"errors"
	"slices"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/gateway"
	"github.com/toolbooth/toolbooth/internal/gateway/toolsets"
)

// installation is what the caller sees of the server, apart from what each account contains.
type installation struct {
	api      API
	operator bool
	prices   []stored[price]
	accounts []stored[account]
	// pricePlans are those on the server and, once the file's are planned, those that will be.
	pricePlans []stored[pricePlan]
	seller     seller
	// allServers and allToolsets are those of every account.
	allServers  []gateway.ServerInfo
	allToolsets []toolsets.Info
}

type storedOffering struct {
	secrets  []stored[secret]
	servers  []stored[server]
	toolsets []stored[toolset]
}

// contents are an account's objects.
type contents struct {
	storedOffering
	teams    []stored[team]
	members  []stored[member]
	rules    []stored[rule]
	webhooks []stored[webhook]
}

func readAll[View any, Entry entry](
	ctx context.Context, api API, path, accountID string, convert func(View) stored[Entry],
) (entries []stored[Entry], _ error) {
	views, err := ListAll[View](ctx, api, path, accountID)
	for _, view := range views {
		entries = append(entries, convert(view))
	}
	return entries, err
}

func readInstallation(ctx context.Context, api API) (_ *installation, err error) {
	in := &installation{api: api}
	// Only the operator may list the catalog, which is how it is told from an account.
	in.prices, err = readAll(ctx, api, "/v1/catalog", "", priceOf)
	if in.operator = err == nil; err != nil && !fault.Is(err, fault.Forbidden) {
		return nil, err
	}
	if in.operator {
		if err := in.readInvoicing(ctx); err != nil {
			return nil, err
		}
	}
	if in.accounts, err = readAll(ctx, api, "/v1/accounts", "", accountOf); err != nil {
		return nil, err
	}
	if in.allServers, err = ListAll[gateway.ServerInfo](ctx, api, "/v1/servers", ""); err != nil {
		return nil, err
	}
	in.allToolsets, err = ListAll[toolsets.Info](ctx, api, "/v1/toolsets", "")
	return in, err
}

func (in *installation) readInvoicing(ctx context.Context) (err error) {
	if in.pricePlans, err = readAll(ctx, in.api, "/v1/plans", "", pricePlanOf); err != nil {
		return err
	}
	err = in.api(ctx, "GET /v1/seller", nil, &in.seller)
	in.seller.PaymentDays = optional(in.seller.PaymentDays, usualPaymentDays)
	return err
}

var errNotAdmin = errors.New("this key does not manage the account's servers and toolsets; " +
	"use one of the account's own or an admin's, with the scopes account, servers and secrets")

// readOffering reads the vault only if the file or a server names a secret, since that takes a scope of its own.
func (in *installation) readOffering(
	ctx context.Context, accountID string, names map[string]string, needsVault bool,
) (found storedOffering, err error) {
	for _, view := range in.allServers {
		switch {
		case view.AccountID != accountID || view.FromFile:
		case view.Managed:
			found.servers = append(found.servers, serverOf(view, names))
		case view.OwnerMemberID+view.OwnerTeamID == "":
			return found, errNotAdmin
		}
	}
	for _, view := range in.allToolsets {
		switch {
		case view.AccountID != accountID:
		case view.Managed:
			found.toolsets = append(found.toolsets, stored[toolset]{id: view.ID, entry: toolset{view.Name, view.Tools}})
		default:
			return found, errNotAdmin
		}
	}
	var used []string
	for _, have := range found.servers {
		if !have.exempt {
			used = append(used, secretsIn(have.entry.Auth)...)
		}
	}
	if needsVault || len(used) > 0 {
		found.secrets, err = readAll(ctx, in.api, "/v1/secrets", accountID, secretOf)
	}
	for i, have := range found.secrets {
		found.secrets[i].exempt = !slices.Contains(used, have.entry.Name)
	}
	return found, err
}

func (in *installation) readContents(ctx context.Context, accountID string, needsVault bool) (found contents, err error) {
	// names has the name of each team and member, by id.
	names := map[string]string{}
	if found.teams, err = readAll(ctx, in.api, "/v1/teams", accountID, teamOf); err != nil {
		return found, err
	}
	for _, have := range found.teams {
		names[have.id] = have.entry.Name
	}
	found.members, err = readAll(ctx, in.api, "/v1/members", accountID, func(view memberView) stored[member] {
		return memberOf(view, names)
	})
	if err != nil {
		return found, err
	}
	for _, have := range found.members {
		names[have.id] = have.entry.Email
	}
	found.rules, err = readAll(ctx, in.api, "/v1/rules", accountID, func(view ruleView) stored[rule] { return ruleOf(view, names) })
	if err != nil {
		return found, err
	}
	if found.webhooks, err = readAll(ctx, in.api, "/v1/webhooks", accountID, webhookOf); err != nil {
		return found, err
	}
	// Oldest first, so that those with one address pair with the file's in the order in which they were made.
	slices.Reverse(found.webhooks)
	found.storedOffering, err = in.readOffering(ctx, accountID, names, needsVault)
	return found, err
}

func namesOf(ids []string, names map[string]string) (found []string) {
	for _, id := range ids {
		found = append(found, names[id])
	}
	return sortedSet(found)
}
