package archive

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/host/textedit"
)

// program is one run of tar, unzip or their kin.
type program struct {
	words []string
	// cwd is empty for the user's home, and user for the context's user.
	cwd, user string
	// password is that of a zip archive.
	password    string
	mergeStderr bool
}

// run returns the program's lines of output. A status other than zero is an error.
func (p program) run(ctx context.Context) ([]string, error) {
	command, err := p.command(ctx)
	if err != nil {
		return nil, err
	}
	result, err := command.Result(ctx)
	if err != nil {
		return nil, err
	}

	tidy := func(text string) string {
		return strings.TrimRightFunc(strings.ToValidUTF8(text, "\uFFFD"), unicode.IsSpace)
	}
	if result.Code != 0 {
		return nil, fmt.Errorf("%s failed: %s", p.words[0], strings.TrimSpace(tidy(result.Stdout)+"\n"+tidy(result.Stderr)))
	}
	return textedit.Split(tidy(result.Stdout)), nil
}

func (p program) command(ctx context.Context) (systool.Command, error) {
	command := systool.Command{Args: p.words, Dir: p.cwd, User: p.user, MergeStderr: p.mergeStderr}
	if p.password != "" {
		// unzip reads options from this variable too, which the process list does not show.
		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(p.password)
		command.Env = []string{`UNZIP=-P "` + quoted + `"`}
	}

	switch {
	case p.cwd == "":
		command.Dir = home(ctx, cmp.Or(p.user, systool.User(ctx)))
	case !filepath.IsAbs(p.cwd) || !fileops.IsDir(p.cwd):
		return command, fmt.Errorf("cwd '%s' is not the absolute path of a folder that can be entered", p.cwd)
	}
	return command, nil
}

// home returns the home of a user, or for "" of this process's. If there is none, the root folder serves.
func home(ctx context.Context, user string) string {
	dir := fileops.ExpandUser(ctx, "~"+user)
	if !filepath.IsAbs(dir) || !fileops.IsDir(dir) {
		return string(filepath.Separator)
	}
	return dir
}
