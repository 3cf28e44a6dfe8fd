package fileops

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/host/process"
)

const relabelTimeout = 10 * time.Minute

// selinuxEnforces looks where the kernel says so, today and on old systems.
func selinuxEnforces() bool {
	for _, path := range []string{"/sys/fs/selinux/enforce", "/selinux/enforce"} {
		if setting, err := os.ReadFile(path); err == nil {
			return strings.TrimSpace(string(setting)) == "1"
		}
	}
	return false
}

// relabel runs restorecon, where SELinux enforces. A file that was written under another name has that name's label.
// The last argument is an absolute path.
func relabel(arguments ...string) error {
	path := arguments[len(arguments)-1]
	temporary := strings.Contains(path, "/"+draftPrefix) || strings.Contains(path, "/"+asidePrefix)
	if runtime.GOOS != "linux" || temporary || !selinuxEnforces() {
		return nil
	}
	restorecon, ok := process.Which("restorecon")
	if !ok {
		return nil
	}

	result, err := process.Run(context.Background(), process.Command{
		Args: append([]string{restorecon}, arguments...), Timeout: relabelTimeout,
	})
	if err != nil {
		return fmt.Errorf("relabel %s: %w", path, err)
	}

	// Some file systems have one label for all their files.
	complaint := strings.TrimSpace(string(result.Stderr))
	if result.ExitCode != 0 && !strings.Contains(complaint, "not supported") {
		return fmt.Errorf("%s was written, but restorecon could not label it: %s", path, complaint)
	}
	return nil
}

// RelabelTrees gives all at and below some absolute paths the labels of the policy, where SELinux enforces.
func RelabelTrees(paths []string) error {
	const perCommand = 100
	for some := range slices.Chunk(paths, perCommand) {
		if err := relabel(append([]string{"-R"}, some...)...); err != nil {
			return err
		}
	}
	return nil
}
