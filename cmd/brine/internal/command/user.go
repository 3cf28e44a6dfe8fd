package command

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/internal/atomicfile"
)

func (p *program) userCommand() *cli.Command {
	return &cli.Command{
		Name: "user", Usage: "give other tools access to the mesh",
		Subcommands: []*cli.Command{{
			Name: "context", Usage: "write a context with the admin's credentials for the nats CLI",
			Flags:  []cli.Flag{textFlag("name", "call the context `NAME`, not brine")},
			Action: p.writeContext,
		}},
	}
}

// natsContext is the nats CLI's file format.
type natsContext struct {
	Description string `json:"description"`
	URL         string `json:"url"`
	NKey        string `json:"nkey"`
	CA          string `json:"ca"`
}

func (p *program) writeContext(c *cli.Context) error {
	name := cmp.Or(c.String("name"), "brine")
	if bus.Token(name) != name {
		return usageError("a context's name has letters, digits, - and _ only")
	}
	settings, err := controllerSettings(c)
	if err = cmp.Or(wantArguments(c, 0, 0), err); err != nil {
		return err
	}
	credentials, err := readCredentials(settings)
	if err != nil {
		return err
	}
	dir, err := natsFolder()
	if err != nil {
		return fmt.Errorf("the nats CLI's folder cannot be found: %w", err)
	}
	context := natsContext{
		Description: "brine admin", URL: "tls://" + strings.Join(credentials.Addresses, ",tls://"),
		NKey: filepath.Join(dir, "brine", name+".nk"), CA: filepath.Join(dir, "brine", name+"-ca.pem"),
	}
	text, _ := json.MarshalIndent(context, "", "  ")
	path, selected := filepath.Join(dir, "context", name+".json"), filepath.Join(dir, "context.txt")
	files := map[string]string{context.NKey: credentials.Seeds[0], context.CA: credentials.Authorities, path: string(text)}
	current, err := os.ReadFile(selected)
	flag := " --context " + name
	if errors.Is(err, fs.ErrNotExist) || strings.TrimSpace(string(current)) == name {
		files[selected], flag = name, ""
	}
	for path, text := range files {
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), atomicfile.Write(path, []byte(text), 0o600)); err != nil {
			return err
		}
	}
	_, err = fmt.Fprintf(p.Out, "Wrote %s, which grants all that an admin may do. Try:\n  nats%s req %s.status ''\n", path, flag, bus.APIPrefix)
	return err
}

// natsFolder looks where the nats CLI does on every system. It takes the account's home, whatever $HOME says.
func natsFolder() (string, error) {
	if base := os.Getenv("XDG_CONFIG_HOME"); base != "" {
		return filepath.Abs(filepath.Join(base, "nats"))
	}
	account, err := user.Current()
	if err != nil {
		return "", err
	}
	if account.HomeDir == "" {
		return "", errors.New("the user has no home, and XDG_CONFIG_HOME is not set")
	}
	return filepath.Join(account.HomeDir, ".config", "nats"), nil
}
