package identity

import (
	"cmp"
	"context"

	"github.com/toolbooth/toolbooth/internal/ops"
)

// UncountedKeys are those of a team's members that count against none of their teams.
type UncountedKeys struct {
	Keys []Key `json:"keys"`
}

// MovedKeys says how many keys joined a team.
type MovedKeys struct {
	ID    string `json:"id" doc:"The team's."`
	Moved int    `json:"moved"`
}

func (t operations) addTeamKeys() {
	account := ops.Needs(ops.ScopeAccount)
	ops.Read(t.Table, ops.Operation{
		ID: "teams.uncounted_keys", Route: "GET /v1/teams/{id}/keys", Access: account,
		Description: "List the keys of a team's members that count against none of their teams.",
	}, listUncountedKeys)
	ops.Edit(t.Table, ops.Operation{
		ID: "teams.move_keys", Route: "POST /v1/teams/{id}/keys", Access: account, Destructive: true,
		Description: "Move all those keys into the team. Their later spend counts against its limit; past spend stays where it was.",
	}, func(ctx context.Context, call *ops.Call, in *ops.ByID) (MovedKeys, error) {
		team, err := lockTeam(ctx, call, in.ID)
		if err := cmp.Or(err, checkAdmin(call.Caller)); err != nil {
			return MovedKeys{}, err
		}
		moved, err := team.MoveUncountedKeys(ctx, call.DB)
		return MovedKeys{ID: in.ID, Moved: moved}, err
	})
}

func listUncountedKeys(ctx context.Context, call *ops.Call, in *ops.ByID) (list UncountedKeys, err error) {
	team, err := findTeam(ctx, call, in.ID)
	if !isFinance(call.Caller) {
		err = cmp.Or(err, checkAdmin(call.Caller))
	}
	if err != nil {
		return list, err
	}
	stored, err := team.UncountedKeys(ctx, call.DB)
	if err != nil {
		return list, err
	}
	list.Keys, err = showKeys(ctx, call, stored...)
	return list, err
}
