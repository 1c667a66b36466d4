package rules

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strconv"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/isolation/fair"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/rawjson"
	"github.com/toolbooth/toolbooth/internal/rawjson/jq"
	"github.com/toolbooth/toolbooth/runs"
)

// mayReadCall finds what a plain condition needs in order to see a call's input or price.
var mayReadCall = regexp.MustCompile(`input|hold_usd|\[\]|\b(?:any|all)\b|\B\.(?:\W|$)`)

// toolCall is what rules judge.
type toolCall struct {
	tool  *runs.Tool
	input json.RawMessage
	hold  usd.Amount
	// subject is made when the first condition needs it.
	subject *jq.Subject
	// meter has an account with very many rules or tools take turns at the CPU.
	meter *fair.Meter
}

func (c *toolCall) members() rawjson.Object {
	return rawjson.Object{
		{Key: "tool", Value: rawjson.Quote(c.tool.ID)},
		{Key: "input", Value: ops.Object(c.input).Raw()},
		{Key: "annotations", Value: annotationsOf(c.tool)},
		{Key: "hold_usd", Value: json.RawMessage(c.hold.String())},
	}
}

// annotationsOf fills in MCP's defaults, by which a tool that says nothing may destroy.
func annotationsOf(tool *runs.Tool) json.RawMessage {
	stated := rawjson.Pick(tool.Annotations, "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")
	says := func(hint, value string) bool { return string(stated.Get(hint)) == value }
	hint := func(name string, value bool) rawjson.Member {
		return rawjson.Member{Key: name, Value: strconv.AppendBool(nil, value)}
	}
	readOnly := tool.ReadOnly || says("readOnlyHint", "true")
	return rawjson.Object{
		hint("readOnlyHint", readOnly),
		hint("destructiveHint", !readOnly && !says("destructiveHint", "false")),
		hint("idempotentHint", readOnly || says("idempotentHint", "true")),
		hint("openWorldHint", !says("openWorldHint", "false")),
	}.JSON()
}

// holds refuses the call if the condition fails.
func (r *rule) holds(ctx context.Context, call *toolCall) (bool, error) {
	if r.condition == nil {
		return true, nil
	}
	if call.subject == nil {
		call.subject = &jq.Subject{JSON: call.members().JSON()}
	}
	var holds bool
	ask := func() (err error) {
		holds, err = r.condition.Holds(ctx, call.subject)
		return err
	}
	var err error
	if r.condition.IsLocal(call.subject) {
		err = call.meter.Do(ctx, len(call.subject.JSON), ask)
	} else {
		err = ask()
	}
	if err != nil {
		return false, r.failure(err)
	}
	return holds, nil
}

// ruleDetails say which rule refused a call.
type ruleDetails struct {
	ID   string `json:"rule_id"`
	Name string `json:"rule"`
}

func (s *stored) refusal(code fault.Code, format string, args ...any) *fault.Error {
	return fault.New(code, format, args...).WithDetails(ruleDetails{ID: ids.Format(ids.Rule, s.ID), Name: s.Name})
}

func (s *stored) denial(toolID, reason string) error {
	reason = cmp.Or(reason, "Ask one of the account's admins if you need it.")
	return s.refusal(fault.Forbidden, "The rule %q denies this call of %s. Nothing was started. %s", s.Name, toolID, reason)
}

// failure keeps the code of a busy node, which tells the caller to try again.
func (s *stored) failure(err error) error {
	cause := "It failed."
	known, isKnown := errors.AsType[*fault.Error](err)
	switch {
	case isKnown && known.Code == fault.RateLimited:
		return err
	case isKnown:
		cause = known.Message
	case jq.IsProgramError(err):
		cause = "Its condition failed: " + err.Error() + "."
	}
	return s.refusal(fault.Forbidden, "The rule %q could not be applied, so the call is refused, at no charge. %s Tell one of the "+
		"account's admins.", s.Name, cause).WithCause(err)
}

// holding are those of the rules with that action that hold for the call.
func holding(ctx context.Context, rules []*rule, action Action, call *toolCall) (found []*rule, _ error) {
	for _, each := range rules {
		if each.Action != action {
			continue
		}
		holds, err := each.holds(ctx, call)
		if err != nil {
			return nil, err
		}
		if holds {
			found = append(found, each)
		}
	}
	return found, nil
}

