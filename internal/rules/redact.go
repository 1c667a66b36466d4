package rules

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/isolation/worker"
	"github.com/toolbooth/toolbooth/internal/rawjson"
	"github.com/toolbooth/toolbooth/runs"
)

// maxLocalBytes is the largest result that is searched in this process. Searching takes linear time.
// Replacing may not, so a result that has a match goes to a worker.
const maxLocalBytes = 1 << 10

var redactJob = worker.Kind[[]string, struct{}]{
	Name: "redact",
	Do: func(patterns []string, result io.Reader) (struct{}, []byte, error) {
		data, err := io.ReadAll(result)
		return struct{}{}, redactJSON(data, compile(patterns)), err
	},
	CPUTime: 20 * time.Second,
	Subject: "Redacting the result",
	Remedy:  "Ask for a smaller one.",
}

func init() { redactJob.Register() }

// redaction is one rule's patterns.
type redaction struct {
	compiled func() []pattern
}

func newRedaction(patterns []string) *redaction {
	return &redaction{compiled: sync.OnceValue(func() []pattern { return compile(patterns) })}
}

func (r *redaction) findsNothingIn(data json.RawMessage) bool {
	if len(data) > maxLocalBytes {
		return false
	}
	found := false
	eachText(data, func(text string) string {
		found = found || slices.ContainsFunc(r.compiled(), func(p pattern) bool { return p.isIn(text) })
		return text
	})
	return !found
}

func redactJSON(data json.RawMessage, patterns []pattern) json.RawMessage {
	return eachText(data, func(text string) string {
		for _, each := range patterns {
			text = each.redact(text)
		}
		return text
	})
}

// isBinary finds base64, as in an image block, which a pattern would break and could not read.
var isBinary = regexp.MustCompile(`^[A-Za-z0-9+/]+={0,2}$`).MatchString

const minBinaryBytes = 1000

// eachText replaces every string, member name and number of valid JSON, and keeps all other bytes.
// A string that is itself JSON, as a tool's text often is, is read as JSON and stays so.
func eachText(data json.RawMessage, replace func(string) string) json.RawMessage {
	return rawjson.ReplaceScalars(data, func(scalar json.RawMessage) json.RawMessage {
		text := rawjson.Text(scalar)
		if text == "" || len(text) >= minBinaryBytes && isBinary(text) {
			return scalar
		}
		if replaced := replaceIn(text, replace); replaced != text {
			return rawjson.Quote(replaced)
		}
		return scalar
	})
}

func replaceIn(text string, replace func(string) string) string {
	if trimmed := strings.TrimSpace(text); trimmed != "" && (trimmed[0] == '{' || trimmed[0] == '[') && json.Valid([]byte(text)) {
		text = string(eachText(json.RawMessage(text), replace))
	}
	return replace(text)
}

// redactingExecutor redacts what a tool emits, and what it says when it fails, before either is stored.
type redactingExecutor struct {
	next  runs.Executor
	rules []*rule
}

// wholeJob is all that executors may ask of a job.
type wholeJob interface {
	runs.Job
	Attachment() any
	Extend(limit time.Duration) error
	Log(lines json.RawMessage) error
}

type redactingJob struct {
	wholeJob
	strike func(json.RawMessage) (json.RawMessage, error)
}

func (j redactingJob) Emit(item json.RawMessage) error {
	redacted, err := j.strike(item)
	if err != nil {
		return err
	}
	return j.wholeJob.Emit(redacted)
}

func (j redactingJob) Log(lines json.RawMessage) error {
	redacted, err := j.strike(lines)
	if err != nil {
		return err
	}
	return j.wholeJob.Log(redacted)
}

func (e redactingExecutor) Execute(ctx context.Context, job runs.Job) error {
	// Results may still be emitted after the run's context has ended.
	strike := func(data json.RawMessage) (json.RawMessage, error) { return e.redact(context.WithoutCancel(ctx), data) }
	err := e.next.Execute(ctx, redactingJob{wholeJob: job.(wholeJob), strike: strike})
	failure, isShown := errors.AsType[*fault.Error](err)
	if !isShown {
		return err
	}
	shown := *failure
	message, err := strike(rawjson.Quote(failure.Message))
	if err == nil && failure.Details != nil {
		shown.Details, err = strike(failure.Details)
	}
	if err != nil {
		return err
	}
	shown.Message = rawjson.Text(message)
	return &shown
}

func (e redactingExecutor) redact(ctx context.Context, data json.RawMessage) (_ json.RawMessage, err error) {
	for _, each := range e.rules {
		if each.redaction.findsNothingIn(data) {
			continue
		}
		if _, data, err = redactJob.Run(ctx, each.Patterns, worker.Bytes(data)); err != nil {
			return nil, each.refusal(fault.Forbidden, "The rule %q could not redact a result, so that was dropped and not charged. "+
				"The call may have run. %s", each.Name, fault.From(err).Message)
		}
	}
	return data, nil
}
