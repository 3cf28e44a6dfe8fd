package git

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

type latestArgs struct {
	addressArg
	targetArg
	Rev    string `arg:"rev=HEAD" doc:"the remote's branch, tag or commit"`
	Branch string `arg:"branch=None" doc:"the local branch to keep at rev; by default the current one"`
	userArgs
	UpdateHead    bool `arg:"update_head=True" doc:"move the local branch, and do not only fetch"`
	ForceCheckout bool `arg:"force_checkout=False" doc:"drop local edits in order to change to branch"`
	forceCloneArg
	ForceFetch bool        `arg:"force_fetch=False" doc:"accept remote branches that were rewritten"`
	ForceReset value.Value `arg:"force_reset=False" doc:"True to drop local edits and commits, or remote-changes to do so only when rev has moved"`
	submodulesArg
	Bare   bool `arg:"bare=False" doc:"clone without a work tree"`
	Mirror bool `arg:"mirror=False" doc:"keep a bare copy of all the remote's refs"`
	remoteArg
	FetchTags bool              `arg:"fetch_tags=True" doc:"fetch the remote's tags"`
	SyncTags  bool              `arg:"sync_tags=True" doc:"delete the tags that the remote lacks"`
	Depth     function.Opt[int] `arg:"depth=None" doc:"how many commits a new clone gets; rev must then be a branch or a tag"`
	identityArg
	httpsArgs
	RefspecBranch string `arg:"refspec_branch=*" doc:"a pattern for the branches to fetch"`
	RefspecTag    string `arg:"refspec_tag=*" doc:"a pattern for the tags to fetch"`
	encodingArg
}

func (a latestArgs) isBare() bool { return a.Bare || a.Mirror }

// fetchesAllTags is false for a shallow clone, which is left without the history of new tags.
func (a latestArgs) fetchesAllTags() bool { return a.FetchTags && !a.Depth.Set }

func (a latestArgs) check() error {
	resets := []value.Value{value.True, value.False, value.None, value.Str("remote-changes")}
	switch {
	case a.Rev == "" || a.Remote == "":
		return function.BadArgument("rev and remote must not be empty")
	case a.isBare() && a.Rev != "HEAD":
		return function.BadArgument("rev does not go with bare or mirror")
	case !value.Contains(resets, a.ForceReset):
		return function.BadArgument("force_reset must be True, False or remote-changes")
	}
	return nil
}

// follower keeps a clone at a revision of its remote.
type follower struct {
	*workTree
	args latestArgs
	// offered holds the remote's refs.
	offered *value.Dict
	wanted  revision
}

func planLatest(_ *state.Call, r *repo, args latestArgs) (state.Plan, error) {
	if err := args.check(); err != nil {
		return state.Plan{}, err
	}
	w, err := newWorkTree(r, args.Name, args.httpsArgs, args.Rev, args.Branch, args.Remote)
	if err != nil {
		return state.Plan{}, err
	}

	f := &follower{workTree: w, args: args}
	f.offered, err = f.remoteRefs()
	if err != nil {
		return state.Plan{}, err
	}
	if !args.isBare() {
		f.wanted, err = resolve(f.offered, args.Rev)
		if err != nil {
			return state.Plan{}, err
		}
	}

	switch {
	case args.Depth.Set && f.wanted.ref == "":
		return state.Plan{}, errors.New("with depth, rev must be a branch or a tag")
	case !f.exists(args.isBare()):
		return f.planClone(args.force(), f.cloneOptions(), f.finishClone)
	case args.isBare():
		return f.planBare()
	}
	return f.planUpdate()
}

func (f *follower) cloneOptions() []string {
	options := append(flag("--mirror", f.args.Mirror), flag("--bare", f.args.Bare && !f.args.Mirror)...)
	if f.args.Remote != "origin" {
		options = append(options, "--origin", f.args.Remote)
	}

	if f.args.Depth.Set {
		options = append(options, "--depth", strconv.Itoa(f.args.Depth.Value))
		if f.wanted.ref != "HEAD" {
			options = append(options, "--branch", f.args.Rev)
		}
	}
	return options
}

