package state

import (
	"slices"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/suggest"
	"github.com/brinemesh/brine/internal/lang/value"
)

// keywords are the requisites and options that every state takes.
var keywords = []string{
	"require", "require_any", "require_in", "watch", "watch_any", "watch_in",
	"onchanges", "onchanges_any", "onchanges_in", "onfail", "onfail_any", "onfail_all", "onfail_in", "onfail_stop",
	"prereq", "prereq_in", "listen", "listen_in", "use_in",
	"onlyif", "unless", "cmd_opts_exclude", "creates", "check_cmd", "retry", "failhard", "parallel", "fire_event",
	"order", "saltenv", "runas", "runas_password", "umask",
	"reload_modules", "reload_grains", "reload_pillar", "force_reload_modules",
}

// IsKeyword reports whether a key of low data is for the engine, and not an
// argument of the state function.
func IsKeyword(key string) bool {
	switch key {
	// These are kept apart since what is near them, such as "user", is no slip.
	case "state", "fun", "use", "aggregate", "prerequired", "__id__", "__sls__", "__env__":
		return true
	}
	return slices.Contains(keywords, key)
}

// misspeltKeyword fails a state that has a near miss of a keyword, since it
// would run without the guard or the order that its author meant it to have.
func misspeltKeyword(f *Function, signature *function.Signature, low *value.Dict) error {
	for _, key := range low.Keys() {
		name := value.Text(key)
		if IsKeyword(name) || declares(signature, name) || isOrdinaryWord(name, low.At(name)) {
			continue
		}

		// Code that is not declared here may well have arguments by these names.
		if (f.Relays || signature.SiteOwn) && (name == "create" || name == "required") {
			continue
		}
		if meant := suggest.Slip(name, keywords); meant != "" {
			return function.Misspelt(name, meant)
		}
	}

	return nil
}

// isOrdinaryWord reports whether an argument that is spelt much as a keyword means
// something else, as a template's variable or another function's option may.
func isOrdinaryWord(name string, v value.Value) bool {
	switch name {
	case "listen_ip", "listen_if", "unmask":
		return true
	case "create", "created":
		_, isBool := v.(value.Bool) // creates takes paths
		return isBool
	case "required", "listen_on":
		_, isList := value.Sequence(v) // as a requisite is
		return !isList
	}
	return false
}

// harmlessSlips maps slips that public formulas and sites have to what they mean.
// Ignoring one cannot make a state succeed wrongly, so it only draws a warning.
var harmlessSlips = map[string]string{"make_dirs": "makedirs", "human_name": "humanname"}

// screen fails on the further keywords that are slips, and warns of those that the function has no use for.
func (c *Call) screen(f *Function, signature *function.Signature) error {
	if signature.SiteOwn || f.Relays {
		return nil
	}
	if _, isSaltenv := c.Args.Extra.At("env").(value.Str); isSaltenv {
		c.Args.Extra.Delete(value.Str("env")) // Call.Saltenv acts on it
	}

	hasTemplate := c.isSet("template")
	suspects := c.Args.Extra.Copy()
	if hasTemplate && signature.ExtraUse != "" && c.isSet("source") {
		// These are ordinary names for a template's variables.
		for _, name := range []string{"tests", "test_mode", "dry_run", "noop"} {
			suspects.Delete(value.Str(name))
		}
	}
	if err := function.RefusePreview(suspects); err != nil {
		return err
	}

	for slip, meant := range harmlessSlips {
		if c.Args.Extra.Has(slip) && c.Args.Declares(meant) && !hasTemplate {
			c.Args.Extra.Delete(value.Str(slip))
			c.Warn("The argument '%s' is unknown, and was ignored. Did you mean %s?", slip, meant)
		}
	}

	// The guards act on these, so they are not to be called ignored. Only a template could want them too.
	lacksTemplate := c.Args.Declares("template") && !hasTemplate
	if (signature.ExtraUse == "" || lacksTemplate) && (c.Low.Has("onlyif") || c.Low.Has("unless")) {
		for _, name := range guardOptions {
			c.Args.Extra.Delete(value.Str(name))
		}
	}

	if signature.ExtraUse != "" {
		return nil
	}
	return c.IgnoreExtra()
}

// isSet reports whether the function has a parameter, and its argument is true.
func (c *Call) isSet(name string) bool {
	return c.Args.Declares(name) && value.Truth(c.Args.Value(name))
}
