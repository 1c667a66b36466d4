package accounts

import (
	"context"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// maxMoves bounds the teams that a key remembers.
const maxMoves = 100

// joinOwnTeam keeps a member from making a key that no team's limit binds.
func (k *Key) joinOwnTeam(ctx context.Context, db postgres.DB) error {
	member, err := GetMember(ctx, db, k.MemberID)
	switch {
	case err != nil:
		return err
	case len(member.TeamIDs) > 1:
		return fault.Invalid("team_id is needed, because you are in %d teams and the key counts against one. GET /v1/teams lists them.",
			len(member.TeamIDs)).
			ForPeople("team_id", "Choose one, because you are in %d teams and the key counts against one.", len(member.TeamIDs))
	case len(member.TeamIDs) == 1:
		k.TeamID = member.TeamIDs[0]
	}
	return nil
}

// Move has the later spend of a locked key, and of all beneath it, count against another team, or against none.
func (k *Key) Move(ctx context.Context, db postgres.DB, mover *ops.Principal, team uuid.UUID) error {
	if team == k.TeamID {
		return nil
	}
	if err := k.checkMover(mover, team); err != nil {
		return err
	}
	if k.ParentID != uuid.Nil {
		parent, err := GetKey(ctx, db, k.ParentID)
		if err != nil {
			return err
		}
		if parent.TeamID != uuid.Nil {
			return fault.New(fault.Conflict, "This key is in the team of the key that made it. Move that key, and this one follows.")
		}
	}
	k.TeamID = team
	if err := k.checkOwnerExists(ctx, db); err != nil {
		return err
	}
	return moveUnder(ctx, db, k.AccountID, team, []uuid.UUID{k.ID})
}

func (k *Key) checkMover(mover *ops.Principal, team uuid.UUID) error {
	switch {
	case mover.Administers():
		return nil
	case !IsBound(mover) || team == uuid.Nil:
		return fault.New(fault.Forbidden, "Only an admin, or a key of the account with the account scope, may do that to a key's team. "+
			"A member may move their own key to another of their teams.")
	case k.TeamID != uuid.Nil && slices.Contains(k.Imposed.Terms, TeamTerm):
		return fault.New(fault.Forbidden, "An admin chose this key's team. Ask one to move it.")
	}
	return nil
}

// moveUnder goes on until it finds no more, since a child that was being made is seen only by the next statement.
func moveUnder(ctx context.Context, db postgres.DB, accountID, team uuid.UUID, keys []uuid.UUID) error {
	for range maxChain {
		moves, err := postgres.One(ctx, db, pgx.RowTo[int], `
			WITH moved AS (
				UPDATE keys k SET former_team_ids = array_append(former_team_ids, team_id), budget_ids = budgets_in_team(k, $2),
					team_id = $2
				WHERE account_id = $1 AND revoked_at IS NULL AND team_id IS DISTINCT FROM $2 AND EXISTS (
					SELECT FROM unnest(budget_ids) AS above WHERE (above IN (SELECT unnest($3::uuid[]))) IS TRUE)
				RETURNING former_team_ids)
			SELECT coalesce(max(cardinality(former_team_ids)), 0) FROM moved`, accountID, postgres.UUID(team), keys)
		if moves > maxMoves {
			return fault.New(fault.TooLarge, "A key may change its team %d times. Make a new key in the team.", maxMoves)
		}
		if err != nil || moves == 0 {
			return err
		}
	}
	return nil
}

// UncountedKeys are the live keys of the team's members that count against none of their teams, without those that they made.
func (t *Team) UncountedKeys(ctx context.Context, db postgres.DB) ([]*Key, error) {
	return postgres.Select(ctx, db, scanKey, selectKeys+`
		WHERE account_id = $1 AND member_id = ANY($2) AND revoked_at IS NULL AND coalesce(expires_at, 'infinity') > now()
			AND NOT EXISTS (SELECT FROM team_members m WHERE m.member_id = keys.member_id AND m.team_id = keys.team_id)
			AND NOT EXISTS (SELECT FROM keys parent WHERE parent.id = keys.parent_id
				AND (parent.member_id = keys.member_id OR parent.team_id IS NOT NULL))
			AND NOT 'account' = ANY(scopes)
		ORDER BY id`, t.AccountID, t.MemberIDs)
}

// MoveUncountedKeys moves them into the team, and returns how many they were.
func (t *Team) MoveUncountedKeys(ctx context.Context, db postgres.DB) (int, error) {
	uncounted, err := t.UncountedKeys(ctx, db)
	if err != nil {
		return 0, err
	}
	keys := ops.Map(uncounted, func(key *Key) uuid.UUID { return key.ID })
	_, err = db.Exec(ctx, `
		UPDATE keys SET imposed = jsonb_set(imposed, '{terms}', coalesce(imposed -> 'terms', '[]') - $2::text || to_jsonb($2::text))
		WHERE id = ANY($1)`, keys, TeamTerm)
	if err != nil {
		return 0, err
	}
	return len(keys), moveUnder(ctx, db, t.AccountID, t.ID, keys)
}
