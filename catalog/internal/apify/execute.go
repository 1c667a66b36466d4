package apify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/rawjson"
	"github.com/toolbooth/toolbooth/runs"
)

const (
	// pollSeconds is how long Apify holds each question about a run. Between two, the dataset is read.
	pollSeconds  = "10"
	minPollGap   = 500 * time.Millisecond
	startTimeout = 30 * time.Second
	// windDownTimeout bounds aborting an actor and reading what it left.
	windDownTimeout = 30 * time.Second
)

// actorRun is the part of Apify's run that we read.
type actorRun struct {
	ID            string      `json:"id"`
	Status        string      `json:"status"`
	StatusMessage string      `json:"statusMessage"`
	DatasetID     string      `json:"defaultDatasetId"`
	UsageTotalUSD json.Number `json:"usageTotalUsd"`
}

func (r actorRun) ended() bool {
	return slices.Contains([]string{"SUCCEEDED", "FAILED", "TIMED-OUT", "ABORTED"}, r.Status)
}

func (r actorRun) path() string { return "/actor-runs/" + url.PathEscape(r.ID) }

func (c *Client) run(ctx context.Context, request call) (actorRun, error) {
	run, err := data[actorRun](ctx, c, request)
	if err == nil && (run.ID == "" || run.DatasetID == "") {
		err = errNotJSON
	}
	return run, err
}

// checkpoint is saved once before the actor is started, empty, and again with its ids.
// Apify has no idempotency key, so the first is what stops a second node from starting it again.
type checkpoint struct {
	RunID     string `json:"apify_run_id,omitempty"`
	DatasetID string `json:"dataset_id,omitempty"`
	// Counted is the cost that earlier attempts have recorded.
	Counted usd.Amount `json:"counted_usd,omitzero"`
}

func save(job runs.Job, state checkpoint) error {
	encoded, err := json.Marshal(state)
	if err != nil {
		return err
	}
	return job.Checkpoint(encoded)
}

// execution is one attempt at one run.
type execution struct {
	*Source
	job     runs.Job
	run     actorRun
	dataset datasetReader
	// counted is the cost that has been recorded, by all attempts.
	counted usd.Amount
}

// Execute starts the actor, or finds the run that an earlier attempt started, and emits its dataset.
func (s *Source) Execute(ctx context.Context, job runs.Job) error {
	state, err := s.state(job.Input(), s.resultsToBuy(job))
	if err != nil {
		return err
	}
	e := &execution{Source: s, job: job, dataset: datasetReader{source: s, job: job, input: state.Get("input")}}
	err = e.begin(ctx, state)
	if e.run.ID == "" {
		return err
	}
	if err == nil {
		err = e.follow(ctx)
		if errors.Is(context.Cause(ctx), runs.ErrHandedOver) {
			return runs.ErrHandedOver
		}
	}
	return e.windDown(ctx, err)
}

func (e *execution) begin(ctx context.Context, state rawjson.Object) error {
	if saved := e.job.Saved(); saved != nil {
		var earlier checkpoint
		if json.Unmarshal(saved, &earlier) != nil || earlier.RunID == "" {
			return fault.New(fault.Unavailable,
				"The server stopped while it was starting the actor, and will not risk starting it twice. "+
					"Nothing was charged; run the tool again.")
		}
		e.run = actorRun{ID: earlier.RunID, DatasetID: earlier.DatasetID}
		e.counted = earlier.Counted
		return nil
	}
	input, err := e.actorInput(ctx, state, e.resultsToBuy(e.job))
	if err == nil {
		err = cmp.Or(save(e.job, checkpoint{}), context.Cause(ctx))
	}
	if err != nil {
		return err
	}
	// Hanging up on this call would leave an actor running whose id we never learn.
	starting, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
	defer cancel()
	e.count(e.expectedCost(e.resultsToBuy(e.job)))
	e.run, err = e.start(starting, input, e.resultsToBuy(e.job))
	if didNothing(err) {
		e.count(usd.Amount{})
	}
	if err != nil {
		return err
	}
	return e.saveProgress()
}

