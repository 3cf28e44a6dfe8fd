package function

import "testing"

func TestCommandsThatMayRestartTheAgent(t *testing.T) {
	for command, want := range map[string]bool{
		"/sbin/reboot":                         true,
		"Restart-Computer -Force":              true,
		"telinit 6":                            true,
		"['shutdown', '-r', 'now']":            true,
		"service salt-minion restart":          true,
		"systemctl --no-block restart fleet":   true,
		"echo /opt/upgrade | at now":           true,
		"(sleep 1; /opt/upgrade) >/dev/null &": true,
		"#!/bin/sh\n/opt/upgrade &\necho done": true,

		"systemctl restart nginx":          false,
		"systemctl status brine-agent":     false,
		"test -e /var/run/reboot-required": false,
		"make 2>&1 && make install &>log":  false,
		"shutdown -h now":                  false,
		"ls -r /srv":                       false,
	} {
		if got := MayRestartAgent(command); got != want {
			t.Errorf("%q: got %v", command, got)
		}
	}
}
