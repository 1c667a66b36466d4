package images

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/network/models"
	"github.com/toolbooth/toolbooth/runs"
)

const (
	drawTimeout    = 4 * time.Minute
	rateLimitTries = 3
	maxRetryAfter  = 20 * time.Second
)

type drawing struct {
	// png is empty when the reply held no image.
	png   []byte
	model string
}

// draw tries each model in turn, for as long as the fault lies with the model.
func (g *Generator) draw(ctx context.Context, job runs.Job, request models.ImageRequest) (drawing, error) {
	var failures []string
	for _, model := range g.config.Models {
		request.Model = model
		reply, err := g.askWithRetries(ctx, job, request)
		if err == nil {
			drawn := drawing{model: model}
			if len(reply.Data) > 0 {
				drawn.png = reply.Data[0].PNG
			}
			return drawn, nil
		}
		if ctx.Err() != nil {
			return drawing{}, ctx.Err()
		}
		cause, final := g.explain(err)
		if final != nil {
			return drawing{}, final
		}
		slog.WarnContext(ctx, "an image model failed", "model", model, "cause", cause)
		failures = append(failures, model+" "+cause)
	}
	return drawing{}, fault.New(fault.UpstreamFailed, "No image model could draw: %s. Nothing was charged. "+
		"Try again in a minute; if it persists, tell the operator.", strings.Join(failures, "; "))
}

// askWithRetries repeats only after a rate limit, which OpenAI does not bill. It may bill a request whose reply was lost.
func (g *Generator) askWithRetries(ctx context.Context, job runs.Job, request models.ImageRequest) (models.ImageReply, error) {
	for try := 1; ; try++ {
		reply, err := g.ask(ctx, job, request)
		refusal, ok := errors.AsType[*models.Refusal](err)
		if !ok || refusal.Status != http.StatusTooManyRequests || isOutOfMoney(refusal) || try == rateLimitTries {
			return reply, err
		}
		delay, stated := refusal.RetryAfter()
		if !stated {
			delay = time.Duration(try) * time.Second
		}
		if delay > maxRetryAfter {
			return reply, err
		}
		if pause.For(ctx, delay) != nil {
			return reply, ctx.Err()
		}
	}
}

// ask sends one request. Its expected cost stands unless the reply shows another.
func (g *Generator) ask(ctx context.Context, job runs.Job, request models.ImageRequest) (models.ImageReply, error) {
	ctx, cancel := context.WithTimeout(ctx, drawTimeout)
	defer cancel()
	expected := expectedCost(request.Model, request.Quality)
	job.AddCost(expected)
	reply, err := g.api.CreateImage(ctx, request)
	switch {
	case models.Unbilled(err):
		job.AddCost(expected.Neg())
	case reply.Usage != models.ImageUsage{}:
		job.AddCost(costOf(reply.Usage).Sub(expected))
	}
	return reply, err
}
