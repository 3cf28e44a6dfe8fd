package ssh

import (
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

func hostKeys(c *function.Call) (value.Value, error) {
	entries, err := fileops.ReadDir(c.Str("keydir"))
	keys := value.NewDict()
	for _, entry := range entries {
		rest, isHostKey := strings.CutPrefix(entry.Name(), "ssh_host_")
		kind, suffix, isKey := strings.Cut(rest, "_key")
		if isHostKey && isKey && (suffix == ".pub" || suffix == "" && c.Bool("private") || suffix == "-cert.pub" && c.Bool("certs")) {
			text, _ := fileops.Read(filepath.Join(c.Str("keydir"), entry.Name())) // as in Salt, what only root may read is empty for others
			keys.Set(kind+suffix, value.Str(strings.TrimSpace(text)))
		}
	}
	return keys, err
}

func userKeys(c *function.Call) (value.Value, error) {
	names := append(keyFiles(c.Value("pubfile"), ".pub"), keyFiles(c.Value("prvfile"), "")...)
	users, err := usersOf(c, c.List("user"))
	byUser := value.NewDict()
	for _, user := range users {
		keys := value.NewDict()
		for _, path := range names {
			if !filepath.IsAbs(path) {
				path = filepath.Join(user.Home, ".ssh", path)
			}
			if !fileops.IsFile(path) {
				continue
			}
			text, err := fileops.UserFile{Path: path}.Read()
			if err != nil {
				return value.None, err
			}
			byUser.Set(user.Name, keys.Set(filepath.Base(path), value.Str(strings.TrimSpace(text))))
		}
	}
	return byUser, err
}

func keyFiles(given value.Value, suffix string) []string {
	if given == value.False {
		return nil
	} else if name, ok := given.(value.Str); ok && name != "" {
		return []string{string(name)}
	}
	return []string{"id_rsa" + suffix, "id_dsa" + suffix, "id_ecdsa" + suffix, "id_ed25519" + suffix}
}
