// Package tunnel gives nodes connections to each other over the bus, since they know no addresses but Redis's.
// Each frame is sealed, and sent until it is acknowledged.
package tunnel

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/store/bus"
	"github.com/toolbooth/toolbooth/internal/store/keyring"
)

const (
	dialTimeout = 3 * time.Second
	// A node that did not answer is not waited for again so soon.
	goneFor = 10 * time.Second
	purpose = "tunnel"
)

// ErrGone is Dial's error for a node that has died, or takes no more connections.
var ErrGone = errors.New("the node has gone")

// The kinds of frame.
const (
	open byte = iota
	data
	end
	acknowledgement
	// reset answers a frame of a connection that is unknown.
	reset
)

type frame struct {
	kind       byte
	from, link uuid.UUID
	number     uint64
	payload    []byte
}

const headerBytes = 1 + 16 + 16 + 8

func (f frame) encode() []byte {
	encoded := append(append([]byte{f.kind}, f.from[:]...), f.link[:]...)
	return append(binary.BigEndian.AppendUint64(encoded, f.number), f.payload...)
}

func decode(encoded []byte) frame {
	return frame{
		kind: encoded[0], from: uuid.UUID(encoded[1:17]), link: uuid.UUID(encoded[17:33]),
		number: binary.BigEndian.Uint64(encoded[33:headerBytes]), payload: encoded[headerBytes:],
	}
}

// Node is this process's end of all tunnels. It is a net.Listener.
type Node struct {
	ID uuid.UUID

	bus      *bus.Bus
	keys     *keyring.Keyring
	accepted chan net.Conn
	closing  chan struct{}
	close    func()

	mutex sync.Mutex
	links map[uuid.UUID]*link
	gone  map[uuid.UUID]bool
}

// New returns a node that answers once Run is called.
func New(messages *bus.Bus, keys *keyring.Keyring) *Node {
	n := &Node{
		ID: uuid.New(), bus: messages, keys: keys,
		accepted: make(chan net.Conn, 128), closing: make(chan struct{}), links: map[uuid.UUID]*link{}, gone: map[uuid.UUID]bool{},
	}
	n.close = sync.OnceFunc(func() { close(n.closing) })
	return n
}

func topicOf(node uuid.UUID) string { return "tunnel:" + node.String() }

// Run receives frames until ctx ends, and then for a moment more while answers are still on their way.
func (n *Node) Run(ctx context.Context) {
	frames, stop, err := n.bus.Subscribe(ctx, topicOf(n.ID))
	for err != nil && ctx.Err() == nil {
		time.Sleep(resendInterval)
		frames, stop, err = n.bus.Subscribe(ctx, topicOf(n.ID))
	}
	if err != nil {
		return
	}
	defer stop()
	done := make(chan struct{})
	context.AfterFunc(ctx, func() {
		for began := time.Now(); n.hasLinks() && time.Since(began) < dialTimeout; {
			time.Sleep(10 * time.Millisecond)
		}
		close(done)
	})
	for {
		select {
		case <-done:
			return
		case sealed := <-frames:
			if encoded, err := n.keys.Open(purpose, sealed); err == nil {
				n.receive(decode(encoded))
			}
		}
	}
}

func (n *Node) hasLinks() bool {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return len(n.links) > 0
}

func (n *Node) receive(f frame) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	known := n.links[f.link]
	if known == nil && f.kind == open && n.isAccepting() {
		known = n.addLink(f.link, f.from)
		n.accepted <- known.user
		go known.sendAll()
	}
	switch {
	case known != nil:
		known.receive(f)
	case f.kind != reset && f.kind != acknowledgement:
		go func() { _ = n.send(f.from, frame{kind: reset, link: f.link}) }() // If it is lost, the frame comes again.
	}
}

func (n *Node) isAccepting() bool {
	select {
	case <-n.closing:
		return false
	default:
		return len(n.accepted) < cap(n.accepted)
	}
}

func (n *Node) send(to uuid.UUID, f frame) error {
	ctx, cancel := context.WithTimeout(context.Background(), dialTimeout)
	defer cancel()
	f.from = n.ID
	return n.bus.Publish(ctx, topicOf(to), n.keys.Seal(purpose, f.encode()))
}

// Dial fails with ErrGone, or with UNAVAILABLE when Redis is away.
func (n *Node) Dial(to uuid.UUID) (net.Conn, error) {
	n.mutex.Lock()
	if !n.bus.IsShared() || n.gone[to] {
		n.mutex.Unlock()
		return nil, ErrGone
	}
	dialled := n.addLink(uuid.New(), to)
	n.mutex.Unlock()
	err := dialled.deliver(frame{kind: open}, dialTimeout)
	if err == nil {
		go dialled.sendAll()
		return dialled.user, nil
	}
	dialled.drop()
	if fault.Is(err, fault.Unavailable) {
		return nil, err
	}
	n.markGone(to)
	return nil, ErrGone
}

func (n *Node) markGone(node uuid.UUID) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.gone[node] = true
	time.AfterFunc(goneFor, func() {
		n.mutex.Lock()
		defer n.mutex.Unlock()
		delete(n.gone, node)
	})
}

// Accept returns the next connection from another node.
func (n *Node) Accept() (net.Conn, error) {
	select {
	case conn := <-n.accepted:
		return conn, nil
	case <-n.closing:
		return nil, net.ErrClosed
	}
}

// Close refuses new connections. Those that are open go on.
func (n *Node) Close() error {
	n.close()
	return nil
}

// Addr names the node.
func (n *Node) Addr() net.Addr { return &net.UnixAddr{Net: purpose, Name: n.ID.String()} }
