package function

import (
	"context"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/lang/suggest"
	"github.com/brinemesh/brine/internal/lang/value"
)

// checkExtra applies the rules for keywords that a built-in function does not declare.
func (c *Call) checkExtra(f *Function) error {
	if f.Relays || c.Args.signature.SiteOwn {
		return nil
	}
	if !f.ReadOnly {
		if err := RefusePreview(c.Args.Extra); err != nil {
			return err
		}
	}
	if c.Args.signature.ExtraUse != "" {
		return nil
	}
	return c.IgnoreExtra()
}

// RefusePreview fails if undeclared keywords ask for a preview, which the function would not give.
func RefusePreview(extra *value.Dict) error {
	for key, v := range extra.All() {
		name := value.Text(key)
		switch {
		case !value.Truth(v):
		case name == "test":
			return BadArgument("it cannot honour test=True, so nothing was done")
		case asksForPreview(name):
			return BadArgument("it has no argument '%s', so nothing was done. "+
				"A preview is spelt test=True, where there is one.", name)
		}
	}
	return nil
}

func asksForPreview(name string) bool {
	// The one real word near "test" that functions take as data.
	if name == "text" {
		return false
	}
	return suggest.Slip(name, []string{"test", "test_mode", "dry_run", "noop"}) != ""
}

// IgnoreExtra deals with further keywords that the function has no use for.
// Salt ignores them, so real trees have them, and each only draws a warning.
// But a near miss of a parameter is an *ArgumentError.
//
// This is done before a function with a bare **kwargs runs. One that uses
// further keywords only at times, say with a template, calls it at the others.
func (c *Call) IgnoreExtra() error {
	for _, key := range c.Args.Extra.Keys() {
		name := value.Text(key)
		if strings.HasPrefix(name, "__") {
			continue // Salt's bookkeeping, which Python modules pass along
		}
		if meant := suggest.Slip(name, c.Args.signature.names()); meant != "" {
			return Misspelt(name, meant)
		}
		c.Warn("The argument '%s' is unknown, and was ignored.", name)
	}
	return nil
}

// Misspelt returns the *ArgumentError for a near miss of a keyword.
func Misspelt(name, meant string) error {
	return BadArgument("it has no argument '%s'. Did you mean %s?", name, meant)
}

type warningsKey struct{}

// WithWarnings returns a context whose calls give their warnings to collect,
// which must be safe for concurrent use.
func WithWarnings(ctx context.Context, collect func(string)) context.Context {
	return context.WithValue(ctx, warningsKey{}, collect)
}

// Warn adds a warning to the return of the state that is running, or else to the log.
func (c *Call) Warn(format string, args ...any) {
	warning := fmt.Sprintf(format, args...)
	if collect, ok := c.Ctx.Value(warningsKey{}).(func(string)); ok {
		collect(warning)
		return
	}
	c.Env.Log.Warn().Str("function", c.name).Msg(warning)
}
