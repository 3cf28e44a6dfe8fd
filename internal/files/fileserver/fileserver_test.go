//go:build unix

package fileserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/internal/lang/value"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func put(dir, name, text string) {
	check(Store(filepath.Join(dir, name), strings.NewReader(text)))
}

func roots(env string, folders ...string) *value.Dict {
	return value.NewDict().Set(env, value.StrList(folders))
}

func snapshot(t *testing.T, options Options) *Snapshot {
	return must(NewClient(must(NewServer(options)), "").Snapshot(t.Context()))
}

// paths returns those of the files that are served.
func paths(files []File) (all []string) {
	for _, file := range files {
		if file.Fault == "" {
			all = append(all, file.Path)
		}
	}
	return all
}

func TestRootsAndIgnoreRules(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{
		"one/a", "two/a", "two/d/b", "two/d.txt", "two/d0", "two/x.swp", "two/.git/config", "env-qa/q",
	} {
		put(dir, name, name)
	}

	anyEnv := roots("__env__", dir+"/env-__env__", dir+"/one")
	tree := snapshot(t, Options{
		Roots:      roots("base", dir+"/one", dir+"/absent", dir+"/two").Update(anyEnv),
		IgnoreGlob: []string{"*.swp"}, IgnoreRegex: []string{`/\.git($|/)`},
	})

	for env, want := range map[string][]string{"base": {"a", "d.txt", "d/b", "d0"}, "qa": {"a", "q"}, "other": {"a"}} {
		if got := paths(tree.Env(env).Files); !slices.Equal(got, want) {
			t.Errorf("%s has %q, want %q", env, got, want)
		}
	}

	if got := string(must(tree.ReadFile(t.Context(), "base", "./a"))); got != "one/a" {
		t.Errorf("a comes from %s", got)
	}
	if got := paths(tree.Env("base").FilesUnder("d/")); !slices.Equal(got, []string{"d/b"}) {
		t.Errorf("under d: %q", got)
	}
	if got := tree.EnvNames(); !slices.Equal(got, []string{"base"}) {
		t.Errorf("environments: %q", got)
	}
}

func TestNothingOutsideTheRootsIsServed(t *testing.T) {
	dir := t.TempDir()
	root := filepath.Join(dir, "root")
	put(dir, "canary", "secret")
	put(root, "d/real", "served")
	check(syscall.Mkfifo(root+"/fifo", 0o600))
	for link, target := range map[string]string{
		"out": "../canary", "absolute": dir + "/canary", "up": "..", "in": root + "/d/real",
		"alias": "d", "d/loop": "..", "pipe": "fifo", "broken": "nothing",
	} {
		check(os.Symlink(target, filepath.Join(root, link)))
	}

	tree := snapshot(t, Options{Roots: roots("base", root)})
	if got, want := paths(tree.Env("base").Files), []string{"alias/real", "d/real", "in"}; !slices.Equal(got, want) {
		t.Errorf("served %q, want %q", got, want)
	}

	for _, name := range []string{"../canary", "d/../../canary", dir + "/canary", `..\canary`, "in\x00", "fifo"} {
		if _, err := tree.ReadFile(t.Context(), "base", name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%q gave %v", name, err)
		}
	}

	for _, name := range []string{"out", "absolute", "up/canary", "pipe"} {
		expectGap(t, tree, name, "is a link")
	}

	tree = snapshot(t, Options{Roots: roots("base", root), SkipLinkedDirs: true, SkipLinkedFiles: true})
	if got := paths(tree.Env("base").Files); !slices.Equal(got, []string{"d/real"}) {
		t.Errorf("without links: %q", got)
	}
}

