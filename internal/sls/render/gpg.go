package render

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	messageStart = "-----BEGIN PGP MESSAGE-----"
	messageEnd   = "-----END PGP MESSAGE-----"
	gpgTimeout   = 30 * time.Second
	// keepPlaintext lets one run of gpg serve a whole fleet's pillar refresh.
	keepPlaintext = time.Minute
	// maxGPGRuns is how many may decrypt at once. gpg-agent has little secure
	// memory, and fails the requests that do not fit into it.
	maxGPGRuns = 4
)

// Decrypt returns a copy of v with each armoured PGP message in its texts
// decrypted, by the gpg program with the keys in gpg_keydir.
func Decrypt(c *function.Call, v value.Value) (value.Value, error) {
	return decryptTree(c, value.Clone(v), 0)
}

func decryptTree(c *function.Call, v value.Value, depth int) (value.Value, error) {
	if depth > value.MaxDepth {
		return nil, value.ErrTooDeep
	}

	switch v := v.(type) {
	case value.Str:
		return decryptText(c, string(v))
	case *value.List:
		for i, item := range v.Items {
			var err error
			v.Items[i], err = decryptTree(c, item, depth+1)
			if err != nil {
				return nil, err
			}
		}
	case *value.Dict:
		for key, item := range v.All() {
			plain, err := decryptTree(c, item, depth+1)
			if err == nil {
				err = v.Put(key, plain)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", value.Text(key), err)
			}
		}
	}

	return v, nil
}

// decryptText replaces each message in a text. The result is bytes if it is not UTF-8.
func decryptText(c *function.Call, text string) (value.Value, error) {
	var plain strings.Builder
	rest := text
	for {
		before, after, _ := strings.Cut(rest, messageStart)
		body, after, found := strings.Cut(after, messageEnd)
		if !found {
			break
		}

		// A message passed on a command line has its line ends written as \n.
		body = strings.ReplaceAll(body, `\n`, "\n")
		decrypted, err := decryptBody(c, body)
		if err != nil {
			if c.Env.Settings.GPGDecryptMustSucceed {
				return nil, err
			}
			c.Env.Log.Warn().Err(err).Msg("leaving a PGP message encrypted")
			decrypted = messageStart + body + messageEnd
		}

		plain.WriteString(before + decrypted)
		rest = after
	}

	if rest == text {
		return value.Str(text), nil
	}

	text = strings.TrimRight(plain.String()+rest, "\n")
	if !utf8.ValidString(text) {
		return value.Bytes(text), nil
	}
	return value.Str(text), nil
}

// decryptBody returns a message's plaintext. One that an agent sent is only text, and stays as it is.
func decryptBody(c *function.Call, body string) (string, error) {
	known := originsOf(c.Ctx)
	admitted, err := known.admit(body)
	if err != nil {
		return "", err
	}
	if admitted == "" && body != "" {
		return messageStart + body + messageEnd, nil
	}

	plain, err := decryptMessage(c.Ctx, keydir(c.Env.Settings), messageStart+admitted+messageEnd)
	if err != nil {
		return "", err
	}
	known.noteWritten(plain)
	secret.Note(c.Ctx, plain)
	return plain, nil
}

func keydir(settings *config.Settings) string {
	return cmp.Or(settings.GPGKeydir, filepath.Join(filepath.Dir(settings.File), "gpgkeys"))
}

// decryptions maps a key folder and a message to a func that runs gpg once.
var decryptions sync.Map

// decryptMessage shares one run of gpg among all who ask for a message within keepPlaintext.
func decryptMessage(ctx context.Context, dir, message string) (string, error) {
	key := [2]string{dir, message}
	held, _ := decryptions.LoadOrStore(key, sync.OnceValues(func() (string, error) {
		// Others wait for this run, so it must not end with the job that began it.
		plain, err := runGPG(context.WithoutCancel(ctx), dir, message)
		if err != nil {
			decryptions.Delete(key)
		} else {
			time.AfterFunc(keepPlaintext, func() { decryptions.Delete(key) })
		}
		return plain, err
	}))

	decrypt, _ := held.(func() (string, error))
	return decrypt()
}

var gpgSlots = make(chan struct{}, maxGPGRuns)

func runGPG(ctx context.Context, dir, message string) (string, error) {
	program, ok := process.Which("gpg")
	if !ok {
		return "", errors.New("the gpg renderer needs the gpg program, which is not installed")
	}

	gpgSlots <- struct{}{}
	defer func() { <-gpgSlots }()

	result, err := process.Run(ctx, process.Command{
		Args:    []string{program, "--homedir", dir, "--batch", "--no-tty", "--status-fd", "2", "--decrypt"},
		Stdin:   []byte(message),
		Timeout: gpgTimeout,
	})
	if err != nil {
		return "", fmt.Errorf("run gpg: %w", err)
	}

	// gpg also exits non-zero for a signature by a key that it does not know.
	if result.ExitCode == 0 || bytes.Contains(result.Stderr, []byte("[GNUPG:] DECRYPTION_OKAY")) {
		return string(result.Stdout), nil
	}

	// The last thing that gpg says is the most telling.
	reason := fmt.Sprintf("exit status %d", result.ExitCode)
	for line := range strings.Lines(string(result.Stderr)) {
		if said, ok := strings.CutPrefix(line, "gpg: "); ok {
			reason = strings.TrimSpace(said)
		}
	}
	return "", fmt.Errorf("gpg cannot decrypt a message with the keys in %s: %s", dir, reason)
}
