// Package e2e drives the built binary as its users do. The tests are in the folders beneath it.
package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/toolbooth/toolbooth/internal/isolation/tether"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

// The keys that every node of a test has, unless its Options say otherwise.
const (
	OperatorKey = "tb-operator-key-for-tests-0123456789abcdef"
	SecretKey   = "secret-key-for-tests-0123456789abcdef"
)

var built = sync.OnceValues(func() (string, error) {
	if given := os.Getenv("TOOLBOOTH_TEST_BINARY"); given != "" {
		return given, nil
	}
	path := filepath.Join(testenv.Root(), "bin", "toolbooth")
	build := exec.Command("go", "build", "-trimpath", "-o", path, "./cmd/toolbooth")
	build.Dir = testenv.Root()
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return path, nil
})

// Binary is the one that `make test` built, or else a fresh build. It skips the test under -short.
func Binary(t testing.TB) string {
	t.Helper()
	testenv.SkipIfShort(t, "the binary")
	path, err := built()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Options say how to start a node. The zero value is a server on a fresh database, with the browser off.
type Options struct {
	// Env holds NAME=value pairs, which replace the defaults. An empty value unsets one:
	// TOOLBOOTH_DATABASE_URL= gives the embedded database.
	Env []string
	// Tools are tool files, by name.
	Tools  map[string]string
	Worker bool
	// Binary is the default one if empty.
	Binary string
	// User, if set, runs the process as another user.
	User *syscall.Credential
}

// Node is a process of the binary. It ends with the test.
type Node struct {
	URL, DataDir, CatalogDir string
	Options

	t       testing.TB
	process *tether.Process
	output  *lockedBuffer
	api     func() (*description, error)
	// pooled has the settings that take the process to a database through a pooler. Tests still reach it directly.
	pooled map[string][]string
}

// Start returns once the node is ready.
func Start(t testing.TB, options Options) *Node {
	t.Helper()
	newDatabase := testenv.MigratedDatabase
	if options.Binary != "" { // It may be an older release.
		newDatabase = testenv.Database
	}
	n := prepare(t, options, newDatabase)
	n.Start()
	return n
}

// New prepares a node without starting it, on an empty database. It skips the test under -short.
func New(t testing.TB, options Options) *Node {
	t.Helper()
	return prepare(t, options, testenv.Database)
}

func prepare(t testing.TB, options Options, newDatabase func(testing.TB) string) *Node {
	t.Helper()
	testenv.SkipIfShort(t, "the binary")
	addr := testenv.FreeAddr(t)
	n := &Node{
		URL:        "http://" + addr,
		DataDir:    testenv.TempDir(t),
		CatalogDir: testenv.TempDir(t),
		Options:    options,
		t:          t,
		output:     &lockedBuffer{},
	}
	n.api = sync.OnceValues(n.describe)
	for name, content := range options.Tools {
		if err := os.WriteFile(filepath.Join(n.CatalogDir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	n.Env = append([]string{
		"TOOLBOOTH_ADDR=" + addr, "TOOLBOOTH_DATA_DIR=" + n.DataDir, "TOOLBOOTH_CATALOG_DIR=" + n.CatalogDir,
		"TOOLBOOTH_OPERATOR_KEY=" + OperatorKey, "TOOLBOOTH_SECRET_KEY=" + SecretKey,
		"TOOLBOOTH_CHROMIUM=off", "TOOLBOOTH_KEYLESS_RATE_LIMIT=0", "TOOLBOOTH_SHUTDOWN_GRACE=1m",
	}, options.Env...)
	namesDatabase := func(entry string) bool { return strings.HasPrefix(entry, "TOOLBOOTH_DATABASE_URL=") }
	switch {
	case slices.ContainsFunc(n.Env, namesDatabase):
	case os.Getenv("TOOLBOOTH_TEST_POOLER") != "" && options.Binary == "":
		database := testenv.Database(t)
		pooled, direct := testenv.Pooled(t, database)
		n.Env = append(n.Env, "TOOLBOOTH_DATABASE_URL="+database)
		n.pooled = map[string][]string{database: {"TOOLBOOTH_DATABASE_URL=" + pooled, "TOOLBOOTH_DIRECT_DATABASE_URL=" + direct}}
	default:
		n.Env = append(n.Env, "TOOLBOOTH_DATABASE_URL="+newDatabase(t))
	}
	t.Cleanup(n.finish)
	return n
}

// Setting returns the value that the node has for a variable.
func (n *Node) Setting(name string) (value string) {
	for _, entry := range n.Env {
		if rest, ok := strings.CutPrefix(entry, name+"="); ok {
			value = rest
		}
	}
	return value
}

func (n *Node) command(args ...string) *exec.Cmd {
	n.t.Helper()
	binary := n.Binary
	if binary == "" {
		binary = Binary(n.t)
	}
	cmd := exec.Command(binary, args...)
	// The race detector would otherwise wait a second at every exit.
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + n.DataDir, "GORACE=atexit_sleep_ms=0"}, n.Env...)
	cmd.Env = append(cmd.Env, n.pooled[n.Setting("TOOLBOOTH_DATABASE_URL")]...)
	cmd.Dir = n.DataDir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: n.User}
	return cmd
}

// Start starts the node, or starts it again with its address and data.
func (n *Node) Start() {
	n.t.Helper()
	if err := n.TryStart(); err != nil {
		n.t.Fatalf("the node did not start: %v", err)
	}
}

// TryStart is Start for a node that may refuse. The error holds its output.
func (n *Node) TryStart() (err error) {
	n.t.Helper()
	seen := len(n.Output())
	cmd := n.command("serve")
	if n.Worker {
		cmd = n.command("worker")
	}
	cmd.Stdout = n.output
	cmd.Stderr = n.output
	cmd.WaitDelay = time.Second
	n.process, err = tether.Start(cmd, syscall.SIGKILL)
	if err != nil {
		return err
	}
	testenv.Eventually(n.t, "the node is ready", func() bool {
		select {
		case <-n.process.Done():
			err = fmt.Errorf("it ended (%w):\n%s", n.process.Wait(), n.Output()[seen:])
			return true
		default:
			said := n.Output()[seen:]
			return strings.Contains(said, "is serving at") || strings.Contains(said, "is working")
		}
	})
	return err
}

// PID is that of the running process.
func (n *Node) PID() int { return n.process.PID() }

// Signal does not wait.
func (n *Node) Signal(signal syscall.Signal) { n.process.Signal(signal) }

// Wait returns how the process ended.
func (n *Node) Wait() error { return n.process.Wait() }

// Kill ends the node with SIGKILL.
func (n *Node) Kill() {
	n.Signal(syscall.SIGKILL)
	_ = n.Wait()
	httpClient.CloseIdleConnections()
}

// Stop ends the node with SIGTERM, and fails the test unless it exits cleanly.
func (n *Node) Stop() {
	n.t.Helper()
	n.Signal(syscall.SIGTERM)
	if err := n.Wait(); err != nil {
		n.t.Errorf("the node did not stop cleanly: %v", err)
	}
	httpClient.CloseIdleConnections()
}

func (n *Node) finish() {
	if n.process == nil {
		return
	}
	// Gently at first, so that an embedded database and Chromium are gone before their folder is.
	n.Signal(syscall.SIGCONT)
	n.Signal(syscall.SIGTERM)
	select {
	case <-n.process.Done():
	case <-time.After(3 * time.Second):
		n.Kill()
	}
	output := n.Output()
	failOnDataRace(n.t, output)
	if n.t.Failed() {
		n.t.Logf("output of the node at %s:\n%s", n.URL, output[max(len(output)-6000, 0):])
	}
}

// failOnDataRace reads the output of a binary built with -race, whose exit status a kill would hide.
func failOnDataRace(t testing.TB, output string) {
	t.Helper()
	if _, report, found := strings.Cut(output, "WARNING: DATA RACE"); found {
		t.Errorf("the binary reported a data race:%.6000s", report)
	}
}

// Output is all that the node has printed and logged.
func (n *Node) Output() string { return n.output.String() }

// CLI runs a command against the node with the key, or without TOOLBOOTH_API_KEY if that is "".
// A command that fails gives an error that holds its standard error.
func (n *Node) CLI(key string, args ...string) (stdout string, err error) {
	n.t.Helper()
	cmd := n.command(args...)
	cmd.Env = append(cmd.Env, "TOOLBOOTH_API_KEY="+key)
	output, err := cmd.Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		failOnDataRace(n.t, string(failure.Stderr))
		err = fmt.Errorf("%w: %s", err, failure.Stderr)
	}
	return string(output), err
}

// Prints is CLI for a command that must succeed.
func (n *Node) Prints(t testing.TB, key string, args ...string) string {
	t.Helper()
	output, err := n.CLI(key, args...)
	if err != nil {
		t.Fatalf("toolbooth %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return output
}

var httpClient = &http.Client{
	Transport: &http.Transport{MaxIdleConnsPerHost: 256, ExpectContinueTimeout: time.Minute},
	Timeout:   5 * time.Minute,
}

type lockedBuffer struct {
	mutex  sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.buffer.String()
}
