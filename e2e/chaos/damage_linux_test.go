package chaos

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/brinemesh/brine/internal/protocol/admin"
)

// timeToNotice is how long the controllers get to compare the replicas.
const timeToNotice = 5 * time.Second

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
		if err := m.awaitMending(server); err != nil {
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

// awaitMending returns once the status has shown a whole store for long enough to have found any damage.
func (m *mesh) awaitMending(server *process) error {
	wholeSince := time.Now()
	return eventually(func() error {
		if err := m.checkStore(server); err != nil {
			wholeSince = time.Now()
			return err
		}
		if time.Since(wholeSince) < timeToNotice {
			return errUnsettled
		}
		return nil
	})
}

// checkStore returns what the status says is wrong with the store. It follows the advice for a stock server.
func (m *mesh) checkStore(server *process) error {
	status, err := admin.OpStatus.Call(m.t.Context(), m.controls[0], struct{}{})
	if err != nil {
		return err
	}

	for _, problem := range status.Problems {
		if strings.Contains(problem, "on "+server.name) && strings.Contains(problem, "move its store aside") {
			m.note("as the status advises: " + problem)
			server.stop(syscall.SIGTERM)
			defer server.start()
			return errors.Join(errors.New(problem), os.RemoveAll(filepath.Join(server.storeDir, "jetstream")))
		}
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
