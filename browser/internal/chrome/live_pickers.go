package chrome

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
)

//go:embed live_pickers.js
var pickerScript string

const (
	maxDropdownOptions = 2000
	// maxFileParts comes to 50 MiB in the live view's parts of 32 KiB.
	maxFileParts = 1600
	// pickerWait keeps a busy page from stalling the picture.
	pickerWait = time.Second
)

// Pickers are the windows that Chromium opens outside the page. No picture has them, so a live view draws its own.
type Pickers struct {
	Dropdown []DropdownOption `json:"dropdown,omitempty"`
	Chooser  *FileChooser     `json:"chooser,omitempty"`
}

// DropdownOption is one of an open <select>'s.
type DropdownOption struct {
	Index    int    `json:"index"`
	Label    string `json:"label"`
	Selected bool   `json:"selected"`
	Disabled bool   `json:"disabled"`
}

// FileChooser is a file input that waits for a person's files.
type FileChooser struct {
	Multiple bool   `json:"multiple"`
	Accept   string `json:"accept"`
	// Parts counts the FileParts that have arrived, by which the sender paces itself.
	Parts int `json:"parts"`
}

// FilePart is a piece of a person's file. The pieces gather in the browser, so that the server stores none.
type FilePart struct {
	File
	// Number counts from zero through all the chosen files, and FileNumber says which of them this belongs to.
	Number     int `json:"number"`
	FileNumber int `json:"file"`
}

// Pickers returns those that are open, unless the page is too busy to say.
func (s *Session) Pickers(ctx context.Context) (open Pickers, known bool) {
	ctx, cancel := context.WithTimeout(ctx, pickerWait)
	defer cancel()
	_ = s.onTab(ctx, func(ctx context.Context, tab *view) error {
		if input, err := s.fileInput(ctx); err == nil {
			open.Chooser, _ = decode[*FileChooser](input.pick(ctx, "chooser"))
		} else if focused, err := s.focusedIn(ctx, tab); err == nil {
			open.Dropdown, _ = decode[[]DropdownOption](focused.pick(ctx, "dropdown", maxDropdownOptions))
		}
		return nil
	})
	return open, ctx.Err() == nil
}

func (s *Session) chooseOption(ctx context.Context, tab *view, index int) error {
	list, err := s.focusedIn(ctx, tab)
	if err == nil {
		_, err = list.pick(ctx, "choose", index)
	}
	return err
}

func (s *Session) receiveFilePart(ctx context.Context, part FilePart) error {
	if part.Number >= maxFileParts {
		return fmt.Errorf("files have at most %d parts", maxFileParts)
	}
	input, err := s.fileInput(ctx)
	if err == nil {
		_, err = input.pick(ctx, "receive", part)
	}
	return err
}

// closeChooser gives the page the files if that many parts have arrived, and otherwise cancels.
func (s *Session) closeChooser(ctx context.Context, parts int) error {
	input, err := s.fileInput(ctx)
	s.ForgetChooser()
	if err == nil {
		_, err = input.pick(ctx, "attach", parts)
	}
	return err
}

// ForgetChooser keeps a file chooser that was opened earlier from being offered to a person.
func (s *Session) ForgetChooser() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.chooser = nil
}

func (s *Session) fileInput(ctx context.Context) (handle, error) {
	opened := locked(s, func() *node { return s.chooser })
	if opened == nil {
		return handle{}, errors.New("no file chooser is open")
	}
	return s.hold(ctx, *opened)
}

// focusedIn looks through the frames that the tab has now: a person has left the last observation behind.
func (s *Session) focusedIn(ctx context.Context, tab *view) (handle, error) {
	for _, v := range locked(s, tab.withFrames) {
		tree, err := call(ctx, v.peer, page.GetFrameTree, cdp.Empty{})
		if err != nil {
			continue
		}
		for frames := []*page.FrameTree{tree.FrameTree}; len(frames) > 0; frames = append(frames[1:], frames[0].ChildFrames...) {
			frame := frames[0].Frame.ID
			if found, err := v.evaluate(ctx, frame, "focused"); err == nil && found.ObjectID != "" {
				return handle{view: v, frame: frame, object: found.ObjectID}, nil
			}
		}
	}
	return handle{}, errors.New("nothing has the focus")
}

// pick runs a function of live_pickers.js on the element.
func (h handle) pick(ctx context.Context, function string, args ...any) (*runtime.RemoteObject, error) {
	return h.view.run(ctx, runtime.CallFunctionOnParams{FunctionDeclaration: pickerScript, ObjectID: h.object}, function, args)
}
