// Package cron reads and edits users' crontabs, through the crontab program.
package cron

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the cron module.
var Module = module.Module{
	Name:      "cron",
	Platforms: function.Unix,
	Functions: functions,
	States:    states,
	StatesUse: "cron",
}
