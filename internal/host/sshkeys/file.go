package sshkeys

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/host/filelock"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/linefile"
)

// file is a list of keys.
type file struct {
	fileops.UserFile
	// lockDir is as for package filelock.
	lockDir string
}

// fileOf returns a file of a user's. A relative path starts at the home.
func fileOf(user *accounts.User, path, lockDir string) file {
	if !filepath.IsAbs(path) {
		path = filepath.Join(user.Home, strings.TrimPrefix(path, "~/"))
	}
	return file{fileops.UserFile{Path: path, New: fileops.OwnedBy(user.UID, user.GID, 0o600), Home: user.Home}, lockDir}
}

// edit replaces each line with what rewrite returns, and then appends what added returns.
// rewrite gets and returns lines with their ends, and added returns them without.
func (f file) edit(ctx context.Context, rewrite func(line string) string, added func() []string) error {
	release, err := filelock.Hold(ctx, f.lockDir, "ssh-keys")
	if err != nil {
		return err
	}
	defer release()

	_, err = f.Edit(func(old string) string {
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
