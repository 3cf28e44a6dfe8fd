package sshkeys

import (
	"strings"
	"testing"
)

func FuzzLine(f *testing.F) {
	const key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"
	f.Add(`command="echo \"a, b\"",no-pty ` + key + " ann@desk")
	f.Add("|1|c2FsdA==|aGFzaA==,[host]:22 " + key)
	f.Fuzz(func(t *testing.T, line string) {
		if strings.Contains(line, "\n") {
			return
		}
		if grant, ok := ParseGrant(line); ok {
			if again, ok := ParseGrant(grant.String()); !ok || again.Key != grant.Key {
				t.Fatalf("%q is written as %q, which grants another key", line, grant)
			}
		}
		if entry, ok := parseEntry(line); ok {
			if others, found := entry.othersThan("no such host"); found || others != entry.Hosts {
				t.Fatalf("removing a host that %q lacks leaves %q", line, others)
			}
		}
	})
}
