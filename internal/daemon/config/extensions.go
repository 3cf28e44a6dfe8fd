package config

import (
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Extensions holds the settings for a site's own code.
type Extensions struct {
	// ExtensionModules is only read, since Salt may be using it.
	ExtensionModules string   `key:"extension_modules" as:"rooted"`
	ExtensionDirs    []string `key:"extension_dirs" default:"[]"`
	ModuleDirs       []string `key:"module_dirs" default:"[]"`
	StatesDirs       []string `key:"states_dirs" default:"[]"`
	GrainsDirs       []string `key:"grains_dirs" default:"[]"`
	BeaconsDirs      []string `key:"beacons_dirs" default:"[]"`
	ReturnerDirs     []string `key:"returner_dirs" default:"[]"`
	RunnerDirs       []string `key:"runner_dirs" default:"[]"`
	PillarDirs       []string `key:"pillar_dirs" default:"[]"`
	TopsDirs         []string `key:"tops_dirs" default:"[]"`
	EnginesDirs      []string `key:"engines_dirs" default:"[]"`
	UtilsDirs        []string `key:"utils_dirs" default:"[]"`

	ExtensionPython  string        `key:"extension_python" default:"python3"`
	ExtensionTimeout time.Duration `key:"extension_timeout" default:"30" min:"0.001"`

	AutoloadDynamicModules bool        `key:"autoload_dynamic_modules" default:"true"`
	CleanDynamicModules    bool        `key:"clean_dynamic_modules" default:"true"`
	ExtmodWhitelist        *value.Dict `key:"extmod_whitelist" default:"{}"`
	ExtmodBlacklist        *value.Dict `key:"extmod_blacklist" default:"{}"`
	GrainsDeepMerge        bool        `key:"grains_deep_merge" default:"false"`
	Engines                value.Value `key:"engines" default:"[]"`
}
