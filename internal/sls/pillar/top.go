package pillar

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
	"github.com/brinemesh/brine/internal/sls/topfile"
)

// assignment is what the top files give the agent in one environment.
type assignment struct {
	env                string
	patterns, optional []string
}

// topEnvs returns the environments whose top files count.
func (c *compilation) topEnvs() []string {
	if only := c.settings.Pillarenv; only != "" {
		return []string{only}
	}

	current := c.call.Saltenv("")
	if c.settings.PillarMergeStrategy == "none" {
		return []string{current}
	}

	// base comes first, so that the top files of the others win.
	named := c.tree.EnvNames()
	envs := slices.DeleteFunc(slices.Clone(named), func(env string) bool { return env == "base" })
	if slices.Contains(named, "base") {
		envs = slices.Insert(envs, 0, "base")
	}
	if !slices.Contains(named, current) && c.tree.HasEnv(current) {
		envs = append(envs, current) // through __env__
	}
	return envs
}

// top merges the top files into a map of environments to targets to lists.
func (c *compilation) top() *value.Dict {
	merged := value.NewDict()
	name := strings.TrimPrefix(strings.TrimPrefix(cmp.Or(c.settings.StateTop, "top.sls"), "salt://"), "/")
	for _, env := range c.topEnvs() {
		if _, exists := c.tree.Env(env).Lookup(name); !exists {
			continue
		}

		// paths grows as top files include others.
		paths := []string{name}
		for next := 0; next < len(paths); next++ {
			for _, included := range c.readTop(merged, env, paths[next]) {
				path, found := render.FindSLS(c.tree.Env(env), value.Text(included))
				if !found {
					c.fail("The top file includes '%s', which environment '%s' lacks", value.Text(included), env)
				} else if !slices.Contains(paths, path) {
					paths = append(paths, path)
				}
			}
		}
	}

	return merged
}

// readTop adds one top file's targets to merged, and returns the names that it includes.
func (c *compilation) readTop(merged *value.Dict, env, path string) (includes []value.Value) {
	what := fmt.Sprintf("Top file %s in environment '%s'", path, env)
	for key, body := range c.render(what, render.Source{Name: path, Saltenv: env}).All() {
		name := value.Text(key)
		targets, isDict := body.(*value.Dict)
		items, isList := value.Sequence(body)
		switch {
		case value.IsNone(body):
		case name == "include" && isList:
			includes = items
		case !isDict:
			c.fail("%s: '%s' does not hold a dictionary of targets", what, name)
		default:
			earlier, _ := merged.At(name).(*value.Dict)
			merged.Set(name, earlier.Copy().Update(targets))
		}
	}

	return includes
}

// rule is one target of a top file.
type rule struct {
	target        value.Value
	entries       []value.Value
	names         []string
	order         int
	ignoreMissing bool
}

// rules returns an environment's targets, sorted by their order option.
func (c *compilation) rules(env string, targets *value.Dict) []rule {
	var rules []rule
	for target, body := range targets.All() {
		entries, isList := value.Sequence(body)
		if !isList && !value.IsNone(body) {
			c.fail("The top file's target %s in environment '%s' does not hold a list", value.Repr(target), env)
		}

		r := rule{target: target, entries: entries}
		for _, entry := range entries {
			options, ok := entry.(*value.Dict)
			if !ok && !value.IsNone(entry) {
				r.names = append(r.names, value.Text(entry))
			}
			if options.Has("order") {
				r.order, _ = strconv.Atoi(value.Text(options.At("order"))) // what is no number counts as 0
			}
			r.ignoreMissing = r.ignoreMissing || value.Truth(options.At("ignore_missing"))
		}
		rules = append(rules, r)
	}

	slices.SortStableFunc(rules, func(a, b rule) int { return cmp.Compare(a.order, b.order) })
	return rules
}

// assignments returns what the top files give the agent, in the order of the environments.
func (c *compilation) assignments() []assignment {
	agent := topfile.Subject{ID: c.call.Env.ID, Grains: c.call.Env.Grains.All(), Nodegroups: c.settings.Nodegroups}
	var all []assignment
	for key, body := range c.top().All() {
		a := assignment{env: value.Text(key)}
		if only := c.settings.Pillarenv; only != "" && only != a.env {
			continue
		}

		targets, _ := body.(*value.Dict)
		for _, r := range c.rules(a.env, targets) {
			if r.ignoreMissing {
				a.optional = append(a.optional, r.names...)
			}

			selected, err := agent.Selects(r.target, r.entries)
			if err != nil {
				c.failPrivately("Matching a target of the top file failed", err)
			}

			for _, name := range r.names {
				if selected && !slices.Contains(a.patterns, name) {
					a.patterns = append(a.patterns, name)
				}
			}
		}

		if len(a.patterns) > 0 && !c.tree.HasEnv(a.env) {
			c.fail("No matching pillar environment for environment '%s' found", a.env)
			continue
		}
		all = append(all, a)
	}

	return all
}
