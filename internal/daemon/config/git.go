package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/brinemesh/brine/internal/lang/suggest"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Git holds the remotes of gitfs and of the git external pillar.
type Git struct {
	// Gitfs is empty unless fileserver_backend names that backend.
	Gitfs []GitRemote
	// GitPillars has the remotes of each git entry of ext_pillar.
	GitPillars [][]GitRemote
}

// GitRemote is one repository. A key that it does not set comes from the setting
// with "gitfs_" or "git_pillar_" before that key.
type GitRemote struct {
	// URL may hold a password. Label does not, and names the remote to people.
	URL, Label string
	// Branch is the word before the URL of a pillar's remote.
	Branch string
	// Envs holds what gitfs_saltenv and the remote's saltenv say of environments.
	Envs map[string]GitEnv

	Name           string        `key:"name" scope:"remote"`
	AllSaltenvs    string        `key:"all_saltenvs" scope:"remote"`
	Base           string        `key:"base" default:"master"`
	Fallback       string        `key:"fallback"`
	Root           string        `key:"root"`
	Mountpoint     string        `key:"mountpoint"`
	UpdateInterval time.Duration `key:"update_interval" default:"60" min:"1"`
	SSLVerify      bool          `key:"ssl_verify" default:"true"`
	User           string        `key:"user"`
	Password       string        `key:"password"`
	InsecureAuth   bool          `key:"insecure_auth"`
	Privkey        string        `key:"privkey"`
	// Pubkey is only accepted: it follows from the private key.
	Pubkey     string `key:"pubkey"`
	Passphrase string `key:"passphrase"`

	Whitelist      []string    `key:"saltenv_whitelist" only:"gitfs_"`
	Blacklist      []string    `key:"saltenv_blacklist" only:"gitfs_"`
	RefTypes       []string    `key:"ref_types" only:"gitfs_" default:"[branch, tag, sha]"`
	DisableMapping bool        `key:"disable_saltenv_mapping" only:"gitfs_"`
	Saltenv        value.Value `key:"saltenv" only:"gitfs_"`
	Env            string      `key:"env" only:"git_pillar_"`
}

// GitEnv is what one environment takes from a remote. A nil field leaves the remote's own.
type GitEnv struct{ Ref, Root, Mountpoint *string }

const (
	gitfsPrefix     = "gitfs_"
	gitPillarPrefix = "git_pillar_"
)

// Backend returns "roots" or "gitfs" for any of Salt's names for those, and other names as they are.
func Backend(name string) string {
	if name == "git" {
		return "gitfs"
	}
	return name
}

// gitFields returns the keys that a remote of one kind takes.
func gitFields(remote *GitRemote, prefix string) []field {
	return slices.DeleteFunc(fieldsOf(remote), func(f field) bool { return cmp.Or(f.tag.Get("only"), prefix) != prefix })
}

// gitKeys returns the settings that give all remotes of a kind their defaults.
func gitKeys() (keys []string) {
	for _, prefix := range []string{gitfsPrefix, gitPillarPrefix} {
		for _, f := range gitFields(&GitRemote{}, prefix) {
			if f.tag.Get("scope") == "" {
				keys = append(keys, prefix+f.key)
			}
		}
	}
	return keys
}

func (c *Common) settleGit(s *written) (err error) {
	if slices.ContainsFunc(c.FileserverBackend, func(name string) bool { return Backend(name) == "gitfs" }) {
		c.Gitfs, err = c.gitRemotes(s, "gitfs_remotes", gitfsPrefix, c.GitfsRemotes)
		if err != nil {
			return err
		}
	} else if value.Truth(c.GitfsRemotes) {
		s.warn("gitfs_remotes", "has no effect until fileserver_backend names gitfs")
	}

	entries, _ := value.Sequence(c.ExtPillar)
	for _, entry := range entries {
		if named, _ := entry.(*value.Dict); named.Has("git") {
			remotes, err := c.gitRemotes(s, "ext_pillar", gitPillarPrefix, named.At("git"))
			if err != nil {
				return err
			}
			c.GitPillars = append(c.GitPillars, remotes)
		}
	}
	return nil
}

func (c *Common) gitRemotes(s *written, key, prefix string, listed value.Value) ([]GitRemote, error) {
	items, isList := value.Sequence(listed)
	if !isList {
		return nil, s.fault(key, "must have a list of git remotes, but has %s", describe(listed))
	}

	remotes := make([]GitRemote, len(items))
	for i, item := range items {
		if err := c.readRemote(s, &remotes[i], prefix, item); err != nil {
			return nil, s.fault(key, "has a fault in git remote %d: %w", i+1, err)
		}
	}
	return remotes, nil
}

