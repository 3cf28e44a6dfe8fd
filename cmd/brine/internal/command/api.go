package command

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/controller/httpapi"
)

func (p *program) apiCommand() *cli.Command {
	return &cli.Command{
		Name: "api", Usage: "run the HTTP API beside a controller (salt-api)", Flags: daemonFlags(),
		Action: p.asDaemon(func(c *cli.Context) error {
			return httpapi.Run(c.Context, httpapi.Config{
				Dir: c.String("config-dir"), Settings: overrides(c), Log: p.Err,
				Ready: func(url string) { fmt.Fprintf(p.Err, "The API is ready on %s\n", url) },
			})
		}),
	}
}
