//go:build unix

package process

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/brinemesh/brine/internal/host/passwd"
)

// loginTimeout is how long a user's profile may take.
const loginTimeout = 30 * time.Second

// Account is an identity to run commands under.
type Account struct {
	Name, Home string
	uid, gid   uint32
	groups     []uint32
}

// NewAccount returns an identity that has only its primary group, without looking it up.
func NewAccount(name, home string, uid, gid int) *Account {
	return &Account{Name: name, Home: home, uid: uint32(uid), gid: uint32(gid)}
}

// LookupAccount returns a user's identity, with all the user's groups. An empty
// userName means the current user, and an empty groupName the user's own group.
func LookupAccount(ctx context.Context, userName, groupName string) (*Account, error) {
	user, err := findUser(ctx, userName)
	if err != nil {
		return nil, err
	}
	account := NewAccount(user.Name, user.Home, user.UID, user.GID)

	if groupName != "" {
		group, err := findByNameOrID(ctx, "group", groupName, passwd.GroupNamed, passwd.GroupWithID)
		if err != nil {
			return nil, err
		}
		account.gid = uint32(group.GID)
	}

	gids, err := user.GroupIDs(ctx)
	if err != nil {
		return nil, err
	}
	for _, gid := range gids {
		account.groups = append(account.groups, uint32(gid))
	}

	if os.Geteuid() != 0 && account.credential() != nil {
		return nil, errors.New("only root can run a command as another user or group")
	}
	return account, nil
}

func findUser(ctx context.Context, name string) (*passwd.User, error) {
	if name == "" {
		return passwd.Current(ctx)
	}
	return findByNameOrID(ctx, "user", name, passwd.UserNamed, passwd.UserWithID)
}

// findByNameOrID takes a number for an id only if no account has it as its name, as chown does.
func findByNameOrID[T any](
	ctx context.Context, kind, name string,
	named func(context.Context, string) (*T, error), withID func(context.Context, int) (*T, error),
) (*T, error) {
	found, err := named(ctx, name)
	id, notNumber := strconv.Atoi(name)
	if found == nil && err == nil && notNumber == nil {
		found, err = withID(ctx, id)
	}

	if found == nil && err == nil {
		return nil, fmt.Errorf("%s '%s' %w", kind, name, ErrNoAccount)
	}
	return found, err
}

// credential is nil where no change of identity is needed.
func (a *Account) credential() *syscall.Credential {
	if a == nil || int(a.uid) == os.Geteuid() && int(a.gid) == os.Getegid() {
		return nil
	}
	return &syscall.Credential{Uid: a.uid, Gid: a.gid, Groups: a.groups}
}

// IsRoot reports whether the account has uid 0.
func (a *Account) IsRoot() bool { return a.uid == 0 }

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
	identity := a.Identity()
	env := append([]string{"PATH=" + systemPath, "SHELL=" + shell, "MAIL=/var/mail/" + a.Name}, systemEnv()...)
	env = append(env, identity...)
	fence := rand.Text() // a profile may print too
	probe := Command{
		Args: []string{shell, "-l", "-c", "printf " + fence + "; /usr/bin/env -0; printf " + fence},
		Dir:  "/", Env: env, Account: a, Timeout: loginTimeout,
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