func TestAJobKeepsItsVersion(t *testing.T) {
	dir, large := t.TempDir(), strings.Repeat("x", 3*ChunkSize+1)
	put(dir, "small", "old")
	put(dir, "large", large)
	client := NewClient(must(NewServer(Options{Roots: roots("base", dir)})), "")
	before := must(client.Snapshot(t.Context()))
	if got := must(before.ReadFile(t.Context(), "base", "large")); string(got) != large {
		t.Errorf("the large file has %d bytes", len(got))
	}

	check(os.WriteFile(dir+"/small", []byte("new"), 0o600))
	check(os.Remove(dir + "/large"))
	check(syscall.Mkfifo(dir+"/large", 0o600))
	if _, err := before.ReadFile(t.Context(), "base", "large"); !errors.Is(err, ErrChanged) {
		t.Errorf("a replaced large file gave %v", err)
	}

	after := must(client.Snapshot(t.Context()))
	for tree, want := range map[*Snapshot]string{before: "old", after: "new"} {
		if got := string(must(tree.ReadFile(t.Context(), "base", "small"))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestEveryAskerSeesItsOwnEdit(t *testing.T) {
	dir := t.TempDir()
	client := NewClient(must(NewServer(Options{Roots: roots("base", dir)})), t.TempDir())

	var askers sync.WaitGroup
	for asker := range 20 {
		askers.Go(func() {
			for edit := range 5 {
				name, want := fmt.Sprint(asker), fmt.Sprint(asker, edit)
				check(os.WriteFile(filepath.Join(dir, name), []byte(want), 0o600))

				got, err := must(client.Snapshot(t.Context())).ReadFile(t.Context(), "base", name)
				if string(got) != want {
					t.Errorf("got %q (%v), want %q", got, err, want)
				}
			}
		})
	}
	askers.Wait()
}

// published serves a tree from a manifest's text and content by hash alone.
type published struct {
	manifest []byte
	content  map[string][]byte
	reads    atomic.Int32
}

func (p *published) Manifest(_ context.Context, held string) (*Manifest, error) {
	var m Manifest
	if err := json.Unmarshal(p.manifest, &m); err != nil || m.Version == held {
		return nil, err
	}
	return &m, nil
}

func (p *published) Content(_ context.Context, hash string, offset int64, limit int) ([]byte, error) {
	p.reads.Add(1)
	return io.ReadAll(io.NewSectionReader(bytes.NewReader(p.content[hash]), offset, int64(limit)))
}

func TestClientCachesAndChecks(t *testing.T) {
	dir, cache := t.TempDir(), t.TempDir()
	put(dir, "f", "text")
	local := snapshot(t, Options{Roots: roots("base", dir)})
	hash := must(local.Stat("base", "f")).Hash

	source := &published{
		manifest: must(json.Marshal(local.Manifest)),
		content:  map[string][]byte{hash: []byte("evil")},
	}
	client := NewClient(source, cache)
	read := func() ([]byte, error) { return must(client.Snapshot(t.Context())).ReadFile(t.Context(), "base", "f") }

	if _, err := read(); !errors.Is(err, ErrChanged) || len(must(os.ReadDir(cache))) > 0 {
		t.Fatalf("wrong content gave %v, or was kept", err)
	}

	source.content[hash] = []byte("text")
	for _, step := range []struct {
		name  string
		reads int32
	}{{"first", 1}, {"cached", 0}, {"damaged", 1}} {
		source.reads.Store(0)
		if step.name == "damaged" {
			put(cache, hash, "txet")
		}
		if got, err := read(); string(got) != "text" || source.reads.Load() != step.reads {
			t.Errorf("%s read gave %q (%v) in %d requests", step.name, got, err, source.reads.Load())
		}
	}
}

func TestOnlyChangedFilesAreHashedAgain(t *testing.T) {
	dir, index := must(filepath.EvalSymlinks(t.TempDir())), filepath.Join(t.TempDir(), "index")
	put(dir, "large", strings.Repeat("x", maxSmallFile+1))
	writeIndex(index, map[realPath]hashed{{dir, "large"}: {stampOf(must(os.Stat(dir + "/large"))), "remembered", true}})

	options := Options{Roots: roots("base", dir), Index: index}
	if got := must(snapshot(t, options).Stat("base", "large")).Hash; got != "remembered" {
		t.Errorf("an unchanged file was hashed again: %s", got)
	}

	put(dir, "large", strings.Repeat("y", maxSmallFile+1))
	if got := must(snapshot(t, options).Stat("base", "large")).Hash; got == "remembered" {
		t.Error("a changed file kept its hash")
	}
}
