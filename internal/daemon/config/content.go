package config

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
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
	ExcludeExtPillar          []string    `key:"exclude_ext_pillar"`
	SecretExtPillars          []string    `key:"secret_ext_pillars" default:"[]"`
	PillarOpts                bool        `key:"pillar_opts" default:"false"`
	GitPillarBranch           string      `key:"git_pillar_branch" default:"master"`
	GitPillarIncludes         bool        `key:"git_pillar_includes" default:"true"`
	DecryptPillar             value.Value `key:"decrypt_pillar" default:"[]"`
	DecryptPillarDelimiter    string      `key:"decrypt_pillar_delimiter" default:"':'"`

	Nodegroups             *value.Dict `key:"nodegroups" default:"{}"`
	StateTop               string      `key:"state_top" default:"top.sls"`
	StateTopSaltenv        string      `key:"state_top_saltenv" default:"null"`
	TopFileMergingStrategy string      `key:"top_file_merging_strategy" default:"merge" oneof:"merge same merge_all"`
	EnvOrder               []string    `key:"env_order" default:"[]"`
	DefaultTop             string      `key:"default_top" default:"base"`
	MasterTops             *value.Dict `key:"master_tops" default:"{}"`
	StateAutoOrder         bool        `key:"state_auto_order" default:"true"`
	StateEvents            bool        `key:"state_events" default:"false"`
	Failhard               bool        `key:"failhard" default:"false"`
}

// AgentContent holds the settings for states, pillar and the mine that only an agent has.
type AgentContent struct {
	Saltenv               string        `key:"saltenv" default:"null"`
	Test                  bool          `key:"test" default:"false"`
	StartupStates         string        `key:"startup_states" default:"''"`
	SLSList               []string      `key:"sls_list" default:"[]"`
	TopFile               string        `key:"top_file" default:"''"`
	MasterTopsFirst       bool          `key:"master_tops_first" default:"false"`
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
func (c *Common) settleContent(s *written) error {
	for key, roots := range map[string]*value.Dict{"file_roots": c.FileRoots, "pillar_roots": c.PillarRoots} {
		settled := value.NewDict()
		for env, v := range roots.All() {
			folders, ok := texts(v)
			if !ok && !value.IsNone(v) {
				return s.fault(key, "must give each environment a list of folders, and '%s' has %s", value.Text(env), describe(v))
			}

			folders, err := expandRoots(folders)
			if err != nil {
				return s.fault(key, "has a folder that cannot be found: %w", err)
			}
			settled.Set(value.Text(env), value.StrList(folders))
		}

		roots.Clear()
		c.Opts.Set(key, value.Clone(roots.Update(settled)))
	}

	return c.settleGit(s)
}

// expandRoots makes folders absolute, and replaces a pattern with the folders that fit it now.
func expandRoots(listed []string) ([]string, error) {
	var roots []string
	for _, folder := range listed {
		absolute, err := filepath.Abs(folder)
		if err != nil {
			return nil, err
		}
		if !strings.ContainsAny(folder, "*?[") || exists(absolute) {
			roots = append(roots, absolute)
			continue
		}

		matches, err := matchPaths(absolute)
		if err != nil {
			return nil, err
		}
		roots = append(roots, slices.DeleteFunc(matches, func(path string) bool { return !isFolder(path) })...)
	}

	return roots, nil
}

// reviewServing refuses the sources of files and of top data that brine lacks.
// It is for a daemon that serves itself or others; any other never reads those settings.
func (c *Common) reviewServing(s *written) {
	for _, backend := range c.FileserverBackend {
		if backend != "roots" && Backend(backend) != "gitfs" {
			s.refuse("fileserver_backend", "names '%s', which brine does not implement; it has roots and gitfs", backend)
		}
	}

	for _, name := range []string{"cobbler", "mongo", "reclass", "saltclass", "varstack"} {
		if c.MasterTops.Has(name) {
			s.refuse("master_tops", "names '%s', which brine does not implement; use ext_nodes, "+
				"or a module of your own in _tops under another name", name)
		}
	}
}
