package config

import (
	"cmp"
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

// Jobs holds the settings for how an agent runs a job.
type Jobs struct {
	FileClient         string        `key:"file_client" default:"remote" oneof:"remote local"`
	ModuleExecutors    []string      `key:"module_executors" default:"[direct_call]"`
	Splaytime          time.Duration `key:"splaytime" default:"300" min:"0.001"`
	SudoUser           string        `key:"sudo_user" default:"''"`
	PackageLockTimeout time.Duration `key:"pkg_lock_timeout" default:"600"`
	Providers          *value.Dict   `key:"providers" default:"{}"`
}

// Values of Settings.Role and Settings.Program. Templates test for these words.
const (
	AgentRole      = "minion"
	ControllerRole = "master"
	CallProgram    = "salt-call"
)

// Settings are what a function acts on, in any process. The fields say the same as Opts, so change neither.
type Settings struct {
	Content
	AgentContent
	AgentReports
	Extensions
	Jobs
	Returning

	// Role and Program say, in Salt's words, which daemon or command the process is.
	Role    string `key:"__role"`
	Program string `key:"__cli"`
	// File is the main settings file.
	File string `key:"conf_file"`

	// Opts holds every setting by name, for templates, config.get and a site's own code.
	Opts *value.Dict
}

// SettingsOf reads opts that a daemon has checked, and keeps them.
func SettingsOf(opts *value.Dict) *Settings {
	s := &Settings{Opts: opts}
	for _, f := range fieldsOf(s) {
		f.setOrDefault(opts.At(f.key))
	}
	return s
}

// With returns a copy in which the overlay replaces whole settings.
func (s *Settings) With(overlay *value.Dict) *Settings {
	with := *s
	with.Opts = s.Opts.Copy().Update(overlay)

	for _, f := range fieldsOf(&with) {
		if v, replaced := overlay.Get(f.key); replaced {
			f.setOrDefault(v)
		}
	}
	return &with
}

// setOrDefault is lenient, as Python is: a job's test=1 is true.
func (f field) setOrDefault(v value.Value) {
	if value.IsNone(v) {
		v, _ = yaml.Load(cmp.Or(f.tag.Get("default"), "null")) // loading any daemon's settings checks the defaults
	}

	f.clear()
	if !value.IsNone(v) {
		f.set(v)
	}
}
