package rules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
	"github.com/toolbooth/toolbooth/runs"
)

const maxPerAccount = 200

var errNoRule = fault.New(fault.NotFound, "This account has no such rule.").WithHint("GET /v1/rules lists their ids.")

// Rule is a rule as its admins see it.
type Rule struct {
	ID        string    `json:"id"`
	AccountID string    `json:"account_id"`
	Name      string    `json:"name"`
	Tools     []string  `json:"tools"`
	When      string    `json:"when,omitempty"`
	Action    Action    `json:"action"`
	Message   string    `json:"message,omitempty"`
	Patterns  []string  `json:"patterns,omitempty"`
	URL       string    `json:"url,omitempty" doc:"Parts that may be a key are shown as ***."`
	TeamID    string    `json:"team_id,omitempty"`
	MemberID  string    `json:"member_id,omitempty"`
	KeyID     string    `json:"key_id,omitempty"`
	Note      string    `json:"note,omitempty" doc:"Names an entry of tools that matches no tool."`
	CreatedAt time.Time `json:"created_at"`
}

type createInput struct {
	Preset string `json:"preset,omitempty" enum:"ask_destructive,read_only" doc:"Fills in tools, when, action and message."`
	terms
	ops.InAccount
}

type updateInput struct {
	ops.ByID
	terms
}

func (s *Service) addOperations() {
	account := ops.Needs(ops.ScopeAccount)
	ops.Write(s.table, ops.Operation{
		ID: "rules.create", Route: "POST /v1/rules", Access: account, Creates: true,
		Description: "Make a rule that denies calls, has a person approve them, redacts their results or asks an outside guard. " +
			"It binds within a second, on every surface. Try it first with rules_try.",
	}, func(ctx context.Context, call *ops.Call, in *createInput) (Rule, error) {
		made, err := s.draft(ctx, call.OutsideTransaction(), in)
		if err != nil {
			return Rule{}, err
		}
		return s.save(ctx, call, made)
	})
	ops.Read(s.table, ops.Operation{
		ID: "rules.try", Route: "POST /v1/rules/try", Access: account,
		Description: "Check a rule without saving it, and see which of the account's latest runs it would have held for.",
	}, s.try)
	ops.Read(s.table, ops.Operation{
		ID: "rules.list", Route: "GET /v1/rules", Access: account, Description: "List the account's rules, oldest first.",
	}, s.list)
	ops.Read(s.table, ops.Operation{
		ID: "rules.get", Route: "GET /v1/rules/{id}", Access: account, Description: "Read one rule.",
	}, func(ctx context.Context, call *ops.Call, in *ops.ByID) (Rule, error) {
		found, err := find(ctx, call.DB, call.Caller, in.ID)
		if err != nil {
			return Rule{}, err
		}
		tools, err := s.toolsOf(ctx, found.AccountID)
		return found.show(tools), err
	})
	ops.Write(s.table, ops.Operation{
		ID: "rules.update", Route: "PATCH /v1/rules/{id}", Access: account, Destructive: true,
		Description: "Change a rule. Fields left out stay as they are; an empty text clears one.",
	}, func(ctx context.Context, call *ops.Call, in *updateInput) (Rule, error) {
		found, err := findToChange(ctx, call, in.ID)
		if err == nil {
			call.SetAuditPrevious(found.show(nil))
			err = s.change(ctx, &found, in.terms)
		}
		if err != nil {
			return Rule{}, err
		}
		return s.save(ctx, call, found)
	})
	ops.Write(s.table, ops.Operation{
		ID: "rules.delete", Route: "DELETE /v1/rules/{id}", Access: account, Destructive: true, Description: "Remove a rule.",
	}, func(ctx context.Context, call *ops.Call, in *ops.ByID) (Rule, error) {
		found, err := findToChange(ctx, call, in.ID)
		if err == nil {
			_, err = call.DB.Exec(ctx, `DELETE FROM rules WHERE id = $1`, found.ID)
		}
		return found.show(nil), err
	})
}

func checkAdmin(caller *ops.Principal) error {
	if caller.Administers() {
		return nil
	}
	return fault.New(fault.Forbidden, "Only the account's owners and admins, or its own keys with the account scope, see and set rules. "+
		"Ask one of them.")
}

func find(ctx context.Context, db postgres.DB, caller *ops.Principal, publicID string) (stored, error) {
	id, _ := ids.Parse(publicID, ids.Rule)
	found, err := postgres.One(ctx, db, scanRule, selectRules+`WHERE id = $1`, id)
	if errors.Is(err, pgx.ErrNoRows) || err == nil && !caller.Sees(found.AccountID) {
		return stored{}, errNoRule
	}
	return found, cmp.Or(err, checkAdmin(caller))
}

// findToChange asks the pool, so that the write holds no connection while a worker checks the condition.
func findToChange(ctx context.Context, call *ops.Call, publicID string) (stored, error) {
	found, err := find(ctx, call.OutsideTransaction().DB, call.Caller, publicID)
	if err == nil && slices.Contains(call.Caller.Chain, found.KeyID) {
		err = fault.New(fault.Forbidden, "This rule is about this very key, which therefore cannot change it. Ask an admin.")
	}
	return found, err
}

func (s *Service) draft(ctx context.Context, call *ops.Call, in *createInput) (stored, error) {
	account, err := call.Account(ctx, in.AccountID)
	if err = cmp.Or(err, checkAdmin(call.Caller)); err != nil {
		return stored{}, err
	}
	made := presets[in.Preset]
	made.ID = ids.New()
	made.AccountID = account
	err = s.change(ctx, &made, in.terms)
	return made, err
}

