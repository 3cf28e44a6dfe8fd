package config

import (
	"fmt"
	"os"
	"path/filepath"
)

// refuseOpenSecrets keeps the daemons from starting while other accounts can read what makes them root on every agent.
func (c *controllerFile) refuseOpenSecrets(s *written) {
	refuse := func(path, holds, advice string) {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || !isOpenToOthers(info, s) {
			return // whoever reads the file reports an error
		}
		s.refusals = append(s.refusals, fmt.Sprintf("%s: other accounts can open this file (mode %04o), and it holds %s, "+
			"which is root on every agent. Run `chmod 600 %s`%s", path, info.Mode().Perm(), holds, path, advice))
	}

	for _, path := range s.withSecret {
		refuse(path, "cluster_secret", ". If they need it to run commands, "+
			"move the secret to a file of mode 600, and name that in cluster_secret_file")
	}
	refuse(c.ClusterSecretFile, "the cluster secret", "")
	refuse(filepath.Join(c.DataDir, "secret"), "the cluster secret", "")
	refuse(filepath.Join(c.DataDir, "admin.json"), "the admin's credentials", "")
}
