package runs

import (
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/rawjson"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// settlement is the change that ends a run, with its charge and the last of its results.
type settlement struct {
	outcome
	run         *openRun
	status      Status
	failure     *fault.Error
	results     int
	resultBytes int
	truncated   bool
	lastChunk   chunk
	charge      usd.Amount
	cost        usd.Amount
	// unpaid is what the work was worth, if it was not charged.
	unpaid usd.Amount
	log    []byte
	// successor is the queued run that starts in the same commit, in this one's slot.
	successor *start

	finishedAt time.Time
	// applied is false when the run had already ended or moved to another attempt.
	applied bool
}

func (s *settlement) account() uuid.UUID { return s.run.AccountID }

func (s *settlement) size() int {
	return len(s.lastChunk.lines) + len(s.log) + s.failureBytes() + s.run.loggedBytes
}

func (s *settlement) failureBytes() int {
	if s.failure == nil {
		return 0
	}
	return len(s.failure.Details)
}

func (s *settlement) encodedFailure() []byte {
	if s.failure == nil {
		return nil
	}
	encoded, _ := rawjson.Marshal(s.failure)
	return encoded
}

// settle ends a run. It returns nil when the run was no longer at the given attempt.
func (s *Service) settle(end *settlement) (*Run, error) {
	end.charge = end.run.price.Cost(end.results)
	if err := s.writer.write(end); err != nil || !end.applied {
		return nil, err
	}
	run := end.run.view()
	run.Status = end.status
	run.Error = end.failure
	run.Results = end.results
	run.setTruncation(end.truncated)
	run.Charge = &end.charge
	run.FinishedAt = &end.finishedAt
	if s.onEnd != nil {
		s.onEnd(run)
	}
	s.Notify(run.ID)
	return run, nil
}

type settlements []*settlement

// moveToEnded is fenced by the attempt: a node that has lost a run moves nothing.
// The logged input shares the row of the last results, and needs one of its own only without those.
const moveToEnded = `
	WITH moved AS (
		DELETE FROM open_runs r
		USING (SELECT generate_series(0, cardinality(@id::uuid[]) - 1) AS place, unnest(@id) AS id, unnest(@attempt::int[]) AS attempt,
			unnest(@status::text[]) AS status, unnest(@results::int[]) AS results, unnest(@truncated::bool[]) AS truncated,
			unnest(@charge::numeric[]) AS charge, unnest(@cost::numeric[]) AS cost, unnest(@unpaid::numeric[]) AS unpaid,
			unnest(@error::bytea[]) AS error, unnest(@first_index::int[]) AS first_index, unnest(@data::bytea[]) AS data) u
		WHERE r.id = u.id AND r.attempt = u.attempt
		RETURNING r.account_id, r.key_id, r.tool, r.provider, r.command_id, r.labels, r.max_results, r.hold_usd, r.created_at, u.*,
			` + loggedInputOfOpenRun + ` AS logged_input, r.key_moves, r.ceiling_usd, r.ancestors
	), stored AS (
		INSERT INTO ended_runs (id, account_id, key_id, tool, provider, command_id, labels, status, max_results, hold_usd, attempt,
			results, truncated, charge_usd, cost_usd, unpaid_usd, error, created_at, finished_at, key_moves, ceiling_usd, parent_id)
		SELECT id, account_id, key_id, tool, provider, command_id, labels, status, max_results, hold_usd, attempt,
			results, coalesce(truncated, false), charge, coalesce(cost, 0), coalesce(unpaid, 0), error, created_at, @now, key_moves,
			ceiling_usd, ancestors[cardinality(ancestors)]
		FROM moved
	), last_results AS (
		INSERT INTO run_payloads (run_id, attempt, first_index, data, logged_input)
		SELECT id, attempt, CASE WHEN data <> '' THEN coalesce(first_index, 0) ELSE -1 END, coalesce(data, ''), logged_input
		FROM moved WHERE data <> '' OR logged_input IS NOT NULL
	)
	SELECT CASE WHEN NOT @optimistic THEN array_agg(place) END,
		CASE WHEN @optimistic AND count(*) < cardinality(@id) THEN assert_unchanged(false) END
	FROM moved`

// queueMove moves the runs to ended_runs. In an optimistic commit all count as applied at once,
// and the transaction fails unless they were.
func (ss settlements) queueMove(batch *pgx.Batch, now time.Time, optimistic bool) {
	if len(ss) == 0 {
		return
	}
	for _, s := range ss {
		s.applied = false
		s.finishedAt = now
	}
	sent := ss.distinct()
	for _, s := range sent {
		s.applied = optimistic
	}
	postgres.QueueNamed(batch, moveToEnded, pgx.NamedArgs{
		"id":          postgres.Column(sent, func(s *settlement) pgtype.UUID { return postgres.UUID(s.run.id) }),
		"attempt":     postgres.Column(sent, func(s *settlement) int { return s.run.attempt }),
		"status":      postgres.Column(sent, func(s *settlement) string { return string(s.status) }),
		"results":     postgres.Column(sent, func(s *settlement) int { return s.results }),
		"truncated":   postgres.SparseColumn(sent, func(s *settlement) bool { return s.truncated }),
		"charge":      postgres.Column(sent, func(s *settlement) usd.Amount { return s.charge }),
		"cost":        postgres.SparseColumn(sent, func(s *settlement) usd.Amount { return s.cost }),
		"unpaid":      postgres.SparseColumn(sent, func(s *settlement) usd.Amount { return s.unpaid }),
		"error":       postgres.Column(sent, (*settlement).encodedFailure),
		"first_index": postgres.SparseColumn(sent, func(s *settlement) int { return s.lastChunk.first }),
		"data":        postgres.Column(sent, func(s *settlement) []byte { return s.lastChunk.lines }),
		"now":         now,
		"optimistic":  optimistic,
	}).QueryRow(func(row pgx.Row) error {
		var places []int32
		err := row.Scan(&places, nil)
		for _, place := range places {
			sent[place].applied = true
		}
		return err
	})
}

// distinct keeps the first for each attempt. A cancellation and a time-out, say, can meet in one batch.
func (ss settlements) distinct() settlements {
	type attemptOf struct {
		run     uuid.UUID
		attempt int
	}
	seen := make(map[attemptOf]bool, len(ss))
	kept := make(settlements, 0, len(ss))
	for _, s := range ss {
		if key := (attemptOf{s.run.id, s.run.attempt}); !seen[key] {
			seen[key] = true
			kept = append(kept, s)
		}
	}
	return kept
}

func (ss settlements) decide(t *transaction, write *pgx.Batch) error {
	var storedInputs []uuid.UUID
	for _, s := range ss {
		if !s.applied {
			continue
		}
		if err := t.book.Settle(s.forBilling()); err != nil {
			return err
		}
		if s.log != nil {
			write.Queue(insertPayload, s.run.id, logAttempt, 0, s.log)
		}
		if s.run.inputBytes > inlineBytes {
			storedInputs = append(storedInputs, s.run.id)
		}
	}
	if len(storedInputs) > 0 {
		write.Queue(`DELETE FROM run_payloads WHERE run_id = ANY($1) AND attempt = $2`, storedInputs, inputAttempt)
	}
	return nil
}

func (s *settlement) forBilling() billing.Settlement {
	run := s.run
	return billing.Settlement{
		RunID: run.id, Chain: run.chain, KeyMoves: run.keyMoves, Tool: run.tool, Provider: run.provider, Labels: run.labels,
		HeldAt: run.createdAt, Held: run.held(), Charge: s.charge,
		HeldCost: run.heldCost, Cost: s.cost, Unpaid: s.unpaid,
		InputBytes: countedBytes(run.inputBytes), ResultBytes: countedBytes(s.resultBytes + s.failureBytes() + run.loggedBytes),
		Status: string(s.status), Results: s.results,
	}
}

// countedBytes is the part of an input, or of results, that counts against the account's allowance.
// The rate limit bounds the rest.
func countedBytes(size int) int64 { return int64(max(size-inlineBytes, 0)) }
