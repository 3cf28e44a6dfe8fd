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

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	aptTrustedFolder = "/etc/apt/trusted.gpg.d"
	armorStart       = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
)

// signingKey is the key that an apt repository's arguments name. Its path is empty if they name none.
type signingKey struct {
	aptStore
	path string
	// own is true if only this repository trusts it, through signed-by.
	own bool
	ids []string
}

func (a aptStore) keyIDs() ([]string, error) {
	var ids []string
	for _, given := range a.Call.List("keyid") {
		id := strings.ToUpper(strings.TrimPrefix(strings.ReplaceAll(value.Text(given), " ", ""), "0x"))
		if len(id) < 8 || strings.Trim(id, "0123456789ABCDEF") != "" {
			return nil, function.BadArgument("'keyid' must have 8 or more hexadecimal digits; quote one that looks like a number")
		}
		ids = append(ids, id)
	}
	return ids, nil
}

func trustedKeyPath(name string) string { return aptTrustedFolder + "/brine-" + name + ".gpg" }

func (a aptStore) key(s source) (k signingKey, err error) {
	k = signingKey{aptStore: a}
	if k.ids, err = a.keyIDs(); err != nil {
		return k, err
	}
	origins := slices.DeleteFunc([]string{a.Str("key_url"), a.Str("key_text"), strings.Join(k.ids, "-")}, func(origin string) bool { return origin == "" })
	switch signedBy := s.option("signed-by"); {
	case len(origins) == 0:
	case len(origins) > 1:
		err = function.BadArgument("only one of 'key_url', 'key_text' and 'keyid' may be given")
	case len(k.ids) > 0 && a.Str("keyserver") == "":
		err = function.BadArgument("'keyid' needs 'keyserver'")
	case strings.HasPrefix(strings.TrimSpace(a.Str("key_url")), "http:") && !a.Bool("allow_insecure_key"):
		err = function.BadArgument("'key_url' uses http, which 'allow_insecure_key' forbids")
	case filepath.IsAbs(signedBy):
		k.path, _, _ = strings.Cut(signedBy, ",")
		k.own = true
	case !a.Bool("aptkey"):
		err = function.BadArgument("with 'aptkey' off, the repository needs the option signed-by")
	case len(k.ids) > 0:
		k.path = trustedKeyPath(origins[0])
	default:
		k.path = trustedKeyPath(fmt.Sprintf("%.8x", sha256.Sum256([]byte(s.uri))))
	}
	return k, err
}

// missing is never true of a key that all repositories trust, since another file may hold that.
func (k signingKey) missing() bool { return k.own && !fileops.Exists(k.path) }

func (k signingKey) install() error {
	if k.path == "" || k.own && k.Bool("aptkey") && !k.missing() { // another state may manage the file
		return nil
	}
	text, err := k.fetch()
	if err != nil {
		return fmt.Errorf("get the repository's key: %w", err)
	}
	packets, err := dearmor(text)
	if err != nil {
		return err
	}
	// apt goes by the suffix to tell the two forms apart.
	if !strings.HasSuffix(k.path, ".asc") {
		text = packets
	} else if !strings.Contains(text, armorStart) {
		return fmt.Errorf("the key is binary, so %s must end in .gpg", k.path)
	}
	return writeFile(k.path, text)
}

func (k signingKey) fetch() (string, error) {
	if len(k.ids) > 0 {
		return k.receive()
	} else if k.Str("key_text") != "" {
		return k.Str("key_text"), nil
	}
	file, err := fetch.Get(k.Call, fetch.Request{URL: strings.TrimSpace(k.Str("key_url")), Saltenv: k.Options.Saltenv})
	if err != nil {
		return "", err
	}
	data, err := file.Bytes()
	return string(data), err
}

// receive asks a key server, through gpg, which checks that it gets the keys that it asked for.
func (k signingKey) receive() (string, error) {
	home, err := os.MkdirTemp("", "brine-gpg-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(home) // which also ends gpg's daemons
	gpg, exported := []string{"gpg", "--batch", "--homedir", home}, filepath.Join(home, "exported")
	for _, words := range [][]string{{"--keyserver=" + k.Str("keyserver"), "--recv-keys"}, {"--armor", "--output", exported, "--export"}} {
		if err := k.manager.Run(slices.Concat(gpg, words, k.ids)...); err != nil {
			return "", err
		}
	}
	return fileops.Read(exported)
}

// dearmor returns the packets of OpenPGP public keys that are in either form.
func dearmor(text string) (string, error) {
	packets := text
	if blocks := strings.Split(text, armorStart)[1:]; len(blocks) > 0 {
		packets = ""
		for _, block := range blocks {
			block, _, _ = strings.Cut(block, "-----END")
			// Headers have a colon, and the checksum starts with an equals sign.
			body := slices.DeleteFunc(strings.Split(block, "\n"), func(line string) bool {
				return strings.Contains(line, ":") || len(strings.TrimSpace(line)) == 5 && strings.TrimSpace(line)[0] == '='
			})
			decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(strings.Join(body, "\n")), ""))
			if err != nil {
				return "", fmt.Errorf("the repository's key is damaged: %w", err)
			}
			packets += string(decoded)
		}
	}
	if publicKeyTags := []byte{0x98, 0x99, 0x9a, 0xc6}; packets == "" || !slices.Contains(publicKeyTags, packets[0]) {
		return "", errors.New("the repository's key is not an OpenPGP public key")
	}
	return packets, nil
}

// removeKeys removes keys from where brine puts them, and from where apt-key did.
func (a aptStore) removeKeys(ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	if own := trustedKeyPath(strings.Join(ids, "-")); fileops.Exists(own) {
		return removeFile(own)
	}
	if _, found := process.Which("apt-key"); !found {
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
	home, err := os.MkdirTemp("", "brine-gpg-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)

	files := slices.Concat(fileops.Glob("/etc/apt/trusted.gp[g]"),
		fileops.Glob(aptTrustedFolder+"/*.gpg"), fileops.Glob(aptTrustedFolder+"/*.asc"))
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && info.Size() == 0 { // gpg would call it damaged
			continue
		}
		listed, err := systool.Run(a.Ctx, "gpg", "--batch", "--homedir", home, "--with-colons", "--show-keys", file)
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
