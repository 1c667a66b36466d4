// Package postgres connects to the database, migrates it and explains its errors.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	defaultConnections = 12
	connectTimeout     = 3 * time.Second
)

// DB is what a pool and a transaction share.
type DB interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
	SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults
}

// Open returns a pool that has answered once. Its sessions and scanned times are in UTC.
func Open(ctx context.Context, url string) (*pgxpool.Pool, error) {
	config, err := parse(url)
	if err != nil {
		return nil, err
	}
	settings := config.ConnConfig.RuntimeParams
	settings["jit"] = "off"
	// A frozen node must not keep its row locks.
	settings["idle_in_transaction_session_timeout"] = "30s"
	pool, err := connect(ctx, config)
	if err != nil && strings.Contains(err.Error(), "unsupported startup parameter") {
		return nil, fmt.Errorf("that is a pooler, which keeps no session; set TOOLBOOTH_DIRECT_DATABASE_URL to PostgreSQL itself: %w", err)
	}
	return pool, err
}

func parse(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's error quotes the URL, which may hold a password.
		return nil, errors.New("TOOLBOOTH_DATABASE_URL is not a PostgreSQL URL such as postgres://user:password@host:5432/toolbooth")
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultConnections
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	config.ConnConfig.RuntimeParams["timezone"] = "UTC"
	config.AfterConnect = func(_ context.Context, conn *pgx.Conn) error {
		conn.TypeMap().RegisterType(&pgtype.Type{
			Name:  "timestamptz",
			OID:   pgtype.TimestamptzOID,
			Codec: &pgtype.TimestamptzCodec{ScanLocation: time.UTC},
		})
		return nil
	}
	return config, nil
}

func connect(ctx context.Context, config *pgxpool.Config) (*pgxpool.Pool, error) {
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := pool.Ping(ctx); err != nil {
		pool.Close()
		return nil, fmt.Errorf("cannot reach PostgreSQL; check TOOLBOOTH_DATABASE_URL: %w", err)
	}
	return pool, nil
}
