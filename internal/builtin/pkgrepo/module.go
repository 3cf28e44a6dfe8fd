// Package pkgrepo holds the states that add and remove package repositories.
package pkgrepo

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
	"github.com/brinemesh/brine/internal/sls/state"
)

// Module declares the pkgrepo module.
var Module = module.Module{
	Name:      "pkgrepo",
	Platforms: function.Linux,
	StatesUse: "pkg",
	States: []state.Function{
		{
			Name: "pkgrepo.managed", Plan: state.With(managed), FollowsOverride: true,
			Doc: "Add or change a package repository.\n\n" +
				"On apt, key_url, key_text or keyid with keyserver give its key. " +
				"On dnf and zypper, further arguments such as baseurl and gpgcheck become its settings.",
		},
		{Name: "pkgrepo.absent", Plan: state.With(absent), FollowsOverride: true, Doc: "Remove a package repository."},
	},
}
