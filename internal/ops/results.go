package ops

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"iter"
	"slices"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/ops/results"
	"github.com/toolbooth/toolbooth/internal/rawjson"
	"github.com/toolbooth/toolbooth/internal/rawjson/jq"
	"github.com/toolbooth/toolbooth/runs"
)

// Shaping cuts results down on the server.
type Shaping struct {
	Fields []string `json:"fields,omitempty" op:"view" maxItems:"100" doc:"Keys to keep in each result."`
	JQ     string   `json:"jq,omitempty" op:"view" doc:"A jq filter over the array of results, such as map(select(.stars > 4)) or length."`
}

// Check refuses a filter that cannot run, before anything is paid for.
func (s Shaping) Check(ctx context.Context) error {
	if s.JQ == "" {
		return nil
	}
	return jq.CheckFilter(ctx, s.JQ)
}

// window is the part of a run's results that an answer shows. A limit of zero is all.
type window struct {
	Shaping
	offset, limit int
	// afterStart marks the answer of the call that started the run, which is not safe to repeat.
	afterStart bool
}

// RunPage is a run with some of its results. On the server they stream: read them with Each.
type RunPage struct {
	Run
	Input        Object            `json:"input,omitempty" doc:"What the tool was asked, without secrets and cut to 16 KiB. Not in the answer that starts the run."`
	Expired      bool              `json:"results_expired,omitempty" doc:"The results were deleted, after 7 days by default."`
	ResultsError *fault.Error      `json:"results_error,omitempty" doc:"Why items stops early. Read on from next_offset, free."`
	Items        []json.RawMessage `json:"items"`
	NextOffset   *int              `json:"next_offset" doc:"The offset that continues, or null after the last item."`
	// TextOffset is the character at which prose takes up a long result. JSON always holds all of it.
	TextOffset int `json:"-"`

	// ctx is the request's, since the results are read while the answer is written.
	ctx    context.Context
	window window
	// total counts the items at every offset: the results, or what jq made of them.
	total  int
	source results.Stream
	style  ResultStyle
}

// IsWhole reports a page that neither fields, jq nor an offset has cut down.
func (p *RunPage) IsWhole() bool {
	return p.window.JQ == "" && len(p.window.Fields) == 0 && p.window.offset == 0
}

// AwaitPage is AwaitNew with all of the run's results.
func (t *Table) AwaitPage(ctx context.Context, call *Call, asked Waiting, run *runs.Run) (*RunPage, error) {
	return t.AwaitShaped(ctx, call, asked, Shaping{}, 0, run)
}

// AwaitShaped is AwaitPage with the results shaped, and cut to a limit unless that is zero.
func (t *Table) AwaitShaped(ctx context.Context, call *Call, asked Waiting, shaping Shaping, limit int, run *runs.Run) (*RunPage, error) {
	return t.page(ctx, t.AwaitNew(ctx, call, asked, run), window{Shaping: shaping, limit: limit, afterStart: true})
}

func (t *Table) page(ctx context.Context, run *runs.Run, shown window) (*RunPage, error) {
	withCalls, err := t.showWithCalls(ctx, run)
	if err != nil && (!shown.afterStart || !isPassing(err)) {
		return nil, namingRun(withCalls.ID, err)
	}
	page := &RunPage{
		Run:     withCalls,
		Expired: run.ResultsExpired(),
		ctx:     ctx,
		window:  shown,
		source:  func(func(json.RawMessage, error) bool) {},
		style:   t.styleOf(run.Tool),
	}
	switch {
	case page.Expired || !run.Ended() || run.Results == 0 && run.Error != nil:
	case shown.JQ == "":
		page.total = run.Results
		page.source = t.Runs.Results(ctx, run, shown.offset)
	default:
		outputs, err := jq.Filter(ctx, shown.JQ, t.Runs.Results(ctx, run, 0))
		if err == nil {
			page.showOutputs(outputs)
			break
		}
		if !page.answersDespite(err) {
			return nil, namingRun(page.ID, err)
		}
		page.total = run.Results
		page.source = func(yield func(json.RawMessage, error) bool) { yield(nil, err) }
	}
	return page, nil
}

// showOutputs takes a lone array for the items themselves, so that map(f) and .[] | f page alike.
func (p *RunPage) showOutputs(outputs []json.RawMessage) {
	items := slices.Values(outputs)
	if len(outputs) == 1 && rawjson.IsArray(outputs[0]) {
		items = rawjson.EachElement(outputs[0])
	}
	for range items {
		p.total++
	}
	p.source = skip(items, p.window.offset)
}

func skip(items iter.Seq[json.RawMessage], count int) results.Stream {
	return func(yield func(json.RawMessage, error) bool) {
		index := 0
		for item := range items {
			if index >= count && !yield(item, nil) {
				return
			}
			index++
		}
	}
}

// Rewrite shows each result as view gives it. What is stored stays as it is.
func (p *RunPage) Rewrite(view func(stored json.RawMessage) (json.RawMessage, error)) {
	source := p.source
	p.source = func(yield func(json.RawMessage, error) bool) {
		for item, err := range source {
			if err == nil {
				item, err = view(item)
			}
			if !yield(item, err) || err != nil {
				return
			}
		}
	}
}

// answersDespite reports whether to answer with the run and without the rest of its results.
// Clients repeat a call that got a 429 or a 5xx, and would pay for a second run.
func (p *RunPage) answersDespite(err error) bool { return p.window.afterStart && isPassing(err) }

// Each yields the page's items. An error names the run.
func (p *RunPage) Each(yield func(json.RawMessage, error) bool) {
	count := 0
	for item, err := range results.KeepFields(p.ctx, p.source, p.window.Fields) {
		count++
		if !yield(item, namingRun(p.ID, err)) || err != nil || count == p.window.limit {
			return
		}
	}
}

func (p *RunPage) render(w io.Writer, itemBytes int) error {
	empty, err := rawjson.Marshal(p)
	if err != nil {
		return namingRun(p.ID, err)
	}
	// Nothing is written before the first item is read, so that an error can still be the answer.
	pending := append(bytes.TrimSuffix(empty, []byte(`null,"next_offset":null}`)), '[')
	next := p.window.offset
	written := 0
	var failure error
	for item, err := range p.Each {
		if err != nil {
			failure = err
			break
		}
		if next > p.window.offset {
			if itemBytes > 0 && written+len(item) > itemBytes {
				break
			}
			pending = append(pending, ',')
		}
		if err := writeAll(w, pending, item); err != nil {
			return namingRun(p.ID, err)
		}
		pending = pending[:0]
		written += len(item)
		next++
	}
	if failure != nil && !p.answersDespite(failure) {
		return failure
	}
	ending, err := p.ending(next, failure)
	if err == nil {
		err = writeAll(w, pending, []byte("],"), ending)
	}
	return namingRun(p.ID, err)
}

// ending is the members that follow the items, and the closing brace.
func (p *RunPage) ending(next int, failure error) ([]byte, error) {
	var last struct {
		NextOffset   *int         `json:"next_offset"`
		ResultsError *fault.Error `json:"results_error,omitempty"`
	}
	if next < p.total || failure != nil {
		last.NextOffset = &next
	}
	if failure != nil {
		last.ResultsError = p.logged(failure)
	}
	encoded, err := rawjson.Marshal(last)
	return bytes.TrimPrefix(encoded, []byte("{")), err
}

func writeAll(w io.Writer, parts ...[]byte) error {
	for _, part := range parts {
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	return nil
}
