package proxy

import (
	"errors"
	"strings"
)

var errHost = errors.New("on a proxy agent it would act on the proxy's own host, not on the device")

// CheckFunction refuses a built-in execution function unless it is known to
// reach the device, or to touch only what the agent keeps for itself.
func CheckFunction(function string) error {
	switch function {
	case "cmd.run_bg", "cmd.shells", "state.template", "hashutil.digest_file", "hashutil.base64_encodefile", "hashutil.base64_decodefile":
		return errHost
	case "cp.envs", "cp.list_master", "cp.list_master_dirs", "cp.list_master_symlinks", "cp.list_states", "cp.get_file_str", "cp.cache_file", "cp.cache_files", "cp.cache_dir":
		return nil
	}
	switch name, _, _ := strings.Cut(function, "."); name {
	case "beacons", "cmd", "config", "defaults", "device", "event", "grains", "hashutil", "http", "log", "match", "mine",
		"pillar", "publish", "random", "saltutil", "schedule", "slsutil", "state", "sys", "test":
		return nil
	}
	return errHost
}

// CheckState does the same for a built-in state function.
func CheckState(function string) error {
	switch name, _, _ := strings.Cut(function, "."); name {
	case "beacon", "cmd", "event", "grains", "http", "module", "schedule", "test":
		return nil
	}
	return errHost
}
