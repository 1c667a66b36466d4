package telemetry

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/toolbooth/toolbooth/internal/isolation/pause"
	"github.com/toolbooth/toolbooth/internal/network/egress"
)

const (
	exportAttempts = 4
	exportBackoff  = 5 * time.Second
	maxAnswerBytes = 64 << 10
)

// otlpClient posts spans to a collector. OpenTelemetry's own HTTP exporter would link all of gRPC.
type otlpClient struct {
	url    string
	header http.Header
	json   bool
	gzip   bool
	http   *http.Client
}

func (c *otlpClient) Start(context.Context) error { return nil }

func (c *otlpClient) Stop(context.Context) error {
	c.http.CloseIdleConnections()
	return nil
}

// UploadTraces retries while the collector says that it is busy, or does not answer in time.
func (c *otlpClient) UploadTraces(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	body, err := c.encode(spans)
	if err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		err := c.post(ctx, body)
		busy, temporary := errors.AsType[*busyError](err)
		if !temporary || attempt == exportAttempts {
			return err
		}
		delay := busy.retryAfter
		if !busy.stated {
			delay = time.Duration(attempt)*exportBackoff/2 + rand.N(exportBackoff)
		}
		if pause.For(ctx, delay) != nil {
			return err
		}
	}
}

// busyError is a failure that may pass.
type busyError struct {
	error
	retryAfter time.Duration
	stated     bool
}

func (c *otlpClient) post(ctx context.Context, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = c.header.Clone()
	response, err := c.http.Do(request)
	if errors.Is(err, context.DeadlineExceeded) {
		return &busyError{error: err}
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxAnswerBytes) // Read, so that the connection is used again.
	if response.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	err = fmt.Errorf("the collector at %s answered %s", request.URL.Host, response.Status)
	switch response.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		retryAfter, stated := egress.RetryAfter(response.Header)
		return &busyError{error: err, retryAfter: retryAfter, stated: stated}
	}
	return err
}

// encode writes TracesData, which has the fields of an export request and, unlike that, no gRPC service beside it.
func (c *otlpClient) encode(spans []*tracepb.ResourceSpans) ([]byte, error) {
	marshal := proto.Marshal
	if c.json {
		hexIDs(spans)
		marshal = protojson.MarshalOptions{UseEnumNumbers: true}.Marshal
	}
	body, err := marshal(&tracepb.TracesData{ResourceSpans: spans})
	if err != nil || !c.gzip {
		return body, err
	}
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err = writer.Write(body)
	err = errors.Join(err, writer.Close())
	return compressed.Bytes(), err
}

// hexIDs replaces each id with the bytes whose base64 is its hex, because OTLP's JSON wants hex and protojson writes base64.
func hexIDs(resources []*tracepb.ResourceSpans) {
	rewrite := func(ids ...*[]byte) {
		for _, id := range ids {
			*id, _ = base64.StdEncoding.DecodeString(hex.EncodeToString(*id)) // 16 or 32 hex digits are valid base64.
		}
	}
	for _, resource := range resources {
		for _, scope := range resource.ScopeSpans {
			for _, span := range scope.Spans {
				rewrite(&span.TraceId, &span.SpanId, &span.ParentSpanId)
				for _, link := range span.Links {
					rewrite(&link.TraceId, &link.SpanId)
				}
			}
		}
	}
}
