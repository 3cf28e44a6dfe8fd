// Package git runs git on repositories.
package git

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/module"
	"github.com/brinemesh/brine/internal/sls/state"
)

// Module declares the git module.
var Module = module.Module{Name: "git", Functions: functions, States: states, StatesUse: "git"}

var optionalCwd = function.Default("cwd", value.None)

var functions = []function.Function{
	{Name: "git.add", Run: inRepo(add), Doc: "Add a file to the index."},
	{Name: "git.branch", Run: inRepo(changeBranch), Doc: "Make, move or delete a branch, as opts says."},
	{Name: "git.checkout", Run: inRepo(checkout), Doc: "Check out a revision."},
	{Name: "git.clone", Run: inRepo(clone), Doc: "Clone a repository into cwd, or into the folder name below it."},
	{Name: "git.commit", Run: inRepo(commit), Doc: "Commit the index, or one file."},
	{
		Name: "git.config_get", Run: inRepo(configGet, optionalCwd), ReadOnly: true,
		Doc: "Return the last value of a setting, all its values, or None.",
	},
	{
		Name: "git.config_get_regexp", Run: inRepo(configMatching, optionalCwd), ReadOnly: true,
		Doc: "Return the values of the settings whose keys match a regular expression.",
	},
	{
		Name: "git.config_set", Run: inRepo(configSet, optionalCwd),
		Doc: "Give a setting a value, or several, and list what it then has.",
	},
	{
		Name: "git.config_unset", Run: inRepo(configUnset, optionalCwd),
		Doc: "Remove a setting's value, or all of them.",
	},
	{
		Name: "git.current_branch", Run: inRepo(currentBranch), ReadOnly: true,
		Doc: "Return the branch that is checked out, or HEAD if none is.",
	},
	{
		Name: "git.describe", Run: inRepo(describe), ReadOnly: true,
		Doc: "Name a revision by its nearest annotated tag.",
	},
	{
		Name: "git.diff", Run: inRepo(diff),
		Doc: "Return the differences between revisions, the index and the work tree.",
	},
	{Name: "git.discard_local_changes", Run: inRepo(discard), Doc: "Undo the edits that are not in the index."},
	{
		Name: "git.fetch", Run: inRepo(fetchRefs),
		Doc: "Fetch from a remote, and return the new and updated branches and tags.",
	},
	{Name: "git.init", Run: inRepo(initRepo), Doc: "Make an empty repository."},
	{
		Name: "git.is_worktree", Run: inRepo(isWorktree, function.Without("ignore_retcode")), ReadOnly: true,
		Doc: "Report whether a folder is in a further work tree of a repository.",
	},
	{
		Name: "git.list_branches", Run: inRepo(listBranches), ReadOnly: true,
		Doc: "List the local branches, or the remote ones.",
	},
	{Name: "git.list_tags", Run: inRepo(listTags), ReadOnly: true, Doc: "List the tags."},
	{Name: "git.ls_remote", Run: inRepo(listRemote, optionalCwd), Doc: "Return the hash of each ref of a remote."},
	{Name: "git.merge", Run: inRepo(merge), Doc: "Merge a revision into the current branch."},
	{Name: "git.pull", Run: inRepo(pull), Doc: "Fetch and merge."},
	{Name: "git.push", Run: inRepo(push), Doc: "Push to a remote."},
	{Name: "git.rebase", Run: inRepo(rebase), Doc: "Rebase the current branch on a revision."},
	{
		Name: "git.remote_get", Run: inRepo(getRemote), ReadOnly: true,
		Doc: "Return the fetch and push addresses of a remote.",
	},
	{
		Name: "git.remote_refs", Run: inRepo(remoteRefs), ReadOnly: true,
		Doc: "Return the hash of each ref of the repository at an address.",
	},
	{Name: "git.remote_set", Run: inRepo(setRemote), Doc: "Add a remote, or change its addresses."},
	{Name: "git.remotes", Run: inRepo(listRemotes), ReadOnly: true, Doc: "Return the addresses of each remote."},
	{Name: "git.reset", Run: inRepo(reset), Doc: "Run git reset with opts."},
	{Name: "git.rev_parse", Run: inRepo(revParse), ReadOnly: true, Doc: "Run git rev-parse."},
	{Name: "git.revision", Run: inRepo(hashOf), ReadOnly: true, Doc: "Return the hash of a revision."},
	{Name: "git.rm", Run: inRepo(remove), Doc: "Remove a file from the index and the work tree."},
	{Name: "git.stash", Run: inRepo(stash), Doc: "Run an action of git stash."},
	{
		Name: "git.status", Run: inRepo(status), ReadOnly: true,
		Doc: "List the modified, new, deleted and untracked files.",
	},
	{Name: "git.submodule", Run: inRepo(submodule), Doc: "Run a command of git submodule."},
	{Name: "git.symbolic_ref", Run: inRepo(symbolicRef), Doc: "Read or set a symbolic ref."},
	{Name: "git.tag", Run: inRepo(tag), Doc: "Tag a revision. opts=-d deletes a tag."},
	{
		Name: "git.version", Run: function.With(version), ReadOnly: true,
		Doc: "Return git's version, as text or as a list.",
	},
}

var states = []state.Function{
	{
		Name: "git.latest", Plan: onRepo(planLatest),
		Doc: "Keep a clone in target at the remote's branch, tag or commit rev.\n\n" +
			"It only fast-forwards, and keeps local edits, unless force_reset is set.",
	},
	{
		Name: "git.detached", Plan: onRepo(planDetached),
		Doc: "Keep a clone in target at a commit, tag or branch, with a detached HEAD.",
	},
	{
		Name: "git.cloned", Plan: onRepo(planCloned),
		Doc: "Keep a clone in target, on a branch if one is named, without updating it.",
	},
	{Name: "git.present", Plan: onRepo(planPresent), Doc: "Keep a repository, bare unless told otherwise, at a path."},
	{
		Name: "git.config_set", Plan: onRepo(planConfigSet),
		Doc: "Keep a setting of a repository, or with global of a user, at a value or a list of them.",
	},
	{
		Name: "git.config_unset", Plan: onRepo(planConfigUnset),
		Doc: "Keep the settings whose keys match a regular expression unset.",
	},
}
