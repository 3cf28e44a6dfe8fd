package git

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/rehearse"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// checkout is a clone and its source. After a failure its commands do nothing,
// so that a sequence of them needs one check of err.
type checkoutState struct {
	c       *state.Call
	repo    *Repo
	address string
	err     error
}

func newCheckout(c *state.Call, r *Repo, names ...string) *checkoutState {
	address, err := r.Address(&c.Call, "name")
	return &checkoutState{c, r, address, cmp.Or(err, CheckNames(names...))}
}

func (k *checkoutState) fail(format string, args ...any) {
	k.err = cmp.Or(k.err, fmt.Errorf(format, args...))
}

func (k *checkoutState) do(step func() error) {
	if k.err == nil {
		k.err = step()
	}
}

func (k *checkoutState) git(args ...string) (output string) {
	k.do(func() (err error) { output, err = k.repo.Git(args...); return err })
	return output
}

func (k *checkoutState) ask(args ...string) (answer string, found bool) {
	k.do(func() (err error) { answer, found, err = k.repo.Ask(args...); return err })
	return answer, found
}

// commit returns the hash of a revision, or nothing if the clone lacks it.
func (k *checkoutState) commit(rev string) string {
	hash, _ := k.ask("rev-parse", "--quiet", "--verify", rev+"^{commit}")
	return hash
}

// branch is empty when HEAD is detached.
func (k *checkoutState) branch() string {
	ref, _ := k.ask("symbolic-ref", "--quiet", "HEAD")
	return strings.TrimPrefix(ref, "refs/heads/")
}

func (k *checkoutState) edited() bool {
	return k.git("status", "--porcelain", "--untracked-files=no", "--ignore-submodules") != ""
}

func (k *checkoutState) remoteRefs() *value.Dict {
	var output string
	k.do(func() (err error) { output, err = k.repo.Outside().Git("ls-remote", "--", k.address); return err })
	return ParseRefs(output)
}

func (k *checkoutState) updateSubmodules() {
	if k.c.Bool("submodules") {
		k.git("submodule", "update", "--init", "--recursive")
	}
}

// revision is what a rev names in the remote repository.
type revision struct {
	// hash may be abbreviated if the rev was one. It is empty for the HEAD of an empty repository.
	hash string
	// ref is empty for a hash.
	ref string
}

func (r revision) isAt(hash string) bool { return hash != "" && strings.HasPrefix(hash, r.hash) }

func isHash(rev string) bool {
	return len(rev) >= 4 && len(rev) <= 64 && strings.Trim(rev, "0123456789abcdefABCDEF") == ""
}

func (k *checkoutState) resolve(refs *value.Dict, rev string) revision {
	candidates := []string{"refs/heads/" + rev, "refs/tags/" + rev + "^{}", "refs/tags/" + rev}
	if rev == "HEAD" {
		candidates = []string{rev}
	}
	for _, ref := range candidates {
		if hash, ok := refs.Get(ref); ok {
			return revision{value.Text(hash), strings.TrimSuffix(ref, "^{}")}
		}
	}
	if isHash(rev) {
		return revision{hash: strings.ToLower(rev)}
	}
	if rev != "HEAD" || refs.Len() > 0 {
		k.fail("the remote repository has no revision %q", rev)
	}
	return revision{}
}

func textOrNone(text string) value.Value {
	if text == "" {
		return value.None
	}
	return value.Str(text)
}

