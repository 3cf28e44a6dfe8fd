package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/controller/internal/archive"
	"github.com/brinemesh/brine/controller/internal/dispatch"
	"github.com/brinemesh/brine/controller/internal/history"
	"github.com/brinemesh/brine/controller/internal/node"
	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/config"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/jobs"
)

const (
	// This much is written at once.
	restoreBatchBytes    = 4 << 20
	restoreBatchMessages = 256
	// restorePatience outlasts the start of a cluster.
	restorePatience = time.Minute
)

// Restore loads a backup into a mesh that has run no job, and says on report
// what it did. If this machine's controller is not running, Restore stands in
// for it meanwhile, and gives it the backup's secret if it has none. Nothing is
// replayed: unfinished work comes back paused.
func Restore(ctx context.Context, cfg Config, path string, report io.Writer) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()

	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return restoreStream(ctx, cfg, path, file, report)
	}
	return restore(ctx, cfg, backupFile{path, file}, report)
}

// RestoreFrom is Restore from a stream.
func RestoreFrom(ctx context.Context, cfg Config, from io.Reader, report io.Writer) error {
	return restoreStream(ctx, cfg, "the input", from, report)
}

// restoreStream keeps a private copy meanwhile, since a backup is checked whole before any of it is loaded.
func restoreStream(ctx context.Context, cfg Config, name string, from io.Reader, report io.Writer) error {
	copied, err := os.CreateTemp("", "brine-restore-*")
	if err != nil {
		return err
	}
	// Where an open file can lose its name, not even a crash leaves the secret behind.
	if os.Remove(copied.Name()) != nil {
		defer os.Remove(copied.Name())
	}
	defer copied.Close()

	if _, err := io.Copy(copied, from); err != nil {
		return fmt.Errorf("copy %s: %w", name, err)
	}
	return restore(ctx, cfg, backupFile{name, copied}, report)
}

// backupFile is a backup that can be read more than once.
type backupFile struct {
	name    string
	content io.ReaderAt
}

func (b backupFile) read(take func(archive.Item) error) (archive.Header, error) {
	return archive.Read(b.name, io.NewSectionReader(b.content, 0, math.MaxInt64), take)
}

func restore(ctx context.Context, cfg Config, from backupFile, report io.Writer) error {
	settings, err := cfg.load()
	if err != nil {
		return err
	}
	streams := map[string]bool{}
	header, err := from.read(func(item archive.Item) error {
		streams[item.Stream] = true
		return nil
	})
	if err != nil {
		return err
	}
	store, closeStore, err := openForRestore(ctx, settings, cfg.Log, header)
	if err != nil {
		return err
	}
	defer closeStore()
	for name := range streams {
		if _, err := streamOf(store, name); err != nil {
			return err
		}
	}
	if last, err := store.LastJobEntry(ctx); err != nil || last.Seq > 0 {
		return cmp.Or(err, errors.New("this mesh has jobs of its own, and a restore does not mix two histories. Stop the controllers, move each data_dir aside, and restore again"))
	}
	paused, err := load(ctx, store, from)
	if err != nil {
		return fmt.Errorf("the restore is incomplete (%w). Empty each data_dir, and restore again", err)
	}
	fmt.Fprintf(report, "Restored the backup of %s.\nWarning: returns stored since then are gone, keys deleted or rejected since then are accepted again, and tokens, users and logins revoked since then work again. Check `brine key` and `brine user list`.\n",
		header.Created.Local().Format(time.DateTime))
	if paused > 0 {
		fmt.Fprintf(report, "Unfinished jobs paused: %d. See `brine jobs list --unfinished`, and resume or cancel each.\n", paused)
	}
	return nil
}

func openForRestore(ctx context.Context, settings *config.Controller, log io.Writer, header archive.Header) (*bus.Store, func(), error) {
	secrets, secretErr := node.Secrets(settings)
	if secretErr == nil && !node.ShareAny(secrets, header.Secrets) {
		return nil, nil, errors.New("this controller has another secret than the backup, so the backup's agents would not trust it. " +
			"Stop it and move its data_dir aside, and set cluster_secret to the old one or to none")
	}
	common := settings.Common
	common.PidFile = ""
	process, err := daemon.Start(&common, log)
	if errors.Is(err, daemon.ErrLocked) {
		control, err := connectAsAdmin(ctx, settings)
		if err != nil {
			return nil, nil, err
		}
		if err = awaitRunningStore(ctx, control.Store); err != nil {
			control.Conn.Close()
		}
		return control.Store, control.Conn.Close, err
	}
	if err != nil {
		return nil, nil, err
	}
	if err = secretErr; errors.Is(err, node.ErrNoSecret) {
		err = node.SaveSecrets(settings, header.Secrets...)
	}
	var n *node.Node
	if err == nil {
		n, err = node.Start(ctx, settings, process.Log)
	}
	if err != nil {
		process.Close()
		return nil, nil, err
	}
	closeAll := func() {
		n.Stop()
		process.Close()
	}
	store, err := bus.NewStore(n.Store)
	if err == nil {
		err = awaitStore(ctx, n, store, process.Log)
	}
	if err != nil {
		closeAll()
	}
	return store, closeAll, err
}

