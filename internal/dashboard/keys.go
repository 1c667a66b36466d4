package dashboard

import (
	"slices"
	"strconv"

	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/gateway"
	"github.com/toolbooth/toolbooth/internal/identity"
	"github.com/toolbooth/toolbooth/internal/manual/snippets"
	"github.com/toolbooth/toolbooth/internal/ops"
)

const maxChildrenShown = 50

var scopeChoices = options(
	"tools", "Run tools", "reports", "Read reports and the ledger", "keys", "Make and manage child keys", "servers", "Manage servers",
	"secrets", "Manage the vault", "approvals", "Approve other keys' runs", "account", "Manage the account",
)

func keyPages() []page {
	const copyNow = " Copy it now: it is not shown again."
	return []page{
		{path: "/app/keys", template: "keys", show: showKeys},
		{path: "/app/keys/new", template: "key", show: showNewKey, actions: actions{
			"keys.create": {notice: "Here is the new key." + copyNow, secret: "key", warning: "note", next: "/app/keys/{id}"},
		}},
		{path: "/app/keys/{id}", template: "key", show: showKey, actions: actions{
			"keys.update": {notice: "The key is saved.", warning: "note"},
			"keys.rotate": {notice: "Here is the key's new secret; the old one has stopped working." + copyNow, secret: "key"},
			"keys.revoke": {notice: "The key is revoked, with every key that it made."},
		}},
	}
}

type shownKey struct {
	identity.Key
	Above []budget
}

// Binding is the limit above the key that leaves it less than its own, if any does.
func (k shownKey) Binding() *budget {
	if at := slices.IndexFunc(k.Above, func(limit budget) bool { return limit.Binds }); at >= 0 {
		return &k.Above[at]
	}
	return nil
}

func (b budgets) show(key identity.Key) shownKey { return shownKey{key, b.above(key)} }

func showKeys(v *Visit) error {
	list := getPage[identity.Key](v, "keys.list", "search", v.query("search"), "hide_revoked", strconv.FormatBool(v.query("show") != "all"))
	all := getAll[identity.Key](v, "keys.list")
	return v.Render("Keys", struct {
		Items   []shownKey
		Pager   pager
		HasKeys bool
	}{ops.Map(list.Items, v.budgets(all).show), list.Pager, len(all) > 0})
}

// connection is what the snippets template shows.
type connection struct {
	All         []snippets.Snippet
	URL, Export string
	HasKey      bool
}

func (v *Visit) connectionTo(target snippets.Target) connection {
	target.BaseURL = v.Table.PublicURL
	return connection{All: snippets.All(target), URL: target.URL(), Export: target.Export(), HasKey: target.Key != ""}
}

type keyPage struct {
	Key                                      shownKey
	Scopes, Teams, Members, Servers, Secrets []choice
	Children                                 []shownKey
	Refusals                                 []shownRefusal
	Connection                               connection
}

func (v *Visit) keyPage(key shownKey) keyPage {
	return keyPage{
		Key: key, Teams: v.teamsFor(key, v.teams()), Secrets: v.secrets(),
		Scopes: slices.DeleteFunc(slices.Clone(scopeChoices), func(scope choice) bool { return !v.Caller.Has(ops.Scope(scope.Value)) }),
	}
}

// teamsFor offers a member only their own teams, and no way out of them.
func (v *Visit) teamsFor(key shownKey, all []choice) []choice {
	if len(all) == 0 {
		return nil
	}
	if v.Caller.ManagesAll() {
		return append(options("", "None"), all...)
	}
	own := ops.FormatIDs(ids.Team, v.Caller.MemberTeamIDs)
	offered := slices.DeleteFunc(all, func(team choice) bool { return team.Value != key.TeamID && !slices.Contains(own, team.Value) })
	if key.ID != "" && key.TeamID == "" && len(offered) > 0 {
		return append(options("", "None"), offered...)
	}
	return offered
}

func showNewKey(v *Visit) error {
	if err := v.Table.Operation("keys.create").Permits(v.Caller); err != nil {
		return err
	}
	draft := identity.Key{Scopes: []ops.Scope{ops.ScopeTools}, ServerID: v.query("server_id")}
	if !v.Caller.ManagesAll() {
		account := get[identity.Account](v, "accounts.get", "id", v.AccountID)
		defaults := account.KeyDefaults.Or(account.KeyCeilings)
		draft.SpendLimit = defaults.SpendLimit
		draft.MaxRun = defaults.MaxRun
		draft.ApproveAbove = defaults.ApproveAbove
		draft.Period = defaults.Period
	}
	servers := slices.DeleteFunc(getAll[gateway.ServerInfo](v, "servers.list"), func(each gateway.ServerInfo) bool { return !each.Usable })
	isPrivate := func(each gateway.ServerInfo) bool {
		return each.ID == draft.ServerID && each.Access != gateway.WholeAccount
	}
	if v.query("own") != "" || slices.ContainsFunc(servers, isPrivate) {
		// The account's keys would not reach what is open to the person alone.
		draft.MemberID = ids.Optional(ids.Member, v.Caller.MemberID)
	}
	data := v.keyPage(shownKey{Key: draft})
	data.Members = v.members()
	data.Servers = ops.Map(servers, serverChoice)
	return v.Render("New key", data)
}

func showKey(v *Visit) error {
	key := get[identity.Key](v, "keys.get", "id", v.id())
	all := getAll[identity.Key](v, "keys.list")
	limits := v.budgets(all)
	data := v.keyPage(limits.show(key))
	data.Children = ops.Map(childrenOf(key.ID, all), limits.show)
	data.Refusals = get[ops.List[shownRefusal]](v, "refusals.list", "key_id", key.ID, "limit", strconv.Itoa(maxRefusalsShown)).Data
	data.Connection = v.connectionTo(snippets.Target{ServerID: key.ServerID, ServerName: v.nameOf(key.ServerID), Key: v.flash().Secret})
	return v.Render(key.Name, data)
}

// childrenOf gives the newest of the keys that a key made.
func childrenOf(parent string, all []identity.Key) (children []identity.Key) {
	for _, key := range all {
		if key.ParentID == parent && parent != "" && len(children) < maxChildrenShown {
			children = append(children, key)
		}
	}
	return children
}
