package store

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/browser/internal/routine"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/rawjson"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

const (
	maxRoutines       = 200
	maxRecordingBytes = 1 << 20
)

// ErrNoRoutine is for one that the account does not have.
var ErrNoRoutine = fault.New(fault.NotFound, "This account has no such routine.").WithHint("GET /v1/browser/routines lists them.")

// ErrNameTaken is for a second routine of one name.
var ErrNameTaken = fault.New(fault.Conflict, "A routine of that name exists. Choose another name.").
	WithHint("Or send replace: true.")

// SavedRoutine is a routine without its steps.
type SavedRoutine struct {
	ID, AccountID         uuid.UUID
	Name                  string
	SavedBy               uuid.UUID
	Listing               Listing
	CreatedAt, RecordedAt time.Time
	Runs, Succeeded       int
	Helped                int
	LastRunAt             *time.Time
}

// Listing is what the catalog shows of a routine. Its JSON form is stored.
type Listing struct {
	Description  string          `json:"description"`
	InputSchema  json.RawMessage `json:"input_schema"`
	ExampleInput json.RawMessage `json:"example_input"`
	Inputs       []string        `json:"inputs"`
	Steps        int             `json:"steps"`
}

const routineColumns = `id, account_id, name, saved_by, listing, created_at, recorded_at, runs, succeeded, helped, last_run_at`

func routinePurpose(id uuid.UUID) string { return "browser routine:" + id.String() }

// SaveRecording keeps what a run did for as long as the run is kept.
func (s *Store) SaveRecording(ctx context.Context, runID uuid.UUID, recording routine.Recording) error {
	encoded, err := rawjson.Marshal(recording)
	if len(encoded) > maxRecordingBytes {
		encoded, err = rawjson.Marshal(routine.Recording{Flaw: "its steps take more than 1 MiB. Record a shorter run."})
	}
	if err == nil {
		_, err = s.Pool.Exec(ctx, `UPDATE browser_runs SET recording = $2 WHERE id = $1`, runID, encoded)
	}
	return err
}

// Recording returns nil for a run that has none.
func (s *Store) Recording(ctx context.Context, db postgres.DB, runID uuid.UUID) (recording *routine.Recording, err error) {
	err = db.QueryRow(ctx, `SELECT recording FROM browser_runs WHERE id = $1`, runID).Scan(&recording)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return recording, err
}

// Routines lists an account's by name.
func (s *Store) Routines(ctx context.Context, db postgres.DB, accountID uuid.UUID) ([]SavedRoutine, error) {
	return postgres.Select(ctx, db, pgx.RowToStructByPos[SavedRoutine],
		`SELECT `+routineColumns+` FROM browser_routines WHERE account_id = $1 ORDER BY name COLLATE "C"`, accountID)
}

// FindRoutine fails with ErrNoRoutine.
func (s *Store) FindRoutine(ctx context.Context, db postgres.DB, accountID uuid.UUID, name string) (SavedRoutine, error) {
	saved, err := postgres.One(ctx, db, pgx.RowToStructByPos[SavedRoutine],
		`SELECT `+routineColumns+` FROM browser_routines WHERE account_id = $1 AND name = $2`, accountID, name)
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrNoRoutine
	}
	return saved, err
}

// OpenRoutine reads the steps. It fails with ErrNoRoutine if they were recorded after the run, which may be uuid.Nil, was accepted.
func (s *Store) OpenRoutine(ctx context.Context, db postgres.DB, id, runID uuid.UUID) (opened routine.Routine, err error) {
	var sealed []byte
	err = db.QueryRow(ctx, `
		SELECT sealed FROM browser_routines r
		WHERE id = $1 AND NOT EXISTS (SELECT FROM open_runs o WHERE o.id = $2 AND o.created_at < r.recorded_at)`, id, runID).Scan(&sealed)
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrNoRoutine
	}
	if err != nil {
		return opened, err
	}
	return unseal[routine.Routine](s.Keys, routinePurpose(id), sealed)
}

// SaveRoutine makes one, or replaces that of the same id and starts its counts again.
func (s *Store) SaveRoutine(ctx context.Context, db postgres.DB, saved SavedRoutine, steps routine.Routine) error {
	if err := postgres.LockUntilCommit(ctx, db, "routines of "+saved.AccountID.String()); err != nil {
		return err
	}
	var others int
	var isTaken bool
	err := db.QueryRow(ctx, `SELECT count(*), coalesce(bool_or(name = $3), false) FROM browser_routines WHERE account_id = $1 AND id <> $2`,
		saved.AccountID, saved.ID, saved.Name).Scan(&others, &isTaken)
	switch {
	case err != nil:
		return err
	case isTaken:
		return ErrNameTaken
	case others >= maxRoutines:
		return fault.New(fault.Conflict, "This account has %d routines, the most it may. Delete one first.", maxRoutines)
	}
	plain, err := rawjson.Marshal(steps)
	if err != nil {
		return err
	}
	_, err = db.Exec(ctx, `
		INSERT INTO browser_routines (id, account_id, name, saved_by, listing, sealed, created_at, recorded_at)
		VALUES (@id, @account, @name, @saved_by, @listing, @sealed, @created_at, @recorded_at)
		ON CONFLICT (id) DO UPDATE SET saved_by = @saved_by, listing = @listing, sealed = @sealed, recorded_at = @recorded_at,
			runs = 0, succeeded = 0, helped = 0, last_run_at = NULL`,
		pgx.NamedArgs{
			"id": saved.ID, "account": saved.AccountID, "name": saved.Name, "saved_by": saved.SavedBy, "listing": saved.Listing,
			"sealed": s.Keys.Seal(routinePurpose(saved.ID), plain), "created_at": saved.CreatedAt, "recorded_at": saved.RecordedAt,
		})
	return err
}

// DeleteRoutine also takes its tool out of the account's keys and toolsets.
func (s *Store) DeleteRoutine(ctx context.Context, db postgres.DB, id uuid.UUID) error {
	_, err := db.Exec(ctx, `DELETE FROM browser_routines WHERE id = $1`, id)
	return err
}

// CountReplay adds one to the counts, unless the routine was recorded anew since the replay began.
func (s *Store) CountReplay(ctx context.Context, id uuid.UUID, began time.Time, succeeded, helped bool) error {
	_, err := s.Pool.Exec(ctx, `
		UPDATE browser_routines
		SET runs = runs + 1, succeeded = succeeded + $3::bool::int, helped = helped + ($3 AND $4)::int, last_run_at = now()
		WHERE id = $1 AND recorded_at <= $2`, id, began, succeeded, helped)
	return err
}
