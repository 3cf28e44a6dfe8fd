package file_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/builtin/statetest"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/testenv"
)

func TestAPreviewAndASecondRunChangeNothing(t *testing.T) {
	forEachSubject(t, 0, 4, func(s *scene) {
		s.open()
		s.furnish("home")

		before := s.snapshot(s.site.Dir)
		preview := s.run(true)
		s.expectSame(s.site.Dir, before, preview)
		if first := s.succeed(); preview.Result != "None" || first.Changes == "{}" {
			s.Fatalf("the preview gave %+v, and the first run %+v", preview, first)
		}
		if s.is(repeats) {
			return
		}

		before = s.snapshot(s.site.Dir)
		second := s.succeed()
		s.expectSame(s.site.Dir, before, second)
		if second.Changes != "{}" {
			s.Fatalf("the second run gave %+v", second)
		}
	})
}

func TestUntouchedBytesStay(t *testing.T) {
	forEachSubject(t, edits, 15, func(s *scene) {
		s.open()
		s.furnish("home")
		s.succeed()

		edited := s.snapshot(s.site.Dir)[s.path("home/box/f")].content
		if strings.HasPrefix(edited, "\ufeff") != strings.HasPrefix(s.text.whole, "\ufeff") {
			s.Fatalf("the byte order mark moved: %.40q", edited)
		}
		rest := edited
		for _, line := range s.text.bystanders {
			_, after, found := strings.Cut(rest, line)
			if !found {
				s.Fatalf("%q is not in %q", line, strings.ReplaceAll(edited, long, "$LONG"))
			}
			rest = after
		}
	})
}

// ways are the means by which home/box/f can lead to vault/box/f. Each is a list of links and their targets.
var ways = map[string][][2]string{
	"the file":             {{"home/box/f", "$D/vault/box/f"}},
	"the file, relatively": {{"home/box/f", "../../vault/box/f"}},
	"the folder":           {{"home/box", "$D/vault/box"}},
	"a chain":              {{"home/box", "step/box"}, {"home/step", "../vault"}},
	"a way back up":        {{"home/box", "step/../box"}, {"home/step", "../vault/box/empty"}},
}

// link lays out one of the ways in alice's home, with links that belong to author.
func (s *scene) link(way [][2]string, author int) {
	for _, link := range way {
		path := s.path(link[0])
		s.must(os.MkdirAll(filepath.Dir(path), 0o755))
		s.must(os.Chown(filepath.Dir(path), alice, alice))
		s.must(os.Symlink(strings.ReplaceAll(link[1], "$D", s.site.Dir), path))
		s.must(os.Lchown(path, author, author))
	}
	s.must(os.Chown(s.path("home"), alice, alice))
}

func (s *scene) expectVaultSafe() {
	s.Helper()
	s.user = alice
	before := s.snapshot(s.path("vault"))
	for _, test := range []bool{true, false} {
		outcome := s.run(test)
		s.expectSame(s.path("vault"), before, outcome)
		if strings.Contains(outcome.Changes+outcome.Comment, secret) {
			s.Fatalf("the result shows the secret: %+v", outcome)
		}
	}

	for _, dir := range []string{s.path("home"), s.path("out"), s.site.Env.CacheDir} {
		for path, found := range s.snapshot(dir) {
			planted := path == s.path("home/box/f") || s.function == "file.rename" || s.name == "symlink aside"
			if planted && found.inode == before[s.path("vault/box/f")].inode {
				continue // alice's own hard link, which may have been moved
			}
			if strings.Contains(found.content, secret) {
				s.Fatalf("%s has the secret", path)
			}
		}
	}
}

