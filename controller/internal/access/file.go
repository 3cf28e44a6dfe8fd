package access

import (
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"os"
	"strings"

	"github.com/GehirnInc/crypt"
	"github.com/GehirnInc/crypt/apr1_crypt"
	"github.com/GehirnInc/crypt/md5_crypt"
	"github.com/GehirnInc/crypt/sha256_crypt"
	"github.com/GehirnInc/crypt/sha512_crypt"
	"github.com/rs/zerolog"
	"golang.org/x/crypto/bcrypt"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/lang/descrypt"
	"github.com/brinemesh/brine/internal/lang/hashes"
	"github.com/brinemesh/brine/internal/lang/textfile"
)

// maxFilePassword bounds the work of SHA-crypt, which grows with the square of the length.
const maxFilePassword = 256

// passwords is the login "file". It reads the file at each login, so a change needs no restart.
type passwords struct{ config.PasswordFile }

func passwordFile(settings *config.Controller, log zerolog.Logger) (checker, error) {
	options, warnings, err := settings.PasswordFile()
	for _, warning := range warnings {
		log.Warn().Msg("external_auth: file: " + warning)
	}

	switch {
	case err != nil:
		return nil, err
	case options.Path == "":
		return nil, errors.New("it needs ^filename")
	case options.Type == "htdigest" && options.Realm == "":
		return nil, errors.New("the ^filetype htdigest needs ^realm")
	case options.Separator == "":
		return nil, errors.New("^field_separator is empty")
	}
	return passwords{options}.check, nil
}

func (p passwords) check(_ context.Context, user, password string) ([]string, error) {
	data, err := os.ReadFile(p.Path)
	if err != nil {
		return nil, err
	}

	text, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.Path, err)
	}
	if len(password) > maxFilePassword {
		return nil, errWrongPassword
	}

	another := ""
	for line := range strings.Lines(text) {
		name, stored := p.entry(strings.TrimSpace(line))
		if name != user {
			if name != "" {
				another = stored
			}
			continue
		}

		right, err := p.verify(stored, user, password)
		if err != nil {
			return nil, fmt.Errorf("%s: the password of %q %w", p.Path, user, err)
		}
		if !right {
			return nil, errWrongPassword
		}
		return nil, nil
	}

	_, _ = p.verify(another, user, password) // so that the time does not tell who is listed
	return nil, errWrongPassword
}

// entry returns no name for a line that holds no user.
func (p passwords) entry(line string) (name, stored string) {
	if strings.HasPrefix(line, "#") {
		return "", ""
	}

	switch fields := strings.Split(line, ":"); p.Type {
	case "htpasswd":
		if len(fields) >= 2 {
			return fields[0], fields[1]
		}
	case "htdigest":
		if len(fields) == 3 && fields[1] == p.Realm {
			return fields[0], fields[2]
		}
	default:
		fields = strings.Split(line, p.Separator)
		if len(fields) >= max(p.UsernameField, p.PasswordField) {
			return fields[p.UsernameField-1], fields[p.PasswordField-1]
		}
	}

	return "", ""
}

func (p passwords) verify(stored, user, password string) (bool, error) {
	switch {
	case p.Type == "htpasswd":
		return verifyHash(stored, password)
	case p.Type == "htdigest":
		return sameSecret(strings.ToLower(stored), hex.EncodeToString(digest(md5.New, user+":"+p.Realm+":"+password))), nil
	case p.Hash == "plaintext":
		return sameSecret(stored, password), nil
	}

	kind, err := hashes.Lookup(p.Hash)
	if err != nil {
		return false, err
	}
	return sameSecret(strings.ToLower(stored), hex.EncodeToString(digest(kind, password))), nil
}

// cryptSchemes holds the schemes of crypt(3), by the prefix of their hashes.
var cryptSchemes = map[string]func() crypt.Crypter{
	"$apr1$": apr1_crypt.New, "$1$": md5_crypt.New, "$5$": sha256_crypt.New, "$6$": sha512_crypt.New,
}

// verifyHash never treats a hash that it cannot read as plain text, which would make the hash a password.
func verifyHash(stored, password string) (bool, error) {
	for prefix, scheme := range cryptSchemes {
		if strings.HasPrefix(stored, prefix) {
			return scheme().Verify(stored, []byte(password)) == nil, nil
		}
	}

	switch {
	case stored == "" || stored[0] == '!' || stored[0] == '*': // locked
		return false, nil
	case strings.HasPrefix(stored, "$2"):
		return bcrypt.CompareHashAndPassword([]byte(stored), []byte(password)) == nil, nil
	case strings.HasPrefix(stored, "{SHA}"):
		return sameSecret(stored, "{SHA}"+base64.StdEncoding.EncodeToString(digest(sha1.New, password))), nil
	case descrypt.IsHash(stored):
		return sameSecret(stored, descrypt.Hash(password, stored)), nil
	}
	return false, errors.New("is not hashed with bcrypt, apr1, SHA-1 or crypt")
}

func digest(kind func() hash.Hash, text string) []byte {
	h := kind()
	h.Write([]byte(text))
	return h.Sum(nil)
}

// sameSecret takes the same time whatever two texts share, their length included.
func sameSecret(a, b string) bool {
	return subtle.ConstantTimeCompare(digest(sha256.New, a), digest(sha256.New, b)) == 1
}
