// Package random makes random values, and steady ones from a seed.
package random

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the random module.
var Module = module.Module{
	Name:      "random",
	SaltFiles: []string{"mod_random"},
	Where:     function.InAgent,
	OnProxy:   true,
	Functions: functions,
}

var functions = []function.Function{
	{
		Name: "random.get_str", Run: function.With(getStr), ReadOnly: true,
		Doc: "Return a random text that can serve as a password.",
	},
	{Name: "random.hash", Run: function.With(digest), ReadOnly: true, Doc: "Return a digest of a text."},
	{Name: "random.str_encode", Run: function.With(strEncode), ReadOnly: true, Doc: "Return a text as base64."},
	{
		Name: "random.shadow_hash", Run: function.With(shadowHash), ReadOnly: true,
		Doc: "Return a password hash for /etc/shadow.",
	},
	{Name: "random.rand_int", Run: function.With(randInt), ReadOnly: true, Doc: "Return a number from start to end."},
	{
		Name: "random.seed", Run: function.With(seeded), ReadOnly: true,
		Doc: "Return a number below range, which is always the same for a hash, or else for this agent.",
	},
	{Name: "random.sample", Run: function.With(sample), ReadOnly: true, Doc: "Return some of a list's items."},
	{Name: "random.shuffle", Run: function.With(shuffle), ReadOnly: true, Doc: "Return a list's items in random order."},
}
