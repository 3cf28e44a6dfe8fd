package fileops

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func forgetSweeps() {
	swept.Lock()
	defer swept.Unlock()
	clear(swept.folders)
}

func TestDraftsOfACrashAreCleared(t *testing.T) {
	const variable = "BRINE_TEST_STALLED_WRITE"
	if path := os.Getenv(variable); path != "" {
		must(t, BuildAndReplace(path+".tree", func(temp string) error {
			must(t, MakeDirs(temp+"/in", Perms{}))
			return Replace(path, readFunc(func(p []byte) (int, error) {
				_, _ = os.Stdout.WriteString("stalled\n")
				return os.Stdin.Read(p)
			}), Perms{})
		}))
		return
	}

	path := oldFile(t)
	writer := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	writer.Env = append(os.Environ(), variable+"="+path)
	_, err := writer.StdinPipe()
	must(t, err)
	output, err := writer.StdoutPipe()
	must(t, err)
	must(t, writer.Start())
	_, err = bufio.NewReader(output).ReadString('\n')
	must(t, err)

	// An agent of the first release may be writing to this one.
	bystander := filepath.Join(filepath.Dir(path), ".brine-"+strings.Repeat("A", 26))
	must(t, os.WriteFile(bystander, nil, 0o600))
	draftsAfterAWrite := func() int {
		forgetSweeps()
		must(t, WriteText(path+".other", "", ""))
		return len(Glob(filepath.Dir(path)+"/.brine-*")) - 1
	}
	if count := draftsAfterAWrite(); count != 3 {
		t.Errorf("%d drafts of a live process are left, of 3", count)
	}

	must(t, writer.Process.Kill())
	_ = writer.Wait()
	if text, _ := Read(path); draftsAfterAWrite() != 0 || text != "old" || !Exists(bystander) {
		t.Errorf("after the crash the file holds %q, beside %q", text, Glob(filepath.Dir(path)+"/.*"))
	}
}

func TestWritingInPlaceKeepsTheInode(t *testing.T) {
	for _, text := range []string{"", "o", "new", strings.Repeat("long", 5000)} {
		path := oldFile(t)
		held, err := os.Open(path)
		must(t, err)
		defer held.Close()

		must(t, Write{Inode: KeepInode}.To(path, strings.NewReader(text)))
		if got, err := io.ReadAll(held); string(got) != text {
			t.Errorf("the old inode holds %.20q (%v), want %.20q", got, err, text)
		}
	}
}
