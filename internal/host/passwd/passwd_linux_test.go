package passwd_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/host/passwd"
)

// withTool puts a script in the place of one of the system's tools.
func withTool(t *testing.T, name, script string) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

func TestANumberIsNoName(t *testing.T) {
	if _, err := exec.LookPath("getent"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("getent is not installed")
	}

	for _, name := range []string{"0", "+0", " 0", "00", "--help", "root\x00", "no-such-account"} {
		user, err := passwd.UserNamed(t.Context(), name)
		if user != nil || err != nil {
			t.Errorf("the user %q is %+v, %v", name, user, err)
		}
		group, err := passwd.GroupNamed(t.Context(), name)
		if group != nil || err != nil {
			t.Errorf("the group %q is %+v, %v", name, group, err)
		}
	}
}

func TestADirectoryMayHaveANumberAsAName(t *testing.T) {
	withTool(t, "id", `echo 70001`)
	withTool(t, "getent", `[ "$2" = 70001 ] && echo '123456:*:70001:70002::/home/123456:/bin/sh' || exit 2`)

	user, err := passwd.UserNamed(t.Context(), "123456")
	if err != nil || user == nil || user.UID != 70001 {
		t.Errorf("got %+v, %v", user, err)
	}
}

func TestALookUpThatFailsIsNoAbsence(t *testing.T) {
	for script, cause := range map[string]string{
		"echo out of memory >&2; exit 1": "out of memory",
		"kill -KILL $$":                  "killed",
		"echo nonsense":                  "not an entry",
	} {
		withTool(t, "getent", script)
		user, err := passwd.UserNamed(t.Context(), "from-a-directory")
		if user != nil || err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %+v, %v", script, user, err)
		}
	}
}

func TestGroupsThatShareAGIDStayApart(t *testing.T) {
	root := t.TempDir()
	if err := os.Mkdir(root+"/etc", 0o700); err != nil {
		t.Fatal(err)
	}
	const groups = "#old:x:10:\nown:x:10:\nalias:x:10:\nother:x:20:\njoined:x:20:ada\n"
	if err := os.WriteFile(passwd.Groups.Path(root), []byte(groups), 0o600); err != nil {
		t.Fatal(err)
	}

	names, err := (&passwd.User{Name: "ada", GID: 10}).GroupNames(t.Context(), root)
	if err != nil || !slices.Equal(names, []string{"joined", "own"}) {
		t.Errorf("got %q, %v", names, err)
	}
}