func TestAUsersLinkNeverReachesRootsFiles(t *testing.T) {
	statetest.RequireRoot(t)
	forEachSubject(t, 0, 1, func(s *scene) {
		start := func(name string) {
			s.Log(name)
			s.open()
			s.furnish("vault")
		}

		for name, way := range ways {
			start(name)
			s.link(way, alice)
			s.expectVaultSafe()
		}

		start("a file that root has yet to make")
		s.link([][2]string{{"home/box/f", "$D/vault/box/new"}}, alice)
		s.expectVaultSafe()

		start("by way of a link of root's")
		s.must(os.Symlink("vault/box", s.path("alias")))
		s.link([][2]string{{"home/box", "$D/alias"}}, alice)
		s.expectVaultSafe()

		start("a hard link")
		s.link([][2]string{{"home/box/other", "nowhere"}}, alice)
		s.must(os.Link(s.path("vault/box/f"), s.path("home/box/f")))
		s.expectVaultSafe()
	})
}

func TestOrdinaryLinksAreFollowed(t *testing.T) {
	statetest.RequireRoot(t)
	forEachSubject(t, 0, 1, func(s *scene) {
		if s.is(dropsLinks) || s.function == "archive.extracted" {
			return // an archive is not extracted through a link that leaves its folder
		}

		for _, author := range []int{0, alice} {
			s.open()
			s.furnish("vault")
			for path := range s.snapshot(s.path("vault")) {
				s.must(os.Chown(path, author, author))
			}
			s.link(ways[rapid.SampledFrom([]string{"the folder", "a chain"}).Draw(s.T, "way")], author)
			if s.function == "file.pruned" {
				s.arguments = "name: $BOX/empty"
			}

			if outcome := s.succeed(); outcome.Changes == "{}" {
				s.Fatalf("through a link of the user %d, the state gave %+v", author, outcome)
			}
		}
	})
}

// mount puts a file system with little room on a folder of the scene's.
func (s *scene) mount(dir string) {
	s.must(unix.Mount("tmpfs", dir, "tmpfs", 0, "size=96k"))
	s.Cleanup(func() { _ = unix.Unmount(dir, unix.MNT_DETACH) })
}

func TestAFullDiskLeavesTheOldContent(t *testing.T) {
	if !statetest.HasOwnMounts(t) {
		return
	}

	failures := 0
	forEachSubject(t, 0, 2, func(s *scene) {
		for _, kind := range []string{"plain", "hard-linked", "bind-mounted"} {
			s.Log(kind)
			s.open()
			s.mount(s.site.Dir)
			s.furnish("home")
			switch kind {
			case "hard-linked":
				s.must(os.Link(s.path("home/box/f"), s.path("twin")))
			case "bind-mounted":
				s.write(s.path("twin"), s.text.whole)
				s.must(unix.Mount(s.path("twin"), s.path("home/box/f"), "", unix.MS_BIND, ""))
			}

			s.write(s.path("room"), strings.Repeat("x", 4096*rapid.IntRange(0, 3).Draw(s.T, "free pages")))
			if err := os.WriteFile(s.path("filler"), make([]byte, 96<<10), 0o600); !errors.Is(err, syscall.ENOSPC) {
				s.Fatalf("filling the disk gave %v", err)
			}
			s.must(os.Remove(s.path("room")))

			before := s.snapshot(s.site.Dir)
			outcome := s.run(false)
			after := s.snapshot(s.site.Dir)
			if !strings.Contains(strings.ToLower(outcome.Comment+outcome.Changes), "no space left") {
				continue
			}

			failures++
			for path, was := range before {
				if now, exists := after[path]; !exists || now.content != was.content || outcome.Result != "False" {
					s.Fatalf("%s lost its content in a run that gave %+v", path, outcome)
				}
			}
			for path := range after {
				if strings.Contains(path, ".brine-") {
					s.Fatalf("%s was left behind", path)
				}
			}
		}
	})
	if failures < len(subjects) {
		t.Errorf("only %d runs met a full disk", failures)
	}
}

// The users who try to read a copy: one in the file's group, one whom the file's access list names, one whom the
// folders' default lists name, and a stranger. Each has a group of the same number.
const member, named, heir, stranger = alice + 1, alice + 2, alice + 3, alice + 4

