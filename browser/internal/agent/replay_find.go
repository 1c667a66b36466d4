package agent

import (
	"context"
	"errors"
	"fmt"
	"image"
	"slices"
	"strings"
	"time"

	"github.com/toolbooth/toolbooth/browser/internal/action"
	"github.com/toolbooth/toolbooth/browser/internal/chrome"
	"github.com/toolbooth/toolbooth/browser/internal/routine"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
)

const (
	// patience is how long a replay waits for a page to show something, and restTime for one that shows something else.
	patience = 10 * time.Second
	restTime = 2 * time.Second

	maxRedraws = 5

	firstPoll = 25 * time.Millisecond
	lastPoll  = 400 * time.Millisecond
)

// notFound says why a move's element could not be had. Nothing was done.
type notFound struct{ error }

// poll looks at the page until the condition is met or the time is over.
func (p *replayer) poll(ctx context.Context, limit time.Duration, met func() bool) error {
	giveUp := time.Now().Add(limit)
	for delay := firstPoll; !met() && time.Now().Before(giveUp); delay = min(delay*5/4, lastPoll) {
		if pause.For(ctx, delay) != nil {
			return context.Cause(ctx)
		}
		if err := p.glance(ctx); err != nil {
			return err
		}
	}
	return nil
}

// await returns the move's action for this page, once its elements are there and ready. It fails with notFound.
func (p *replayer) await(ctx context.Context, move routine.Move) (next action.Action, _ error) {
	var problem error
	began := time.Now()
	err := p.poll(ctx, patience, func() bool {
		next, problem = p.aim(ctx, move)
		if problem == nil {
			// An option that does not come is a wrong input, which the action itself reports.
			return p.offersOptions(next) || time.Since(began) > restTime
		}
		return errors.Is(problem, routine.ErrAmbiguous) && time.Since(began) > restTime
	})
	if err == nil && problem != nil {
		err = notFound{problem}
	}
	return next, err
}

// findsAgain reports whether the move still means the same action. A list that is redrawn may reuse an element for another row.
func (p *replayer) findsAgain(ctx context.Context, move routine.Move, next action.Action) bool {
	if p.glance(ctx) != nil {
		return false
	}
	now, err := p.aim(ctx, move)
	return err == nil && now.Spot() == next.Spot() && now.Destination() == next.Destination()
}

func (p *replayer) aim(ctx context.Context, move routine.Move) (next action.Action, err error) {
	next = move.Action
	if move.On != nil {
		if next.Ref, next.X, next.Y, err = p.locate(ctx, move.On); err != nil {
			return next, err
		}
	}
	if move.To != nil {
		if next.ToRef, next.ToX, next.ToY, err = p.locate(ctx, move.To); err != nil {
			return next, fmt.Errorf("where it goes: %w", err)
		}
	}
	if next.X != nil {
		next.Via = shifted(next.Via, *next.X-*move.Action.X, *next.Y-*move.Action.Y)
	}
	if next.Type == action.SwitchTab && !slices.ContainsFunc(p.seen.Tabs, func(tab chrome.Tab) bool { return tab.Number == next.Tab }) {
		return next, errors.New("there is no such tab")
	}
	// This finds an element that is covered, and a dialog that has yet to open.
	if next.Points() || next.Type == action.Dialog {
		_, err = p.inspect(ctx, next)
	}
	return next, err
}

func (p *replayer) locate(ctx context.Context, spot *routine.Spot) (ref int, x, y *float64, err error) {
	if p.seen.Tree == nil {
		return 0, nil, nil, fmt.Errorf("the page cannot be searched (%.200s)", p.seen.Text)
	}
	i, err := p.page().Find(spot.Target)
	if err != nil {
		return 0, nil, nil, err
	}
	node := p.page().Node(i)
	switch {
	case node.Disabled:
		return 0, nil, nil, errors.New("it is disabled")
	case spot.At == nil:
		return node.Ref, nil, nil, nil
	}
	point := chrome.Point{
		X: float64(node.Box.Min.X) + spot.At.X*float64(node.Box.Dx()),
		Y: float64(node.Box.Min.Y) + spot.At.Y*float64(node.Box.Dy()),
	}
	if image.Pt(int(point.X), int(point.Y)).In(image.Rect(0, 0, chrome.Width, chrome.Height)) && p.elementAt(ctx, point) == i {
		return 0, &point.X, &point.Y, nil
	}
	_ = p.session.ScrollTo(ctx, node) // The next look shows whether that helped.
	return 0, nil, nil, errors.New("the recorded point in it is covered, or out of view")
}

func shifted(points [][]float64, right, down float64) (moved [][]float64) {
	for _, point := range points {
		moved = append(moved, []float64{point[0] + right, point[1] + down})
	}
	return moved
}

// offersOptions is false while a list lacks what is to be selected, as one does that depends on another.
func (p *replayer) offersOptions(next action.Action) bool {
	if next.Type != action.Select {
		return true
	}
	offered := p.page().Node(p.page().WithRef(next.Ref)).Options
	return !slices.ContainsFunc(append([]string{next.Text}, next.Options...), func(wanted string) bool {
		wanted = strings.TrimSpace(wanted)
		return wanted != "" && !slices.ContainsFunc(offered, func(option string) bool { return strings.EqualFold(option, wanted) })
	})
}
