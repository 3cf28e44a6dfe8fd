package command

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// natsContext is the nats CLI's file format.
type natsContext struct {
	Description string `json:"description"`
	URL         string `json:"url"`
	NKey        string `json:"nkey"`
	CA          string `json:"ca"`
	Token       string `json:"token,omitempty"`
	InboxPrefix string `json:"inbox_prefix,omitempty"`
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
	credentials, err := readCredentials(c.String("credentials"), settings)
	if err != nil {
		return err
	}
	if len(credentials.Seeds) == 0 {
		return errors.New("the nats CLI needs a credential from `brine user add`, and cannot log in")
	}
	dir, err := natsFolder()
	if err != nil {
		return fmt.Errorf("the nats CLI's folder cannot be found: %w", err)
	}
	context := natsContext{
		Description: "brine admin", URL: "tls://" + strings.Join(credentials.Addresses, ",tls://"),
		NKey: filepath.Join(dir, "brine", name+".nk"), CA: filepath.Join(dir, "brine", name+"-ca.pem"),
	}
	grants, prefix := "all that an admin may do", bus.APIPrefix
	if name := credentials.User; name != "" {
		context.Description, context.Token, context.InboxPrefix = "brine user "+name, bus.UserToken(name), bus.UserInbox(name)
		if !credentials.Admin {
			grants, prefix = "what "+name+" may do", bus.UserAPIPrefix(name)
		}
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
		if err := writePrivate(path, []byte(text)); err != nil {
			return err
		}
	}
	_, err = fmt.Fprintf(p.Out, "Wrote %s, which grants %s. Try:\n  nats%s req %s.jobs.list ''\n", path, grants, flag, prefix)
	return err
}

// natsFolder looks where the nats CLI does on every system. It takes the account's home, whatever $HOME says.
func natsFolder() (string, error) {
	if base := os.Getenv("XDG_CONFIG_HOME"); base != "" {
		return filepath.Abs(filepath.Join(base, "nats"))
	}
	account, err := passwd.Current(context.Background())
	if err != nil {
		return "", err
	}
	if account.Home == "" {
		return "", errors.New("the user has no home, and XDG_CONFIG_HOME is not set")
	}
	return filepath.Join(account.Home, ".config", "nats"), nil
}
