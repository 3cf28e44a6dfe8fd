// Package mirror keeps a copy of the files at the tips of a git remote's refs.
//
// It keeps no history and needs no git program. A fetch builds a whole new
// Version beside the old one, checks every object, and switches by renaming one
// file, so a fetch that fails in any way changes nothing. Processes may share a
// folder: their fetches take turns.
//
// Only go-git's storage and packet code is used. Its transports cannot be
// interrupted, and its object package brings OpenPGP into every start of brine.
package mirror

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/gofrs/flock"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/host/atomicfile"
)

const (
	// KeepSuperseded is how long content outlasts the last version that had it, for the jobs that began on that.
	KeepSuperseded = time.Hour
	// fetchLimit bounds a fetch that trickles, and silenceLimit one that has stopped.
	fetchLimit   = 30 * time.Minute
	silenceLimit = time.Minute
)

// The beginnings of the names in Version.Refs. A pinned commit's name has none.
const (
	Branches = "refs/heads/"
	Tags     = "refs/tags/"
)

// Version is what a remote held at one moment. It does not change. Ids are git's, in hexadecimal.
type Version struct {
	Refs  map[string]Ref     `json:"refs"`
	Trees map[string][]entry `json:"trees"`
	Blobs map[string]blob    `json:"blobs"`
	// Digest stands for the remote's refs, and the choice among them.
	Digest string `json:"digest"`
	// Format is that of the import which made it.
	Format int `json:"format,omitempty"`
}

// currentFormat rises whenever an import keeps more of a tree. A version of an
// earlier format is served until the next fetch, which builds nothing on it.
const currentFormat = 1

// Ref is a branch, a tag or a pinned commit. Commit and Tree are empty unless it was wanted, and leads to a commit.
type Ref struct {
	ID     string `json:"id"`
	Commit string `json:"commit,omitempty"`
	Tree   string `json:"tree,omitempty"`
}

type entry struct {
	Name string            `json:"name"`
	Mode filemode.FileMode `json:"mode"`
	ID   string            `json:"id"`
	// Target is a link's.
	Target string `json:"target,omitempty"`
	// NotUTF8 says that Name only resembles the real one.
	NotUTF8 bool `json:"not_utf8,omitempty"`
}

type blob struct {
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
}

// Mirror is the copy of one remote. It is safe for concurrent use.
type Mirror struct {
	Remote *config.GitRemote
	// Dir is the mirror's own folder.
	Dir string
	// Wants says whether the files of a branch or tag are needed.
	Wants func(ref string) bool
	// Pins are commit ids, perhaps shortened, whose files are needed too.
	Pins []string

	// verified is set once this process has read all the stored content.
	verified atomic.Bool
}

func (m *Mirror) versionPath() string { return filepath.Join(m.Dir, "version.json") }

// ContentPath returns the file that holds the content with a SHA-256.
func (m *Mirror) ContentPath(sum string) string { return filepath.Join(m.Dir, "content", sum) }

// Stored returns the last good version, or nil if there is none that can be read.
func (m *Mirror) Stored() *Version {
	data, err := os.ReadFile(m.versionPath())
	if err != nil {
		return nil
	}

	var stored Version
	if err := json.Unmarshal(data, &stored); err != nil || stored.Digest == "" {
		return nil
	}
	return &stored
}

// Fetch returns the remote's present version, once that is on disk. With afresh
// it uses nothing that is stored. Its errors hold no credentials.
func (m *Mirror) Fetch(ctx context.Context, afresh bool) (version *Version, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, fetchLimit, fmt.Errorf("the fetch took longer than %s", fetchLimit))
	defer cancel()

	at, err := parseAddress(m.Remote)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(m.ContentPath(""), 0o700); err != nil {
		return nil, err
	}

	lock := flock.New(filepath.Join(m.Dir, "lock"))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("wait for another fetch: %w", err)
	}
	defer lock.Close()

	stored := m.Stored()
	base := stored
	if afresh || stored == nil || stored.Format != currentFormat || !m.intact(stored) {
		base = &Version{}
	}

	version, err = m.fetch(ctx, at, base)
	if errors.Is(err, errMissingObject) && len(base.Refs) > 0 {
		version, err = m.fetch(ctx, at, &Version{}) // the server took us to have more than we keep
	}
	if err == nil && version != stored {
		err = m.store(version, stored)
	}
	if err != nil {
		return nil, printable(err, at.secrets())
	}

	m.prune(version)
	return version, nil
}

// intact reports whether all of a version's content is on disk. The first check
// in a process, and the one after a failure, reads it; the others compare sizes.
func (m *Mirror) intact(v *Version) bool {
	read := !m.verified.Swap(true)
	for _, b := range v.Blobs {
		path := m.ContentPath(b.SHA256)
		info, err := os.Stat(path)
		if err != nil || info.Size() != b.Size || read && sumOf(path) != b.SHA256 {
			m.verified.Store(false)
			return false
		}
	}
	return true
}

func sumOf(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()

	sum := sha256.New()
	_, _ = io.Copy(sum, file) // a short read gives another sum
	return hex.EncodeToString(sum.Sum(nil))
}

// store makes version the last good one.
func (m *Mirror) store(version, previous *Version) error {
	// prune goes by a file's time, so set that to when it was superseded.
	if previous != nil {
		for id, b := range previous.Blobs {
			if _, kept := version.Blobs[id]; !kept {
				_ = os.Chtimes(m.ContentPath(b.SHA256), time.Time{}, time.Now()) // failing that, it is pruned sooner
			}
		}
	}

	// The content must be durable before a version names it.
	data, err := json.Marshal(version)
	err = errors.Join(err, atomicfile.SyncDir(m.ContentPath("")))
	if err != nil {
		return err
	}
	return atomicfile.Write(m.versionPath(), data, 0o600)
}

// prune removes content that has been superseded for long enough. It leaves what it cannot remove for the next time.
func (m *Mirror) prune(current *Version) {
	used := make(map[string]bool, len(current.Blobs))
	for _, b := range current.Blobs {
		used[b.SHA256] = true
	}

	files, _ := os.ReadDir(m.ContentPath(""))
	for _, file := range files {
		if used[file.Name()] {
			continue
		}
		if info, err := file.Info(); err == nil && time.Since(info.ModTime()) > KeepSuperseded {
			_ = os.Remove(m.ContentPath(file.Name()))
		}
	}
}

// printable makes one short line of an error, in which a server may have put anything.
func printable(err error, secrets []string) error {
	text := err.Error()
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return fmt.Errorf("%.400s", strings.Join(words, " "))
}
