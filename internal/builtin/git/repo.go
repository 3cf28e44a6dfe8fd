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

	"al.essio.dev/pkg/shellescape"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/host/systool"
)

// repo runs git in one folder, as the user and with the keys that a call names.
type repo struct {
	// dir is empty for commands that need no repository.
	dir string

	ctx      context.Context
	account  *process.Account
	env      []string
	keyFiles []string
	logins   []login
	// mergeStderr makes what git says on standard error part of its output.
	mergeStderr bool
}

// access says as whom git runs, and which SSH keys it offers.
type access struct {
	user       string
	identities []string
	// saltenv is where a salt:// identity is found.
	saltenv string
}

// openRepo returns a repo, which the caller closes. Its folder need not exist.
func openRepo(c *function.Call, dir string, how access) (*repo, error) {
	// Without optional locks, a mere look does not rewrite the index.
	env := []string{"GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0"}
	r := &repo{dir: fileops.ExpandUser(c.Ctx, dir), ctx: c.Ctx, env: env}
	if dir != "" && !filepath.IsAbs(r.dir) {
		return nil, function.BadArgument("the repository's path must be absolute")
	}

	if err := r.useAccount(cmp.Or(how.user, systool.User(c.Ctx))); err != nil {
		return nil, err
	}
	if err := r.checkPath(r.dir); err != nil {
		return nil, err
	}
	if err := r.useKeys(c, how); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// useAccount takes "" for the user of this process.
func (r *repo) useAccount(user string) error {
	if user == "" {
		if os.Getenv("HOME") == "" { // as under many service managers
			r.env = append(r.env, "HOME="+fileops.ExpandUser(r.ctx, "~"))
		}
		return nil
	}

	account, err := process.LookupAccount(r.ctx, user, "")
	if err != nil {
		return err
	}
	r.account = account
	r.env = append(r.env, "XDG_CONFIG_HOME=")
	return nil
}

// checkPath keeps git, where it runs as root, from following a user's link to another's files.
func (r *repo) checkPath(path string) error {
	if path == "" || r.account != nil && !r.account.IsRoot() {
		return nil
	}
	_, err := fileops.Resolve(path)
	return err
}

func (r *repo) useKeys(c *function.Call, how access) error {
	if len(how.identities) == 0 {
		return nil
	}

	ssh := strings.Fields("ssh -o BatchMode=yes -o IdentitiesOnly=yes -o StrictHostKeyChecking=accept-new")
	for _, identity := range how.identities {
		path, err := r.keyFile(c, identity, how.saltenv)
		if err != nil {
			return fmt.Errorf("identity %s: %w", fetch.Redact(identity), err)
		}
		ssh = append(ssh, "-i", path)
	}
	r.env = append(r.env, "GIT_SSH_COMMAND="+shellescape.QuoteCommand(ssh))
	return nil
}

// keyFile gives a key from the file server a private copy, which is all that ssh accepts.
func (r *repo) keyFile(c *function.Call, identity, saltenv string) (string, error) {
	if !strings.HasPrefix(identity, "salt://") {
		path, err := fetch.LocalPath(fileops.ExpandUser(c.Ctx, identity))
		if err != nil {
			return "", err
		}
		_, err = os.Stat(path)
		return path, err
	}

	source, err := fetch.Get(c, fetch.Request{URL: identity, Saltenv: saltenv})
	if err != nil {
		return "", err
	}
	key, err := source.Bytes()
	if err != nil {
		return "", err
	}

	path, err := fileops.Spool("", "", bytes.NewReader(key))
	r.keyFiles = append(r.keyFiles, path)
	if err != nil || r.account == nil {
		return path, err
	}
	return path, r.account.Own(path)
}

// close removes the copies of keys.
func (r *repo) close() {
	for _, path := range r.keyFiles {
		_ = os.Remove(path)
	}
}

// in returns a repo like r that runs in another folder, or for "" in no repository.
func (r *repo) in(dir string) *repo {
	other := *r
	other.dir = dir
	return &other
}

func (r *repo) outside() *repo { return r.in("") }

// withRemarks returns a repo like r whose output has git's remarks too, such as "Switched to a new branch".
func (r *repo) withRemarks() *repo {
	other := *r
	other.mergeStderr = true
	return &other
}

// git returns what a command prints. A failure is a *systool.ExitError without credentials.
func (r *repo) git(args ...string) (string, error) {
	if r.dir != "" && !fileops.IsDir(r.dir) {
		return "", fmt.Errorf("%s is not a folder", r.dir)
	}
	args, logins, err := r.withHelpers(args)
	if err != nil {
		return "", err
	}

	output, err := systool.Command{
		Args: append([]string{"git"}, args...), Dir: cmp.Or(r.dir, "/"),
		Account: r.account, Env: slices.Concat(r.env, logins), MergeStderr: r.mergeStderr,
	}.Output(r.ctx)
	if exit, ok := errors.AsType[*systool.ExitError](err); ok {
		exit.Message = secret.WithoutLogins(exit.Message)
	}
	return strings.TrimRight(output, "\r\n"), err
}

// do is git for a command whose output is of no use.
func (r *repo) do(args ...string) error {
	_, err := r.git(args...)
	return err
}

// ask is git for a command whose status 1 means "no" or "nothing".
func (r *repo) ask(args ...string) (answer string, found bool, err error) {
	answer, err = r.git(args...)
	if systool.Exited(err, 1) {
		return "", false, nil
	}
	return answer, err == nil, err
}
