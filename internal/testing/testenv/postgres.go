package testenv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/toolbooth/toolbooth/internal/store/localdb"
)

// sharedServer is the one PostgreSQL of a test binary.
type sharedServer struct {
	managed bool // by Main

	mu        sync.Mutex
	dir       string
	server    *localdb.Server
	databases int

	// migrated names the template that has the schema, once there is one.
	migrating sync.Mutex
	migrated  string
}

var shared sharedServer

// Database returns the URL of a new, empty database on a server that the package's tests share.
func Database(t testing.TB) string {
	t.Helper()
	return databaseLike(t, "template1")
}

// MigratedDatabase is Database with the schema in it. Copying one takes a fifth of the time that migrating does.
func MigratedDatabase(t testing.TB) string {
	t.Helper()
	shared.migrating.Lock()
	defer shared.migrating.Unlock()
	if shared.migrated == "" {
		address := Database(t)
		Pool(t, address).Close() // A template may have no connections.
		parsed, _ := url.Parse(address)
		shared.migrated = strings.TrimPrefix(parsed.Path, "/")
	}
	return databaseLike(t, shared.migrated)
}

func databaseLike(t testing.TB, template string) string {
	t.Helper()
	SkipIfShort(t, "PostgreSQL")
	if !shared.managed {
		t.Fatal("add `func TestMain(m *testing.M) { testenv.Main(m) }` to this package")
	}
	address, err := shared.createDatabase(context.Background(), template)
	if err != nil {
		t.Fatalf("create a test database: %v", err)
	}
	return address
}

func (s *sharedServer) createDatabase(ctx context.Context, template string) (_ string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir == "" {
		s.dir, err = makeTempDir()
		if err != nil {
			return "", err
		}
	}
	if s.server == nil {
		s.server, err = localdb.Start(ctx, s.dir)
		if err != nil {
			return "", err
		}
	}
	address, err := url.Parse(s.server.URL())
	if err != nil {
		return "", err
	}
	conn, err := pgconn.Connect(ctx, s.server.URL())
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	s.databases++
	name := fmt.Sprintf("test_%d", s.databases)
	address.Path = "/" + name
	// None is dropped, because each drop forces a checkpoint.
	return address.String(), conn.Exec(ctx, "CREATE DATABASE "+name+" TEMPLATE "+template).Close()
}

func (s *sharedServer) close() error {
	var err error
	if s.server != nil {
		err = s.server.Abort()
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}

// PostgresServer is a PostgreSQL that one test may stop and start.
type PostgresServer struct {
	t      testing.TB
	dir    string
	url    string
	server *localdb.Server
}

// Postgres starts a server of the test's own, with one empty database.
func Postgres(t testing.TB) *PostgresServer {
	t.Helper()
	SkipIfShort(t, "PostgreSQL")
	p := &PostgresServer{t: t, dir: TempDir(t)}
	p.Start()
	p.url = p.server.URL()
	t.Cleanup(p.Crash)
	return p
}

// URL stays the same across restarts.
func (p *PostgresServer) URL() string { return p.url }

// Start brings a stopped server back with its data.
func (p *PostgresServer) Start() {
	p.t.Helper()
	server, err := localdb.Start(context.Background(), p.dir)
	if err != nil {
		p.t.Fatal(err)
	}
	p.server = server
}

// Stop shuts the server down cleanly.
func (p *PostgresServer) Stop() {
	p.t.Helper()
	if err := p.server.Stop(); err != nil {
		p.t.Fatal(err)
	}
}

// Crash ends the server in the middle of whatever it is doing.
func (p *PostgresServer) Crash() {
	p.t.Helper()
	if err := p.server.Abort(); err != nil {
		p.t.Fatal(err)
	}
}

// AnswersCommit reports whether what PostgreSQL sent ends a transaction of the ledger. An optimistic one has no COMMIT:
// it is a batch whose check of the budgets selects nothing, and which then inserts.
func AnswersCommit(sent []byte) bool {
	has := func(tag string) bool { return bytes.Contains(sent, []byte(tag)) }
	const readyAndIdle = "Z\x00\x00\x00\x05I"
	return has("COMMIT\x00") || has("SELECT 0\x00") && has("INSERT 0 ") && has(readyAndIdle)
}
