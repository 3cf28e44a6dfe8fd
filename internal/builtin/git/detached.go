package git

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

type detachedArgs struct {
	addressArg
	Rev string `arg:"rev" doc:"the commit, tag or branch"`
	targetArg
	remoteArg
	userArgs
	forceCloneArg
	ForceCheckout bool `arg:"force_checkout=False" doc:"drop local edits that stand in the way of the checkout"`
	FetchRemote   bool `arg:"fetch_remote=True" doc:"ask the remote what rev is, and not the clone"`
	HardReset     bool `arg:"hard_reset=False" doc:"drop local edits, even if the clone is at rev"`
	submodulesArg
	identityArg
	httpsArgs
	encodingArg
}

// detachedClone keeps a clone at one commit.
type detachedClone struct {
	*workTree
	args detachedArgs
}

func planDetached(_ *state.Call, r *repo, args detachedArgs) (state.Plan, error) {
	w, err := newWorkTree(r, args.Name, args.httpsArgs, args.Rev, args.Remote)
	if err != nil {
		return state.Plan{}, err
	}
	d := detachedClone{w, args}
	wanted, err := d.resolve()
	if err != nil {
		return state.Plan{}, err
	}

	if !d.exists(false) {
		return d.planClone(args.force(), []string{"--origin", args.Remote}, func(changes *value.Dict) error {
			return d.move("", wanted.hash, changes)
		})
	}

	head, err := d.commit("HEAD")
	if err != nil {
		return state.Plan{}, err
	}
	settled := wanted.isAt(head)
	if settled && args.HardReset {
		edited, err := d.isEdited()
		if err != nil {
			return state.Plan{}, err
		}
		settled = !edited
	}
	if settled {
		return state.Unchanged(d.dir + " is at " + args.Rev), nil
	}

	predicted := value.NewDict().Set("HEAD", oldAndNew(head, wanted.hash))
	return state.Change("It would check out "+args.Rev, predicted, func() (state.Report, error) {
		changes := value.NewDict()
		err := d.move(head, wanted.hash, changes)
		return state.Done("It checked out "+args.Rev, changes), err
	}), nil
}

// resolve asks the remote only if the clone cannot tell what rev is.
func (d detachedClone) resolve() (revision, error) {
	rev, exists := d.args.Rev, d.exists(false)
	if exists && isHash(rev) {
		hash, err := d.commit(rev)
		if err != nil || strings.HasPrefix(hash, strings.ToLower(rev)) {
			return revision{hash: hash}, err
		}
	}

	if exists && !d.args.FetchRemote {
		hash, err := d.commit("refs/remotes/"+d.args.Remote+"/"+rev, "refs/tags/"+rev)
		if err == nil && hash == "" {
			err = fmt.Errorf("%s has no revision %q, and fetch_remote is off", d.dir, rev)
		}
		return revision{hash: hash}, err
	}

	refs, err := d.remoteRefs()
	if err != nil {
		return revision{}, err
	}
	return resolve(refs, rev)
}

func (d detachedClone) move(old, hash string, changes *value.Dict) error {
	if err := d.obtain(hash); err != nil {
		return err
	}

	dropEdits := flag("--force", d.args.ForceCheckout || d.args.HardReset)
	if err := d.do(append([]string{"checkout", "--detach", hash}, dropEdits...)...); err != nil {
		return err
	}
	head, err := d.commit("HEAD")
	if err != nil {
		return err
	}
	changes.Set("HEAD", oldAndNew(old, head))

	return d.args.updateSubmodules(d.repo)
}

// obtain fetches, unless the clone has the commit.
func (d detachedClone) obtain(hash string) error {
	has, err := d.hasCommit(hash)
	if has || err != nil {
		return err
	}

	remote := d.args.Remote
	if err := d.setRemote(remote, d.address); err != nil {
		return err
	}
	err = d.do("fetch", "--force", remote, "refs/heads/*:refs/remotes/"+remote+"/*", "refs/tags/*:refs/tags/*")
	if err != nil {
		return err
	}

	has, err = d.hasCommit(hash)
	if has || err != nil {
		return err
	}
	return errNoRevision(d.args.Rev)
}
