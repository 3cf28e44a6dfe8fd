//go:build !darwin && !windows

package passwd

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// lookupTimeout is how long a directory service may take.
const lookupTimeout = 30 * time.Second

// The exit statuses of getent and id that are answers. Any other is a failure.
const (
	getentUnknownDatabase = 1
	getentNotFound        = 2
	idNotFound            = 1
)

// readAsID matches the keys that getent takes for a uid or a gid.
var readAsID = regexp.MustCompile(`^\s*[+-]?[0-9]+$`)

// askSystem returns the entry that the name service has for a key, or nil.
func askSystem(ctx context.Context, d Database, field int, key string) ([]string, error) {
	// No account starts with a dash, and musl's getent does not know "--".
	if strings.HasPrefix(key, "-") {
		return nil, nil
	}
	if field == nameField && d != Shadows && readAsID.MatchString(key) {
		return askNumericName(ctx, d, key)
	}

	text, err := run(ctx, "getent", d.name, key)
	if exitedWith(err, getentNotFound) || errors.Is(err, exec.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}

	entries := d.parse(text)
	if len(entries) == 0 {
		return nil, errors.New("getent's answer is not an entry")
	}
	return entries[0], nil
}

// askNumericName finds an account whose name is a number, such as a student's, which getent cannot be asked for.
func askNumericName(ctx context.Context, d Database, name string) ([]string, error) {
	id := name
	if d == Users {
		// id tries its argument as a name first.
		text, err := run(ctx, "id", "-u", name)
		if exitedWith(err, idNotFound) || errors.Is(err, exec.ErrNotFound) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		id = strings.TrimSpace(text)
	}

	entry, err := askSystem(ctx, d, idField, id)
	if entry == nil || entry[nameField] != name {
		return nil, err
	}
	return entry, nil
}

// listSystem returns the entries that the name service is willing to list.
func listSystem(ctx context.Context, d Database) ([][]string, error) {
	text, err := run(ctx, "getent", d.name)
	if err != nil && !errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("list the %s database: %w", d.name, err)
	}
	return d.parse(text), nil
}

// systemGroupIDs returns the gids that the name service has for a user.
func systemGroupIDs(ctx context.Context, user *User) ([]int, error) {
	text, err := run(ctx, "getent", "initgroups", user.Name)
	text = strings.TrimPrefix(text, user.Name)
	if exitedWith(err, getentUnknownDatabase) {
		text, err = askIDForGroups(ctx, user)
	}
	if err != nil && !errors.Is(err, exec.ErrNotFound) {
		return nil, err
	}

	var gids []int
	for word := range strings.FieldsSeq(text) {
		gid, err := strconv.Atoi(word)
		if err != nil {
			return nil, fmt.Errorf("'%s' is not a gid", word)
		}
		gids = append(gids, gid)
	}
	return gids, nil
}

// askIDForGroups serves where getent is not glibc's. id answers for the first
// account with the user's uid, so it is not asked about any other.
func askIDForGroups(ctx context.Context, user *User) (string, error) {
	first, err := UserWithID(ctx, user.UID)
	if err != nil || first == nil || first.Name != user.Name {
		return "", err
	}
	return run(ctx, "id", "-G", user.Name)
}

// run returns what a tool prints. If the tool is not installed, the error is an exec.ErrNotFound.
// It cannot use package process, which looks accounts up here.
func run(ctx context.Context, tool string, args ...string) (string, error) {
	program, err := locate(tool)
	if err != nil {
		return "", err
	}

	ctx, cancel := context.WithTimeoutCause(ctx, lookupTimeout, fmt.Errorf("no answer in %s", lookupTimeout))
	defer cancel()
	command := exec.CommandContext(ctx, program, args...)
	command.WaitDelay = time.Second
	output, err := command.Output()

	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return string(output), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("%s: %w", tool, context.Cause(ctx))
	case exited && len(exit.Stderr) > 0:
		return "", fmt.Errorf("%s: %w: %s", tool, err, strings.TrimSpace(string(exit.Stderr)))
	}
	return "", fmt.Errorf("%s: %w", tool, err)
}

// locate also finds a tool for a process that has no useful PATH.
func locate(tool string) (string, error) {
	for _, folder := range []string{"", "/usr/bin/", "/bin/"} {
		program, err := exec.LookPath(folder + tool)
		if err == nil {
			return program, nil
		}
	}
	return "", exec.ErrNotFound
}

func exitedWith(err error, status int) bool {
	exit, exited := errors.AsType[*exec.ExitError](err)
	return exited && exit.ExitCode() == status
}
