package git

import (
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

type cloneArgs struct {
	cwdArg
	URL  string `arg:"url=None" doc:"the address to clone"`
	Name string `arg:"name=None" doc:"a folder below cwd to clone into"`
	optsArgs
	userArgs
	identityArg
	httpsArgs
	fetchOutputArgs
}

func clone(r *repo, args cloneArgs) (value.Value, error) {
	address, err := r.useAddress("url", args.URL, args.httpsArgs)
	if err != nil {
		return nil, err
	}
	target := filepath.Join(r.dir, args.Name)
	if err := r.checkPath(target); err != nil {
		return nil, err
	}

	if _, err := args.run(r.outside(), "clone", "--", address, target); err != nil {
		return nil, err
	}
	return value.True, r.in(target).keepLogins()
}

type fetchArgs struct {
	cwdArg
	Remote   string   `arg:"remote=None" doc:"the remote; by default the current branch's"`
	Force    bool     `arg:"force=False" doc:"accept refs that were rewritten"`
	Refspecs []string `arg:"refspecs=None" doc:"what to fetch, as a list or with commas between the items"`
	optsArgs
	userArgs
	identityArg
	fetchOutputArgs
}

func fetchRefs(r *repo, args fetchArgs) (value.Value, error) {
	before, err := r.refs()
	if err != nil {
		return nil, err
	}

	names := append([]string{args.Remote}, strings.Split(strings.Join(args.Refspecs, ","), ",")...)
	if _, err := args.runOn(r, "fetch", flag("--force", args.Force), names...); err != nil {
		return nil, err
	}

	after, err := r.refs()
	return refChanges(before, after), err
}

// refChanges returns the new and the updated branches and tags.
func refChanges(before, after *value.Dict) *value.Dict {
	changes := value.NewDict()
	for ref, hash := range after.All() {
		kind, name := "branches", value.Text(ref)
		if tag, ok := strings.CutPrefix(name, "refs/tags/"); ok {
			kind, name = "tags", tag
		} else if branch, ok := strings.CutPrefix(name, "refs/remotes/"); ok {
			_, name, _ = strings.Cut(branch, "/")
		}

		old, had := before.Lookup(ref)
		switch {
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
	return changes
}

type pullArgs struct {
	cwdArg
	optsArgs
	userArgs
	identityArg
	fetchOutputArgs
}

func pull(r *repo, args pullArgs) (value.Value, error) {
	return printed(args.run(r, "pull"))
}

type pushArgs struct {
	cwdArg
	Remote string `arg:"remote=None" doc:"the remote; by default the current branch's"`
	Ref    string `arg:"ref=None" doc:"the ref or refspec to push"`
	optsArgs
	userArgs
	identityArg
	fetchOutputArgs
}

func push(r *repo, args pushArgs) (value.Value, error) {
	return printed(args.runOn(r, "push", nil, args.Remote, args.Ref))
}

type listRemoteArgs struct {
	cwdArg
	Remote string `arg:"remote=origin" doc:"the remote's name or address"`
	Ref    string `arg:"ref=None" doc:"list only the refs that fit this pattern"`
	optsArgs
	userArgs
	identityArg
	httpsArgs
	outputArgs
	saltenvArg
}

func listRemote(r *repo, args listRemoteArgs) (value.Value, error) {
	address, err := r.useAddress("remote", args.Remote, args.httpsArgs)
	if err != nil {
		return nil, err
	}

	output, err := args.run(r, "ls-remote", nonEmpty("--", address, args.Ref)...)
	return parseRefs(output), err
}

type remoteRefsArgs struct {
	URL   string `arg:"url" doc:"the repository's address"`
	Heads bool   `arg:"heads=False" doc:"list only branches, and tags if that is set too"`
	Tags  bool   `arg:"tags=False" doc:"list only tags, and branches if heads is set too"`
	userArgs
	identityArg
	httpsArgs
	outputArgs
	saltenvArg
	_      function.KeywordsOnly
	Filter string `arg:"filter=None" doc:"list only the refs that fit this pattern"`
}

func remoteRefs(r *repo, args remoteRefsArgs) (value.Value, error) {
	address, err := r.useAddress("url", args.URL, args.httpsArgs)
	if err != nil {
		return nil, err
	}

	flags := append(flag("--heads", args.Heads), flag("--tags", args.Tags)...)
	output, err := r.git(slices.Concat([]string{"ls-remote"}, flags, nonEmpty("--", address, args.Filter))...)
	return parseRefs(output), err
}

// remotes returns the fetch and push addresses of each remote.
func (r *repo) remotes(redact bool) (*value.Dict, error) {
	output, err := r.git("remote", "--verbose")
	if err != nil {
		return nil, err
	}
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
	return all, nil
}

func (r *repo) addressesOf(remote string, redact bool) (value.Value, error) {
	all, err := r.remotes(redact)
	if err != nil {
		return nil, err
	}
	if !all.Has(remote) {
		return nil, fmt.Errorf("%s has no remote %s", r.dir, remote)
	}
	return all.At(remote), nil
}

type remoteArg struct {
	Remote string `arg:"remote=origin" doc:"the remote's name"`
}

type redactArg struct {
	Redact bool `arg:"redact_auth=True" doc:"hide the logins in addresses"`
}

type listRemotesArgs struct {
	cwdArg
	userArgs
	redactArg
	outputArgs
}

func listRemotes(r *repo, args listRemotesArgs) (value.Value, error) {
	return r.remotes(args.Redact)
}

type getRemoteArgs struct {
	cwdArg
	remoteArg
	userArgs
	redactArg
	outputArgs
}

func getRemote(r *repo, args getRemoteArgs) (value.Value, error) {
	return r.addressesOf(args.Remote, args.Redact)
}

// remoteAddress returns a remote's address as it was set, or "" if there is no such remote.
func (r *repo) remoteAddress(remote string) (string, error) {
	address, _, err := r.ask("config", "--local", "--get", "remote."+remote+".url")
	return address, err
}

// setRemote adds a remote, or changes its address, and keeps the logins for it.
func (r *repo) setRemote(remote, address string) error {
	old, err := r.remoteAddress(remote)
	if err != nil {
		return err
	}

	if old != address {
		action := "set-url"
		if old == "" {
			action = "add"
		}
		if err := r.do("remote", action, "--", remote, address); err != nil {
			return err
		}
	}
	return r.keepLogins()
}

type setRemoteArgs struct {
	cwdArg
	URL string `arg:"url" doc:"the remote's address"`
	remoteArg
	userArgs
	httpsArgs
	PushURL  string `arg:"push_url=None" doc:"another address to push to"`
	PushUser string `arg:"push_https_user=None" doc:"the user name for push_url"`
	PushPass string `arg:"push_https_pass=None" doc:"the password for push_url"`
	outputArgs
}

func setRemote(r *repo, args setRemoteArgs) (value.Value, error) {
	if args.URL == "" {
		return nil, function.BadArgument("url is empty")
	}
	address, err := r.useNamedAddress(args.URL, args.HTTPSUser, args.HTTPSPass)
	if err != nil {
		return nil, err
	}
	pushAddress, err := r.useNamedAddress(args.PushURL, args.PushUser, args.PushPass)
	if err != nil {
		return nil, err
	}
	if err := checkNames(address); err != nil {
		return nil, err
	}

	if err := r.setRemote(args.Remote, address); err != nil {
		return nil, err
	}
	if pushAddress != "" {
		if err := r.do("remote", "set-url", "--push", "--", args.Remote, pushAddress); err != nil {
			return nil, err
		}
	}
	return r.addressesOf(args.Remote, true)
}
