package agent

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/toolbooth/toolbooth/browser/internal/action"
	"github.com/toolbooth/toolbooth/browser/internal/chrome"
	"github.com/toolbooth/toolbooth/browser/internal/store"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/rawjson"
	"github.com/toolbooth/toolbooth/runs"
)

// result is what is stored, and billed, for a step. The last one carries the answer.
type result struct {
	store.Entry
	Answer string          `json:"answer,omitempty"`
	Data   json.RawMessage `json:"data,omitempty"`
	// A routine is run like any catalog tool, so its last result has these too.
	Page  *store.Page `json:"page,omitempty"`
	Files []download  `json:"files,omitzero"`
}

type download struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
	URL   string `json:"url"`
}

func (r *run) resultOf(entry store.Entry) result {
	made := result{Entry: entry, Answer: r.progress.Answer, Data: r.progress.Data}
	if r.concluded {
		made.Page = r.progress.Page
		made.Files = []download{}
		for _, file := range r.progress.Files {
			made.Files = append(made.Files, download{Name: file.Name, Bytes: file.Bytes, URL: r.Files.Link(file)})
		}
	}
	return made
}

// step does the actions, looks at the page and charges for it. It returns the done action, if it got to one.
func (r *run) step(ctx context.Context, note string, actions []action.Action) (*action.Action, error) {
	r.notes = nil
	r.stepped = true
	entry := store.Entry{Number: r.progress.Steps + 1, Note: r.secrets.Hide(note)}
	var done *action.Action
	var err error
	entry.Actions, done, err = r.performAll(ctx, actions)
	if err == nil {
		err = r.look(ctx, r.pageLimit())
	}
	if err != nil && !isPaidDespite(ctx, entry, err) {
		return nil, err
	}
	if done != nil {
		r.finish(*done)
	}
	entry.URL = r.seen.URL
	return done, errors.Join(err, r.record(ctx, entry))
}

// isPaidDespite reports whether a step that was cut short is logged and charged.
// What was done before a cancellation or a time-out is. What we broke is not.
func isPaidDespite(ctx context.Context, entry store.Entry, err error) bool {
	return len(entry.Actions) > 0 && (ctx.Err() != nil || errors.Is(err, errNoReply))
}

func (r *run) performAll(ctx context.Context, actions []action.Action) (outcomes []store.Outcome, done *action.Action, err error) {
	place := r.session.Place()
	for i, next := range actions {
		// Refs belong to the page that they were chosen on, and an answer to what has been seen.
		if i > 0 && (outcomes[i-1].Error != "" || r.session.Place() != place || involvesPerson(actions[i-1])) {
			return append(outcomes, store.Outcome{
				Action: next.DescribeOn(chrome.Element{}, r.quote), Error: "skipped, with all that follows: look at the page first",
			}), nil, nil
		}
		if next.Type == action.Done {
			return append(outcomes, store.Outcome{Action: action.Done}), &next, nil
		}
		outcome, err := r.performAndRecord(ctx, next)
		if err != nil {
			return outcomes, nil, err
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes, nil, nil
}

func involvesPerson(a action.Action) bool { return a.Type == action.Ask || a.Type == action.HandOver }

func (r *run) finish(done action.Action) {
	r.progress.Answer = r.secrets.Hide(done.Text)
	r.progress.Data = r.secrets.HideJSON(done.Data)
}

// verdict is how a run that was declared done ends.
func verdict(done action.Action) error {
	if done.Failed {
		return fault.New(fault.UpstreamFailed, "The goal was not reached: %.500s", done.Text)
	}
	return nil
}

func (r *run) outOfSteps() error {
	return fault.New(fault.MaxCostExceeded, "The run used all %d steps before it was done. "+
		"Start it again with a larger max_steps, from where it stopped.", r.job.MaxResults())
}

func (r *run) record(ctx context.Context, entry store.Entry) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), outageTolerance)
	defer cancel()
	r.show(ctx, r.plan.Model == nil)
	r.recorder.EndStep(r.page())
	r.progress.Steps = entry.Number
	r.progress.LastStep = &store.Step{Entry: entry, Screenshot: r.progress.Screenshot}
	item, err := rawjson.Marshal(r.resultOf(entry))
	if err == nil {
		err = r.save(ctx)
	}
	if err == nil {
		err = r.job.Emit(item)
	}
	if errors.Is(err, runs.ErrEnough) {
		return nil
	}
	return err
}

func (r *run) save(ctx context.Context) error {
	return retryOutage(ctx, func() error { return r.Store.Save(ctx, r.job.RunID(), r.progress) })
}
