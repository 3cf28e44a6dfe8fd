package trees

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// idBytes is how much of a hash names a version.
const idBytes = 8

// IsVersion reports whether text has the form of a version's id.
func IsVersion(text string) bool {
	return len(text) == 2*idBytes && strings.Trim(text, "0123456789abcdef") == ""
}

// Tree is a version's two sources. Each serves only its own files, so that no
// hash can get pillar out of the state tree.
type Tree struct{ States, Pillar fileserver.Source }

// Listing is the manifests of one version. Nothing in it may be changed.
type Listing struct {
	States *fileserver.Manifest `json:"states"`
	Pillar *fileserver.Manifest `json:"pillar"`
	// A tree that could not be read has a fault and an empty manifest, so that it fails only the jobs that need it.
	StatesFault string `json:"states_fault,omitempty"`
	PillarFault string `json:"pillar_fault,omitempty"`
}

// List reads both manifests. It fails only if ctx ends.
func (t Tree) List(ctx context.Context) (*Listing, error) {
	var l Listing
	l.States, l.StatesFault = manifestOrFault(ctx, t.States)
	l.Pillar, l.PillarFault = manifestOrFault(ctx, t.Pillar)
	return &l, context.Cause(ctx)
}

func manifestOrFault(ctx context.Context, source fileserver.Source) (*fileserver.Manifest, string) {
	manifest, err := source.Manifest(ctx, "")
	if err != nil {
		return &fileserver.Manifest{Version: "unreadable: " + err.Error()}, err.Error()
	}
	return manifest, ""
}

// ID returns the id of the trees as they are now.
func (t Tree) ID(ctx context.Context) (string, error) {
	listing, err := t.List(ctx)
	if err != nil {
		return "", err
	}
	return listing.ID(), listing.Fault()
}

// ID names the version by its content, so it is the same whether or not it is published.
func (l *Listing) ID() string {
	sum := sha256.Sum256([]byte(l.States.Version + " " + l.Pillar.Version))
	return hex.EncodeToString(sum[:idBytes])
}

// Fault says why a tree could not be read, or returns nil.
func (l *Listing) Fault() error {
	if fault := cmp.Or(l.StatesFault, l.PillarFault); fault != "" {
		return errors.New(fault)
	}
	return nil
}

// Empty reports whether both trees were read, and hold no file.
func (l *Listing) Empty() bool {
	return !l.Has().Any()
}

// Has says which trees hold a file, or may: one that could not be read is not known to be empty.
func (l *Listing) Has() bus.TreeSet {
	return bus.TreeSet{
		States: l.StatesFault != "" || countFiles(l.States) > 0,
		Pillar: l.PillarFault != "" || countFiles(l.Pillar) > 0 || len(l.Pillar.Annexes) > 0,
	}
}

func (l *Listing) countFiles() int { return countFiles(l.States) + countFiles(l.Pillar) }

func countFiles(manifest *fileserver.Manifest) (count int) {
	for _, env := range manifest.Envs {
		count += len(env.Files)
	}

	for _, annex := range manifest.Annexes {
		for _, env := range annex.Trees {
			count += len(env.Files)
		}
	}
	return count
}

// ReadFunc is the Content of a fileserver.Source.
type ReadFunc func(ctx context.Context, hash string, offset int64, limit int) ([]byte, error)

// Tree serves the listing. Each function is asked only for content that its tree has.
func (l *Listing) Tree(states, pillar ReadFunc) Tree {
	return Tree{newListed(l.States, l.StatesFault, states), newListed(l.Pillar, l.PillarFault, pillar)}
}

// listed is the source of a manifest that never changes.
type listed struct {
	manifest *fileserver.Manifest
	fault    string
	sizes    map[string]int64
	read     ReadFunc
}

func newListed(manifest *fileserver.Manifest, fault string, read ReadFunc) *listed {
	s := &listed{manifest: manifest, fault: fault, sizes: map[string]int64{}, read: read}
	for _, file := range manifest.AllFiles() {
		s.sizes[file.Hash] = file.Size
	}
	return s
}

func (s *listed) Manifest(_ context.Context, held string) (*fileserver.Manifest, error) {
	switch {
	case s.fault != "":
		return nil, errors.New(s.fault)
	case held == s.manifest.Version:
		return nil, nil
	}
	return s.manifest, nil
}

func (s *listed) Content(ctx context.Context, hash string, offset int64, limit int) ([]byte, error) {
	size, ours := s.sizes[hash]
	if !ours || offset < 0 || limit < 1 {
		return nil, fileserver.ErrChanged
	}
	if offset >= size {
		return nil, nil
	}
	return s.read(ctx, hash, offset, int(min(int64(limit), size-offset, fileserver.ChunkSize)))
}
