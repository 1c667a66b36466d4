package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/network/httpx"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/rawjson"
)

// ShapeFlags cut results down on the server.
type ShapeFlags struct {
	Fields []string `json:"fields,omitempty" help:"Keys to keep in each result."`
	JQ     string   `json:"jq,omitempty" name:"jq" help:"A jq filter over the array of results."`
}

func runPath(id string) string { return "/v1/tools/runs/" + url.PathEscape(id) }

func (f ShapeFlags) query(wait int) url.Values {
	return url.Values{"fields": f.Fields, "jq": {f.JQ}, "wait": {fmt.Sprint(wait)}}
}

type runCommand struct {
	Client     `json:"-"`
	Tool       string            `arg:"" json:"-" help:"A catalog id."`
	Input      string            `arg:"" json:"-" default:"{}" help:"JSON, @FILE, or - for standard input."`
	MaxResults int               `json:"max_results,omitempty" help:"Caps the results, and so the cost."`
	MaxCost    *usd.Amount       `json:"max_cost_usd,omitempty" placeholder:"USD" help:"Refuse the run if it could cost more."`
	Label      map[string]string `json:"labels,omitempty" help:"For spend reports."`
	CommandID  string            `json:"command_id,omitempty" help:"With the same id, a repeat gives the same run and charges nothing more."`
	ShapeFlags
}

func (c *runCommand) Run(ctx context.Context) error {
	input, err := readInput(c.Input)
	if err != nil {
		return err
	}
	raw, err := fetch[json.RawMessage](ctx, &c.Client, "POST "+toolPath(c.Tool)+"/run?wait=5", struct {
		*runCommand
		Input json.RawMessage `json:"input"`
	}{c, input})
	// The server ends every run by its deadline, which bounds this loop.
	for told := false; err == nil; told = true {
		var run ops.Run
		if err = json.Unmarshal(raw, &run); err != nil || !run.Pending() {
			break
		}
		if !told {
			fmt.Fprintf(os.Stderr, "Waiting for %s, which goes on if you stop. %s\n", run.ID, run.ApprovalURL)
		}
		raw, err = fetch[json.RawMessage](ctx, &c.Client, "GET "+runPath(run.ID)+"?"+c.query(50).Encode(), nil)
	}
	if err != nil {
		return err
	}
	page, err := present(&c.Client, raw, showResults)
	if err == nil && page.Error != nil {
		return page.Error
	}
	return err
}

func readInput(argument string) (json.RawMessage, error) {
	var source io.Reader = strings.NewReader(argument)
	if name, isFile := strings.CutPrefix(argument, "@"); isFile {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		source = file
	} else if argument == "-" {
		source = os.Stdin
	}
	input, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), httpx.MaxBodyWithFiles+1))
	if err == nil && len(input) > httpx.MaxBodyWithFiles {
		err = httpx.TooLarge(httpx.MaxBodyWithFiles)
	}
	if err != nil {
		return nil, err
	}
	return input, rawjson.CheckRequest(input)
}

// showResults keeps standard output for the results, one a line, so that they can be piped.
func showResults(page ops.RunPage) {
	for _, item := range page.Items {
		fmt.Println(string(item))
	}
	fmt.Fprintln(os.Stderr, plain(page.Summary()))
	if page.More {
		fmt.Fprintln(os.Stderr, page.MoreNotice())
	}
}

func showRuns(runs []ops.Run) {
	printTable(runs, "ID TOOL STATUS RESULTS CHARGE CREATED", func(r ops.Run) []any {
		results := fmt.Sprint(r.Results)
		if r.More {
			results += " (more exist)"
		}
		return []any{r.ID, r.Tool, r.Status, results, r.Charge, r.CreatedAt}
	})
}

type runsCommand struct {
	Client
	List   runsList   `cmd:"" default:"withargs" help:"List runs, newest first."`
	Get    runsGet    `cmd:"" help:"Print a run's results."`
	Cancel runsCancel `cmd:"" help:"Stop a run."`
}

type runsList struct {
	Key    string    `help:"Only this key's, by its id."`
	Tool   string    `help:"Only this tool's."`
	Status string    `help:"Only those with this status."`
	From   time.Time `placeholder:"DAY" format:"2006-01-02" help:"Only those from this day on, in UTC, such as 2026-12-01."`
	To     time.Time `placeholder:"DAY" format:"2006-01-02" help:"Only those before this day."`
	Limit  int       `default:"50" help:"The most to list, without --format."`
	Format string    `enum:",csv,jsonl" default:"" help:"Stream every match as csv or jsonl, with its input."`
}

func (c *runsList) Run(ctx context.Context, parent *runsCommand) error {
	query := url.Values{"key_id": {c.Key}, "tool": {c.Tool}, "status": {c.Status}}
	for name, day := range map[string]time.Time{"from": c.From, "to": c.To} {
		if !day.IsZero() {
			query.Set(name, day.Format(time.RFC3339))
		}
	}
	if c.Format == "" {
		return list(ctx, &parent.Client, "/v1/tools/runs", query, c.Limit, showRuns)
	}
	return copyExport(ctx, &parent.Client, "/v1/tools/runs", query, c.Format)
}

type runsGet struct {
	ID     string `arg:""`
	Wait   int    `help:"Seconds to wait for it to end."`
	Format string `enum:",csv,jsonl" default:"" help:"Stream the results as csv or jsonl, however many there are."`
	ShapeFlags
}

func (c *runsGet) Run(ctx context.Context, parent *runsCommand) error {
	return printReport(ctx, &parent.Client, runPath(c.ID), c.query(c.Wait), c.Format, func(page ops.RunPage) {
		showResults(page)
		if page.Input != nil {
			fmt.Fprintln(os.Stderr, "Input:", plain(string(page.Input)))
		}
	})
}

type runsCancel struct {
	ID string `arg:""`
}

func (c *runsCancel) Run(ctx context.Context, parent *runsCommand) error {
	return call(ctx, &parent.Client, "POST "+runPath(c.ID)+"/cancel", nil, func(run ops.Run) { showRuns([]ops.Run{run}) })
}
