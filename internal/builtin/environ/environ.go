// Package environ reads and sets a job's environment variables.
package environ

import (
	"fmt"
	"os"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{Name: "environ.get", ReadOnly: true, Run: function.With(get), Doc: "Return one variable."},
	{Name: "environ.item", ReadOnly: true, Run: function.With(item), Doc: "Return the named variables."},
	{Name: "environ.items", ReadOnly: true, Run: function.Plain(items), Doc: "Return every variable."},
	{Name: "environ.has_value", ReadOnly: true, Run: function.With(hasValue), Doc: "Report whether a variable is set."},
	{Name: "environ.setval", Run: function.With(setval), Doc: "Set a variable for the rest of the job."},
	{Name: "environ.setenv", Run: function.With(setenv), Doc: "Set several variables for the rest of the job."},
}

// All returns the environment.
func All() *value.Dict {
	all := value.NewDict()
	for _, entry := range os.Environ() {
		if name, text, _ := strings.Cut(entry, "="); name != "" {
			all.Set(name, value.Str(text))
		}
	}
	return all
}

func lookup(name string, fallback value.Value) value.Value {
	if text, ok := os.LookupEnv(name); ok {
		return value.Str(text)
	}
	return fallback
}

type getArgs struct {
	Key     string      `arg:"key" doc:"the variable's name"`
	Default value.Value `arg:"default=\"\"" doc:"what to return if it is not set"`
}

func get(_ *function.Call, a getArgs) (value.Value, error) { return lookup(a.Key, a.Default), nil }

func items(*function.Call) (value.Value, error) { return All(), nil }

type itemArgs struct {
	Keys    []string    `arg:"keys" doc:"the variables' names"`
	Default value.Value `arg:"default=\"\"" doc:"what stands for one that is not set"`
}

func item(_ *function.Call, a itemArgs) (value.Value, error) {
	found := value.NewDict()
	for _, name := range a.Keys {
		found.Set(name, lookup(name, a.Default))
	}
	return found, nil
}

type hasValueArgs struct {
	Key   string               `arg:"key" doc:"the variable's name"`
	Value function.Opt[string] `arg:"value=None" doc:"the text that it must have"`
}

func hasValue(_ *function.Call, a hasValueArgs) (value.Value, error) {
	text, ok := os.LookupEnv(a.Key)
	return value.Bool(ok && text == a.Value.Or(text)), nil
}

func settable(v value.Value) bool {
	_, isText := v.(value.Str)
	return isText || v == value.False
}

// set returns the variable's new text, or None if it is removed.
func set(name string, v value.Value, falseUnsets bool) (value.Value, error) {
	if v == value.False && falseUnsets {
		return value.None, os.Unsetenv(name)
	}
	text, _ := v.(value.Str)
	return text, os.Setenv(name, string(text))
}

type setvalArgs struct {
	Key         string           `arg:"key" doc:"the variable's name"`
	Val         value.Value      `arg:"val" doc:"its text, or False to empty it"`
	FalseUnsets bool             `arg:"false_unsets=False" doc:"let False remove the variable"`
	_           function.Refused `arg:"permanent=False"`
}

func setval(c *function.Call, a setvalArgs) (value.Value, error) {
	if !settable(a.Val) {
		c.Retcode = function.RetcodeSoftFailure
		return value.False, nil
	}
	return set(a.Key, a.Val, a.FalseUnsets)
}

// setOptions are what the function environ.setenv and the state share.
type setOptions struct {
	FalseUnsets  bool             `arg:"false_unsets=False" doc:"let False remove a variable"`
	ClearAll     bool             `arg:"clear_all=False" doc:"set every other variable to False"`
	UpdateMinion bool             `arg:"update_minion=False" doc:"set them for later jobs too, until the agent restarts"`
	_            function.Refused `arg:"permanent=False"`
}

// wanted returns the given variables, with those that clear_all adds.
func (o setOptions) wanted(given *value.Dict) *value.Dict {
	wanted := value.NewDict()
	if o.ClearAll {
		for name := range All().All() {
			wanted.Set(value.Text(name), value.False)
		}
	}
	return wanted.Update(given)
}

type setenvArgs struct {
	Environ *value.Dict `arg:"environ" doc:"the text of each variable, or False to empty it"`
	setOptions
}

func setenv(c *function.Call, a setenvArgs) (value.Value, error) {
	wanted := a.wanted(a.Environ)
	for _, v := range wanted.All() {
		if !settable(v) {
			c.Retcode = function.RetcodeSoftFailure
			return value.False, nil
		}
	}

	done := value.NewDict()
	for name, v := range wanted.All() {
		now, err := set(value.Text(name), v, a.FalseUnsets)
		if err != nil {
			return nil, err
		}
		done.Set(value.Text(name), now)
	}

	if a.UpdateMinion {
		if err := export(c, done); err != nil {
			return nil, fmt.Errorf("update_minion: %w", err)
		}
	}
	return done, nil
}

// export gives the agent what a worker has set for itself. None stands for a variable that is removed.
func export(c *function.Call, variables *value.Dict) error {
	if c.Job.Export == nil {
		return nil
	}

	texts := map[string]string{}
	var removed []string
	for name, v := range variables.All() {
		if value.IsNone(v) {
			removed = append(removed, value.Text(name))
		} else {
			texts[value.Text(name)] = value.Text(v)
		}
	}
	return c.Job.Export(c.Ctx, texts, removed)
}
