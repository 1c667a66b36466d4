// Package testenv gives tests real PostgreSQL, Redis and Chromium. A missing program fails the test, and every
// process that it starts ends with the test binary. Under -short, a test that needs one is skipped.
package testenv

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// Main runs a package's tests and cleans up after them. Call it from TestMain.
func Main(m *testing.M) {
	shared.managed = true
	code := m.Run()
	if err := shared.close(); err != nil {
		fmt.Fprintln(os.Stderr, "testenv:", err)
		code = 1
	}
	os.Exit(code)
}

// TempDir is t.TempDir, but PostgreSQL's unprivileged user can reach it when tests run as root.
func TempDir(t testing.TB) string {
	t.Helper()
	dir, err := makeTempDir()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := os.RemoveAll(dir); err != nil {
			t.Error(err)
		}
	})
	return dir
}

func makeTempDir() (string, error) {
	parent := ""
	if os.Geteuid() == 0 {
		parent = "/tmp" // root's TMPDIR may be private
	}
	dir, err := os.MkdirTemp(parent, "toolbooth-test-")
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755)
}

// startDir is read before any test can change it.
var startDir, _ = os.Getwd()

// Root is the top of the checkout.
func Root() string {
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	panic("testenv: no go.mod above " + startDir)
}

// Shared returns a path in the reference folder beside the checkout, and skips the test if that
// folder is absent.
func Shared(t testing.TB, path ...string) string {
	t.Helper()
	dir := filepath.Join(filepath.Dir(Root()), "shared")
	if _, err := os.Stat(dir); err != nil {
		t.Skip("skipped: this test reads reference files from ../shared, which is not beside the checkout")
	}
	return filepath.Join(dir, filepath.Join(path...))
}

// SkipIfShort leaves out of a quick run a test that starts the program.
func SkipIfShort(t testing.TB, program string) {
	t.Helper()
	if testing.Short() {
		t.Skip("skipped under -short: this test starts " + program)
	}
}

// Chromium returns the browser program.
func Chromium(t testing.TB) string {
	t.Helper()
	SkipIfShort(t, "Chromium")
	return program(t, "chromium", "chromium-browser", "google-chrome",
		"/Applications/Chromium.app/Contents/MacOS/Chromium", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome")
}

func program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatalf("%s is not installed: `make test` installs it", names[0])
	return ""
}

// Ports come from below the range that kernels hand to outgoing connections and to listeners on
// port 0, so none is taken while its server is stopped. A test binary reserves a block by
// listening on the block's first port.
const (
	firstPort  = 20000
	blockSize  = 100
	blockCount = 120
)

var ports struct {
	sync.Mutex
	reservations []net.Listener
	next, end    int
}

// FreeAddr returns a loopback address that nothing listens on and no other test is given.
func FreeAddr(t testing.TB) string {
	t.Helper()
	ports.Lock()
	defer ports.Unlock()
	for {
		if ports.next == ports.end && !reserveBlock() {
			t.Fatalf("no free port from %d to %d", firstPort, firstPort+blockSize*blockCount)
		}
		addr := fmt.Sprintf("127.0.0.1:%d", ports.next)
		ports.next++
		if probe, err := net.Listen("tcp", addr); err == nil {
			_ = probe.Close()
			return addr
		}
	}
}

func reserveBlock() bool {
	for i := range blockCount {
		first := firstPort + (os.Getpid()+i)%blockCount*blockSize
		if reservation, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", first)); err == nil {
			ports.reservations = append(ports.reservations, reservation)
			ports.next = first + 1
			ports.end = first + blockSize
			return true
		}
	}
	return false
}

// Eventually polls until done reports true, for what gives no signal. It fails the test after a
// minute, naming what it waited for.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for pause := 5 * time.Millisecond; !done(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}
