//go:build unix

package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAClusterSecretThatOthersCanReadIsRefused(t *testing.T) {
	secret := strings.Repeat("0123456789abcdef", 3)
	setting := "cluster_secret: " + secret
	refusals := map[os.FileMode]bool{0o600: false, 0o400: false, 0o644: true, 0o602: true, 0o660: true}
	for holder, given := range map[string]files{
		"master":          {"master": setting},
		"master.d/a.conf": {"master.d/a.conf": setting, "master.d/b.conf": setting + "x"},
		"secrets":         {"master": "cluster_secret_file: secrets", "secrets": secret},
	} {
		source := given.source(t)
		path := filepath.Join(source.Dir, holder)
		for mode, refused := range refusals {
			must(t, os.Chmod(path, mode))
			c, err := LoadController(source)
			must(t, err)

			if said := strings.Join(c.Refusals, "\n"); strings.Contains(said, "chmod 600 "+path) != refused {
				t.Errorf("%s with mode %o: %q", holder, mode, said)
			}
		}
	}
}
