package telemetry

import (
	"context"
	"time"

	"github.com/google/uuid"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/toolbooth/toolbooth/internal/api/ids"
)

// RunSpan is one attempt at a run, from the start of its work to its settlement.
type RunSpan struct{ span trace.Span }

// StartRun continues the trace that ctx has, if any.
func StartRun(ctx context.Context, run uuid.UUID, tool string) (context.Context, RunSpan) {
	if tracer == nil {
		return ctx, RunSpan{}
	}
	ctx, span := tracer.Start(ctx, "run "+tool, trace.WithAttributes(attribute.String("toolbooth.run.id", ids.Format(ids.Run, run))))
	return ctx, RunSpan{span}
}

// End takes how the attempt ended, and the code of its error or "".
func (r RunSpan) End(status, errorCode string) {
	if r.span != nil {
		r.span.SetAttributes(attribute.String("toolbooth.run.status", status))
		endSpan(r.span, errorCode)
	}
}

// RunEnded counts a run that this node settled.
func RunEnded(tool, status string, took time.Duration) {
	runDuration.WithLabelValues(runTools.label(tool), status).Observe(took.Seconds())
}
