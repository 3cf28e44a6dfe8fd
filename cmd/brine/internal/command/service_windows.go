package command

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/cmd/brine/internal/winservice"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/host/atomicfile"
	"github.com/brinemesh/brine/internal/host/services"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

func serviceName(c *cli.Context) string { return cmp.Or(c.String("name"), "brine-agent") }

func (p *program) serviceCommands() []*cli.Command {
	command := func(name, usage string, action cli.ActionFunc, flags ...cli.Flag) *cli.Command {
		return &cli.Command{
			Name: name, Usage: usage, Flags: append(flags, textFlag("name", "the service is `NAME`, not brine-agent")),
			Action: func(c *cli.Context) error {
				if err := wantArguments(c, 0, 0); err != nil {
					return err
				}
				return action(c)
			},
		}
	}

	identity := func() []cli.Flag {
		return []cli.Flag{
			textFlag("id", "be the agent `ID`"), textFlag("master", "connect to the controller at `ADDRESS`"),
		}
	}
	return []*cli.Command{
		command("install", "install this program as a Windows service, and start it", p.installService,
			append(identity(), joinFlags()...)...),
		command("uninstall", "stop and remove the service, and keep its settings and data", func(c *cli.Context) error {
			return winservice.Remove(c.Context, serviceName(c))
		}),
		command("restart", "stop the service, and start it again", func(c *cli.Context) error {
			return services.Windows{}.Control(c.Context, serviceName(c), services.Restart, true)
		}),
		command("service", "run as the service; only the service manager can use this", func(c *cli.Context) error {
			return winservice.Run(serviceName(c), p.agentConfig(c))
		}, identity()...),
	}
}

func (p *program) installService(c *cli.Context) error {
	cfg, name := p.agentConfig(c), serviceName(c)
	token, err := joinToken(c)
	if err != nil {
		return err
	}
	if token != "" {
		if _, err := trust.ParseJoinToken(token); err != nil {
			return err
		}
	}

	settings, err := config.LoadAgent(config.Source{Dir: cfg.Dir, Overrides: cfg.Settings})
	if err != nil {
		return err
	}
	if err := cmp.Or(daemon.Protect(&settings.Common), daemon.MakePrivateDir(settings.Dir),
		daemon.MakePrivateDir(settings.DataDir)); err != nil {
		return err
	}

	args := []string{"agent", "service", "--name=" + name, "--config-dir=" + filepath.Clean(settings.Dir)}
	for _, flag := range slices.Sorted(maps.Keys(settingFlags)) {
		if c.IsSet(flag) {
			args = append(args, "--"+flag+"="+c.String(flag))
		}
	}

	if err := winservice.Install(name, args); err != nil {
		return err
	}
	if token != "" { // every user can read a service's command line
		err = atomicfile.Write(winservice.TokenPath(settings), []byte(token), 0o600)
	}
	if err == nil {
		err = services.Windows{}.Control(c.Context, name, services.Start, true)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("%w; see %s", err, winservice.LogPath(settings)),
			winservice.Remove(c.Context, name))
	}

	_, err = fmt.Fprintf(p.Out, "The service %s runs the agent %s, and logs to %s.\n", name, settings.ID,
		winservice.LogPath(settings))
	return err
}
