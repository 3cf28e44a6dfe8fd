package config

import "time"

// AgentReports holds the settings for where an agent's returns go.
type AgentReports struct {
	Returners       []string      `key:"return"`
	ReturnerTimeout time.Duration `key:"returner_timeout" default:"60" min:"0.001"`
	CacheJobs       bool          `key:"cache_jobs" default:"false"`
	PubRet          bool          `key:"pub_ret" default:"true"`
	MineReturnJob   bool          `key:"mine_return_job" default:"false"`
}
