package versions

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// What controllers ask of each other.
const (
	opSurvey   bus.PeerOp[surveyRequest, localTrees] = "trees-survey"
	opListing  bus.PeerOp[part, []byte]              = "trees-listing"
	opContent  bus.PeerOp[part, []byte]              = "trees-content"
	opFind     bus.PeerOp[string, []string]          = "trees-find"
	opSettings bus.PeerOp[struct{}, profile]         = "settings"
)

const (
	// A controller that has trees gets attempts of peerAttempt until its lease or peerTimeout ends. The others get one.
	peerAttempt = 2 * time.Second
	peerTimeout = 20 * time.Second
	// deadAttempt is for one whose lease has run out, in case it has just come back.
	deadAttempt = 250 * time.Millisecond
)

var errNotKept = bus.Errorf(bus.NotFound, "no such version is kept")

// part asks for up to bus.ChunkSize bytes of a snapshot's listing, or of one of its files.
type part struct {
	Version string `json:"version"`
	Hash    string `json:"hash,omitempty"`
	Offset  int64  `json:"offset"`
}

// ServePeers answers the other controllers until ctx ends.
func (v *Versions) ServePeers(ctx context.Context) error {
	if v.Lone {
		return nil
	}

	return errors.Join(
		opSurvey.Serve(ctx, v.Control, v.Name, v.surveyHere),
		opListing.Serve(ctx, v.Control, v.Name, v.listingHere),
		opContent.Serve(ctx, v.Control, v.Name, v.contentHere),
		opFind.Serve(ctx, v.Control, v.Name, v.findHere),
		opSettings.Serve(ctx, v.Control, v.Name, v.profileHere),
	)
}

// others returns the other controllers by name, running or not.
func (v *Versions) others(ctx context.Context) []bus.Member {
	if v.Lone {
		return nil
	}

	// While a cluster forms, one that has only just joined may already be giving jobs its trees.
	if len(v.Leases.Members()) < v.Expected {
		v.Leases.Discover(ctx)
	}
	return slices.DeleteFunc(v.Leases.Members(), func(member bus.Member) bool { return member.Name == v.Name })
}

// ask fails with bus.ErrPeerDown for a controller that is not to be waited for.
func ask[Request, Reply any](
	ctx context.Context, v *Versions, peer bus.Member, op bus.PeerOp[Request, Reply], request Request,
) (Reply, error) {
	limit := peerAttempt
	if !peer.Alive {
		limit = deadAttempt
	}

	for began := time.Now(); ; {
		attempt, cancel := context.WithTimeout(ctx, limit)
		reply, err := op.Call(attempt, v.Control, peer.Name, request)
		cancel()

		switch {
		case bus.CodeOf(err) != bus.Unknown:
			return reply, err
		case ctx.Err() == nil && (!peer.HasTrees.Any() || !v.Leases.Alive(peer.Name)):
			return reply, bus.ErrPeerDown
		case ctx.Err() != nil || time.Since(began) > peerTimeout:
			return reply, bus.Errorf(bus.Unavailable, "controller %s has not answered", peer.Name)
		}
		limit += peerAttempt // a large tree takes a while to scan
	}
}

// answer is what one controller said.
type answer[Reply any] struct {
	bus.Member
	reply Reply
	err   error
}

// askAll returns the answers of all controllers, by name. here answers for this one.
func askAll[Request, Reply any](
	ctx context.Context, v *Versions, op bus.PeerOp[Request, Reply],
	here func(context.Context, Request) (Reply, error), request Request,
) []answer[Reply] {
	others := v.others(ctx)
	answers := make([]answer[Reply], len(others))

	var asking sync.WaitGroup
	for i, peer := range others {
		asking.Go(func() {
			reply, err := ask(ctx, v, peer, op, request)
			answers[i] = answer[Reply]{peer, reply, err}
		})
	}
	reply, err := here(ctx, request)
	asking.Wait()

	place := 0
	for place < len(others) && others[place].Name < v.Name {
		place++
	}
	return slices.Insert(answers, place, answer[Reply]{bus.Member{Name: v.Name, Alive: true}, reply, err})
}

