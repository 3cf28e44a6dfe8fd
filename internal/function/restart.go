package function

import (
	"regexp"
	"strings"
	"sync"
)

var restartWords = sync.OnceValue(func() *regexp.Regexp {
	const (
		machine  = `\b(reboot|kexec|restart-computer)\b|init\W+6\b|\bshutdown\b.*[-/]r\b`
		agent    = `\b(brine|salt)-(agent|minion|proxy)\b`
		action   = `\b(restart|p?kill(all)?)\b`
		detached = `[^&|<>]&(\s|\)|$)|--no-block\b|\b(systemd-run|setsid)\b|\|\s*at\s`
	)

	return regexp.MustCompile("(?i)" + strings.Join([]string{
		machine, detached, action + ".*" + agent, agent + ".*" + action,
	}, "|"))
})

// MayRestartAgent reports whether a command or a script looks as if it could end the agent just after it has exited:
// it restarts the machine or the agent, or leaves something running. A match costs a slot of a batch a few seconds.
// A command that waits for the agent to stop needs none, since the agent then knows before the job returns.
func MayRestartAgent(command string) bool {
	return restartWords().MatchString(strings.ReplaceAll(command, "reboot-required", ""))
}