// toolsOf are the tools that any of the account's keys may reach, with those that rules deny.
func (s *Service) toolsOf(ctx context.Context, account uuid.UUID) ([]*runs.Tool, error) {
	return s.table.Catalog.Usable(ctx, &ops.Principal{Operator: true, AccountID: account, Role: ops.RoleAdmin})
}

// show notes a likely misspelling, if it is given the tools. The entry is kept, because its tool may come later.
func (s *stored) show(tools []*runs.Tool) Rule {
	shown := Rule{
		ID: ids.Format(ids.Rule, s.ID), AccountID: ids.Format(ids.Account, s.AccountID), Name: s.Name, Tools: s.Tools, When: s.When,
		Action: s.Action, Message: s.Message, Patterns: s.Patterns, URL: s.URL, TeamID: ids.Optional(ids.Team, s.TeamID),
		MemberID: ids.Optional(ids.Member, s.MemberID), KeyID: ids.Optional(ids.Key, s.KeyID), CreatedAt: s.CreatedAt,
	}
	for _, entry := range s.Tools {
		if tools != nil && !slices.ContainsFunc(tools, func(tool *runs.Tool) bool { return ops.MatchesTool(entry, tool.ID) }) {
			shown.Note = fmt.Sprintf("%q matches no tool now. If that is a mistake, search the tools for its id.", entry)
			break
		}
	}
	return shown
}

func (s *Service) list(ctx context.Context, call *ops.Call, in *ops.AccountPage) (list ops.List[Rule], _ error) {
	account, noAccount := call.Account(ctx, in.AccountID)
	after, badCursor := in.AfterID(ids.Rule)
	if err := cmp.Or(noAccount, badCursor, checkAdmin(call.Caller)); err != nil {
		return list, err
	}
	found, err := postgres.Select(ctx, call.DB, scanRule, selectRules+`WHERE account_id = $1 AND id > $2 ORDER BY id LIMIT $3`,
		account, after, in.FetchLimit())
	shown := ops.Map(found, func(each stored) Rule { return each.show(nil) })
	return ops.PageOf(in.Page, shown, func(each Rule) string { return each.ID }), err
}

func (s *Service) save(ctx context.Context, call *ops.Call, r stored) (Rule, error) {
	tools, err := s.toolsOf(ctx, r.AccountID)
	if err != nil {
		return Rule{}, err
	}
	release, err := ops.AwaitEditTurn(ctx)
	if err != nil {
		return Rule{}, err
	}
	defer release()
	if err := postgres.LockUntilCommit(ctx, call.DB, "rules of "+r.AccountID.String()); err != nil {
		return Rule{}, err
	}
	if err := r.checkPlace(ctx, call.DB); err != nil {
		return Rule{}, err
	}
	err = call.DB.QueryRow(ctx, `
		INSERT INTO rules (id, account_id, name, tools, condition, action, message, patterns, url, sealed_url, team_id, member_id, key_id)
		VALUES (@id, @account, @name, @tools, @when, @action, @message, @patterns, @url, @sealed_url, @team, @member, @key)
		ON CONFLICT (id) DO UPDATE SET name = @name, tools = @tools, condition = @when, action = @action, message = @message,
			patterns = @patterns, url = @url, sealed_url = @sealed_url, team_id = @team, member_id = @member, key_id = @key
		RETURNING created_at`, pgx.NamedArgs{
		"id": r.ID, "account": r.AccountID, "name": r.Name, "tools": r.Tools, "when": r.When, "action": r.Action, "message": r.Message,
		"patterns": r.Patterns, "url": r.URL, "sealed_url": r.SealedURL,
		"team": postgres.UUID(r.TeamID), "member": postgres.UUID(r.MemberID), "key": postgres.UUID(r.KeyID),
	}).Scan(&r.CreatedAt)
	return r.show(tools), err
}

// checkPlace refuses a name that is taken, one rule too many, and a team, member or key that is not the account's.
func (s *stored) checkPlace(ctx context.Context, db postgres.DB) error {
	var others int
	var taken, known bool
	bound := cmp.Or(s.TeamID, s.MemberID, s.KeyID)
	err := db.QueryRow(ctx, `
		SELECT count(*), coalesce(bool_or(lower(name) = lower(@name)), false),
			EXISTS (SELECT FROM teams WHERE id = @team AND account_id = @account)
			OR EXISTS (SELECT FROM members WHERE id = @member AND account_id = @account)
			OR EXISTS (SELECT FROM keys WHERE id = @key AND account_id = @account)
		FROM rules WHERE account_id = @account AND id <> @id`,
		pgx.NamedArgs{"id": s.ID, "account": s.AccountID, "name": s.Name, "team": s.TeamID, "member": s.MemberID, "key": s.KeyID},
	).Scan(&others, &taken, &known)
	switch {
	case err != nil:
		return err
	case bound != uuid.Nil && !known:
		return fault.New(fault.NotFound, "The account has no such team, member or key.").
			WithHint("GET /v1/teams, /v1/members and /v1/keys list them.")
	case taken:
		return fault.New(fault.Conflict, "A rule named %q exists. Choose another name.", s.Name)
	case others >= maxPerAccount:
		return fault.New(fault.Conflict, "This account has %d rules, the most it may. Delete one first.", maxPerAccount)
	}
	return nil
}
