package versions

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

const (
	// recheckAfter is how long a job counts as unfinished without another look.
	recheckAfter = time.Second
	// maxInUse bounds the versions that are searched first for a file.
	maxInUse = 8
)

var errSuperseded = bus.Errorf(bus.NotFound, "the trees have changed since this job began, "+
	"and its version is no longer served; run the job again")

var errBegunOnOlder = bus.Errorf(bus.NotFound, "this job began on a controller of an older release, which has no "+
	"versions of unpublished trees: run `brine files push` or upgrade all controllers, and run the job again")

// Grant is a version that an agent may read.
type Grant struct {
	Version
	// Ticket is for trees.Versioned.
	Ticket string
}

// ForAgent returns the version that an agent's request is to be answered from.
// named is the one that it has begun on, if any.
//
// Naming a superseded version is not enough to get it. The agent must be the
// target of an unfinished job on that version, or have been served it within trees.Grace.
func (v *Versions) ForAgent(ctx context.Context, agent, named string, reader trees.Reader, need Need) (Grant, error) {
	// A reader that asks only once needs no version to hold still.
	if reader.Alone {
		version, err := v.latest(ctx, need)
		return Grant{Version: version}, err
	}
	if named == trees.Unpublished {
		return Grant{}, errBegunOnOlder
	}

	id, err := v.pinnedFor(ctx, agent, named, reader.Job)
	if err != nil {
		return Grant{}, err
	}
	if id != "" {
		return v.grantPinned(ctx, agent, named, id)
	}

	if named == "" {
		named, err = v.recordedFor(ctx, agent, reader.Job)
		if err != nil {
			return Grant{}, err
		}
	}
	if v.isValidTicket(reader.Ticket, agent, named) {
		version, err := v.Open(ctx, named)
		return Grant{Version: version}, err
	}

	version, err := v.current(ctx, BothTrees)
	if err != nil {
		return Grant{}, err
	}
	if named != "" && named != version.ID {
		return Grant{}, errSuperseded
	}
	return v.grant(agent, version), nil
}

func (v *Versions) grantPinned(ctx context.Context, agent, named, id string) (Grant, error) {
	if named != "" && named != id {
		return Grant{}, errSuperseded
	}

	version, err := v.Open(ctx, id)
	if err != nil {
		return Grant{}, err
	}
	return v.grant(agent, version), nil
}

func (v *Versions) grant(agent string, version Version) Grant {
	v.noteUse(version)
	return Grant{version, ticket(v.Secrets[0], agent, version.ID, clock.Now().Unix())}
}

type checkedPin struct {
	job     *jobs.Job
	version string
	checked time.Time
}

// pinnedFor returns nothing unless the request belongs to an unfinished job that is for the agent.
func (v *Versions) pinnedFor(ctx context.Context, agent, named string, id jobs.ID) (string, error) {
	if id == "" {
		return v.inferVersion(ctx, agent, named)
	}
	if id.Check() != nil || id.IsRun() {
		return "", nil
	}

	v.mu.Lock()
	known := v.pinned[id]
	v.mu.Unlock()
	if time.Since(known.checked) < recheckAfter && known.job.IsFor(agent) {
		return known.version, nil
	}

	job, err := v.unfinished(ctx, id)
	if err != nil || job == nil || !job.IsFor(agent) {
		return "", err
	}
	return v.sharedVersionOf(ctx, job)
}

// sharedVersionOf is versionOf for a job that thousands of agents may ask about at once.
func (v *Versions) sharedVersionOf(ctx context.Context, job *jobs.Job) (string, error) {
	shared, err, _ := v.calls.Do("job "+string(job.ID), func() (any, error) {
		id, err := v.versionOf(ctx, job)
		if err == nil {
			v.mu.Lock()
			defer v.mu.Unlock()
			v.pinned[job.ID] = checkedPin{job, id, time.Now()}
		}
		return id, err
	})

	id, _ := shared.(string)
	return id, err
}

