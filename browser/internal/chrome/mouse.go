package chrome

import (
	"context"
	"math"
	"time"

	"github.com/chromedp/cdproto/input"

	"github.com/toolbooth/toolbooth/internal/isolation/pause"
)

const (
	// dragSteps is how many moves a straight drag takes. Sortable lists and sliders follow the pointer, and miss a jump.
	dragSteps = 10
	// dragThreshold is further than browsers and libraries let a pressed pointer stray before they call it a drag.
	dragThreshold = 12
	// The protocol wants both of a wheel's deltas, and a zero would be left out.
	noDelta = 1e-9
)

// Stroke is how the mouse is used at one spot. The zero Stroke only moves it there.
type Stroke struct {
	Clicks    int64
	Right     bool
	Modifiers Modifiers
	// Hold is how long the button stays down.
	Hold time.Duration
}

// Mouse moves the mouse to the spot and clicks as the stroke says.
func (s *Session) Mouse(ctx context.Context, spot Spot, stroke Stroke) error {
	return s.onSpot(ctx, spot, func(ctx context.Context, at position) error { return at.strike(ctx, stroke) })
}

func (h handle) click(ctx context.Context) error {
	at, err := h.position(ctx, "aim")
	if err != nil {
		return err
	}
	return at.strike(ctx, Stroke{Clicks: 1})
}

func (p position) event(kind input.DispatchMouseEventType, held Modifiers) input.DispatchMouseEventParams {
	return input.DispatchMouseEventParams{Type: kind, X: p.X, Y: p.Y, Modifiers: int64(held)}
}

func (p position) strike(ctx context.Context, stroke Stroke) error {
	event := p.event(input.DispatchMouseEventTypeMouseMoved, stroke.Modifiers)
	// Only the last event is awaited: waiting for a move would cost a whole frame.
	for count := range stroke.Clicks {
		send(p.view.peer, input.DispatchMouseEvent, event)
		event.Type = input.DispatchMouseEventTypeMousePressed
		event.ClickCount = count + 1
		event.Button = input.MouseButtonLeft
		if stroke.Right {
			event.Button = input.MouseButtonRight
		}
		send(p.view.peer, input.DispatchMouseEvent, event)
		_ = pause.For(ctx, stroke.Hold)
		event.Type = input.DispatchMouseEventTypeMouseReleased
	}
	return finishWith(ctx, p.view, event)
}

// finishWith sends the event even if the page has blocked, so that no button stays down.
func finishWith(ctx context.Context, v *view, event input.DispatchMouseEventParams) error {
	if ctx.Err() != nil {
		send(v.peer, input.DispatchMouseEvent, event)
	}
	_, err := call(ctx, v.peer, input.DispatchMouseEvent, event)
	return err
}

// Wheel turns the mouse wheel over the spot by that many screens. With Shift it goes sideways.
func (s *Session) Wheel(ctx context.Context, spot Spot, screens float64, held Modifiers) error {
	return s.onSpot(ctx, spot, func(ctx context.Context, at position) error {
		event := at.event(input.DispatchMouseEventTypeMouseWheel, held)
		event.DeltaX, event.DeltaY = noDelta, screens*Height
		if event.Modifiers&shift != 0 {
			event.Modifiers &^= shift
			event.DeltaX, event.DeltaY = screens*Width, noDelta
		}
		if err := at.strike(ctx, Stroke{}); err != nil {
			return err
		}
		return finishWith(ctx, at.view, event)
	})
}

// Drag presses the left button at one spot, moves through the points and releases it at another.
// Chromium itself turns that into HTML drag and drop where the page asks for it.
func (s *Session) Drag(ctx context.Context, from Spot, via []Point, to Spot, held Modifiers) error {
	return s.onSpot(ctx, from, func(ctx context.Context, start position) (err error) {
		if start, err = start.inTab(ctx); err != nil {
			return err
		}
		if err := s.dropSelections(ctx); err != nil {
			return err
		}
		drag := dragging{position: start, held: held}
		send(start.view.peer, input.DispatchMouseEvent, start.event(input.DispatchMouseEventTypeMouseMoved, held))
		send(start.view.peer, input.DispatchMouseEvent, drag.button(input.DispatchMouseEventTypeMousePressed))
		err = s.carry(ctx, &drag, via, to)
		if releasing := finishWith(ctx, start.view, drag.button(input.DispatchMouseEventTypeMouseReleased)); err == nil {
			return releasing
		}
		return err
	})
}

func (s *Session) carry(ctx context.Context, drag *dragging, via []Point, to Spot) error {
	for _, point := range via {
		if err := drag.moveTo(ctx, point, max(dragSteps/len(via), 1)); err != nil {
			return err
		}
	}
	end := to.Point
	if to.Ref != 0 {
		var err error
		if end, err = s.dropPoint(ctx, drag, to.Ref); err != nil {
			return err
		}
	}
	if err := drag.moveTo(ctx, end, max(dragSteps/(len(via)+1), 1)); err != nil {
		return err
	}
	// A drop counts only after a dragover, and the move that enters an element sends none.
	return drag.moveTo(ctx, end, 1)
}

// dropPoint scrolls to the element only once the drag has begun, or the page would pick up whatever came to lie under the pointer.
func (s *Session) dropPoint(ctx context.Context, drag *dragging, ref int) (Point, error) {
	target, err := s.resolve(ctx, ref)
	if err != nil {
		return Point{}, err
	}
	start := drag.Point
	middle, err := target.middleInTab(ctx, false)
	if err != nil {
		return Point{}, err
	}
	if err := drag.moveTo(ctx, start.towards(middle, min(dragThreshold, start.distance(middle))), 2); err != nil {
		return Point{}, err
	}
	if middle, err = target.middleInTab(ctx, true); err != nil {
		return Point{}, err
	}
	// A sortable list gives up an item's place once the pointer is past its middle.
	return start.towards(middle, start.distance(middle)+2), nil
}

// dragging is the mouse with its left button down.
type dragging struct {
	position
	held Modifiers
}

func (d *dragging) button(kind input.DispatchMouseEventType) input.DispatchMouseEventParams {
	event := d.event(kind, d.held)
	event.Button = input.MouseButtonLeft
	event.ClickCount = 1
	return event
}

// moveTo awaits each move, or Chromium would merge them.
func (d *dragging) moveTo(ctx context.Context, end Point, steps int) error {
	start := d.Point
	for step := 1; step <= steps; step++ {
		d.Point = start.towards(end, start.distance(end)*float64(step)/float64(steps))
		if step == steps {
			d.Point = end
		}
		event := d.event(input.DispatchMouseEventTypeMouseMoved, d.held)
		event.Button = input.MouseButtonLeft
		event.Buttons = 1
		if _, err := call(ctx, d.view.peer, input.DispatchMouseEvent, event); err != nil {
			return err
		}
	}
	return nil
}

func (p Point) distance(to Point) float64 { return math.Hypot(to.X-p.X, to.Y-p.Y) }

// towards returns the point that lies that far from p on the line to another.
func (p Point) towards(other Point, distance float64) Point {
	if p == other {
		return p
	}
	share := distance / p.distance(other)
	return Point{X: p.X + (other.X-p.X)*share, Y: p.Y + (other.Y-p.Y)*share}
}
