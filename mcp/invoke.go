package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/isolation/fair"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/rawjson"
	"github.com/toolbooth/toolbooth/runs"
)

// invoke calls one of our tools.
func (e *ownEndpoint) invoke(x *exchange, called *tool, arguments json.RawMessage) (*result, error) {
	h := handle{Tool: called.op.Tool}
	chosen := e.find(x.message.params.Name)
	if chosen.remote != nil && !e.asJSON {
		h.Style = relayStyle{Named: true, HasSchema: chosen.field("outputSchema") != nil, Unpaged: !e.offers(e.Table.GetRun())}
	}
	if h.Style.Unpaged {
		h.Timeout = chosen.catalogTool.Timeout + ops.CancelWait // Its client is not shown how to wait on.
	}
	var c *conversation
	var attachment any
	if called.op == e.Table.RunTool() && ops.IsRemote(rawjson.Text(rawjson.At(arguments, "tool"))) {
		var err error
		if c, attachment, err = e.converse(x, h.Style.Named); err != nil {
			return nil, err
		}
		defer c.attach(x)()
	}
	if called.op.StartsRun() && (c != nil || x.message.followsTasks()) {
		h.View = called.op.View(arguments)
	}
	return e.perform(x, c, h, func(call ops.Call) (any, error) {
		call.Attachment = attachment
		return e.Table.Invoke(x.ctx, called.op, call, arguments)
	})
}

// showAgain is a presenter.
func (e *ownEndpoint) showAgain(x *exchange, c *conversation, run *runs.Run, h handle) (*result, error) {
	if !ops.IsRemote(run.Tool) {
		c = nil
	}
	return e.perform(x, c, h, func(call ops.Call) (any, error) {
		return e.Table.ShowAgain(x.ctx, e.own.byName[h.Tool].op, call, h.View, run)
	})
}

// perform answers with what the operation gives, unless its run needs the client or becomes a task.
// The conversation is nil but for a server's tool.
func (e *ownEndpoint) perform(x *exchange, c *conversation, h handle, operate func(ops.Call) (any, error)) (*result, error) {
	called := e.own.byName[h.Tool]
	call := ops.Call{Caller: e.caller, Surface: ops.MCP, MCPWait: cmp.Or(e.wait, h.Timeout)}
	mayBeTask := x.message.method == methodCall && x.message.followsTasks() && called.op.StartsRun() && len(h.View) <= maxViewBytes
	var awaited *runs.Run
	if c != nil {
		call.Await = func(ctx context.Context, run *runs.Run, limit time.Duration) *runs.Run {
			if mayBeTask && e.wait == 0 {
				limit = x.waitFor(run, limit, h.Style.Named)
			}
			awaited = c.await(ctx, run, limit)
			return awaited
		}
	} else if mayBeTask {
		call.MCPWait = cmp.Or(e.wait, taskAfter)
	}
	if !h.Style.Named {
		defer x.reportProgress()()
	}
	answer, err := operate(call)
	about, isAboutRun := answer.(ops.AboutRun)
	switch {
	case awaited != nil:
		if interim := e.interim(x, c, awaited, h); interim != nil {
			return interim, nil
		}
		if h.Style.Named {
			e.cancelIfAbandoned(x, awaited)
		}
	case mayBeTask && err == nil && isAboutRun && isWorking(about.TheRun()):
		h.Run = about.TheRun().ID
		return createdTask(x.message, e.seal(h, taskUse), about.TheRun()), nil
	}
	if err != nil {
		return e.failure(err, ""), nil
	}
	return e.present(x, called, answer, h.Style)
}

func (e *ownEndpoint) present(x *exchange, called *tool, answer any, style relayStyle) (*result, error) {
	about, isAboutRun := answer.(ops.AboutRun)
	if isAboutRun && about.TheRun().FailedEmpty() {
		return presentFailure(x.message, about.TheRun(), style)
	}
	rendered, err := e.render(x, called, answer, style)
	if err == nil {
		err = fair.Reserve(x.ctx, int64(len(rendered.members))) // A slow client keeps it in memory.
	}
	switch {
	case err == nil:
		return rendered, nil
	case isAboutRun:
		return e.failure(err, "\n"+about.TheRun().Summary()), nil // The run may have been charged, so name it.
	}
	return e.failure(err, ""), nil
}

func presentFailure(m *message, run ops.Run, style relayStyle) (*result, error) {
	if style.Named {
		return relayFailure(m, run.Error, billOf(run))
	}
	return withBlocksOf(failureResult(run.Error, "\n"+run.Summary()+run.LogProse()), run.Error.Details), nil
}

func (e *ownEndpoint) render(x *exchange, called *tool, answer any, style relayStyle) (*result, error) {
	worded, hasProse := answer.(ops.ProseAnswer)
	if !hasProse || !e.inProse(called) || ops.DownloadOf(answer) != nil {
		var encoded bytes.Buffer
		if err := ops.Render(&encoded, answer, ops.MaxInlineItems); err != nil {
			return nil, err
		}
		if shown, ok := answer.(ops.Illustrated); ok && shown.JPEG() != nil {
			return illustratedResult(encoded.Bytes(), shown.JPEG())
		}
		return textResult(encoded.String(), encoded.Bytes()), nil
	}
	if page, isPage := answer.(*ops.RunPage); isPage && ops.IsRemote(page.Tool) && page.IsWhole() {
		if shown := renderBlocks(x, page, style); shown != nil {
			return billOf(page.Run).addTo(shown), nil
		}
	}
	text, err := worded.Prose()
	prose := textResult(text, nil)
	if style.HasSchema {
		prose.markError() // A client would otherwise refuse it for lacking structuredContent, and show nothing.
	}
	return prose, err
}

// renderBlocks is nil when there is no result to show that way. If it could not be read, prose says why.
func renderBlocks(x *exchange, page *ops.RunPage, style relayStyle) (shown *result) {
	for answer, err := range page.Each {
		if err == nil {
			_ = new(fair.Meter).Do(x.ctx, len(answer), func() error {
				shown = blocksResult(x.message, page, answer, style)
				return nil
			})
		}
	}
	return shown
}

// failure carries the OAuth challenge when a key is lacking, which is how ChatGPT learns to sign in.
func (e *ownEndpoint) failure(err error, more string) *result {
	known := e.public(err)
	failed := failureResult(known, e.own.toolsFor(known.Message)+more)
	if e.caller == nil && known.Code == fault.Unauthenticated && e.Challenge != nil {
		challenge := e.Challenge(e.request) + `, error="insufficient_scope", error_description="Sign in to use this tool."`
		failed.addMeta("mcp/www_authenticate", rawjson.List([]json.RawMessage{rawjson.Quote(challenge)}))
	}
	return failed
}
