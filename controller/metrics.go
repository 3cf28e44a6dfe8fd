package controller

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/shirou/gopsutil/v4/disk"

	"github.com/brinemesh/brine/internal/daemon/metrics"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// meters count what this controller does, so that a sum over the controllers is the mesh's.
// They outlast the reopening of a store.
type meters struct {
	*metrics.Set
	jobs, outcomes, refusals, denials, admissions, records *metrics.Counter
	latency                                                *metrics.Durations
	// serving is nil while the store is not open.
	serving atomic.Pointer[controller]
}

func newMeters(address string) *meters {
	set, kinds := metrics.New(address, "controller"), []string{"job", "batch", "runner"}
	return &meters{
		Set:  set,
		jobs: set.Counter("brine_jobs_total", "Jobs that this controller has seen to their end.", "kind", kinds...),
		outcomes: set.Counter("brine_job_outcomes_total", "How those jobs ended, for each target.", "outcome",
			"succeeded", "failed", string(jobs.Undelivered), string(jobs.Cancelled), string(jobs.Lost)),
		latency: set.Durations("brine_job_latency_seconds", "Time from a job's submission until a return was stored.",
			"kind", kinds...),
		refusals: set.Counter("brine_job_refusals_total", "Submissions that did not become jobs.", "reason",
			"no_room", "no_targets", "invalid", "unavailable"),
		denials: set.Counter("brine_denials_total", "Requests and logins that were turned away.", "reason",
			"forbidden", "too_many"),
		admissions: set.Counter("brine_admissions_total", "Attempts of agents and users to connect.", "result",
			"admitted", "refused"),
		records: set.Counter("brine_records_total", "Returns and events that agents offered.", "fate", "stored",
			"retry", "throttled", "rejected"),
	}
}

func (m *meters) jobEnded(report *jobs.Report) {
	if m.Set == nil {
		return
	}

	kind := "job"
	if report.Job.Runner {
		kind = "runner"
	} else if report.Job.Batch != nil {
		kind = "batch"
	}

	for _, result := range report.Results {
		outcome := string(result.Outcome)
		if result.Outcome == jobs.Returned {
			m.latency.Observe(kind, result.Time.Sub(report.Job.Created))
			outcome = "failed"
			if result.Succeeded() {
				outcome = "succeeded"
			}
		}
		m.outcomes.Count(outcome)
	}
	m.jobs.Count(kind)
}

func (c *controller) jobRefused(err error) {
	if c.meters.Set == nil || bus.CodeOf(err) == bus.Denied {
		return
	}

	reason := "unavailable"
	switch code := bus.CodeOf(err); {
	case c.diskQuota.Check() != nil:
		reason = "no_room"
	case code == bus.NotFound:
		reason = "no_targets"
	case code == bus.Refused:
		reason = "invalid"
	}
	c.meters.refusals.Count(reason)
}

func (m *meters) countDenial(code bus.Code) {
	if code == bus.TooMany {
		m.denials.Count("too_many")
	} else {
		m.denials.Count("forbidden")
	}
}

func (m *meters) countAdmission(err error) {
	if err == nil {
		m.admissions.Count("admitted")
	} else {
		m.admissions.Count("refused")
	}
}

func (m *meters) countVerdicts(verdicts []bus.Verdict) {
	for _, verdict := range verdicts {
		status := "retry"
		switch verdict.Status {
		case bus.Stored:
			status = "stored"
		case bus.Throttled:
			status = "throttled"
		case bus.Rejected:
			status = "rejected"
		}
		m.records.Count(status)
	}
}

// health is about this controller alone, so that a supervisor does not restart one that takes jobs in a degraded mesh.
func (m *meters) health() error {
	c := m.serving.Load()
	if c == nil {
		return errors.New("the controller's store is not open")
	}
	if err := c.inService(); err != nil {
		return err
	}
	return c.diskQuota.Check()
}

func (m *meters) read(s metrics.Scrape) {
	c := m.serving.Load()
	inService := c != nil && c.inService() == nil
	s.Flag("brine_quorum", "Whether this controller holds its lease, which takes a majority of the servers.", inService)
	if c == nil {
		return
	}

	c.readStoreMetrics(s)
	c.readClocks(s)
	for setting, end := range c.node.CertificateEnds() {
		s.GaugeOf("setting", setting, "brine_certificate_expiry_timestamp_seconds",
			"When the first certificate in a setting's file expires.", float64(end.Unix()))
	}

	if dir := c.node.StoreDir(); dir != "" {
		if usage, err := disk.Usage(dir); err == nil {
			s.Gauge("brine_store_free_bytes", "Free space on the disk of this controller's store.", float64(usage.Free))
		}
	}

	// A controller that is cut off knows nothing of the mesh, and zeros would be read as facts.
	if inService {
		ctx, cancel := context.WithTimeout(context.Background(), bus.StoreTimeout)
		defer cancel()
		readStatus(s, c.status(ctx))
	}
}

func readStatus(s metrics.Scrape, status admin.Status) {
	running, _ := countMembers(status.Controllers)
	for state, counts := range map[string]struct{ agents, controllers int }{
		"up":   {status.AgentsUp, running},
		"down": {status.AgentsDown, len(status.Controllers) - running},
	} {
		s.GaugeOf("state", state, "brine_agents", "Accepted agents in the mesh.", float64(counts.agents))
		s.GaugeOf("state", state, "brine_controllers", "Controllers in the mesh.", float64(counts.controllers))
	}

	s.Gauge("brine_keys_pending", "Keys that wait to be accepted.", float64(status.KeysPending))
	s.Gauge("brine_problems", "Problems that brine status lists.", float64(len(status.Problems)))
	s.Gauge("brine_history_bytes", "Size of the job history.", float64(status.HistoryBytes))
	s.Gauge("brine_history_limit_bytes", "The setting history_max_bytes.", float64(status.HistoryLimit))
	for _, stream := range status.Streams {
		gauge := func(name, help string, figure float64) { s.GaugeOf("stream", stream.Name, name, help, figure) }
		gauge("brine_stream_replicas", "Copies that a stream should have.", float64(stream.Replicas))
		gauge("brine_stream_replicas_current", "Copies that are online and caught up; 0 without a leader.",
			float64(stream.Current))
		if stream.Leader != "" {
			gauge("brine_stream_replica_lag", "Writes that the slowest copy is behind.", float64(stream.Lag))
			gauge("brine_stream_bytes", "Size of one copy of a stream.", float64(stream.Bytes))
		}
	}
}
