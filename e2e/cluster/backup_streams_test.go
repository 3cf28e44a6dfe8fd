//go:build unix

package cluster

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/mesh"
)

func TestBackupsGoThroughLinksAndStreams(t *testing.T) {
	t.Parallel()
	n := mesh.NewController(t, "")
	n.Start()
	n.AwaitReady()
	dir := t.TempDir()
	file, link, pipe := filepath.Join(dir, "file"), filepath.Join(dir, "link"), filepath.Join(dir, "pipe")

	mesh.WriteFile(t, file, "older")
	if err := os.Symlink("file", link); err != nil {
		t.Fatal(err)
	}
	n.Must("backup", link)
	if mode := must(os.Lstat(file)).Mode(); mode != 0o600 || must(os.Readlink(link)) != "file" {
		t.Errorf("the file behind the link has the mode %s", mode)
	}
	n.Run("restore", file).Expect(t, 0, "Restored")

	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	piped := make(chan []byte, 1)
	go func() { piped <- must(os.ReadFile(pipe)) }()
	n.Must("backup", pipe)

	// Each is restored through the pipe, which would fail if a report had got into it.
	for _, backup := range []string{string(<-piped), n.Must("backup", "-"), n.Must("backup", "/dev/stdout")} {
		go func() { _ = os.WriteFile(pipe, []byte(backup), 0o600) }()
		n.Run("restore", pipe).Expect(t, 0, "Restored")
	}
	n.Run("restore", "-").Expect(t, 1, "the input is not a brine backup")
	n.Spawn("sh", "-c", `"$0" backup - | "$0" restore -`, binary.Path(t)).Wait().Expect(t, 0, "Restored")

	t.Run("device", func(t *testing.T) {
		device := nullDevice(t)
		n.Run("backup", device).Expect(t, 0, "Saved")
		if mode := must(os.Lstat(device)).Mode(); mode&os.ModeDevice == 0 {
			t.Errorf("the device now has the mode %s", mode)
		}
	})
}

// nullDevice gives root a copy, since a faulty program could replace the machine's.
func nullDevice(t *testing.T) string {
	if os.Geteuid() != 0 {
		return os.DevNull
	}

	device := filepath.Join(t.TempDir(), "null")
	said, err := exec.Command("sh", "-c", `cp -R /dev/null "$0" && : >"$0"`, device).CombinedOutput()
	if err != nil {
		t.Skipf("no device can be made here: %s", said)
	}
	return device
}
