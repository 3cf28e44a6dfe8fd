package pkgrepo

import "github.com/brinemesh/brine/internal/sls/module"

// Module declares the pkgrepo module.
var Module = module.Module{
	Name:      "pkgrepo",
	States:    stateFunctions,
	StatesUse: "pkg",
}
