package versions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	// A difference is looked at again a few times, since an edit may have come between two controllers' scans.
	surveys        = 3
	betweenSurveys = 100 * time.Millisecond
	// fetchEvery bounds how often a difference makes the controllers fetch their git remotes.
	fetchEvery = 10 * time.Second
	// joinTimeout is how long after its start a controller waits for those that have never had a lease.
	joinTimeout = 30 * time.Second
)

type surveyRequest struct {
	// Keep asks for a snapshot.
	Keep bool `json:"keep,omitempty"`
}

// localTrees is what one controller has on its disk.
type localTrees struct {
	ID    string      `json:"id"`
	Empty bool        `json:"empty,omitempty"`
	Has   bus.TreeSet `json:"has,omitzero"`
	// States and Pillar are digests of the files alone, without the settings that go with them.
	States string `json:"states"`
	Pillar string `json:"pillar"`
	Fault  string `json:"fault,omitempty"`
}

// fileDigest is the digest of the files in one version of a manifest.
type fileDigest struct{ version, digest string }

func (v *Versions) surveyHere(ctx context.Context, request surveyRequest) (localTrees, error) {
	look := v.snapshots.Peek
	if request.Keep {
		look = v.snapshots.Take
	}
	snapshot, err := look(ctx)
	if err != nil {
		return localTrees{}, err
	}

	held := localTrees{ID: snapshot.ID(), Empty: snapshot.Empty(), Has: snapshot.Has()}
	if fault := snapshot.Fault(); fault != nil {
		held.Fault = fault.Error()
	}
	if !v.Lone {
		held.States = v.digestOfFiles(snapshot.States, &v.digested.states)
		held.Pillar = v.digestOfFiles(snapshot.Pillar, &v.digested.pillar)
	}
	return held, nil
}

// digestOfFiles works a digest out only if it is not the last one, which v.mu guards.
func (v *Versions) digestOfFiles(manifest *fileserver.Manifest, last *fileDigest) string {
	v.mu.Lock()
	known := *last
	v.mu.Unlock()
	if known.version == manifest.Version {
		return known.digest
	}

	known = fileDigest{manifest.Version, trees.Digest(manifest)}
	v.mu.Lock()
	defer v.mu.Unlock()
	*last = known
	return known.digest
}

// agreed returns the version on the controllers' own disks.
func (v *Versions) agreed(ctx context.Context, need Need) (string, error) {
	for survey := 1; ; survey++ {
		id, err := v.choose(askAll(ctx, v, opSurvey, v.surveyHere, surveyRequest{Keep: true}), need)
		if _, differ := errors.AsType[differenceError](err); !differ {
			return id, err
		}

		v.catchUp(ctx)
		if survey == surveys || !retry.Pause(ctx, betweenSurveys) {
			return "", bus.Errorf(bus.Refused, "%v", err)
		}
	}
}

// differenceError lists what each controller has.
type differenceError string

func (e differenceError) Error() string {
	return "the controllers have different trees (" + string(e) + "): " +
		"run `brine files push` on the one that has the right ones"
}

// choose returns the version that the controllers agree on. It ignores those without trees, unless that is all of them.
// The first by name decides on the settings that travel with the state tree.
func (v *Versions) choose(answers []answer[localTrees], need Need) (string, error) {
	var holders, empty, down []answer[localTrees]
	for _, peer := range answers {
		switch {
		case errors.Is(peer.err, bus.ErrPeerDown):
			down = append(down, peer)
		case peer.err != nil:
			return "", peer.err
		case peer.reply.Empty:
			empty = append(empty, peer)
		default:
			holders = append(holders, peer)
		}
	}

	if len(holders) == 0 {
		holders = empty[:1]
	}
	if err := compareTrees(holders, need); err != nil {
		return "", err
	}

	chosen := holders[0].reply
	lacking := bus.TreeSet{States: !chosen.Has.States && need == BothTrees, Pillar: !chosen.Has.Pillar}
	if err := checkNoneHas(down, lacking); err != nil {
		return "", err
	}
	if lacking.Any() && len(answers) < v.Expected && time.Since(v.started) < joinTimeout {
		return "", bus.Errorf(bus.Unavailable, "only %d of %d controllers have joined, and another may have the trees",
			len(answers), v.Expected)
	}
	return chosen.ID, nil
}

