package localdb_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/store/localdb"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

const ownerDirVariable = "TOOLBOOTH_TEST_OWN_FOLDER"

// TestMain doubles as a process that owns a folder until it is killed.
func TestMain(m *testing.M) {
	dir := os.Getenv(ownerDirVariable)
	if dir == "" {
		testenv.Main(m)
	}
	server, err := localdb.Start(context.Background(), dir)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(server.URL())
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func TestDataOutlivesEveryKindOfEnd(t *testing.T) {
	testenv.SkipIfShort(t, "PostgreSQL")
	t.Parallel()
	dir := filepath.Join(testenv.TempDir(t), strings.Repeat("long, odd näme ", 9), "data")
	owner, url := startOwner(t, dir, nil)
	mustQuery(t, url, "CREATE TABLE kept AS SELECT 'ledger' AS word")
	if got := mustQuery(t, url, "SELECT current_setting('fsync') || current_setting('synchronous_commit') "+
		"|| current_setting('listen_addresses')"); got != "onon" {
		t.Errorf("fsync, synchronous_commit and listen_addresses are %q, want on, on and empty", got)
	}

	_, err := localdb.Start(t.Context(), dir)
	if !errors.Is(err, localdb.ErrInUse) || !strings.Contains(err.Error(), strconv.Itoa(owner.Pid)) {
		t.Fatalf("a second start gave %v, want ErrInUse naming pid %d", err, owner.Pid)
	}

	kill(t, postmaster(t, dir))
	testenv.Eventually(t, "a killed PostgreSQL is back", func() bool {
		word, _ := query(url, "SELECT word FROM kept")
		return word == "ledger"
	})

	kill(t, owner.Pid)
	testenv.Eventually(t, "PostgreSQL follows its killed owner", func() bool {
		_, err := os.Stat(filepath.Join(dir, "postgres", "postmaster.pid"))
		return errors.Is(err, os.ErrNotExist)
	})

	owner, _ = startOwner(t, dir, nil)
	if err := owner.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	kill(t, postmaster(t, dir))
	kill(t, owner.Pid)

	server, err := localdb.Start(t.Context(), dir)
	if err != nil {
		t.Fatalf("start after both were killed: %v", err)
	}
	if word, err := query(url, "SELECT word FROM kept"); word != "ledger" || server.URL() != url {
		t.Errorf("read %q (%v) at %s; the server is at %s", word, err, url, server.URL())
	}
	if err := server.Stop(); err != nil {
		t.Fatal(err)
	}
	if _, err := query(url, "SELECT 'up'"); err == nil {
		t.Error("PostgreSQL answers after Stop")
	}
}

func TestOrdinaryUserAfterAnInterruptedFirstStart(t *testing.T) {
	testenv.SkipIfShort(t, "PostgreSQL")
	t.Parallel()
	dir := testenv.TempDir(t)
	writeFile(t, filepath.Join(dir, "postgres.initdb"), "half made")
	var user *syscall.Credential
	if os.Geteuid() == 0 {
		user = &syscall.Credential{Uid: 65534, Gid: 65534}
		if err := os.Chown(dir, 65534, 65534); err != nil {
			t.Fatal(err)
		}
	}
	owner, url := startOwner(t, dir, user)
	if got := mustQuery(t, url, "SHOW server_encoding"); got != "UTF8" {
		t.Errorf("encoding is %s", got)
	}
	kill(t, owner.Pid)

	// Root takes such a folder over without changing whose it is.
	server, err := localdb.Start(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	if err := server.Stop(); err != nil {
		t.Fatal(err)
	}
}

func TestUnusableDataIsRefusedAndKept(t *testing.T) {
	testenv.SkipIfShort(t, "PostgreSQL")
	t.Parallel()
	for name, c := range map[string]struct{ file, content, want string }{
		"another major version": {"PG_VERSION", "12\n", "needs PostgreSQL 12"},
		"not a database":        {"notes.txt", "mine", "no readable PG_VERSION"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := testenv.TempDir(t)
			path := filepath.Join(dir, "postgres", c.file)
			writeFile(t, path, c.content)
			if _, err := localdb.Start(t.Context(), dir); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want an error with %q", err, c.want)
			}
			if kept, err := os.ReadFile(path); string(kept) != c.content {
				t.Errorf("%s now holds %q (%v)", c.file, kept, err)
			}
		})
	}
}

func TestRootIsToldOfAFolderThatPostgreSQLCannotReach(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root runs PostgreSQL as another user")
	}
	private := filepath.Join(testenv.TempDir(t), "home")
	if err := os.Mkdir(private, 0o700); err != nil {
		t.Fatal(err)
	}
	_, err := localdb.Start(t.Context(), filepath.Join(private, "data"))
	if err == nil || !strings.Contains(err.Error(), "cannot reach") || !strings.Contains(err.Error(), "TOOLBOOTH_DATA_DIR") {
		t.Errorf("got %v, want the cause and the setting", err)
	}
}

func TestDatabasesAreSeparate(t *testing.T) {
	t.Parallel()
	mustQuery(t, testenv.Database(t), "CREATE TABLE first ()")
	if got := mustQuery(t, testenv.Database(t), "SELECT count(*)::text FROM pg_tables WHERE tablename = 'first'"); got != "0" {
		t.Errorf("a new database has %s tables of another", got)
	}
}

// startOwner runs a copy of the test binary that any user can reach, and returns its database's URL.
func startOwner(t *testing.T, dir string, user *syscall.Credential) (*os.Process, string) {
	t.Helper()
	self, err := os.ReadFile(os.Args[0])
	if err != nil {
		t.Fatal(err)
	}
	program := filepath.Join(testenv.TempDir(t), "owner")
	syscall.ForkLock.RLock() // a child forked during the write would keep the file busy
	err = os.WriteFile(program, self, 0o755)
	syscall.ForkLock.RUnlock()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(program)
	cmd.Dir, cmd.Stderr = "/", os.Stderr
	cmd.Env = append(os.Environ(), ownerDirVariable+"="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: user}
	_, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	url, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatalf("the owner did not start: %v", err)
	}
	return cmd.Process, strings.TrimSpace(url)
}

func postmaster(t *testing.T, dir string) (pid int) {
	t.Helper()
	text, _ := os.ReadFile(filepath.Join(dir, "postgres", "postmaster.pid"))
	if _, err := fmt.Sscan(string(text), &pid); err != nil {
		t.Fatalf("no PostgreSQL is running: %v", err)
	}
	return pid
}

func kill(t *testing.T, pid int) {
	t.Helper()
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func query(url, sql string) (value string, err error) {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	if err := conn.QueryRow(ctx, sql).Scan(&value); !errors.Is(err, pgx.ErrNoRows) {
		return value, err
	}
	return "", nil
}

func mustQuery(t *testing.T, url, sql string) string {
	t.Helper()
	value, err := query(url, sql)
	if err != nil {
		t.Fatal(err)
	}
	return value
}
