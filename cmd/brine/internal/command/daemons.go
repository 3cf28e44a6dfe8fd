package command

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/agent"
	"github.com/brinemesh/brine/cmd/brine/internal/footprint"
	"github.com/brinemesh/brine/controller"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

func daemonFlags(own ...cli.Flag) []cli.Flag {
	return append(own,
		textFlag("pid-file", "write the process id to `FILE`"),
		switchFlag("daemon d", "go on in the background"),
		textFlag("user u", "the `NAME` of the user who starts it; root refuses any other, and does not switch"),
	)
}

// asDaemon makes the action of a daemon.
func (p *program) asDaemon(run cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		if err := wantArguments(c, 0, 0); err != nil {
			return err
		}
		if c.Bool("daemon") && os.Getenv(detachedVariable) == "" {
			return detach()
		}

		p.dumpStacksOnSignal(c.Bool("daemon"))
		os.Unsetenv(detachedVariable)
		go footprint.KeepSmall(c.Context)
		return run(c)
	}
}

func (p *program) agentCommand() *cli.Command {
	return &cli.Command{
		Name: "agent", Usage: "run the daemon of a managed machine (salt-minion)",
		Flags: daemonFlags(append(joinFlags(),
			textFlag("id", "be the agent `ID`"),
			textFlag("master", "connect to the controller at `ADDRESS`"),
		)...),
		Action: p.asDaemon(func(c *cli.Context) error {
			cfg, err := p.joiningConfig(c)
			if err != nil {
				return err
			}

			asked, release := retireSignal(c.Context)
			defer release()
			cfg.Retire = asked
			return agent.Run(c.Context, cfg)
		}),
		Subcommands: p.serviceCommands(),
	}
}

func (p *program) controllerConfig(c *cli.Context) controller.Config {
	cfg := controller.Config{Dir: c.String("config-dir"), Settings: overrides(c), Log: p.Err}
	if c.Bool("auto-accept") {
		cfg.Settings["auto_accept"] = "true"
	}
	return cfg
}

func (p *program) controllerCommand() *cli.Command {
	return &cli.Command{
		Name: "controller", Usage: "run the daemon that agents connect to (salt-master)",
		Flags: daemonFlags(
			textFlag("interface", "listen on `ADDRESS`"),
			textFlag("port", "listen on `PORT`, not 4222; 0 picks a free one"),
			switchFlag("auto-accept", "accept every new key"),
		),
		Action: p.asDaemon(func(c *cli.Context) error {
			cfg := p.controllerConfig(c)
			cfg.Ready = func(address string) { fmt.Fprintf(p.Err, "The controller is ready on %s.\n", address) }
			return controller.Run(c.Context, cfg)
		}),
		Subcommands: []*cli.Command{{
			Name: "secret", Usage: "print a new cluster secret",
			Flags:  []cli.Flag{switchFlag("current", "print the secrets that this controller uses")},
			Action: p.printSecrets,
		}, {
			Name: "nats-config", ArgsUsage: "[ADDRESS]",
			Usage: "print the configuration of one external NATS server, and write its certificates",
			Flags: []cli.Flag{
				textFlag("tls-dir", "write the certificates to `DIR`, where the server will read them"),
				textFlag("store-dir", "let the server keep its data in `DIR`"),
			},
			Action: p.printNATSConfig,
		}, {
			Name: "forget", ArgsUsage: "NAME",
			Usage:  "take a dead controller out of the cluster, so that another can hold its replicas",
			Action: p.connected(forgetController),
		}},
	}
}

func (p *program) printSecrets(c *cli.Context) (err error) {
	secrets := []string{string(trust.NewSecret())}
	if c.Bool("current") {
		secrets, err = controller.Secrets(p.controllerConfig(c))
	}

	for _, secret := range secrets {
		fmt.Fprintln(p.Out, secret)
	}
	return err
}

func (p *program) printNATSConfig(c *cli.Context) error {
	if err := wantArguments(c, 0, 1); err != nil {
		return err
	}

	text, err := controller.NATSConfig(p.controllerConfig(c), controller.ExternalServer{
		Address: c.Args().First(), TLSDir: c.String("tls-dir"), StoreDir: c.String("store-dir"),
	})
	fmt.Fprint(p.Out, text)
	return err
}

func forgetController(c *cli.Context, conn *connection) error {
	if err := wantArguments(c, 1, 1); err != nil {
		return err
	}

	_, err := admin.OpForget.Call(c.Context, conn.control, admin.Action{On: c.Args().First(), By: userName()})
	return err
}

func (p *program) syndicCommand() *cli.Command {
	return &cli.Command{
		Name: "syndic", Usage: "run the daemon that joins this controller's mesh to a higher one (salt-syndic)",
		Flags: daemonFlags(),
		Action: p.asDaemon(func(c *cli.Context) error {
			return controller.RunSyndic(c.Context, p.controllerConfig(c))
		}),
	}
}
