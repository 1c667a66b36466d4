package postgres_test

import (
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/version"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func mustExec(t *testing.T, db postgres.DB, sql string) {
	t.Helper()
	if _, err := db.Exec(t.Context(), sql); err != nil {
		t.Fatal(err)
	}
}

func TestNodesThatStartTogetherAllMigrate(t *testing.T) {
	url := testenv.Database(t)
	var nodes errgroup.Group
	for range 3 {
		nodes.Go(func() error {
			pool, err := postgres.Open(t.Context(), url)
			if err != nil {
				return err
			}
			defer pool.Close()
			return postgres.Migrate(t.Context(), pool)
		})
	}
	if err := nodes.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestANewerDatabaseIsRefusedByName(t *testing.T) {
	pool := testenv.Pool(t, testenv.MigratedDatabase(t))
	mustExec(t, pool, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, true)`)
	err := postgres.Migrate(t.Context(), pool)
	if err == nil || !strings.Contains(err.Error(), "version 999") || !strings.Contains(err.Error(), "Toolbooth "+version.Number) {
		t.Errorf("got %v", err)
	}
}

func TestABadURLIsNamedWithoutItsPassword(t *testing.T) {
	for _, url := range []string{"postgres://me:hunter2@127.0.0.1:port/db", "postgres://me:hunter2@/db?host=" + t.TempDir()} {
		_, err := postgres.Open(t.Context(), url)
		if err == nil || !strings.Contains(err.Error(), "TOOLBOOTH_DATABASE_URL") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAFailedTransactionLeavesNothing(t *testing.T) {
	pool := testenv.Pool(t, testenv.MigratedDatabase(t))
	err := postgres.Transact(t.Context(), pool, func(db postgres.DB) error {
		if held := pool.Stat().AcquiredConns(); held > 0 {
			t.Errorf("%d connections are held before the first statement", held)
		}
		mustExec(t, db, `UPDATE generation SET number = 7`)
		_, err := db.Exec(t.Context(), `SELECT $1::text`, "\x00")
		return postgres.Explain(err)
	})
	number, _ := postgres.NewGeneration(pool).Current(t.Context())
	if !fault.Is(err, fault.ValidationFailed) || number != 1 {
		t.Errorf("got %v, and the number is %d", err, number)
	}
}
