package cmd

import (
	"testing"

	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/value"
)

func TestCommandsThatMayRestartTheAgent(t *testing.T) {
	for _, c := range []struct {
		line             value.Value
		background, want bool
	}{
		{line: value.Str("/sbin/reboot"), want: true},
		{line: value.Str("systemctl --no-block restart brine-agent"), want: true},
		{line: value.Str("Restart-Computer -Force"), want: true},
		{line: value.Str("telinit 6"), want: true},
		{line: value.StrList([]string{"shutdown", "-r", "now"}), want: true},
		{line: value.Str("/opt/upgrade"), background: true, want: true},
		{line: value.Str("shutdown -h now")},
		{line: value.Str("ls -r /srv")},
	} {
		call := &module.Call{Job: &module.Job{}}
		(&Options{Background: c.background}).noteRestart(call, c.line)
		if got := call.Job.MayRestart.Load(); got != c.want {
			t.Errorf("%s: got %v", value.Text(c.line), got)
		}
	}
}
