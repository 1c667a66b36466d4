package mcp

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/gateway"
	"github.com/toolbooth/toolbooth/internal/gateway/upstream"
	"github.com/toolbooth/toolbooth/internal/isolation/fair"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/rawjson"
	"github.com/toolbooth/toolbooth/runs"
)

const runIDKey = "toolbooth/run_id"

const (
	// codeResourceNotFound became invalid params in 2026-07-28.
	codeResourceNotFound = -32002
	codeURLElicitation   = -32042
)

// actionable are the errors of a tools/call that a client can act on. A model is told of any other, as a result.
var actionable = []int64{jsonrpc.CodeInvalidParams, sdk.CodeMissingRequiredClientCapabilities, codeURLElicitation}

// bill names a run and its charge. The zero bill is that of a request which was refused before it had one.
type bill struct {
	runID  string
	charge *usd.Amount
}

func billOf(run ops.Run) bill { return bill{runID: run.ID, charge: run.Charge} }

// relayRun makes the request a run, and answers with the server's own result.
func (a admitted) relayRun(x *exchange, tool *runs.Tool, input json.RawMessage) (*result, error) {
	m := x.message
	if m.params.RequestState != "" {
		return a.nextRound(x, a.relayOutcome)
	}
	c, attachment, err := a.converse(x, true)
	if err != nil {
		return nil, err
	}
	defer c.attach(x)()
	order := ops.Order{Tool: tool, Input: input, Attachment: attachment}
	if m.method != methodCall || !m.followsTasks() && !m.asksForTask() {
		order.QueueTimeout = tool.Timeout + ops.CancelWait
	}
	if tool.Check != nil {
		err = tool.Check(x.ctx, runs.Owner{AccountID: a.caller.AccountID, KeyID: a.caller.KeyID}, input)
	}
	var run *runs.Run
	if err == nil {
		run, err = a.Table.Submit(x.ctx, a.caller, order)
	}
	if err != nil {
		return relayFailure(m, a.public(a.Table.NoteRefusal(a.caller, tool.ID, err)), bill{})
	}
	return a.relayOutcome(x, c, run, handle{Timeout: tool.Timeout})
}

// relayOutcome is a presenter.
func (a admitted) relayOutcome(x *exchange, c *conversation, run *runs.Run, h handle) (*result, error) {
	wasRunning := run.Status == runs.Running || h.Run != ""
	run = c.await(x.ctx, run, x.waitFor(run, ops.WaitToEnd(run, h.Timeout), true))
	if interim := a.interim(x, c, run, h); interim != nil {
		return interim, nil
	}
	a.cancelIfAbandoned(x, run)
	run, answer, err := a.Table.Outcome(x.ctx, run, wasRunning || c.hasBeenAsked(), h.Timeout)
	if err == nil {
		err = fair.Reserve(x.ctx, int64(len(answer)))
	}
	charged := bill{runID: ids.Format(ids.Run, run.ID), charge: run.Charge}
	if err != nil {
		return relayFailure(x.message, a.public(err), charged)
	}
	return charged.addTo(relay(x.message, answer)), nil
}

// cancelIfAbandoned ends the run of a request that its client has cancelled. On 2026-07-28, hanging up is how it does that.
func (a admitted) cancelIfAbandoned(x *exchange, run *runs.Run) {
	if x.ctx.Err() == nil || run.Ended() || x.message.method == methodTaskResult {
		return
	}
	service, id := a.Table.Runs, run.ID // A session must not keep the request.
	cancelRun := func() {
		ctx, cancel := context.WithTimeout(context.Background(), ops.CancelWait)
		defer cancel()
		_ = service.Cancel(ctx, id) // Otherwise its time-out ends it.
	}
	if x.message.revision == revisionModern {
		cancelRun()
	} else if a.session != nil {
		a.session.onCancellation(x.tracked, cancelRun)
	}
}

func relay(m *message, answer json.RawMessage) *result {
	relayed := upstream.Relay(answer, m.isCacheable())
	return &result{members: relayed.Members, meta: relayed.Meta, isError: relayed.IsError, ttl: relayed.TTL}
}

// relayFailure gives the server's own words where it had any.
func relayFailure(m *message, known *fault.Error, charged bill) (*result, error) {
	var reported upstream.Failure
	_ = json.Unmarshal(known.Details, &reported) // Other details, or none, leave it empty.
	if reported.Result != nil {
		return charged.addTo(relay(m, reported.Result)), nil
	}
	refused := faultAsRefusal(jsonrpc.CodeInternalError, known)
	if own := reported.RPC(); own != nil {
		refused = upstream.RelayError(own)
	}
	if m.method == methodCall || m.isAboutTask() {
		if !slices.Contains(actionable, refused.Code) {
			return charged.addTo(errorResult(known, known.Error())), nil
		}
	} else if refused.Code == codeResourceNotFound && m.revision == revisionModern {
		refused.Code = jsonrpc.CodeInvalidParams
	}
	return nil, charged.addToError(refused)
}

func (b bill) addTo(answer *result) *result {
	if b.runID == "" {
		return answer
	}
	charge := "null"
	if b.charge != nil {
		charge = b.charge.String()
	}
	answer.addMeta(runIDKey, rawjson.Quote(b.runID))
	answer.addMeta("toolbooth/charge_usd", json.RawMessage(charge))
	return answer
}

// addToError adds to the error's data. Data of the server's that is no object has no place for it, and is kept.
func (b bill) addToError(refused *jsonrpc.Error) *jsonrpc.Error {
	data, err := rawjson.Parse(refused.Data)
	if b.runID != "" && (err == nil || rawjson.IsNull(refused.Data)) {
		data.Set(runIDKey, rawjson.Quote(b.runID))
		refused.Data = data.JSON()
	}
	return refused
}

// checkParamHeaders refuses a 2026-07-28 call whose headers say other than its arguments, since a proxy may have trusted them.
func (x *exchange) checkParamHeaders(offer *gateway.Offer, arguments json.RawMessage) error {
	if x.message.revision != revisionModern {
		return nil
	}
	if name := offer.Upstream.WrongHeader(x.header, arguments); name != "" {
		return refusal(sdk.CodeHeaderMismatch, "The %.100s header must be sent when its argument is, and equal it.", name)
	}
	return nil
}
