package trees

import (
	"maps"
	"strings"
	"testing"
)

func TestRemovalsNameWhatLosesMostOfItsFiles(t *testing.T) {
	t.Parallel()
	before := map[string]string{
		"salt/a": "a", "salt/b": "b", "salt/c": "c", "salt/d": "d", "dev/e": "e", "pillar/top.sls": "top",
		"pillar/.git/1": "1", "pillar/.git/2": "2", "pillar/.git/3": "3",
	}
	served := newFolders(t, before).listing()

	for name, test := range map[string]struct {
		removed string
		written map[string]string
		want    string
	}{
		"half":   {removed: "salt/a salt/b"},
		"edits":  {written: map[string]string{"salt/a": "1", "salt/b": "2", "salt/c": "3", "pillar/top.sls": "4"}},
		"moves":  {removed: "salt/a salt/b salt/c", written: map[string]string{"salt/x/a": "a", "salt/x/b": "b"}},
		"git gc": {removed: "pillar/.git/1 pillar/.git/2 pillar/.git/3"},

		"most": {
			removed: "salt/a salt/b salt/c",
			want:    "3 of the 4 files of environment 'base' in the state tree",
		},
		"an environment": {removed: "dev/e", want: "the one file of environment 'dev' in the state tree"},
		"all but .git":   {removed: "pillar/top.sls", want: "the one file of the pillar tree"},
		"another tree": {
			removed: "salt/a salt/b salt/c salt/d dev/e", written: map[string]string{"salt/other": "other"},
			want: "all 5 files of the state tree",
		},
	} {
		after := maps.Clone(before)
		for path := range strings.FieldsSeq(test.removed) {
			delete(after, path)
		}
		maps.Copy(after, test.written)

		if got := strings.Join(served.Removals(newFolders(t, after).listing()), "; "); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAPushWithoutATreeIsNotComparedWithAControllerThatIsDown(t *testing.T) {
	t.Parallel()
	own, next := Own{Down: []string{"hub1"}}, newFolders(t, map[string]string{"salt/a": "a"})
	if removals := own.Removals(next.listing()); len(removals) != 1 || !strings.Contains(removals[0], "hub1") {
		t.Errorf("a push without pillar would remove %q", removals)
	}

	next.write("pillar/top.sls", "top")
	if removals := own.Removals(next.listing()); removals != nil {
		t.Errorf("a push of both trees would remove %q", removals)
	}
}

func TestClonesOfOneCommitHaveOneDigest(t *testing.T) {
	t.Parallel()
	one := newFolders(t, map[string]string{"salt/a": "a", "salt/.git/index": "one"})
	other := newFolders(t, map[string]string{"salt/a": "a", "salt/.git/objects/pack": "other"})
	if Digest(one.listing().States) != Digest(other.listing().States) {
		t.Error("the digests differ by .git alone")
	}

	other.write("salt/.gitignore", "")
	if Digest(one.listing().States) == Digest(other.listing().States) {
		t.Error("a further file leaves the digest as it was")
	}
}
