package ssh

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

type hostKeysArgs struct {
	KeyDir  string `arg:"keydir=/etc/ssh" doc:"the folder that holds them"`
	Private bool   `arg:"private=True" doc:"return the private keys too"`
	Certs   bool   `arg:"certs=True" doc:"return the certificates too"`
}

func hostKeys(_ *function.Call, args hostKeysArgs) (value.Value, error) {
	entries, err := fileops.ReadDir(args.KeyDir)
	if err != nil {
		return value.None, err
	}

	wanted := map[string]bool{".pub": true, "": args.Private, "-cert.pub": args.Certs}
	keys := value.NewDict()
	for _, entry := range entries {
		rest, isHostKey := strings.CutPrefix(entry.Name(), "ssh_host_")
		kind, suffix, isKey := strings.Cut(rest, "_key")
		if !isHostKey || !isKey || !wanted[suffix] {
			continue
		}

		// As in Salt, what only root may read is empty for others.
		text, _ := fileops.Read(filepath.Join(args.KeyDir, entry.Name()))
		keys.Set(kind+suffix, value.Str(strings.TrimSpace(text)))
	}
	return keys, nil
}

type userKeysArgs struct {
	Users   []string    `arg:"user=None" doc:"one user, a list of them, or None for all"`
	PubFile value.Value `arg:"pubfile=None" doc:"a public key's file in place of the usual ones, or False for none"`
	PrvFile value.Value `arg:"prvfile=None" doc:"a private key's file in place of the usual ones, or False for none"`
}

func userKeys(c *function.Call, args userKeysArgs) (value.Value, error) {
	users, err := usersOf(c, args.Users)
	if err != nil {
		return value.None, err
	}

	names := slices.Concat(keyFiles(args.PubFile, ".pub"), keyFiles(args.PrvFile, ""))
	byUser := value.NewDict()
	for _, user := range users {
		keys, err := readKeyFiles(filepath.Join(user.Home, ".ssh"), names)
		if err != nil {
			return value.None, err
		}
		if keys.Len() > 0 {
			byUser.Set(user.Name, keys)
		}
	}
	return byUser, nil
}

// keyFiles returns the files that pubfile or prvfile means.
func keyFiles(given value.Value, suffix string) []string {
	if given == value.False {
		return nil
	}
	if name, ok := given.(value.Str); ok && name != "" {
		return []string{string(name)}
	}
	return []string{"id_rsa" + suffix, "id_dsa" + suffix, "id_ecdsa" + suffix, "id_ed25519" + suffix}
}

// readKeyFiles returns the text of those files that exist, by their names. A relative path starts at folder.
func readKeyFiles(folder string, paths []string) (*value.Dict, error) {
	keys := value.NewDict()
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(folder, path)
		}
		if !fileops.IsFile(path) {
			continue
		}

		text, err := fileops.UserFile{Path: path}.Read()
		if err != nil {
			return nil, err
		}
		keys.Set(filepath.Base(path), value.Str(strings.TrimSpace(text)))
	}
	return keys, nil
}
