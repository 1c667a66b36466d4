package routine

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/toolbooth/toolbooth/browser/internal/action"
)

// Values are a routine's inputs, by name.
type Values map[string]string

// variable is an input with its recorded value and its new one.
type variable struct {
	was, is string
	// short is true of a typed value such as 2, which pages are full of by chance.
	short bool
}

// substitution puts new values in the place of recorded ones.
type substitution struct {
	variables []variable
	pattern   *regexp.Regexp
}

func newSubstitution(recorded, given Values, typed []string) *substitution {
	s := &substitution{}
	for _, name := range slices.Sorted(maps.Keys(recorded)) {
		was := strings.TrimSpace(recorded[name])
		isTyped := slices.ContainsFunc(typed, func(text string) bool { return sameText(text, was) })
		s.variables = append(s.variables, variable{was: was, is: given[name], short: isTyped && isShort(was)})
	}
	slices.SortStableFunc(s.variables, func(a, b variable) int { return cmp.Compare(len(b.was), len(a.was)) })
	values := make([]string, len(s.variables))
	for i, each := range s.variables {
		values[i] = "(" + regexp.QuoteMeta(each.was) + ")"
	}
	if len(values) > 0 {
		s.pattern = regexp.MustCompile("(?i)" + strings.Join(values, "|"))
	}
	return s
}

func sameText(a, b string) bool { return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b)) }

func isShort(value string) bool {
	length := utf8.RuneCountInString(value)
	return length < 3 || length < 4 && !hasLetter(value)
}

// whole returns the new value if all of the text is a recorded one.
func (s *substitution) whole(text string) (string, bool) {
	at := slices.IndexFunc(s.variables, func(each variable) bool { return sameText(each.was, text) })
	if at < 0 {
		return text, false
	}
	return s.variables[at].is, true
}

// words replaces the values that stand in the text as words. end is where the last of them ends in the result, or -1.
func (s *substitution) words(text string, alsoShort bool) (result string, end int) {
	if s.pattern == nil {
		return text, -1
	}
	var replaced strings.Builder
	done := 0
	end = -1
	for _, match := range s.pattern.FindAllStringSubmatchIndex(text, -1) {
		found := s.variables[slices.IndexFunc(match[2:], func(at int) bool { return at >= 0 })/2]
		if found.short && !alsoShort || !standsAlone(text, match[0], match[1]) {
			continue
		}
		replaced.WriteString(text[done:match[0]] + found.is)
		done = match[1]
		end = replaced.Len()
	}
	return replaced.String() + text[done:], end
}

func standsAlone(text string, start, end int) bool {
	return !splitsWord(text, start) && !splitsWord(text, end)
}

func splitsWord(text string, at int) bool {
	// Chinese, Japanese and Thai put no spaces between words.
	inWord := func(r rune) bool {
		return unicode.IsDigit(r) || unicode.IsLetter(r) && !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
	}
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	return inWord(before) && inWord(after)
}

// typed is a text that goes into a field.
func (s *substitution) typed(text string) string {
	if value, isInput := s.whole(text); isInput {
		return value
	}
	text, _ = s.words(text, false)
	return text
}

// address replaces whole segments of the path and whole values of the query. The site never varies.
func (s *substitution) address(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return address
	}
	segments := strings.Split(parsed.EscapedPath(), "/")
	for i, segment := range segments {
		plain, _ := url.PathUnescape(segment)
		if value, isInput := s.whole(plain); isInput {
			segments[i] = url.PathEscape(value)
		}
	}
	parsed.RawPath = strings.Join(segments, "/")
	parsed.Path, _ = url.PathUnescape(parsed.RawPath)
	pairs := strings.Split(parsed.RawQuery, "&")
	for i, pair := range pairs {
		name, escaped, _ := strings.Cut(pair, "=")
		plain, _ := url.QueryUnescape(escaped)
		if value, isInput := s.whole(plain); isInput {
			pairs[i] = name + "=" + url.QueryEscape(value)
		}
	}
	parsed.RawQuery = strings.Join(pairs, "&")
	return parsed.String()
}

