package command

import (
	"crypto/rand"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

const defaultTokenLife = time.Hour

func (p *program) tokenCommand() *cli.Command {
	return &cli.Command{
		Name: "token", Usage: "print a token with which `brine agent --join` enrols unattended",
		Flags: []cli.Flag{
			textFlag("ttl", "let it expire after `TIME`, not an hour"),
			textFlag("ids", "enrol only ids that match `GLOB`"),
			&cli.StringSliceFlag{
				Name: "address", Usage: "send agents to `HOST:PORT`, not to the controllers' own addresses",
			},
			textFlag("revoke", "make `TOKEN` enrol no more agents"),
		},
		Action: p.connected(p.token),
	}
}

func (p *program) token(c *cli.Context, conn *connection) error {
	if err := wantArguments(c, 0, 0); err != nil {
		return err
	}
	if c.IsSet("revoke") {
		token, err := trust.ParseJoinToken(c.String("revoke"))
		if err == nil {
			_, err = admin.OpRevokeToken.Call(c.Context, conn.control, admin.Action{On: token.Secret, By: userName()})
		}
		return err
	}

	ttl, err := duration(c, "ttl", defaultTokenLife)
	if err != nil {
		return err
	}

	token := trust.JoinToken{Secret: rand.Text()}
	for _, given := range c.StringSlice("address") {
		address, err := bus.HostPort(given, conn.settings.Port)
		if err != nil {
			return exit{exitUsage, err}
		}
		token.Addresses = append(token.Addresses, address)
	}

	request := admin.TokenRequest{Secret: token.Secret, TTL: ttl, IDs: c.String("ids"), User: userName()}
	enrolment, err := admin.OpCreateToken.Call(c.Context, conn.control, request)
	if err != nil {
		return err
	}
	token.Pins, token.Expires = enrolment.Pins, enrolment.Expires
	if token.Addresses == nil {
		token.Addresses = enrolment.Addresses
	}
	_, err = fmt.Fprintln(p.Out, token)
	if isTerminal(p.Err) {
		until := token.Expires.Local().Format(timeLayout)
		fmt.Fprintf(p.Err, "\nUntil %s, it enrols any machine that runs: brine agent --join TOKEN\n", until)
	}
	return err
}
