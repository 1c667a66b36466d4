package ops

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
	"github.com/toolbooth/toolbooth/runs"
)

// Surface is the way by which a call came.
type Surface string

// The surfaces, as the audit log names them.
const (
	REST      Surface = "rest"
	MCP       Surface = "mcp"
	Dashboard Surface = "dashboard"
	OAuth     Surface = "oauth"
)

// DefaultWait is how long a call waits for its run. Clients give up at about a minute.
const DefaultWait = 50 * time.Second

// Call is one use of an operation. A surface sets the fields above DB.
type Call struct {
	// Caller is nil without a key.
	Caller  *Principal
	Surface Surface
	// MCPWait is the wait option of the MCP URL, or zero.
	MCPWait time.Duration
	// Attachment goes to the run that the call starts.
	Attachment any
	// Await, if set, waits for that run in place of Runs.Wait.
	Await func(ctx context.Context, run *runs.Run, limit time.Duration) *runs.Run

	// DB is a write's transaction, and the pool for anything else. A write must use no other connection.
	DB postgres.DB
	// CommandID is empty for a read.
	CommandID string

	table *Table
	op    *Operation
	// size is that of the arguments, in bytes.
	size int
	// refusal is why precheck would have refused the call, had it not been the repeat of a command.
	refusal error
	// account, target and previous are for the audit log.
	account     uuid.UUID
	target      string
	previous    any
	afterCommit []func(context.Context)
}

// Waiting is the wait field of an operation's input.
type Waiting struct {
	Wait *int `json:"wait,omitempty" op:"rest,view" minimum:"0" maximum:"280" doc:"Seconds to wait for the run before answering."`
}

// WaitFor is how long the call may wait: what it asked for, else the default of its surface.
func (c *Call) WaitFor(asked Waiting, restDefault, mcpDefault time.Duration) time.Duration {
	switch {
	case asked.Wait != nil:
		return time.Duration(*asked.Wait) * time.Second
	case c.Surface != MCP:
		return restDefault
	case c.MCPWait > 0:
		return c.MCPWait
	}
	return mcpDefault
}

// AfterCommit runs once a write is durable, before its answer, and not for a replay.
func (c *Call) AfterCommit(then func(context.Context)) { c.afterCommit = append(c.afterCommit, then) }

// Hint is advice that only a program can follow, to end a note with. A person at the dashboard gets none.
func (c *Call) Hint(advice string) string {
	if c.Surface == Dashboard {
		return ""
	}
	return " " + advice
}

// Operation is the one that is being called.
func (c *Call) Operation() *Operation { return c.op }

// OutsideTransaction is the call on the pool, for a write that must hold no connection while it waits for the network.
func (c *Call) OutsideTransaction() *Call {
	return &Call{Caller: c.Caller, Surface: c.Surface, DB: c.table.shared(), table: c.table, op: c.op}
}

// SetAuditAccount says whose audit log a write goes in, when that is not the caller's.
func (c *Call) SetAuditAccount(id uuid.UUID) { c.account = id }

// SetAuditTarget says what a write was to, when its answer has the id of something else.
func (c *Call) SetAuditTarget(id string) { c.target = id }

// SetAuditPrevious takes what an update changes, as its answer would have shown it before. The log keeps the fields that were sent.
func (c *Call) SetAuditPrevious(shown any) { c.previous = shown }

// ErrNoAccount is the answer for an account that does not exist and for one that is not the caller's.
var ErrNoAccount = fault.New(fault.NotFound, "There is no such account.").WithHint("GET /v1/accounts lists their ids.")

// InAccount is the account_id field of an operation's input.
type InAccount struct {
	AccountID string `json:"account_id,omitempty" doc:"For the operator, who has no account."`
}

// Account is the account that the call is about: the caller's own, or the one that the operator names.
func (c *Call) Account(ctx context.Context, named string) (uuid.UUID, error) {
	id, err := c.AccountOrAll(ctx, named)
	if err == nil && id == uuid.Nil {
		err = fault.Invalid("The operator key belongs to no account. Give account_id; GET /v1/accounts lists them.").
			ForPeople("", "This is about one account. Open one under Accounts first.")
	}
	return id, err
}

// AccountOrAll is Account, but gives uuid.Nil when the operator names none.
func (c *Call) AccountOrAll(ctx context.Context, named string) (uuid.UUID, error) {
	if named == "" {
		return c.Caller.AccountID, nil
	}
	id, ok := ids.Parse(named, ids.Account)
	if !ok || !c.Caller.Sees(id) {
		return uuid.Nil, ErrNoAccount
	}
	if c.Caller.Operator {
		if err := c.table.Directory.CheckAccount(ctx, c.DB, id); err != nil {
			return uuid.Nil, err
		}
	}
	c.account = id
	return id, nil
}

// VisibleKeys are those whose runs the caller may list, narrowed to the named one. Nil means all.
func (c *Call) VisibleKeys(ctx context.Context, named string) ([]uuid.UUID, error) {
	only, err := OptionalID("key_id", named, ids.Key)
	switch {
	case err != nil, c.Caller.Has(ScopeReports) && named == "":
		return nil, err
	case c.Caller.Has(ScopeReports):
		return []uuid.UUID{only}, nil
	}
	managed, err := c.table.Directory.ManagedKeys(ctx, c.DB, c.Caller)
	visible := append(managed, c.Caller.KeyID)
	return slices.DeleteFunc(visible, func(id uuid.UUID) bool { return named != "" && id != only }), err
}
