package upstream

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/isolation/fair"
	"github.com/toolbooth/toolbooth/internal/rawjson"
)

const (
	maxTools     = 1000
	maxPages     = 1000
	maxListBytes = 8 << 20
	maxNameBytes = 128
)

var errListTooLarge = fault.New(fault.TooLarge, "The server lists more than %d tools or %d MiB. Register an address that offers fewer.",
	maxTools, maxListBytes>>20)

// Listing is what a server offers.
type Listing struct {
	Revision     string
	Instructions string
	// Capabilities are nil if it stated none.
	Capabilities json.RawMessage
	// Stateful means that it kept a session, and so may list other tools for other clients.
	Stateful bool
	Tools    []*Tool
}

// pager collects the pages of a list.
type pager struct {
	Listing
	seen map[string]bool
	// bytes is the size of all pages so far.
	bytes int
}

// List reads every page of the server's tools, in a session of its own.
// It leaves out entries that no client could call: those with no usable name, a repeated one or a bad x-mcp-header.
func (c *Client) List(ctx context.Context, caller Caller) (Listing, error) {
	ctx = withHeader(ctx, caller.Header)
	opened, err := c.open(ctx, caller, new(audience))
	if err != nil {
		return Listing{}, err
	}
	defer c.end(opened)
	pages := pager{seen: map[string]bool{}}
	pages.Listing = Listing{Revision: opened.revision, Instructions: opened.instructions, Capabilities: opened.capabilities}
	pages.Stateful = opened.isStateful() && opened.revision != Modern
	next := request{method: methodList}
	cursors := map[[sha256.Size]byte]bool{}
	for range maxPages {
		cursor, err := c.readPage(ctx, opened, next, &pages)
		if err == nil {
			err = fair.Reserve(ctx, int64(pages.bytes))
		}
		if err != nil {
			return Listing{}, err
		}
		// An empty cursor is a cursor. One that has come before will bring nothing new.
		digest := sha256.Sum256(cursor)
		if !bytes.HasPrefix(cursor, []byte(`"`)) || cursors[digest] {
			return pages.Listing, nil
		}
		cursors[digest] = true
		next.params.Set("cursor", cursor)
	}
	return Listing{}, failure("The server's tool list never ends: every page names another. Tell its makers.")
}

func (c *Client) readPage(ctx context.Context, s *session, page request, into *pager) (nextCursor json.RawMessage, err error) {
	// The page has a reservation of its own, which would otherwise replace that of the pages before it.
	ctx, end := fair.Begin(ctx, fair.Account(ctx))
	defer end()
	answer, err := c.exchange(ctx, s, page)
	if fault.Is(err, fault.TooLarge) {
		return nil, errListTooLarge
	}
	if answer == nil {
		return nil, err
	}
	// A server may have no tools, and some mean the end by an empty cursor.
	hasNoTools := answer.errorCode == jsonrpc.CodeMethodNotFound && hasMembers(s.capabilities) && member(s.capabilities, "tools") == nil
	afterEmptyCursor := string(page.params.Get("cursor")) == `""`
	if hasNoTools || afterEmptyCursor && (answer.rpcError != nil || into.repeats(answer.result)) {
		return nil, nil
	}
	if err == nil {
		err = answer.problem()
	}
	if err != nil {
		return nil, err
	}
	return slices.Clone(member(answer.result, "nextCursor")), into.add(answer.result)
}

// repeats reports a page that begins with a tool that has been listed.
func (p *pager) repeats(page json.RawMessage) bool {
	for first := range rawjson.EachElement(member(page, "tools")) {
		return p.seen[stringOf(member(first, "name"))]
	}
	return false
}

func (p *pager) add(page json.RawMessage) error {
	tools := member(page, "tools")
	if !bytes.HasPrefix(tools, []byte("[")) {
		return failure("The server's tools/list has no tools array. Check that its URL is an MCP endpoint.")
	}
	p.bytes += len(page)
	if p.bytes > maxListBytes {
		return errListTooLarge
	}
	for entry := range rawjson.EachElement(tools) {
		name := stringOf(member(entry, "name"))
		if !usableName(name) || p.seen[name] {
			continue
		}
		if len(p.Tools) == maxTools {
			return errListTooLarge
		}
		p.seen[name] = true
		if tool := NewTool(slices.Clone(entry)); tool.mirrorsValidly() {
			p.Tools = append(p.Tools, tool)
		}
	}
	return nil
}

func usableName(name string) bool {
	return name != "" && len(name) <= maxNameBytes && !strings.ContainsFunc(name, unicode.IsControl)
}
