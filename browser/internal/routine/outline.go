package routine

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbooth/toolbooth/browser/internal/chrome"
)

// Outline is a routine in words, with {name} for each input.
type Outline struct {
	Goal, StartURL string
	Steps          [][]string
	// Notes say what it cannot do without a model.
	Notes []string
}

// Outline never shows what was typed into a password field.
func (r Routine) Outline() Outline {
	names := Values{}
	for name := range r.Inputs {
		names[name] = "{" + name + "}"
	}
	braces := strings.NewReplacer(url.QueryEscape("{"), "{", url.QueryEscape("}"), "}")
	bound := r.bind(names)
	outline := Outline{Goal: bound.Goal, StartURL: braces.Replace(bound.StartURL), Steps: make([][]string, len(r.Steps))}
	for at, step := range bound.Steps {
		outline.Steps[at] = []string{}
		for _, move := range step {
			if move.typesPassword() && !slices.Contains(slices.Collect(maps.Values(names)), move.Action.Text) {
				outline.Goal = strings.ReplaceAll(outline.Goal, move.Action.Text, "(a password)")
				move.Action.Text = "(a password)"
			}
			move.Action.URL = braces.Replace(move.Action.URL)
			outline.Steps[at] = append(outline.Steps[at], move.String())
			if move.On != nil && move.On.Target.Indistinct || move.To != nil && move.To.Target.Indistinct {
				outline.Notes = append(outline.Notes,
					fmt.Sprintf("Step %d needs use_model: nothing on the page tells its element from others like it.", at+1))
			}
		}
	}
	if r.Unread != nil {
		outline.Notes = append(outline.Notes, UnreadNote(r.Unread))
	}
	return outline
}

// UnreadNote explains values that only a model can give.
func UnreadNote(names []string) string {
	return fmt.Sprintf("Only use_model gives %.500s: the recorded run's pages did not show it as one text or list that can be found again.",
		strings.Join(names, ", "))
}

// String puts the move into words.
func (m Move) String() string {
	// Describe quotes an element's name, so each target goes in as a mark that no text holds.
	const on, to = "\x00on", "\x00to"
	a := m.Action
	var element chrome.Element
	if m.On != nil {
		element.Label = on
		a.Ref, a.X, a.Y = cmp.Or(a.Ref, 1), nil, nil
	}
	if m.To != nil {
		element.Onto = to
		a.ToRef, a.ToX, a.ToY = cmp.Or(a.ToRef, 1), nil, nil
	}
	words := a.DescribeOn(element, func(text string) string {
		switch {
		case text == on && m.On != nil:
			return m.On.String()
		case text == to && m.To != nil:
			return m.To.String()
		}
		return strconv.Quote(text)
	})
	return strings.Replace(words, `the dialog ""`, "the dialog", 1)
}

// String names the element.
func (s *Spot) String() string {
	if s.At != nil {
		return "a point in " + s.Target.String()
	}
	return s.Target.String()
}
