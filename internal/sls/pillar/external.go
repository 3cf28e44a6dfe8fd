package pillar

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
	"github.com/brinemesh/brine/internal/sls/render"
)

// Source is one kind of external pillar. It is safe for concurrent use.
type Source interface {
	// Fetch returns what to merge into an agent's pillar, or nil. c.Env has the
	// agent's ID, grains and environments. config is what the ext_pillar entry
	// holds, and soFar the pillar up to that entry; both are the source's own.
	// An error breaks this agent's pillar.
	Fetch(c *function.Call, config value.Value, soFar *value.Dict) (*value.Dict, error)
}

// Extender is a function.Extensions that has external pillars.
type Extender interface {
	// ExternalPillar returns nil if there is none of that name, with an error if it knows why.
	ExternalPillar(name string, builtIn bool) (Source, error)
}

// addExternal merges the entries of ext_pillar into pillar, in order.
func (c *compilation) addExternal(pillar *value.Dict) {
	entries, isList := value.Sequence(c.settings.ExtPillar)
	if !isList && value.Truth(c.settings.ExtPillar) {
		c.fail("The ext_pillar setting must be a list")
	}

	for i, entry := range entries {
		named, ok := entry.(*value.Dict)
		if !ok {
			c.fail("Entry %d of ext_pillar must map the name of a source to its settings", i+1)
		}

		for name, config := range named.All() {
			if c.excludes(name) {
				continue
			}

			data, err := c.fetch(value.Text(name), config, pillar)
			if err != nil {
				c.failPrivately(fmt.Sprintf("Failed to load ext_pillar %s", value.Text(name)), err)
				continue
			}

			secret.NoteExternal(c.call.Ctx, c.settings.SecretExtPillars, value.Text(name), config, pillar, data)
			c.merge(pillar, data)
		}
	}
}

func (c *compilation) excludes(source value.Value) bool {
	return slices.Contains(c.settings.ExcludeExtPillar, value.Text(source))
}

// fetch returns the data of one entry of ext_pillar. A site's own source replaces a built-in one.
func (c *compilation) fetch(name string, config value.Value, soFar *value.Dict) (*value.Dict, error) {
	if name == "git" {
		return c.fromGit()
	}

	source := c.sources[name]
	if source == nil {
		source = builtIn(name)
	}
	if _, isTree := source.(fileTree); isTree {
		source = fileTree{used: c.used}
	} else if c.renders != nil && !c.settings.ExtPillarFirst {
		// A trial can skip it: it reads no pillar file, and none reads its data.
		return value.NewDict(), nil
	}

	if extender, ok := c.call.Env.Extensions.(Extender); ok {
		if custom, err := extender.ExternalPillar(name, source != nil); custom != nil {
			source = custom
		} else if err != nil && source == nil {
			return nil, err
		}
	}
	if source == nil {
		return nil, errors.New("brine has no external pillar of that name, and none has been synced from _pillar")
	}

	data, err := source.Fetch(c.call, value.Clone(config), value.Clone(soFar))
	if _, isTree := source.(fileTree); !isTree { // that one knows which of its files are templates
		render.Vouch(c.call.Ctx, data, soFar)
	}
	return data, err
}

// IsBuiltIn reports whether brine has an external pillar of that name.
func IsBuiltIn(name string) bool { return name == "git" || builtIn(name) != nil }

func builtIn(name string) Source {
	switch name {
	case "file_tree":
		return fileTree{}
	case "cmd_json":
		return command{"JSON", value.DecodeJSON}
	case "cmd_yaml":
		return command{"YAML", func(output []byte) (value.Value, error) { return yaml.Load(string(output)) }}
	}
	return nil
}

// fixedPillar is the pillar that the files see under ext_pillar_first.
type fixedPillar struct{ data *value.Dict }

func (p fixedPillar) Current(context.Context) (*value.Dict, error) { return p.data, nil }
func (fixedPillar) Refresh(context.Context) error                  { return nil }

func (p fixedPillar) Compile(_ context.Context, options function.PillarOptions) (*value.Dict, error) {
	return value.Merge(value.Clone(p.data), value.Clone(options.Override.Copy()), false), nil
}
