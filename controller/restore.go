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

	"github.com/brinemesh/brine/controller/internal/access"
	"github.com/brinemesh/brine/controller/internal/archive"
	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/controller/internal/dispatch"
	"github.com/brinemesh/brine/controller/internal/history"
	"github.com/brinemesh/brine/controller/internal/node"
	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	// This much is written at once.
	restoreBatchBytes    = 4 << 20
	restoreBatchMessages = 256
)

// Restore loads a backup into a mesh that has given its agents no work, and says on report
// what it did. If this machine's controller is not running, Restore stands in
// for it meanwhile, and gives it the backup's secret if it has none. Nothing is
// replayed: unfinished work comes back paused. Users come back suspended.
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

// restoreStream copies the stream to a private file, since a backup is checked whole before any of it is loaded.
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

func (b backupFile) read(take func(archive.Item) error) (archive.Contents, error) {
	return archive.Read(b.name, io.NewSectionReader(b.content, 0, math.MaxInt64), take)
}

// CheckBackup reads a whole backup as a restore would, and says on report what it holds. It needs no mesh and
// no settings. It fails on a backup that this brine cannot restore, and on one of a damaged store.
func CheckBackup(name string, from io.Reader, report io.Writer) error {
	backup, err := archive.Read(name, from, checkItem)
	if err == nil {
		err = damageIn(name, backup)
	}
	if err != nil {
		return err
	}

	_, err = fmt.Fprintf(report, "Checked %s: a whole backup of %s, with %d records.\n",
		name, backup.Created.Local().Format(time.DateTime), backup.Records)
	return err
}

func checkItem(item archive.Item) error {
	_, _, err := restoredItem(item)
	return err
}

// restoredItem returns what a restore writes for an item of a backup, and whether it writes anything.
func restoredItem(item archive.Item) (_ archive.Item, keep bool, err error) {
	switch {
	case !bus.IsBackedUp(item.Stream):
		return item, false, &bus.UnsupportedError{Needs: []string{"stream " + item.Stream}}
	case item.Stream == bus.Work.Stream() && len(item.Data) > 0:
		// It is paused before it is written, or a running controller would adopt it.
		item.Data, err = work.Paused(item.Data)
		return item, err == nil, err
	}

	item.Data, keep, err = access.Restored(item.Stream, item.Data)
	return item, keep, err
}

func restore(ctx context.Context, cfg Config, from backupFile, report io.Writer) error {
	settings, err := cfg.load()
	if err != nil {
		return err
	}

	// Nothing is written until the whole backup is known to be readable.
	backup, err := from.read(checkItem)
	if err != nil {
		return err
	}

	store, closeStore, err := openForRestore(ctx, settings, cfg.Log, backup.Header)
	if err != nil {
		return err
	}
	defer closeStore()

	if err := checkUnused(ctx, store, from); err != nil {
		return err
	}

	paused, err := load(ctx, store, from, backup.Damage)
	if err != nil {
		return fmt.Errorf("the restore is incomplete (%w). Empty each data_dir, and restore again", err)
	}

	fmt.Fprintf(report, "Restored the backup of %s.\n"+
		"Warning: returns stored since then are gone, and keys deleted or rejected since then are accepted again: "+
		"check `brine key`.\n"+
		"Users are suspended until `brine user confirm` names them. Join tokens and logins are not restored.\n",
		backup.Created.Local().Format(time.DateTime))
	if paused > 0 {
		fmt.Fprintf(report,
			"Unfinished jobs paused: %d. See `brine jobs list --unfinished`, and resume or cancel each.\n", paused)
	}
	if err := damageIn(from.name, backup); err != nil {
		fmt.Fprintf(report, "Warning: %v\nThe mesh counts as damaged until `brine store accept-loss`.\n", err)
	}
	recordEvent(ctx, store, "brine/restore", cfg.User, backup, report)
	return nil
}

