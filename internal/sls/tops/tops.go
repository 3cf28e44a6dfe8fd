// Package tops runs the sources that master_tops names, which add SLS files to an agent's highstate.
// [Resolve] takes a call that describes the agent, and gives lists of SLS names by environment.
package tops

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

// ExtNodes names the one built-in source.
const ExtNodes = "ext_nodes"

// commandTimeout bounds the command of ext_nodes.
const commandTimeout = 2 * time.Minute

// A Source returns lists of SLS names by environment, or nil, for the agent that c.Env describes.
type Source func(c *function.Call) (*value.Dict, error)

// Extender is a function.Extensions that has sources of a site's own.
type Extender interface {
	// MasterTop returns nil if there is none of that name, with an error if it knows why.
	MasterTop(name string, builtIn bool) (Source, error)
}

// Error is the failure of one source.
type Error struct {
	Source string
	Err    error
}

func (e *Error) Error() string { return fmt.Sprintf("master_tops: %s failed: %v", e.Source, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Resolve returns what all the sources give an agent: lists of SLS names by environment.
// If one fails so does Resolve, with an *Error, since a highstate would otherwise apply less and succeed.
func Resolve(c *function.Call) (*value.Dict, error) {
	all := value.NewDict()
	configured := c.Env.Settings.MasterTops
	for _, key := range configured.Keys() {
		name := value.Text(key)
		given, err := run(c, name)
		if err == nil {
			err = add(all, given)
		}
		if err != nil {
			return nil, &Error{name, err}
		}
	}

	return all, nil
}

// run asks one source. A site's own replaces the built-in one.
func run(c *function.Call, name string) (*value.Dict, error) {
	builtIn := name == ExtNodes
	if extender, ok := c.Env.Extensions.(Extender); ok {
		own, err := extender.MasterTop(name, builtIn)
		if own != nil {
			return own(c)
		}
		if err != nil && !builtIn {
			return nil, err
		}
	}

	if !builtIn {
		return nil, errors.New("brine has no source of that name, and none has been synced from _tops")
	}
	return extNodes(c)
}

// add appends the names that all does not have yet.
func add(all, given *value.Dict) error {
	for key, listed := range given.All() {
		env := value.Text(key)
		names, isList := value.Sequence(listed)
		if !isList {
			return fmt.Errorf("it must give a list for the environment '%s', and gave a %s", env, listed.TypeName())
		}

		merged, ok := all.At(env).(*value.List)
		if !ok {
			merged = value.NewList()
			all.Set(env, merged)
		}
		for _, name := range names {
			if _, isText := name.(value.Str); !isText {
				return fmt.Errorf("each SLS name must be text, and one for '%s' is a %s", env, name.TypeName())
			}
			if !value.Contains(merged.Items, name) {
				merged.Append(name)
			}
		}
	}

	return nil
}

// extNodes runs an external node classifier, as Puppet defines them, with the agent's id as its last argument.
func extNodes(c *function.Call) (*value.Dict, error) {
	setting, _ := value.Traverse(c.Env.Settings.Opts, "master_tops:"+ExtNodes, ":")
	if !value.Truth(setting) {
		return nil, nil
	}

	words, err := process.SplitWords(value.Text(setting))
	switch {
	case err != nil:
		return nil, err
	case len(words) == 0:
		return nil, errors.New("it names no command")
	case strings.HasPrefix(c.Env.ID, "-"):
		return nil, errors.New("the agent's id begins with a dash, and the command would take it for an option")
	}

	command := process.Command{Args: append(words, c.Env.ID), Timeout: commandTimeout}
	result, err := systool.Exec(systool.AsSelf(c.Ctx), command)
	if err != nil {
		return nil, err
	}
	if result.ExitCode != 0 {
		stderr := strings.TrimSpace(string(result.Stderr))
		return nil, fmt.Errorf("the command ended with status %d: %.1000s", result.ExitCode, stderr)
	}
	return readNode(string(result.Stdout))
}

// readNode takes the classes as a list, or as the keys of a mapping.
func readNode(output string) (*value.Dict, error) {
	document, err := yaml.Load(output)
	if err != nil {
		return nil, fmt.Errorf("the command did not print YAML: %w", err)
	}

	node, isDict := document.(*value.Dict)
	if !isDict && value.Truth(document) {
		return nil, fmt.Errorf("the command printed a %s, not a mapping", document.TypeName())
	}

	classes := node.At("classes")
	if value.IsNone(classes) {
		return nil, nil
	}
	if withParameters, ok := classes.(*value.Dict); ok {
		classes = value.NewList(withParameters.Keys()...)
	}

	env := "base"
	if named := node.At("environment"); value.Truth(named) {
		env = value.Text(named)
	}
	return value.NewDict().Set(env, classes), nil
}