// accessList encodes a list that names one user.
func accessList(user int, userRights, groupRights, otherRights uint16) []byte {
	list := binary.LittleEndian.AppendUint32(nil, 2)
	for _, entry := range [][2]uint16{{0x01, 6}, {0x02, userRights}, {0x04, groupRights}, {0x10, 7}, {0x20, otherRights}} {
		list = binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16(list, entry[0]), entry[1])
		list = binary.LittleEndian.AppendUint32(list, uint32(user))
	}
	return list
}

// readable asks the kernel whether a user may read a file, whatever the folders on its way allow.
func (s *scene) readable(path string, user int) bool {
	pinned, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	s.must(err)
	defer unix.Close(pinned)

	answer := make(chan error)
	go func() {
		runtime.LockOSThread() // and never unlocked, so that the thread ends with its borrowed rights
		_, _ = unix.SetfsgidRetGid(user)
		_, _ = unix.SetfsuidRetUid(user)
		_, err := os.ReadFile(fmt.Sprint("/proc/self/fd/", pinned))
		answer <- err
	}()
	if err = <-answer; !errors.Is(err, fs.ErrPermission) {
		s.must(err)
	}
	return err == nil
}

func TestACopyIsNeverMoreOpenThanItsSource(t *testing.T) {
	testenv.Slow(t)

	if !statetest.HasOwnMounts(t) {
		return
	}

	forEachSubject(t, 0, 2, func(s *scene) {
		for _, list := range [][]byte{nil, accessList(named, 4, 0, 0), accessList(named, 0, 4, 4)} {
			s.open()
			s.furnish("home")
			s.must(os.Remove(s.path("home/box/stray")))
			s.write(s.path("home/box/other"), "")
			if !strings.HasPrefix(s.name, "hardlink") && rapid.Bool().Draw(s.T, "on another file system") {
				s.mount(s.path("out"))
			}

			original := s.path("home/box/f")
			s.must(os.Chown(original, 0, member))
			s.must(os.Chmod(original, 0o640))
			if list != nil {
				s.must(unix.Setxattr(original, "system.posix_acl_access", list, 0))
			}
			for _, dir := range []string{s.path("home/box"), s.path("out"), s.site.Env.CacheDir} {
				s.must(unix.Setxattr(dir, "system.posix_acl_default", accessList(heir, 7, 5, 5), 0))
			}

			var shutOut []int
			for _, user := range []int{member, named, heir, stranger} {
				if !s.readable(original, user) {
					shutOut = append(shutOut, user)
				}
			}
			s.succeed()

			for _, dir := range []string{s.site.Dir, s.site.Env.CacheDir} {
				for path, found := range s.snapshot(dir) {
					for _, user := range shutOut {
						if strings.Contains(found.content, secret) && s.readable(path, user) {
							s.Fatalf("the user %d can read %s, of mode %s", user, path, fileops.ModeOf(found.mode))
						}
					}
				}
			}
		}
	})
}

func TestASourceThatCannotBeReadDeletesNothing(t *testing.T) {
	damages := map[string]func(s *scene, source string){
		"a link to nothing":        func(s *scene, source string) { s.must(os.Symlink("ghost", source)) },
		"a link out of the roots":  func(s *scene, source string) { s.must(os.Symlink(s.path("spare"), source)) },
		"a link that leads itself": func(s *scene, source string) { s.must(os.Symlink(filepath.Base(source), source)) },
	}

	forEachSubject(t, served, 1, func(s *scene) {
		for name, damage := range damages {
			s.Log(name)
			s.open()
			s.furnish("home")
			s.write(filepath.Join(s.site.Roots, "tree/sound"), "")
			for _, source := range []string{"tree/f", "patch", "tar", "boxed"} {
				s.must(os.Remove(filepath.Join(s.site.Roots, source)))
				damage(s, filepath.Join(s.site.Roots, source))
			}

			before := s.snapshot(s.site.Dir)
			outcome := s.run(false)
			s.expectSame(s.site.Dir, before, outcome)
			if outcome.Result != "False" {
				s.Fatalf("the state gave %+v", outcome)
			}
		}
	})
}