// askAny returns a part of a snapshot from the first other controller that has it.
func (v *Versions) askAny(ctx context.Context, op bus.PeerOp[part, []byte], asked part) ([]byte, error) {
	others := v.others(ctx)
	likely := func(peer bus.Member) bool { return peer.Alive && peer.HasTrees.Any() }
	others = slices.Concat(
		slices.DeleteFunc(slices.Clone(others), func(peer bus.Member) bool { return !likely(peer) }),
		slices.DeleteFunc(others, likely),
	)

	failure := errNotKept
	for _, peer := range others {
		data, err := ask(ctx, v, peer, op, asked)
		switch {
		case err == nil:
			return data, nil
		case errors.Is(err, bus.ErrPeerDown) && peer.HasTrees.Any():
			failure = bus.Errorf(bus.Unavailable, "version %s of the trees is not published, and controller %s, "+
				"which may have it, is down", asked.Version, peer.Name)
		case !errors.Is(err, bus.ErrPeerDown) && bus.CodeOf(err) != bus.NotFound:
			failure = err
		}
	}

	// A controller that has only just joined may be the one that has it.
	if errors.Is(failure, errNotKept) && !v.Lone && v.Leases.Discover(ctx) {
		return v.askAny(ctx, op, asked)
	}
	return nil, failure
}

// openRemote returns a version that is read from the snapshots of other controllers. It fails with errNotKept.
func (v *Versions) openRemote(ctx context.Context, id string) (trees.Tree, error) {
	v.mu.Lock()
	tree, known := v.atPeers[id]
	v.mu.Unlock()
	if known {
		return tree, nil
	}

	listing, err := v.remoteListing(ctx, id)
	if err != nil {
		return trees.Tree{}, err
	}
	read := v.remoteChunks.Through(func(ctx context.Context, hash string, start int64) ([]byte, error) {
		data, err := v.askAny(ctx, opContent, part{id, hash, start})
		if errors.Is(err, errNotKept) {
			err = fileserver.ErrChanged
		}
		return data, err
	})

	v.mu.Lock()
	defer v.mu.Unlock()
	v.atPeers[id] = listing.Tree(read, read)
	return v.atPeers[id], nil
}

func (v *Versions) remoteListing(ctx context.Context, id string) (*trees.Listing, error) {
	shared, err, _ := v.calls.Do("listing "+id, func() (any, error) {
		// Others wait for it, so it must not end with the request that began it.
		ctx := context.WithoutCancel(ctx)

		var encoded []byte
		for {
			data, err := v.askAny(ctx, opListing, part{Version: id, Offset: int64(len(encoded))})
			if err != nil {
				return nil, err
			}
			encoded = append(encoded, data...)
			if len(data) < bus.ChunkSize {
				return trees.DecodeListing(encoded, id)
			}
		}
	})

	listing, _ := shared.(*trees.Listing)
	return listing, err
}

type encodedListing struct {
	id   string
	data []byte
}

func (v *Versions) listingHere(_ context.Context, asked part) ([]byte, error) {
	snapshot, kept := v.snapshots.Open(asked.Version)
	if !kept {
		return nil, errNotKept
	}

	// A large one is asked for in many parts.
	v.mu.Lock()
	encoded := v.encoded
	v.mu.Unlock()
	if encoded.id != asked.Version {
		encoded = encodedListing{asked.Version, bus.Encode(snapshot.Listing)}
		v.mu.Lock()
		v.encoded = encoded
		v.mu.Unlock()
	}
	return bus.Chunk{Offset: int(asked.Offset)}.Of(encoded.data), nil
}

func (v *Versions) contentHere(ctx context.Context, asked part) ([]byte, error) {
	snapshot, kept := v.snapshots.Open(asked.Version)
	if !kept {
		return nil, errNotKept
	}

	for _, source := range []fileserver.Source{snapshot.Tree.States, snapshot.Tree.Pillar} {
		data, err := source.Content(ctx, asked.Hash, asked.Offset, bus.ChunkSize)
		if !errors.Is(err, fileserver.ErrChanged) {
			return data, err
		}
	}
	return nil, errNotKept
}

// findHere returns the latest snapshot whose state tree can give content with a hash, if there is one.
func (v *Versions) findHere(ctx context.Context, hash string) ([]string, error) {
	ids, err := v.snapshots.IDs()
	for _, id := range ids {
		snapshot, kept := v.snapshots.Open(id)
		if !kept {
			continue
		}
		if _, err := snapshot.Tree.States.Content(ctx, hash, 0, 1); err == nil {
			return []string{id}, nil
		}
	}
	return nil, err
}

// snapshotsWith is findHere for all controllers. Its error says that there may be more.
func (v *Versions) snapshotsWith(ctx context.Context, hash string) ([]string, error) {
	if ids, err := v.findHere(ctx, hash); len(ids) > 0 || v.Lone {
		return ids, err
	}

	var ids []string
	var failure error
	for _, peer := range askAll(ctx, v, opFind, v.findHere, hash) {
		ids = append(ids, peer.reply...)
		if peer.err != nil && peer.HasTrees.Any() {
			failure = bus.Errorf(bus.Unavailable, "controller %s may have the file, but %v", peer.Name, peer.err)
		}
	}
	return ids, failure
}
