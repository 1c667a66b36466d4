package runs

import (
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
	"github.com/toolbooth/toolbooth/internal/store/receipts"
)

// hold is the change that commits a new run with its hold and its receipt.
type hold struct {
	outcome
	run    *openRun
	wanted Status
	// input is nil when it is large, and so was stored beforehand.
	input []byte
	// loggedInput is empty when it is the same as input, and nil when there is none.
	loggedInput     []byte
	queueTimeout    time.Duration
	receipt         *receipts.Receipt
	newCommand      bool
	attached        bool
	approvalMessage string
	// inDoubt is set once a commit was sent and no answer came, so that the run may exist.
	inDoubt bool
}

func (h *hold) account() uuid.UUID { return h.run.AccountID }

func (h *hold) size() int { return len(h.input) + len(h.loggedInput) }

// holds are those of one batch, with what its read found.
type holds struct {
	all           []*hold
	takenCommands map[receipts.Command]bool
	existingRuns  map[uuid.UUID]bool
	openParents   []uuid.UUID
}

func (hs *holds) queueRead(read *pgx.Batch) {
	var commands []receipts.Command
	var inDoubt []uuid.UUID
	for _, h := range hs.all {
		if h.receipt != nil && !h.newCommand {
			commands = append(commands, h.receipt.Command)
		}
		if h.inDoubt {
			inDoubt = append(inDoubt, h.run.id)
		}
	}
	hs.queueReadParents(read)
	if len(commands) > 0 {
		receipts.QueueTaken(read, commands, hs.takenCommands)
	}
	if len(inDoubt) > 0 {
		hs.existingRuns = map[uuid.UUID]bool{}
		read.Queue(`SELECT id FROM runs WHERE id = ANY($1)`, inDoubt).Query(func(rows pgx.Rows) error {
			found, err := pgx.CollectRows(rows, pgx.RowTo[uuid.UUID])
			for _, id := range found {
				hs.existingRuns[id] = true
			}
			return err
		})
	}
}

func (hs *holds) decide(t *transaction, write *pgx.Batch) {
	var accepted []*hold
	var newReceipts []*receipts.Receipt
	for _, h := range hs.all {
		if h.inDoubt {
			t.book.Fence(h.account())
		}
		if hs.existingRuns[h.run.id] {
			continue // The commit in doubt was made, and h.run still describes it.
		}
		if h.receipt != nil && hs.takenCommands[h.receipt.Command] {
			h.err = receipts.ErrTaken
			continue
		}
		if h.err = h.admit(t); h.err != nil {
			continue
		}
		accepted = append(accepted, h)
		if h.receipt != nil {
			hs.takenCommands[h.receipt.Command] = true
			newReceipts = append(newReceipts, h.receipt)
		}
	}
	if len(accepted) > 0 {
		queueInsertOpenRuns(write, t.node, accepted)
		queueSetHome(write, t.node, accepted)
		queueOpenCeilings(write, accepted)
	}
	if len(newReceipts) > 0 {
		receipts.QueueInsert(write, newReceipts...)
	}
}

var errQueueFull = fault.New(fault.RateLimited,
	"This account already has %d runs in line. Let some finish, or cancel some, and try again.", maxQueuedRuns).
	WithRetryAfter(5 * time.Second)

func (h *hold) admit(t *transaction) (err error) {
	run := h.run
	counts := t.counts[h.account()]
	if counts == nil {
		counts = &runCounts{}
	}
	if err := h.checkFamily(t, counts); err != nil {
		return err
	}
	run.status = h.wanted
	if run.status == Running && !counts.hasSlotFor(run) {
		run.status = Queued
	}
	if run.status != Running && counts.queued >= maxQueuedRuns {
		return errQueueFull
	}
	if run.createdAt, err = t.book.HoldClaim(run.claim()); err != nil {
		return err
	}
	if run.status == Waiting {
		t.book.AskApproval(billing.Approval{
			RunID: run.id, Chain: run.chain, Tool: run.tool, Held: run.held(), ExpiresAt: t.now.Add(h.queueTimeout),
			Message: h.approvalMessage,
		})
	}
	if run.status == Running {
		run.node = t.node
		run.attempt = 1
		counts.start(run)
	} else {
		run.node = uuid.Nil
		run.attempt = 0
		counts.queued++
	}
	if run.isParent() {
		counts.parents++
	}
	return nil
}

// timeToDeadline is how long the run may stay in its first status.
func (h *hold) timeToDeadline() time.Duration {
	if h.run.status == Running {
		return h.run.timeout + deadlineGrace
	}
	return h.queueTimeout
}

func interval(duration time.Duration) pgtype.Interval {
	return pgtype.Interval{Microseconds: duration.Microseconds(), Valid: true}
}

