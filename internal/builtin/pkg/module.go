package pkg

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the pkg module.
var Module = module.Module{
	Name:      "pkg",
	SaltFiles: []string{"aptpkg", "yumpkg", "zypperpkg", "apkpkg", "pacmanpkg"},
	Functions: functions(),
	States:    stateFunctions(),
	StatesUse: "pkg",
}
