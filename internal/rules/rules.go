// Package rules lets an account deny calls, have them approved, redact their results, or put them to an outside guard.
package rules

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/network/egress"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/rawjson/jq"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// Action is what a rule does to a call.
type Action string

// The actions.
const (
	Deny   Action = "deny"
	Ask    Action = "ask"
	Redact Action = "redact"
	Check  Action = "check"
)

const (
	cacheBytes = 64 << 20
)

// stored is a rule's row.
type stored struct {
	ID, AccountID           uuid.UUID
	Name                    string
	Tools                   []string
	When                    string
	Action                  Action
	Message                 string
	Patterns                []string
	URL                     string
	SealedURL               []byte
	TeamID, MemberID, KeyID uuid.UUID
	CreatedAt               time.Time
}

const selectRules = `
	SELECT id, account_id, name, tools, condition, action, message, patterns, url, sealed_url, team_id, member_id, key_id, created_at
	FROM rules `

var scanRule = pgx.RowToStructByPos[stored]

// rule is ready to be applied.
type rule struct {
	stored
	// condition is nil for a rule that always holds.
	condition *jq.Condition
	// aboutToolAlone means that no input or price changes whether it holds.
	aboutToolAlone bool
	redaction      *redaction
}

func prepare(s stored) *rule {
	r := &rule{stored: s, aboutToolAlone: true}
	if s.When != "" {
		r.condition = jq.NewCondition(s.When)
		r.aboutToolAlone = r.condition.IsPlain() && !mayReadCall.MatchString(s.When)
	}
	if s.Action == Redact {
		r.redaction = newRedaction(s.Patterns)
	}
	return r
}

// binds takes a team's rule for all keys of its members too, since a member could otherwise make one in another team.
func (s *stored) binds(caller *ops.Principal) bool {
	bound := cmp.Or(s.TeamID, s.MemberID, s.KeyID)
	return bound == uuid.Nil || bound == caller.MemberID || slices.Contains(caller.Chain, bound) ||
		slices.Contains(caller.MemberTeamIDs, bound)
}

func (s *stored) covers(toolID string) bool {
	for _, entry := range s.Tools {
		if ops.MatchesTool(entry, toolID) {
			return true
		}
	}
	return false
}

// rulebook is an account's rules, oldest first.
type rulebook struct {
	account uuid.UUID
	rules   []*rule
}

// Footprint makes it cacheable.
func (b rulebook) Footprint() (account uuid.UUID, bytes int) {
	const bytesPerRule = 8 << 10
	return b.account, 100 + len(b.rules)*bytesPerRule
}

// Service applies the rules of every account.
type Service struct {
	table  *ops.Table
	cache  *postgres.Cache[uuid.UUID, rulebook]
	guards *http.Client
	// showsMore reports a tool that shows its caller more than its results.
	showsMore func(toolID string) bool
}

// New declares the operations on rules. showsMore names the tools for which redacting results is not enough.
func New(table *ops.Table, guard *egress.Guard, showsMore func(toolID string) bool) *Service {
	s := &Service{
		table: table, cache: postgres.NewCache[uuid.UUID, rulebook](table.Generation, cacheBytes),
		guards: guard.Client(), showsMore: showsMore,
	}
	s.guards.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	s.addOperations()
	return s
}

func (s *Service) rulesOf(ctx context.Context, account uuid.UUID) ([]*rule, error) {
	book, err := s.cache.Get(ctx, account, func() (rulebook, error) {
		all, err := postgres.Select(ctx, s.table.Pool, scanRule, selectRules+`WHERE account_id = $1 ORDER BY id`, account)
		return rulebook{account: account, rules: ops.Map(all, prepare)}, err
	})
	return book.rules, postgres.Explain(err)
}

// matching are the rules that bind the caller and cover the tool.
func (s *Service) matching(ctx context.Context, caller *ops.Principal, toolID string) (matched []*rule, _ error) {
	all, err := s.rulesOf(ctx, caller.AccountID)
	for _, each := range all {
		if each.covers(toolID) && each.binds(caller) {
			matched = append(matched, each)
		}
	}
	return matched, err
}
