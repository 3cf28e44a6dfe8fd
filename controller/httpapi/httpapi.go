// Package httpapi is the daemon that speaks salt-api's rest_cherrypy. It runs beside a controller, on its settings.
package httpapi

import (
	"context"
	"io"

	"github.com/brinemesh/brine/controller/internal/rest"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/daemon/config"
)

// Config says how to start the API. The zero Config uses the usual settings folder.
type Config struct {
	// Dir is the folder that holds the master file.
	Dir string
	// Settings override those in the files. Each value is YAML.
	Settings map[string]string
	// Log takes the log lines. Nil means standard error.
	Log io.Writer
	// Ready, if not nil, is called with the API's URL once it listens.
	Ready func(url string)
}

// Run serves the API until ctx ends. While no controller is in reach, it answers with the status 503.
func Run(ctx context.Context, cfg Config) error {
	settings, err := config.LoadController(config.Source{Dir: cfg.Dir, Overrides: cfg.Settings})
	if err != nil {
		return err
	}
	web, err := settings.HTTP()
	if err != nil {
		return err
	}

	// The data folder, the log file and the pid file of the master file are the controller's.
	own := settings.Common
	own.DataDir, own.Warnings = "", web.Warnings
	if cfg.Settings["pidfile"] == "" {
		own.PidFile = settings.APIPidFile
	}
	if cfg.Settings["log_file"] == "" {
		own.LogFile = settings.APILogFile
	}

	process, err := daemon.Start(&own, cfg.Log)
	if err != nil {
		return err
	}
	defer process.Close()

	return rest.Serve(ctx, settings, web, process.Log, func(url string) {
		daemon.NotifyReady(process.Log)
		if cfg.Ready != nil {
			cfg.Ready(url)
		}
	})
}