// checkNoneHas fails if a controller that is down has a tree that the running ones lack.
// It may be just one: the states often come from git on all of them, and the pillar from one disk.
func checkNoneHas(down []answer[localTrees], lacking bus.TreeSet) error {
	var names []string
	var missed bus.TreeSet
	for _, peer := range down {
		states, pillar := lacking.States && peer.HasTrees.States, lacking.Pillar && peer.HasTrees.Pillar
		if states || pillar {
			names = append(names, peer.Name)
			missed = bus.TreeSet{States: missed.States || states, Pillar: missed.Pillar || pillar}
		}
	}

	what := "the trees are"
	switch {
	case !missed.Any():
		return nil
	case !missed.States:
		what = "the pillar tree is"
	case !missed.Pillar:
		what = "the state tree is"
	}
	return bus.Errorf(bus.Refused, "%s only on a controller that is down (%s): start it, "+
		"and run `brine files push` there so that every controller can serve the files", what, strings.Join(names, ", "))
}

func compareTrees(holders []answer[localTrees], need Need) error {
	first := holders[0].reply
	differs := func(peer answer[localTrees]) bool {
		return peer.reply.Pillar != first.Pillar || need == BothTrees && peer.reply.States != first.States
	}
	if !slices.ContainsFunc(holders, differs) {
		return nil
	}

	var each []string
	for _, peer := range holders {
		if peer.reply.Fault != "" {
			each = append(each, peer.Name+" cannot read its own")
		} else {
			each = append(each, peer.Name+" has "+peer.reply.ID)
		}
	}
	return differenceError(strings.Join(each, ", "))
}

func (v *Versions) usesGit() bool { return len(v.Settings.Gitfs)+len(v.Settings.GitPillars) > 0 }

// catchUp removes the usual cause of a difference: one controller has fetched a commit before the others.
func (v *Versions) catchUp(ctx context.Context) {
	if !v.usesGit() {
		return
	}

	done := v.calls.DoChan("fetch", func() (any, error) {
		v.mu.Lock()
		due := time.Since(v.fetched) > fetchEvery
		v.mu.Unlock()

		if due {
			v.Fetch(context.WithoutCancel(ctx))
			v.mu.Lock()
			defer v.mu.Unlock()
			v.fetched = time.Now()
		}
		return nil, nil
	})
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// HasTrees says, without a scan, in which trees this controller may have a file to serve.
func (v *Versions) HasTrees() bus.TreeSet {
	return bus.TreeSet{
		States: len(v.Settings.Gitfs) > 0 || trees.AnyFileIn(v.Settings.FileRoots),
		Pillar: len(v.Settings.GitPillars) > 0 || trees.AnyFileIn(v.Settings.PillarRoots),
	}
}

// TreeProblems says what keeps jobs from getting the trees on the controllers' own disks.
func (v *Versions) TreeProblems(ctx context.Context) []string {
	var problems []string
	answers := askAll(ctx, v, opSurvey, v.surveyHere, surveyRequest{})
	for _, peer := range answers {
		fault := peer.reply.Fault
		if peer.Name == v.Name && peer.err != nil {
			fault = peer.err.Error()
		}
		if fault != "" {
			problems = append(problems, fmt.Sprintf("controller %s: the trees cannot be read: %s", peer.Name, fault))
		}
	}

	if _, err := v.choose(answers, BothTrees); err != nil {
		if _, differ := errors.AsType[differenceError](err); differ || bus.CodeOf(err) == bus.Refused {
			return append(problems, err.Error())
		}
	}

	// Runs are right, but they end with the controller that has the trees.
	var with, without []string
	for _, peer := range answers {
		if peer.err == nil && peer.reply.Empty {
			without = append(without, peer.Name)
		} else if peer.err == nil {
			with = append(with, peer.Name)
		}
	}
	if len(with) > 0 && len(without) > 0 {
		problems = append(problems, fmt.Sprintf("the controllers have different trees (none on %s), "+
			"so jobs depend on %s: run `brine files push` there",
			strings.Join(without, ", "), strings.Join(with, ", ")))
	}
	return problems
}

// OwnTrees answers trees.OpOwn.
func (v *Versions) OwnTrees(ctx context.Context, _ struct{}) (trees.Own, error) {
	own := trees.Own{Listings: map[string]*trees.Listing{}}
	for _, peer := range askAll(ctx, v, opSurvey, v.surveyHere, surveyRequest{}) {
		switch {
		case peer.err != nil && peer.HasTrees.Any():
			own.Down = append(own.Down, peer.Name)
		case peer.err != nil && !errors.Is(peer.err, bus.ErrPeerDown):
			return own, peer.err
		case peer.err == nil && !peer.reply.Empty:
			snapshot, kept := v.snapshots.Open(peer.reply.ID)
			if !kept {
				var err error
				snapshot.Listing, err = v.remoteListing(ctx, peer.reply.ID)
				if err != nil {
					return own, bus.Errorf(bus.Unavailable, "the trees of controller %s: %v", peer.Name, err)
				}
			}
			own.Listings[peer.Name] = snapshot.Listing
		}
	}

	return own, nil
}
