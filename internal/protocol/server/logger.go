package server

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
)

var (
	// aboutStorage matches what the server says of its files. It has no other way to tell of them than its log.
	aboutStorage = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^Filestore|\bWAL\b|corrupt|checksum|metafile|write error|error writing|` +
			`will be disabled|out of (space|resources)|no space left|failed to flush|error (re)?creating (file)?st|` +
			`error applying|resetting stream|orphaned stream|snapshot.*error|error.*snapshot`)
	})
	// aboutConnection matches an error of one client or route, which anyone who can reach the port may cause.
	aboutConnection = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(` - [cr]id:\d|^Error trying to (connect|resolve)`)
	})
	// routine matches what it says whenever it was killed, or is slow. It rebuilds a stream's state from its records.
	routine = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`] Stream state |state from index errored| took `)
	})
)

// logger passes the server's lines on. Its own errors, and its warnings about storage, keep their level.
// The rest become quieter: brine reports in its own words what an operator must act on.
type logger struct {
	log zerolog.Logger
	// sampled is for what matters, since the server repeats itself for each record that it cannot read.
	sampled           zerolog.Logger
	fatal, unwritable chan error
	writeFailed       atomic.Bool
}

func newLogger(log zerolog.Logger) *logger {
	return &logger{
		log: log, sampled: log.Sample(&zerolog.BurstSampler{Burst: 50, Period: time.Minute}),
		fatal: make(chan error, 1), unwritable: make(chan error, 1),
	}
}

func (l *logger) Tracef(string, ...any) {}
func (l *logger) Debugf(string, ...any) {}

func (l *logger) Noticef(format string, args ...any) {
	if event := l.log.Trace(); event.Enabled() {
		event.Msg("nats: " + fmt.Sprintf(format, args...))
	}
}

func (l *logger) Warnf(format string, args ...any) {
	l.pass(zerolog.WarnLevel, fmt.Sprintf(format, args...))
}

func (l *logger) Errorf(format string, args ...any) {
	l.pass(zerolog.ErrorLevel, fmt.Sprintf(format, args...))

	text := strings.ToLower(format)
	if strings.Contains(text, "critical write error") || strings.Contains(text, "will be disabled") {
		l.writeFailed.Store(true)
		keepFirst(l.unwritable, fmt.Errorf(format, args...))
	}
}

func (l *logger) Fatalf(format string, args ...any) { keepFirst(l.fatal, fmt.Errorf(format, args...)) }

func (l *logger) pass(level zerolog.Level, text string) {
	matters := level == zerolog.ErrorLevel || aboutStorage().MatchString(text)
	switch {
	case !matters || aboutConnection().MatchString(text):
		l.log.Debug().Msg("nats: " + text)
	case routine().MatchString(text):
		l.log.Info().Msg("nats: " + text)
	default:
		l.sampled.WithLevel(level).Msg("nats: " + text)
	}
}

func keepFirst(failures chan error, err error) {
	select {
	case failures <- err:
	default:
	}
}
