package cluster_test

import (
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

// link is a network between the nodes and PostgreSQL that can stall without closing anything, or be cut.
type link struct {
	url     string
	stalled atomic.Bool
	// armed makes the answer to the next commit cut the link instead of arriving.
	armed, cut atomic.Bool
}

func newLink(t *testing.T, databaseURL string) *link {
	database, err := pgconn.ParseConfig(databaseURL)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := url.URL{
		Scheme: "postgres", User: url.User(database.User), Host: listener.Addr().String(),
		Path: database.Database, RawQuery: "sslmode=disable",
	}
	l := &link{url: address.String()}
	t.Cleanup(func() {
		l.resume()
		_ = listener.Close()
	})
	go func() {
		for {
			node, err := listener.Accept()
			if err != nil {
				return
			}
			go l.join(node, database)
		}
	}()
	return l
}

func (l *link) stall()  { l.stalled.Store(true) }
func (l *link) resume() { l.stalled.Store(false) }

func (l *link) join(node net.Conn, database *pgconn.Config) {
	defer node.Close()
	network, address := pgconn.NetworkAddress(database.Host, database.Port) // go vet panics if Dial is given the call itself.
	server, err := net.Dial(network, address)
	if err != nil {
		return
	}
	var both sync.WaitGroup
	both.Go(func() { l.carry(server, node) })
	l.carry(node, server)
	both.Wait()
}

func (l *link) carry(to io.WriteCloser, from io.Reader) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		count, readErr := from.Read(buffer)
		for l.stalled.Load() {
			time.Sleep(10 * time.Millisecond)
		}
		if l.armed.Load() && testenv.AnswersCommit(buffer[:count]) && l.armed.Swap(false) {
			l.cut.Store(true)
		}
		if l.cut.Load() {
			return
		}
		if _, err := to.Write(buffer[:count]); err != nil || readErr != nil {
			return
		}
	}
}
