package ini

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the ini module.
var Module = module.Module{
	Name:      "ini",
	SaltFiles: []string{"ini_manage"},
	Functions: functions,
	States:    stateFunctions,
	StatesUse: "ini",
}
