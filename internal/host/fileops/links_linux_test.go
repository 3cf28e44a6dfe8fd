package fileops

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"
)

const alice, bob = 40000, 40001

func requireRoot(t *testing.T) {
	switch {
	case os.Geteuid() == 0:
	case os.Getenv("CI") == "true":
		t.Fatal("this test needs root")
	default:
		t.Skip("this test needs root")
	}
}

// lay makes files in a new folder from lines of a path, its owner, and its octal mode or "->" and its target.
// The path of a folder ends in a slash.
func lay(t *testing.T, lines string) string {
	top := RealPath(t.TempDir())
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		fields := strings.Fields(line)
		path, owner := filepath.Join(top, fields[0]), map[string]int{"alice": alice, "bob": bob}[fields[1]]
		switch {
		case fields[2] == "->":
			must(t, os.Symlink(fields[3], path))
		case strings.HasSuffix(fields[0], "/"):
			must(t, os.Mkdir(path, 0o700))
		default:
			must(t, os.WriteFile(path, []byte("old"), 0o600))
		}
		must(t, os.Lchown(path, owner, owner))

		var mode uint32
		if _, err := fmt.Sscanf(fields[2], "%o", &mode); err == nil {
			must(t, unix.Chmod(path, mode))
		}
	}

	return top
}

func TestWhichLinksAreFollowed(t *testing.T) {
	requireRoot(t)
	top := lay(t, `
		run/                root  755
		run/pid             root  644
		run/log             alice 600
		var_run             root  -> run
		tmp/                root  1777
		tmp/bobs            bob   644
		tmp/to_roots        alice -> ../run/pid
		tmp/to_bobs         alice -> bobs
		tmp/to_new          alice -> new
		tmp/to_own          alice -> ../run/log
		app/                alice 755
		app/own/            alice 755
		app/own/conf        root  600
		app/release/        root  755
		app/release/conf    root  600
		app/private/        root  700
		app/private/conf    root  644
		app/current         alice -> own
		app/previous        alice -> release
		app/to_private      alice -> private
		app/to_conf         alice -> own/conf
		app/to_new          alice -> own/new
		app/to_run          alice -> ../var_run
		app/roots           root  -> ../run
		app/roots_to_hers   root  -> to_run
		app/release/1/      bob   755
		app/release/out     alice -> ../../run
		app/private/1/      bob   755
		app/to_bobs         alice -> release/1
		app/to_hidden       alice -> private/1
		www/                root  755
		www/site            alice -> ../run
		team/               root  775
		team/site           alice -> ../run`)

	for path, allowed := range map[string]bool{
		"var_run/pid": true, "tmp/bobs": true, "tmp/to_own": true, "app/current/conf": true, "app/current/new": true,
		"app/previous/conf": true, "app/to_new": true, "app/roots/pid": true, "app/current/../own/conf": true,
		"www/site/index": true, "app/to_bobs/conf": true,

		"team/site/pid": false, "app/release/out/pid": false, "app/to_hidden/conf": false,
		"tmp/to_roots": false, "tmp/to_bobs": false, "tmp/to_new": false, "app/to_private/conf": false,
		"app/to_conf": false, "app/to_run/pid": false, "app/to_run/new": false, "app/roots_to_hers/pid": false,
	} {
		path = top + "/" + path
		_, lookErr := LookBehind(path)
		writeErr := WriteText(path, "new", "")
		content, _ := os.ReadFile(path)
		if allowed && (lookErr != nil || writeErr != nil || string(content) != "new") {
			t.Errorf("%s gave %v and %v, and holds %q", path, lookErr, writeErr, content)
		}
		if !allowed && (!errors.Is(lookErr, ErrUsersLink) || !errors.Is(writeErr, ErrUsersLink)) {
			t.Errorf("%s gave %v and %v", path, lookErr, writeErr)
		}
	}

	if _, err := (UserFile{Path: top + "/app/roots/pid"}).Read(); !errors.Is(err, ErrUsersLink) {
		t.Errorf("an account's file behind root's link in her folder gave %v", err)
	}
}

func TestASwapOfNamesDoesNotGetAroundTheRule(t *testing.T) {
	requireRoot(t)
	top := lay(t, `
		vault/      root  700
		vault/f     root  600
		home/       alice 755
		home/box/   alice 755
		home/box/f  alice 644
		home/box/g  alice -> ../../vault/f
		home/link   alice -> ../vault`)
	victim := top + "/vault/f"
	before, err := os.Stat(victim)
	must(t, err)

	box, err := os.Open(top + "/home/box")
	must(t, err)
	defer box.Close()

	var done atomic.Bool
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for !done.Load() {
			_ = unix.Renameat2(unix.AT_FDCWD, top+"/home/box", unix.AT_FDCWD, top+"/home/link", unix.RENAME_EXCHANGE)
			_ = unix.Renameat2(int(box.Fd()), "f", int(box.Fd()), "g", unix.RENAME_EXCHANGE)
		}
	}()

	path, refusals := top+"/home/box/f", 0
	for range 1000 {
		_ = OwnedBy(alice, alice, 0o666).Apply(path)
		_ = Remove(top + "/home/box/ghost")
		_ = Write{NoSync: true}.To(top+"/home/box/new", strings.NewReader("new"))
		file, err := Open(path)
		if err != nil {
			refusals++
			continue
		}
		if opened, _ := file.Stat(); os.SameFile(opened, before) {
			t.Error("root's file was opened")
		}
		_ = file.Close()
	}
	done.Store(true)
	<-stopped

	after, err := os.Stat(victim)
	must(t, err)
	if entries, _ := os.ReadDir(top + "/vault"); PermsOf(before).Changes(after).Len() > 0 || len(entries) != 1 {
		t.Errorf("the vault holds %v, and its file has the mode %v (%d refusals)", entries, after.Mode(), refusals)
	}
}

func TestAUsersPipeNeitherBlocksNorGetsABackup(t *testing.T) {
	requireRoot(t)
	path := oldFile(t)
	must(t, unix.Mkfifo(path+".bak", 0o666))
	must(t, os.Chown(path+".bak", alice, alice))

	if _, err := Read(path + ".bak"); err == nil {
		t.Error("the pipe was read")
	}
	must(t, WriteText(path, "new", ".bak"))
	if backup, err := ReadText(path + ".bak"); backup != "old" {
		t.Errorf("the backup holds %q (%v)", backup, err)
	}
}

func TestLinksOfTheKernelAreFollowed(t *testing.T) {
	reader, writer, err := os.Pipe()
	must(t, err)
	defer reader.Close()

	must(t, WriteText(fmt.Sprint("/proc/self/fd/", writer.Fd()), "one ", ""))
	must(t, Append(fmt.Sprint("/dev/fd/", writer.Fd()), "two"))
	must(t, writer.Close())
	if got, err := io.ReadAll(reader); string(got) != "one two" {
		t.Errorf("the pipe got %q (%v)", got, err)
	}

	if text, err := Read("/proc/self/root" + oldFile(t)); text != "old" {
		t.Errorf("through a process's root, the file holds %q (%v)", text, err)
	}
}
