package config

import (
	"path/filepath"
	"strings"
	"testing"
)

func FuzzSettings(f *testing.F) {
	f.Add("master: [a, 'b:1', '[::1]:2']\nmaster_type: failover\nschedule: {a: {function: test.ping, seconds: 5}}\nacceptance_wait_time: 0.5\ngrains: {a: [1]}\n")
	f.Add("nodegroups: {a: 'G@os:x'}\nfile_roots: {base: [/srv/*]}\ngitfs_remotes: [{'file:///r': [root: a]}]\nreactor: ['a/*': [b]]\nhistory_max_bytes: 1000000000\n")
	f.Fuzz(func(t *testing.T, text string) {
		// These settings would have other files of this machine read.
		if strings.Contains(text, "include") || strings.Contains(text, "_file") || strings.Contains(text, `\`) {
			return
		}

		source := files{"master": text, "minion": text}.source(t)
		source.Overrides = map[string]string{"root_dir": source.Dir}
		if c, err := LoadController(source); err == nil && !filepath.IsAbs(c.DataDir) {
			t.Fatalf("the controller's data_dir is %q", c.DataDir)
		}
		if a, err := loadAgent(source, func() string { return "host" }); err == nil && (a.ID == "" || !filepath.IsAbs(a.DataDir)) {
			t.Fatalf("the agent's id is %q and its data_dir %q", a.ID, a.DataDir)
		}
	})
}