func checkDenials(ctx context.Context, rules []*rule, call *toolCall) error {
	denying, err := holding(ctx, rules, Deny, call)
	if len(denying) > 0 {
		return denying[0].denial(call.tool.ID, denying[0].Message)
	}
	return err
}

// Apply refuses a run that is about to be submitted, or changes it as the caller's rules say.
func (s *Service) Apply(ctx context.Context, caller *ops.Principal, request *runs.Request) error {
	rules, err := s.matching(ctx, caller, request.Tool.ID)
	if len(rules) == 0 {
		return err
	}
	call := &toolCall{tool: request.Tool, input: request.Input, hold: request.Tool.Quote().Cost(request.MaxResults), meter: new(fair.Meter)}
	if err := checkDenials(ctx, rules, call); err != nil {
		return err
	}
	if err := s.askGuards(ctx, caller, rules, call); err != nil {
		return err
	}
	request.Input = call.input
	asking, err := holding(ctx, rules, Ask, call)
	if err != nil {
		return err
	}
	if len(asking) > 0 {
		request.NeedsApproval = true
		request.ApprovalMessage = cmp.Or(asking[0].Message, "The rule "+strconv.Quote(asking[0].Name)+" asks for it.")
	}
	request.Tool, err = s.redacting(ctx, rules, call)
	return err
}

// redacting is the call's tool, with the redactions that hold.
func (s *Service) redacting(ctx context.Context, rules []*rule, call *toolCall) (*runs.Tool, error) {
	found, err := holding(ctx, rules, Redact, call)
	if len(found) == 0 {
		return call.tool, err
	}
	if s.showsMore(call.tool.ID) {
		return nil, found[0].failure(fault.Invalid("It redacts results, and %s also shows pages and screenshots, which it cannot.",
			call.tool.ID))
	}
	redacted := *call.tool
	redacted.Executor = redactingExecutor{next: call.tool.Executor, rules: found}
	return &redacted, nil
}

// Resume applies today's denials and redactions to a run that has waited, or whose node died.
func (s *Service) Resume(tool *runs.Tool) *runs.Tool {
	resumed := *tool
	resumed.Executor = runs.ExecutorFunc(func(ctx context.Context, job runs.Job) error {
		key, err := s.table.Directory.AnyKey(ctx, job.Owner().KeyID)
		if err != nil {
			return err
		}
		rules, err := s.matching(ctx, key, tool.ID)
		call := &toolCall{tool: tool, input: job.Input(), hold: key.Priced(tool).Quote().Cost(job.MaxResults()), meter: new(fair.Meter)}
		if err == nil && job.Saved() == nil { // Work that has begun at its provider is seen through.
			err = checkDenials(ctx, rules, call)
		}
		if err != nil {
			return err
		}
		redacted, err := s.redacting(ctx, rules, call)
		if err != nil {
			return err
		}
		return redacted.Executor.Execute(ctx, job)
	})
	return &resumed
}

// Denials returns a function that gives the refusal of a tool which is denied to the caller whatever its input.
func (s *Service) Denials(ctx context.Context, caller *ops.Principal) (func(*runs.Tool) error, error) {
	var denying []*rule
	var err error
	if caller != nil && !caller.Operator {
		denying, err = s.rulesOf(ctx, caller.AccountID)
	}
	denying = slices.DeleteFunc(slices.Clone(denying), func(each *rule) bool {
		return each.Action != Deny || !each.aboutToolAlone || !each.binds(caller)
	})
	meter := new(fair.Meter)
	return func(tool *runs.Tool) error {
		call := &toolCall{tool: tool, meter: meter}
		for _, each := range denying {
			var denies bool
			// If either step fails, the tool is listed, and a call of it is judged in full.
			_ = meter.Do(ctx, len(each.Tools), func() error {
				denies = each.covers(tool.ID)
				return nil
			})
			if denies {
				denies, _ = each.holds(ctx, call)
			}
			if denies {
				return each.denial(tool.ID, each.Message)
			}
		}
		return nil
	}, err
}
