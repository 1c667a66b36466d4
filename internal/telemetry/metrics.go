package telemetry

import (
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/toolbooth/toolbooth/internal/api/version"
)

// No metric is an amount of money: Prometheus keeps floats, and the ledger is exact.
var (
	httpDuration = histogram("http_server_request_duration_seconds", "Time to answer an HTTP request, waiting for a run included.",
		"http_request_method", "http_route", "http_response_status_code")
	mcpDuration = histogram("mcp_server_operation_duration_seconds", "Time to answer an MCP request.",
		"mcp_method_name", "gen_ai_tool_name", "error_type")
	runDuration = histogram("toolbooth_run_duration_seconds", "Time from a run's hold to its settlement, for runs that this node settled.",
		"tool", "status")
	activeRequests = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "http_server_active_requests", Help: "Requests that have not been answered yet, most of them waiting for a run.",
	})
)

func histogram(name, help string, labels ...string) *prometheus.HistogramVec {
	buckets := []float64{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300}
	return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
}

// Metrics serves the process's metrics, and those of more, in Prometheus's formats.
func Metrics(more ...prometheus.Collector) http.Handler {
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "toolbooth_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version.Number},
	})
	build.Set(1)
	registry := prometheus.NewRegistry()
	registry.MustRegister(httpDuration, mcpDuration, runDuration, activeRequests, build,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	registry.MustRegister(more...)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// Gauge is read at each scrape, and has a value for each value of its label.
func Gauge(name, help, label string, read func() map[string]int) prometheus.Collector {
	return gauge{prometheus.NewDesc(name, help, []string{label}, nil), read}
}

type gauge struct {
	description *prometheus.Desc
	read        func() map[string]int
}

func (g gauge) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- g.description }

func (g gauge) Collect(metrics chan<- prometheus.Metric) {
	for label, value := range g.read() {
		metrics <- prometheus.MustNewConstMetric(g.description, prometheus.GaugeValue, float64(value), label)
	}
}

// maxNames bounds a label whose values users choose, such as the names of their servers' tools.
const maxNames = 200

var runTools, mcpTools names

type names struct {
	mutex sync.RWMutex
	seen  map[string]bool
}

// label is the name itself for the first maxNames names, and "other" for later ones.
func (n *names) label(name string) string {
	n.mutex.RLock()
	known := n.seen[name]
	n.mutex.RUnlock()
	if known {
		return name
	}
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if len(n.seen) >= maxNames {
		return "other"
	}
	if n.seen == nil {
		n.seen = map[string]bool{}
	}
	n.seen[name] = true
	return name
}
