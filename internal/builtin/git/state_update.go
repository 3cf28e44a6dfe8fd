package git

import (
	"github.com/brinemesh/brine/internal/builtin/internal/rehearse"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// update is how an existing clone differs from what is wanted.
type update struct {
	*follower
	head string
	// base is the commit from which to move: HEAD, or the tip of the branch to change to. It is empty if there is none yet.
	base string
	// switching is set if another local branch is wanted, and moving if base is not the wanted commit.
	switching, moving bool
	// discarding is set if force_reset is to drop local edits.
	discarding          bool
	freshTags, goneTags []string
}

func (f *follower) planUpdate() (state.Plan, error) {
	dir, rev := f.repo.Dir, f.c.Str("rev")
	upToDate := state.Unchanged(dir + " is up to date")
	u := &update{follower: f, head: f.commit("HEAD")}
	if f.wanted.hash == "" {
		if u.head != "" {
			f.fail("the remote repository is empty, but %s is not", dir)
		}
		return upToDate, f.err
	}
	u.base = u.head
	if branch := f.c.Str("branch"); branch != "" && branch != f.branch() {
		u.switching, u.base = true, f.commit("refs/heads/"+branch)
	}
	u.moving = !f.wanted.isAt(u.base) && (f.c.Bool("update_head") || u.switching)
	if f.edited() {
		upToDate.Comment += ", and has local edits"
		u.decideOnEdits()
	}
	lacksCommit := f.commit(f.wanted.hash) == ""
	forced := u.discarding || !lacksCommit && u.mustReset()
	u.freshTags, u.goneTags = f.tagChanges()
	var address string
	f.do(func() (err error) { address, err = f.repo.RemoteAddress(f.remote); return err })
	var hasLogins bool
	f.do(func() (err error) { hasLogins, err = f.repo.HasLogins(); return err })
	busy := !hasLogins || u.moving || u.switching || u.discarding || lacksCommit || len(u.freshTags)+len(u.goneTags) > 0 || address != f.address || !f.tracking()
	if !busy || f.err != nil {
		return upToDate, f.err
	}
	predicted := rehearse.If(forced, "forced update", value.True)
	if (u.moving || u.switching) && !f.wanted.isAt(u.head) {
		predicted.Set("revision", oldAndNew(textOrNone(u.head), value.Str(f.wanted.hash)))
	}
	return state.Change(dir+" would be updated to "+rev, predicted, func() (state.Report, error) {
		changes := value.NewDict()
		f.do(func() error { return f.repo.SetRemote(f.remote, f.address) })
		if address == "" && f.err == nil {
			changes.Set("new", value.Str(secret.WithoutLogins(f.c.Str("name"))+" => "+f.remote))
		}
		u.fetchAndSyncTags(changes)
		u.moveHead(changes)
		f.noteMove(u.head, changes)
		return state.Done(dir+" was updated to "+rev, changes), f.err
	}), nil
}

func (u *update) mayReset() bool { return value.Truth(u.c.Value("force_reset")) }

func (u *update) decideOnEdits() {
	switch {
	case u.switching && !u.c.Bool("force_checkout"):
		u.fail("%s has local edits. Set force_checkout to drop them and change branch", u.repo.Dir)
	case u.switching:
	case u.moving && !u.mayReset():
		u.fail("%s has local edits. Set force_reset to drop them and update it", u.repo.Dir)
	default:
		u.discarding = u.moving || u.wanted.isAt(u.head) && value.Equal(u.c.Value("force_reset"), value.True)
	}
}

// mustReset reports whether the move is no fast-forward, which is a failure unless force_reset allows it.
func (u *update) mustReset() bool {
	if !u.moving || u.base == "" {
		return false
	}
	_, forward := u.ask("merge-base", "--is-ancestor", u.base, u.wanted.hash)
	if !forward && !u.mayReset() {
		u.fail("moving %s from %.7s to %.7s is no fast-forward. Set force_reset to drop the commits between them", u.repo.Dir, u.base, u.wanted.hash)
	}
	return !forward
}

func (u *update) fetchAndSyncTags(changes *value.Dict) {
	if u.moving || u.switching || u.freshTags != nil || u.commit(u.wanted.hash) == "" {
		u.fetch(u.refspecs()...)
		changes.Update(rehearse.If(u.err == nil && u.freshTags != nil, "new_tags", value.StrList(u.freshTags)))
	}
	if u.requireCommit(); u.goneTags != nil {
		u.git(append([]string{"tag", "--delete", "--"}, u.goneTags...)...)
		changes.Update(rehearse.If(u.err == nil, "deleted_tags", value.StrList(u.goneTags)))
	}
}

func (u *update) moveHead(changes *value.Dict) {
	rewinding := u.mustReset()
	if u.switching {
		args := []string{"checkout", u.c.Str("branch")}
		if u.base == "" {
			args = []string{"checkout", "-b", u.c.Str("branch"), u.wanted.hash}
		}
		if u.c.Bool("force_checkout") {
			args = append(args, "--force")
		}
		u.git(append(args, "--")...)
	}
	if rewinding || u.discarding {
		u.git("reset", "--hard", u.wanted.hash)
		changes.Update(rehearse.If(u.err == nil, "forced update", value.True))
	} else if u.moving {
		u.git("merge", "--ff-only", u.wanted.hash)
	}
	u.track()
	u.updateSubmodules()
}
