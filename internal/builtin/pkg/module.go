// Package pkg works with the system's packages and their repositories.
//
// Its functions drive the machine's package manager through package pkgmgr. Its states work through a backend, which
// is either that package manager or a site's own pkg module.
package pkg

import (
	"slices"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the pkg module.
var Module = module.Module{
	Name: "pkg",
	SaltFiles: []string{
		"aptpkg", "yumpkg", "zypperpkg", "apkpkg", "pacmanpkg",
		"apt", "yum", "dnf", "dnfpkg", "zypper", "apk", // the setting providers takes these spellings too
	},
	SaltFile:  saltFile,
	Platforms: function.Linux,
	Functions: slices.Concat(queryFunctions, changeFunctions, repoFunctions),
	States:    states,
	StatesUse: "pkg",
}
