package git

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

const onRemoteChanges = value.Str("remote-changes")

// follower keeps a clone at a revision of its remote.
type follower struct {
	*checkoutState
	remote string
	refs   *value.Dict // the remote's
	wanted revision
}

func latest(c *state.Call, r *Repo) (state.Plan, error) {
	rev, bare := c.Str("rev"), c.Bool("bare") || c.Bool("mirror")
	switch reset := c.Value("force_reset"); {
	case rev == "" || c.Str("remote") == "":
		return state.Plan{}, function.BadArgument("rev and remote must not be empty")
	case bare && rev != "HEAD":
		return state.Plan{}, function.BadArgument("rev does not go with bare or mirror")
	case !value.Contains([]value.Value{value.True, value.False, value.None, onRemoteChanges}, reset):
		return state.Plan{}, function.BadArgument("force_reset must be True, False or remote-changes")
	}
	f := &follower{checkoutState: newCheckout(c, r, rev, c.Str("branch"), c.Str("remote")), remote: c.Str("remote")}
	if f.refs = f.remoteRefs(); !bare {
		f.wanted = f.resolve(f.refs, rev)
	}
	if c.Has("depth") && f.wanted.ref == "" {
		f.fail("with depth, rev must be a branch or a tag")
	}
	switch {
	case f.err != nil:
		return state.Plan{}, f.err
	case !isRepo(r, bare):
		return f.planClone("force_clone", f.cloneOptions(), f.finishClone)
	case bare:
		return f.planBare()
	}
	return f.planUpdate()
}

func (f *follower) cloneOptions() (options []string) {
	switch {
	case f.c.Bool("mirror"):
		options = []string{"--mirror"}
	case f.c.Bool("bare"):
		options = []string{"--bare"}
	}
	if f.remote != "origin" {
		options = append(options, "--origin", f.remote)
	}
	if f.c.Has("depth") {
		if options = append(options, "--depth", strconv.Itoa(f.c.Int("depth"))); f.wanted.ref != "HEAD" {
			options = append(options, "--branch", f.c.Str("rev"))
		}
	}
	return options
}

func (f *follower) finishClone(changes *value.Dict) {
	if f.wanted.hash != "" {
		f.requireCommit()
		if branch := f.c.Str("branch"); branch != "" {
			f.git("checkout", "-B", branch, f.wanted.hash)
		} else {
			f.git("reset", "--hard", f.wanted.hash)
		}
		f.track()
		f.updateSubmodules()
	}
	f.noteMove("", changes)
}

func (f *follower) requireCommit() {
	if f.commit(f.wanted.hash) == "" {
		f.fail("no branch or tag that was fetched holds the revision %s", f.c.Str("rev"))
	}
}

// noteMove looks even after a failure, since HEAD may have moved before it.
func (f *follower) noteMove(old string, changes *value.Dict) {
	if now := (&checkoutState{repo: f.repo}).commit("HEAD"); now != old && now != "" {
		changes.Set("revision", oldAndNew(textOrNone(old), value.Str(now)))
	}
}

// tracking reports whether the current branch follows the wanted branch, or none if a tag or a commit is wanted.
func (f *follower) tracking() bool {
	branch := f.branch()
	if branch == "" || f.wanted.ref == "HEAD" {
		return true
	}
	remote, _ := f.ask("config", "--get", "branch."+branch+".remote")
	ref, _ := f.ask("config", "--get", "branch."+branch+".merge")
	if strings.HasPrefix(f.wanted.ref, "refs/heads/") {
		return remote == f.remote && ref == f.wanted.ref
	}
	return ref == ""
}

func (f *follower) track() {
	switch key := "branch." + f.branch(); {
	case f.tracking():
	case strings.HasPrefix(f.wanted.ref, "refs/heads/"):
		f.git("config", key+".remote", f.remote)
		f.git("config", key+".merge", f.wanted.ref)
	default:
		f.git("config", "--unset-all", key+".merge")
	}
}

func (f *follower) localRefs(prefixes ...string) (refs *value.Dict) {
	f.do(func() (err error) { refs, err = f.repo.Refs(prefixes...); return err })
	return refs
}

// tagChanges lists the tags to fetch and to delete. A shallow clone is left without the history of new ones.
func (f *follower) tagChanges() (fresh, gone []string) {
	local := f.localRefs("refs/tags/")
	only := func(these, others *value.Dict, pattern string) (tags []string) {
		for ref := range these.All() {
			tag, isTag := strings.CutPrefix(value.Text(ref), "refs/tags/")
			if isTag && !strings.HasSuffix(tag, "^{}") && !others.Has(value.Text(ref)) && glob.Match(pattern, tag) {
				tags = append(tags, tag)
			}
		}
		return tags
	}
	if f.c.Bool("fetch_tags") && !f.c.Has("depth") {
		fresh = only(f.refs, local, f.c.Str("refspec_tag"))
	}
	if f.c.Bool("sync_tags") {
		gone = only(local, f.refs, "*")
	}
	return fresh, gone
}

func (f *follower) fetch(refspecs ...string) {
	args := []string{"fetch", f.remote}
	if f.c.Bool("force_fetch") {
		args = append(args, "--force")
	}
	f.git(append(args, refspecs...)...)
	if exit, ok := errors.AsType[*systool.ExitError](f.err); ok && strings.Contains(exit.Message, "non-fast-forward") {
		f.err = fmt.Errorf("a remote branch was rewritten. Set force_fetch to accept that: %w", f.err)
	}
}

func (f *follower) refspecs() (refspecs []string) {
	branches, tags := f.c.Str("refspec_branch"), f.c.Str("refspec_tag")
	branch, isBranch := strings.CutPrefix(f.wanted.ref, "refs/heads/")
	if isBranch && f.c.Has("depth") {
		branches = branch
	}
	if isBranch || !f.c.Has("depth") {
		refspecs = []string{"refs/heads/" + branches + ":refs/remotes/" + f.remote + "/" + branches}
	}
	if f.c.Bool("fetch_tags") && !f.c.Has("depth") {
		refspecs = append(refspecs, "+refs/tags/"+tags+":refs/tags/"+tags)
	} else if strings.HasPrefix(f.wanted.ref, "refs/tags/") {
		refspecs = append(refspecs, "+"+f.wanted.ref+":"+f.wanted.ref)
	}
	return refspecs
}

func (f *follower) planBare() (state.Plan, error) {
	refspecs, local, behind := []string{"refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"}, f.localRefs(), false
	for key, hash := range f.refs.All() {
		ref := value.Text(key)
		copied := f.c.Bool("mirror") && ref != "HEAD" || strings.HasPrefix(ref, "refs/heads/") || strings.HasPrefix(ref, "refs/tags/")
		behind = behind || copied && !strings.HasSuffix(ref, "^{}") && local.At(ref) != hash
	}
	if f.c.Bool("mirror") {
		refspecs = []string{"+refs/*:refs/*"}
	}
	head := f.commit("HEAD")
	if !behind || f.err != nil {
		return state.Unchanged(f.repo.Dir + " is up to date"), f.err
	}
	return state.Change(f.repo.Dir+" would be fetched", nil, func() (state.Report, error) {
		f.do(func() error { return f.repo.SetRemote(f.remote, f.address) })
		f.fetch(refspecs...)
		changes := value.NewDict()
		f.noteMove(head, changes)
		return state.Done(f.repo.Dir+" was fetched", changes), f.err
	}), nil
}