func (f *follower) finishClone(changes *value.Dict) error {
	defer f.noteMove("", changes)
	if f.wanted.hash == "" {
		return nil
	}
	if err := f.requireCommit(); err != nil {
		return err
	}

	command := []string{"reset", "--hard", f.wanted.hash}
	if f.args.Branch != "" {
		command = []string{"checkout", "-B", f.args.Branch, f.wanted.hash}
	}
	if err := f.do(command...); err != nil {
		return err
	}

	if err := f.track(); err != nil {
		return err
	}
	return f.args.updateSubmodules(f.repo)
}

func (f *follower) requireCommit() error {
	has, err := f.hasCommit(f.wanted.hash)
	if has || err != nil {
		return err
	}
	return fmt.Errorf("no branch or tag that was fetched holds the revision %s", f.args.Rev)
}

// noteMove is for after a failure too, since HEAD may have moved before it.
func (f *follower) noteMove(old string, changes *value.Dict) {
	now, _ := f.commit("HEAD") // an error gives "", and there is nothing to tell
	if now != old && now != "" {
		changes.Set("revision", oldAndNew(old, now))
	}
}

// untrackedBranch returns the current branch if it has the wrong upstream, and otherwise "".
// A branch should follow the wanted branch, or none if a tag or a commit is wanted.
func (f *follower) untrackedBranch() (string, error) {
	branch, err := f.branch()
	if err != nil || branch == "" || f.wanted.ref == "HEAD" {
		return "", err
	}

	remote, _, err := f.ask("config", "--get", "branch."+branch+".remote")
	if err != nil {
		return "", err
	}
	ref, _, err := f.ask("config", "--get", "branch."+branch+".merge")
	if err != nil {
		return "", err
	}

	isRight := ref == ""
	if f.wanted.isBranch() {
		isRight = remote == f.args.Remote && ref == f.wanted.ref
	}
	if isRight {
		return "", nil
	}
	return branch, nil
}

// track gives the current branch the right upstream.
func (f *follower) track() error {
	branch, err := f.untrackedBranch()
	if err != nil || branch == "" {
		return err
	}

	key := "branch." + branch
	if !f.wanted.isBranch() {
		return f.do("config", "--unset-all", key+".merge")
	}
	if err := f.do("config", key+".remote", f.args.Remote); err != nil {
		return err
	}
	return f.do("config", key+".merge", f.wanted.ref)
}

func (f *follower) fetch(refspecs []string) error {
	err := f.do(slices.Concat([]string{"fetch", f.args.Remote}, flag("--force", f.args.ForceFetch), refspecs)...)
	if exit, ok := errors.AsType[*systool.ExitError](err); ok && strings.Contains(exit.Message, "non-fast-forward") {
		return fmt.Errorf("a remote branch was rewritten. Set force_fetch to accept that: %w", err)
	}
	return err
}

func (f *follower) planBare() (state.Plan, error) {
	local, err := f.refs()
	if err != nil {
		return state.Plan{}, err
	}
	head, err := f.commit("HEAD")
	if err != nil {
		return state.Plan{}, err
	}
	if !f.isBehind(local) {
		return state.Unchanged(f.dir + " is up to date"), nil
	}

	refspecs := []string{"refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"}
	if f.args.Mirror {
		refspecs = []string{"+refs/*:refs/*"}
	}
	return state.Change(f.dir+" would be fetched", nil, func() (state.Report, error) {
		if err := f.setRemote(f.args.Remote, f.address); err != nil {
			return state.Report{}, err
		}

		changes := value.NewDict()
		err := f.fetch(refspecs)
		f.noteMove(head, changes)
		return state.Done(f.dir+" was fetched", changes), err
	}), nil
}

// isBehind reports whether a bare clone lacks a ref that it should copy, or has it at another commit.
func (f *follower) isBehind(local *value.Dict) bool {
	for key, hash := range f.offered.All() {
		ref := value.Text(key)
		isCopied := f.args.Mirror && ref != "HEAD" ||
			strings.HasPrefix(ref, "refs/heads/") || strings.HasPrefix(ref, "refs/tags/")
		if isCopied && !strings.HasSuffix(ref, "^{}") && local.At(ref) != hash {
			return true
		}
	}
	return false
}