func (c *Common) readRemote(s *written, remote *GitRemote, prefix string, item value.Value) (err error) {
	own := value.NewDict()
	if mapped, ok := item.(*value.Dict); ok && mapped.Len() == 1 {
		item = mapped.Keys()[0]
		options, _ := mapped.Lookup(item)
		own, err = optionsOf(options)
		if err != nil {
			return err
		}
	}

	address, _ := item.(value.Str)
	remote.URL = strings.TrimSpace(string(address))
	if remote.URL == "" {
		return errors.New("it must be a URL, alone or with a list of options indented beneath it")
	}

	remote.Label = withoutCredentials(remote.URL)
	if prefix == gitPillarPrefix {
		remote.Branch, remote.RefTypes = c.GitPillarBranch, []string{"branch", "tag", "sha"}
		if i := strings.IndexFunc(remote.URL, unicode.IsSpace); i >= 0 {
			remote.Branch, remote.URL = remote.URL[:i], strings.TrimSpace(remote.URL[i:])
			remote.Label = remote.Branch + " " + withoutCredentials(remote.URL)
		}
	}
	if err := readOptions(s, gitFields(remote, prefix), prefix, own); err != nil {
		return err
	}

	for i, kind := range remote.RefTypes {
		remote.RefTypes[i] = strings.ToLower(kind)
		if !slices.Contains([]string{"branch", "tag", "sha"}, remote.RefTypes[i]) {
			return fmt.Errorf("ref_types may hold branch, tag and sha, but has '%s'", kind)
		}
	}

	if remote.Privkey != "" && !filepath.IsAbs(remote.Privkey) {
		remote.Privkey = filepath.Join(c.Dir, remote.Privkey)
	}

	remote.Root, remote.Mountpoint = treePath(remote.Root), treePath(remote.Mountpoint)
	if prefix == gitPillarPrefix {
		return nil
	}

	remote.Envs = map[string]GitEnv{}
	return cmp.Or(remote.readEnvs(s.values.At("gitfs_saltenv")), remote.readEnvs(own.At("saltenv")))
}

func readOptions(s *written, fields []field, prefix string, own *value.Dict) error {
	chosen := &written{values: value.NewDict(), places: map[string]string{}}
	var known []string
	for _, f := range fields {
		known = append(known, f.key)
		if v, set := own.Get(f.key); set {
			chosen.values.Set(f.key, v)
		} else if f.tag.Get("scope") == "" {
			chosen.values.Set(f.key, s.values.At(prefix+f.key))
		}
		if v := chosen.values.At(f.key); !value.IsNone(v) {
			if n, ok := f.unquoted(v); ok {
				v = n
			}
			if wanted, ok := f.set(v); !ok {
				return fmt.Errorf("%s must be %s, but is %s", f.key, wanted, describe(v))
			}
		}
	}

	for key := range own.All() {
		if name := value.Text(key); !slices.Contains(known, name) {
			return fmt.Errorf("brine has no option '%s' for it.%s", withoutCredentials(name), suggest.Hint(name, known))
		}
	}
	return chosen.assign(fields, value.NewDict())
}

func (r *GitRemote) readEnvs(setting value.Value) error {
	envs, err := optionsOf(setting)
	if err != nil {
		return fmt.Errorf("saltenv: %w", err)
	}

	for name, listed := range envs.All() {
		options, err := optionsOf(listed)
		if err != nil {
			return fmt.Errorf("saltenv '%s': %w", value.Text(name), err)
		}

		env := r.Envs[value.Text(name)]
		for key, v := range options.All() {
			given, ok := text(v)
			switch {
			case ok && key == value.Str("ref"):
				env.Ref = &given
			case ok && key == value.Str("root"):
				env.Root = new(treePath(given))
			case ok && key == value.Str("mountpoint"):
				env.Mountpoint = new(treePath(given))
			default:
				return fmt.Errorf("saltenv '%s' takes text for ref, root and mountpoint, but has %s for '%s'",
					value.Text(name), describe(v), value.Text(key))
			}
		}
		r.Envs[value.Text(name)] = env
	}

	return nil
}

// optionsOf reads Salt's list of one-key mappings, or a plain mapping.
func optionsOf(v value.Value) (*value.Dict, error) {
	items, isList := value.Sequence(v)
	if !isList && !value.IsNone(v) {
		items = []value.Value{v}
	}

	all := value.NewDict()
	for _, item := range items {
		mapped, ok := item.(*value.Dict)
		if !ok {
			return nil, fmt.Errorf("each option must be 'key: value', but one is %s", describe(item))
		}
		all.Update(mapped)
	}
	return all, nil
}

// treePath makes a path relative to the top of a tree, which it cannot leave.
func treePath(given string) string {
	return path.Clean("/" + strings.TrimPrefix(given, "salt://"))[1:]
}

// withoutCredentials drops a web URL's user too, since that is often a token.
func withoutCredentials(address string) string {
	scheme, rest, isURL := strings.Cut(address, "://")
	at := strings.LastIndex(rest, "@")
	if !isURL || at < 0 || scheme == "file" {
		return address
	}
	if parsed, err := url.Parse(address); err == nil && scheme == "ssh" && parsed.User != nil {
		return scheme + "://" + parsed.User.Username() + rest[at:]
	}
	return scheme + "://" + rest[at+1:]
}
