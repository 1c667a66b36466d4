package postgres

import (
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"
)

// UUID writes uuid.Nil as NULL. It is also pgx's fast path, which a bare uuid.UUID misses.
func UUID(id uuid.UUID) pgtype.UUID { return pgtype.UUID{Bytes: id, Valid: id != uuid.Nil} }

// Column turns one field of many rows into an array parameter for unnest.
func Column[Row, Value any](rows []Row, field func(Row) Value) pgtype.FlatArray[Value] {
	values := make([]Value, len(rows))
	for i, row := range rows {
		values[i] = field(row)
	}
	return values
}

// SparseColumn is Column for a field that is usually its zero value. If it is so in every row,
// the whole array is NULL, which costs nothing to send, and unnest gives NULL for each row.
func SparseColumn[Row any, Value comparable](rows []Row, field func(Row) Value) pgtype.FlatArray[Value] {
	var zero Value
	if !slices.ContainsFunc(rows, func(row Row) bool { return field(row) != zero }) {
		return nil
	}
	return Column(rows, field)
}
