package local

import (
	"context"
	"errors"
	"maps"
	"os"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/gateway/upstream"
	"github.com/toolbooth/toolbooth/internal/isolation/fair"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/isolation/sandbox"
)

const (
	firstRestartDelay = 250 * time.Millisecond
	maxRestartDelay   = 30 * time.Second
	// A call waits for a restart that is this near, and otherwise fails at once.
	maxRestartWait = 2 * time.Second
	// A child that has run this long clears the failures before it.
	healthyAfter = time.Minute
)

// Command is what an entry of the servers file runs.
type Command struct {
	Path string
	Args []string
	// Env is NAME=value. It may replace PATH and HOME.
	Env []string
	Dir string
}

// Program starts one server's children.
type Program struct {
	// Log is the end of what they have written to standard error.
	Log Log

	pool    *Pool
	server  uuid.UUID
	command Command

	mutex sync.Mutex
	// failures are by owner, so that whoever crashes a child delays no other's.
	failures map[uuid.UUID]failures
}

type failures struct {
	count     int
	notBefore time.Time
}

// Program starts nothing.
func (p *Pool) Program(server uuid.UUID, command Command) *Program {
	return &Program{pool: p, server: server, command: command, failures: map[uuid.UUID]failures{}}
}

// Dial starts a child. It is an upstream.Dialer.
func (p *Program) Dial(ctx context.Context, owner uuid.UUID) (upstream.Pipe, error) {
	if err := p.awaitRestart(ctx, owner); err != nil {
		return nil, err
	}
	releasePlace, err := p.pool.takePlace(ctx)
	if err != nil {
		return nil, err
	}
	home := p.pool.takeHome(p.server, owner)
	release := func() {
		p.pool.releaseHome(home)
		releasePlace()
	}
	started := newChild(p, owner, fair.Account(ctx))
	if err := p.start(started, home); err != nil {
		release()
		p.Log.note("toolbooth: the command cannot be started: " + err.Error())
		return nil, stopped("could not be started").WithCause(err)
	}
	started.watch(release)
	return started, nil
}

func (p *Program) start(c *child, home string) error {
	if err := furnish(home); err != nil {
		return err
	}
	stdin, toStdin, noStdin := os.Pipe()
	fromStdout, stdout, noStdout := os.Pipe()
	defer closeAll(stdin, stdout)
	err := errors.Join(noStdin, noStdout)
	if err == nil {
		c.process, err = sandbox.Start(sandbox.Program{
			Command: p.command.Path, Args: p.command.Args, Dir: p.command.Dir,
			Env:    append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + home}, p.command.Env...),
			Hidden: p.pool.dataDir, Kept: []string{home, downloadsOf(home)},
			Stdin: stdin, Stdout: stdout, Stderr: &p.Log,
		})
	}
	if err != nil {
		closeAll(toStdin, fromStdout)
	}
	c.stdin = toStdin
	c.stdout = fromStdout
	return err
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // It may be nil, or closed already.
	}
}

func stopped(how string) *fault.Error {
	return fault.New(fault.UpstreamFailed, "The server's command %s. The operator can read its last output on the server's page.", how)
}

func (p *Program) awaitRestart(ctx context.Context, owner uuid.UUID) error {
	p.mutex.Lock()
	wait := time.Until(p.failures[owner].notBefore)
	p.mutex.Unlock()
	if wait > maxRestartWait {
		return stopped("keeps failing, so it is not started again for " + wait.Round(time.Second).String()).WithRetryAfter(wait)
	}
	return pause.For(ctx, wait)
}

// noteEnd doubles the delay before the owner's next child with each that fails.
func (p *Program) noteEnd(owner uuid.UUID, failed bool, lived time.Duration) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	maps.DeleteFunc(p.failures, func(_ uuid.UUID, old failures) bool { return time.Since(old.notBefore) > 10*healthyAfter })
	if !failed || lived > healthyAfter {
		delete(p.failures, owner)
	}
	if failed {
		count := p.failures[owner].count
		delay := min(firstRestartDelay<<min(count, 10), maxRestartDelay)
		p.failures[owner] = failures{count: count + 1, notBefore: time.Now().Add(delay)}
	}
}
