package config

import (
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Returning holds the settings for returners that both daemons have.
type Returning struct {
	ExtJobCache []string `key:"ext_job_cache" default:"''"`
	// ScheduleReturners get every scheduled run.
	ScheduleReturners []string      `key:"schedule_returner" default:"[]"`
	ReturnerTimeout   time.Duration `key:"returner_timeout" default:"60" min:"0.001"`
}

// AgentReports holds the settings for an agent's beacons, and for where its returns go.
type AgentReports struct {
	Beacons       *value.Dict   `key:"beacons" default:"{}"`
	LoopInterval  time.Duration `key:"loop_interval" default:"1" min:"0.01"`
	Returners     []string      `key:"return"`
	CacheJobs     bool          `key:"cache_jobs" default:"false"`
	PubRet        bool          `key:"pub_ret" default:"true"`
	MineReturnJob bool          `key:"mine_return_job" default:"false"`
}
