package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/browser/internal/action"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
	"github.com/toolbooth/toolbooth/runs"
)

// The kinds of Question.
const (
	AskAnswer   = "question"
	AskApproval = "approval"
	AskCode     = "code"
	AskTakeover = "takeover"
	AskActions  = "act"
)

// Question is what a waiting run waits for.
type Question struct {
	ID        string    `json:"id"`
	Kind      string    `json:"kind" enum:"question,approval,code,takeover,act"`
	Text      string    `json:"text"`
	ExpiresAt time.Time `json:"expires_at" doc:"The run ends then, unless it has a reply."`
}

// Reply answers a Question. Which fields count depends on the question's kind.
type Reply struct {
	Text     string          `json:"text,omitempty"`
	Approved bool            `json:"approved,omitempty"`
	ByPerson bool            `json:"by_person,omitempty"`
	Actions  []action.Action `json:"actions,omitempty"`
}

// Mail is what has come for a run.
type Mail struct {
	Reply *Reply
	// Takeover holds the instructions of one that was asked for, and is nil otherwise.
	Takeover []byte
}

func replyPurpose(runID uuid.UUID) string { return "browser reply:" + runID.String() }

// Ask posts a question and empties the mailbox. A takeover that is due keeps a question that yields from showing.
func (s *Store) Ask(ctx context.Context, runID uuid.UUID, question Question, yields bool) error {
	_, err := s.Pool.Exec(ctx, `
		UPDATE browser_runs SET reply = NULL, announced = false, question_id = $4, question_kind = $5,
			question = CASE WHEN NOT $3 OR takeover IS NULL THEN $2::json END,
			takeover = CASE WHEN $3 THEN takeover END
		WHERE id = $1`, runID, question, yields, question.ID, question.Kind)
	return err
}

// Withdraw takes the question down and forgets its reply.
func (s *Store) Withdraw(ctx context.Context, runID uuid.UUID) error {
	_, err := s.Pool.Exec(ctx, `UPDATE browser_runs SET question = NULL, reply = NULL WHERE id = $1`, runID)
	return err
}

// Announce records that the run's caller has seen the question.
func (s *Store) Announce(ctx context.Context, runID uuid.UUID, questionID string) error {
	_, err := s.Pool.Exec(ctx, `UPDATE browser_runs SET announced = true WHERE id = $1 AND question_id = $2`, runID, questionID)
	return err
}

// Answer delivers a reply, unless the question has been answered or withdrawn.
func (s *Store) Answer(ctx context.Context, db postgres.DB, runID uuid.UUID, questionID string, reply Reply) (delivered bool, err error) {
	plain, err := json.Marshal(reply)
	if err != nil {
		return false, err
	}
	tag, err := db.Exec(ctx,
		`UPDATE browser_runs SET question = NULL, reply = $3 WHERE id = $1 AND question IS NOT NULL AND question_id = $2`,
		runID, questionID, s.Keys.Seal(replyPurpose(runID), plain))
	return tag.RowsAffected() == 1, err
}

// RequestTakeover replaces whatever the run waits for. It changes nothing during a takeover.
func (s *Store) RequestTakeover(ctx context.Context, db postgres.DB, runID uuid.UUID, instructions string) error {
	_, err := db.Exec(ctx, `
		INSERT INTO browser_runs AS b (id, takeover) VALUES ($1, $2)
		ON CONFLICT (id) DO UPDATE SET takeover = $2, question = NULL WHERE b.question IS NULL OR b.question_kind <> $3`,
		runID, []byte(instructions), AskTakeover)
	return err
}

// Mail reads the mailbox and leaves it as it is.
func (s *Store) Mail(ctx context.Context, runID uuid.UUID) (mail Mail, err error) {
	var sealed []byte
	row := s.Pool.QueryRow(ctx, `SELECT reply, takeover FROM browser_runs WHERE id = $1`, runID)
	if err := row.Scan(&sealed, &mail.Takeover); err != nil || sealed == nil {
		return mail, err
	}
	mail.Reply, err = unseal[*Reply](s.Keys, replyPurpose(runID), sealed)
	return mail, err
}

// Waiting is a run that waits for a person.
type Waiting struct {
	ID, KeyID uuid.UUID
	Progress  Progress
	Question  Question
}

// Waiting lists, oldest first, the runs that the filter's account, keys, cursor and limit select. An empty kind means any.
func (s *Store) Waiting(ctx context.Context, filter runs.Filter, kind string) ([]Waiting, error) {
	var where postgres.Where
	where.If(true, "question IS NOT NULL AND question_kind <> ? AND id > ?", AskActions, filter.After)
	where.If(kind != "", "question_kind = ?", kind)
	where.If(filter.AccountID != uuid.Nil, "account_id = ?", filter.AccountID)
	where.If(filter.KeyIDs != nil, "key_id = ANY (?)", filter.KeyIDs)
	return postgres.Select(ctx, s.Pool, pgx.RowToStructByPos[Waiting],
		`SELECT id, key_id, progress, question FROM open_runs JOIN browser_runs USING (id)`+
			where.SQL()+` ORDER BY id LIMIT `+where.Arg(filter.Limit), where.Args...)
}
