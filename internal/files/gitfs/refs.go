package gitfs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/files/gitfs/mirror"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/pyre"
)

// shortName returns the name of a branch or tag that ref_types admits.
func (r *remote) shortName(ref string) (string, bool) {
	if name, ok := strings.CutPrefix(ref, mirror.Branches); ok {
		return name, slices.Contains(r.RefTypes, "branch")
	}
	name, ok := strings.CutPrefix(ref, mirror.Tags)
	return name, ok && slices.Contains(r.RefTypes, "tag")
}

// named returns the refs that the settings name. Some may be empty.
func (r *remote) named() []string {
	switch {
	case r.kind == ForPillar && r.Branch != fileserver.AnyEnv:
		return []string{r.Branch, r.Fallback}
	case r.AllSaltenvs != "":
		return []string{r.AllSaltenvs, r.Fallback}
	}

	names := []string{r.Base, r.Fallback}
	for env := range r.Envs {
		names = append(names, r.refFor(env))
	}
	return names
}

// wants reports whether a ref's files are needed: the settings name it, or it becomes an environment.
func (r *remote) wants(ref string) bool {
	name, admitted := r.shortName(ref)
	mapped := r.AllSaltenvs == "" && !r.DisableMapping && (r.kind == ForStates || r.Branch == fileserver.AnyEnv)
	return admitted && (slices.Contains(r.named(), name) || mapped && r.exposes(name))
}

// pins returns the named refs that may be commit ids.
func (r *remote) pins() []string {
	const shortest, longest = 7, 40
	pins := slices.DeleteFunc(r.named(), func(name string) bool {
		isID := shortest <= len(name) && len(name) <= longest && strings.Trim(name, "0123456789abcdefABCDEF") == ""
		return !isID || !slices.Contains(r.RefTypes, "sha")
	})
	slices.Sort(pins)
	return slices.Compact(pins)
}

// exposes applies the whitelist and the blacklist, whose items are names, globs or regular expressions.
func (r *remote) exposes(env string) bool {
	fits := func(pattern string) bool {
		if pattern == env || glob.Match(pattern, env) {
			return true
		}

		re, err := pyre.Compile(`\A(?:`+pattern+`)\Z`, 0)
		if err != nil {
			return false // it was a glob
		}

		match, _ := re.Search(env)
		return match != nil
	}

	return !slices.ContainsFunc(r.Blacklist, fits) && (len(r.Whitelist) == 0 || slices.ContainsFunc(r.Whitelist, fits))
}

// refFor returns the ref that an environment maps to, or "".
func (r *remote) refFor(env string) string {
	switch own := r.Envs[env].Ref; {
	case r.AllSaltenvs != "":
		return r.AllSaltenvs
	case own != nil:
		return *own
	case env == "base":
		return r.Base
	case r.DisableMapping:
		return ""
	}
	return env
}

// find returns the tree of a ref, or "". The order of ref_types decides between a branch and a tag.
func (r *remote) find(version *mirror.Version, ref string) string {
	prefixes := map[string]string{"branch": mirror.Branches, "tag": mirror.Tags, "sha": ""}
	for _, kind := range r.RefTypes {
		if tree := version.Refs[prefixes[kind]+ref].Tree; tree != "" {
			return tree
		}
	}
	return ""
}

// treeFor returns the tree that serves an environment, or "".
func (r *remote) treeFor(version *mirror.Version, env string) string {
	ref := r.refFor(env)
	if ref == "" || !r.exposes(env) {
		return ""
	}

	// The catch-all environment would also answer to the names that a list rules out.
	if env == fileserver.AnyEnv && len(r.Whitelist)+len(r.Blacklist) > 0 {
		return ""
	}
	return cmp.Or(r.find(version, ref), r.find(version, r.Fallback))
}

// envs returns the environments that a version's refs make, in no order and with repeats.
func (r *remote) envs(version *mirror.Version) (envs []string) {
	for ref := range version.Refs {
		name, admitted := r.shortName(ref)
		pinned := !strings.HasPrefix(ref, "refs/")
		if !admitted && !pinned {
			continue
		}

		before := len(envs)
		for env, own := range r.Envs {
			if own.Ref != nil && *own.Ref == name {
				envs = append(envs, env)
			}
		}

		// A ref gives an environment of its own name only if the settings map none to it.
		if name == r.Base || name == r.AllSaltenvs && pinned {
			envs = append(envs, "base")
		} else if len(envs) == before && !r.DisableMapping && !pinned {
			envs = append(envs, name)
		}
	}

	return slices.DeleteFunc(envs, func(env string) bool { return env == fileserver.AnyEnv || !r.exposes(env) })
}
