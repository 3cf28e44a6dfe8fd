package reactor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/controller/internal/access"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// failureKind ends the tag of a failure's event.
type failureKind string

const (
	broken     failureKind = "error"     // the file cannot be read, rendered or understood
	injected   failureKind = "injection" // printed text would change its structure
	looped     failureKind = "loop"
	refused    failureKind = "refused"   // its job was not taken
	unmatched  failureKind = "unmatched" // its target matches no agent
	overflowed failureKind = "dropped"

	tagPrefix = "brine/reactor/"
	// problemLasts is how long a failure shows in `brine status`, and logEvery how often one of its file and kind is
	// logged.
	problemLasts = 10 * time.Minute
	logEvery     = 10 * time.Second
	// A lease has room for this many problems, of this many bytes.
	maxProblems = 10
	maxMessage  = 1000
)

// failure is a reaction that did not happen.
type failure struct {
	kind                failureKind
	file, reaction, tag string
	// cause is the job behind the event, so that a reaction to the failure stays in its chain.
	cause jobs.ID
	err   error
}

func (f failure) message() string {
	return strings.ToValidUTF8(fmt.Sprintf("%.*s", maxMessage, f.err), "")
}

// report puts failures in the log, in the status and in events.
func (r *Reactor) report(ctx context.Context, failures []failure) {
	var entries []jobs.Entry
	for _, f := range failures {
		if count, due := r.problems.note(f); due {
			r.Log.Error().Str("tag", f.tag).Int("times", count).Msg("reactor: " + f.message())
		}

		// A failure to react to a failure is no event, or one broken file would never stop.
		if !strings.HasPrefix(f.tag, tagPrefix) {
			data, _ := value.EncodeCBOR(value.NewDict().Set("file", value.Str(f.file)).Set("reaction", value.Str(f.reaction)).
				Set("event", value.Str(f.tag)).Set("message", value.Str(f.message())))
			entries = append(entries, jobs.Entry{
				Kind: jobs.KindEvent, Tag: tagPrefix + string(f.kind), Data: data, Cause: f.cause,
			})
		}
	}

	if len(entries) > 0 {
		_ = r.Ledger.AppendWithRetry(ctx, entries) // the log has them
	}
}

// Problems returns the recent failures, for `brine status`.
func (r *Reactor) Problems() []string { return r.problems.list() }

type problems struct {
	mu     sync.Mutex
	recent map[problemKey]*problem
}

type problemKey struct {
	file string
	kind failureKind
}

type problem struct {
	text         string
	count        int
	last, logged time.Time
}

func (p *problems) note(f failure) (count int, due bool) {
	p.mu.Lock()
	defer p.mu.Unlock()

	key, now := problemKey{f.file, f.kind}, time.Now()
	if p.recent == nil {
		p.recent = map[problemKey]*problem{}
	}
	if p.recent[key] == nil {
		p.recent[key] = &problem{}
	}

	known := p.recent[key]
	known.text, known.count, known.last = f.message(), known.count+1, now
	due = now.Sub(known.logged) > logEvery
	if due {
		known.logged = now
	}
	return known.count, due
}

// clearBroken forgets that a file was broken.
func (p *problems) clearBroken(file string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.recent, problemKey{file, broken})
}

func (p *problems) list() (texts []string) {
	p.mu.Lock()
	defer p.mu.Unlock()

	maps.DeleteFunc(p.recent, func(_ problemKey, known *problem) bool { return time.Since(known.last) > problemLasts })
	for key, known := range p.recent {
		if key.kind != unmatched { // that is no fault of the mesh's
			texts = append(texts, access.ReactorProblem+known.text)
		}
	}

	slices.Sort(texts)
	return texts[:min(len(texts), maxProblems)]
}
