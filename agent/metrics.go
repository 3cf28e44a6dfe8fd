package agent

import (
	"errors"
	"time"

	"github.com/brinemesh/brine/internal/daemon/metrics"
)

// meters count what the daemon runs, whether a controller or the agent itself started it.
type meters struct {
	*metrics.Set
	jobs *metrics.Durations
}

func newMeters(address string) meters {
	set := metrics.New(address, "agent")
	durations := set.Durations("brine_agent_job_duration_seconds", "How long jobs ran here, scheduled ones too.",
		"outcome", "succeeded", "failed")
	return meters{set, durations}
}

func (m meters) jobRan(retcode int, took time.Duration) {
	if retcode == 0 {
		m.jobs.Observe("succeeded", took)
	} else {
		m.jobs.Observe("failed", took)
	}
}

// health says why the agent would not run a job now, or returns nil.
func (d *service) health() error {
	_, draining := d.runner.State()
	switch {
	case draining:
		return errors.New("the agent is stopping")
	case d.uplink != nil && !d.connected.Load():
		return errors.New("the agent is not connected to a controller")
	case d.outbox.Backlog().Bytes >= d.settings.OutboxMaxBytes:
		return errors.New("the agent's outbox is full")
	}
	return nil
}

func (d *service) readMetrics(s metrics.Scrape) {
	if d.uplink != nil {
		s.Flag("brine_agent_connected", "Whether a controller answered the last heartbeat.", d.connected.Load())
	}

	unfinished, _ := d.runner.State()
	s.Gauge("brine_agent_jobs_running", "Jobs that run, or wait for a slot.", float64(len(unfinished)))
	backlog := d.outbox.Backlog()
	s.Gauge("brine_agent_outbox_records", "Returns and events that no controller has stored yet.",
		float64(backlog.Records))
	s.Gauge("brine_agent_outbox_bytes", "Size of those records.", float64(backlog.Bytes))
	s.Gauge("brine_agent_outbox_limit_bytes", "The setting outbox_max_bytes.", float64(d.settings.OutboxMaxBytes))
	s.Gauge("brine_agent_outbox_age_seconds", "How long the oldest of those records has waited.", backlog.Age.Seconds())
	s.Total("brine_agent_outbox_dropped_total", "Progress, output and beacon events that a full outbox dropped.",
		float64(backlog.Dropped))
}