// recordedFor returns the version of a job that has finished without the agent, which may have been lost for a while.
func (v *Versions) recordedFor(ctx context.Context, agent string, id jobs.ID) (string, error) {
	if id.Check() != nil || id.IsRun() {
		return "", nil
	}

	report, err := v.Ledger.Report(ctx, id, false)
	if bus.CodeOf(err) == bus.NotFound {
		return "", nil
	}
	if err != nil || !report.Job.IsFor(agent) {
		return "", err
	}
	if len(report.Trees) > 0 {
		return report.Trees[0], nil
	}

	// It is the job's first read after all. The pin goes with the next round of Tidy.
	return v.sharedVersionOf(ctx, report.Job)
}

// ticket proves to any controller that an agent was served a version at some time.
func ticket(secret trust.Secret, agent, id string, issued int64) string {
	mac := hmac.New(sha256.New, []byte(secret))
	fmt.Fprintf(mac, "trees ticket %d %s %s", issued, id, agent)
	return fmt.Sprintf("%d.%x", issued, mac.Sum(nil)[:16])
}

// isValidTicket reports whether a ticket is this mesh's, is for the agent and the version, and has not expired.
func (v *Versions) isValidTicket(shown, agent, id string) bool {
	seconds, _, _ := strings.Cut(shown, ".")
	issued, err := strconv.ParseInt(seconds, 10, 64)
	if err != nil || !trees.IsVersion(id) || clock.Now().Sub(time.Unix(issued, 0)).Abs() > trees.Grace {
		return false
	}

	return slices.ContainsFunc(v.Secrets, func(secret trust.Secret) bool {
		return hmac.Equal([]byte(shown), []byte(ticket(secret, agent, id, issued)))
	})
}

func (v *Versions) noteUse(version Version) {
	v.mu.Lock()
	defer v.mu.Unlock()

	if len(v.inUse) > 0 && v.inUse[0] == version {
		return
	}
	others := slices.DeleteFunc(slices.Clone(v.inUse), func(other Version) bool { return other.ID == version.ID })
	v.inUse = append([]Version{version}, others[:min(len(others), maxInUse-1)]...)
}

// StateFile reads content of the state tree by its hash, from any version that
// a job may be on. It fails with fileserver.ErrChanged if none has it.
func (v *Versions) StateFile(ctx context.Context, hash string, offset int64, limit int) ([]byte, error) {
	v.mu.Lock()
	inUse := v.inUse
	v.mu.Unlock()

	// A version that has the file and cannot give it now is no reason not to try the others.
	failure := fileserver.ErrChanged
	read := func(version Version, err error) ([]byte, bool) {
		var data []byte
		if err == nil {
			data, err = version.States.Content(ctx, hash, offset, limit)
		}
		if err == nil {
			v.noteUse(version)
		} else if !errors.Is(err, fileserver.ErrChanged) {
			failure = err
		}
		return data, err == nil
	}

	for _, version := range inUse {
		if data, found := read(version, nil); found {
			return data, nil
		}
	}

	stored, serving, err := v.published.Versions(ctx)
	if err != nil {
		return nil, err
	}
	for _, version := range stored {
		tree, err := v.published.Tree(ctx, version.ID)
		if data, found := read(Version{version.ID, tree}, err); found {
			return data, nil
		}
	}

	ids, err := v.snapshotsWith(ctx, hash)
	for _, id := range ids {
		if data, found := read(v.openUnpublished(ctx, id)); found {
			return data, nil
		}
	}
	if err != nil {
		return nil, err
	}

	if serving || !v.Lone {
		return nil, failure
	}

	// A reader that asks only once is served from the folders themselves.
	data, err := v.Own.States.Content(ctx, hash, offset, limit)
	switch {
	case errors.Is(err, fileserver.ErrChanged):
		err = failure
	case err != nil && ctx.Err() == nil:
		err = bus.Errorf(bus.Refused, "the file server: %v", err)
	}
	return data, err
}
