// Package grains reads and sets grains.
package grains

import (
	"cmp"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{
		Name: "grains.get", Run: function.With(get), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the grain at a path, or the default.",
	},
	{
		Name: "grains.fetch", Run: function.With(get), ReadOnly: true, Where: function.InAgent,
		Doc: "Do the same as grains.get.",
	},
	{
		Name: "grains.item", Run: function.With(item), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the named grains.",
	},
	{
		Name: "grains.items", Run: function.With(items), ReadOnly: true, Where: function.InAgent,
		Doc: "Return every grain.",
	},
	{
		Name: "grains.ls", Run: function.Plain(ls), ReadOnly: true, Where: function.InAgent,
		Doc: "List the names of the grains.",
	},
	{
		Name: "grains.has_value", Run: function.With(hasValue), ReadOnly: true, Where: function.InAgent,
		Doc: "Report whether a grain exists.",
	},
	{
		Name: "grains.equals", Run: function.With(equals), ReadOnly: true, Where: function.InAgent,
		Doc: "Report whether a grain reads the same as a value.",
	},
	{
		Name: "grains.filter_by", Run: function.With(filterBy), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the entry of a table whose key, a glob, fits a grain.",
	},

	{Name: "grains.setval", Run: function.With(setval), Doc: "Set a grain in the grains file."},
	{Name: "grains.setvals", Run: function.With(setvals), Doc: "Set several grains in the grains file."},
	{Name: "grains.set", Run: function.With(set), Doc: "Set the grain at a path."},
	{Name: "grains.append", Run: function.With(appendItem), Doc: "Add to a list grain."},
	{Name: "grains.remove", Run: function.With(removeItem), Doc: "Remove an item from a list grain."},
	{Name: "grains.delkey", Run: function.With(delkey), Doc: "Remove a grain from the grains file."},
	{Name: "grains.delval", Run: function.With(delval), Doc: "Set a grain to None, or remove it."},
}

type keyArg struct {
	Key string `arg:"key" doc:"the grain, or a path into one such as app:port"`
}

type delimiterArg struct {
	Delimiter string `arg:"delimiter=:" doc:"what stands between the steps of a path"`
}

func (a delimiterArg) separator() string { return cmp.Or(a.Delimiter, ":") }

func lookup(c *function.Call, path, separator string, otherwise value.Value) value.Value {
	if v, ok := value.Traverse(c.Grains(), path, separator); ok {
		return v
	}
	return otherwise
}

type getArgs struct {
	keyArg
	Default value.Value `arg:"default=" doc:"what to return if there is no such grain"`
	delimiterArg
	_ function.NoEffect `arg:"ordered=True" doc:"dictionaries always keep their order"`
}

func get(c *function.Call, a getArgs) (value.Value, error) {
	return lookup(c, a.Key, a.separator(), a.Default), nil
}

type itemArgs struct {
	Paths   []string    `arg:"*args" doc:"the grains, or paths into them"`
	Default value.Value `arg:"default=" doc:"the value for a grain that does not exist"`
	delimiterArg
	sanitizeArg
	_ function.IgnoredKeywords
}

func item(c *function.Call, a itemArgs) (value.Value, error) {
	found := value.NewDict()
	for _, path := range a.Paths {
		found.Set(path, lookup(c, path, a.separator(), a.Default))
	}
	return a.sanitized(found), nil
}

func items(c *function.Call, a sanitizeArg) (value.Value, error) {
	return a.sanitized(value.Clone(c.Env.Grains.All())), nil
}

type sanitizeArg struct {
	Sanitize bool `arg:"sanitize=False" doc:"hide host names and the last quarter of the serial number"`
}

func (a sanitizeArg) sanitized(grains *value.Dict) *value.Dict {
	if !a.Sanitize {
		return grains
	}

	serial := []rune(value.Text(grains.At("serialnumber")))
	shown := len(serial) * 3 / 4
	masks := map[string]string{
		"serialnumber": string(serial[:shown]) + strings.Repeat("X", len(serial)-shown),
		"domain":       "DOMAINNAME", "fqdn": "MINION.DOMAINNAME", "id": "MINION.DOMAINNAME",
		"host": "MINION", "localhost": "MINION", "nodename": "MINION",
	}

	for name, mask := range masks {
		if grains.Has(name) {
			grains.Set(name, value.Str(mask))
		}
	}
	return grains
}

func ls(c *function.Call) (value.Value, error) {
	return value.NewList(c.Env.Grains.All().Sorted().Keys()...), nil
}

func hasValue(c *function.Call, a keyArg) (value.Value, error) {
	return value.Bool(lookup(c, a.Key, ":", nil) != nil), nil
}

type equalsArgs struct {
	keyArg
	Value value.Value `arg:"value" doc:"what to compare it with, as text"`
}

func equals(c *function.Call, a equalsArgs) (value.Value, error) {
	return value.Bool(value.Text(lookup(c, a.Key, ":", value.Str(""))) == value.Text(a.Value)), nil
}
