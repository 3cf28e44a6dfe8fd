package git

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// parseRefs reads lines of a hash and a name into hashes by name.
func parseRefs(output string) *value.Dict {
	refs := value.NewDict()
	for line := range strings.Lines(output) {
		if fields := strings.Fields(line); len(fields) == 2 {
			refs.Set(fields[1], value.Str(fields[0]))
		}
	}
	return refs
}

// refs returns the hash of each local ref that starts with one of the prefixes, or of all.
func (r *repo) refs(prefixes ...string) (*value.Dict, error) {
	output, err := r.git(append([]string{"for-each-ref", "--format=%(objectname) %(refname)"}, prefixes...)...)
	return parseRefs(output), err
}

// commit returns the hash of the first of the revisions that the repository has, or "".
func (r *repo) commit(revs ...string) (string, error) {
	for _, rev := range revs {
		hash, found, err := r.ask("rev-parse", "--quiet", "--verify", rev+"^{commit}")
		if found || err != nil {
			return hash, err
		}
	}
	return "", nil
}

func (r *repo) hasCommit(rev string) (bool, error) {
	hash, err := r.commit(rev)
	return hash != "", err
}

// branch returns "" when HEAD is detached.
func (r *repo) branch() (string, error) {
	ref, _, err := r.ask("symbolic-ref", "--quiet", "HEAD")
	return strings.TrimPrefix(ref, "refs/heads/"), err
}

// revision is what a rev names in the remote repository.
type revision struct {
	// hash may be abbreviated if the rev was one. It is empty for the HEAD of an empty repository.
	hash string
	// ref is empty for a hash.
	ref string
}

func (r revision) isAt(hash string) bool { return hash != "" && strings.HasPrefix(hash, r.hash) }

func (r revision) isBranch() bool { return strings.HasPrefix(r.ref, "refs/heads/") }

func isHash(rev string) bool {
	return len(rev) >= 4 && len(rev) <= 64 && strings.Trim(rev, "0123456789abcdefABCDEF") == ""
}

// resolve finds a rev among the refs of the remote repository.
func resolve(refs *value.Dict, rev string) (revision, error) {
	candidates := []string{"refs/heads/" + rev, "refs/tags/" + rev + "^{}", "refs/tags/" + rev}
	if rev == "HEAD" {
		candidates = []string{rev}
	}
	for _, ref := range candidates {
		if hash, ok := refs.Get(ref); ok {
			return revision{value.Text(hash), strings.TrimSuffix(ref, "^{}")}, nil
		}
	}

	switch {
	case isHash(rev):
		return revision{hash: strings.ToLower(rev)}, nil
	case rev == "HEAD" && refs.Len() == 0:
		return revision{}, nil
	}
	return revision{}, errNoRevision(rev)
}

func errNoRevision(rev string) error {
	return fmt.Errorf("the remote repository has no revision %q", rev)
}
