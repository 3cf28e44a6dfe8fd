package command

import (
	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/agent"
)

func (p *program) proxyCommand() *cli.Command {
	return &cli.Command{
		Name: "proxy", Usage: "run agents that stand in for devices (salt-proxy)",
		Flags: daemonFlags(append(joinFlags(),
			&cli.StringSliceFlag{Name: "proxyid", Usage: "be the agent `ID`; repeat it for more"},
			textFlag("master", "connect to the controller at `ADDRESS`"),
		)...),
		Action: p.asDaemon(func(c *cli.Context) error {
			cfg, err := p.joiningConfig(c)
			if err != nil {
				return err
			}
			return agent.RunProxy(c.Context, cfg, c.StringSlice("proxyid")...)
		}),
	}
}
