package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
	"github.com/toolbooth/toolbooth/internal/store/receipts"
)

const (
	defaultTimeout = 5 * time.Minute
	// maxQueuedRuns bounds an account's runs that have a hold and no slot.
	maxQueuedRuns = 1000
	// defaultQueueTimeout is how long a run may wait for a slot or for approval.
	defaultQueueTimeout = 24 * time.Hour
	// deadlineGrace lets an executor wind down after its time-out before the sweeper gives up on it.
	deadlineGrace    = 2 * time.Minute
	queueCallTimeout = 3 * time.Second
)

// Request asks for one run. The caller has already checked permissions and input.
type Request struct {
	Owner
	Chain billing.Chain
	// KeyMoves is how often the key had changed its team when Chain was read.
	KeyMoves int
	// Slots is the account's cap on runs in progress. Zero means none.
	Slots      int
	Tool       *Tool
	Input      json.RawMessage
	MaxResults int
	Labels     map[string]string
	// Receipt, if set, commits with the hold. When its id is taken, Submit returns receipts.ErrTaken.
	Receipt *receipts.Receipt
	// NewCommand says that the receipt's id was just made, which saves looking it up.
	NewCommand bool
	// NeedsApproval makes the run wait, with its hold and no slot, for Approve.
	NeedsApproval bool
	// ApprovalMessage tells the person why.
	ApprovalMessage string
	// Patience is how long the run may stay unstarted. Zero means a day.
	Patience time.Duration
	// Attachment is something in this node's memory that the executor needs, such as a client's connection.
	// The run then waits for this node, unless it stops. Its Job has a method Attachment() any.
	Attachment any
	// Parent is the run that makes this one, as Get returned it while it was open. Receipt must be set with it.
	Parent *Run
}

// Check says why Submit would refuse the request now for want of funds or allowance. It holds nothing.
// Call it before spending much work on a request's input.
func (s *Service) Check(ctx context.Context, request Request) error {
	return postgres.Explain(billing.CheckClaim(ctx, s.pool, newOpenRun(request).claim(), s.writer.allowance))
}

// Submit holds the run's price and, once that is durable, starts the run or queues it.
// The run goes on when ctx ends. After an error nothing has started, and nothing is charged.
func (s *Service) Submit(ctx context.Context, request Request) (*Run, error) {
	if request.MaxResults < 1 {
		return nil, fault.Invalid("max_results must be at least 1.")
	}
	ctx = context.WithoutCancel(ctx)
	run, err := s.submit(ctx, request)
	if errors.Is(err, receipts.ErrTaken) && s.withdrawIfRefused(ctx, request.Receipt.Command) {
		return s.submit(ctx, request)
	}
	return run, err
}

func (s *Service) submit(ctx context.Context, request Request) (*Run, error) {
	change := newHold(request)
	run := change.run
	if !s.beginAdmission(run.id) {
		return nil, fault.New(fault.Unavailable, "This server is shutting down. Try again in a few seconds.").
			WithRetryAfter(2 * time.Second)
	}
	defer s.endAdmission(run.id)

	if change.input == nil {
		if err := s.storeInput(ctx, run, request); err != nil {
			return nil, err
		}
	}
	if err := change.logInput(ctx, request); err != nil {
		return nil, s.refuse(ctx, change, false, err)
	}
	if change.attached {
		s.attachments.keep(run.id, request.Attachment)
	}
	slotted, err := s.chooseStatus(ctx, change, request.NeedsApproval)
	if err == nil {
		err = s.writer.write(change)
	}
	if err != nil {
		return nil, s.refuse(ctx, change, slotted, err)
	}

	view := run.view()
	switch run.status {
	case Running:
		view.job = s.launch(ctx, run, slotted, func(j *job) error {
			j.input = request.Input
			return j.execute(request.Tool)
		})
	case Queued:
		// If it has a slot, the database found the account full after all, and the sweeper starts it.
		// It is offered even so, since a sweeper may have cleared that slot while the hold was on its way.
		s.offer(run)
	}
	return view, nil
}

