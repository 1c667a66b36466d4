package accounts

import (
	"slices"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/ops"
)

// Imposed is what somebody above a key's member has set on it.
type Imposed struct {
	// KeyLimits are the most that the member may set.
	KeyLimits
	// Terms names the other fields, which the member may only tighten.
	Terms []string `json:"terms,omitempty"`
}

// loosens says, for each of the other fields, whether a change gave the key more.
var loosens = []struct {
	term, words string
	changed     func(now, before *Key) bool
}{
	{"scopes", "permissions", func(now, before *Key) bool { return len(gained(now.Scopes, before.Scopes)) > 0 }},
	{"tools", "list of tools", func(now, before *Key) bool {
		earlier := ops.Principal{ToolLists: [][]string{before.Tools}}
		isNew := func(tool string) bool { return tool != NoTools && !earlier.AllowsTool(tool) }
		return len(before.Tools) > 0 && (len(now.Tools) == 0 || slices.ContainsFunc(now.Tools, isNew))
	}},
	{"browser_approve", "need for approval in a browser", func(now, before *Key) bool {
		return laxer(now.BrowserApprove, before.BrowserApprove)
	}},
	{"expires_at", "expiry", func(now, before *Key) bool {
		return before.ExpiresAt != nil && (now.ExpiresAt == nil || now.ExpiresAt.After(*before.ExpiresAt))
	}},
	{"labels", "labels", func(now, before *Key) bool {
		for name, value := range before.Labels {
			if now.Labels[name] != value {
				return true
			}
		}
		return false
	}},
}

// TeamTerm is among the Terms when the key's team was chosen from above.
const TeamTerm = "team_id"

// IsBound reports a caller whom an account's ceilings and imposed terms bind: a plain member, or a key of theirs.
func IsBound(caller *ops.Principal) bool { return caller.Role == ops.RoleMember }

// SettleImposed must come before a change. All of a key that its member did not make counts as set from above.
func (k *Key) SettleImposed(limit billing.Limit) {
	if k.Imposed != nil {
		return
	}
	k.Imposed = &Imposed{KeyLimits: k.Limits(limit)}
	unrestricted := &Key{Scopes: ops.RoleOwner.Scopes(), BrowserApprove: approvalLevels[0]}
	for _, each := range loosens {
		if each.changed(unrestricted, k) {
			k.Imposed.Add(each.term)
		}
	}
	k.Imposed.Add(TeamTerm)
}

// Add notes that a field has been set from above.
func (i *Imposed) Add(term string) {
	if !slices.Contains(i.Terms, term) {
		i.Terms = append(i.Terms, term)
	}
}

func errImposed(what Bound) error {
	const message = "An admin or finance gave this key %s. You may tighten that, and not loosen it. Ask one of them."
	return fault.New(fault.Forbidden, message, what.Argument).ForPeople("", message, what.Words)
}

// CheckOwnChange refuses a member's change that loosens what was imposed, or loosens a limit past the account's ceilings.
func (k *Key) CheckOwnChange(before *Key, limits, limitsBefore, ceilings KeyLimits) error {
	if passed := limits.Exceeds(k.Imposed.KeyLimits); passed != nil {
		return errImposed(*passed)
	}
	for _, each := range loosens {
		if slices.Contains(k.Imposed.Terms, each.term) && each.changed(k, before) {
			return errImposed(Bound{Argument: "its " + each.term, Words: "its " + each.words})
		}
	}
	return limits.CheckCeilings(limits.loosenedSince(limitsBefore, ceilings))
}

// CheckCeilings refuses limits that a member may not ask for.
func (l KeyLimits) CheckCeilings(ceilings KeyLimits) error {
	if passed := l.Exceeds(ceilings); passed != nil {
		return fault.New(fault.Forbidden, "The account's key_ceilings allow a member's key at most %s. "+
			"Ask for no more than that, or have an admin do it.", passed.Argument).
			ForPeople("", "The account allows a member's key at most %s. Ask for no more than that, or have an admin do it.", passed.Words)
	}
	return nil
}
