package runs

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/redis/go-redis/v9"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/runs/internal/queue"
)

// shardCount is how many hash tags the accounts spread over. All keys of one share a Cluster slot,
// and every node keeps one connection waiting on each one's stream.
const shardCount = 8

const (
	consumerGroup = "workers"
	// Nothing is acknowledged, since the sweeper repeats lost hand-offs, so all nodes can share one name.
	consumerName = "node"
	// A short block bounds how long a node that is stopping may still be handed runs.
	blockFor          = time.Second
	readRetryInterval = 200 * time.Millisecond
)

//go:embed redis_queue.lua
var changeSource string

var changeScript = redis.NewScript(changeSource)

// redisQueue shares the queue between nodes. It is not in package queue, because each package that names
// a go-redis type takes seconds longer to compile, and this one must anyway.
type redisQueue struct{ client redis.UniversalClient }

// shard is the prefix of a shard's keys.
type shard string

var shards = func() (all [shardCount]shard) {
	for i := range all {
		all[i] = shard(fmt.Sprintf("toolbooth:{line%d}:", i))
	}
	return all
}()

func (s shard) key(name string) string { return string(s) + name }

func redisAway(err error) error {
	if err == nil {
		return nil
	}
	return fault.Away("Redis", err)
}

func (r redisQueue) change(ctx context.Context, action string, ticket queue.Ticket) (slotted uuid.UUID, _ error) {
	s := shards[ticket.Account[15]%shardCount]
	account := ticket.Account.String()
	keys := []string{
		s.key("built"), s.key("accounts"), s.key("admitted"),
		s.key("slots:" + account), s.key("waiting:" + account), s.key("state:" + account),
	}
	run, err := changeScript.Run(ctx, r.client, keys,
		action, account, ticket.Run.String(), ticket.Key.String(), ticket.Slots, queue.HandoffBacklog).Text()
	return parseID(run), redisAway(err)
}

func (r redisQueue) Try(ctx context.Context, ticket queue.Ticket) (bool, error) {
	slotted, err := r.change(ctx, "try", ticket)
	return slotted == ticket.Run, err
}

func (r redisQueue) Offer(ctx context.Context, ticket queue.Ticket) error {
	_, err := r.change(ctx, "offer", ticket)
	return err
}

func (r redisQueue) Occupy(ctx context.Context, ticket queue.Ticket) error {
	_, err := r.change(ctx, "occupy", ticket)
	return err
}

func (r redisQueue) Leave(ctx context.Context, account, run uuid.UUID) error {
	_, err := r.change(ctx, "leave", queue.Ticket{Account: account, Run: run})
	return err
}

func (r redisQueue) Pass(ctx context.Context, account, run uuid.UUID) (uuid.UUID, error) {
	return r.change(ctx, "pass", queue.Ticket{Account: account, Run: run})
}

func (r redisQueue) Open(ctx context.Context) error {
	_, err := r.client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for _, s := range shards {
			pipe.Set(ctx, s.key("built"), 1, 0)
		}
		return nil
	})
	return redisAway(err)
}

// Snapshot is not one moment, which is why the sweeper looks twice before it acts.
func (r redisQueue) Snapshot(ctx context.Context) (queue.Snapshot, error) {
	var built [shardCount]*redis.IntCmd
	var accounts [shardCount]*redis.StringSliceCmd
	pipe := r.client.Pipeline()
	for i, s := range shards {
		built[i] = pipe.Exists(ctx, s.key("built"))
		accounts[i] = pipe.SMembers(ctx, s.key("accounts"))
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return queue.Snapshot{}, redisAway(err)
	}

	snapshot := queue.EmptySnapshot()
	slotted := map[string]*redis.StringSliceCmd{}
	waiting := map[string]*redis.StringSliceCmd{}
	for i, s := range shards {
		snapshot.Built = snapshot.Built && built[i].Val() == 1
		for _, account := range accounts[i].Val() {
			slotted[account] = pipe.SMembers(ctx, s.key("slots:"+account))
			waiting[account] = pipe.ZRange(ctx, s.key("waiting:"+account), 0, -1)
		}
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return queue.Snapshot{}, redisAway(err)
	}
	collect(slotted, snapshot.Slotted)
	collect(waiting, snapshot.Waiting)
	return snapshot, nil
}

func collect(runsByAccount map[string]*redis.StringSliceCmd, into map[uuid.UUID]uuid.UUID) {
	for account, runs := range runsByAccount {
		for _, run := range runs.Val() {
			into[parseID(run)] = parseID(account)
		}
	}
}

// parseID gives uuid.Nil, which is no run's id, for what we did not write.
func parseID(value any) uuid.UUID {
	text, _ := value.(string)
	id, _ := uuid.Parse(text)
	return id
}

func (r redisQueue) Consume(ctx context.Context, admitted func(account, run uuid.UUID)) {
	var readers sync.WaitGroup
	for _, s := range shards {
		readers.Go(func() {
			for ctx.Err() == nil {
				if err := r.read(ctx, s.key("admitted"), admitted); err != nil {
					_ = pause.For(ctx, readRetryInterval)
				}
			}
		})
	}
	readers.Wait()
}

func (r redisQueue) read(ctx context.Context, stream string, admitted func(account, run uuid.UUID)) error {
	streams, err := r.client.XReadGroup(ctx, &redis.XReadGroupArgs{
		Group: consumerGroup, Consumer: consumerName, Streams: []string{stream, ">"}, Count: 64, Block: blockFor, NoAck: true,
	}).Result()
	switch {
	case errors.Is(err, redis.Nil):
		return nil
	case err != nil && strings.HasPrefix(err.Error(), "NOGROUP"):
		return r.client.XGroupCreateMkStream(ctx, stream, consumerGroup, "0").Err()
	case err != nil:
		return err
	}
	for _, message := range streams[0].Messages {
		admitted(parseID(message.Values["account"]), parseID(message.Values["run"]))
	}
	return nil
}
