package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/isolation/pause"
)

const (
	homesFolder = "servers"
	homeLife    = 90 * 24 * time.Hour
	// downloadsFolder is among a server's homes, which all link to it.
	downloadsFolder = "downloads"
)

// downloadCaches are where npx and uvx keep programs, which each new home would otherwise fetch again.
var downloadCaches = []string{".npm", ".cache/uv"}

// takeHome gives an owner's first home that no child has, since two copies of a program rarely share one well.
func (p *Pool) takeHome(server, owner uuid.UUID) (home string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for number := 1; home == "" || p.homes[home]; number++ {
		home = filepath.Join(p.dataDir, homesFolder, server.String(), fmt.Sprintf("%s-%d", owner, number))
	}
	p.homes[home] = true
	return home
}

func (p *Pool) releaseHome(home string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	delete(p.homes, home)
}

func downloadsOf(home string) string { return filepath.Join(filepath.Dir(home), downloadsFolder) }

func furnish(home string) error {
	for _, cache := range downloadCaches {
		shared := filepath.Join(downloadsOf(home), filepath.Base(cache))
		link := filepath.Join(home, cache)
		if err := errors.Join(os.MkdirAll(shared, 0o700), os.MkdirAll(filepath.Dir(link), 0o700)); err != nil {
			return err
		}
		if err := os.Symlink(shared, link); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	now := time.Now()
	return errors.Join(os.Chtimes(home, now, now), os.Chtimes(downloadsOf(home), now, now))
}

// KeepTidy deletes the homes in which no child has been started for 90 days, until ctx ends.
func (p *Pool) KeepTidy(ctx context.Context) {
	for {
		p.deleteOldHomes()
		if pause.For(ctx, 24*time.Hour) != nil {
			return
		}
	}
}

func (p *Pool) deleteOldHomes() {
	homes, _ := fs.Glob(os.DirFS(p.dataDir), homesFolder+"/*/*") // The pattern is sound.
	for _, home := range homes {
		home = filepath.Join(p.dataDir, home)
		p.mutex.Lock()
		inUse := p.homes[home]
		p.mutex.Unlock()
		if info, err := os.Lstat(home); err == nil && time.Since(info.ModTime()) > homeLife && !inUse {
			_ = os.RemoveAll(home) // The next sweep tries again.
		}
	}
}
