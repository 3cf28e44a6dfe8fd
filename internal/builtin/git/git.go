// Package git runs git on repositories.
package git

import "github.com/brinemesh/brine/internal/function"

// Runs of parameters, in Salt's order.
const (
	options = "opts='', git_opts='', "
	as      = UserParams + ", "
	keys    = "identity:list=None, "
	retcode = "~ignore_retcode:bool=False(a failure of git is an error either way), "
	ending  = retcode + "!output_encoding=None"
	fetches = retcode + "saltenv:str=None, !output_encoding=None"
	scoped  = "cwd:str=None, " + as + ending + ", *, global:bool=False"
)

var functions = []function.Function{
	{Name: "git.add", Params: "cwd:str, filename:str, " + options + as + ending, OldRun: command("add --verbose", "--", "filename"), Doc: "Add a file to the index."},
	{Name: "git.branch", Params: "cwd:str, name:str=None, " + options + as + ending, OldRun: confirmed(command("branch", "name")), Doc: "Make, move or delete a branch, as opts says."},
	{Name: "git.checkout", Params: "cwd:str, rev:str=None, force:bool=False, " + options + as + ending, OldRun: inRepo(checkout), Doc: "Check out a revision."},
	{Name: "git.clone", Params: "cwd:str, url:str=None, name:str=None, " + options + as + keys + HTTPSParams + ", " + fetches, OldRun: inRepo(clone), Doc: "Clone a repository into cwd, or into the folder name below it."},
	{Name: "git.commit", Params: "cwd:str, message:str, " + options + as + "filename:str=None, " + ending, OldRun: command("commit", "--message=", "--", "filename"), Doc: "Commit the index, or one file."},
	{Name: "git.config_get", Params: "key:str, " + scoped + ", all:bool=False", ReadOnly: true, OldRun: onConfig(configGet), Doc: "Return the last value of a setting, all its values, or None."},
	{Name: "git.config_get_regexp", Params: "key:str, value_regex:str=None, " + scoped, ReadOnly: true, OldRun: onConfig(configMatching), Doc: "Return the values of the settings whose keys match a regular expression."},
	{Name: "git.config_set", Params: "key:str, value:str=None, multivar=None, " + scoped + ", add:bool=False", OldRun: onConfig(configSet), Doc: "Give a setting a value, or several, and list what it then has."},
	{Name: "git.config_unset", Params: "key:str, value_regex:str=None, " + scoped + ", all:bool=False", OldRun: onConfig(configUnset), Doc: "Remove a setting's value, or all of them."},
	{Name: "git.current_branch", Params: "cwd:str, " + as + ending, ReadOnly: true, OldRun: command("rev-parse --abbrev-ref HEAD"), Doc: "Return the branch that is checked out, or HEAD if none is."},
	{Name: "git.describe", Params: "cwd:str, rev:str='HEAD', " + as + ending, ReadOnly: true, OldRun: command("describe --always", "rev"), Doc: "Name a revision by its nearest annotated tag."},
	{Name: "git.diff", Params: "cwd:str, item1:str=None, item2:str=None, " + options + as + "!no_index=False, cached:bool=False, paths:list=None, !output_encoding=None",
		OldRun: talkative("diff", "--cached", "item1", "item2", "--", "paths..."), Doc: "Return the differences between revisions, the index and the work tree."},
	{Name: "git.discard_local_changes", Params: "cwd:str, path:str='.', " + as + ending, OldRun: talkative("checkout", "--", "path"), Doc: "Undo the edits that are not in the index."},
	{Name: "git.fetch", Params: "cwd:str, remote:str=None, force:bool=False, refspecs:list=None, " + options + as + keys + fetches, OldRun: inRepo(fetchRefs), Doc: "Fetch from a remote, and return the new and updated branches and tags."},
	{Name: "git.init", Params: "cwd:str, bare:bool=False, " + InitParams + ", " + options + as + ending, OldRun: inRepo(initRepo), Doc: "Make an empty repository."},
	{Name: "git.is_worktree", Params: "cwd:str, " + as + "!output_encoding=None", ReadOnly: true, OldRun: inRepo(isWorktree), Doc: "Report whether a folder is in a further work tree of a repository."},
	{Name: "git.list_branches", Params: "cwd:str, remote:bool=False, " + as + ending, ReadOnly: true, OldRun: inRepo(listBranches), Doc: "List the local branches, or the remote ones."},
	{Name: "git.list_tags", Params: "cwd:str, " + as + ending, ReadOnly: true, OldRun: inRepo(listTags), Doc: "List the tags."},
	{Name: "git.ls_remote", Params: "cwd:str=None, remote:str='origin', ref:str=None, " + options + as + keys + HTTPSParams + ", " + ending + ", saltenv:str=None", OldRun: inRepo(listRemote), Doc: "Return the hash of each ref of a remote."},
	{Name: "git.merge", Params: "cwd:str, rev:str=None, " + options + as + keys + ending, OldRun: command("merge", "rev"), Doc: "Merge a revision into the current branch."},
	{Name: "git.pull", Params: "cwd:str, " + options + as + keys + fetches, OldRun: command("pull"), Doc: "Fetch and merge."},
	{Name: "git.push", Params: "cwd:str, remote:str=None, ref:str=None, " + options + as + keys + fetches, OldRun: command("push", "remote", "ref"), Doc: "Push to a remote."},
	{Name: "git.rebase", Params: "cwd:str, rev:str='master', " + options + as + ending, OldRun: inRepo(rebase), Doc: "Rebase the current branch on a revision."},
	{Name: "git.remote_get", Params: "cwd:str, remote:str='origin', " + as + "redact_auth:bool=True, " + ending, ReadOnly: true, OldRun: inRepo(getRemote), Doc: "Return the fetch and push addresses of a remote."},
	{Name: "git.remote_refs", Params: "url:str, heads:bool=False, tags:bool=False, " + as + keys + HTTPSParams + ", " + ending + ", saltenv:str=None, *, filter:str=None", ReadOnly: true, OldRun: inRepo(remoteRefs),
		Doc: "Return the hash of each ref of the repository at an address."},
	{Name: "git.remote_set", Params: "cwd:str, url:str, remote:str='origin', " + as + HTTPSParams + ", push_url:str=None, push_https_user:str=None, push_https_pass:str=None, " + ending, OldRun: inRepo(setRemote), Doc: "Add a remote, or change its addresses."},
	{Name: "git.remotes", Params: "cwd:str, " + as + "redact_auth:bool=True, " + ending, ReadOnly: true, OldRun: inRepo(listRemotes), Doc: "Return the addresses of each remote."},
	{Name: "git.reset", Params: "cwd:str, " + options + as + keys + ending, OldRun: command("reset"), Doc: "Run git reset with opts."},
	{Name: "git.rev_parse", Params: "cwd:str, rev:str=None, " + options + as + ending, ReadOnly: true, OldRun: command("rev-parse", "rev"), Doc: "Run git rev-parse."},
	{Name: "git.revision", Params: "cwd:str, rev:str='HEAD', short:bool=False, " + as + ending, ReadOnly: true, OldRun: command("rev-parse", "--short", "rev"), Doc: "Return the hash of a revision."},
	{Name: "git.rm", Params: "cwd:str, filename:str, " + options + as + ending, OldRun: command("rm", "--", "filename"), Doc: "Remove a file from the index and the work tree."},
	{Name: "git.stash", Params: "cwd:str, action:str='save', " + options + as + ending, OldRun: command("stash $action"), Doc: "Run an action of git stash."},
	{Name: "git.status", Params: "cwd:str, " + as + ending, ReadOnly: true, OldRun: inRepo(status), Doc: "List the modified, new, deleted and untracked files."},
	{Name: "git.submodule", Params: "cwd:str, command:str, " + options + as + keys + fetches, OldRun: command("submodule $command"), Doc: "Run a command of git submodule."},
	{Name: "git.symbolic_ref", Params: "cwd:str, ref:str, value:str=None, " + options + as + ending, OldRun: command("symbolic-ref", "ref", "value"), Doc: "Read or set a symbolic ref."},
	{Name: "git.tag", Params: "cwd:str, name:str, ref:str='HEAD', message:str=None, " + options + as + ending, OldRun: inRepo(tag), Doc: "Tag a revision, with a message as an annotated tag. opts=-d deletes a tag."},
	{Name: "git.version", Params: "versioninfo:bool=False", ReadOnly: true, OldRun: version, Doc: "Return git's version, as text or as a list."},
}
