package runs

import (
	"context"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
	"github.com/toolbooth/toolbooth/runs/internal/queue"
)

func TestMemoryAndRedisAgreeOnRandomChanges(t *testing.T) {
	const seed = 1
	random, ctx := rand.New(rand.NewPCG(seed, seed)), t.Context()
	queues := []queue.Queue{queue.NewMemory(), redisQueue{testenv.RedisClient(t, testenv.Redis(t).URL())}}
	var tickets []queue.Ticket
	for account := range 3 {
		id, keys := ids.New(), []uuid.UUID{ids.New(), ids.New(), ids.New()}
		for range 15 {
			tickets = append(tickets, queue.Ticket{Account: id, Key: keys[random.IntN(len(keys))], Run: ids.New(), Slots: account * 2})
		}
	}
	var longest, passes int
	for step := range 2000 {
		ticket, action := tickets[random.IntN(len(tickets))], random.IntN(20)
		var taken [2]bool
		var passed [2]uuid.UUID
		var seen [2]queue.Snapshot
		for i, each := range queues {
			var err error
			switch {
			case step == 50:
				err = each.Open(ctx)
			case action < 3:
				taken[i], err = each.Try(ctx, ticket)
			case action < 11:
				err = each.Offer(ctx, ticket)
			case action < 12:
				err = each.Occupy(ctx, ticket)
			case action < 15:
				passed[i], err = each.Pass(ctx, ticket.Account, ticket.Run)
			default:
				err = each.Leave(ctx, ticket.Account, ticket.Run)
			}
			if err == nil {
				seen[i], err = each.Snapshot(ctx)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if taken[0] != taken[1] || passed[0] != passed[1] || !reflect.DeepEqual(seen[0], seen[1]) {
			t.Fatalf("seed %d, step %d: memory has %v %v, Redis %v %v", seed, step, taken[0], seen[0], taken[1], seen[1])
		}
		longest = max(longest, len(seen[0].Waiting))
		if passed[0] != uuid.Nil {
			passes++
		}
	}
	if longest < 10 || passes < 10 {
		t.Errorf("the queue grew to %d and passed on %d slots, so its order went untested", longest, passes)
	}
}

func TestAdmissionsArriveInOrderOnceTheQueueIsOpen(t *testing.T) {
	shared := redisQueue{testenv.RedisClient(t, testenv.Redis(t).URL())}
	for name, each := range map[string]queue.Queue{"memory": queue.NewMemory(), "redis": shared} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			account, runs := ids.New(), []uuid.UUID{ids.New(), ids.New(), ids.New()}
			for _, run := range runs {
				if err := each.Offer(ctx, queue.Ticket{Account: account, Run: run, Slots: 1}); err != nil {
					t.Fatal(err)
				}
			}
			if seen, err := each.Snapshot(ctx); err != nil || len(seen.Slotted) > 0 {
				t.Fatalf("before Open, %v have slots (%v)", slices.Collect(maps.Keys(seen.Slotted)), err)
			}
			_ = each.Open(ctx)
			_ = each.Offer(ctx, queue.Ticket{Account: account, Run: runs[0], Slots: 1})

			var admitted []uuid.UUID
			each.Consume(ctx, func(account, run uuid.UUID) {
				_ = each.Leave(ctx, account, run)
				if admitted = append(admitted, run); len(admitted) == len(runs) {
					cancel()
				}
			})
			if !slices.Equal(admitted, runs) {
				t.Errorf("admitted %v, want %v", admitted, runs)
			}
		})
	}
}
