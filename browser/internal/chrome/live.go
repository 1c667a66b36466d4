package chrome

import (
	"context"
	"fmt"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
)

const jpegQuality = 60

// Screencast calls onFrame, which must not block, whenever the active tab is painted. Nil stops it.
func (s *Session) Screencast(onFrame func(jpeg []byte)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopScreencast()
	s.onFrame = onFrame
	if onFrame != nil {
		s.startScreencast()
	}
}

func (s *Session) startScreencast() {
	if s.active != nil {
		send(s.active.peer, page.StartScreencast, page.StartScreencastParams{
			Format: "jpeg", Quality: new(int64(jpegQuality)), MaxWidth: Width, MaxHeight: Height,
		})
	}
}

func (s *Session) stopScreencast() {
	if s.active != nil {
		send(s.active.peer, page.StopScreencast, cdp.Empty{})
	}
}

// Gesture is something that a person did in the live view.
type Gesture struct {
	// Type is move, down, up, wheel, key, text, back, tab, dialog, option, file_part or files.
	Type   string  `json:"type"`
	X      float64 `json:"x,omitempty"`
	Y      float64 `json:"y,omitempty"`
	DeltaX float64 `json:"delta_x,omitempty"`
	DeltaY float64 `json:"delta_y,omitempty"`
	// Clicks is 2 for a double click, and on a move is 1 while the button is down.
	Clicks int64  `json:"clicks,omitempty"`
	Text   string `json:"text,omitempty"`
	Tab    int    `json:"tab,omitempty"`
	Accept bool   `json:"accept,omitempty"`
	// Option is the index of the one chosen in a dropdown. Any that the dropdown lacks only closes it.
	Option int      `json:"option,omitempty"`
	Part   FilePart `json:"part,omitzero"`
	// Parts is how many were sent of the files. None cancels the chooser.
	Parts int `json:"parts,omitempty"`
}

var mouseEvents = map[string]input.DispatchMouseEventType{
	"move": input.DispatchMouseEventTypeMouseMoved, "down": input.DispatchMouseEventTypeMousePressed,
	"up": input.DispatchMouseEventTypeMouseReleased, "wheel": input.DispatchMouseEventTypeMouseWheel,
}

// Perform passes a gesture on to the active tab.
func (s *Session) Perform(ctx context.Context, gesture Gesture) error {
	switch gesture.Type {
	case "back":
		return s.Back(ctx)
	case "tab":
		return s.SwitchTab(gesture.Tab)
	case "dialog":
		return s.AnswerDialog(ctx, gesture.Accept, gesture.Text)
	}
	return s.onTab(ctx, func(ctx context.Context, tab *view) error {
		switch gesture.Type {
		case "key":
			key, err := ParseKey(gesture.Text)
			if err != nil {
				return err
			}
			return key.press(ctx, tab)
		case "text":
			_, err := call(ctx, tab.peer, input.InsertText, input.InsertTextParams{Text: gesture.Text})
			return err
		case "option":
			return s.chooseOption(ctx, tab, gesture.Option)
		case "file_part":
			return s.receiveFilePart(ctx, gesture.Part)
		case "files":
			return s.closeChooser(ctx, gesture.Parts)
		}
		return performMouse(ctx, tab, gesture)
	})
}

func performMouse(ctx context.Context, tab *view, gesture Gesture) error {
	event, known := mouseEvents[gesture.Type]
	if !known {
		return fmt.Errorf("%.20q is not a gesture", gesture.Type)
	}
	params := input.DispatchMouseEventParams{Type: event, X: gesture.X, Y: gesture.Y, DeltaX: gesture.DeltaX, DeltaY: gesture.DeltaY}
	if gesture.Clicks > 0 {
		params.Button = input.MouseButtonLeft
		params.ClickCount = gesture.Clicks
	}
	if event == input.DispatchMouseEventTypeMouseWheel {
		params.DeltaX += noDelta
		params.DeltaY += noDelta
	}
	_, err := call(ctx, tab.peer, input.DispatchMouseEvent, params)
	return err
}
