package browser

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/browser/internal/routine"
	"github.com/toolbooth/toolbooth/browser/internal/store"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/runs"
)

// routineBrief is a routine as it is listed.
type routineBrief struct {
	Name        string     `json:"name"`
	Tool        string     `json:"tool" doc:"Its id in the catalog, for run_tool."`
	Description string     `json:"description"`
	Inputs      []string   `json:"inputs"`
	StepCount   int        `json:"step_count"`
	Runs        int        `json:"runs" doc:"Replays that have ended since it was recorded, other than by cancellation."`
	Succeeded   int        `json:"succeeded"`
	Helped      int        `json:"helped" doc:"Those that succeeded only with a model."`
	LastRunAt   *time.Time `json:"last_run_at"`
	KeyID       string     `json:"key_id" doc:"The key of the recorded run."`
	RecordedAt  time.Time  `json:"recorded_at"`
}

// routineDetail adds what it does.
type routineDetail struct {
	routineBrief
	StartURL string     `json:"start_url"`
	Steps    [][]string `json:"steps" doc:"Each step's actions, with {name} for an input."`
	Secrets  []string   `json:"secrets,omitempty" doc:"A key that runs it needs these, and the profile."`
	Profile  string     `json:"profile,omitempty"`
	Notes    []string   `json:"notes,omitempty" doc:"What it cannot do without a model."`
	Managed  bool       `json:"managed" doc:"Whether you may replace or delete it."`
}

type createRoutineInput struct {
	RunID       string            `json:"run_id" doc:"A browser run that succeeded."`
	Name        string            `json:"name" maxLength:"100" doc:"The tool becomes routine-NAME."`
	Inputs      map[string]string `json:"inputs,omitempty" doc:"A name for each value that the run typed or chose and that may vary, such as {\"boat\":\"Gull\"}."`
	Description string            `json:"description,omitempty" maxLength:"500" doc:"For search_tools. Default: the run's goal."`
	Replace     bool              `json:"replace,omitempty" doc:"Record an existing routine anew."`
}

type routineInput struct {
	ops.InAccount
	Name string `json:"name" maxLength:"100"`
}

func (b operations) addRoutines() {
	tools := ops.Needs(ops.ScopeTools)
	b.AddResultStyle(ops.ResultStyle{Applies: b.IsRoutine, WaitCall: statusCall, Write: replayProse})
	ops.Edit(b.Table, ops.Operation{
		ID: "routines.create", Route: "POST /v1/browser/routines", Access: tools, Available: b.available, Advanced: true, Creates: true,
		Description: "Save a browser run that succeeded as a catalog tool of this account. It replays with new inputs and no model.",
	}, b.createRoutine)
	ops.Read(b.Table, ops.Operation{
		ID: "routines.list", Route: "GET /v1/browser/routines", Access: tools, Available: b.follows, Advanced: true,
		Description: "List the account's browser routines, with how often each has succeeded.",
	}, b.listRoutines)
	ops.Read(b.Table, ops.Operation{
		ID: "routines.get", Route: "GET /v1/browser/routines/{name}", Access: tools, Available: b.follows, Advanced: true,
		Description: "Read a browser routine's steps.",
	}, func(ctx context.Context, call *ops.Call, in *routineInput) (routineDetail, error) {
		saved, managed, err := b.findRoutine(ctx, call, in)
		if err != nil {
			return routineDetail{}, err
		}
		steps, err := b.service.store.OpenRoutine(ctx, call.DB, saved.ID, uuid.Nil)
		return detailOf(saved, steps, managed), err
	})
	ops.Edit(b.Table, ops.Operation{
		ID: "routines.delete", Route: "DELETE /v1/browser/routines/{name}", Access: tools, Available: b.available, Advanced: true,
		Destructive: true,
		Description: "Delete a browser routine that this key recorded. An admin may delete any of the account's.",
	}, func(ctx context.Context, call *ops.Call, in *routineInput) (routineBrief, error) {
		saved, managed, err := b.findRoutine(ctx, call, in)
		if err == nil && !managed {
			err = errOthersRoutine
		}
		if err != nil {
			return routineBrief{}, err
		}
		return briefOf(saved), b.service.store.DeleteRoutine(ctx, call.DB, saved.ID)
	})
}

var errOthersRoutine = fault.New(fault.Forbidden,
	"Only the key that recorded this routine, whoever manages that key, or an admin may change it. Ask one of them, or use another name.")

func briefOf(saved store.SavedRoutine) routineBrief {
	return routineBrief{
		Name: saved.Name, Tool: ops.RoutinePrefix + saved.Name, Description: saved.Listing.Description,
		Inputs: append([]string{}, saved.Listing.Inputs...), StepCount: saved.Listing.Steps,
		Runs: saved.Runs, Succeeded: saved.Succeeded, Helped: saved.Helped, LastRunAt: saved.LastRunAt,
		KeyID: ids.Format(ids.Key, saved.SavedBy), RecordedAt: saved.RecordedAt.UTC(),
	}
}

func detailOf(saved store.SavedRoutine, steps routine.Routine, managed bool) routineDetail {
	outline := steps.Outline()
	return routineDetail{
		routineBrief: briefOf(saved), StartURL: outline.StartURL, Steps: outline.Steps, Notes: outline.Notes,
		Secrets: steps.Secrets, Profile: steps.Profile, Managed: managed,
	}
}

