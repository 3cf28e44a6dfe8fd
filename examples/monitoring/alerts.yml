# Prometheus alert rules for one mesh. docs/operating.md describes the metrics.
# They expect the controllers in a scrape job named brine-controller. With several meshes in one
# Prometheus, give each a label, and add it to every max and sum.
groups:
  - name: brine-controllers
    rules:
      - alert: BrineControllerUnreachable
        expr: up{job="brine-controller"} == 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot be scraped."}
      - alert: BrineNoQuorum
        expr: max(brine_quorum) == 0 or absent(brine_quorum)
        for: 1m
        labels: {severity: critical}
        annotations: {summary: No controller takes jobs.}
      - alert: BrineDegraded
        expr: max(brine_problems) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The mesh is degraded: run brine status."}
      - alert: BrineReplicaBehind
        expr: max(brine_stream_replicas - brine_stream_replicas_current) > 0 or max(brine_stream_replica_lag) > 1000
        for: 5m
        labels: {severity: warning}
        annotations: {summary: A copy of the store is offline or behind.}
      - alert: BrineStoreDamaged
        expr: max(brine_store_damaged_streams) > 0
        labels: {severity: critical}
        annotations: {summary: "The store has lost what it had acknowledged: run brine status."}
      - alert: BrineReplicaDamaged
        expr: max(brine_store_damaged_replicas) > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "A copy of the store is damaged, and is not yet mended: run brine status."}
      - alert: BrineDiskSuspect
        expr: brine_store_set_aside > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has set damaged files aside: check its disk, then remove damaged/ from its data_dir."}
      - alert: BrineHistoryNearlyFull
        expr: max(brine_history_bytes / brine_history_limit_bytes) > 0.8
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The history takes {{ $value | humanizePercentage }} of history_max_bytes."}
      - alert: BrineDiskNearlyFull
        expr: brine_store_free_bytes < 2^30
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The store of {{ $labels.instance }} has {{ $value | humanize1024 }}B free."}
      - alert: BrineCertificateExpires
        expr: brine_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.setting }} of {{ $labels.instance }} expires within 14 days."}
  - name: brine-fleet
    rules:
      - alert: BrineAgentsDown
        expr: max(brine_agents{state="down"}) / sum(max by (state) (brine_agents)) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $value | humanizePercentage }} of the agents are down."}
      - alert: BrineKeysPending
        expr: max(brine_keys_pending) > 0
        for: 1h
        labels: {severity: info}
        annotations: {summary: "{{ $value }} keys wait: run brine key."}
      - alert: BrineAgentsRefused
        expr: sum(rate(brine_admissions_total{result="refused"}[10m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: Machines without an accepted key keep trying to connect.}
      - alert: BrineUsersDenied
        expr: sum(increase(brine_denials_total[10m])) > 20
        labels: {severity: warning}
        annotations: {summary: "Many requests or logins are denied: the brine/refused events say whose."}
      - alert: BrineJobsRefused
        expr: sum(increase(brine_job_refusals_total{reason="no_room"}[10m])) > 0
        labels: {severity: critical}
        annotations: {summary: "Jobs are refused, because the history or a disk is full."}
      - alert: BrineJobsLost
        expr: sum(increase(brine_job_outcomes_total{outcome="lost"}[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: Agents fell silent with jobs that they may have run.}
      - alert: BrineJobsFail
        expr: sum(rate(brine_job_outcomes_total{outcome="failed"}[30m])) / sum(rate(brine_job_outcomes_total[30m])) > 0.25
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "{{ $value | humanizePercentage }} of the jobs fail."}
      - alert: BrineJobsSlow
        expr: histogram_quantile(0.5, sum by (le) (rate(brine_job_latency_seconds_bucket{kind="job"}[30m]))) > 300
        for: 30m
        labels: {severity: info}
        annotations: {summary: Half of the returns take over five minutes.}
      - alert: BrineRecordsRejected
        expr: sum(increase(brine_records_total{fate="rejected"}[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: "Returns or events were refused for good: the controllers' logs name the agent."}
  - name: brine-agents
    rules:
      - alert: BrineAgentDisconnected
        expr: brine_agent_connected == 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} reaches no controller."}
      - alert: BrineOutboxStuck
        expr: brine_agent_outbox_age_seconds > 900
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has held a return or event for {{ $value | humanizeDuration }}."}
      - alert: BrineOutboxNearlyFull
        expr: brine_agent_outbox_bytes / brine_agent_outbox_limit_bytes > 0.8 or increase(brine_agent_outbox_dropped_total[15m]) > 0
        labels: {severity: critical}
        annotations: {summary: "The outbox of {{ $labels.instance }} is nearly full, or drops events."}
