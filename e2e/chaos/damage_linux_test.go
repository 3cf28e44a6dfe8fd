package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// damage kills a server, and spoils one file of its messages. To heal, it starts the server and waits for the mending.
func (m *mesh) damage(server *process, kind faultKind, random *rand.Rand) (heal func()) {
	server.stop(syscall.SIGKILL)

	path, content, err := pickStoreFile(server, random)
	if err == nil {
		at := random.IntN(len(content))
		m.note(fmt.Sprintf("%s at byte %d of %d in %s", kind, at, len(content), path))
		if kind == flip {
			content[at] ^= 1 << random.IntN(8)
		} else {
			content = content[:at]
		}
		err = os.WriteFile(path, content, 0o600)
	}
	if err != nil {
		m.t.Errorf("damage the store of %s: %v", server.name, err)
	}

	return func() {
		server.start()
		if err := m.awaitMending(server, streamOf(path)); err != nil {
			m.t.Errorf("the store of %s was not mended after a %s in %s: %v", server.name, kind, path, err)
		}
	}
}

// pickStoreFile returns a file that holds messages: half of the time the history's, which is what the checks read.
func pickStoreFile(server *process, random *rand.Rand) (path string, content []byte, err error) {
	paths, err := filepath.Glob(filepath.Join(server.storeDir, "jetstream/BRINE/streams/*/msgs/*.blk"))
	if err != nil {
		return "", nil, err
	}
	if random.IntN(2) == 0 {
		paths = slices.DeleteFunc(paths, func(path string) bool { return !strings.Contains(path, "/BRINE_LOG/") })
	}

	random.Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
	for _, path := range paths {
		if content, err := os.ReadFile(path); err != nil || len(content) > 0 {
			return path, content, err
		}
	}
	return "", nil, errors.New("no file holds a message")
}

// streamOf returns the stream to which a file of messages belongs.
func streamOf(path string) string { return filepath.Base(filepath.Dir(filepath.Dir(path))) }

// awaitMending returns once the server's replica of a stream has the same records as another, and the status shows
// a whole store. Damage that does not go by itself must be named by the status, whose advice is then followed.
func (m *mesh) awaitMending(server *process, stream string) error {
	ctx, name, advised := m.t.Context(), m.natsName(server), false
	heedStatus := func() error {
		status, err := admin.OpStatus.Call(ctx, m.controls[0], struct{}{})
		if err != nil {
			return err
		}

		// Each controller goes on naming the replica until it has read the new one.
		named := slices.IndexFunc(status.Problems, func(problem string) bool {
			return strings.Contains(problem, " on "+name+" ") && strings.Contains(problem, "move its store aside")
		})
		if named >= 0 && !advised {
			advised = true
			m.note("as the status advises: " + status.Problems[named])
			m.emptyStore(server)
		}
		return checkStore(status)
	}

	return eventually(func() error {
		if err := heedStatus(); err != nil {
			return err
		}
		if err := compareReplica(ctx, m.controls[0].Store.Stream(stream), name); err != nil {
			return err
		}
		return heedStatus()
	})
}

// natsName returns the name that a server has in NATS, and so in the status.
func (m *mesh) natsName(server *process) string {
	if m.mode == embedded {
		return server.name
	}
	return "nats-" + strings.ReplaceAll(server.ip, ".", "-") + "-4222"
}

// emptyStore restarts a stock server without its store.
func (m *mesh) emptyStore(server *process) {
	server.stop(syscall.SIGTERM)
	if err := os.RemoveAll(filepath.Join(server.storeDir, "jetstream")); err != nil {
		m.t.Error(err)
	}
	server.start()
}

// checkStore returns what a status says is wrong with the store.
func checkStore(status admin.Status) error {
	for _, problem := range status.Problems {
		if strings.Contains(problem, "damaged") || strings.Contains(problem, "has lost") {
			return errors.New(problem)
		}
	}

	behind := func(stream admin.StreamStatus) bool { return stream.Current < stream.Replicas }
	if len(status.Streams) == 0 || slices.ContainsFunc(status.Streams, behind) {
		return fmt.Errorf("the streams are at %+v", status.Streams)
	}
	return nil
}

// compareReplica returns nil if a server can read the same records of a stream as the others.
// The stream is being written, so they are read both before and after that server.
func compareReplica(ctx context.Context, stream *bus.Stream, server string) error {
	isOther := func(name string) bool { return name != server }
	before, errBefore := readThrough(ctx, stream, isOther)
	own, errOwn := readThrough(ctx, stream, func(name string) bool { return name == server })
	after, errAfter := readThrough(ctx, stream, isOther)
	if err := errors.Join(errBefore, errOwn, errAfter); err != nil {
		return err
	}

	has := func(seqs []uint64, seq uint64) bool {
		_, found := slices.BinarySearch(seqs, seq)
		return found
	}
	for _, seq := range before {
		if has(after, seq) && !has(own, seq) {
			return fmt.Errorf("%s cannot read record %d of %s", server, seq, stream.Name())
		}
	}
	for _, seq := range own {
		if len(before) > 0 && seq < before[len(before)-1] && !has(before, seq) {
			return fmt.Errorf("%s has record %d of %s, which was deleted", server, seq, stream.Name())
		}
	}
	return nil
}

// readThrough returns the sequences of a stream's records, as the wanted servers give them.
func readThrough(ctx context.Context, stream *bus.Stream, wanted func(server string) bool) ([]uint64, error) {
	info, err := stream.Info(ctx)
	if err != nil {
		return nil, err
	}

	// A read goes to any replica.
	const maxMisses = 50
	var all []uint64
	for last, misses := uint64(0), 0; last < info.State.LastSeq; {
		server, seqs, err := stream.ReadReplica(ctx, last)
		switch {
		case err != nil:
			return nil, err
		case misses == maxMisses:
			return nil, fmt.Errorf("a replica of %s does not answer", stream.Name())
		case !wanted(server):
			misses++
		case len(seqs) == 0:
			return all, nil
		default:
			all = append(all, seqs...)
			last, misses = seqs[len(seqs)-1], 0
		}
	}
	return all, nil
}
