// Package browser is the browser agent: tools that reach a goal in Chromium, a billed step at a time,
// and the means for callers and people to follow and answer them from any node.
package browser

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/toolbooth/toolbooth/browser/internal/agent"
	"github.com/toolbooth/toolbooth/browser/internal/chrome"
	"github.com/toolbooth/toolbooth/browser/internal/store"
	"github.com/toolbooth/toolbooth/internal/identity/vault"
	"github.com/toolbooth/toolbooth/internal/isolation/fair"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/network/egress"
	"github.com/toolbooth/toolbooth/internal/store/bus"
	"github.com/toolbooth/toolbooth/internal/store/files"
	"github.com/toolbooth/toolbooth/internal/store/keyring"
	"github.com/toolbooth/toolbooth/runs"
)

const sweepInterval = time.Hour

// Parts are the server's services that the browser uses.
type Parts struct {
	Pool  *pgxpool.Pool
	Runs  *runs.Service
	Keys  *keyring.Keyring
	Bus   *bus.Bus
	Files *files.Store
	Guard *egress.Guard
}

// Service is safe for concurrent use. It starts Chromium only when a run needs it.
type Service struct {
	parts     Parts
	publicURL string
	off       string
	store     *store.Store
	agent     *agent.Agent
	vault     *vault.Vault
	modes     []*mode
	renders   *fair.Pool
	viewers   viewers
}

// New fails only on a setting that cannot be read. A missing Chromium or model switches tools off.
func New(config Config, parts Parts) (*Service, error) {
	if config.PerNode < 0 || config.PerAccount < 0 || config.ManualIdle < 0 {
		return nil, errors.New("TOOLBOOTH_BROWSER_PER_NODE, _PER_ACCOUNT and _MANUAL_IDLE must be positive")
	}
	s := &Service{
		parts:     parts,
		publicURL: strings.TrimRight(config.PublicURL, "/"),
		store:     &store.Store{Pool: parts.Pool, Keys: parts.Keys},
		vault:     vault.New(parts.Keys),
		renders:   newRenders(),
	}
	program, err := chrome.Find(config.Chromium)
	if err != nil {
		s.off = "The browser is off: " + err.Error() + "."
	}
	s.agent = &agent.Agent{
		Pool:       chrome.NewPool(program, parts.Guard.DialContext),
		Store:      s.store,
		Files:      parts.Files,
		Bus:        parts.Bus,
		Client:     parts.Guard.Client(),
		Watch:      parts.Runs.Watch,
		Browsers:   agent.NewBrowsers(cmp.Or(config.PerNode, 10)),
		PerAccount: cmp.Or(config.PerAccount, 5),
		ManualIdle: cmp.Or(config.ManualIdle, 5*time.Minute),
	}
	if s.modes, err = s.configureModes(config); err != nil {
		return nil, err
	}
	return s, nil
}

// HasChromium reports whether there is a browser at all.
func (s *Service) HasChromium() bool { return s.off == "" }

// Off says what is switched off, and how to switch it on. Empty means that all modes work.
func (s *Service) Off() string {
	for _, mode := range s.modes {
		if mode.tool.Off != "" {
			return mode.tool.Off
		}
	}
	return ""
}

// Close stops Chromium. Drain the runs first.
func (s *Service) Close() { s.agent.Pool.Close() }

// KeepSweeping forgets runs that are past retention until ctx ends. Any number of nodes may run it.
func (s *Service) KeepSweeping(ctx context.Context) {
	for {
		if err := s.store.Sweep(ctx, s.parts.Files.Retention()); err != nil && ctx.Err() == nil {
			slog.WarnContext(ctx, "old browser runs were not deleted", "error", err)
		}
		if pause.For(ctx, sweepInterval) != nil {
			return
		}
	}
}
