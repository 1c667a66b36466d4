package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/rules"
)

type rulesCommand struct {
	AccountClient
	List   rulesList   `cmd:"" default:"withargs" help:"List rules."`
	Create rulesCreate `cmd:"" help:"Make a rule."`
	Try    rulesTry    `cmd:"" help:"Show which recent runs a rule would have matched, and save nothing."`
	Update rulesUpdate `cmd:"" help:"Change a rule."`
	Remove rulesRemove `cmd:"" help:"Remove a rule."`
}

func showRules(all []rules.Rule) {
	printTable(all, "ID NAME ACTION TOOLS FOR WHEN", func(r rules.Rule) []any {
		subject := cmp.Or(r.TeamID, r.MemberID, r.KeyID, "everyone")
		return []any{r.ID, r.Name, r.Action, shorten(strings.Join(r.Tools, ","), 40), subject, shorten(cmp.Or(r.When, "always"), 60)}
	})
}

func showRule(rule rules.Rule) {
	showRules([]rules.Rule{rule})
	showNote(rule.Note)
}

type rulesList struct {
	Limit int `default:"1000" help:"The most to list."`
}

func (c *rulesList) Run(ctx context.Context, parent *rulesCommand) error {
	return list(ctx, &parent.Client, "/v1/rules", parent.query(ctx), c.Limit, showRules)
}

// RuleFlags may be set on a new rule and changed later.
type RuleFlags struct {
	Name     string   `json:"name,omitempty" help:"Unique in the account."`
	Tools    []string `json:"tools,omitzero" help:"Ids, and patterns such as 'github.*'."`
	When     *string  `json:"when,omitempty" placeholder:"JQ" help:"On {tool, input, annotations, hold_usd}. Empty for always."`
	Action   string   `json:"action,omitempty" help:"deny, ask, redact or check."`
	Message  *string  `json:"message,omitempty" help:"What the caller or the approver is told."`
	Pattern  []string `json:"patterns,omitzero" sep:"none" help:"For redact: a regular expression, or email, card, us_ssn or api_key."`
	CheckURL string   `json:"url,omitempty" help:"For check: the guard's address."`
	Team     *string  `json:"team_id,omitempty" help:"Only for this team, by name or id. Empty for none."`
	Member   *string  `json:"member_id,omitempty" help:"Only for this member, by address or id. Empty for none."`
	Key      *string  `json:"key_id,omitempty" help:"Only for the key with this id. Empty for none."`
}

func (f *RuleFlags) findSubject(ctx context.Context, parent *rulesCommand) (err error) {
	if f.Team != nil {
		*f.Team, err = parent.find(ctx, allTeams, parent.Account, *f.Team)
	}
	if f.Member != nil && err == nil {
		*f.Member, err = parent.find(ctx, allMembers, parent.Account, *f.Member)
	}
	return err
}

type rulesCreate struct {
	Preset string `json:"preset,omitempty" help:"ask_destructive or read_only, which fills in the tools, condition, action and message."`
	RuleFlags
}

func (c *rulesCreate) Run(ctx context.Context, parent *rulesCommand) error {
	if err := c.findSubject(ctx, parent); err != nil {
		return err
	}
	return call(ctx, &parent.Client, "POST /v1/rules?"+parent.query(ctx).Encode(), c, showRule)
}

type rulesTry rulesCreate

func (c *rulesTry) Run(ctx context.Context, parent *rulesCommand) error {
	if err := c.findSubject(ctx, parent); err != nil {
		return err
	}
	return call(ctx, &parent.Client, "POST /v1/rules/try?"+parent.query(ctx).Encode(), c, func(trial rules.Trial) {
		fmt.Printf("It matches %d of %d recent runs.\n", trial.Matched, trial.Checked)
		if len(trial.Runs) > 0 {
			printTable(trial.Runs, "RUN TOOL TIME ERROR", func(r rules.TriedRun) []any { return []any{r.ID, r.Tool, r.CreatedAt, r.Error} })
		}
		showNote(trial.Note)
	})
}

type rulesUpdate struct {
	Rule string `arg:"" json:"-" help:"Its name or id."`
	RuleFlags
}

func (c *rulesUpdate) Run(ctx context.Context, parent *rulesCommand) error {
	if err := c.findSubject(ctx, parent); err != nil {
		return err
	}
	return callNamed(ctx, &parent.Client, "PATCH", allRules, parent.Account, c.Rule, c, showRule)
}

type rulesRemove struct {
	Rule string `arg:"" help:"Its name or id."`
}

func (c *rulesRemove) Run(ctx context.Context, parent *rulesCommand) error {
	return callNamed(ctx, &parent.Client, "DELETE", allRules, parent.Account, c.Rule, nil, func(rule rules.Rule) {
		fmt.Printf("Removed %s.\n", plain(rule.Name))
	})
}

type refusalsCommand struct {
	AccountClient
	Key   string `help:"Only this key."`
	Limit int    `default:"50" help:"The most to list."`
}

func (c *refusalsCommand) Run(ctx context.Context) error {
	query := c.query(ctx)
	query.Set("key_id", c.Key)
	return list(ctx, &c.Client, "/v1/refusals", query, c.Limit, func(refusals []ops.Refusal) {
		printTable(refusals, "LAST KEY TOOL CODE COUNT CAUSE", func(r ops.Refusal) []any {
			return []any{r.LastAt, r.KeyID, r.Tool, r.Code, r.Count, r.Cause}
		})
	})
}
