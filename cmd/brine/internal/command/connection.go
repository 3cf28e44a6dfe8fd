package command

import (
	"crypto/ed25519"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// connection is a command's link to the controllers, with the settings and printer that go with it.
type connection struct {
	*printer
	settings *config.Controller
	control  *bus.Control
	jobs     *jobs.Client
}

func controllerSettings(c *cli.Context) (*config.Controller, error) {
	return config.LoadController(config.Source{Dir: c.String("config-dir"), Overrides: overrides(c), Client: true})
}

// connected returns an action that reads the settings and connects to the mesh, and then calls action.
func (p *program) connected(action func(*cli.Context, *connection) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		// A process's first signature builds a table, which another core can do while the settings are read.
		go ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

		settings, err := controllerSettings(c)
		if err != nil {
			return err
		}

		control, disconnect, err := p.dial(c, settings)
		if err != nil {
			return err
		}
		defer disconnect()

		pr, err := p.newPrinter(c, &settings.Common)
		if err != nil {
			return err
		}
		defer pr.close()

		return action(c, &connection{printer: pr, settings: settings, control: control, jobs: jobs.NewClient(control)})
	}
}
