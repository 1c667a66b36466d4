// Package routine turns what a browser run did into steps that can be taken again with other inputs.
// It finds elements and data on a page by their role, name and surroundings, and knows nothing of browsers or models.
package routine

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/toolbooth/toolbooth/browser/internal/action"
	"github.com/toolbooth/toolbooth/browser/internal/chrome"
	"github.com/toolbooth/toolbooth/internal/api/fault"
)

// Recording is what a run did. Its JSON form is stored. It holds no secret.
type Recording struct {
	Goal         string          `json:"goal"`
	StartURL     string          `json:"start_url"`
	OutputSchema json.RawMessage `json:"output_schema,omitempty"`
	Secrets      []string        `json:"secrets,omitempty"`
	Profile      string          `json:"profile,omitempty"`
	SaveProfile  string          `json:"save_profile,omitempty"`
	Approve      action.Level    `json:"approve"`
	Human        bool            `json:"human"`

	// Steps has at least one, which has no moves if the run only read its start page.
	Steps    [][]Move  `json:"steps"`
	Ending   Ending    `json:"ending"`
	Readings []Reading `json:"readings,omitempty"`
	// Unread names the values of the data that only a model can give.
	Unread []string `json:"unread,omitempty"`
	// Flaw says why the run cannot be replayed.
	Flaw string `json:"flaw,omitempty"`
}

// Move is an action with the elements that it touched. A drag has two.
type Move struct {
	Action action.Action `json:"action"`
	On     *Spot         `json:"on,omitempty"`
	To     *Spot         `json:"to,omitempty"`
}

// Spot is an element. For an action that gave coordinates, At is the point in it, in shares of its width and height.
type Spot struct {
	Target *Target       `json:"target"`
	At     *chrome.Point `json:"at,omitempty"`
}

// Ending is what the run's last actions brought about, which a replay waits for.
type Ending struct {
	// Changed means that the page's texts last changed from the step with the index Since on, and Texts are those that it gained.
	Changed   bool     `json:"changed,omitempty"`
	Texts     []Phrase `json:"texts,omitempty"`
	Since     int      `json:"since"`
	Downloads int      `json:"downloads,omitempty"`
}

// Shows reports whether the page has changed from the earlier one, and gained at least half of the ending's texts.
func (p *Page) Shows(ending Ending, earlier *Page) bool {
	fresh := p.newTexts(earlier)
	found := keep(ending.Texts, func(text Phrase) bool {
		matches := text.matcher()
		return slices.ContainsFunc(fresh, func(i int) bool { return matches(p.nodes[i].Text) })
	})
	return !ending.Changed || p.differs(earlier) && 2*len(found) >= len(ending.Texts)
}

// Routine is a recording with names for those of its values that may vary.
type Routine struct {
	Recording
	Inputs Values `json:"inputs"`
}

// Bounds on the inputs that a routine is saved with.
const (
	maxInputs     = 20
	maxValueBytes = 2000
)

