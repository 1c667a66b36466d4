package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolbooth/toolbooth/browser/internal/action"
	"github.com/toolbooth/toolbooth/browser/internal/chrome"
	"github.com/toolbooth/toolbooth/browser/internal/store"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/identity/vault"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
)

const maxQuoted = 300

// Once edited, a secret that the page echoed would no longer be recognised.
var errHoldsSecret = errors.New("a field that holds a secret takes only Enter, Tab and Escape; " +
	"use type with its ref to replace its content")

// fatal ends the run. Any other error of an action is only its outcome, for whoever drives to read.
type fatal struct{ error }

func (f fatal) Unwrap() error { return f.error }

func isFatal(err error) bool {
	_, is := errors.AsType[fatal](err)
	return is
}

func (r *run) shorten(text string) string {
	hidden := r.secrets.Hide(text)
	if len(hidden) > maxQuoted {
		return strings.ToValidUTF8(hidden[:maxQuoted], "") + "…"
	}
	return hidden
}

func (r *run) quote(text string) string { return strconv.Quote(r.shorten(text)) }

func (r *run) perform(ctx context.Context, next action.Action) (store.Outcome, error) {
	target, err := r.inspect(ctx, next)
	outcome := store.Outcome{Action: next.DescribeOn(target, r.quote)}
	if err == nil && next.Changes() {
		outcome.Result, err = r.permit(ctx, next, target, outcome.Action)
	}
	if err == nil {
		var said string
		said, err = r.do(ctx, next, target)
		if said != "" {
			outcome.Result = said
		}
		err = cmp.Or(err, r.settle(ctx))
	}
	switch known, explained := errors.AsType[*fault.Error](err); {
	case isFatal(err):
		return outcome, err
	case r.session.Err() != nil:
		return outcome, r.session.Err()
	case err != nil && ctx.Err() != nil:
		return outcome, context.Cause(ctx)
	case explained:
		outcome.Error = r.secrets.Hide(known.Message)
	case err != nil:
		outcome.Error = r.secrets.Hide(err.Error())
	}
	return outcome, nil
}

// inspect asks the browser what the action would touch.
func (r *run) inspect(ctx context.Context, next action.Action) (chrome.Element, error) {
	switch next.Type {
	case action.Dialog:
		open := r.session.Dialog()
		if open == nil {
			return chrome.Element{}, errors.New("no dialog is open")
		}
		return chrome.Element{Label: open.Message}, nil
	case action.Click, action.DoubleClick, action.RightClick, action.Hover:
		return r.session.DescribeAt(ctx, next.Spot())
	case action.Drag:
		return r.inspectDrag(ctx, next)
	case action.Type, action.Select, action.Press, action.Upload, action.EnterCode:
		return r.session.Describe(ctx, next.Ref, false)
	}
	return chrome.Element{}, nil
}

// do returns what a person said, if one was asked.
func (r *run) do(ctx context.Context, next action.Action, target chrome.Element) (said string, err error) {
	switch next.Type {
	case action.Navigate:
		err = r.session.Navigate(ctx, next.URL)
		if errors.Is(err, chrome.ErrBlocked) && r.session.Dialog() != nil {
			err = errors.New("a dialog is open; answer it first")
		}
	case action.Back:
		err = r.session.Back(ctx)
	case action.Click, action.DoubleClick, action.RightClick, action.Hover, action.Drag:
		err = r.useMouse(ctx, next)
	case action.Type:
		err = r.typeInto(ctx, next, target)
	case action.Select:
		err = r.choose(ctx, next)
	case action.SelectText:
		err = r.session.SelectText(ctx, next.Ref, next.Text)
	case action.Press:
		err = r.press(ctx, next, target)
	case action.Scroll:
		err = r.scroll(ctx, next)
	case action.SwitchTab:
		err = r.session.SwitchTab(next.Tab)
	case action.CloseTab:
		err = r.session.CloseTab(ctx)
	case action.Upload:
		err = r.upload(ctx, next.Ref, next.File)
	case action.Dialog:
		err = r.session.AnswerDialog(ctx, next.Accept, next.Text)
	case action.Wait:
		err = pause.For(ctx, time.Duration(cmp.Or(next.Seconds, 1)*float64(time.Second)))
	case action.Ask:
		return r.askQuestion(ctx, next.Text)
	case action.EnterCode:
		err = r.enterCode(ctx, next, target)
	case action.HandOver:
		return r.handOver(ctx, next.Text)
	}
	return "", err
}

func (r *run) choose(ctx context.Context, next action.Action) error {
	if len(next.Options) > 0 {
		return r.session.SelectOnly(ctx, next.Ref, next.Options)
	}
	return r.session.Select(ctx, next.Ref, next.Text)
}

func (r *run) typeInto(ctx context.Context, next action.Action, target chrome.Element) error {
	switch {
	case next.Ref == 0 && target.HoldsSecret:
		return errHoldsSecret
	case next.Ref == 0:
		return r.session.TypeKeys(ctx, next.Text)
	case next.Secret == "":
		return r.session.Type(ctx, next.Ref, next.Text)
	}
	index := slices.IndexFunc(r.plan.Secrets, func(secret vault.Value) bool { return strings.EqualFold(secret.Name, next.Secret) })
	if index < 0 {
		return fmt.Errorf("the run has no secret named %.60q; it has only those listed in secrets when it started", next.Secret)
	}
	secret := r.plan.Secrets[index]
	return r.session.TypeSecret(ctx, next.Ref, func(origin string) (string, error) {
		value, err := secret.For(origin, time.Now())
		if err == nil {
			r.secrets.Add(secret.Name, value) // A TOTP code is new.
		}
		return value, err
	})
}

func (r *run) press(ctx context.Context, next action.Action, target chrome.Element) error {
	key, err := chrome.ParseKey(next.Key)
	if err != nil {
		return err
	}
	if target.HoldsSecret && !slices.Contains([]string{"Enter", "Tab", "Escape"}, key.Code()) {
		return errHoldsSecret
	}
	return r.session.Press(ctx, next.Ref, slices.Repeat([]chrome.Key{key}, max(next.Times, 1))...)
}
