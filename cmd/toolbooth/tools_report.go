package main

import (
	"strings"

	"github.com/toolbooth/toolbooth/internal/ops"
)

// fileReport is what became of one tool that was checked or imported.
type fileReport struct {
	Name    string `json:"name"`
	Outcome string `json:"outcome"`
	Detail  string `json:"detail"`
}

const (
	outcomeOK      = "ok"
	outcomeWarning = "warning"
	outcomeSkipped = "skipped"
	outcomeFailed  = "failed"
)

// warnedOf adds what is wrong with a file but would not stop a server.
func (r fileReport) warnedOf(warnings []string) fileReport {
	if len(warnings) > 0 && r.Outcome == outcomeOK {
		r.Outcome = outcomeWarning
	}
	r.Detail = strings.TrimSpace(strings.Join(append(warnings, r.Detail), " "))
	return r
}

func printReports(c *Client, reports []fileReport) error {
	return printAs(c, ops.List[fileReport]{Data: reports}, func(all ops.List[fileReport]) {
		printTable(all.Data, "NAME OUTCOME DETAIL", func(r fileReport) []any { return []any{r.Name, r.Outcome, r.Detail} })
	})
}
