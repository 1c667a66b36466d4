package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolbooth/toolbooth/browser/internal/action"
	"github.com/toolbooth/toolbooth/browser/internal/chrome"
	"github.com/toolbooth/toolbooth/browser/internal/routine"
	"github.com/toolbooth/toolbooth/browser/internal/store"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/rawjson"
)

// Replay is a routine with its inputs filled in.
type Replay struct {
	routine.Recording
	// Fallback is nil unless the caller allows a model.
	Fallback *Fallback
	// Asked is set, by the run, to the number of times that it asked the model.
	Asked int
}

// replayer takes a routine's steps in a run.
type replayer struct {
	*run
	*Replay
	// entry is the step in progress.
	entry store.Entry
	// surcharges counts the results that paid for the model.
	surcharges int
	// earlier is the page from which the routine's ending differs.
	earlier *routine.Page
	data    json.RawMessage
	// unreadable says why some of the data could not be read.
	unreadable error
}

// stuck is a step that the page does not allow. It ends the run, which pays for what the step has done.
type stuck struct{ error }

func (s stuck) Unwrap() error { return s.error }

func (r *run) replay(ctx context.Context) error {
	p := &replayer{run: r, Replay: r.plan.Replay}
	// Whoever runs a routine may not be who typed its passwords.
	for _, password := range p.Passwords() {
		p.secrets.Add("password", password)
	}
	if err := p.read(ctx); err != nil {
		return err
	}
	for index, moves := range p.Steps {
		if p.plan.Human && index > 0 {
			if err := p.performTakeover(ctx); err != nil {
				return err
			}
		}
		if index == p.Ending.Since {
			p.earlier = p.page()
		}
		p.notes = nil
		p.entry = store.Entry{Number: index + 1, Actions: []store.Outcome{}}
		if err := p.settleStep(ctx, p.takeStep(ctx, moves)); err != nil {
			return err
		}
	}
	return nil
}

func (p *replayer) isLastStep() bool { return p.entry.Number == len(p.Steps) }

func (p *replayer) takeStep(ctx context.Context, moves []routine.Move) error {
	if len(moves) == 0 {
		p.stepped = true
		p.entry.Actions = []store.Outcome{{Action: "read the page"}}
	}
	for i, move := range moves {
		if i > 0 {
			if err := p.glance(ctx); err != nil {
				return err
			}
		}
		if err := p.makeMove(ctx, move); err != nil {
			return err
		}
	}
	if err := p.glance(ctx); err != nil {
		return err
	}
	if p.isLastStep() {
		return p.conclude(ctx)
	}
	return p.read(ctx)
}

func (p *replayer) makeMove(ctx context.Context, move routine.Move) error {
	for attempt := 1; ; attempt++ {
		next, err := p.await(ctx, move)
		if lost, isLost := errors.AsType[notFound](err); isLost {
			return p.handToModel(ctx, move, lost)
		}
		if err != nil {
			return err
		}
		if next.Type == action.Upload {
			next.File = p.uploadFor(next)
		}
		p.isStillMeant = func(ctx context.Context) bool { return p.findsAgain(ctx, move, next) }
		outcome, err := p.performAndRecord(ctx, next)
		p.isStillMeant = nil
		if err != nil {
			return err
		}
		// A page that is redrawn replaces the element before anything reaches it.
		// After any other failure the site may have had the action.
		if !strings.Contains(outcome.Error, chrome.Gone) || attempt == maxRedraws {
			return p.log(move, next, outcome)
		}
		if err := p.glance(ctx); err != nil {
			return err
		}
	}
}

// uploadFor names the caller's file that takes the place of a recorded one.
func (p *replayer) uploadFor(recorded action.Action) string {
	return p.uploads[slices.Index(p.Replay.Files(), recorded.File)].name
}

// log adds an action to the step, and stops the routine if it failed.
func (p *replayer) log(move routine.Move, next action.Action, outcome store.Outcome) error {
	p.stepped = true
	p.entry.Actions = append(p.entry.Actions, outcome)
	// A page that is shorter than the recorded one cannot be scrolled as far, and need not be.
	if outcome.Error != "" && next.Type != action.Scroll {
		return p.stuckAt(fault.UpstreamFailed, move.String(), outcome.Error, "Check the inputs, or record the routine again.")
	}
	return nil
}

