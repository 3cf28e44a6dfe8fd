package command

import (
	"crypto/ed25519"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// mesh is a command's connection to the controllers, with the settings and printer that go with it.
type mesh struct {
	*printer
	settings *config.Controller
	control  *bus.Control
	jobs     *jobs.Client
}

func controllerSettings(c *cli.Context) (*config.Controller, error) {
	return config.LoadController(config.Source{Dir: c.String("config-dir"), Overrides: overrides(c), Client: true})
}

// connected makes an action of one that needs a mesh.
func (p *program) connected(action func(*cli.Context, *mesh) error) cli.ActionFunc {
	return func(c *cli.Context) (err error) {
		// A process's first signature builds a table, which another core can do while the settings are read.
		go ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
		m := &mesh{}
		if m.settings, err = controllerSettings(c); err != nil {
			return err
		}
		var hangUp func()
		if m.control, hangUp, err = p.dial(c, m.settings); err != nil {
			return err
		}
		defer hangUp()
		m.jobs = jobs.NewClient(m.control)
		if m.printer, err = p.newPrinter(c, &m.settings.Common); err != nil {
			return err
		}
		defer m.close()
		return action(c, m)
	}
}
