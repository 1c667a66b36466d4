package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/isolation/fair"
	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/rawjson"
)

func isStream(response *http.Response) bool {
	contentType := strings.ToLower(response.Header.Get("Content-Type"))
	return response.StatusCode == http.StatusOK && strings.HasPrefix(contentType, "text/event-stream")
}

// readStream waits for the answer until ctx ends. A server that numbers its events may
// hang up and expect a GET for the rest, which does not run the call again.
func (c *Client) readStream(ctx context.Context, s *session, id int64, req request, body io.ReadCloser) (message, error) {
	events := newStream(ctx, body, req.maxReplyBytes())
	if req.method == methodListen {
		events = newEndlessStream(ctx, body)
	}
	for {
		var last message
		err := c.hear(ctx, s, req.call, events.nextData, func(response message) bool {
			last = response
			return response.answers(id)
		})
		finish(body)
		if err == nil {
			return last, events.keepOnly(int64(len(last.result)))
		}
		if refusal, ok := errors.AsType[*fault.Error](err); ok {
			return message{}, refusal
		}
		if events.lastEventID == "" || len(events.lastEventID) > maxIDBytes || s.revision == Modern {
			return message{}, brokenOff(err)
		}
		if body, err = c.resume(ctx, s, events); err != nil {
			return message{}, brokenOff(err)
		}
		events.continueOn(body)
	}
}

func (c *Client) resume(ctx context.Context, s *session, events *stream) (io.ReadCloser, error) {
	if pause.For(ctx, events.resumeDelay) != nil {
		return nil, ctx.Err()
	}
	header := s.header()
	header.Set("Last-Event-Id", events.lastEventID)
	response, _, err := c.send(ctx, http.MethodGet, header, nil)
	if err != nil {
		return nil, err
	}
	if !isStream(response) {
		finish(response.Body)
		return nil, fmt.Errorf("resume the stream: HTTP %d", response.StatusCode)
	}
	return response.Body, nil
}

// hear handles a server's messages until next fails, or onResponse says that it has had the last.
// It takes turns at the CPU, since the server decides how much there is.
func (c *Client) hear(ctx context.Context, s *session, from *call, next func() ([]byte, error), onResponse func(message) bool) error {
	// A small message counts as this much, for the work of passing it on.
	const leastBytes = 1 << 10
	var meter fair.Meter
	for {
		data, err := next()
		if err != nil {
			return err
		}
		var batch []message
		if err := meter.Do(ctx, max(len(data), leastBytes), func() error { batch = parseMessages(data); return nil }); err != nil {
			return err
		}
		for _, m := range batch {
			if m.method != nil {
				c.receive(ctx, s, m, from)
			} else if onResponse != nil && (m.result != nil || m.rpcError != nil) && onResponse(m) {
				return nil
			}
		}
	}
}

// parseMessages also takes a batch, which 2025-03-26 allows.
func parseMessages(data json.RawMessage) (batch []message) {
	const maxBatch = 100
	if !rawjson.IsArray(data) {
		return []message{parseMessage(data)}
	}
	for each := range rawjson.EachElement(data) {
		if batch = append(batch, parseMessage(each)); len(batch) == maxBatch {
			break
		}
	}
	return batch
}
