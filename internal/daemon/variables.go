package daemon

import "os"

// DropSecretVariables keeps brine's own secrets from commands, extensions and templates. Call it once they are read.
func DropSecretVariables() {
	for _, name := range []string{"BRINE_CLUSTER_SECRET", "BRINE_JOIN", "BRINE_PASSWORD"} {
		_ = os.Unsetenv(name)
	}
}
