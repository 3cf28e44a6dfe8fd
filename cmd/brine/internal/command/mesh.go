package command

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/internal/config"
	"github.com/brinemesh/brine/jobs"
)

// mesh is a command's connection to the controllers, with the settings and printer that go with it.
type mesh struct {
	*printer
	settings *config.Controller
	control  *bus.Control
	jobs     *jobs.Client
}

func controllerSettings(c *cli.Context) (*config.Controller, error) {
	return config.LoadController(config.Source{Dir: c.String("config-dir"), Overrides: overrides(c)})
}

func readCredentials(settings *config.Controller) (bus.Credentials, error) {
	credentials, err := bus.ReadCredentials(filepath.Join(settings.DataDir, bus.CredentialsFile))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("no controller has started with its data in %s. Start `brine controller`, name its settings with -c, or run this as the user that it runs as", settings.DataDir)
	case errors.Is(err, fs.ErrPermission):
		err = fmt.Errorf("%w. Run this as the user that the controller runs as", err)
	}
	return credentials, err
}

func dial(ctx context.Context, settings *config.Controller) (*bus.Control, error) {
	credentials, err := readCredentials(settings)
	if err != nil {
		return nil, err
	}
	return credentials.Control(ctx)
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
		if m.control, err = dial(c.Context, m.settings); err != nil {
			return err
		}
		defer m.control.Conn.Close()
		m.jobs = jobs.NewClient(m.control)
		if m.printer, err = p.newPrinter(c, &m.settings.Common); err != nil {
			return err
		}
		defer m.close()
		return action(c, m)
	}
}
