package reactor

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/sls/reaction"
)

const (
	// maxRepeats is how often one file may stand in a chain of reactions whose jobs all differ.
	maxRepeats = 8
	// maxRecurrences bounds the jobs of files that recur in the chains of one first reaction, since chains may branch.
	maxRecurrences = 1000
	// maxRoots bounds how many first reactions are counted for maxRecurrences.
	maxRoots = 4096
	// maxParents bounds the orchestrations between a job and the reaction that led to it.
	maxParents = 64
	// causeLasts is how long after its start a job is taken for the cause of an
	// event. A service that the job started may go on naming it for ever.
	causeLasts = time.Hour

	noncePrefix = "reactor"
)

// lineage is the chain of reactions that led to a job. It is stored as the job's
// nonce, so it holds on any controller. The zero lineage is that of no reaction.
type lineage struct {
	root string
	// links has, for each reaction, a digest of its file and then one of its request.
	links []string
}

func (l lineage) nonce() string {
	return strings.Join(append([]string{noncePrefix, rand.Text(), l.root}, l.links...), " ")
}

// causeOf returns the job that an entry is about or was sent from, or an empty id.
func causeOf(e *jobs.Entry) jobs.ID {
	if e.Kind == jobs.KindEvent {
		return e.Cause
	}
	return e.JID
}

// lineageOf also reports whether the entry causes no reaction: as in Salt, the
// start and the end of a function that a reaction ran on a controller do not.
func (o *ownership) lineageOf(ctx context.Context, e *jobs.Entry) (from lineage, ignored bool, err error) {
	for id, depth := causeOf(e), 0; id.Check() == nil && !id.IsRun() && depth < maxParents; depth++ {
		job, err := o.Ledger.Job(ctx, id)
		if code := bus.CodeOf(err); code == bus.NotFound || code == bus.Refused {
			break
		} else if err != nil {
			return from, false, err
		}

		own := depth == 0
		if job.User != reaction.User || own && e.Kind == jobs.KindEvent && e.Time.Sub(job.Created) > causeLasts {
			break
		}
		if fields := strings.Fields(job.Nonce); len(fields) > 3 && fields[0] == noncePrefix {
			ignored = own && job.Runner && (e.Kind == jobs.KindJob || e.Kind == jobs.KindReturn)
			return lineage{root: fields[2], links: fields[3:]}, ignored, nil
		}
		id = job.Parent
	}

	return from, false, nil
}

// loopDetector counts, for each first reaction, the jobs of files that recur in its chains.
// It is safe for concurrent use.
type loopDetector struct {
	mu          sync.Mutex
	recurrences map[string]int
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:6])
}

// extend returns the lineage of a reaction's job, or says why it is a loop.
func (l *loopDetector) extend(from lineage, file string, request jobs.Request) (lineage, error) {
	ofFile := digest([]byte(file))
	link, repeats := ofFile+digest(bus.Encode(request)), 0
	for _, earlier := range from.links {
		if strings.HasPrefix(earlier, ofFile) {
			repeats++
		}
	}

	switch {
	case from.root == "":
		from.root = rand.Text()
	case slices.Contains(from.links, link):
		return from, errors.New("its own job has caused it again")
	case repeats >= maxRepeats:
		return from, fmt.Errorf("the file's jobs have caused it again %d times in a row", maxRepeats)
	case repeats > 0 && l.countRecurrence(from.root) > maxRecurrences:
		return from, fmt.Errorf("one event has led to over %d jobs of files that their own jobs caused again", maxRecurrences)
	}
	return lineage{from.root, append(slices.Clone(from.links), link)}, nil
}

func (l *loopDetector) countRecurrence(root string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.recurrences == nil || len(l.recurrences) > maxRoots {
		l.recurrences = map[string]int{}
	}
	l.recurrences[root]++
	return l.recurrences[root]
}
