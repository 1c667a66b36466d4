package manifest

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/api/usd"
)

const maxProblemsShown = 20

// place is the JSON pointer of a value in the file.
type place string

func (at place) in(step any) place {
	return place(jsontext.Pointer(at).AppendToken(fmt.Sprint(step)))
}

// field is the last step that is not a position in a list.
func (at place) field() (name string) {
	for step := range jsontext.Pointer(at).Tokens() {
		if strings.Trim(step, "0123456789") != "" {
			name = step
		}
	}
	return name
}

// remark is a problem or a warning about a line of the file.
type remark struct {
	line int
	text string
}

func (p *Plan) remark(at place, format string, args ...any) remark {
	text := fmt.Sprintf(format, args...)
	if field := at.field(); field != "" {
		text = fmt.Sprintf("%.60s: %s", field, text)
	}
	return remark{p.document.Line(string(at)), text}
}

func (p *Plan) refuse(at place, format string, args ...any) {
	p.problems = append(p.problems, p.remark(at, format, args...))
}

func (p *Plan) refuseIf(at place, err error) {
	if err != nil {
		p.refuse(at, "%s", fault.From(err).Message)
	}
}

func (p *Plan) warn(at place, format string, args ...any) {
	p.warnings = append(p.warnings, p.remark(at, format, args...))
}

// format gives remarks as a compiler would, in the file's order.
func (p *Plan) format(remarks []remark) []string {
	slices.SortStableFunc(remarks, func(a, b remark) int { return a.line - b.line })
	lines := []string{}
	for _, r := range remarks {
		lines = append(lines, fmt.Sprintf("%s:%d: %s", p.Path, r.line, r.text))
	}
	return slices.Compact(lines)
}

func (p *Plan) refusal() error {
	lines := p.format(p.problems)
	if len(lines) == 0 {
		return nil
	}
	if more := len(lines) - maxProblemsShown; more > 0 {
		lines = append(lines[:maxProblemsShown], fmt.Sprintf("and %d more", more))
	}
	return fmt.Errorf("nothing was changed. Correct this, and apply again:\n%s", strings.Join(lines, "\n"))
}

// tidyText trims text, and bounds it in characters.
func (p *Plan) tidyText(at place, text *string, least, most int) {
	*text = strings.TrimSpace(*text)
	switch length := utf8.RuneCountInString(*text); {
	case length < least:
		p.refuse(at, "This entry needs one.")
	case length > most:
		p.refuse(at, "It is longer than %d characters. Shorten it.", most)
	case strings.ContainsRune(*text, 0):
		p.refuse(at, "It has a NUL character. Remove that.")
	}
}

// tidySlug is for a name that goes in a URL.
func (p *Plan) tidySlug(at place, name *string) {
	if *name = strings.TrimSpace(*name); !ids.IsName(*name) {
		p.refuse(at, "Give 1 to 40 letters, digits, dashes or underscores, such as support.")
	}
}

// checkChoice lets the value be left out.
func checkChoice[Word ~string](p *Plan, at place, value Word, choices ...Word) {
	if value != "" && !slices.Contains(choices, value) {
		p.refuse(at, "%.60q is none of %s.", value, strings.ReplaceAll(strings.Trim(fmt.Sprint(choices), "[]"), " ", ", "))
	}
}

func (p *Plan) checkRange(at place, number *int, least, most int) {
	if number != nil && (*number < least || *number > most) {
		p.refuse(at, "Give a number from %d to %d.", least, most)
	}
}

func (p *Plan) checkAmount(at place, amount *usd.Amount) {
	if amount != nil && amount.Sign() < 0 {
		p.refuse(at, "It cannot be negative. Give zero or more.")
	}
}
