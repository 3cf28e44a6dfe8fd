package config

import (
	"path/filepath"
	"time"

	"github.com/brinemesh/brine/internal/value"
)

// Content holds the settings for files, templates, pillar and states. An agent
// uses those for serving files and compiling pillar only when it is masterless.
type Content struct {
	FileRoots         *value.Dict `key:"file_roots" default:"{base: [/srv/salt, /srv/spm/salt]}"`
	FileserverBackend []string    `key:"fileserver_backend" default:"[roots]"`
	FileIgnoreGlob    []string    `key:"file_ignore_glob" default:"[]"`
	FileIgnoreRegex   []string    `key:"file_ignore_regex" default:"[]"`
	FollowSymlinks    bool        `key:"fileserver_followsymlinks" default:"true"`
	IgnoreSymlinks    bool        `key:"fileserver_ignoresymlinks" default:"false"`
	GitfsRemotes      value.Value `key:"gitfs_remotes" default:"[]"`
	HashType          string      `key:"hash_type" default:"sha256" oneof:"md5 sha1 sha224 sha256 sha384 sha512"`

	Renderer              string      `key:"renderer" default:"jinja|yaml"`
	RendererBlacklist     []string    `key:"renderer_blacklist" default:"[]"`
	RendererWhitelist     []string    `key:"renderer_whitelist" default:"[]"`
	JinjaEnv              *value.Dict `key:"jinja_env" default:"{}"`
	JinjaSLSEnv           *value.Dict `key:"jinja_sls_env" default:"{}"`
	JinjaTrimBlocks       bool        `key:"jinja_trim_blocks" default:"false"`
	JinjaLstripBlocks     bool        `key:"jinja_lstrip_blocks" default:"false"`
	AllowUndefined        bool        `key:"allow_undefined"`
	GPGKeydir             string      `key:"gpg_keydir" as:"file"`
	GPGDecryptMustSucceed bool        `key:"gpg_decrypt_must_succeed" default:"true"`

	PillarRoots               *value.Dict `key:"pillar_roots" default:"{base: [/srv/pillar, /srv/spm/pillar]}"`
	Pillarenv                 string      `key:"pillarenv" default:"null"`
	PillarenvFromSaltenv      bool        `key:"pillarenv_from_saltenv" default:"false"`
	PillarMergeStrategy       string      `key:"pillar_source_merging_strategy" default:"smart" oneof:"smart recurse overwrite none"`
	PillarMergeLists          bool        `key:"pillar_merge_lists" default:"false"`
	PillarIncludesOverrideSLS bool        `key:"pillar_includes_override_sls" default:"false"`
	PillarSafeRenderError     bool        `key:"pillar_safe_render_error" default:"true"`
	ExtPillar                 value.Value `key:"ext_pillar" default:"[]"`
	ExtPillarFirst            bool        `key:"ext_pillar_first" default:"false"`
	GitPillarBranch           string      `key:"git_pillar_branch" default:"master"`
	GitPillarIncludes         bool        `key:"git_pillar_includes" default:"true"`
	DecryptPillar             value.Value `key:"decrypt_pillar" default:"[]"`
	DecryptPillarDelimiter    string      `key:"decrypt_pillar_delimiter" default:"':'"`

	StateTop               string   `key:"state_top" default:"top.sls"`
	StateTopSaltenv        string   `key:"state_top_saltenv" default:"null"`
	TopFileMergingStrategy string   `key:"top_file_merging_strategy" default:"merge" oneof:"merge same merge_all"`
	EnvOrder               []string `key:"env_order" default:"[]"`
	DefaultTop             string   `key:"default_top" default:"base"`
	StateAutoOrder         bool     `key:"state_auto_order" default:"true"`
	StateEvents            bool     `key:"state_events" default:"false"`
	Failhard               bool     `key:"failhard" default:"false"`
}

// AgentContent holds the settings for states, pillar and the mine that only an agent has.
type AgentContent struct {
	Saltenv               string        `key:"saltenv" default:"null"`
	Test                  bool          `key:"test" default:"false"`
	StartupStates         string        `key:"startup_states" default:"''"`
	SLSList               []string      `key:"sls_list" default:"[]"`
	TopFile               string        `key:"top_file" default:"''"`
	StateQueue            value.Value   `key:"state_queue" default:"false"`
	DisabledRequisites    value.Value   `key:"disabled_requisites" default:"[]"`
	GlobalStateConditions *value.Dict   `key:"global_state_conditions"`
	BackupMode            string        `key:"backup_mode" default:"''"`
	MinionPillarCache     bool          `key:"minion_pillar_cache" default:"false"`
	PillarRaiseOnMissing  bool          `key:"pillar_raise_on_missing" default:"false"`
	MineEnabled           bool          `key:"mine_enabled" default:"true"`
	MineFunctions         *value.Dict   `key:"mine_functions"`
	MineInterval          time.Duration `key:"mine_interval" default:"60" as:"minutes" min:"0.001"`
}

// settleContent checks the roots, and writes each environment's as a list of absolute paths.
func (c *Common) settleContent(s *settings) error {
	for key, roots := range map[string]*value.Dict{"file_roots": c.FileRoots, "pillar_roots": c.PillarRoots} {
		settled := value.NewDict()
		for env, v := range roots.All() {
			folders, ok := texts(v)
			if !ok && !value.IsNone(v) {
				return s.fault(key, "must give each environment a list of folders, and '%s' has %s", value.Text(env), describe(v))
			}
			for i, folder := range folders {
				var err error
				if folders[i], err = filepath.Abs(folder); err != nil {
					return s.fault(key, "has a folder that cannot be found: %w", err)
				}
			}
			settled.Set(value.Text(env), value.StrList(folders))
		}
		roots.Clear()
		c.Opts.Set(key, value.Clone(roots.Update(settled)))
	}
	for _, backend := range c.FileserverBackend {
		if backend != "roots" && Backend(backend) != "gitfs" {
			s.warn("fileserver_backend", "names '%s', which brine does not implement; it has roots and gitfs", backend)
		}
	}
	return c.settleGit(s)
}
