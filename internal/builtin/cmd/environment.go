package cmd

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

// localeCategories are those that reset_system_locale sets.
const localeCategories = "CTYPE NUMERIC TIME COLLATE MONETARY MESSAGES PAPER NAME ADDRESS TELEPHONE MEASUREMENT " +
	"IDENTIFICATION"

var errBadEnv = function.BadArgument("argument 'env' must be a dictionary, or a list of them")

// directory returns the folder to run in.
func (r *runner) directory() (string, error) {
	cwd, err := r.render(r.Cwd)
	if err != nil || r.call.OnDevice() {
		return cwd, err
	}

	if cwd != "" {
		if !canEnter(cwd) {
			return "", fmt.Errorf("cwd '%s' is not the absolute path of a folder that can be entered", cwd)
		}
		return cwd, nil
	}

	if home := r.home(); canEnter(home) {
		return home, nil
	}
	return string(filepath.Separator), nil
}

// home returns "" if the user has none.
func (r *runner) home() string {
	if r.base.Account != nil {
		return r.base.Account.Home
	}
	home, _ := passwd.Home(r.call.Ctx)
	return home
}

func canEnter(dir string) bool {
	// The dot makes this fail for a folder that may not be searched.
	info, err := os.Stat(dir + "/.")
	return err == nil && info.IsDir() && filepath.IsAbs(dir)
}

// environment returns the command's variables, of which the last with a name wins.
func (r *runner) environment() ([]string, error) {
	env := []string{}
	if !r.CleanEnv && !r.call.OnDevice() {
		env = systool.Environ()
	}

	if r.ResetSystemLocale && runtime.GOOS != "windows" {
		for category := range strings.FieldsSeq(localeCategories) {
			env = append(env, "LC_"+category+"=C")
		}
		env = append(env, "LANGUAGE=C")
	}

	if r.base.Account != nil {
		login, err := r.base.Account.LoginEnv(r.call.Ctx, r.base.Shell)
		if err != nil {
			return nil, err
		}
		env = append(env, login...)
	}

	given, err := variables(r.Env)
	if err != nil {
		return nil, err
	}
	env = append(env, given...)

	// A device's PATH is not known here, so its driver adds the prefix.
	if r.PrependPath != "" && !r.call.OnDevice() {
		env = append(env, "PATH="+prefixedPath(r.PrependPath, env))
	}
	return env, nil
}

// variables reads the argument env as NAME=value entries.
func variables(given value.Value) ([]string, error) {
	if !value.Truth(given) {
		return nil, nil
	}

	var entries []string
	for _, item := range value.Items(given) {
		group, ok := item.(*value.Dict)
		if !ok {
			return nil, errBadEnv
		}
		for name, v := range group.All() {
			if value.IsNone(v) {
				v = value.Str("")
			}
			entries = append(entries, value.Text(name)+"="+value.Text(v))
		}
	}
	return entries, nil
}

func prefixedPath(prefix string, env []string) string {
	path := prefix
	for _, entry := range env {
		if name, old, _ := strings.Cut(entry, "="); name == "PATH" || name == "Path" {
			path = prefix + string(filepath.ListSeparator) + old
		}
	}
	return path
}