var inputName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,39}$`)

// New checks that each input names a value of its own, which the run used.
func New(recording Recording, inputs Values) (Routine, error) {
	r := Routine{Recording: recording, Inputs: inputs}
	if recording.Flaw != "" {
		return r, fault.New(fault.Conflict, "That run cannot be replayed: %s", recording.Flaw)
	}
	if len(inputs) > maxInputs {
		return r, fault.Invalid("inputs has %d names, and a routine takes at most %d. Name only what varies.", len(inputs), maxInputs)
	}
	names := r.InputNames()
	for at, name := range names {
		twin := slices.IndexFunc(names[:at], func(other string) bool { return sameText(inputs[other], inputs[name]) })
		switch {
		case !inputName.MatchString(name):
			return r, fault.Invalid("inputs has the name %.60q. Use up to 40 letters, digits and underscores, such as boat.", name)
		case strings.TrimSpace(inputs[name]) == "" || len(inputs[name]) > maxValueBytes:
			return r, fault.Invalid("inputs.%s must be the value that the run typed or chose, of 1 to %d bytes.", name, maxValueBytes)
		case twin >= 0:
			return r, fault.Invalid("inputs.%s and inputs.%s have the same value, so their steps cannot be told apart. "+
				"Record a run in which they differ.", names[twin], name)
		}
	}
	outline := r.Outline()
	told := strings.Join(append(slices.Concat(outline.Steps...), outline.StartURL), "\n")
	for _, name := range names {
		if !strings.Contains(told, "{"+name+"}") {
			return r, fault.Invalid("inputs.%s is a value that the run never typed or chose. "+
				"Give it as the run did. The run's steps: %.1500s", name, strings.Join(slices.Concat(outline.Steps...), "; "))
		}
	}
	return r, nil
}

// InputNames are in alphabetical order.
func (r Routine) InputNames() []string { return slices.Sorted(maps.Keys(r.Inputs)) }

// IsPassword reports an input that went into a password field, and is therefore never shown.
func (r Routine) IsPassword(name string) bool {
	return slices.ContainsFunc(r.Passwords(), func(password string) bool { return sameText(password, r.Inputs[name]) })
}

// Passwords are the texts that were typed into password fields, and not taken from the vault.
func (r Recording) Passwords() (passwords []string) {
	for _, move := range keep(r.moves(), Move.typesPassword) {
		passwords = append(passwords, move.Action.Text)
	}
	return passwords
}

func (m Move) typesPassword() bool {
	return m.On != nil && m.On.Target.Role == "password" && m.Action.Text != ""
}

func (r Recording) moves() []Move { return slices.Concat(r.Steps...) }

// typed lists the texts that the run put into fields and lists.
func (r Recording) typed() (texts []string) {
	for _, move := range r.moves() {
		switch move.Action.Type {
		case action.Type, action.Select, action.Dialog:
			texts = append(append(texts, move.Action.Text), move.Action.Options...)
		}
	}
	return keep(texts, func(text string) bool { return strings.TrimSpace(text) != "" })
}

// Files are the names of those that the run uploaded, in the order of their first use.
func (r Recording) Files() (names []string) {
	for _, move := range r.moves() {
		if move.Action.Type == action.Upload && !slices.Contains(names, move.Action.File) {
			names = append(names, move.Action.File)
		}
	}
	return names
}

// With returns the recording as it would have been with these values. It refuses those that an action cannot take.
func (r Routine) With(values Values) (Recording, error) {
	for _, name := range r.InputNames() {
		if value := strings.TrimSpace(values[name]); value == "" {
			return Recording{}, fault.Invalid("%s is missing or blank. Send a value for each of: %s.", name,
				strings.Join(r.InputNames(), ", "))
		}
	}
	bound := r.bind(values)
	addresses := []string{bound.StartURL}
	for number, step := range bound.Steps {
		for _, move := range step {
			if err := action.CheckAll([]action.Action{move.Action}); err != nil {
				return bound, fault.Invalid("With these inputs, step %d cannot be taken (%s). Correct them.", number+1, err)
			}
			addresses = append(addresses, move.Action.URL)
		}
	}
	for name, value := range values {
		if (value == "." || value == "..") && strings.Contains(strings.Join(addresses, " "), "/"+value) {
			return bound, fault.Invalid("%s goes into an address, where %q would lead to another page. Send another value.", name, value)
		}
	}
	return bound, nil
}

func (r Routine) bind(values Values) Recording {
	s := newSubstitution(r.Inputs, values, r.typed())
	bound := r.Recording
	bound.Goal, _ = s.words(r.Goal, true)
	bound.StartURL = s.address(r.StartURL)
	bound.Steps = make([][]Move, len(r.Steps))
	for at, step := range r.Steps {
		for _, move := range step {
			bound.Steps[at] = append(bound.Steps[at], s.move(move))
		}
	}
	bound.Ending.Texts = nil
	for _, text := range r.Ending.Texts {
		bound.Ending.Texts = append(bound.Ending.Texts, s.phrase(text, false))
	}
	bound.Readings = slices.Clone(r.Readings)
	for at, reading := range r.Readings {
		bound.Readings[at].Typed = s.typed(reading.Typed)
		if reading.Target != nil {
			bound.Readings[at].Target = s.target(reading.Target, false)
		}
	}
	return bound
}
