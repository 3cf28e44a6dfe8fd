package versions

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/internal/fileserver"
	"github.com/brinemesh/brine/internal/trees"
	"github.com/brinemesh/brine/internal/value"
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

// holding is what one controller has on its disk.
type holding struct {
	ID    string `json:"id"`
	Empty bool   `json:"empty,omitempty"`
	// States and Pillar are digests of the files alone, without the settings that go with them.
	States string `json:"states"`
	Pillar string `json:"pillar"`
	Fault  string `json:"fault,omitempty"`
}

// fileDigest is the digest of the files in one version of a manifest.
type fileDigest struct{ version, digest string }

func (v *Versions) surveyHere(ctx context.Context, request surveyRequest) (holding, error) {
	look := v.snapshots.Peek
	if request.Keep {
		look = v.snapshots.Take
	}
	snapshot, err := look(ctx)
	if err != nil {
		return holding{}, err
	}

	held := holding{ID: snapshot.ID(), Empty: snapshot.Empty()}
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
		if survey == surveys || !bus.Pause(ctx, betweenSurveys) {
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

// choose passes over the controllers without trees, unless that is all of them.
// The first by name decides on the settings that travel with the state tree.
func (v *Versions) choose(answers []answer[holding], need Need) (string, error) {
	var holders, empty []answer[holding]
	var down []string
	for _, said := range answers {
		switch {
		case errors.Is(said.err, bus.ErrPeerDown) && said.HasTrees:
			down = append(down, said.Name)
		case errors.Is(said.err, bus.ErrPeerDown):
		case said.err != nil:
			return "", said.err
		case said.reply.Empty:
			empty = append(empty, said)
		default:
			holders = append(holders, said)
		}
	}

	switch {
	case len(holders) > 0:
		return holders[0].reply.ID, compareHoldings(holders, need)
	case len(down) > 0:
		return "", bus.Errorf(bus.Refused, "the trees are only on a controller that is down (%s): start it, "+
			"and run `brine files push` there so that every controller can serve them", strings.Join(down, ", "))
	case len(answers) < v.Expected && time.Since(v.started) < joinTimeout:
		return "", bus.Errorf(bus.Unavailable, "only %d of %d controllers have joined, and none of them has trees",
			len(answers), v.Expected)
	}
	return empty[0].reply.ID, nil
}

func compareHoldings(holders []answer[holding], need Need) error {
	first := holders[0].reply
	differs := func(said answer[holding]) bool {
		return said.reply.Pillar != first.Pillar || need == BothTrees && said.reply.States != first.States
	}
	if !slices.ContainsFunc(holders, differs) {
		return nil
	}

	var each []string
	for _, said := range holders {
		if said.reply.Fault != "" {
			each = append(each, said.Name+" cannot read its own")
		} else {
			each = append(each, said.Name+" has "+said.reply.ID)
		}
	}
	return differenceError(strings.Join(each, ", "))
}

func (v *Versions) usesGit() bool { return len(v.Settings.Gitfs)+len(v.Settings.GitPillars) > 0 }

// catchUp mends the usual cause of a difference: one controller has fetched a commit before the others.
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

// HasTrees reports, without a scan, whether this controller may have any file to serve.
func (v *Versions) HasTrees() bool {
	if v.usesGit() {
		return true
	}

	for _, roots := range []*value.Dict{v.Settings.FileRoots, v.Settings.PillarRoots} {
		for _, listed := range roots.All() {
			folders, _ := value.Sequence(listed)
			if slices.ContainsFunc(folders, func(folder value.Value) bool { return hasEntries(value.Text(folder)) }) {
				return true
			}
		}
	}
	return false
}

func hasEntries(root string) bool {
	root, _, _ = strings.Cut(root, fileserver.AnyEnv)
	folder, err := os.Open(root)
	if err != nil {
		return !errors.Is(err, os.ErrNotExist)
	}
	defer folder.Close()

	_, err = folder.Readdirnames(1)
	return !errors.Is(err, io.EOF)
}

// TreeProblems says what keeps jobs from getting the trees on the controllers' own disks.
func (v *Versions) TreeProblems(ctx context.Context) []string {
	var problems []string
	answers := askAll(ctx, v, opSurvey, v.surveyHere, surveyRequest{})
	for _, said := range answers {
		fault := said.reply.Fault
		if said.Name == v.Name && said.err != nil {
			fault = said.err.Error()
		}
		if fault != "" {
			problems = append(problems, fmt.Sprintf("controller %s: the trees cannot be read: %s", said.Name, fault))
		}
	}

	if _, err := v.choose(answers, BothTrees); err != nil {
		if _, differ := errors.AsType[differenceError](err); differ || bus.CodeOf(err) == bus.Refused {
			return append(problems, err.Error())
		}
	}

	// Runs are right, but they end with the controller that has the trees.
	var with, without []string
	for _, said := range answers {
		if said.err == nil && said.reply.Empty {
			without = append(without, said.Name)
		} else if said.err == nil {
			with = append(with, said.Name)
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
	for _, said := range askAll(ctx, v, opSurvey, v.surveyHere, surveyRequest{}) {
		switch {
		case said.err != nil && said.HasTrees:
			own.Down = append(own.Down, said.Name)
		case said.err != nil && !errors.Is(said.err, bus.ErrPeerDown):
			return own, said.err
		case said.err == nil && !said.reply.Empty:
			snapshot, kept := v.snapshots.Open(said.reply.ID)
			if !kept {
				var err error
				if snapshot.Listing, err = v.borrowListing(ctx, said.reply.ID); err != nil {
					return own, bus.Errorf(bus.Unavailable, "the trees of controller %s: %v", said.Name, err)
				}
			}
			own.Listings[said.Name] = snapshot.Listing
		}
	}
	return own, nil
}
