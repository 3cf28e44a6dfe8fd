// Package sshkeys reads and edits OpenSSH's authorized_keys and known_hosts files. Lines that an edit is
// not about stay as they are.
package sshkeys

import (
	"cmp"
	"encoding/base64"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/linefile"
)

// Key is a public key.
type Key struct {
	// Type is as OpenSSH spells it, and Data is base64.
	Type, Data string
}

// newKey checks a key, and spells out the short names of its type.
func newKey(enc, data string) (Key, error) {
	key := Key{fullType(enc), data}
	if !isType(key.Type) {
		return key, function.BadArgument("enc is not a type of SSH key")
	} else if !isData(data) {
		return key, function.BadArgument("the public key is not valid base64")
	}
	return key, nil
}

func fullType(enc string) string {
	switch enc {
	case "r", "rsa":
		return "ssh-rsa"
	case "d", "dsa", "dss":
		return "ssh-dss"
	case "e", "ecdsa":
		return "ecdsa-sha2-nistp256"
	case "ed25519":
		return "ssh-ed25519"
	}
	return enc
}

func isType(word string) bool {
	return !strings.ContainsAny(word, " \t\r\n\",=") && slices.ContainsFunc([]string{"ssh-", "ecdsa-sha2-", "rsa-sha2-", "sk-", "webauthn-sk-"}, func(prefix string) bool {
		return strings.HasPrefix(word, prefix)
	})
}

func isData(word string) bool {
	_, err := base64.StdEncoding.DecodeString(word)
	return err == nil && word != "" && !strings.ContainsAny(word, "\r\n")
}

// Malformed reports a key whose data is there, but is not base64.
func (k Key) Malformed() bool { return k.Data != "" && !isData(k.Data) }

func (k Key) blob() string {
	blob, _ := base64.StdEncoding.DecodeString(k.Data)
	return string(blob)
}

// Fingerprint returns the key's digest as Salt spells it: hexadecimal pairs between colons. The default is sha256.
func (k Key) Fingerprint(hashType string) (string, error) {
	sum, err := fetch.Sum(strings.ToLower(cmp.Or(hashType, "sha256")), strings.NewReader(k.blob()))
	var pairs []string
	for pair := range slices.Chunk([]byte(sum), 2) {
		pairs = append(pairs, string(pair))
	}
	return strings.Join(pairs, ":"), err
}

// file is a list of keys.
type file struct{ fileops.UserFile }

func fileOf(user *accounts.User, path string) file {
	if !filepath.IsAbs(path) {
		path = filepath.Join(user.Home, strings.TrimPrefix(path, "~/"))
	}
	return file{fileops.UserFile{Path: path, New: fileops.OwnedBy(user.UID, user.GID, 0o600), Home: user.Home}}
}

// edit replaces each line with what rewrite returns, and then appends what added does. rewrite gets and returns whole lines.
func (f file) edit(rewrite func(line string) string, added func() []string) error {
	_, err := f.Edit(func(old string) string {
		var text strings.Builder
		for line := range strings.Lines(old) {
			text.WriteString(rewrite(line))
		}
		lines := added()
		if len(lines) > 0 && text.Len() > 0 && !strings.HasSuffix(text.String(), "\n") {
			text.WriteString("\n")
		}
		return text.String() + linefile.JoinLines(lines)
	})
	return err
}

// cutWord splits off the first word, in which spaces may stand between double quotes.
func cutWord(text string) (word, rest string) {
	return cutUnquoted(strings.TrimLeft(text, " \t"), " \t")
}

func cutUnquoted(text, separators string) (before, after string) {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], `\"`):
			i++
		case text[i] == '"':
			quoted = !quoted
		case !quoted && strings.IndexByte(separators, text[i]) >= 0:
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}
