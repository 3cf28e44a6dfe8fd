package config

import (
	"slices"
	"strings"
	"time"
)

// JobRecords holds the settings that say where a controller puts returns and events.
type JobRecords struct {
	// JobCache keeps returns in the history after their job has ended, and RunnerReturns those of runners.
	JobCache      bool `key:"job_cache" default:"true"`
	RunnerReturns bool `key:"runner_returns" default:"true"`
	// MasterJobCache names a returner that gets every job and return, unless it is local_cache.
	MasterJobCache string `key:"master_job_cache" default:"local_cache"`

	// EventReturners get every event whose tag passes the two lists of globs.
	EventReturners       []string `key:"event_return" default:"''"`
	EventReturnWhitelist []string `key:"event_return_whitelist" default:"[]"`
	EventReturnBlacklist []string `key:"event_return_blacklist" default:"[]"`
	// Events wait until there are EventReturnQueue of them, or for EventReturnWait if that is not zero.
	EventReturnQueue int           `key:"event_return_queue" default:"0"`
	EventReturnWait  time.Duration `key:"event_return_queue_max_seconds" default:"0"`
}

// ForEvents returns each of EventReturners once. An item may hold several, between commas.
func (r JobRecords) ForEvents() []string {
	names := strings.Fields(strings.ReplaceAll(strings.Join(r.EventReturners, ","), ",", " "))
	slices.Sort(names)
	return slices.Compact(names)
}

// ForJobs returns the returner that MasterJobCache names, or nothing if that is the history itself.
func (r JobRecords) ForJobs() string {
	if r.MasterJobCache == "local_cache" {
		return ""
	}
	return r.MasterJobCache
}