func newOpenRun(request Request) *openRun {
	tool := request.Tool
	run := &openRun{
		id:         ids.New(),
		Owner:      request.Owner,
		chain:      request.Chain,
		keyMoves:   request.KeyMoves,
		slots:      request.Slots,
		tool:       tool.ID,
		provider:   tool.Provider,
		price:      tool.Price,
		heldCost:   tool.expectedCost(request.MaxResults),
		ceiling:    tool.Ceiling,
		readOnly:   tool.ReadOnly,
		timeout:    cmp.Or(tool.Timeout, defaultTimeout),
		maxResults: request.MaxResults,
		labels:     encodeLabels(request.Labels),
		inputBytes: len(request.Input),
	}
	if parent := request.Parent; parent != nil {
		run.adopt(append(slices.Clone(parent.ancestors), parent.ID))
	}
	return run
}

func newHold(request Request) *hold {
	change := &hold{
		run:             newOpenRun(request),
		receipt:         request.Receipt,
		newCommand:      request.NewCommand,
		approvalMessage: request.ApprovalMessage,
		attached:        request.Attachment != nil,
		queueTimeout:    cmp.Or(request.Patience, defaultQueueTimeout),
	}
	switch {
	case len(request.Input) == 0:
		change.input = []byte{}
	case len(request.Input) <= inlineBytes:
		change.input = request.Input
	}
	if change.receipt != nil {
		change.run.commandID = change.receipt.ID
		change.receipt.RunID = change.run.id
	}
	return change
}

// storeInput writes a large input outside the group commit, unless the run would be refused anyway.
func (s *Service) storeInput(ctx context.Context, run *openRun, request Request) error {
	if err := s.Check(ctx, request); err != nil {
		return err
	}
	return postgres.Explain(s.storePayload(ctx, run.id, inputAttempt, 0, request.Input))
}

// chooseStatus tries for a slot before the hold, so that a run with one needs no second commit to start.
func (s *Service) chooseStatus(ctx context.Context, change *hold, needsApproval bool) (slotted bool, err error) {
	switch {
	case needsApproval:
		change.wanted = Waiting
	case !change.run.takesSlot():
		change.wanted = Running
	default:
		change.wanted = Queued
		slotted, err = s.queue.Try(ctx, change.run.ticket())
		if slotted {
			change.wanted = Running
		}
	}
	return slotted, err
}

// refuse tidies up after a hold that failed, and returns what to tell the caller. What it misses, the sweeper and expiry find.
func (s *Service) refuse(ctx context.Context, change *hold, slotted bool, err error) error {
	if change.inDoubt {
		err = s.refuseInDoubt(change.run.id, err)
	} else if change.input == nil {
		_, _ = s.pool.Exec(ctx, `DELETE FROM run_payloads WHERE run_id = $1`, change.run.id)
	}
	if slotted {
		s.leave(change.run)
	}
	return err
}

// withdrawIfRefused serves a retry that arrives before the sweeper has withdrawn the refused run of its command.
func (s *Service) withdrawIfRefused(ctx context.Context, command receipts.Command) bool {
	if !s.refused.any() {
		return false
	}
	receipt, err := receipts.Find(ctx, s.pool, command)
	if receipt == nil || !s.refused.has(receipt.RunID) {
		return receipt == nil && err == nil
	}
	run, err := s.open(ctx, receipt.RunID)
	return err == nil && (run == nil || s.withdrawRefused(ctx, run) == nil)
}

// offer and leave may fail: the sweeper repairs the queue from the database.
func (s *Service) offer(run *openRun) {
	if run.isParent() {
		s.dispatch(run.AccountID, run.id)
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), queueCallTimeout)
	defer cancel()
	if err := s.queue.Offer(ctx, run.ticket()); err != nil {
		slog.Debug("offer left to the sweeper", "run", run.id, "error", fault.Cause(err))
	}
}

func (s *Service) leave(run *openRun) {
	ctx, cancel := context.WithTimeout(context.Background(), queueCallTimeout)
	defer cancel()
	if err := s.queue.Leave(ctx, run.AccountID, run.id); err != nil {
		slog.Debug("slot left to the sweeper", "run", run.id, "error", fault.Cause(err))
	}
}
