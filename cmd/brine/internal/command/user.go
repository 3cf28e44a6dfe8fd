package command

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nkeys"
	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

func (p *program) userCommand() *cli.Command {
	return &cli.Command{
		Name: "user", Usage: "give people and tools access to the mesh",
		Subcommands: []*cli.Command{{
			Name: "add", Usage: "issue a credential, as NAME.json", ArgsUsage: "NAME",
			Flags: []cli.Flag{
				textFlag("role", "give the `ROLE` admin or viewer"),
				textFlag("grants", "allow a `LIST` as in publisher_acl, "+
					"such as \"[test.ping, {'web*': [state.apply]}]\""),
				textFlag("ttl", "let it expire after `TIME`, such as 90d"),
				textFlag("file", "write it to `FILE`, or with - to standard output"),
			},
			Action: p.connected(p.addUser),
		}, {
			Name: "list", Usage: "list who has a credential", Flags: outputFlags(), Action: p.connected(listUsers),
		}, {
			Name: "remove", ArgsUsage: "NAME",
			Usage:  "revoke a credential, or a login such as ldap:ann, and cancel what it has not started",
			Action: p.connected(p.removeUser),
		}, {
			Name: "confirm", Usage: "let users back in who are suspended since a restore", ArgsUsage: "NAME...",
			Flags:  []cli.Flag{switchFlag("all", "confirm every suspended user")},
			Action: p.connected(p.confirmUsers),
		}, {
			Name: "mesh", Usage: "print a file with which a workstation finds the mesh and logs in; it grants nothing",
			Action: p.connected(p.printMesh),
		}, {
			Name: "context", Usage: "write a context with your credentials for the nats CLI",
			Flags:  []cli.Flag{textFlag("name", "call the context `NAME`, not brine")},
			Action: p.writeContext,
		}},
	}
}

func parseUser(c *cli.Context) (user admin.User, err error) {
	user = admin.User{Name: c.Args().First(), Role: admin.Role(c.String("role")), By: userName()}
	if c.IsSet("grants") {
		grants, err := yaml.Load(c.String("grants"))
		if err == nil {
			user.Grants, err = value.EncodeCBOR(grants)
		}
		if err != nil {
			return user, usageError("--grants: %v", err)
		}
	}

	ttl, err := duration(c, "ttl", 0)
	if c.IsSet("ttl") {
		user.Expires = time.Now().Add(ttl).UTC()
	}
	return user, cmp.Or(wantArguments(c, 1, 1), err)
}

func (p *program) addUser(c *cli.Context, conn *connection) error {
	user, err := parseUser(c)
	if err != nil {
		return err
	}

	key, err := nkeys.CreateUser()
	if err != nil {
		return err
	}

	user.Key = trust.Public(key)
	// The file comes first: a credential that cannot be saved must not be issued.
	path := cmp.Or(c.String("file"), strings.ReplaceAll(user.Name, string(os.PathSeparator), "_")+".json")
	to := p.Out
	if path != standardStream {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		defer file.Close()
		to = file
	}

	credentials, err := admin.OpAddUser.Call(c.Context, conn.control, user)
	if err != nil {
		if path != standardStream {
			_ = os.Remove(path) // it is empty
		}
		return err
	}

	credentials.Seeds = []string{trust.Seed(key)}
	if err := printCredentials(to, credentials); err != nil || path == standardStream {
		return err
	}

	_, err = fmt.Fprintf(p.Out, "Wrote %s. On %s's machine, keep it as ~/.config/brine/%s, "+
		"or name it with --credentials.\nThere, `brine user context` sets up the nats CLI.\n", path,
		user.Name, ownCredentials)
	return err
}

func printCredentials(to io.Writer, credentials bus.Credentials) error {
	encoder := json.NewEncoder(to)
	encoder.SetIndent("", "  ")
	return encoder.Encode(credentials)
}

func listUsers(c *cli.Context, conn *connection) error {
	users, err := admin.OpListUsers.Call(c.Context, conn.control, struct{}{})
	err = cmp.Or(wantArguments(c, 0, 0), err)
	if err != nil {
		return err
	}
	if conn.chosen != "" {
		return printAs(conn.printer, append([]admin.User{}, users...))
	}

	rows := [][]string{{"NAME", "ROLE", "STATE", "ISSUED BY", "EXPIRES", "GRANTS"}}
	for _, user := range users {
		expires, grants := "never", ""
		if !user.Expires.IsZero() {
			expires = user.Expires.Local().Format(timeLayout)
		}
		if len(user.Grants) > 0 {
			grants = user.Grants.String()
		}
		rows = append(rows, []string{user.Name, string(user.Role), userState(user), user.By, expires, grants})
	}

	if err := conn.table(rows); err != nil || len(suspended(users)) == 0 {
		return err
	}

	_, err = fmt.Fprint(conn.to, "\nA restore suspends users, since some may have been removed after the backup.\n"+
		"Let back each who belongs with `brine user confirm NAME...`, and remove the others.\n")
	return err
}

func userState(user admin.User) string {
	switch {
	case user.Suspended:
		return "suspended"
	case !user.Expires.IsZero() && time.Now().After(user.Expires):
		return "expired"
	}
	return "active"
}

func suspended(users []admin.User) (names []string) {
	for _, user := range users {
		if user.Suspended {
			names = append(names, user.Name)
		}
	}
	return names
}

func (p *program) confirmUsers(c *cli.Context, conn *connection) error {
	names := c.Args().Slice()
	if c.Bool("all") == (len(names) > 0) {
		return usageError("name the users to confirm, or give --all; `brine user list` shows who is suspended")
	}
	if c.Bool("all") {
		users, err := admin.OpListUsers.Call(c.Context, conn.control, struct{}{})
		if err != nil {
			return err
		}
		names = suspended(users)
	}
	if len(names) == 0 {
		_, err := fmt.Fprintln(p.Out, "Nobody is suspended.")
		return err
	}

	_, err := admin.OpConfirmUsers.Call(c.Context, conn.control, admin.Confirmation{Names: names, By: userName()})
	if err == nil {
		_, err = fmt.Fprintf(p.Out, "Confirmed %s.\n", strings.Join(names, ", "))
	}
	return err
}

func (p *program) removeUser(c *cli.Context, conn *connection) error {
	if err := wantArguments(c, 1, 1); err != nil {
		return err
	}
	name := c.Args().First()
	removed, err := admin.OpRemoveUser.Call(c.Context, conn.control, admin.Removal{Name: name, By: userName()})
	if err != nil {
		return err
	}

	report := fmt.Sprintf("Removed %s.\n", name)
	if !removed.Issued {
		report += fmt.Sprintf("Logins or credentials ended: %d. "+
			"It gets in again for as long as external_auth or publisher_acl lets it.\n", removed.Credentials)
	}
	if removed.Tokens > 0 {
		report += fmt.Sprintf("Join tokens that it made, and that are revoked with it: %d.\n", removed.Tokens)
	}
	_, err = fmt.Fprint(p.Out, report)
	return err
}

func (p *program) printMesh(c *cli.Context, conn *connection) error {
	credentials, err := admin.OpMesh.Call(c.Context, conn.control, struct{}{})
	if err != nil {
		return err
	}
	return printCredentials(p.Out, credentials)
}
