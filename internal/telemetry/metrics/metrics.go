// Package metrics tells Prometheus how a server is doing. No label holds anything
// that a client wrote.
package metrics

import (
	"context"
	"net/http"
	"net/http/pprof"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/relay"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
)

// Sources is what is read at each scrape.
type Sources struct {
	Store *store.Store
	Relay *relay.Relay
	Ready func() bool
	// Cut reports whether NATS is lost.
	Cut func() bool
	// Escrows gives the sweeper's latest count, or nil before its first.
	Escrows func() *store.EscrowCensus
}

// Metrics serves /metrics, and Go's profiles under /debug/pprof/.
type Metrics struct {
	http.Handler
	requests    *prometheus.CounterVec
	durations   *prometheus.HistogramVec
	transitions *prometheus.CounterVec
}

// New makes the metrics of one server.
func New(from Sources) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		census{from.Store}, escrowCensus{from.Escrows}, webhookBacklog{from.Store})
	add := promauto.With(registry)
	gauge := func(name, help string, read func() float64) {
		add.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, read)
	}
	truth := map[bool]float64{true: 1}
	gauge("automata_ready", "1 while /health answers 200.", func() float64 { return truth[from.Ready()] })
	gauge("automata_nats_lost", "1 while the node can't reach its NATS.", func() float64 { return truth[from.Cut()] })
	gauge("automata_tunnel_connections", "Parties connected to the tunnels that this node holds.", func() float64 { return float64(from.Relay.Connections()) })
	gauge("automata_tunnel_waiting_bytes", "Frames that wait in this node's memory.", func() float64 { return float64(from.Relay.Waiting()) })

	mux := http.NewServeMux()
	// A lost database must not hide the metrics that tell of it.
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	return &Metrics{
		Handler: mux,
		requests: add.NewCounterVec(prometheus.CounterOpts{
			Name: "automata_requests_total", Help: "Calls that have ended, by their HTTP status or its equivalent.",
		}, []string{"rpc", "door", "status"}),
		durations: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "automata_request_duration_seconds", Help: "How long calls took, with any waiting that they asked for.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 9),
		}, []string{"rpc"}),
		transitions: add.NewCounterVec(prometheus.CounterOpts{
			Name: "automata_transitions_total", Help: "Gigs that this node moved into a state.",
		}, []string{"state"}),
	}
}

// Call counts a call that has ended.
func (m *Metrics) Call(rpc string, protocol caller.Protocol, status int, took time.Duration) {
	m.requests.WithLabelValues(rpc, string(protocol), strconv.Itoa(status)).Inc()
	m.durations.WithLabelValues(rpc).Observe(took.Seconds())
}

// Transition counts a gig's change of state.
func (m *Metrics) Transition(c gig.Change) {
	if c.From != c.To {
		m.transitions.WithLabelValues(string(c.To)).Inc()
	}
}

// census reads the figures of the whole board, which are the same on every node.
type census struct{ store *store.Store }

var (
	gigs       = prometheus.NewDesc("automata_gigs", "Gigs of the whole board that haven't ended.", []string{"state"}, nil)
	holds      = prometheus.NewDesc("automata_holds", "Payments of the whole board whose outcome is unknown.", nil, nil)
	oldestHold = prometheus.NewDesc("automata_oldest_hold_seconds", "The age of the oldest of them, or 0.", nil, nil)
	fileBytes  = prometheus.NewDesc("automata_file_bytes", "Bytes of the files of the whole board, with the room set aside for uploads.", nil, nil)
)

func (census) Describe(out chan<- *prometheus.Desc) {
	out <- gigs
	out <- holds
	out <- oldestHold
	out <- fileBytes
}

func (c census) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	counts, err := c.store.View(ctx).Census()
	if err != nil {
		out <- prometheus.NewInvalidMetric(gigs, err)
		return
	}
	for state, n := range counts.Gigs {
		out <- prometheus.MustNewConstMetric(gigs, prometheus.GaugeValue, float64(n), string(state))
	}
	out <- prometheus.MustNewConstMetric(holds, prometheus.GaugeValue, float64(counts.Holds))
	out <- prometheus.MustNewConstMetric(oldestHold, prometheus.GaugeValue, counts.OldestHold.Seconds())
	if total, err := c.store.View(ctx).FileBytes(); err != nil {
		out <- prometheus.NewInvalidMetric(fileBytes, err)
	} else {
		out <- prometheus.MustNewConstMetric(fileBytes, prometheus.GaugeValue, float64(total))
	}
}
