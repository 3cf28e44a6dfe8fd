package mount_test

import (
	"testing"

	"github.com/brinemesh/brine/internal/builtin/statetest"
)

func TestAnEntryLeavesItsNeighbours(t *testing.T) {
	for _, test := range []struct{ before, device, fstype, want string }{
		{`//srv/s /a cifs ro`, "//srv/s", "cifs", `//srv/s /a cifs ro\n//srv/s\t\t/b\tcifs\tdefaults\t0 0\n`},
		{
			`/data /a fuse.bindfs ro\n`, "/data", "fuse.bindfs",
			`/data /a fuse.bindfs ro\n/data\t\t/b\tfuse.bindfs\tdefaults\t0 0\n`,
		},

		// As in Salt, a disk's only line moves.
		{`/dev/x /a ext4 ro\n`, "/dev/x", "ext4", `/dev/x\t\t/b\text4\tdefaults\t0 0\n`},
		{
			`/dev/x /a ext4 ro\n/dev/x /b ext4 ro 0 0 # why\n`, "/dev/x", "ext4",
			`/dev/x /a ext4 ro\n/dev/x\t\t/b\text4\tdefaults\t0 0 # why\n`,
		},
		{
			`/dev/x /a ext4 ro\n/dev/x /c ext4 ro\n`, "/dev/x", "ext4",
			`/dev/x /a ext4 ro\n/dev/x /c ext4 ro\n/dev/x\t\t/b\text4\tdefaults\t0 0\n`,
		},

		// Other lines keep their bytes, and a device's name stays on one line.
		{`# caf\351\r\nold /b nfs ro\n# end`, "h:/new", "nfs", `# caf\351\r\nh:/new\t\t/b\tnfs\tdefaults\t0 0\n# end`},
		{``, `"a\nb\r\u00a0"`, "nfs", `a\\012b\\015\302\240\t\t/b\tnfs\tdefaults\t0 0\n`},
	} {
		t.Run(test.before, func(t *testing.T) {
			site := statetest.New(t, "printf '"+test.before+"' > f; printf '"+test.want+"' > want")

			entry := "fstype: " + test.fstype + ", device: " + test.device
			site.Converge("/b: {mount.mounted: [mount: false, config: $D/f, " + entry + "]}")
			site.Expect("cat -A f", site.Shell("cat -A want"))
		})
	}
}
