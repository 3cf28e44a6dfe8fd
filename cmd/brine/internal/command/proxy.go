package command

import (
	"cmp"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/agent"
)

func (p *program) proxyCommand() *cli.Command {
	return &cli.Command{
		Name: "proxy", Usage: "run agents that stand in for devices (salt-proxy)",
		Flags: daemonFlags(
			&cli.StringSliceFlag{Name: "proxyid", Usage: "be the agent `ID`; repeat it for more"},
			textFlag("join", "enrol with `TOKEN`, from brine token; or set "+joinVariable),
			textFlag("master", "connect to the controller at `ADDRESS`"),
		),
		Action: p.asDaemon(func(c *cli.Context) error {
			cfg := p.agentConfig(c)
			cfg.JoinToken = cmp.Or(c.String("join"), os.Getenv(joinVariable))
			os.Unsetenv(joinVariable) // extensions must not inherit it
			return agent.RunProxy(c.Context, cfg, c.StringSlice("proxyid")...)
		}),
	}
}
