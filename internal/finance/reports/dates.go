package reports

import (
	"regexp"
	"strings"
	"time"

	"github.com/toolbooth/toolbooth/internal/api/fault"
)

// ParseSpan reads the from and to of a request. Either may be empty.
func ParseSpan(from, to string) (span Span, err error) {
	if span.From, err = parseDate("from", from); err != nil {
		return span, err
	}
	if span.To, err = parseDate("to", to); err != nil {
		return span, err
	}
	if !span.To.IsZero() && !span.From.Before(span.To) {
		return span, fault.Invalid("to (%s) must be later than from (%s), because to is exclusive. "+
			"December 2026 is from=2026-12 and to=2027-01.", to, from)
	}
	return span, nil
}

// ParseMonth reads a month, or its first day. Empty is the month of now.
func ParseMonth(text string, now time.Time) (Span, error) {
	start, err := parseDate("month", text)
	if err != nil {
		return Span{}, err
	}
	if start.IsZero() {
		return MonthOf(now), nil
	}
	if !start.Equal(MonthOf(start).From) {
		return Span{}, fault.Invalid("month %q is not the start of a month in UTC. "+
			"Write the month alone, such as %s.", text, start.Format(monthLayout))
	}
	return MonthOf(start), nil
}

var (
	dayAndMonthFirst = regexp.MustCompile(`^\d{1,2}[-/. ]\d{1,2}([-/. ]\d{2,4})?$`)
	timeWithoutZone  = regexp.MustCompile(`^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:[\d.]+)?$`)
	// In a URL, the plus of an offset arrives as a space unless it was escaped.
	lostPlus = regexp.MustCompile(`(:\d\d(\.\d+)?) (\d\d:\d\d)$`)
)

func parseDate(name, text string) (time.Time, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return time.Time{}, nil
	}
	// RFC 3339 allows lower case, and a space for the T.
	normal := strings.Replace(lostPlus.ReplaceAllString(strings.ToUpper(text), "$1+$3"), " ", "T", 1)
	for _, layout := range []string{"2006-1", "2006-1-2", time.RFC3339} {
		if moment, err := time.Parse(layout, normal); err == nil && moment.Year() >= 1970 {
			return moment.UTC(), nil
		}
	}
	switch {
	case dayAndMonthFirst.MatchString(text):
		return time.Time{}, fault.Invalid("%s %q is ambiguous: countries put the day and the month in different orders. "+
			"Write the full year first, such as 2026-12-01.", name, text)
	case timeWithoutZone.MatchString(text):
		return time.Time{}, fault.Invalid("%s %q is ambiguous: it has no time zone. "+
			"Write it as 2026-12-01T09:30:00Z, or with an offset such as +01:00.", name, text)
	}
	return time.Time{}, fault.Invalid("%s %.60q is not a date from 1970 on. Write 2026-12, 2026-12-01 or 2026-12-01T09:30:00Z.", name, text)
}
