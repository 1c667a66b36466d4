package gateway

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
)

// Tool is one of a server's tools and what its owner has decided about it.
type Tool struct {
	Name string
	// Definition is as the server last listed it, or nil once it has dropped the tool.
	Definition json.RawMessage
	// Accepted is as the owner last accepted it, or nil. It is the same bytes as Definition unless they differ in meaning.
	Accepted json.RawMessage
	// Description, Price and Cost, when set, replace the server's.
	Description string
	Price       *billing.Price
	Cost        *usd.Amount

	position    int
	switchedOff bool
}

// Change is how a tool differs from what its owner accepted.
type Change string

// The kinds of Change.
const (
	Unchanged Change = ""
	Added     Change = "new"
	Changed   Change = "changed"
	Removed   Change = "removed"
)

// Change says what the owner has yet to accept.
func (t Tool) Change() Change {
	switch {
	case t.Definition == nil:
		return Removed
	case t.Accepted == nil:
		return Added
	case !bytes.Equal(t.Definition, t.Accepted):
		return Changed
	}
	return Unchanged
}

func (t Tool) awaitsAcceptance() bool { return t.Change() == Added || t.Change() == Changed }

// Enabled reports whether callers are offered the tool.
func (t Tool) Enabled() bool { return !t.switchedOff && t.Change() == Unchanged }

// Digest names the current definition, so that an owner accepts the one that they read.
func (t Tool) Digest() string {
	sum := sha256.Sum256(t.Definition)
	return hex.EncodeToString(sum[:16])
}

// PriceOf is what a call to the tool costs.
func (s *Server) PriceOf(tool Tool) billing.Price {
	if tool.Price != nil {
		return *tool.Price
	}
	return s.Price
}

func loadTools(ctx context.Context, db postgres.DB, server *Server) error {
	rows, err := db.Query(ctx, `
		SELECT name, definition, accepted, description, per_call_usd, per_result_usd, position, switched_off, cost_usd
		FROM server_tools WHERE server_id = $1 ORDER BY definition IS NULL, position, name`, server.ID)
	if err != nil {
		return err
	}
	server.Tools, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (tool Tool, err error) {
		var perCall, perResult *usd.Amount
		err = row.Scan(&tool.Name, (*[]byte)(&tool.Definition), (*[]byte)(&tool.Accepted), &tool.Description, &perCall, &perResult,
			&tool.position, &tool.switchedOff, &tool.Cost)
		if err == nil && perCall != nil {
			tool.Price = &billing.Price{PerCall: *perCall, PerResult: *perResult}
		}
		return tool, err
	})
	return err
}

// storeTools writes the tools, and so a new version of the server. The caller holds the server's lock.
func storeTools(ctx context.Context, db postgres.DB, server *Server, tools ...Tool) error {
	batch := &pgx.Batch{}
	for _, tool := range tools {
		var perCall, perResult *usd.Amount
		if tool.Price != nil {
			perCall, perResult = &tool.Price.PerCall, &tool.Price.PerResult
		}
		batch.Queue(`DELETE FROM server_tools WHERE server_id = $1 AND name = $2`, server.ID, tool.Name)
		// A dropped tool is remembered if anyone decided anything about it, for when it comes back.
		if tool.Definition != nil || tool.Accepted != nil || tool.Price != nil || tool.Cost != nil {
			batch.Queue(`
				INSERT INTO server_tools
					(server_id, name, definition, accepted, description, per_call_usd, per_result_usd, position, switched_off, cost_usd)
				VALUES (@server, @name, @definition, @accepted, @description,
					@per_call, @per_result, @position, @off, @cost)`, pgx.NamedArgs{
				"server":      server.ID,
				"name":        tool.Name,
				"definition":  []byte(tool.Definition),
				"accepted":    []byte(tool.Accepted),
				"description": tool.Description,
				"per_call":    perCall,
				"per_result":  perResult,
				"cost":        tool.Cost,
				"position":    tool.position,
				"off":         tool.switchedOff,
			})
		}
	}
	batch.Queue(`UPDATE servers SET version = version + 1 WHERE id = $1`, server.ID)
	return withinToolLimit(ctx, db, server.AccountID, func() error { return db.SendBatch(ctx, batch).Close() })
}

// toolSettings are what an owner chooses for one tool. One that is left out stays as it is.
type toolSettings struct {
	Enabled     *bool                        `json:"enabled,omitempty" doc:"True also accepts its current definition."`
	Digest      string                       `json:"digest,omitempty" doc:"Refuse if the definition is no longer the one with this digest."`
	Description *string                      `json:"description,omitempty" doc:"Replaces the server's. Empty restores it."`
	Price       ops.Clearable[billing.Price] `json:"price,omitzero" doc:"Operator only. Null for the server's price."`
	Cost        ops.Clearable[usd.Amount]    `json:"cost_usd,omitzero" doc:"Only on the operator's servers: what a call costs them. Null for the server's cost."`
}

// updateTool changes one tool of a server that the caller manages.
func (r *Registry) updateTool(
	ctx context.Context, db postgres.DB, caller Caller, id uuid.UUID, name string, settings toolSettings,
) (*Server, Tool, error) {
	if _, err := r.managed(ctx, caller, id); err != nil {
		return nil, Tool{}, err
	}
	release, err := ops.AwaitEditTurn(ctx)
	if err != nil {
		return nil, Tool{}, err
	}
	defer release()
	server, err := r.load(ctx, db, id, "FOR UPDATE")
	if err != nil {
		return nil, Tool{}, err
	}
	at := slices.IndexFunc(server.Tools, func(tool Tool) bool { return tool.Name == name })
	if at < 0 {
		return nil, Tool{}, fault.New(fault.NotFound, "%s has no tool named %.200q. Give its own name, without %q in front; "+
			"sync the server if the tool is new.", server.Name, name, server.Name+".")
	}
	tool := server.Tools[at]
	settings.Cost.Apply(&tool.Cost)
	if err := cmp.Or(checkCost(server, tool.Cost), settings.apply(caller, &tool)); err != nil {
		return nil, Tool{}, err
	}
	return server, tool, storeTools(ctx, db, server, tool)
}

func (s toolSettings) apply(caller Caller, tool *Tool) error {
	if s.Digest != "" && s.Digest != tool.Digest() {
		return fault.New(fault.Conflict, "The tool has changed again since that digest. "+
			"Read its definition once more and send the new digest.").
			ForPeople("", "The tool has changed again since this page was opened. Read it once more before you decide.")
	}
	if s.Enabled != nil {
		if *s.Enabled && tool.Change() == Removed {
			return fault.New(fault.Conflict, "The server no longer lists this tool. Sync the server if it should.")
		}
		tool.switchedOff = !*s.Enabled
		if *s.Enabled {
			tool.Accepted = tool.Definition
		}
	}
	if s.Description != nil {
		tool.Description = strings.TrimSpace(*s.Description)
		if len(tool.Description) > maxTextBytes {
			return fault.Invalid("description is longer than %d bytes. Shorten it.", maxTextBytes)
		}
	}
	if !s.Price.Given {
		return nil
	}
	tool.Price = s.Price.Value
	return checkPrice(caller, *cmp.Or(tool.Price, &billing.Price{}))
}
