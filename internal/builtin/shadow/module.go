package shadow

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the shadow module.
var Module = module.Module{
	Name:      "shadow",
	SaltFiles: []string{"linux_shadow"},
	Functions: functions,
}
