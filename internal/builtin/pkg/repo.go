package pkg

import (
	"fmt"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/host/pkgrepo"
	"github.com/brinemesh/brine/internal/lang/value"
)

func repoFunctions() []function.Function {
	return []function.Function{
		{Name: "pkg.list_repos", Params: "*, " + pkgrepo.ListParams, ReadOnly: true, OldRun: stored(listRepos), Doc: "Return the configured repositories."},
		{Name: "pkg.get_repo", Params: "repo:str, *, " + pkgrepo.GetParams, ReadOnly: true, OldRun: stored(getRepo), Doc: "Return a repository's settings, which are empty if it does not exist."},
		{Name: "pkg.mod_repo", Params: "repo:str, *, saltenv:str=None, " + pkgrepo.ConfigureParams, OldRun: stored(modRepo), Doc: "Add or change a repository, and return its settings.\n\nIt takes the arguments of the state pkgrepo.managed."},
		{Name: "pkg.del_repo", Params: "repo:str, *, " + pkgrepo.RemoveParams, OldRun: stored(delRepo), Doc: "Remove a repository, and its file if nothing else is in it."},
	}
}

func stored(f func(*function.Call, pkgrepo.Store) (value.Value, error)) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		saltenv, _ := c.Optional("saltenv").(value.Str)
		store, err := pkgrepo.Open(c, pkgrepo.Options{Saltenv: string(saltenv)})
		if err != nil {
			return nil, err
		}
		return f(c, store)
	}
}

func listRepos(_ *function.Call, store pkgrepo.Store) (value.Value, error) { return store.List() }

func getRepo(c *function.Call, store pkgrepo.Store) (value.Value, error) {
	return store.Get(c.Str("repo"))
}

func modRepo(c *function.Call, store pkgrepo.Store) (value.Value, error) {
	name := c.Str("repo")
	edit, err := store.Configure(name)
	if err == nil && edit.Apply != nil {
		err = edit.Apply()
	}
	if err != nil {
		return nil, err
	}
	settings, err := store.Get(name)
	switch kind, _ := pkgmgr.KindOf(c); kind { // Open has found one
	case pkgmgr.Zypper:
		return settings, err
	case pkgmgr.DNF:
		settings.Delete(value.Str("file"))
		return value.NewDict().Set(edit.File, value.NewDict().Set(name, settings)), err
	}
	return value.NewDict().Set(name, settings), err
}

func delRepo(c *function.Call, store pkgrepo.Store) (value.Value, error) {
	name := c.Str("repo")
	edit, err := store.Remove(name)
	if err != nil {
		return nil, err
	} else if edit.Apply == nil {
		return nil, fmt.Errorf("the repository '%s' does not exist", name)
	}
	message := value.Str(fmt.Sprintf("Repo '%s' has been removed from %s.", name, edit.File))
	if kind, _ := pkgmgr.KindOf(c); kind == pkgmgr.Zypper { // Open has found one
		return value.NewDict().Set(name, value.True).Set("message", message), edit.Apply()
	}
	return message, edit.Apply()
}
