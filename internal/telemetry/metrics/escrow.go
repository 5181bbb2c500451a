package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/automata-board/automata/internal/domain/reward"
	"github.com/automata-board/automata/internal/store"
)

// escrowCensus gives the figures that /health warns of.
type escrowCensus struct{ latest func() *store.EscrowCensus }

var (
	escrows      = prometheus.NewDesc("automata_escrows", "Escrows of the whole board that haven't ended.", []string{"state"}, nil)
	stuck        = prometheus.NewDesc("automata_escrows_stuck", "Escrows whose funding, capture or return the chain has long shown no outcome of.", nil, nil)
	nearDeadline = prometheus.NewDesc("automata_escrows_near_deadline", "Escrows that may be owed to a worker, and lapse soon unless they are captured.", nil, nil)
)

func (escrowCensus) Describe(out chan<- *prometheus.Desc) {
	out <- escrows
	out <- stuck
	out <- nearDeadline
}

func (c escrowCensus) Collect(out chan<- prometheus.Metric) {
	counts := c.latest()
	if counts == nil {
		return
	}
	// A state with no escrow is 0 and not absent, so that a graph shows it draining.
	for _, state := range []reward.EscrowState{reward.Funding, reward.Funded, reward.Capturing, reward.Returning} {
		out <- prometheus.MustNewConstMetric(escrows, prometheus.GaugeValue, float64(counts.States[state]), string(state))
	}
	out <- prometheus.MustNewConstMetric(stuck, prometheus.GaugeValue, float64(counts.Stuck))
	out <- prometheus.MustNewConstMetric(nearDeadline, prometheus.GaugeValue, float64(counts.NearDeadline))
}
