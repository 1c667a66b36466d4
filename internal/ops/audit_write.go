package ops

import (
	"cmp"
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/rawjson"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
	"github.com/toolbooth/toolbooth/internal/text/redact"
)

const maxTargetName = 200

// Audited reports an administrative write: any but those that a default key makes.
func (o *Operation) Audited() bool {
	return o.writes && o.Access != Public && o.Access != AnyCaller && o.Access != Needs(ScopeTools)
}

func queueAudit(batch *pgx.Batch, call *Call, c command) {
	if !call.op.Audited() {
		return
	}
	var shown rawjson.Object
	for _, member := range c.input {
		if call.op.shapes.is(tagSecret, member.Key) {
			member.Value = rawjson.Quote("[hidden]")
		}
		shown = append(shown, member)
	}
	answer, _ := rawjson.Parse(c.receipt.Result) // A write to a run has none.
	answered := func(field string) string { return rawjson.Text(answer.Get(field)) }
	answerAccount, _ := ids.Parse(answered("account_id"), ids.Account)
	target := cmp.Or(call.target, answered("id"), ids.Optional(ids.Run, c.receipt.RunID), rawjson.Text(c.input.Get("id")),
		answered("run_id"))
	batch.Queue(`
		INSERT INTO audit_log (id, account_id, actor, actor_name, surface, operation, command_id, target, target_name, input, previous)
		VALUES (@id, @account, @actor, @actor_name, @surface, @operation, @command, @target, @target_name,
			@input, @previous)`, pgx.NamedArgs{
		"id":         ids.New(),
		"account":    postgres.UUID(cmp.Or(call.Caller.AccountID, call.account, answerAccount)),
		"actor":      call.Caller.PublicID(),
		"actor_name": call.Caller.Name,
		"surface":    call.Surface,
		"operation":  call.op.ID,
		"command":    call.CommandID,
		"target":     target,
		"target_name": storableText(cmp.Or(answered("name"), answered("email"), answered("tool"), answered("description"),
			redact.URL(rawjson.Text(c.input.Get("url")))), maxTargetName),
		"input":    []byte(redact.URLMember(shown.JSON())),
		"previous": previousValues(call.previous, c.input),
	})
}

// previousValues are nil for a write that does not say what it replaced.
func previousValues(object any, input rawjson.Object) []byte {
	encoded, err := rawjson.Marshal(object)
	if object == nil || err != nil {
		return nil
	}
	sent := Map(input, func(member rawjson.Member) string { return member.Key })
	return redact.URLMember(rawjson.Pick(encoded, sent...).JSON())
}

// SelfAudit is an entry that a key or a member makes about itself, where no operation was called: at a sign-in or its end.
type SelfAudit struct {
	AccountID uuid.UUID
	// Actor is a public id.
	Actor, ActorName string
	Surface          Surface
	Operation        string
	Input            any
}

// Write adds the entry to the audit log.
func (e SelfAudit) Write(ctx context.Context, db postgres.DB) error {
	input, err := rawjson.Marshal(e.Input)
	if err != nil {
		return err
	}
	_, err = db.Exec(ctx, `
		INSERT INTO audit_log (id, account_id, actor, actor_name, surface, operation, command_id, target, input)
		VALUES ($1, $2, $3, $4, $5, $6, '', $3, $7)`, ids.New(), e.AccountID, e.Actor, e.ActorName, e.Surface, e.Operation, input)
	return err
}
