package postgres

import (
	"context"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Select runs a query and scans every row. No rows give an empty slice, not nil.
func Select[Row any](ctx context.Context, db DB, scan pgx.RowToFunc[Row], sql string, args ...any) ([]Row, error) {
	rows, err := db.Query(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, scan)
}

// One is Select for a single row. Without one, the error is pgx.ErrNoRows.
func One[Row any](ctx context.Context, db DB, scan pgx.RowToFunc[Row], sql string, args ...any) (row Row, err error) {
	rows, err := db.Query(ctx, sql, args...)
	if err != nil {
		return row, err
	}
	return pgx.CollectOneRow(rows, scan)
}

// Where collects optional conditions. Leaving one out of the SQL, unlike "$1 IS NULL OR …", keeps indexes usable.
type Where struct {
	conditions []string
	Args       []any
}

// If adds the condition when it applies. Each ? stands for the next value.
func (w *Where) If(applies bool, condition string, values ...any) {
	if !applies {
		return
	}
	for _, value := range values {
		condition = strings.Replace(condition, "?", w.Arg(value), 1)
	}
	w.conditions = append(w.conditions, condition)
}

// Arg adds a value and returns its placeholder.
func (w *Where) Arg(value any) string {
	w.Args = append(w.Args, value)
	return "$" + strconv.Itoa(len(w.Args))
}

// SQL is the clause with a space before it, or nothing.
func (w *Where) SQL() string {
	if len(w.conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(w.conditions, " AND ")
}
