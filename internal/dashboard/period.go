package dashboard

import (
	"cmp"
	"time"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/finance/reports"
)

const monthLayout = "2006-01"

func thisMonth() string { return time.Now().UTC().Format(monthLayout) }

// monthsSince are newest first.
func monthsSince(first time.Time) (months []choice) {
	for month := reports.MonthOf(time.Now()).From; !month.Before(reports.MonthOf(first).From); month = month.AddDate(0, -1, 0) {
		months = append(months, choice{month.Format(monthLayout), month.Format("January 2006")})
	}
	return months
}

func monthName(month string) string {
	start, _ := time.Parse(monthLayout, month)
	return start.Format("January 2006")
}

// period is the month in the query, "all", or "dates" for its from and until.
func (v *Visit) period() string { return cmp.Or(v.query("period"), thisMonth()) }

// periodFields makes a report's fields for its period.
type periodFields struct {
	*form
	Chosen  string
	Choices []choice
}

func (v *Visit) periodFields() periodFields {
	months := monthsSince(reports.MonthOf(time.Now()).From.AddDate(-2, 0, 0))
	return periodFields{
		form:    v.filterForm(),
		Chosen:  v.period(),
		Choices: append(months, options("all", "All time", "dates", "Between two dates")...),
	}
}

// dates turns the chosen period into a report's arguments.
func (v *Visit) dates() ([]string, error) {
	switch period := v.period(); period {
	case "all":
		return nil, nil
	case "dates":
		return v.days()
	default:
		return []string{"month", period}, nil
	}
}

// days are the query's first and last day as from and to. People count the last day in, and operations do not.
func (v *Visit) days() ([]string, error) {
	from := v.query("from")
	to := v.query("until")
	if last, err := time.Parse(time.DateOnly, to); err == nil {
		if first, _ := time.Parse(time.DateOnly, from); first.After(last) {
			return nil, fault.Invalid("The last day is before the first day. Change one of them.")
		}
		to = last.Add(oneDay).Format(time.DateOnly)
	}
	return []string{"from", inUTC(from), "to", inUTC(to)}, nil
}
