// Package config reads Salt's settings files: master, minion, and what they include.
//
// A setting is one struct field, described by its tags:
//
//	key      its name in the files
//	default  its default, as YAML
//	min      the least value of a number; 0 unless given
//	oneof    the words that it may be, in any case
//	as       port; minutes or hours, for a duration not given in seconds;
//	         rooted, for a path under root_dir; file, for a path from the settings folder
//
// Each key also needs a row in docs/settings.md. Every other setting of Salt's has a rule; see rules.go.
package config

import (
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Source says where settings come from.
type Source struct {
	// Dir is the settings folder. If it is empty, the usual places are tried.
	Dir string
	// Overrides maps keys to YAML text from flags, and beats variables and
	// files. A setting that takes text needs no quotes.
	Overrides map[string]string
	// Client lays the user's own saltrc over the master file, as Salt's commands do.
	Client bool
	// CallIDFunction returns what the setting id_function gives, for settings that have a provisional id.
	// Without it, an id that only that function can give is an error.
	CallIDFunction func(*Agent) (string, error)
}

// Common holds the settings that both daemons have. Paths are absolute.
type Common struct {
	Content
	Git
	Extensions
	Printing
	Returning
	// Dir is the settings folder, which may not exist.
	Dir     string
	RootDir string `key:"root_dir"`
	DataDir string `key:"data_dir" as:"rooted"`
	// CacheDir is the folder that brine may write, which is never Salt's own.
	CacheDir        string      `key:"cachedir" as:"rooted"`
	PidFile         string      `key:"pidfile" as:"rooted"`
	LogFile         string      `key:"log_file" as:"rooted"`
	LogLevel        string      `key:"log_level" default:"warning" oneof:"all garbage trace debug profile info warning error critical quiet"`
	LogLevelLogfile string      `key:"log_level_logfile" oneof:"all garbage trace debug profile info warning error critical quiet"`
	TLSCA           string      `key:"tls_ca" as:"file"`
	MetricsAddress  string      `key:"metrics_address"`
	Schedule        *value.Dict `key:"schedule" default:"{}"`
	// Discovery is nil if it is off, or if an agent has a master.
	Discovery *Discovery
	// DiscoverySetting is what Discovery is read from.
	DiscoverySetting value.Value `key:"discovery" default:"false"`
	// Reactor is nil if it is not set.
	Reactor value.Value `key:"reactor"`

	// Salt describes Salt's daemon of the same settings.
	Salt SaltDaemon

	// Opts holds every setting but the cluster secret, for config.get.
	Opts *value.Dict
	// Warnings name the settings that have no effect.
	Warnings []string
	// Inert holds those of Warnings that are about a setting which changes no result.
	Inert []string
	// Refusals name the settings that would change a result, and that brine
	// does not act on. A daemon must not start while there are any.
	Refusals []string

	// files says where the settings were read.
	files location
	// flagged holds the settings that the command line gave.
	flagged *value.Dict
}

// Controller holds the settings in the master file.
type Controller struct {
	Common
	Hierarchy
	Access
	Netapi
	JobRecords
	// ID is what the controller's own pillar and templates know it by, if it is set.
	ID         string `key:"id"`
	AuthEvents bool   `key:"auth_events" default:"true"`
	// PillarEvents is for the event minion/refresh/ID.
	PillarEvents bool `key:"minion_data_cache_events" default:"true"`
	ShowEndTime  bool `key:"job_cache_store_endtime" default:"false"`
	// TrustedGrains holds globs of the grains that may bring an agent pillar without approval.
	TrustedGrains []string    `key:"pillar_trusted_grains" default:"[]"`
	MineGet       *value.Dict `key:"mine_get"`
	MineRules     MineRules
	// Returners stand in for the flag --return.
	Returners        []string      `key:"return"`
	Interface        string        `key:"interface" default:"0.0.0.0"`
	Port             int           `key:"ret_port" default:"4222" as:"port"`
	IPv6             bool          `key:"ipv6" default:"false"`
	AutoAccept       bool          `key:"auto_accept" default:"false"`
	AutosignFile     string        `key:"autosign_file" as:"rooted"`
	AutorejectFile   string        `key:"autoreject_file" as:"rooted"`
	Timeout          time.Duration `key:"timeout" default:"5"`
	GatherJobTimeout time.Duration `key:"gather_job_timeout" default:"10"`
	LostAfter        time.Duration `key:"lost_after" default:"60" min:"0.001"`
	// KeepJobs is 0 to keep jobs for ever.
	KeepJobs           time.Duration `key:"keep_jobs_seconds" default:"86400"`
	HistoryMaxBytes    int64         `key:"history_max_bytes" default:"10737418240" min:"1"`
	PresenceEvents     bool          `key:"presence_events" default:"true"`
	LoopInterval       time.Duration `key:"loop_interval" default:"60" min:"1"`
	AgentEventRate     float64       `key:"agent_event_rate" default:"200" min:"0.001"`
	Batch              string        `key:"batch" default:"null"`
	BatchWait          time.Duration `key:"batch_wait" default:"0"`
	BatchSafeLimit     int           `key:"batch_safe_limit" default:"0"`
	BatchSafeSize      string        `key:"batch_safe_size" default:"'8'"`
	ShowJID            bool          `key:"show_jid" default:"false"`
	ShowTimeout        bool          `key:"show_timeout" default:"true"`
	CLISummary         bool          `key:"cli_summary" default:"false"`
	NodeName           string        `key:"node_name"`
	AdvertiseAddresses []string      `key:"advertise_addresses" default:"[]"`
	ClusterPeers       []string      `key:"cluster_peers" default:"[]"`
	ClusterPort        int           `key:"cluster_port" default:"6222" as:"port"`
	ClusterSecrets     []string      `key:"cluster_secret"`
	BusURLs            []string      `key:"bus_urls" default:"[]"`
	TLSCert            string        `key:"tls_cert" as:"file"`
	TLSKey             string        `key:"tls_key" as:"file"`
}

// Agent holds the settings in the minion file.
type Agent struct {
	Common
	AgentContent
	AgentReports
	Jobs
	ID string `key:"id"`
	// IDFunction is a function's name, alone or mapped to its keywords.
	IDFunction value.Value `key:"id_function" default:"{}"`
	Masters    []string    `key:"master" default:"salt"`
	// MasterSet is false while Masters is only the default.
	MasterSet              bool
	MasterPort             int           `key:"master_port" default:"4222" as:"port"`
	MasterType             string        `key:"master_type" default:"str" oneof:"str failover distributed func disable"`
	RandomMaster           bool          `key:"random_master" default:"false"`
	MasterFailback         bool          `key:"master_failback" default:"false"`
	MasterFailbackInterval time.Duration `key:"master_failback_interval" default:"0"`
	MasterAliveInterval    time.Duration `key:"master_alive_interval" default:"0"`
	// MasterTries is -1 to try for ever.
	MasterTries           int           `key:"master_tries" default:"-1" min:"-1"`
	RetryDNS              time.Duration `key:"retry_dns" default:"30"`
	RandomStartupDelay    time.Duration `key:"random_startup_delay" default:"0"`
	SourceAddress         string        `key:"source_address"`
	SourceInterfaceName   string        `key:"source_interface_name"`
	AcceptanceWaitTime    time.Duration `key:"acceptance_wait_time" default:"10"`
	AcceptanceWaitTimeMax time.Duration `key:"acceptance_wait_time_max" default:"0"`
	Fingers               []string      `key:"brine_finger"`
	Grains                *value.Dict   `key:"grains" default:"{}"`
	GrainsRefreshEvery    time.Duration `key:"grains_refresh_every" default:"0" as:"minutes"`
	EnableFQDNsGrains     bool          `key:"enable_fqdns_grains" default:"true"`
	EnableGPUGrains       bool          `key:"enable_gpu_grains" default:"true"`
	EnableLspci           bool          `key:"enable_lspci" default:"true"`
	GrainsRefreshPreExec  bool          `key:"grains_refresh_pre_exec"`
	SkipGrains            bool          `key:"skip_grains"`
	// Local and RetcodePassthrough stand in for those flags of `brine call`.
	Local               bool          `key:"local" default:"false"`
	RetcodePassthrough  bool          `key:"retcode_passthrough"`
	ProcessCountMax     int           `key:"process_count_max" default:"-1" min:"-1"`
	MultifuncOrdered    bool          `key:"multifunc_ordered" default:"false"`
	StartEventGrains    []string      `key:"start_event_grains" default:"[]"`
	LegacyStartupEvents bool          `key:"enable_legacy_startup_events" default:"true"`
	PingInterval        time.Duration `key:"ping_interval" default:"0" as:"minutes"`
	UseMasterWhenLocal  bool          `key:"use_master_when_local" default:"false"`
	DisableModules      []string      `key:"disable_modules" default:"[]"`
	WhitelistModules    []string      `key:"whitelist_modules" default:"[]"`
	DisableReturners    []string      `key:"disable_returners" default:"[]"`
	DrainTimeout        time.Duration `key:"drain_timeout" default:"30"`
	OutboxMaxBytes      int64         `key:"outbox_max_bytes" default:"1073741824" min:"1"`
	OutboxReserveBytes  int64         `key:"outbox_reserve_bytes" default:"4194304"`

	// saltKeyDirs are where Salt may have pinned its master's key.
	saltKeyDirs []string
}

// controllerFile adds the settings that only feed other fields.
type controllerFile struct {
	Controller
	KeepJobsHours     time.Duration `key:"keep_jobs" as:"hours"`
	ClusterSecretFile string        `key:"cluster_secret_file" as:"file"`
}

// agentFile adds the settings that only feed other fields.
type agentFile struct {
	Agent
	MasterShuffle  bool        `key:"master_shuffle"`
	IDCaching      bool        `key:"minion_id_caching" default:"true"`
	IDLowercase    bool        `key:"minion_id_lowercase" default:"false"`
	IDRemoveDomain value.Value `key:"minion_id_remove_domain" default:"false"`
	AppendDomain   string      `key:"append_domain"`
}

// A role is what differs between reading the two daemons' settings.
type role struct {
	name, file string
	// fileVariable is Salt's variable that names another main file.
	fileVariable string
	// variables are the keys that BRINE_<KEY> can set, beside commonVariables.
	variables []string
}

var (
	commonVariables = []string{"root_dir", "data_dir", "cachedir", "pidfile", "log_file", "log_level", "log_level_logfile", "metrics_address"}

	controllerRole = role{"controller", "master", "SALT_MASTER_CONFIG", []string{
		"interface", "ret_port", "auto_accept", "node_name", "advertise_addresses",
		"cluster_peers", "cluster_port", "cluster_secret", "cluster_secret_file", "bus_urls",
	}}
	agentRole = role{"agent", "minion", "SALT_MINION_CONFIG", []string{"id", "master", "master_port", "brine_finger"}}
	proxyRole = role{"agent", "proxy", "SALT_PROXY_CONFIG", agentRole.variables}
)
