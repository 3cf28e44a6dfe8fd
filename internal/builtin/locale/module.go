// Package locale generates locales, and sets the machine's own.
package locale

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the locale module.
var Module = module.Module{
	Name:      "locale",
	SaltFiles: []string{"localemod"},
	Platforms: function.Linux,
	Functions: functions,
	States:    states,
	StatesUse: "locale",
}
