package mirror

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// origin is a remote, opened for one fetch.
type origin interface {
	// refs returns the id of each ref, by its full name.
	refs() (map[string]string, error)
	// objects returns the stores that have what is asked for.
	objects(objectRequest) (stores, error)
	close()
}

// objectRequest asks for commits or tags, with all their files.
type objectRequest struct {
	wants []string
	// haves are commits whose files are here already, without their history.
	haves []string
	// history asks for the ancestors too.
	history bool
}

// fetch builds the remote's version on what base has already. It returns base itself if that is still current.
func (m *Mirror) fetch(ctx context.Context, at *address, base *Version) (version *Version, err error) {
	scratch := filepath.Join(m.Dir, "incoming")
	if err := os.RemoveAll(scratch); err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)

	defer func() {
		if cause := recover(); cause != nil { // go-git reads what a stranger wrote
			err = fmt.Errorf("the repository cannot be read: %v", cause)
		}
	}()

	from, err := at.open(ctx, scratch)
	if err != nil {
		return nil, err
	}
	defer from.close()

	listed, err := from.refs()
	if err != nil {
		return nil, err
	}

	maps.DeleteFunc(listed, func(name, _ string) bool {
		isBranchOrTag := strings.HasPrefix(name, Branches) || strings.HasPrefix(name, Tags)
		isPeeledTag := strings.HasSuffix(name, "^{}")
		return !isBranchOrTag || isPeeledTag
	})
	if len(listed) == 0 {
		return nil, errors.New("the repository has no branch or tag")
	}

	version, asked := m.plan(listed, base)
	if version.Digest == base.Digest {
		return base, nil
	}

	in := &importer{ctx: ctx, mirror: m, base: base, version: version, counts: map[string]int{}}
	if len(asked.wants) > 0 {
		in.objects, err = from.objects(asked)
		if err != nil {
			return nil, err
		}
		defer in.objects.close()
	}

	err = in.importAll()
	return version, err
}

// plan returns the new version with the refs that base can supply, and what to ask for the others.
func (m *Mirror) plan(listed map[string]string, base *Version) (*Version, objectRequest) {
	version := &Version{
		Refs: map[string]Ref{}, Trees: map[string][]entry{}, Blobs: map[string]blob{}, Format: currentFormat,
	}

	var asked objectRequest
	known := map[string]Ref{}
	for _, ref := range base.Refs {
		if ref.Tree != "" {
			known[ref.ID] = ref
			asked.haves = append(asked.haves, ref.Commit)
		}
	}

	// The digest covers the choice of refs too, so that a change of the settings makes a new version.
	digest := sha256.New()
	fmt.Fprintln(digest, currentFormat)
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		ref, wanted := Ref{ID: listed[name]}, m.Wants(name)
		fmt.Fprintln(digest, name, ref.ID, wanted)
		if wanted {
			ref = cmp.Or(known[ref.ID], ref)
			if ref.Tree == "" {
				asked.wants = append(asked.wants, ref.ID)
			}
		}
		version.Refs[name] = ref
	}

	for _, pin := range m.Pins {
		fmt.Fprintln(digest, pin)
		if listed[Branches+pin] == "" && listed[Tags+pin] == "" {
			version.Refs[pin] = base.Refs[pin]
			asked.history = asked.history || base.Refs[pin].Tree == ""
		}
	}

	// Few servers hand out a commit by its id, so a new pin is looked for in the history of every ref.
	if asked.history {
		asked.wants, asked.haves = slices.Collect(maps.Values(listed)), nil
	}

	slices.Sort(asked.wants)
	slices.Sort(asked.haves)
	asked.wants, asked.haves = slices.Compact(asked.wants), slices.Compact(asked.haves)
	version.Digest = hex.EncodeToString(digest.Sum(nil))
	return version, asked
}
