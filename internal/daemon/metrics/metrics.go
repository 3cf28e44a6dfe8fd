// Package metrics serves a daemon's /metrics and /healthz.
//
// A nil *Set stands for metrics that are off: it, and the nil instruments that it
// makes, do nothing. Every label has a few values that the code fixes, so that
// the number of series does not grow with the fleet. All is safe for concurrent use.
package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/brinemesh/brine/internal/daemon/version"
)

// Set holds one daemon's metrics.
type Set struct {
	address  string
	registry *prometheus.Registry
}

// New returns the metrics to serve on an address, or nil if that is empty.
func New(address, role string) *Set {
	if address == "" {
		return nil
	}

	s := &Set{address, prometheus.NewRegistry()}
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "brine_build_info", Help: "Always 1. Its labels name the daemon and its version.",
		ConstLabels: prometheus.Labels{"role": role, "version": version.Brine()},
	})

	build.Set(1)
	s.registry.MustRegister(build, collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return s
}

// Counter counts by one label.
type Counter struct{ counts *prometheus.CounterVec }

// Counter starts each of the label's values at zero, since Prometheus misses the first rise of a new series.
func (s *Set) Counter(name, help, label string, values ...string) *Counter {
	if s == nil {
		return nil
	}

	counts := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	for _, value := range values {
		counts.WithLabelValues(value)
	}

	s.registry.MustRegister(counts)
	return &Counter{counts}
}

// Count adds one.
func (c *Counter) Count(value string) {
	if c != nil {
		c.counts.WithLabelValues(value).Inc()
	}
}

// Durations is a histogram by one label, with buckets that reach from a ping to a long highstate.
type Durations struct{ seconds *prometheus.HistogramVec }

// Durations starts each of the label's values empty.
func (s *Set) Durations(name, help, label string, values ...string) *Durations {
	if s == nil {
		return nil
	}

	buckets := []float64{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600}
	seconds := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: name, Help: help, Buckets: buckets,
	}, []string{label})
	for _, value := range values {
		seconds.WithLabelValues(value)
	}

	s.registry.MustRegister(seconds)
	return &Durations{seconds}
}

// Observe counts a negative duration as zero. Two machines' clocks can give one.
func (d *Durations) Observe(value string, took time.Duration) {
	if d != nil {
		d.seconds.WithLabelValues(value).Observe(max(took, 0).Seconds())
	}
}

// Scrape takes the figures that are read only when someone asks.
type Scrape struct{ out chan<- prometheus.Metric }

// Gauge reports a figure that goes up and down.
func (s Scrape) Gauge(name, help string, figure float64) {
	s.report(prometheus.GaugeValue, name, help, nil, figure)
}

// GaugeOf is Gauge for one value of a label.
func (s Scrape) GaugeOf(label, value, name, help string, figure float64) {
	s.report(prometheus.GaugeValue, name, help, prometheus.Labels{label: value}, figure)
}

// Flag reports 1 or 0.
func (s Scrape) Flag(name, help string, holds bool) {
	figure := 0.0
	if holds {
		figure = 1
	}
	s.Gauge(name, help, figure)
}

// Total reports a counter that is kept elsewhere.
func (s Scrape) Total(name, help string, figure float64) {
	s.report(prometheus.CounterValue, name, help, nil, figure)
}

func (s Scrape) report(kind prometheus.ValueType, name, help string, labels prometheus.Labels, figure float64) {
	s.out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), kind, figure)
}

// reader describes nothing beforehand, so that it may leave out what it does not know.
type reader func(Scrape)

func (reader) Describe(chan<- *prometheus.Desc) {}

func (r reader) Collect(out chan<- prometheus.Metric) { r(Scrape{out}) }
