package random

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the random module.
var Module = module.Module{
	Name:      "random",
	SaltFiles: []string{"mod_random"},
	OnProxy:   true,
	Functions: functions,
}