func (b operations) managesRoutine(ctx context.Context, caller *ops.Principal, saved store.SavedRoutine) (bool, error) {
	if caller.KeyID == saved.SavedBy || caller.ManagesAll() || caller.Administers() {
		return true, nil
	}
	return b.Directory.ManagesKey(ctx, caller, saved.SavedBy)
}

// findRoutine takes a name or a tool's id. A routine that the key may not run exists for it only if it may change it.
func (b operations) findRoutine(ctx context.Context, call *ops.Call, in *routineInput) (saved store.SavedRoutine, managed bool, err error) {
	outside := call.OutsideTransaction()
	account, err := outside.Account(ctx, in.AccountID)
	if err != nil {
		return saved, false, err
	}
	saved, err = b.service.store.FindRoutine(ctx, outside.DB, account, in.Name)
	if name, isID := strings.CutPrefix(in.Name, ops.RoutinePrefix); isID && errors.Is(err, store.ErrNoRoutine) {
		saved, err = b.service.store.FindRoutine(ctx, outside.DB, account, name)
	}
	if err != nil {
		return saved, false, err
	}
	managed, err = b.managesRoutine(ctx, call.Caller, saved)
	if err == nil && !managed && !call.Caller.AllowsTool(ops.RoutinePrefix+saved.Name) {
		err = store.ErrNoRoutine
	}
	return saved, managed, err
}

func (b operations) listRoutines(ctx context.Context, call *ops.Call, in *ops.AccountPage) (list ops.List[routineBrief], err error) {
	account, err := call.Account(ctx, in.AccountID)
	if err != nil {
		return list, err
	}
	all, err := b.service.store.Routines(ctx, call.DB, account)
	var shown []routineBrief
	for _, saved := range all {
		isVisible := saved.SavedBy == call.Caller.KeyID || call.Caller.AllowsTool(ops.RoutinePrefix+saved.Name)
		if saved.Name > in.Cursor && isVisible && len(shown) < in.FetchLimit() {
			shown = append(shown, briefOf(saved))
		}
	}
	return ops.PageOf(in.Page, append([]routineBrief{}, shown...), func(each routineBrief) string { return each.Name }), err
}

// recordingOf is what a run did, if it succeeded and is still kept.
func (b operations) recordingOf(ctx context.Context, call *ops.Call, runID string) (*runs.Run, *routine.Recording, error) {
	run, err := b.find(ctx, call, runID)
	if err != nil {
		return nil, nil, err
	}
	if run.Status != runs.Succeeded {
		return nil, nil, fault.New(fault.Conflict, "That run is %s. Only one that has succeeded can be saved: "+
			"end a manual run with the done action first.", run.Status)
	}
	recording, err := b.service.store.Recording(ctx, call.DB, run.ID)
	if err == nil && (recording == nil || run.PastRetention()) {
		err = fault.New(fault.NotFound, "That run's steps are gone: they are %s. Do the task again, and save that run.", ops.KeptFor)
	}
	return run, recording, err
}

func (b operations) createRoutine(ctx context.Context, call *ops.Call, in *createRoutineInput) (none routineDetail, _ error) {
	name := strings.TrimSpace(in.Name)
	if !ids.IsName(name) {
		return none, fault.Invalid("name is 1 to 40 letters, digits, dashes or underscores, such as book-boat: it ends the tool's id.")
	}
	if !b.IsRoutine(ops.RoutinePrefix + name) {
		return none, fault.New(fault.Conflict, "The id %s%s is taken on this server. Choose another name.", ops.RoutinePrefix, name)
	}
	run, recording, err := b.recordingOf(ctx, call.OutsideTransaction(), in.RunID)
	if err != nil {
		return none, err
	}
	steps, err := routine.New(*recording, in.Inputs)
	if err := cmp.Or(checkInputNames(in.Inputs), err); err != nil {
		return none, err
	}
	now := time.Now()
	saved := store.SavedRoutine{ID: ids.New(), AccountID: run.AccountID, Name: name, SavedBy: run.KeyID, CreatedAt: now, RecordedAt: now}
	if saved.Listing, err = listingOf(steps, in.Description); err != nil {
		return none, err
	}
	if err := b.adoptExisting(ctx, call, &saved, in.Replace); err != nil {
		return none, err
	}
	return detailOf(saved, steps, true), b.service.store.SaveRoutine(ctx, call.DB, saved, steps)
}

// adoptExisting gives a routine the id of the one that it replaces.
func (b operations) adoptExisting(ctx context.Context, call *ops.Call, saved *store.SavedRoutine, replace bool) error {
	existing, err := b.service.store.FindRoutine(ctx, call.OutsideTransaction().DB, saved.AccountID, saved.Name)
	if errors.Is(err, store.ErrNoRoutine) {
		return nil
	}
	if err != nil {
		return err
	}
	if !replace {
		return store.ErrNameTaken
	}
	managed, err := b.managesRoutine(ctx, call.Caller, existing)
	if err == nil && !managed {
		err = errOthersRoutine
	}
	saved.ID = existing.ID
	return err
}
