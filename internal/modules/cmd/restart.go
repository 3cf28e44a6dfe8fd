package cmd

import (
	"regexp"
	"sync"

	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/value"
)

// restartWords errs on the side of matching, which costs a batch only a few seconds.
var restartWords = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(reboot|restart|kexec)\b|init\W+6\b|\bshutdown\b.*[-/]r\b`)
})

// noteRestart tells the job of a command that may end the agent a moment after the job has returned.
func (o *Options) noteRestart(c *module.Call, line value.Value) {
	if c.Job != nil && (o.Background || restartWords().MatchString(value.Text(line))) {
		c.Job.MayRestart.Store(true)
	}
}
