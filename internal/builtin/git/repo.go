package git

import (
	"bytes"
	"cmp"
	"context"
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
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Parameters that many functions and states share.
const (
	UserParams  = "user:str=None, !password=None"
	HTTPSParams = "https_user:str=None, https_pass:str=None"
)

// Repo runs git in one folder, as the user and with the keys that a call names.
type Repo struct {
	// Dir is empty for commands that need no repository.
	Dir string

	ctx      context.Context
	account  *process.Account
	env      []string
	keyFiles []string
	logins   []login
	// merged makes what git says on standard error part of its output.
	merged bool
}

// Open reads the arguments user and, if it is declared, identity. The caller closes the Repo.
func Open(c *function.Call, dir, saltenv string) (r *Repo, err error) {
	// Without optional locks, a mere look does not rewrite the index.
	r = &Repo{Dir: fileops.ExpandUser(c.Ctx, dir), ctx: c.Ctx, env: []string{"GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0"}}
	if dir != "" && !filepath.IsAbs(r.Dir) {
		return nil, function.BadArgument("the repository's path must be absolute")
	}
	if user := cmp.Or(c.Str("user"), systool.User(c.Ctx)); user != "" {
		if r.account, err = process.LookupAccount(c.Ctx, user, ""); err != nil {
			return nil, err
		}
		r.env = append(r.env, "HOME="+r.account.Home, "USER="+r.account.Name, "LOGNAME="+r.account.Name, "XDG_CONFIG_HOME=")
	} else if os.Getenv("HOME") == "" { // as under many service managers
		r.env = append(r.env, "HOME="+fileops.ExpandUser(c.Ctx, "~"))
	}
	if err := r.checkPath(r.Dir); err != nil {
		return nil, err
	}
	if !c.Declares("identity") || len(c.List("identity")) == 0 {
		return r, nil
	}
	ssh := "GIT_SSH_COMMAND=ssh -o BatchMode=yes -o IdentitiesOnly=yes -o StrictHostKeyChecking=accept-new"
	for _, identity := range c.Strings("identity") {
		path, err := r.keyFile(c, identity, saltenv)
		if err != nil {
			r.Close()
			return nil, fmt.Errorf("identity %s: %w", fetch.Redact(identity), err)
		}
		ssh += " -i '" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	r.env = append(r.env, ssh)
	return r, nil
}

// checkPath keeps git, where it runs as root, from following a user's link to another's files.
func (r *Repo) checkPath(path string) error {
	if path == "" || r.account != nil && !r.account.IsRoot() {
		return nil
	}
	_, err := fileops.Resolve(path)
	return err
}

// keyFile gives a key from the file server a private copy, which is all that ssh accepts.
func (r *Repo) keyFile(c *function.Call, identity, saltenv string) (string, error) {
	if !strings.HasPrefix(identity, "salt://") {
		path, err := fetch.LocalPath(fileops.ExpandUser(c.Ctx, identity))
		if err == nil {
			_, err = os.Stat(path)
		}
		return path, err
	}
	file, err := fetch.Get(c, fetch.Request{URL: identity, Saltenv: saltenv})
	if err != nil {
		return "", err
	}
	key, err := file.Bytes()
	if err != nil {
		return "", err
	}
	path, err := fileops.Spool("", "", bytes.NewReader(key))
	if r.keyFiles = append(r.keyFiles, path); err == nil && r.account != nil {
		err = r.account.Own(path)
	}
	return path, err
}

// Close removes the copies of keys.
func (r *Repo) Close() {
	for _, path := range r.keyFiles {
		_ = os.Remove(path)
	}
}

// Outside returns a Repo like r that runs in no repository.
func (r *Repo) Outside() *Repo {
	outside := *r
	outside.Dir = ""
	return &outside
}

// Merged returns a Repo like r whose output has git's remarks too, such as "Switched to a new branch".
func (r *Repo) Merged() *Repo {
	merged := *r
	merged.merged = true
	return &merged
}

// Git returns what a command prints. A failure is a *systool.ExitError without credentials.
func (r *Repo) Git(args ...string) (string, error) {
	if r.Dir != "" && !fileops.IsDir(r.Dir) {
		return "", fmt.Errorf("%s is not a folder", r.Dir)
	}
	args, logins, err := r.withHelpers(args)
	if err != nil {
		return "", err
	}

	output, err := systool.Output(r.ctx, process.Command{
		Args: append([]string{"git"}, args...), Dir: cmp.Or(r.Dir, "/"),
		Account: r.account, Env: slices.Concat(r.env, logins), MergeStderr: r.merged,
	})
	if exit, ok := errors.AsType[*systool.ExitError](err); ok {
		exit.Message = secret.WithoutLogins(exit.Message)
	}
	return strings.TrimRight(output, "\r\n"), err
}

// Ask is Git for a command whose status 1 means "no" or "nothing".
func (r *Repo) Ask(args ...string) (answer string, found bool, err error) {
	if answer, err = r.Git(args...); systool.Exited(err, 1) {
		return "", false, nil
	}
	return answer, err == nil, err
}

// CheckNames refuses names that git would take for options.
func CheckNames(names ...string) error {
	if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "-") }) {
		return function.BadArgument("an address, or the name of a revision, branch or remote, cannot start with a dash")
	}
	return nil
}

// ParseRefs reads lines of a hash and a name into hashes by name.
func ParseRefs(output string) *value.Dict {
	refs := value.NewDict()
	for line := range strings.Lines(output) {
		if fields := strings.Fields(line); len(fields) == 2 {
			refs.Set(fields[1], value.Str(fields[0]))
		}
	}
	return refs
}
