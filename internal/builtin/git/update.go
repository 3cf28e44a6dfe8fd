package git

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// update is how an existing clone differs from what is wanted.
type update struct {
	*follower
	head string
	// base is the commit from which to move: HEAD, or the tip of the branch to change to. It is empty if there is
	// none yet.
	base string
	// switching is set if another local branch is wanted, and moving if base is not the wanted commit.
	switching, moving bool
	// edited is set if there are local edits, and discarding if force_reset is to drop them.
	edited, discarding bool
	// lacksCommit is set if the wanted commit is yet to be fetched. Only otherwise is rewinding known.
	lacksCommit, rewinding bool

	freshTags, goneTags []string
	// oldAddress is empty if the clone lacks the remote.
	oldAddress string
	// misconfigured is set if the remote's address, its login or the branch's upstream is wrong.
	misconfigured bool
}

func (f *follower) planUpdate() (state.Plan, error) {
	upToDate := state.Unchanged(f.dir + " is up to date")
	head, err := f.commit("HEAD")
	switch {
	case err != nil:
		return state.Plan{}, err
	case f.wanted.hash == "" && head != "":
		return state.Plan{}, fmt.Errorf("the remote repository is empty, but %s is not", f.dir)
	case f.wanted.hash == "":
		return upToDate, nil
	}

	u := &update{follower: f, head: head, base: head}
	steps := []func() error{u.surveyBranch, u.surveyEdits, u.surveyHistory, u.surveyTags, u.surveySettings}
	for _, survey := range steps {
		if err := survey(); err != nil {
			return state.Plan{}, err
		}
	}

	if !u.isNeeded() {
		if u.edited {
			upToDate.Comment += ", and has local edits"
		}
		return upToDate, nil
	}
	return state.Change(f.dir+" would be updated to "+f.args.Rev, u.predicted(), func() (state.Report, error) {
		changes := value.NewDict()
		err := u.apply(changes)
		u.noteMove(head, changes)
		return state.Done(f.dir+" was updated to "+f.args.Rev, changes), err
	}), nil
}

func (u *update) surveyBranch() error {
	current, err := u.branch()
	if err != nil {
		return err
	}

	u.switching = u.args.Branch != "" && u.args.Branch != current
	if u.switching {
		u.base, err = u.commit("refs/heads/" + u.args.Branch)
		if err != nil {
			return err
		}
	}
	u.moving = !u.wanted.isAt(u.base) && (u.args.UpdateHead || u.switching)
	return nil
}

func (u *update) mayReset() bool { return value.Truth(u.args.ForceReset) }

// surveyEdits fails if local edits are in the way, and may not be dropped.
func (u *update) surveyEdits() (err error) {
	u.edited, err = u.isEdited()
	if err != nil || !u.edited {
		return err
	}

	switch {
	case u.switching && !u.args.ForceCheckout:
		return fmt.Errorf("%s has local edits. Set force_checkout to drop them and change branch", u.dir)
	case u.switching:
		return nil
	case u.moving && !u.mayReset():
		return fmt.Errorf("%s has local edits. Set force_reset to drop them and update it", u.dir)
	}
	u.discarding = u.moving || u.wanted.isAt(u.head) && value.Equal(u.args.ForceReset, value.True)
	return nil
}

func (u *update) surveyHistory() error {
	has, err := u.hasCommit(u.wanted.hash)
	if err != nil {
		return err
	}

	u.lacksCommit = !has
	if has {
		u.rewinding, err = u.mustRewind()
	}
	return err
}

// mustRewind reports whether the move is no fast-forward, which is an error unless force_reset allows it.
func (u *update) mustRewind() (bool, error) {
	if !u.moving || u.base == "" {
		return false, nil
	}

	_, forward, err := u.ask("merge-base", "--is-ancestor", u.base, u.wanted.hash)
	if err != nil || forward {
		return false, err
	}
	if !u.mayReset() {
		return true, fmt.Errorf(
			"moving %s from %.7s to %.7s is no fast-forward. Set force_reset to drop the commits between them",
			u.dir, u.base, u.wanted.hash)
	}
	return true, nil
}

func (u *update) surveyTags() error {
	local, err := u.refs("refs/tags/")
	if err != nil {
		return err
	}

	if u.args.fetchesAllTags() {
		u.freshTags = tagsOnlyIn(u.offered, local, u.args.RefspecTag)
	}
	if u.args.SyncTags {
		u.goneTags = tagsOnlyIn(local, u.offered, "*")
	}
	return nil
}