func (p *replayer) stuckAt(code fault.Code, task, cause, remedy string) error {
	return stuck{fault.New(code, "Step %d of %d could not %.600s: %.600s. "+
		"The steps before it were taken, and browser_status shows the page. %s",
		p.entry.Number, len(p.Steps), task, cause, remedy)}
}

// settleStep charges for a step as any run does, and shows the page where the routine ends or stops.
func (p *replayer) settleStep(ctx context.Context, stepErr error) error {
	_, isStuck := errors.AsType[stuck](stepErr)
	if stepErr != nil && !isStuck && !isPaidDespite(ctx, p.entry, stepErr) {
		return stepErr
	}
	p.progress.Screenshot = nil
	if isStuck || stepErr == nil && p.isLastStep() {
		if err := p.look(ctx, callerPageLimit); err != nil {
			return err
		}
	}
	if isStuck && len(p.entry.Actions) == 0 {
		p.show(ctx, true)
		return errors.Join(stepErr, p.save(ctx))
	}
	p.entry.URL = p.seen.URL
	p.concluded = stepErr != nil || p.isLastStep()
	return errors.Join(stepErr, p.record(ctx, p.entry))
}

// conclude waits for what the recorded run ended with, and reads the data.
func (p *replayer) conclude(ctx context.Context) error {
	digest, changed := p.seen.Digest, time.Now()
	err := p.poll(ctx, patience, func() bool {
		if p.seen.Digest != digest {
			digest, changed = p.seen.Digest, time.Now()
		}
		// Other inputs may rightly lead to another page, so one that has come to rest will do.
		isShown := p.page().Shows(p.Ending, p.earlier) || time.Since(changed) > restTime
		return isShown && len(p.progress.Files) >= p.Ending.Downloads
	})
	if err != nil {
		return err
	}
	if !p.page().Shows(p.Ending, p.earlier) {
		p.note("The last page differs from the recorded run's. Check that it shows what you wanted.")
	}
	if missing := p.Ending.Downloads - len(p.progress.Files); missing > 0 {
		return p.stuckAt(fault.UpstreamFailed, "download what the recorded run did", fmt.Sprintf("%d of %d files did not come",
			missing, p.Ending.Downloads), "See the page, and check the inputs.")
	}
	if err := p.read(ctx); err != nil || p.Replay.OutputSchema == nil {
		return err
	}
	return p.report(ctx)
}

// read takes the values that the recorded run found after this step.
func (p *replayer) read(ctx context.Context) error {
	for _, reading := range p.Readings {
		if reading.Step != p.entry.Number || p.unreadable != nil {
			continue
		}
		var value json.RawMessage
		var problem error
		began := time.Now()
		err := p.poll(ctx, patience, func() bool {
			value, problem = p.page().Read(reading)
			// A list is often emptied before it is filled.
			return problem == nil && (string(value) != "[]" || time.Since(began) > restTime)
		})
		switch {
		case err != nil:
			return err
		case problem != nil:
			p.unreadable = fmt.Errorf("%s was in %s, and %w", reading.Name(), reading.Target, problem)
		default:
			p.data = routine.Put(p.data, reading.Path, value)
		}
	}
	return nil
}

// report gives the run its data, if all that it has read fits the schema.
func (p *replayer) report(ctx context.Context) error {
	if p.data == nil {
		p.data = rawjson.Object{}.JSON()
	}
	misfit, err := action.CheckResult(ctx, []action.Action{{Type: action.Done, Data: p.data}}, p.Replay.OutputSchema)
	if misfit != "" && p.Unread == nil && p.unreadable == nil {
		p.unreadable = errors.New(misfit)
	}
	switch {
	case err != nil:
		return err
	case p.Fallback != nil && (p.unreadable != nil || p.Unread != nil):
		return p.readWithModel(ctx)
	case p.unreadable != nil:
		return p.stuckAt(fault.UpstreamFailed, "read the data", p.unreadable.Error(),
			"Its own actions were done too, so see the page before you run it again.")
	case p.Unread != nil:
		p.note(routine.UnreadNote(p.Unread))
	}
	if misfit == "" {
		p.finish(action.Action{Data: p.data})
	}
	return nil
}
