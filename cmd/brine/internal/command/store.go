package command

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/cmd/brine/internal/output"
	"github.com/brinemesh/brine/controller"
	"github.com/brinemesh/brine/internal/protocol/admin"
)

func (p *program) storeCommand() *cli.Command {
	return &cli.Command{
		Name: "store", Usage: "deal with a damaged store",
		Subcommands: []*cli.Command{{
			Name:   "accept-loss",
			Usage:  "go on with what is left, and withdraw all keys, users or tokens if they are damaged",
			Action: p.acceptLoss,
		}},
	}
}

func (p *program) acceptLoss(c *cli.Context) error {
	if err := wantArguments(c, 0, 0); err != nil {
		return err
	}

	missing, err := controller.AcceptMissingStore(p.controllerConfig(c), userName())
	if err != nil {
		return err
	}
	if missing {
		_, err := fmt.Fprintln(p.Out,
			"Accepted: the store is missing. Start the controller. It will have no keys, users or jobs.")
		return err
	}

	return p.connected(func(c *cli.Context, conn *connection) error {
		accepted, err := admin.OpAcceptLoss.Call(c.Context, conn.control, userName())
		if err != nil {
			return err
		}

		if len(accepted.Damage) == 0 {
			fmt.Fprintln(p.Out, "No loss is on record, so nothing was changed.")
		}
		for _, damage := range accepted.Damage {
			fmt.Fprintln(p.Out, "Accepted:", output.Sanitize(damage.String()))
		}
		for _, step := range accepted.Steps {
			fmt.Fprintln(p.Out, output.Sanitize(step))
		}
		return nil
	})(c)
}
