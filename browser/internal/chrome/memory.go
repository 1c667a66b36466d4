package chrome

import (
	"cmp"
	"log/slog"
	"slices"
	"syscall"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/systeminfo"
	"github.com/prometheus/procfs"

	"github.com/toolbooth/toolbooth/internal/isolation/pause"
)

const memoryInterval = 500 * time.Millisecond

// memoryLimits bound Chromium's renderers, in bytes. V8's own limit leaves out buffers, images and the document.
type memoryLimits struct {
	renderer uint64
	total    uint64
}

var defaultMemoryLimits = memoryLimits{renderer: 1 << 30, total: 4 << 30}

type renderer struct {
	pid   int
	bytes uint64
}

// limitMemory kills the renderers that are over the limits, until Chromium ends. Each belongs to one session,
// which then ends as crashed. It sees memory only on Linux.
func (p *process) limitMemory(limits memoryLimits) {
	for {
		if pause.For(p.alive, memoryInterval) != nil {
			return
		}
		for _, excess := range limits.exceeding(p.renderers()) {
			slog.Warn("a page took too much memory, and was ended", "mib", excess.bytes>>20)
			_ = syscall.Kill(excess.pid, syscall.SIGKILL) // It may have ended by itself.
		}
	}
}

func (p *process) renderers() (found []renderer) {
	listed, _ := call(p.alive, p.peer, systeminfo.GetProcessInfo, cdp.Empty{}) // It is asked again in a moment.
	for _, each := range listed.ProcessInfo {
		if each.Type != "renderer" {
			continue
		}
		proc, err := procfs.NewProc(int(each.ID))
		if err != nil {
			continue
		}
		// A Chromium in a container numbers its processes differently, and those numbers may be strangers' here.
		if stat, err := proc.Stat(); err != nil || stat.PGRP != p.group {
			continue
		}
		if status, err := proc.NewStatus(); err == nil {
			found = append(found, renderer{pid: proc.PID, bytes: status.RssAnon + status.RssShmem + status.VmSwap})
		}
	}
	return found
}

// exceeding keeps the smallest renderers, as many as fit, and returns the rest.
func (l memoryLimits) exceeding(renderers []renderer) []renderer {
	slices.SortFunc(renderers, func(a, b renderer) int { return cmp.Compare(a.bytes, b.bytes) })
	var total uint64
	for i, each := range renderers {
		total += each.bytes
		if each.bytes > l.renderer || total > l.total {
			return renderers[i:]
		}
	}
	return nil
}