// count makes cost the whole that is recorded for the actor's run.
func (e *execution) count(cost usd.Amount) {
	if !cost.Equal(e.counted) {
		e.job.AddCost(cost.Sub(e.counted))
		e.counted = cost
	}
}

func (e *execution) saveProgress() error {
	return save(e.job, checkpoint{RunID: e.run.ID, DatasetID: e.run.DatasetID, Counted: e.counted})
}

// follow reads results as they come, so that an actor which overshoots its limits can be stopped.
func (e *execution) follow(ctx context.Context) error {
	for {
		asked := time.Now()
		if err := e.refresh(ctx, pollSeconds); err != nil {
			return err
		}
		if err := e.dataset.readOn(ctx, e.run.DatasetID); err != nil || e.run.ended() {
			return err
		}
		if err := pause.For(ctx, minPollGap-time.Since(asked)); err != nil {
			return err
		}
	}
}

func (e *execution) refresh(ctx context.Context, waitSeconds string) error {
	run, err := e.client.run(ctx, call{method: http.MethodGet, path: e.run.path(), query: url.Values{"waitForFinish": {waitSeconds}}})
	if err == nil {
		e.run = run
	}
	return err
}

// windDown stops the actor if it still runs, keeps what it produced, and records its cost.
func (e *execution) windDown(ctx context.Context, stopped error) error {
	interrupted := context.Cause(ctx)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), windDownTimeout)
	defer cancel()
	waitSeconds := "0"
	if !e.run.ended() {
		if _, err := e.client.do(ctx, call{method: http.MethodPost, path: e.run.path() + "/abort"}); err != nil {
			slog.Warn("could not abort an Apify run; its own time-out and cost cap still bound it", "apify_run_id", e.run.ID, "error", err)
		}
		waitSeconds = "3" // An aborting actor may still add results.
	}
	_ = e.refresh(ctx, waitSeconds) // For a later cost figure; the one we have will do.
	if interrupted != nil && stopped != nil && !errors.Is(stopped, runs.ErrEnough) {
		_ = e.dataset.readOn(ctx, e.run.DatasetID) // The interruption is the outcome, however far this gets.
		stopped = interrupted
	}
	if cost := e.providerCost(); !cost.Equal(e.counted) {
		e.count(cost)
		_ = e.saveProgress() // It matters only if this node dies before the run is settled.
	}
	return e.outcome(stopped)
}

// providerCost falls back on the file's figure, because Apify's can still be zero when a run ends.
func (e *execution) providerCost() usd.Amount {
	if reported, err := usd.ParseRounded(e.run.UsageTotalUSD.String()); err == nil && reported.Sign() > 0 {
		return reported
	}
	return e.cost.PerCall.Add(e.cost.PerResult.Times(e.dataset.emitted))
}

func (e *execution) outcome(stopped error) error {
	said := cmp.Or(e.client.quote(cmp.Or(e.dataset.complaint, e.run.StatusMessage)), "it gave no reason")
	switch {
	case errors.Is(stopped, runs.ErrTimedOut), stopped == nil && e.run.Status == "TIMED-OUT":
		return fault.New(fault.UpstreamFailed,
			"The actor %s timed out after %s and was stopped. Ask for fewer results, or try again later.",
			e.spec.Actor, e.timeout).WithCause(stopped)
	case stopped != nil:
		return stopped
	case e.run.Status == "FAILED":
		return fault.New(fault.UpstreamFailed, "The actor %s failed: %s. Check the input, or try again later.", e.spec.Actor, said)
	case e.dataset.emitted > 0:
		return nil // Aborted too: that is how Apify may end a run at its cost cap.
	case e.run.Status == "ABORTED" || e.dataset.complaint != "":
		return fault.New(fault.UpstreamFailed,
			"The actor %s ended without results: %s. Check the input, or ask the operator to look at the run %s at Apify.",
			e.spec.Actor, said, e.run.ID)
	case e.spec.MinResults > 0:
		return fault.New(fault.UpstreamFailed,
			"The actor %s gave no results. Either nothing matches, or it has limited this server for runs that found fewer than %d. "+
				"Try a broader search; if that finds nothing too, tell the operator.", e.spec.Actor, e.spec.MinResults)
	}
	return nil
}
