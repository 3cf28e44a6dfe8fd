// Package test holds the functions and states for trying out an agent.
package test

import (
	"slices"

	"github.com/brinemesh/brine/internal/sls/module"
)

// Module returns the test module, which can name the provider of each module in a catalog.
func Module(catalog *module.Catalog) module.Module {
	return module.Module{
		Name:      "test",
		OnProxy:   true,
		Functions: slices.Concat(reportingFunctions, argumentFunctions, workloadFunctions, providerFunctions(catalog)),
		States:    stateFunctions,
	}
}
