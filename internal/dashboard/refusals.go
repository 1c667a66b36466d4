package dashboard

import (
	"slices"
	"strings"

	"github.com/toolbooth/toolbooth/internal/identity"
	"github.com/toolbooth/toolbooth/internal/ops"
)

// maxRefusalsShown are on the page of a key, a team or a member. The Refusals page has all.
const maxRefusalsShown = 10

func refusalPages() []page {
	return []page{{path: "/app/refusals", audience: signedIn, template: "refusals", show: func(v *Visit) error {
		return v.Render("Refusals", getPage[shownRefusal](v, "refusals.list", v.filters("key_id")...))
	}}}
}

type shownRefusal struct{ ops.Refusal }

// Why names the rule or the limit, or else the kind of mistake.
func (r shownRefusal) Why() string {
	if rule, isRule := strings.CutPrefix(r.Cause, "rule "); isRule {
		return "The rule " + rule
	}
	if r.Cause != "" {
		return inWords(r.Cause)
	}
	return inWords(r.Code)
}

// refusedByLimitOf gives the latest calls that the limit of a team or a member stopped.
func (v *Visit) refusedByLimitOf(kind, id string) []shownRefusal {
	refusals := slices.DeleteFunc(getAll[shownRefusal](v, "refusals.list"), func(each shownRefusal) bool {
		return !strings.HasPrefix(each.Cause, kind+"'s ")
	})
	if len(refusals) == 0 {
		return nil
	}
	owned := map[string]bool{}
	for _, key := range getAll[identity.Key](v, "keys.list") {
		owned[key.ID] = key.TeamID == id || key.MemberID == id
	}
	refusals = slices.DeleteFunc(refusals, func(each shownRefusal) bool { return !owned[each.KeyID] })
	return refusals[:min(len(refusals), maxRefusalsShown)]
}
