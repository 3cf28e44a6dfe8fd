package command

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/agent"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/lang/textfile"
)

const joinVariable = "BRINE_JOIN"

func joinFlags() []cli.Flag {
	return []cli.Flag{
		textFlag("join", "enrol with `TOKEN`, from brine token; --join-file and $"+joinVariable+" are safer"),
		textFlag("join-file", "enrol with the token in `FILE`"),
	}
}

// joiningConfig returns the settings of a daemon that has joinFlags.
func (p *program) joiningConfig(c *cli.Context) (cfg agent.Config, err error) {
	cfg = p.agentConfig(c)
	cfg.JoinToken, err = joinToken(c)
	daemon.DropSecretVariables() // now, since finding the id may run a site's code
	return cfg, err
}

// joinToken returns the token that the flags or the variable give, if any.
func joinToken(c *cli.Context) (string, error) {
	if !c.IsSet("join-file") {
		return cmp.Or(c.String("join"), os.Getenv(joinVariable)), nil
	}
	if c.IsSet("join") {
		return "", usageError("--join and --join-file exclude each other")
	}

	data, err := os.ReadFile(c.String("join-file"))
	if err != nil {
		return "", fmt.Errorf("--join-file: %w", err)
	}
	text, err := textfile.Decode(data)
	if err != nil || strings.TrimSpace(text) == "" {
		return "", fmt.Errorf("--join-file: %s holds no token", c.String("join-file"))
	}
	return strings.TrimSpace(text), nil
}
