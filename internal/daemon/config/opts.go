package config

import (
	"context"
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/lang/value"
)

// defaultFiles holds Salt 3006's defaults on Linux, in a file for each settings file.
//
//go:embed defaults/*.json
var defaultFiles embed.FS

// saltDefaults returns what Salt's opts hold for a settings file that is empty.
func saltDefaults(file string) (*value.Dict, error) {
	data, err := defaultFiles.ReadFile("defaults/" + file + ".json")
	if err != nil {
		return nil, err
	}
	decoded, err := value.DecodeJSON(data)
	if err != nil {
		return nil, fmt.Errorf("read the defaults of the %s file: %w", file, err)
	}
	defaults, _ := decoded.(*value.Dict)
	if file != proxyRole.file {
		return defaults, nil
	}

	inherited, err := saltDefaults(agentRole.file)
	if err != nil {
		return nil, err
	}
	return inherited.Update(defaults), nil
}

// completeOpts adds the keys that Salt's opts have though nobody set them, since templates read those.
// It needs the folders to be settled.
func (c *Common) completeOpts(s *written) {
	c.Opts.Set("config_dir", value.Str(c.Dir)).Set("__cachedir", c.Opts.At("cachedir"))

	defaults := s.defaults.Copy().
		Set("user", value.Str(ownAccount())).
		Set("transport", value.Str("nats")).
		Set("log_level_logfile", value.Str(c.LogLevelLogfile)).
		Set("extension_modules", value.Str(filepath.Join(c.CacheDir, "extmods")))
	for _, key := range []string{"pki_dir", "sock_dir", "log_file", "pidfile"} {
		defaults.Set(key, value.Str(underRoot(c.RootDir, value.Text(defaults.At(key)))))
	}

	for name, v := range defaults.All() {
		if key := value.Text(name); value.IsNone(c.Opts.At(key)) {
			c.Opts.Set(key, v)
		}
	}
}

// ownAccount names the user that this process runs as. Root needs no look-up.
func ownAccount() string {
	if os.Getuid() == 0 {
		return "root"
	}
	if account, err := passwd.Current(context.Background()); err == nil {
		return account.Name
	}
	return strconv.Itoa(os.Getuid())
}