// arrayLiteral is for a column of arrays, which unnest would flatten. It is nil for none.
func arrayLiteral(all []uuid.UUID) *string {
	if len(all) == 0 {
		return nil
	}
	return new("{" + strings.Join(uuid.UUIDs(all).Strings(), ",") + "}")
}

func queueInsertOpenRuns(write *pgx.Batch, node uuid.UUID, all []*hold) {
	postgres.QueueNamed(write, `
		INSERT INTO open_runs (id, account_id, key_id, tool, provider, command_id, labels, status, max_results,
			per_call_usd, per_result_usd, hold_usd, held_cost_usd, node_id, attempt, read_only,
			input, logged_input, input_bytes, timeout, deadline, created_at, key_moves, ceiling_usd, ancestors)
		SELECT id, account, key, tool, coalesce(provider, ''), coalesce(command, ''), labels::jsonb, status, max_results,
			coalesce(per_call, 0), coalesce(per_result, 0), coalesce(per_call, 0) + coalesce(per_result, 0) * max_results,
			coalesce(held_cost, 0), CASE status WHEN 'running' THEN @node::uuid END, (status = 'running')::int,
			coalesce(read_only, false), input, logged_input, input_bytes, timeout, now() + time_to_deadline, created_at,
			coalesce(key_moves, 0), ceiling, ancestors::uuid[]
		FROM (SELECT unnest(@id::uuid[]) AS id, unnest(@account::uuid[]) AS account, unnest(@key::uuid[]) AS key,
			unnest(@tool::text[]) AS tool, unnest(@provider::text[]) AS provider, unnest(@command::text[]) AS command,
			unnest(@labels::text[]) AS labels, unnest(@status::text[]) AS status, unnest(@max_results::int[]) AS max_results,
			unnest(@per_call::numeric[]) AS per_call, unnest(@per_result::numeric[]) AS per_result,
			unnest(@held_cost::numeric[]) AS held_cost, unnest(@read_only::bool[]) AS read_only,
			unnest(@input::bytea[]) AS input, unnest(@logged_input::bytea[]) AS logged_input,
			unnest(@input_bytes::int[]) AS input_bytes, unnest(@timeout::interval[]) AS timeout,
			unnest(@time_to_deadline::interval[]) AS time_to_deadline, unnest(@created_at::timestamptz[]) AS created_at,
			unnest(@key_moves::smallint[]) AS key_moves, unnest(@ceiling::numeric[]) AS ceiling,
			unnest(@ancestors::text[]) AS ancestors) u`,
		pgx.NamedArgs{
			"id":               postgres.Column(all, func(h *hold) pgtype.UUID { return postgres.UUID(h.run.id) }),
			"account":          postgres.Column(all, func(h *hold) pgtype.UUID { return postgres.UUID(h.run.AccountID) }),
			"key":              postgres.Column(all, func(h *hold) pgtype.UUID { return postgres.UUID(h.run.KeyID) }),
			"key_moves":        postgres.SparseColumn(all, func(h *hold) int { return h.run.keyMoves }),
			"tool":             postgres.Column(all, func(h *hold) string { return h.run.tool }),
			"provider":         postgres.SparseColumn(all, func(h *hold) string { return h.run.provider }),
			"command":          postgres.SparseColumn(all, func(h *hold) string { return h.run.commandID }),
			"labels":           postgres.Column(all, func(h *hold) string { return h.run.labels }),
			"status":           postgres.Column(all, func(h *hold) string { return string(h.run.status) }),
			"max_results":      postgres.Column(all, func(h *hold) int { return h.run.maxResults }),
			"per_call":         postgres.SparseColumn(all, func(h *hold) usd.Amount { return h.run.price.PerCall }),
			"per_result":       postgres.SparseColumn(all, func(h *hold) usd.Amount { return h.run.price.PerResult }),
			"held_cost":        postgres.SparseColumn(all, func(h *hold) usd.Amount { return h.run.heldCost }),
			"ceiling":          postgres.SparseColumn(all, func(h *hold) *usd.Amount { return h.run.ceiling }),
			"ancestors":        postgres.SparseColumn(all, func(h *hold) *string { return arrayLiteral(h.run.ancestors) }),
			"node":             postgres.UUID(node),
			"read_only":        postgres.SparseColumn(all, func(h *hold) bool { return h.run.readOnly }),
			"input":            postgres.Column(all, func(h *hold) []byte { return h.input }),
			"logged_input":     postgres.Column(all, func(h *hold) []byte { return h.loggedInput }),
			"input_bytes":      postgres.Column(all, func(h *hold) int { return h.run.inputBytes }),
			"timeout":          postgres.Column(all, func(h *hold) pgtype.Interval { return interval(h.run.timeout) }),
			"time_to_deadline": postgres.Column(all, func(h *hold) pgtype.Interval { return interval(h.timeToDeadline()) }),
			"created_at":       postgres.Column(all, func(h *hold) time.Time { return h.run.createdAt }),
		})
}
