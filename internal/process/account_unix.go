//go:build unix

package process

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// loginLimit is how long a user's profile, or a directory service, may take.
const loginLimit = 30 * time.Second

// Account is an identity to run commands under.
type Account struct {
	Name, Home string
	uid, gid   uint32
	groups     []uint32
}

// LookupAccount returns a user's identity, with all the user's groups. An empty
// userName means the current user, and an empty groupName the user's own group.
func LookupAccount(ctx context.Context, userName, groupName string) (*Account, error) {
	found, err := lookupUser(ctx, userName)
	if err != nil {
		return nil, err
	}
	gid := found.Gid
	if groupName != "" {
		if gid, err = lookupGroup(ctx, groupName); err != nil {
			return nil, err
		}
	}
	// Without cgo, only the system's own tools see groups from LDAP and the like.
	groups := strings.Fields(ask(ctx, "id", "-G", "--", found.Username))
	if len(groups) == 0 {
		if groups, err = found.GroupIds(); err != nil {
			return nil, fmt.Errorf("list the groups of user '%s': %w", found.Username, err)
		}
	}
	var ids []uint32
	for _, text := range append([]string{found.Uid, gid}, groups...) {
		id, err := strconv.ParseInt(text, 10, 64) // nobody is -2 on macOS
		if err != nil {
			return nil, fmt.Errorf("read the ids of user '%s': %w", found.Username, err)
		}
		ids = append(ids, uint32(id))
	}
	account := &Account{Name: found.Username, Home: found.HomeDir, uid: ids[0], gid: ids[1], groups: ids[2:]}
	if os.Geteuid() != 0 && account.credential() != nil {
		return nil, errors.New("only root can run a command as another user or group")
	}
	return account, nil
}

func lookupUser(ctx context.Context, name string) (*user.User, error) {
	lookup := user.Lookup
	if name == "" {
		name, lookup = strconv.Itoa(os.Geteuid()), user.LookupId
	}
	if found, err := lookup(name); err == nil {
		return found, nil
	}
	if fields := strings.Split(ask(ctx, "getent", "passwd", "--", name), ":"); len(fields) >= 7 {
		return &user.User{Username: fields[0], Uid: fields[2], Gid: fields[3], HomeDir: fields[5]}, nil
	}
	return nil, fmt.Errorf("user '%s' is not available", name)
}

func lookupGroup(ctx context.Context, name string) (gid string, err error) {
	if found, err := user.LookupGroup(name); err == nil {
		return found.Gid, nil
	}
	if fields := strings.Split(ask(ctx, "getent", "group", "--", name), ":"); len(fields) >= 3 {
		return fields[2], nil
	}
	return "", fmt.Errorf("group '%s' is not available", name)
}

// ask returns what a system tool prints, or nothing if it is missing or fails.
func ask(ctx context.Context, args ...string) string {
	result, err := Run(ctx, Command{Args: args, Env: []string{"PATH=" + systemPath}, Timeout: loginLimit})
	if err != nil || result.ExitCode != 0 {
		return ""
	}
	return string(result.Stdout)
}

// credential is nil where no change of identity is needed.
func (a *Account) credential() *syscall.Credential {
	if a == nil || int(a.uid) == os.Geteuid() && int(a.gid) == os.Getegid() {
		return nil
	}
	return &syscall.Credential{Uid: a.uid, Gid: a.gid, Groups: a.groups}
}

// Own makes the account the owner of a file.
func (a *Account) Own(path string) error { return os.Lchown(path, int(a.uid), int(a.gid)) }

// lend lets the account open a pipe again by name, as in "echo >/dev/stderr".
// Systems on which a pipe has no owner refuse, and do not need it.
func (a *Account) lend(pipe *os.File) {
	if a.credential() != nil {
		_ = pipe.Chown(int(a.uid), int(a.gid))
	}
}

// LoginEnv returns the variables that the user has after logging in with a
// shell. If the profile keeps the shell from reporting them, it returns the few
// that every login has.
func (a *Account) LoginEnv(ctx context.Context, shell string) ([]string, error) {
	identity := []string{"HOME=" + a.Home, "USER=" + a.Name, "LOGNAME=" + a.Name}
	env := append([]string{"PATH=" + systemPath, "SHELL=" + shell, "MAIL=/var/mail/" + a.Name}, systemEnv()...)
	env = append(env, identity...)
	fence := rand.Text() // a profile may print too
	probe := Command{
		Args: []string{shell, "-l", "-c", "printf " + fence + "; /usr/bin/env -0; printf " + fence},
		Dir:  "/", Env: env, Account: a, Timeout: loginLimit,
	}
	result, err := Run(ctx, probe)
	if err != nil {
		return nil, fmt.Errorf("read the login environment of user '%s': %w", a.Name, err)
	}
	if parts := strings.Split(string(result.Stdout), fence); len(parts) == 3 {
		for entry := range strings.SplitSeq(parts[1], "\x00") {
			switch name, _, _ := strings.Cut(entry, "="); name {
			case "", "_", "PWD", "OLDPWD", "SHLVL", markerName: // these describe the probe
			default:
				env = append(env, entry)
			}
		}
	}
	return append(env, identity...), nil
}

// systemEnv returns the variables that PAM gives every login.
func systemEnv() []string {
	var env []string
	for _, path := range []string{"/etc/environment", "/etc/default/locale"} {
		text, _ := os.ReadFile(path) // both are optional
		for line := range strings.Lines(string(text)) {
			name, setting, ok := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
			if ok && name != "" && !strings.ContainsAny(name, "# \t") {
				env = append(env, name+"="+strings.Trim(setting, `"'`))
			}
		}
	}
	return env
}