// awaitRunningStore waits for the controllers to create the streams, as they do in a cluster that has just started.
func awaitRunningStore(ctx context.Context, store *bus.Store) error {
	giveUp := time.Now().Add(restorePatience)
	for _, stream := range store.Streams() {
		for _, err := stream.Info(ctx); err != nil; _, err = stream.Info(ctx) {
			if time.Now().After(giveUp) || !bus.Pause(ctx, 100*time.Millisecond) {
				return fmt.Errorf("the mesh is not ready, so nothing was restored. Start every controller first (%w)", err)
			}
		}
	}
	return nil
}

// load writes the backup's messages, and returns how many jobs it has paused.
func load(ctx context.Context, store *bus.Store, from backupFile) (paused int, err error) {
	// The keys come last, so that no agent gets in and returns a job that is not back yet.
	admitsAgents := func(item archive.Item) bool {
		return item.Stream == bus.Keys.Stream() || item.Stream == bus.Tokens.Stream()
	}
	var keys []archive.Item
	writer, unfinished := &itemWriter{store: store}, map[jobs.ID]time.Time{}
	_, err = from.read(func(item archive.Item) (err error) {
		switch {
		case admitsAgents(item):
			keys = append(keys, item)
			return nil
		case item.Stream == store.Log.Name():
			noteUnfinished(unfinished, item.Data)
		case item.Stream == bus.Work.Stream() && len(item.Data) > 0:
			// It is paused before it is written, or a running controller would adopt it.
			if item.Data, err = work.Paused(item.Data); err != nil {
				return err
			}
		}
		return writer.add(ctx, item)
	})
	if err != nil {
		return 0, err
	}
	if err := writer.flush(ctx); err != nil {
		return 0, err
	}
	// A job that began while the backup ran is in the log, and its work is not.
	records := bus.OpenBucket[work.Record](store, bus.Work)
	for id, created := range unfinished {
		_, err := records.Put(ctx, bus.Record[work.Record]{Key: string(id), Value: dispatch.RestoredWork(created)})
		if err != nil && bus.CodeOf(err) != bus.Conflict {
			return 0, err
		}
	}
	if paused, err = history.NewSummaries(store, jobs.NewLedger(store)).PauseUnfinished(ctx, store); err != nil {
		return 0, err
	}
	for _, item := range keys {
		if err := writer.add(ctx, item); err != nil {
			return 0, err
		}
	}
	return paused, writer.flush(ctx)
}

// noteUnfinished adds the jobs that a message of the log begins, and drops those that it ends.
func noteUnfinished(unfinished map[jobs.ID]time.Time, message []byte) {
	entries, _ := bus.Decode[[]jobs.Entry](message) // every reader skips what it cannot read
	for _, entry := range entries {
		switch entry.Kind {
		case jobs.KindJob:
			unfinished[entry.JID] = entry.Time
		case jobs.KindDone:
			delete(unfinished, entry.JID)
		}
	}
}

func streamOf(store *bus.Store, name string) (*bus.Stream, error) {
	for _, stream := range store.Lasting() {
		if stream.Name() == name {
			return stream, nil
		}
	}
	return nil, &bus.UnsupportedError{Needs: []string{"stream " + name}}
}

// itemWriter stores a backup's items in batches.
type itemWriter struct {
	store  *bus.Store
	stream *bus.Stream
	batch  []bus.Message
	size   int
}

func (w *itemWriter) add(ctx context.Context, item archive.Item) (err error) {
	if w.stream == nil || w.stream.Name() != item.Stream || w.size > restoreBatchBytes || len(w.batch) == restoreBatchMessages {
		if err := w.flush(ctx); err != nil {
			return err
		}
		if w.stream, err = streamOf(w.store, item.Stream); err != nil {
			return err
		}
	}
	w.batch, w.size = append(w.batch, bus.RestoredMessage(item.Subject, item.Data)), w.size+len(item.Data)
	return nil
}

func (w *itemWriter) flush(ctx context.Context) error {
	batch := w.batch
	if w.batch, w.size = nil, 0; len(batch) == 0 {
		return nil
	}
	return cmp.Or(w.stream.Append(ctx, batch)...)
}
