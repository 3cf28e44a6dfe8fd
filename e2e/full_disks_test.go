package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/host/testenv"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

func TestThreeFullDisksAreNotCalledALostQuorum(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	d := newSmallDisk(t, "96m", "/unused", "/unused")
	secret := trust.NewSecret()
	for n := 1; n <= 3; n++ {
		dir := fmt.Sprint("/play/c", n)
		d.WriteFile(dir+"/master", fmt.Sprintf("interface: 127.0.0.%d\ndata_dir: /small/c%[1]d\n"+
			"cluster_peers: [127.0.0.1, 127.0.0.2, 127.0.0.3]\ncluster_secret: %s\n", n, string(secret)))
		d.run("chmod 600 "+dir+"/master").Expect(t, 0)
		d.Start("brine", "controller", "-c", dir)
	}
	d.await("brine status -c /play/c1")
	d.run("brine run -c /play/c1 test.arg stored-before").Expect(t, 0)

	d.fill()
	var status mesh.Result
	mesh.Eventually(t, "the status to name the disks", func() bool {
		status = d.run("cat /dev/zero >>/small/junk; brine status -c /play/c1")
		return strings.Contains(status.Stdout, "the disk is full on 3 of the 3 controllers")
	})
	if strings.Contains(status.Stdout, "no quorum") {
		t.Errorf("the status is %v", status)
	}
	d.run("brine run -c /play/c2 test.arg").Expect(t, 1, "disk is full")

	d.run("rm /small/junk")
	d.await("brine status -c /play/c1")
	d.run("brine run -c /play/c3 jobs.list_jobs").Expect(t, 0, "stored-before")
	if strings.Contains(d.Log(), "damaged") {
		t.Errorf("a full disk is taken for damage:\n%s", d.Log())
	}
}
