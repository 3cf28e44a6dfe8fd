package pkgrepo

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	aptTrustedFolder = "/etc/apt/trusted.gpg.d"
	armorStart       = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
)

// Key says where the key that signs an apt repository comes from. The zero value names none.
type Key struct {
	// IDs are the keys to get from Server, or to remove with the repository.
	IDs    []string
	Server string
	// Read, unless nil, returns the key, armored or binary. It is called only when the key is to be written.
	Read func() (string, error)
	// OwnFileOnly refuses to trust the key for all repositories, and writes the signed-by file even if that exists.
	OwnFileOnly bool
}

// canonicalIDs returns the ids as gpg prints them.
func (k Key) canonicalIDs() ([]string, error) {
	var ids []string
	for _, given := range k.IDs {
		id := strings.ToUpper(strings.TrimPrefix(strings.ReplaceAll(given, " ", ""), "0x"))
		if len(id) < 8 || strings.Trim(id, "0123456789ABCDEF") != "" {
			return nil, ErrKeyID
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// signingKey says where a Key is stored. Its path is empty if the request names none.
type signingKey struct {
	path string
	// own is true if only this repository trusts it, through signed-by.
	own bool
	ids []string
}

// missing reports whether the key's own file is absent. A key that all repositories trust may be in any file, so it
// never counts as missing.
func (k signingKey) missing() bool { return k.own && !fileops.Exists(k.path) }

func trustedKeyPath(name string) string { return aptTrustedFolder + "/brine-" + name + ".gpg" }

func (a aptStore) keyOf(s source) (signingKey, error) {
	ids, err := a.Apt.Key.canonicalIDs()
	if err != nil || len(ids) == 0 && a.Apt.Key.Read == nil {
		return signingKey{}, err
	}

	key := signingKey{ids: ids}
	switch signedBy := s.option("signed-by"); {
	case filepath.IsAbs(signedBy):
		key.path, _, _ = strings.Cut(signedBy, ",")
		key.own = true
	case a.Apt.Key.OwnFileOnly:
		return signingKey{}, ErrNoSignedBy
	case len(ids) > 0:
		key.path = trustedKeyPath(strings.Join(ids, "-"))
	default:
		key.path = trustedKeyPath(fmt.Sprintf("%.8x", sha256.Sum256([]byte(s.uri))))
	}
	return key, nil
}

func (a aptStore) installKey(key signingKey) error {
	// Something else may manage a signed-by file that is already there.
	leaveFile := key.own && !key.missing() && !a.Apt.Key.OwnFileOnly
	if key.path == "" || leaveFile {
		return nil
	}

	text, err := a.readKey(key)
	if err != nil {
		return fmt.Errorf("get the repository's key: %w", err)
	}
	packets, err := dearmor(text)
	if err != nil {
		return err
	}

	// apt goes by the suffix to tell the two forms apart.
	if !strings.HasSuffix(key.path, ".asc") {
		return writeFile(key.path, packets)
	}
	if !strings.Contains(text, armorStart) {
		return fmt.Errorf("the key is binary, so %s must end in .gpg", key.path)
	}
	return writeFile(key.path, text)
}

// readKey asks a key server through gpg, which checks that it gets the keys that it asked for.
func (a aptStore) readKey(key signingKey) (string, error) {
	if len(key.ids) == 0 {
		return a.Apt.Key.Read()
	}

	home, err := a.makeGPGHome()
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(home) // which also ends gpg's daemons

	gpg, exported := []string{"gpg", "--batch", "--homedir", home}, filepath.Join(home, "exported")
	receive := []string{"--keyserver=" + a.Apt.Key.Server, "--recv-keys"}
	export := []string{"--armor", "--output", exported, "--export"}
	for _, words := range [][]string{receive, export} {
		if err := a.manager.Run(slices.Concat(gpg, words, key.ids)...); err != nil {
			return "", err
		}
	}
	return fileops.Read(exported)
}

// makeGPGHome makes a temporary folder that belongs to the user whom tools run as.
func (a aptStore) makeGPGHome() (string, error) {
	home, err := os.MkdirTemp("", "brine-gpg-")
	if err != nil {
		return "", err
	}

	perms := fileops.Perms{User: fileops.Users.Find(a.ctx, value.Str(systool.User(a.ctx)))}
	if err := perms.Apply(home); err != nil {
		return "", errors.Join(err, os.Remove(home))
	}
	return home, nil
}

// dearmor returns the packets of OpenPGP public keys that are in either form.
func dearmor(text string) (string, error) {
	packets := text
	if blocks := strings.Split(text, armorStart)[1:]; len(blocks) > 0 {
		packets = ""
		for _, block := range blocks {
			decoded, err := decodeArmor(block)
			if err != nil {
				return "", fmt.Errorf("the repository's key is damaged: %w", err)
			}
			packets += string(decoded)
		}
	}

	// These are the first bytes of a public key packet, in the old format and the new.
	publicKeyTags := []byte{0x98, 0x99, 0x9a, 0xc6}
	if packets == "" || !slices.Contains(publicKeyTags, packets[0]) {
		return "", errors.New("the repository's key is not an OpenPGP public key")
	}
	return packets, nil
}

// decodeArmor decodes what follows an armorStart.
func decodeArmor(block string) ([]byte, error) {
	block, _, _ = strings.Cut(block, "-----END")

	var body []string
	for line := range strings.Lines(block) {
		line = strings.TrimSpace(line)
		isHeader := strings.Contains(line, ":")
		isChecksum := len(line) == 5 && line[0] == '='
		if !isHeader && !isChecksum {
			body = append(body, strings.Fields(line)...)
		}
	}
	return base64.StdEncoding.DecodeString(strings.Join(body, ""))
}

// removeKeys removes keys from where brine puts them, and from where apt-key did.
func (a aptStore) removeKeys(ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	if own := trustedKeyPath(strings.Join(ids, "-")); fileops.Exists(own) {
		return removeFile(own)
	}

	if !systool.Installed(a.ctx, "apt-key") {
		return a.checkUntrusted(ids)
	}
	for _, id := range ids {
		if err := a.manager.Run("apt-key", "del", id); err != nil {
			return err
		}
	}
	return nil
}

// checkUntrusted fails if a file that apt trusts has one of the keys. It may have others too, so it is not removed.
func (a aptStore) checkUntrusted(ids []string) error {
	home, err := a.makeGPGHome()
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)

	// The brackets make a pattern of the first name, so that it is left out if there is no such file.
	files := slices.Concat(fileops.Glob("/etc/apt/trusted.gp[g]"),
		fileops.Glob(aptTrustedFolder+"/*.gpg"), fileops.Glob(aptTrustedFolder+"/*.asc"))
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && info.Size() == 0 { // gpg would call it damaged
			continue
		}

		listed, err := systool.Run(a.ctx, "gpg", "--batch", "--homedir", home, "--with-colons", "--show-keys", file)
		if err != nil {
			return fmt.Errorf("look for the key in %s: %w", file, err)
		}
		for _, id := range ids {
			if strings.Contains(listed, id+":") {
				return fmt.Errorf("the key %s is still trusted through %s; remove that file", id, file)
			}
		}
	}
	return nil
}
