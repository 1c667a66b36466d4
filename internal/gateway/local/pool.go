// Package local runs the MCP servers that are commands on this machine, and speaks to them on their standard streams.
package local

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/isolation/fair"
)

// Limits bound one node's children.
type Limits struct {
	MaxChildren int
	// Idle is how long a child may go without a request.
	Idle time.Duration
}

// Pool is all of a node's children.
type Pool struct {
	dataDir string
	idle    time.Duration
	places  *fair.Pool

	mutex    sync.Mutex
	children map[*child]bool
	// homes are those in use.
	homes map[string]bool
}

// NewPool keeps the children's homes in the data folder, and hides the rest of it from them.
func NewPool(dataDir string, limits Limits) *Pool {
	return &Pool{
		dataDir: dataDir,
		idle:    limits.Idle,
		places: fair.NewPool(fair.Limits{
			Name:     fmt.Sprintf("%d local servers running at once", limits.MaxChildren),
			Capacity: int64(limits.MaxChildren),
			Reserved: int64(limits.MaxChildren / 8),
		}),
		children: map[*child]bool{},
		homes:    map[string]bool{},
	}
}

// takePlace stops an idle child to make room, if need be.
func (p *Pool) takePlace(ctx context.Context) (release func(), err error) {
	const maxEvictions = 3
	for range maxEvictions {
		if release, err = p.places.Acquire(ctx, 1); err == nil {
			return release, nil
		}
		evicted := p.evict(fair.Account(ctx))
		if evicted == nil {
			return nil, err
		}
		select {
		case <-evicted.gone:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return p.places.Acquire(ctx, 1)
}

// evict takes from the account that has most, and there from the owner that has most. No account loses
// a child to one that would then have more.
func (p *Pool) evict(account string) *child {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	ofAccount := map[string]int{}
	ofOwner := map[uuid.UUID]int{}
	for each := range p.children {
		ofAccount[each.account]++
		ofOwner[each.owner]++
	}
	candidates := slices.DeleteFunc(slices.Collect(maps.Keys(p.children)), func(each *child) bool {
		return each.holds > 0 || each.account != account && ofAccount[each.account] <= ofAccount[account]+1
	})
	if len(candidates) == 0 {
		return nil
	}
	victim := slices.MaxFunc(candidates, func(a, b *child) int {
		return cmp.Or(
			cmp.Compare(ofAccount[a.account], ofAccount[b.account]),
			cmp.Compare(ofOwner[a.owner], ofOwner[b.owner]),
			b.usedAt.Compare(a.usedAt))
	})
	victim.Close()
	return victim
}

// Close stops every child, and waits for them.
func (p *Pool) Close() {
	p.mutex.Lock()
	children := slices.Collect(maps.Keys(p.children))
	p.mutex.Unlock()
	for _, each := range children {
		each.Close()
	}
	for _, each := range children {
		<-each.gone
	}
}
