package tunnel

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/store/bus"
	"github.com/toolbooth/toolbooth/internal/store/keyring"
	"github.com/toolbooth/toolbooth/internal/store/redisclient"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startNode(t *testing.T, redis *testenv.RedisServer, secret string) *Node {
	keys, err := keyring.New([]byte(secret))
	must(t, err)
	node := New(redisclient.NewBus(testenv.RedisClient(t, redis.URL())), keys)
	ctx, stop := context.WithCancel(context.Background())
	go node.Run(ctx)
	t.Cleanup(func() {
		stop()
		_ = node.Close()
	})
	return node
}

func connect(t *testing.T, from, to *Node) (near, far net.Conn) {
	near, err := from.Dial(to.ID)
	must(t, err)
	far, err = to.Accept()
	must(t, err)
	for _, conn := range []net.Conn{near, far} {
		must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		t.Cleanup(func() { _ = conn.Close() })
	}
	return near, far
}

func wantRead(t *testing.T, from io.Reader, want []byte) {
	t.Helper()
	got := make([]byte, len(want))
	if count, err := io.ReadFull(from, got); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("read %d bytes that are not the %d sent (%v)", count, len(want), err)
	}
}

func wantEnd(t *testing.T, conn net.Conn) {
	t.Helper()
	if rest, err := io.ReadAll(conn); err != nil || len(rest) > 0 {
		t.Fatalf("%d more bytes and %v, want the end", len(rest), err)
	}
}

func TestBytesArriveOnceAndInOrderThoughRedisRestarts(t *testing.T) {
	t.Parallel()
	redis := testenv.Redis(t)
	first, second := startNode(t, redis, "ours"), startNode(t, redis, "ours")
	near, far := connect(t, first, second)
	sent := make([]byte, 30*frameBytes+1)
	_, _ = rand.Read(sent)
	go func() { _, _ = io.Copy(far, far) }()
	go func() { _, _ = near.Write(sent) }()
	wantRead(t, near, sent[:len(sent)/2])
	redis.Stop()
	redis.Start()
	wantRead(t, near, sent[len(sent)/2:])
	must(t, near.Close())
	testenv.Eventually(t, "both nodes forget the link", func() bool { return !first.hasLinks() && !second.hasLinks() })
}

func TestAReaderThatWaitsLosesNothingAndStallsNoOther(t *testing.T) {
	t.Parallel()
	redis := testenv.Redis(t)
	first, second := startNode(t, redis, "ours"), startNode(t, redis, "ours")
	frames, stop, err := first.bus.Subscribe(t.Context(), topicOf(second.ID))
	must(t, err)
	defer stop()
	slowNear, slowFar := connect(t, first, second)
	sent := []byte(strings.Repeat("private words ", frameBytes/4))
	go func() {
		_, _ = slowNear.Write(sent)
		_ = slowNear.Close()
	}()
	for copies := 0; copies < 4; {
		sealed := <-frames
		if bytes.Contains(sealed, []byte("private words")) {
			t.Fatal("Redis can read a frame")
		}
		if len(sealed) > frameBytes {
			copies++
		}
	}
	near, far := connect(t, first, second)
	go func() { _, _ = near.Write([]byte("other")) }()
	wantRead(t, far, []byte("other"))
	wantRead(t, slowFar, sent)
	wantEnd(t, slowFar)
}

func TestALinkEndsWhenTheOtherNodeFallsSilent(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for the time-outs")
	}
	t.Parallel()
	redis := testenv.Redis(t)
	first, second := startNode(t, redis, "ours"), startNode(t, redis, "ours")
	near, _ := connect(t, first, second)
	second.bus.Close()
	wantEnd(t, near)
}

func TestDialSaysWhyItFails(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for the time-outs")
	}
	t.Parallel()
	redis := testenv.Redis(t)
	node, closed, stranger := startNode(t, redis, "ours"), startNode(t, redis, "ours"), startNode(t, redis, "theirs")
	must(t, closed.Close())
	for name, id := range map[string]uuid.UUID{"unknown": uuid.New(), "closed": closed.ID, "with another key": stranger.ID} {
		if _, err := node.Dial(id); !errors.Is(err, ErrGone) {
			t.Errorf("a node that is %s: %v, want ErrGone", name, err)
		}
	}
	if _, err := New(bus.New(nil), node.keys).Dial(node.ID); !errors.Is(err, ErrGone) {
		t.Errorf("without Redis: %v, want ErrGone", err)
	}
	living := startNode(t, redis, "ours")
	redis.Stop()
	if _, err := node.Dial(living.ID); !fault.Is(err, fault.Unavailable) {
		t.Errorf("while Redis is away: %v, want UNAVAILABLE", err)
	}
	if node.hasLinks() {
		t.Error("a failed dial left its link")
	}
}
