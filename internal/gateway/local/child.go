package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/gateway/upstream"
	"github.com/toolbooth/toolbooth/internal/isolation/sandbox"
)

// maxNoiseBytes is how much a child may write to standard output, between two messages, that is no message.
const maxNoiseBytes = 1 << 20

// statusNotFound is the exit status, as in a shell, of a command that could not be run.
const statusNotFound = 127

// child is one running copy of a program, as an upstream.Pipe.
type child struct {
	program       *Program
	owner         uuid.UUID
	account       string
	startedAt     time.Time
	process       *sandbox.Process
	stdin, stdout *os.File
	lines         *upstream.Lines
	// writing is a lock that can be waited for with a context.
	writing chan struct{}
	// closed means that it was told to stop, or has. gone is closed once its place is free.
	closed atomic.Bool
	gone   chan struct{}

	// The pool's mutex guards these.
	holds  int
	usedAt time.Time
	idle   *time.Timer
}

func newChild(program *Program, owner uuid.UUID, account string) *child {
	return &child{
		program: program, owner: owner, account: account, startedAt: time.Now(),
		writing: make(chan struct{}, 1), gone: make(chan struct{}), usedAt: time.Now(),
	}
}

// watch enters the child in the pool until it ends.
func (c *child) watch(release func()) {
	pool := c.program.pool
	pool.mutex.Lock()
	defer pool.mutex.Unlock()
	pool.children[c] = true
	c.idle = time.AfterFunc(pool.idle, func() {
		pool.mutex.Lock()
		defer pool.mutex.Unlock()
		if c.holds == 0 {
			c.Close()
		}
	})
	go func() {
		<-c.process.Done()
		c.idle.Stop()
		pool.mutex.Lock()
		delete(pool.children, c)
		pool.mutex.Unlock()
		release()
		close(c.gone)
	}()
}

func (c *child) Hold() (release func()) {
	pool := c.program.pool
	pool.mutex.Lock()
	defer pool.mutex.Unlock()
	c.holds++
	return func() {
		pool.mutex.Lock()
		defer pool.mutex.Unlock()
		c.holds--
		c.usedAt = time.Now()
		c.idle.Reset(pool.idle)
	}
}

func (c *child) Close() {
	c.closed.Store(true)
	closeAll(c.stdin, c.stdout)
	c.process.Stop()
}

func (c *child) Send(ctx context.Context, message []byte) error {
	select {
	case c.writing <- struct{}{}:
		defer func() { <-c.writing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if c.closed.Load() {
		return upstream.ErrClosed
	}
	_ = c.stdin.SetWriteDeadline(time.Time{})
	// Half a message would spoil every later one, so a child that stops reading is ended.
	defer context.AfterFunc(ctx, func() { _ = c.stdin.SetWriteDeadline(time.Now().Add(time.Second)) })()
	written, err := c.stdin.Write(append(message, '\n'))
	switch {
	case err == nil:
		return nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		c.Close()
		return stopped("does not read its input")
	case written == 0:
		return upstream.ErrClosed
	}
	return stopped("ended")
}

func (c *child) Receive(ctx context.Context) (message []byte, err error) {
	spoke := c.lines != nil
	if !spoke {
		c.lines = upstream.NewLines(ctx, c.stdout)
	}
	if message, err = c.nextMessage(); err == nil {
		return message, nil
	}
	told := c.closed.Load()
	c.Close()
	c.program.noteEnd(c.owner, !told || !spoke, time.Since(c.startedAt))
	code := c.process.ExitCode() // All its standard error is in the log by now.
	if _, explained := errors.AsType[*fault.Error](err); explained {
		return nil, err
	}
	if told {
		return nil, stopped("was stopped before it answered")
	}
	c.program.Log.note(fmt.Sprintf("toolbooth: the command ended with status %d", code))
	switch {
	case !spoke && code == statusNotFound:
		return nil, stopped("could not be started")
	case !spoke:
		return nil, stopped(fmt.Sprintf("ended with status %d as it started", code))
	}
	return nil, stopped(fmt.Sprintf("ended with status %d before it answered. The call may have run, so it was not repeated", code))
}

// nextMessage passes over lines such as a banner, which many programs print where only messages belong.
func (c *child) nextMessage() ([]byte, error) {
	for noise := 0; noise <= maxNoiseBytes; {
		line, err := c.lines.Next()
		if err != nil {
			return nil, err
		}
		line = bytes.TrimSpace(line)
		if bytes.HasPrefix(bytes.TrimPrefix(line, []byte("[")), []byte("{")) && bytes.Contains(line, []byte(`"jsonrpc"`)) {
			return line, nil
		}
		noise += len(line) + 1
		if len(line) > 0 {
			c.program.Log.note(fmt.Sprintf("stdout: %.500s", line))
		}
	}
	return nil, stopped(fmt.Sprintf("wrote more than %d MiB that is not MCP to its standard output", maxNoiseBytes>>20))
}
