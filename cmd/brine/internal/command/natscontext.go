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
	err = cmp.Or(wantArguments(c, 0, 0), err)
	if err != nil {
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

	entry := natsContext{
		Description: "brine admin",
		URL:         "tls://" + strings.Join(credentials.Addresses, ",tls://"),
		NKey:        filepath.Join(dir, "brine", name+".nk"),
		CA:          filepath.Join(dir, "brine", name+"-ca.pem"),
	}
	grants, prefix := "all that an admin may do", bus.APIPrefix
	if user := credentials.User; user != "" {
		entry.Description = "brine user " + user
		entry.Token, entry.InboxPrefix = bus.UserToken(user), bus.UserInbox(user)
		if !credentials.Admin {
			grants, prefix = "what "+user+" may do", bus.UserAPIPrefix(user)
		}
	}

	text, _ := json.MarshalIndent(entry, "", "  ")
	path := filepath.Join(dir, "context", name+".json")
	files := map[string]string{entry.NKey: credentials.Seeds[0], entry.CA: credentials.Authorities, path: string(text)}

	// It becomes the default context, unless the user has chosen another.
	flag := " --context " + name
	selected := filepath.Join(dir, "context.txt")
	current, err := os.ReadFile(selected)
	if errors.Is(err, fs.ErrNotExist) || strings.TrimSpace(string(current)) == name {
		files[selected] = name
		flag = ""
	}

	for path, text := range files {
		if err := writePrivate(path, []byte(text)); err != nil {
			return err
		}
	}

	_, err = fmt.Fprintf(p.Out, "Wrote %s, which grants %s. Try:\n  nats%s req %s.jobs.list ''\n", path,
		grants, flag, prefix)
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
