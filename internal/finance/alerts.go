package finance

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/store/outbox"
)

// Alerts say when an account is warned.
type Alerts struct {
	AccountID string  `json:"account_id"`
	WarnAt    []int16 `json:"warn_at_percent" doc:"The percentages of each limit at which limit.warning is sent."`
	MailOn    bool    `json:"mail_on" doc:"This server sends mail."`
}

type updateAlertsInput struct {
	ops.InAccount
	WarnAt *[]int `json:"warn_at_percent,omitempty" maxItems:"5" doc:"From 1 to 99, such as [50, 75, 90]. Empty for no warning before a limit is reached."`
}

// AddAlerts declares the operations on who is told what.
func AddAlerts(table *ops.Table) {
	admins := ops.Needs(ops.ScopeAccount)
	ops.Read(table, ops.Operation{
		ID: "alerts.get", Route: "GET /v1/alerts", Access: admins,
		Description: "Read the percentages of a limit at which the account is warned, and whether this server sends mail.",
	}, func(ctx context.Context, call *ops.Call, in *ops.InAccount) (Alerts, error) {
		account, err := call.Account(ctx, in.AccountID)
		if err != nil {
			return Alerts{}, err
		}
		return showAlerts(ctx, call, account)
	})
	ops.Edit(table, ops.Operation{
		ID: "alerts.update", Route: "PATCH /v1/alerts", Access: admins, Destructive: true,
		Description: "Choose the percentages at which the limits of the account, its teams, members and keys send limit.warning.",
	}, updateAlerts)
	addMail(table)
}

func showAlerts(ctx context.Context, call *ops.Call, account uuid.UUID) (Alerts, error) {
	alerts := Alerts{AccountID: ids.Format(ids.Account, account)}
	err := call.DB.QueryRow(ctx, `SELECT coalesce(warn_at, $2), EXISTS (SELECT FROM mail_is_on) FROM budgets WHERE id = $1`,
		account, outbox.DefaultWarnings).Scan(&alerts.WarnAt, &alerts.MailOn)
	return alerts, err
}

func updateAlerts(ctx context.Context, call *ops.Call, in *updateAlertsInput) (Alerts, error) {
	account, err := call.Account(ctx, in.AccountID)
	if err != nil {
		return Alerts{}, err
	}
	before, err := showAlerts(ctx, call, account)
	if err != nil || in.WarnAt == nil {
		return before, err
	}
	call.SetAuditPrevious(before)
	if err := setWarnings(ctx, call, account, *in.WarnAt); err != nil {
		return Alerts{}, err
	}
	return showAlerts(ctx, call, account)
}

func setWarnings(ctx context.Context, call *ops.Call, account uuid.UUID, percents []int) error {
	for _, percent := range percents {
		if percent < 1 || percent > 99 {
			return fault.Invalid("warn_at_percent cannot have %d. Give whole numbers from 1 to 99: "+
				"a limit that is reached is always announced.", percent)
		}
	}
	slices.Sort(percents)
	_, err := call.DB.Exec(ctx, `UPDATE budgets SET warn_at = $2 WHERE id = $1`, account, append([]int{}, slices.Compact(percents)...))
	return err
}