// tagsOnlyIn lists the tags among these refs that fit a pattern, and that the others lack.
func tagsOnlyIn(these, others *value.Dict, pattern string) []string {
	var tags []string
	for ref := range these.All() {
		tag, isTag := strings.CutPrefix(value.Text(ref), "refs/tags/")
		if isTag && !strings.HasSuffix(tag, "^{}") && !others.Has(value.Text(ref)) && glob.Match(pattern, tag) {
			tags = append(tags, tag)
		}
	}
	return tags
}

func (u *update) surveySettings() (err error) {
	u.oldAddress, err = u.remoteAddress(u.args.Remote)
	if err != nil {
		return err
	}
	hasLogins, err := u.hasLogins()
	if err != nil {
		return err
	}
	untracked, err := u.untrackedBranch()
	if err != nil {
		return err
	}

	u.misconfigured = u.oldAddress != u.address || !hasLogins || untracked != ""
	return nil
}

func (u *update) needsFetch() bool {
	return u.moving || u.switching || u.lacksCommit || u.freshTags != nil
}

func (u *update) isNeeded() bool {
	return u.needsFetch() || u.discarding || u.goneTags != nil || u.misconfigured
}

func (u *update) predicted() *value.Dict {
	changes := value.NewDict()
	if u.discarding || u.rewinding {
		changes.Set("forced update", value.True)
	}
	if (u.moving || u.switching) && !u.wanted.isAt(u.head) {
		changes.Set("revision", oldAndNew(u.head, u.wanted.hash))
	}
	return changes
}

// apply adds to changes as it goes, so they hold what was done before a failure.
func (u *update) apply(changes *value.Dict) error {
	if err := u.setRemote(u.args.Remote, u.address); err != nil {
		return err
	}
	if u.oldAddress == "" {
		changes.Set("new", value.Str(u.shownAddress+" => "+u.args.Remote))
	}

	if u.needsFetch() {
		if err := u.fetch(u.refspecs()); err != nil {
			return err
		}
	}
	if u.freshTags != nil {
		changes.Set("new_tags", value.StrList(u.freshTags))
	}
	if err := u.requireCommit(); err != nil {
		return err
	}

	if u.goneTags != nil {
		if err := u.do(append([]string{"tag", "--delete", "--"}, u.goneTags...)...); err != nil {
			return err
		}
		changes.Set("deleted_tags", value.StrList(u.goneTags))
	}

	if err := u.moveHead(changes); err != nil {
		return err
	}
	if err := u.track(); err != nil {
		return err
	}
	return u.args.updateSubmodules(u.repo)
}

// refspecs returns what to fetch. A shallow clone gets only the wanted branch or tag.
func (u *update) refspecs() []string {
	var refspecs []string
	branches, tags, shallow := u.args.RefspecBranch, u.args.RefspecTag, u.args.Depth.Set
	if shallow {
		branches = strings.TrimPrefix(u.wanted.ref, "refs/heads/")
	}
	if u.wanted.isBranch() || !shallow {
		refspecs = append(refspecs, "refs/heads/"+branches+":refs/remotes/"+u.args.Remote+"/"+branches)
	}

	if u.args.fetchesAllTags() {
		refspecs = append(refspecs, "+refs/tags/"+tags+":refs/tags/"+tags)
	} else if strings.HasPrefix(u.wanted.ref, "refs/tags/") {
		refspecs = append(refspecs, "+"+u.wanted.ref+":"+u.wanted.ref)
	}
	return refspecs
}

func (u *update) moveHead(changes *value.Dict) error {
	// This is asked again, since the wanted commit may have come only with the fetch.
	rewinding, err := u.mustRewind()
	if err != nil {
		return err
	}

	if u.switching {
		command := []string{"checkout", u.args.Branch}
		if u.base == "" {
			command = []string{"checkout", "-b", u.args.Branch, u.wanted.hash}
		}
		command = append(command, flag("--force", u.args.ForceCheckout)...)
		if err := u.do(append(command, "--")...); err != nil {
			return err
		}
	}

	switch {
	case rewinding || u.discarding:
		if err := u.do("reset", "--hard", u.wanted.hash); err != nil {
			return err
		}
		changes.Set("forced update", value.True)
	case u.moving:
		return u.do("merge", "--ff-only", u.wanted.hash)
	}
	return nil
}
