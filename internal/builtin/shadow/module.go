// Package shadow describes and changes passwords and their ageing.
package shadow

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the shadow module.
var Module = module.Module{
	Name:      "shadow",
	SaltFiles: []string{"linux_shadow"},
	Platforms: function.Linux,
	Functions: functions,
}
