package locale

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the locale module.
var Module = module.Module{
	Name:      "locale",
	SaltFiles: []string{"localemod"},
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "locale",
}
