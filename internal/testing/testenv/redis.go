package testenv

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/toolbooth/toolbooth/internal/isolation/tether"
)

// RedisServer is a Redis of one test's own. It saves nothing, so it comes back empty.
type RedisServer struct {
	t       testing.TB
	addr    string
	dir     string
	args    []string
	process *tether.Process
}

// Redis starts a server on a free port. Any args are further redis-server options.
func Redis(t testing.TB, args ...string) *RedisServer {
	t.Helper()
	SkipIfShort(t, "Redis")
	r := &RedisServer{t: t, addr: FreeAddr(t), dir: t.TempDir(), args: args}
	r.Start()
	t.Cleanup(r.Stop)
	return r
}

// Addr is the server's host and port.
func (r *RedisServer) Addr() string { return r.addr }

// URL stays the same across restarts.
func (r *RedisServer) URL() string { return "redis://" + r.addr }

// Start brings a stopped server back.
func (r *RedisServer) Start() {
	r.t.Helper()
	host, port, _ := net.SplitHostPort(r.addr)
	conf := filepath.Join(r.dir, "redis.conf")
	log := filepath.Join(r.dir, "redis.log")
	if err := os.WriteFile(conf, nil, 0o600); err != nil { // Sentinel insists on a file
		r.t.Fatal(err)
	}
	args := append([]string{conf, "--bind", host, "--port", port, "--dir", r.dir, "--logfile", log, "--save", ""}, r.args...)
	process, err := tether.Start(exec.Command(program(r.t, "redis-server"), args...), syscall.SIGKILL)
	if err != nil {
		r.t.Fatal(err)
	}
	r.process = process
	Eventually(r.t, "Redis answers", func() bool {
		select {
		case <-process.Done():
			said, _ := os.ReadFile(log)
			r.t.Fatalf("redis-server %q ended (%v):\n%s", args, process.Wait(), said)
		default:
		}
		_, err := r.send("PING")
		return err == nil
	})
}

// Stop kills the server.
func (r *RedisServer) Stop() {
	r.process.Signal(syscall.SIGKILL)
	<-r.process.Done()
}

// Signal can freeze the server and wake it.
func (r *RedisServer) Signal(signal syscall.Signal) { r.process.Signal(signal) }

// Flush empties the running server, scripts included.
func (r *RedisServer) Flush() {
	r.t.Helper()
	for _, command := range []string{"FLUSHALL", "SCRIPT FLUSH"} {
		if reply, err := r.send(command); err != nil || reply != "+OK" {
			r.t.Fatalf("%s: %q, %v", command, reply, err)
		}
	}
}

func (r *RedisServer) send(command string) (string, error) {
	conn, err := net.Dial("tcp", r.addr)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(30 * time.Second))
	if _, err := fmt.Fprintf(conn, "%s\r\n", command); err != nil {
		return "", err
	}
	reply, err := bufio.NewReader(conn).ReadString('\n')
	return strings.TrimSpace(reply), err
}