// planClone plans a clone with options, and then finish. The argument force lets it empty the target.
func (k *checkoutState) planClone(force string, options []string, finish func(changes *value.Dict)) (state.Plan, error) {
	occupied, err := inTheWay(k.c, k.repo.Dir, force)
	if err = cmp.Or(k.err, err); err != nil {
		return state.Plan{}, err
	}
	route := secret.WithoutLogins(k.c.Str("name")) + " => " + k.repo.Dir
	forced := rehearse.If(occupied, "forced clone", value.True)
	return state.Change("It would clone "+route, forced.Copy().Set("new", value.Str(route)), func() (_ state.Report, err error) {
		if occupied {
			err = fileops.Empty(k.repo.Dir, false)
		}
		if err == nil {
			_, err = k.repo.Outside().Git(slices.Concat([]string{"clone"}, options, []string{"--", k.address, k.repo.Dir})...)
		}
		if err != nil {
			return state.Report{Changes: forced}, err
		}
		changes := forced.Set("new", value.Str(route))
		k.do(k.repo.KeepLogins)
		finish(changes)
		return state.Done("It cloned "+route, changes), k.err
	}), nil
}

func cloned(c *state.Call, r *Repo) (state.Plan, error) {
	wanted := c.Str("branch")
	k := newCheckout(c, r, wanted)
	if !isRepo(r, false) {
		var options []string
		if wanted != "" {
			options = []string{"--branch", wanted}
		}
		return k.planClone("", options, func(*value.Dict) {})
	}
	current := cmp.Or(k.branch(), "HEAD")
	if k.err != nil || wanted == "" || wanted == current || current == "HEAD" && k.commit("refs/tags/"+wanted) == k.commit("HEAD") {
		return state.Unchanged(r.Dir + " is cloned"), k.err
	}
	changes := value.NewDict().Set("branch", oldAndNew(value.Str(current), value.Str(wanted)))
	return state.Change("It would check out "+wanted, changes, func() (state.Report, error) {
		if k.commit("refs/heads/"+wanted) == "" {
			k.git("fetch")
		}
		k.git("checkout", wanted, "--")
		changes, err := rehearse.Unless(k.err, changes)
		return state.Done("It checked out "+wanted, changes), err
	}), nil
}

func detached(c *state.Call, r *Repo) (state.Plan, error) {
	rev, remote, exists := c.Str("rev"), c.Str("remote"), isRepo(r, false)
	k := newCheckout(c, r, rev, remote)
	var wanted revision
	switch {
	case exists && isHash(rev) && strings.HasPrefix(k.commit(rev), strings.ToLower(rev)):
		wanted.hash = k.commit(rev)
	case exists && !c.Bool("fetch_remote"):
		if wanted.hash = cmp.Or(k.commit("refs/remotes/"+remote+"/"+rev), k.commit("refs/tags/"+rev)); wanted.hash == "" {
			k.fail("%s has no revision %q, and fetch_remote is off", r.Dir, rev)
		}
	default:
		wanted = k.resolve(k.remoteRefs(), rev)
	}
	move := func(old string, changes *value.Dict) {
		if k.commit(wanted.hash) == "" {
			k.do(func() error { return r.SetRemote(remote, k.address) })
			k.git("fetch", "--force", remote, "refs/heads/*:refs/remotes/"+remote+"/*", "refs/tags/*:refs/tags/*")
		}
		if k.commit(wanted.hash) == "" {
			k.fail("the remote repository has no revision %q", rev)
		}
		args := []string{"checkout", "--detach", wanted.hash}
		if c.Bool("force_checkout") || c.Bool("hard_reset") {
			args = append(args, "--force")
		}
		if k.git(args...); k.err == nil {
			changes.Set("HEAD", oldAndNew(textOrNone(old), value.Str(k.commit("HEAD"))))
		}
		k.updateSubmodules()
	}
	if !exists {
		return k.planClone("force_clone", []string{"--origin", remote}, func(changes *value.Dict) { move("", changes) })
	}
	head := k.commit("HEAD")
	if settled := wanted.isAt(head) && (!c.Bool("hard_reset") || !k.edited()); settled || k.err != nil {
		return state.Unchanged(r.Dir + " is at " + rev), k.err
	}
	return state.Change("It would check out "+rev, value.NewDict().Set("HEAD", oldAndNew(textOrNone(head), value.Str(wanted.hash))), func() (state.Report, error) {
		changes := value.NewDict()
		move(head, changes)
		return state.Done("It checked out "+rev, changes), k.err
	}), nil
}
