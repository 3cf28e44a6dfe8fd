package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/controller/internal/archive"
	"github.com/brinemesh/brine/controller/internal/history"
	"github.com/brinemesh/brine/controller/internal/node"
	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/config"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/jobs"
)

// restoreBatch is how many bytes are written at once.
const restoreBatch = 4 << 20

// Restore loads a backup into a mesh that has run no job, and says on report
// what it did. If this machine's controller is not running, Restore stands in
// for it meanwhile, and gives it the backup's secret if it has none. Nothing is
// replayed: unfinished work comes back paused.
func Restore(ctx context.Context, cfg Config, path string, report io.Writer) error {
	settings, err := cfg.load()
	if err != nil {
		return err
	}
	header, err := archive.Read(path, func(archive.Item) error { return nil })
	if err != nil {
		return err
	}
	store, closeStore, err := openForRestore(ctx, settings, cfg.Log, header)
	if err != nil {
		return err
	}
	defer closeStore()
	if last, err := store.LastJobEntry(ctx); err != nil || last.Seq > 0 {
		return cmp.Or(err, errors.New("this mesh has jobs of its own, and a restore does not mix two histories. Stop the controllers, move each data_dir aside, and restore again"))
	}
	paused, err := load(ctx, store, path)
	if err != nil {
		return fmt.Errorf("the restore is incomplete (%w). Empty each data_dir, and restore again", err)
	}
	fmt.Fprintf(report, "Restored the backup of %s.\nWarning: returns stored since then are gone, and keys deleted or rejected since then are accepted again. Check `brine key`.\n",
		header.Created.Local().Format(time.DateTime))
	if paused > 0 {
		fmt.Fprintf(report, "%d unfinished jobs are paused. See `brine jobs list --unfinished`, and resume or cancel each.\n", paused)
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
		return control.Store, control.Conn.Close, nil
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

// load writes the backup's messages, and returns how many jobs it has paused.
func load(ctx context.Context, store *bus.Store, path string) (paused int, err error) {
	var batch []bus.Message
	var stream *bus.Stream
	size := 0
	flush := func() error {
		if len(batch) == 0 {
			return nil
		}
		errs := stream.Append(ctx, batch)
		batch, size = nil, 0
		return cmp.Or(errs...)
	}
	streams := store.Lasting()
	_, err = archive.Read(path, func(item archive.Item) (err error) {
		if stream == nil || stream.Name() != item.Stream || size > restoreBatch || len(batch) == 256 {
			if err := flush(); err != nil {
				return err
			}
			i := slices.IndexFunc(streams, func(s *bus.Stream) bool { return s.Name() == item.Stream })
			if i < 0 {
				return &bus.UnsupportedError{Needs: []string{"stream " + item.Stream}}
			}
			stream = streams[i]
		}
		if item.Stream == bus.Work.Stream() {
			// It is paused before it is written, or a running controller would adopt it.
			item.Data, err = work.Paused(item.Data)
		}
		batch, size = append(batch, bus.Message{Subject: item.Subject, Data: item.Data}), size+len(item.Data)
		return err
	})
	if err = cmp.Or(err, flush()); err != nil {
		return 0, err
	}
	return history.NewSummaries(store, jobs.NewLedger(store)).PauseUnfinished(ctx, store)
}
