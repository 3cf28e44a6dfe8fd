package beside

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlySaltsDaemonsAreTakenForThem(t *testing.T) {
	const python = "/opt/saltstack/salt/bin/python3.10"
	const bundle = "/usr/lib/venv-salt-minion/bin/"
	for line, want := range map[string]daemon{
		python + "|/usr/bin/salt-minion":                          {program: "salt-minion"},
		python + " /usr/bin/salt-master -c /srv/a MainProcess||":  {program: "salt-master", dir: "/srv/a"},
		"/usr/libexec/platform-python|-s|/usr/bin/salt-master|-d": {program: "salt-master"},
		"/opt/saltstack/salt/run/run|minion|-c/srv/a":             {program: "salt-minion", dir: "/srv/a"},
		"salt-proxy|--proxyid=s|--config-dir|/a b":                {program: "salt-proxy", dir: "/a b", proxyID: "s"},
		`C:\Program Files\Salt\salt-minion.exe|-c|C:\salt\conf`:   {program: "salt-minion", dir: `C:\salt\conf`},

		python + " /usr/bin/salt-minion MultiMinionProcessManager MinionProcessManager": {program: "salt-minion"},
		"/opt/salt/bin/python3.10 /opt/salt/salt-minion|":                               {program: "salt-minion"},

		bundle + "python.original|" + bundle + "salt-minion": {program: "salt-minion", dir: "/etc/venv-salt-minion"},

		"":                                   {},
		"journalctl|-fu|salt-minion":         {},
		"less|/var/log/salt-minion":          {},
		"sh|-c|salt-minion":                  {},
		"/bin/sh|/etc/init.d/salt-minion":    {},
		python + "|/usr/bin/salt-call":       {},
		"/usr/bin/salt-minion|--version":     {},
		python + "|/srv/tool.py|salt-minion": {},
	} {
		got, ok := parseCommand(strings.Split(line, "|"))
		if ok != (want != daemon{}) || ok && got != want {
			t.Errorf("%q: got %+v, %v; want %+v", line, got, ok, want)
		}
	}
}

// holdBeside returns a running Hold on a machine that has been up for a time.
func holdBeside(t *testing.T, salt *atomic.Bool, markFile string, up time.Duration) *Hold {
	h := &Hold{find: func() (int32, bool) { return 1, salt.Load() }, markFile: markFile}
	h.begin(func() (uint64, error) { return uint64(up.Seconds()), nil })
	go h.Run(t.Context())
	return h
}

func TestWorkRunsOnlyWhileSaltIsGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var salt, working atomic.Bool
		salt.Store(true)
		h := holdBeside(t, &salt, filepath.Join(t.TempDir(), "mark"), time.Hour)
		go WhileFree(t.Context(), h.Active, func(ctx context.Context) {
			working.Store(true)
			<-ctx.Done()
			working.Store(false)
		})

		for i, step := range []struct {
			salt    bool
			lasts   time.Duration
			working bool
		}{
			{true, 11 * time.Second, false},
			{false, 4 * time.Second, false}, // a restart
			{true, 10 * time.Second, false},
			{false, 10 * time.Second, true},
			{true, 4 * time.Second, false},
			{false, 10 * time.Second, true},
		} {
			salt.Store(step.salt)
			time.Sleep(step.lasts)
			synctest.Wait()
			if working.Load() != step.working {
				t.Errorf("after step %d, working is %v", i, working.Load())
			}
		}
	})
}

func TestSaltIsAwaitedAfterABootOnlyIfItRanBefore(t *testing.T) {
	for _, test := range []struct {
		ranBefore bool
		up        time.Duration
		held      bool
	}{
		{true, 10 * time.Second, true},
		{true, time.Hour, false},
		{false, 10 * time.Second, false},
	} {
		markFile := filepath.Join(t.TempDir(), "mark")
		var salt atomic.Bool
		salt.Store(test.ranBefore)
		synctest.Test(t, func(t *testing.T) { holdBeside(t, &salt, markFile, time.Hour) })

		salt.Store(false)
		synctest.Test(t, func(t *testing.T) {
			h := holdBeside(t, &salt, markFile, test.up)
			if h.Active() != test.held {
				t.Errorf("%+v: held is %v", test, h.Active())
			}

			time.Sleep(bootGrace)
			if _, err := os.Stat(markFile); h.Active() || err == nil {
				t.Errorf("%+v: the hold or its file is still there", test)
			}
		})
	}
}
