// Package reports answers who spent what: spend, margin and statements, as structs, CSV and FOCUS.
package reports

import (
	"time"

	"github.com/toolbooth/toolbooth/billing"
)

const (
	monthLayout = "2006-01"
	oneDay      = 24 * time.Hour
)

// Span is a stretch of time in UTC. To is exclusive, and a zero end is open.
type Span struct{ From, To time.Time }

// MonthOf is the month that has the moment.
func MonthOf(moment time.Time) Span {
	year, month, _ := moment.UTC().Date()
	start := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
	return Span{start, start.AddDate(0, 1, 0)}
}

// PeriodOf is the day, week or month of a limit that has the moment. A total limit has none.
func PeriodOf(period billing.Period, moment time.Time) Span {
	today := moment.UTC().Truncate(oneDay)
	switch period {
	case billing.Daily:
		return Span{today, today.Add(oneDay)}
	case billing.Weekly:
		monday := today.AddDate(0, 0, -(int(today.Weekday())+6)%7)
		return Span{monday, monday.AddDate(0, 0, 7)}
	}
	return MonthOf(moment)
}

// split returns the span's whole days, if it has any, and the parts of days at its ends.
func (s Span) split() (whole *Span, parts []Span) {
	days := Span{s.From.Add(oneDay - 1).Truncate(oneDay), s.To.Truncate(oneDay)}
	if !s.To.IsZero() && !days.From.Before(days.To) {
		return nil, []Span{s}
	}
	if s.From.Before(days.From) {
		parts = append(parts, Span{s.From, days.From})
	}
	if days.To.Before(s.To) {
		parts = append(parts, Span{days.To, s.To})
	}
	return &days, parts
}

// clip is the part of s within the bounds.
func (s Span) clip(bounds Span) Span {
	if bounds.From.After(s.From) {
		s.From = bounds.From
	}
	if !bounds.To.IsZero() && bounds.To.Before(s.To) {
		s.To = bounds.To
	}
	return s
}

// Suffix tells the span in a file's name: "-2026-12" for a month, nothing for all time.
func (s Span) Suffix() (suffix string) {
	if s == MonthOf(s.From) {
		return "-" + s.From.Format(monthLayout)
	}
	if !s.From.IsZero() {
		suffix = "-from-" + s.From.Format(time.DateOnly)
	}
	if !s.To.IsZero() {
		suffix += "-to-" + s.To.Format(time.DateOnly)
	}
	return suffix
}
