package git

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

func clone(c *function.Call, r *Repo) (value.Value, error) {
	address, err := r.Address(c, "url")
	target := filepath.Join(r.Dir, c.Str("name"))
	if err := cmp.Or(err, r.checkPath(target)); err != nil {
		return value.None, err
	}

	_, err = r.Outside().withOptions(c, []string{"clone"}, "--", address, target)
	if err != nil {
		return value.None, err
	}

	cloned := *r
	cloned.Dir = target
	return value.True, cloned.KeepLogins()
}

// Refs returns the hash of each local ref that starts with one of the prefixes, or of all.
func (r *Repo) Refs(prefixes ...string) (*value.Dict, error) {
	output, err := r.Git(append([]string{"for-each-ref", "--format=%(objectname) %(refname)"}, prefixes...)...)
	return ParseRefs(output), err
}

func fetchRefs(c *function.Call, r *Repo) (value.Value, error) {
	args, err := operands(c, "--force", "remote")
	refspecs := strings.FieldsFunc(strings.Join(c.Strings("refspecs"), ","), func(r rune) bool { return r == ',' })
	before, failure := r.Refs()
	if err = cmp.Or(err, failure, CheckNames(refspecs...)); err != nil {
		return value.None, err
	}
	if _, err := r.withOptions(c, []string{"fetch"}, append(args, refspecs...)...); err != nil {
		return value.None, err
	}
	after, err := r.Refs()
	changes := value.NewDict()
	for ref, hash := range after.All() {
		kind, name := "branches", value.Text(ref)
		if tag, ok := strings.CutPrefix(name, "refs/tags/"); ok {
			kind, name = "tags", tag
		} else if branch, ok := strings.CutPrefix(name, "refs/remotes/"); ok {
			_, name, _ = strings.Cut(branch, "/")
		}
		switch old, had := before.Lookup(ref); {
		case name == "HEAD" || old == hash:
		case !had:
			appendAt(changes, "new "+kind, name)
		case kind == "tags":
			appendAt(changes, "updated tags", name)
		default:
			moved := record.Of("old new", record.Text, value.Text(old)[:7], value.Text(hash)[:7])
			value.Merge(changes, value.NewDict().Set("updated branches", value.NewDict().Set(name, moved)), false)
		}
	}
	return changes, err
}

func listRemote(c *function.Call, r *Repo) (value.Value, error) {
	address, err := r.Address(c, "remote")
	if err != nil {
		return value.None, err
	}
	output, err := r.withOptions(c, []string{"ls-remote"}, withOptional([]string{"--", address}, c.Str("ref"))...)
	return ParseRefs(output), err
}

func remoteRefs(c *function.Call, r *Repo) (value.Value, error) {
	address, err := r.Address(c, "url")
	flags, failure := operands(c, "--heads", "--tags")
	if err = cmp.Or(err, failure); err != nil {
		return value.None, err
	}
	output, err := r.Git(withOptional(slices.Concat([]string{"ls-remote"}, flags, []string{"--", address}), c.Str("filter"))...)
	return ParseRefs(output), err
}

func remotes(r *Repo, redact bool) (*value.Dict, error) {
	output, err := r.Git("remote", "--verbose")
	if redact {
		output = secret.WithoutLogins(output)
	}
	all := value.NewDict()
	for _, line := range linefile.SplitLines(output) {
		name, rest, _ := strings.Cut(line, "\t")
		for _, direction := range []string{"fetch", "push"} {
			if address, _, ok := strings.Cut(rest, " ("+direction+")"); ok {
				value.Merge(all, value.NewDict().Set(name, value.NewDict().Set(direction, value.Str(address))), false)
			}
		}
	}
	return all, err
}

func listRemotes(c *function.Call, r *Repo) (value.Value, error) {
	return remotes(r, c.Bool("redact_auth"))
}

func getRemote(c *function.Call, r *Repo) (value.Value, error) {
	all, err := remotes(r, !c.Declares("redact_auth") || c.Bool("redact_auth"))
	if err == nil && !all.Has(c.Str("remote")) {
		err = fmt.Errorf("%s has no remote %s", r.Dir, c.Str("remote"))
	}
	return all.At(c.Str("remote")), err
}

// RemoteAddress returns a remote's address as it was set, or nothing if there is no such remote.
func (r *Repo) RemoteAddress(remote string) (string, error) {
	address, _, err := r.Ask("config", "--local", "--get", "remote."+remote+".url")
	return address, err
}

// SetRemote adds a remote, or changes its address, and keeps the logins for it.
func (r *Repo) SetRemote(remote, address string) error {
	old, err := r.RemoteAddress(remote)
	switch {
	case err != nil || old == address:
	case old == "":
		_, err = r.Git("remote", "add", "--", remote, address)
	default:
		_, err = r.Git("remote", "set-url", "--", remote, address)
	}
	if err != nil {
		return err
	}
	return r.KeepLogins()
}

func setRemote(c *function.Call, r *Repo) (value.Value, error) {
	if c.Str("url") == "" {
		return value.None, function.BadArgument("url is empty")
	}
	address, err := r.remoteAddress(c.Str("url"), c.Str("https_user"), c.Str("https_pass"))
	push, failure := r.remoteAddress(c.Str("push_url"), c.Str("push_https_user"), c.Str("push_https_pass"))
	if err = cmp.Or(err, failure, CheckNames(address)); err == nil {
		err = r.SetRemote(c.Str("remote"), address)
	}
	if err == nil && push != "" {
		_, err = r.Git("remote", "set-url", "--push", "--", c.Str("remote"), push)
	}
	if err != nil {
		return value.None, err
	}
	return getRemote(c, r)
}