// checkUnused refuses a mesh that has given its agents work, or that has any job of the backup.
// Runners and pings do not count, since a monitor or a waiting admin sends those to an empty mesh too.
func checkUnused(ctx context.Context, store *bus.Store, from backupFile) error {
	inUse := func(id jobs.ID) error {
		return fmt.Errorf("this mesh has jobs of its own, such as %s, and a restore does not mix two histories. "+
			"Stop the controllers, move each data_dir aside, and restore again", id)
	}

	ledger, own := jobs.NewLedger(store), map[string]jobs.ID{}
	err := store.Log.Scan(ctx, bus.AnyJobLogSubject, 0, func(m bus.Message) error {
		entries, _ := bus.Decode[[]jobs.Entry](m.Data) // every reader skips what it cannot read
		if len(entries) == 0 || entries[0].Kind != jobs.KindJob {
			return nil
		}

		job, err := ledger.JobOf(ctx, &entries[0])
		if err != nil {
			return err
		}

		isPing := len(job.Calls) == 1 && job.Function() == "test.ping"
		if !job.Runner && !isPing {
			return inUse(job.ID)
		}
		own[m.Subject] = job.ID
		return nil
	})
	if err != nil || len(own) == 0 {
		return err
	}

	// A job that is in both would be stored twice.
	_, err = from.read(func(item archive.Item) error {
		if id, shared := own[item.Subject]; shared {
			return inUse(id)
		}
		return nil
	})
	return err
}

func openForRestore(
	ctx context.Context, settings *config.Controller, log io.Writer, header archive.Header,
) (*bus.Store, func(), error) {
	secrets, secretErr := node.Secrets(settings)
	if secretErr == nil && !node.ShareAny(secrets, header.Secrets) {
		return nil, nil, errors.New("this controller has another secret than the backup, " +
			"so the backup's agents would not trust it. " +
			"Stop it and move its data_dir aside, and set cluster_secret to the old one or to none")
	}

	// If the controller runs, the restore goes through it. Otherwise it starts the store itself.
	common := settings.Common
	common.PidFile = ""
	process, err := daemon.Start(&common, log)
	if errors.Is(err, daemon.ErrLocked) {
		control, err := connectAsAdmin(ctx, settings)
		if err != nil {
			return nil, nil, err
		}
		err = awaitRunningStore(ctx, control.Store)
		if err != nil {
			control.Conn.Close()
		}
		return control.Store, control.Conn.Close, err
	}

	if err != nil {
		return nil, nil, err
	}

	// A controller that has no secret yet takes the backup's, so that the agents trust it.
	err = secretErr
	if errors.Is(err, node.ErrNoSecret) {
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
	for _, stream := range store.Streams() {
		if _, err := awaitInfo(ctx, stream); err != nil {
			return fmt.Errorf("the mesh is not ready, so nothing was restored. Start every controller first (%w)", err)
		}
	}
	return nil
}

// load writes the backup's messages, and returns how many jobs it has paused.
func load(ctx context.Context, store *bus.Store, from backupFile, damage []bus.Damage) (paused int, err error) {
	// The controllers forget what the mesh had lost, and learn what the backup lacks before any key is back.
	if err := store.ResetChecks(ctx); err != nil {
		return 0, err
	}
	if len(damage) > 0 {
		if err := store.ReportDamage(ctx, damage...); err != nil {
			return 0, err
		}
	}

	// The keys come last, so that no agent gets in and returns a job that is not back yet.
	var keys []archive.Item
	writer, unfinished := &itemWriter{store: store}, map[jobs.ID]time.Time{}
	_, err = from.read(func(item archive.Item) error {
		item, keep, err := restoredItem(item)
		switch {
		case err != nil || !keep:
			return err
		case item.Stream == bus.Keys.Stream():
			keys = append(keys, item)
			return nil
		case item.Stream == store.Log.Name():
			noteUnfinished(unfinished, item.Data)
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
	paused, err = history.NewSummaries(store, jobs.NewLedger(store)).PauseUnfinished(ctx, store)
	if err != nil {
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
	for _, stream := range store.BackedUp() {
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
	full := w.size > restoreBatchBytes || len(w.batch) == restoreBatchMessages
	if w.stream == nil || w.stream.Name() != item.Stream || full {
		if err := w.flush(ctx); err != nil {
			return err
		}
		w.stream, err = streamOf(w.store, item.Stream)
		if err != nil {
			return err
		}
	}

	w.batch = append(w.batch, bus.RestoredMessage(item.Subject, item.Data, clock.Now()))
	w.size += len(item.Data)
	return nil
}

func (w *itemWriter) flush(ctx context.Context) error {
	batch := w.batch
	w.batch, w.size = nil, 0
	if len(batch) == 0 {
		return nil
	}
	return cmp.Or(w.stream.Append(ctx, batch)...)
}
