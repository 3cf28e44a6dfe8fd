package check

import (
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/extension"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/returner"
	"github.com/brinemesh/brine/internal/sls/pillar"
	"github.com/brinemesh/brine/internal/sls/tops"
)

// namedCode reports the entries of master_tops, ext_pillar and engines that neither brine nor the site
// has code for. It must follow the check of the state tree.
func (c *checker) namedCode(settings *config.Common) {
	own := extension.New(extension.Options{Settings: settings})
	defer own.Close()
	require := func(setting, kind, name string) {
		if !slices.Contains(c.ownCode[kind], name) && !own.Holds(kind, name) {
			const format = "%s names '%s', which is neither built in nor in _%s"
			c.settingFault(Error, fmt.Sprintf(format, setting, name, kind))
		}
	}

	for name := range entriesOf(settings.MasterTops) {
		if name != tops.ExtNodes {
			require("master_tops", "tops", name)
		}
	}
	for name := range entriesOf(settings.ExtPillar) {
		if !pillar.IsBuiltIn(name) && !slices.Contains(settings.ExcludeExtPillar, name) {
			require("ext_pillar", "pillar", name)
		}
	}
	for name, arguments := range entriesOf(settings.Engines) {
		if named := arguments.At("engine_module"); value.Truth(named) {
			name = value.Text(named)
		}
		if name != "reactor" {
			require("engines", "engines", name)
		}
	}

	if c.controller == nil || settings != &c.controller.Common {
		return
	}
	for _, name := range c.controller.ForEvents() {
		if !returner.TakesEvents(name) {
			require("event_return", "returners", name)
		}
	}
	if name := c.controller.ForJobs(); name != "" && !returner.IsBuiltIn(name) {
		require("master_job_cache", "returners", name)
	}
}

// entriesOf returns the names in a setting that lists names or mappings, each with its own mapping or nil.
func entriesOf(setting value.Value) map[string]*value.Dict {
	if !value.Truth(setting) {
		return nil
	}

	entries := map[string]*value.Dict{}
	for _, item := range value.Items(setting) {
		named, isDict := item.(*value.Dict)
		if !isDict {
			entries[value.Text(item)] = nil
		}
		for name, v := range named.All() {
			entries[value.Text(name)], _ = v.(*value.Dict)
		}
	}
	return entries
}
