package check

import (
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/config"
	"github.com/brinemesh/brine/internal/extension"
	"github.com/brinemesh/brine/internal/pillar"
	"github.com/brinemesh/brine/internal/tops"
	"github.com/brinemesh/brine/internal/value"
)

// dataSources reports the entries of master_tops and ext_pillar that neither brine nor the site has code for.
// Each would fail every highstate. It must follow the check of the state tree.
func (c *checker) dataSources(settings *config.Common) {
	own := extension.New(extension.Options{Settings: settings})
	defer own.Close()
	require := func(setting, kind, name string) {
		if !slices.Contains(c.ownSources[kind], name) && !own.Holds(kind, name) {
			c.settingFault(Error, fmt.Sprintf("%s names '%s', which is neither built in nor in %s", setting, name, "_"+kind))
		}
	}

	for _, key := range settings.MasterTops.Keys() {
		if name := value.Text(key); name != tops.ExtNodes {
			require("master_tops", "tops", name)
		}
	}

	entries, _ := value.Sequence(settings.ExtPillar)
	for _, entry := range entries {
		named, _ := entry.(*value.Dict)
		for _, key := range named.Keys() {
			if name := value.Text(key); !pillar.IsBuiltIn(name) && !slices.Contains(settings.ExcludeExtPillar, name) {
				require("ext_pillar", "pillar", name)
			}
		}
	}
}
