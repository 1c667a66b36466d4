// Package localdb runs a private PostgreSQL inside a data folder, on a Unix socket.
package localdb

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/isolation/tether"
)

const (
	stopTimeout  = time.Minute
	restartPause = 2 * time.Second
)

// DefaultDataDir is where Toolbooth keeps its data unless told otherwise. Root's home is closed
// to the user that PostgreSQL runs as, so root gets a system folder.
func DefaultDataDir() (string, error) {
	if os.Geteuid() == 0 {
		return "/var/lib/toolbooth", nil
	}
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "toolbooth"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("there is no default data folder (%w): set TOOLBOOTH_DATA_DIR", err)
	}
	if runtime.GOOS == "darwin" {
		return filepath.Join(home, "Library", "Application Support", "toolbooth"), nil
	}
	return filepath.Join(home, ".local", "share", "toolbooth"), nil
}

// Server is a running PostgreSQL. It is started again if it dies, and it ends with this process.
type Server struct {
	folder   *folder
	programs *programs
	claim    *os.File

	cancel   context.CancelCauseFunc
	stopped  chan error
	stopOnce sync.Once
	stopErr  error
}

var errAborted = errors.New("aborted")

// Start makes the database in dataDir if there is none, and returns once it takes connections.
// ctx bounds the start only. The error wraps ErrInUse if another process has the folder.
//
// As root, Start lets other users pass through dataDir (without listing it), so whatever else
// is kept there must be private by its own mode.
func Start(ctx context.Context, dataDir string) (*Server, error) {
	f, err := openFolder(dataDir)
	if err != nil {
		return nil, err
	}
	s := &Server{folder: f, stopped: make(chan error, 1)}
	if s.claim, err = f.claim(ctx); err != nil {
		return nil, err
	}
	postgres, err := s.boot(ctx)
	if err != nil {
		s.release()
		return nil, err
	}
	life, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	s.cancel = cancel
	go func() { s.stopped <- s.supervise(life, postgres) }()
	return s, nil
}

// StartExisting is Start, but makes no database.
func StartExisting(ctx context.Context, dataDir string) (*Server, error) {
	if _, err := os.Stat((&folder{dir: dataDir}).clusterDir()); err != nil {
		return nil, fmt.Errorf("found no database in %s: set TOOLBOOTH_DATA_DIR as for `toolbooth serve`, "+
			"and run as the same user: %w", dataDir, err)
	}
	return Start(ctx, dataDir)
}

// Borrow returns the URL of the database that dataDir already has. If no other process is running
// it, this one does until release is called.
func Borrow(ctx context.Context, dataDir string) (url string, release func() error, err error) {
	server, err := StartExisting(ctx, dataDir)
	if err == nil {
		return server.URL(), server.Stop, nil
	}
	if !errors.Is(err, ErrInUse) {
		return "", nil, err
	}
	f, err := openFolder(dataDir)
	if err != nil {
		return "", nil, err
	}
	return f.url(databaseName), func() error { return nil }, nil
}

// URL connects to the database. It is the same at every start on one folder.
func (s *Server) URL() string { return s.folder.url(databaseName) }

// Stop shuts PostgreSQL down cleanly and frees the folder. Calling it again does nothing.
func (s *Server) Stop() error { return s.end(context.Canceled) }

// Abort is Stop without the closing checkpoint: the next start recovers as after a crash.
func (s *Server) Abort() error { return s.end(errAborted) }

func (s *Server) end(cause error) error {
	s.stopOnce.Do(func() {
		s.cancel(cause)
		s.stopErr = <-s.stopped
		s.folder.removeSocketDir()
		s.release()
	})
	return s.stopErr
}

func (s *Server) release() {
	if s.programs != nil {
		s.programs.release()
	}
	unlock(s.claim)
}

func (s *Server) boot(ctx context.Context) (*tether.Process, error) {
	major, err := s.folder.majorVersion()
	if err != nil {
		return nil, err
	}
	if err := s.folder.admitOwner(ctx); err != nil {
		return nil, err
	}
	if s.programs, err = findPrograms(ctx, s.folder, major); err != nil {
		return nil, err
	}
	if major == 0 {
		if err := s.initialise(ctx); err != nil {
			return nil, err
		}
	}
	return s.launch(ctx)
}

// supervise keeps PostgreSQL running until life ends, then shuts it down.
func (s *Server) supervise(life context.Context, postgres *tether.Process) error {
	for {
		select {
		case <-life.Done():
			if errors.Is(context.Cause(life), errAborted) {
				return shutDown(postgres, syscall.SIGQUIT)
			}
			return shutDown(postgres, syscall.SIGINT)
		case <-postgres.Done():
			slog.Warn("the embedded PostgreSQL ended; starting it again", "cause", postgres.Wait(), "log", s.folder.logPath())
			postgres = s.relaunch(life)
			if postgres == nil {
				return nil
			}
		}
	}
}

// relaunch tries for as long as the server lives, since a full disk can be mended meanwhile.
func (s *Server) relaunch(life context.Context) *tether.Process {
	for life.Err() == nil {
		postgres, err := s.launch(life)
		if err == nil {
			return postgres
		}
		if pause.For(life, restartPause) == nil {
			slog.Error("the embedded PostgreSQL did not start; trying again", "error", err)
		}
	}
	return nil
}

func shutDown(postgres *tether.Process, how syscall.Signal) error {
	postgres.Signal(how)
	select {
	case <-postgres.Done():
		return nil
	case <-time.After(stopTimeout):
		postgres.Signal(syscall.SIGKILL)
		<-postgres.Done()
		return fmt.Errorf("PostgreSQL did not stop within %s and was killed; it will recover at the next start", stopTimeout)
	}
}
