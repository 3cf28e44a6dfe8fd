package command

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/host/atomicfile"
	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	// ownCredentials, in the settings folder, are those of a workstation's user.
	ownCredentials = "credentials.json"
	// savedLogin, in the cache folder, is what -T keeps.
	savedLogin = "login.json"
)

// withLogin adds the flags of a command that connects.
func withLogin(command *cli.Command) *cli.Command {
	command.Flags = append(command.Flags, withoutTaken(loginFlags(), command.Flags)...)
	for _, sub := range command.Subcommands {
		withLogin(sub)
	}
	return command
}

func loginFlags() []cli.Flag {
	return []cli.Flag{
		textFlag("credentials", "connect with `FILE`, which brine user add wrote"),
		textFlag("auth eauth external-auth a", "log in by `KIND`, one of those under external_auth"),
		textFlag("username", "log in as `NAME`"),
		textFlag("password", "log in with `TEXT`, which shows in the process list for a moment; "+
			"$BRINE_PASSWORD is safer"),
		switchFlag("make-token mktoken T", "keep the login for later commands, until it expires"),
	}
}

// readCredentials returns the first credentials that it finds: those named, the admin's, then the user's own.
func readCredentials(named string, settings *config.Controller) (bus.Credentials, error) {
	if path := cmp.Or(named, os.Getenv("BRINE_CREDENTIALS")); path != "" {
		return bus.ReadCredentials(path)
	}

	credentials, adminErr := bus.ReadCredentials(filepath.Join(settings.DataDir, bus.CredentialsFile))
	if !errors.Is(adminErr, fs.ErrNotExist) && !errors.Is(adminErr, fs.ErrPermission) {
		return credentials, adminErr
	}

	ownPath := filepath.Join(settings.Dir, ownCredentials)
	paths := []string{loginPath(), ownPath}
	if account, err := passwd.Current(context.Background()); err == nil {
		paths = append(paths, filepath.Join(settings.LocalUsersDir(), account.Name+".json"))
	}
	paths = append(paths, filepath.Join(settings.LocalUsersDir(), admin.MeshFile))
	for _, path := range paths {
		if credentials, err := bus.ReadCredentials(path); !errors.Is(err, fs.ErrNotExist) {
			return credentials, err
		}
	}

	if errors.Is(adminErr, fs.ErrPermission) {
		return credentials, fmt.Errorf("%w. Run this as the user that the controller runs as, "+
			"or ask for a credential: see docs/users.md", adminErr)
	}
	return credentials, fmt.Errorf("no controller has started with its data in %s. Start `brine controller`, "+
		"name its settings with -c, or run this as the user that it runs as. "+
		"On a workstation, put the file from `brine user add` at %s", settings.DataDir, ownPath)
}

func loginPath() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(cache, "brine", savedLogin)
}

// dial connects, and logs in if the command line says so. Call disconnect in place of closing the connection.
func (p *program) dial(
	c *cli.Context, settings *config.Controller,
) (control *bus.Control, disconnect func(), err error) {
	credentials, err := readCredentials(c.String("credentials"), settings)
	if err != nil {
		return nil, nil, err
	}

	switch {
	case c.IsSet("auth"):
		credentials.Login, err = p.askLogin(c)
		if err != nil {
			return nil, nil, err
		}
		credentials.User, credentials.Admin, credentials.Seeds = "", false, nil
	case c.IsSet("username") || c.IsSet("password") || c.Bool("make-token"):
		return nil, nil, usageError("--username, --password and -T need --auth")
	case len(credentials.Seeds) == 0 && credentials.Login == nil:
		return nil, nil, errors.New("this account has no credential; log in with --auth, or see docs/users.md")
	}

	control, err = credentials.Control(c.Context)
	if errors.Is(err, nats.ErrAuthorization) {
		return nil, nil, explainRefusal(credentials, err)
	}
	if err != nil {
		return nil, nil, err
	}

	switch {
	case c.Bool("make-token"):
		// Only the token is kept, never the password.
		credentials.Login = &bus.Login{Token: credentials.Login.Token}
		if err := writeCredentials(loginPath(), credentials); err != nil {
			control.Conn.Close()
			return nil, nil, fmt.Errorf("keep the login: %w", err)
		}
	case c.IsSet("auth"):
		// A login that is not kept ends with the command.
		return control, func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(c.Context), bus.StoreTimeout)
			defer cancel()
			_, _ = admin.OpLogout.Call(ctx, control, struct{}{}) // otherwise it expires
			control.Conn.Close()
		}, nil
	}

	return control, control.Conn.Close, nil
}

// explainRefusal lists the causes, since the server gives none.
func explainRefusal(credentials bus.Credentials, err error) error {
	const where = "A controller's log has the reason, unless none has a quorum"
	switch {
	case credentials.Login != nil && credentials.Login.Eauth != "":
		return fmt.Errorf("the login is refused: a wrong name or password, no grant, or too many failures. %s", where)
	case credentials.Login != nil:
		return fmt.Errorf("the login that -T kept has expired, or was ended; log in again, or remove %s", loginPath())
	case credentials.User != "":
		return fmt.Errorf("the credential of %s is refused: it has expired, or was removed, or is suspended "+
			"since a restore, until an admin runs `brine user confirm %[1]s`. %s", credentials.User, where)
	}
	return err
}

// askLogin takes the name and the password from the flags, and prompts for those that are missing.
func (p *program) askLogin(c *cli.Context) (login *bus.Login, err error) {
	login = &bus.Login{
		Token:    bus.NewSessionToken(),
		Eauth:    c.String("auth"),
		User:     c.String("username"),
		Password: cmp.Or(c.String("password"), os.Getenv("BRINE_PASSWORD")),
	}

	lines := bufio.NewReader(p.In)
	if login.User == "" {
		login.User, err = p.prompt(lines, "username", false)
	}
	if err == nil && login.Password == "" {
		login.Password, err = p.prompt(lines, "password", true)
	}
	return login, err
}

// prompt asks for one line. A terminal does not echo a secret.
func (p *program) prompt(lines *bufio.Reader, what string, secret bool) (string, error) {
	fmt.Fprint(p.Err, what+": ")
	if file, ok := p.In.(*os.File); ok && secret && term.IsTerminal(int(file.Fd())) {
		typed, err := term.ReadPassword(int(file.Fd()))
		fmt.Fprintln(p.Err)
		return string(typed), err
	}

	line, err := lines.ReadString('\n')
	if line == "" {
		return "", fmt.Errorf("no %s was given: %w", what, err)
	}
	return strings.TrimRight(line, "\r\n"), nil
}

func writeCredentials(path string, credentials bus.Credentials) error {
	text, err := json.MarshalIndent(credentials, "", "  ")
	if err != nil {
		return err
	}
	return writePrivate(path, append(text, '\n'))
}

func writePrivate(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, data, 0o600)
}
