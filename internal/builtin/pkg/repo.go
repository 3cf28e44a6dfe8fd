package pkg

import (
	"errors"
	"fmt"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/host/pkgrepo"
	"github.com/brinemesh/brine/internal/lang/value"
)

var repoFunctions = []function.Function{
	{Name: "pkg.list_repos", Run: function.With(listRepos), ReadOnly: true, Doc: "Return the configured repositories."},
	{
		Name: "pkg.get_repo", Run: function.With(getRepo), ReadOnly: true,
		Doc: "Return a repository's settings, which are empty if it does not exist.",
	},
	{
		Name: "pkg.mod_repo", Run: function.With(modRepo),
		Doc: "Add or change a repository, and return its settings.\n\n" +
			"It takes the arguments of the state pkgrepo.managed.",
	},
	{
		Name: "pkg.del_repo", Run: function.With(delRepo),
		Doc: "Remove a repository, and its file if nothing else is in it.",
	},
}

type listReposArgs struct {
	repoFileArgs
	_ function.IgnoredKeywords
}

func listRepos(c *function.Call, a listReposArgs) (value.Value, error) {
	repo, err := openRepository(c, a.request())
	if err != nil {
		return nil, err
	}
	return repo.store.List()
}

type repoNameArg struct {
	Repo string `arg:"repo" doc:"a line of a sources file on apt, an id on dnf and zypper, an address on apk"`
}

type getRepoArgs struct {
	repoNameArg
	repoIdentityArgs
	_ function.IgnoredKeywords
}

func getRepo(c *function.Call, a getRepoArgs) (value.Value, error) {
	repo, err := openRepository(c, a.request(c, a.Repo))
	if err != nil {
		return nil, err
	}
	return repo.get()
}

type modRepoArgs struct {
	repoNameArg
	RepoSettingArgs
	Saltenv string `arg:"saltenv=None" doc:"the environment of a salt:// key"`
}

func modRepo(c *function.Call, a modRepoArgs) (value.Value, error) {
	repo, err := a.Open(c, a.Repo, a.Saltenv)
	if err != nil {
		return nil, err
	}

	edit, err := repo.Configure()
	if err != nil {
		return nil, err
	}
	if edit.Apply != nil {
		if err := edit.Apply(); err != nil {
			return nil, err
		}
	}

	settings, err := repo.get()
	if err != nil {
		return nil, err
	}

	// Each of Salt's modules returns a shape of its own.
	switch repo.kind {
	case pkgmgr.Zypper:
		return settings, nil
	case pkgmgr.DNF:
		settings.Delete(value.Str("file"))
		return value.NewDict().Set(edit.File, value.NewDict().Set(a.Repo, settings)), nil
	}
	return value.NewDict().Set(a.Repo, settings), nil
}

type delRepoArgs struct {
	repoNameArg
	RepoEditArgs
	_ function.IgnoredKeywords
}

func delRepo(c *function.Call, a delRepoArgs) (value.Value, error) {
	repo, err := a.Open(c, a.Repo)
	if err != nil {
		return nil, err
	}

	edit, err := repo.Remove()
	if err != nil {
		return nil, err
	}
	if edit.Apply == nil {
		return nil, fmt.Errorf("the repository '%s' does not exist", a.Repo)
	}
	if err := edit.Apply(); err != nil {
		return nil, err
	}

	message := value.Str(fmt.Sprintf("Repo '%s' has been removed from %s.", a.Repo, edit.File))
	if repo.kind == pkgmgr.Zypper {
		return value.NewDict().Set(a.Repo, value.True).Set("message", message), nil
	}
	return message, nil
}

// Repository is the one that a call names. Its errors speak of the call's arguments.
type Repository struct {
	store pkgrepo.Store
	kind  pkgmgr.Kind
}

func openRepository(c *function.Call, request pkgrepo.Request) (Repository, error) {
	m, err := newManager(c, pkgmgr.Options{})
	if err != nil {
		return Repository{}, err
	}
	return Repository{store: pkgrepo.Open(c.Ctx, m, c.LockDir(), request), kind: m.Kind}, nil
}

// Configure returns the edit that makes the repository as the arguments say.
func (r Repository) Configure() (pkgrepo.Edit, error) {
	edit, err := r.store.Configure()
	return edit, asArgumentError(err)
}

// Remove returns the edit that removes the repository.
func (r Repository) Remove() (pkgrepo.Edit, error) {
	edit, err := r.store.Remove()
	return edit, asArgumentError(err)
}

func (r Repository) get() (*value.Dict, error) {
	settings, err := r.store.Get()
	return settings, asArgumentError(err)
}

func asArgumentError(err error) error {
	invalid, ok := errors.AsType[*pkgrepo.InvalidError](err)
	if !ok {
		return err
	}

	switch invalid {
	case pkgrepo.ErrKeyID:
		return function.BadArgument("'keyid' must have 8 or more hexadecimal digits; " +
			"quote one that looks like a number")
	case pkgrepo.ErrNoSignedBy:
		return function.BadArgument("with 'aptkey' off, the repository needs the option signed-by")
	case pkgrepo.ErrTitle:
		return function.BadArgument("'humanname' must be one line")
	}
	return function.BadArgument("%s", invalid.Reason)
}