// phrase lets what follows an input differ from the next separator on, since that describes the thing that was chosen.
func (s *substitution) phrase(p Phrase, alsoShort bool) Phrase {
	text, end := s.words(p.Text, alsoShort)
	if end < 0 {
		return p
	}
	p.varies = true
	if rest := separator.FindStringIndex(text[end:]); rest != nil && p.Leeway != exactly {
		text = text[:end+rest[1]]
		p.open = true
	}
	// The input's own digits must not be passed over.
	if p.Leeway == anyNumbers && hasDigit(text[:end]) && sameText(text[:end], text) {
		p.Leeway = anyAmounts
	}
	p.Text = strings.Join(strings.FieldsFunc(text, unicode.IsSpace), " ")
	if p.open && strings.HasSuffix(text, " ") {
		p.Text += " "
	}
	return p
}

func (s *substitution) clues(recorded []Clue, alsoShort bool) (clues []Clue) {
	for _, clue := range recorded {
		clue.Phrase = s.phrase(clue.Phrase, alsoShort)
		clues = append(clues, clue)
	}
	return clues
}

func (s *substitution) move(m Move) Move {
	a := &m.Action
	isField := a.Type == action.Type || a.Type == action.Select
	if a.URL != "" {
		a.URL = s.address(a.URL)
	}
	if isField || a.Type == action.Dialog || a.Type == action.SelectText {
		a.Text = s.typed(a.Text)
	}
	a.Options = slices.Clone(a.Options)
	for at, option := range a.Options {
		a.Options[at] = s.typed(option)
	}
	for _, spot := range []**Spot{&m.On, &m.To} {
		if *spot != nil {
			*spot = &Spot{Target: s.target((*spot).Target, isField), At: (*spot).At}
		}
	}
	return m
}

// target is the recorded one as the new values make it. A short value in the name of a field is taken for chance.
func (s *substitution) target(recorded *Target, isField bool) *Target {
	t := *recorded
	t.Name = s.phrase(t.Name, !isField)
	if t.Lead != nil {
		t.Lead = new(s.phrase(*t.Lead, false))
	}
	t.Landmark, _ = s.words(t.Landmark, false)
	if t.Heading != nil {
		t.Heading = &s.clues([]Clue{*t.Heading}, t.Heading.Leeway == exactly)[0]
	}
	t.Keys = s.clues(t.Keys, true)
	t.Neighbours = s.clues(t.Neighbours, false)
	named := keep(s.clues(t.Item, false), func(clue Clue) bool { return clue.varies })
	switch {
	case t.Name.varies:
		t.Neighbours = nil
		if t.Sole {
			t.Keys = keep(t.Keys, func(key Clue) bool { return key.varies })
		}
	case named != nil:
		t.chooseItem(keep(named, func(clue Clue) bool { return clue.Up == named[0].Up || clue.Unique }))
	case t.Sole && t.Heading != nil && t.Heading.varies:
		// The page is about the input, and so are the texts around the target.
		t.Neighbours = nil
		t.byHeading = true
	default:
		// A row that alone showed a short value may have been chosen for it, so it must show the new one too.
		for _, clue := range t.Item {
			if value, isInput := s.whole(clue.Text); isInput && clue.Unique && !t.Sole {
				clue.Text = value
				t.Keys = append(t.Keys, clue)
			}
		}
	}
	return &t
}

// chooseItem makes the target that of whichever row or card names the inputs. The rest of the recorded row says nothing of that one.
func (t *Target) chooseItem(named []Clue) {
	t.Neighbours = nil
	if t.Heading != nil && !t.Heading.varies && t.Heading.Up.Levels <= named[0].Up.Levels && t.Keys == nil && named[0].Around != "body" {
		t.Heading = nil
	}
	suffice := len(named) > 1 || named[0].Unique
	t.Keys = append(named, keep(t.Keys, func(key Clue) bool { return !key.varies && (!suffice || key.Precedes) })...)
}
