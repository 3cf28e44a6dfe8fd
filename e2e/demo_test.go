package e2e

import (
	"testing"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/e2e/internal/sandbox"
	"github.com/brinemesh/brine/internal/host/testenv"
)

const (
	inOwnTemp = "mkdir -m 777 /play/tmp; export TMPDIR=/play/tmp; "
	// leftovers prints the files and the brine processes that remain.
	leftovers = "ls -A /play/tmp; grep -lx brine /proc/[0-9]*/comm 2>/dev/null; true"
)

func TestTheDemoCleansUp(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	box := sandbox.New(t, binary.Path(t))
	box.Require("setpriv")
	const asNobody = "HOME=/nonexistent setpriv --reuid=65534 --regid=65534 --clear-groups "
	mesh.Result(box.Run(inOwnTemp+asNobody+"brine demo")).
		Expect(t, 0, "$ brine exec '*' test.ping", "db1:\n    True", "web2 | step 3", "cleaned up")
	if left := box.Run(leftovers).Stdout; left != "" {
		t.Errorf("the demo left %s", left)
	}
}

func TestAKeptDemoSaysHowToUseAndStopIt(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	box := sandbox.New(t, binary.Path(t))
	mesh.Result(box.Run(inOwnTemp+"brine demo --keep >shown && sed -n '/still up/,$s/^  //p' shown | bash -e")).
		Expect(t, 0, "web1:\n    True", "db1:\n    True")
	mesh.Eventually(t, "the demo to be gone", func() bool { return box.Run(leftovers).Stdout == "" })
}

func TestStoppingADemoDeletesNoOtherFolder(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	box := sandbox.New(t, binary.Path(t))
	for _, folder := range []string{"/play/own", "/play/brine-demo-notes"} {
		mesh.Result(box.Run("mkdir "+folder+" && brine demo --stop "+folder)).Expect(t, 1, folder+" is not the folder of a demo")
		mesh.Result(box.Run("ls -d "+folder)).Expect(t, 0, folder)
	}
}
