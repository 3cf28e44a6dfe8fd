package system

import "testing"

func TestMount(t *testing.T) {
	m := newMachine(t, "mount", "findmnt")
	m.write("/etc/fstab", "# mine\n")
	scratch := func(options string) string {
		return `"/mnt/a b": {mount.mounted: [device: tmpfs, fstype: tmpfs, mkmnt: true, opts: "` + options + `"]}`
	}
	const shown = "findmnt -no OPTIONS '/mnt/a b' | tr , '\\n' | grep -E 'size|noexec'"
	m.same(m.converge(scratch("size=1M,noexec,mode=1777,nofail")), `{"mount": true, "persist": "new"}`)
	m.expect(shown, "noexec\nsize=1024k")
	m.sh("echo kept >'/mnt/a b/file'")
	m.same(m.converge(scratch("size=2m")), `{"umount": "Forced remount because options (noexec,size=2m) changed", "persist": "update"}`)
	m.expect(shown+"; cat '/mnt/a b/file' /etc/fstab", "size=2048k\nkept\n# mine\ntmpfs\t\t/mnt/a\\040b\ttmpfs\tsize=2m\t0 0")
	m.same(m.call("mount.fstab"), `{"/mnt/a b": {"device": "tmpfs", "fstype": "tmpfs", "opts": ["size=2m"], "dump": "0", "pass": "0"}}`)
	m.refuse(`"/mnt/a b": {mount.mounted: [device: /dev/missing, fstype: ext4]}`, "stays mounted")
	m.refuse(`/mnt/missing: {mount.mounted: [device: tmpfs, fstype: tmpfs]}`, "does not exist")
	m.settled(`"/mnt/a b": {mount.unmounted: [device: other]}`)
	m.same(m.converge(`"/mnt/a b": {mount.unmounted: [persist: true]}`), `{"umount": true, "persist": "purged"}`)

	m.run("bind", func(m *machine) {
		m.sh("mkdir /opt/one /opt/two; touch /opt/one/1 /opt/two/2")
		m.converge(`/mnt/b: {mount.mounted: [device: /opt/one, fstype: none, opts: bind, mkmnt: true]}`)
		m.converge(`/mnt/b: {mount.mounted: [device: /opt/two, fstype: none, opts: bind]}`)
		m.converge(`/mnt/b: {mount.mounted: [device: /opt/two, fstype: none, opts: [bind, ro]]}`)
		m.expect("ls /mnt/b; touch /opt/two/3; touch /mnt/b/4 2>/dev/null || echo refused", "2\nrefused")
		m.same(m.converge(`/opt/two: {mount.fstab_absent: [fs_file: /mnt/b]}`), `{"persist": "removed"}`)
		m.call("mount.umount", "/mnt/b")
		m.same(m.converge(`/opt/one: {mount.fstab_present: [fs_file: /mnt/b/, fs_vfstype: none, fs_mntops: bind]}`), `{"persist": "new"}`)
		m.expect("ls /mnt/b", "1")
	})

	m.run("a user's link", func(m *machine) {
		m.sh("mkdir /opt/roots /opt/theirs /opt/empty; ln -s /opt/roots /opt/theirs/link; chown -h daemon /opt/theirs /opt/theirs/link")
		m.refuse(`/opt/theirs/link: {mount.mounted: [device: tmpfs, fstype: tmpfs]}`, "a user's link")
		m.refuse(`/opt/empty: {mount.mounted: [device: /opt/theirs/link, fstype: none, opts: bind]}`, "a user's link")
		m.expect("findmnt /opt/roots || findmnt /opt/empty || echo neither", "neither")

		m.sh("mount -t tmpfs tmpfs /opt/roots")
		m.callFails("a user's link", "mount.umount", "/opt/theirs/link")
		m.expect("findmnt -no FSTYPE /opt/roots", "tmpfs")
	})

	// Swap is the machine's own, so stand-ins play the tools and the kernel's list.
	m.run("swap", func(m *machine) {
		m.write("/opt/swaps", "Filename Type Size Used Priority\n")
		m.write("/usr/local/sbin/swapon", "#!/bin/sh\necho \"$2 file 1024 0 -2\" >>/opt/swaps\n")
		m.write("/usr/local/sbin/swapoff", "#!/bin/sh\necho \"$@\" >/run/asked\n")
		m.sh("mount --bind /opt/swaps /proc/swaps")
		m.same(m.converge(`/opt/area: mount.swap`), `{"type": "file", "size": "1024", "used": "0", "priority": "-2", "persist": "new"}`)
		m.expect("tail -1 /etc/fstab", "/opt/area\t\tnone\tswap\tdefaults\t0 0")
		m.same(m.call("mount.swapoff", "/opt/area"), "true")
		m.expect("cat /run/asked", "-- /opt/area")
	})
}
