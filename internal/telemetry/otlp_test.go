package telemetry

import (
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
)

func setOTLP(t *testing.T, settings map[string]string) {
	for name, value := range settings {
		t.Setenv("OTEL_EXPORTER_OTLP_"+name, value)
	}
}

func upload(t *testing.T) error {
	client, err := newOTLPClient()
	if err != nil {
		t.Fatal(err)
	}
	span := &tracepb.Span{Name: "run", Kind: tracepb.Span_SPAN_KIND_SERVER, SpanId: []byte{0, 1, 2, 3, 0xfc, 0xfd, 0xfe, 0xff}}
	return client.UploadTraces(t.Context(), []*tracepb.ResourceSpans{{ScopeSpans: []*tracepb.ScopeSpans{{Spans: []*tracepb.Span{span}}}}})
}

func writePEM(t *testing.T, kind string, der []byte) string {
	path := filepath.Join(t.TempDir(), "file.pem")
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEndpointsAndTimeout(t *testing.T) {
	for want, settings := range map[string]map[string]string{
		"http://a:4318/v1/traces":  {"ENDPOINT": "http://a:4318"},
		"https://a/otlp/v1/traces": {"ENDPOINT": " https://a/otlp/ "},
		"http://a/v1/traces":       {"ENDPOINT": "https://a", "INSECURE": "true"},
		"https://b/":               {"ENDPOINT": "http://a", "TRACES_ENDPOINT": "https://b"},
		"http://b/spans":           {"TRACES_ENDPOINT": "http://b/spans"},
	} {
		t.Run(want, func(t *testing.T) {
			setOTLP(t, settings)
			setOTLP(t, map[string]string{"TIMEOUT": "1", "TRACES_TIMEOUT": "2500"})
			if client, err := newOTLPClient(); err != nil || client.url != want || client.http.Timeout != 2500*time.Millisecond {
				t.Errorf("got %+v, %v", client, err)
			}
		})
	}
}

func TestCompressedJSONWithHeadersOverMutualTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		unzipped, err := gzip.NewReader(r.Body)
		if err != nil {
			t.Error(err)
			return
		}
		body, _ := io.ReadAll(unzipped)
		span := gjson.GetBytes(body, "resourceSpans.0.scopeSpans.0.spans.0.[spanId,kind,parentSpanId]").Raw
		headers := r.Header.Get("Authorization") + "|" + r.Header.Get("Content-Type") + "|" + r.Header.Get("Content-Encoding")
		if span != `["00010203fcfdfeff",2]` || headers != "Basic a+b=|application/json|gzip" {
			t.Errorf("got %s with %s", body, headers)
		}
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	certificate := writePEM(t, "CERTIFICATE", server.Certificate().Raw)
	setOTLP(t, map[string]string{
		"ENDPOINT": server.URL, "PROTOCOL": "http/json", "COMPRESSION": "gzip", "HEADERS": "broken, Authorization=Basic%20a+b=",
		"CERTIFICATE": certificate, "CLIENT_CERTIFICATE": certificate, "CLIENT_KEY": writePEM(t, "PRIVATE KEY", key),
	})
	if err := upload(t); err != nil {
		t.Error(err)
	}
}

func TestOnlyABusyCollectorIsAskedAgain(t *testing.T) {
	for status, want := range map[int]int32{400: 1, 500: 1, 429: exportAttempts, 503: exportAttempts} {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(status)
		}))
		setOTLP(t, map[string]string{"ENDPOINT": server.URL})
		if err := upload(t); err == nil || requests.Load() != want {
			t.Errorf("HTTP %d: %d requests, %v", status, requests.Load(), err)
		}
		server.Close()
	}
}
