package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/controller/internal/announce"
	"github.com/brinemesh/brine/controller/internal/archive"
	"github.com/brinemesh/brine/controller/internal/node"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

// storeTimeout outlasts the start of a cluster.
const storeTimeout = time.Minute

func connectAsAdmin(ctx context.Context, settings *config.Controller) (*bus.Control, error) {
	credentials, err := bus.ReadCredentials(filepath.Join(settings.DataDir, bus.CredentialsFile))
	if err != nil {
		return nil, fmt.Errorf("the controller's credentials: %w", err)
	}
	return credentials.Control(ctx)
}

// Backup saves a mesh to a file, and says so on report. The file holds the cluster secrets. A link is followed,
// and a pipe or a device is written into. A plain file is replaced only by a whole backup of a sound store.
//
// A damaged store is saved too, and Backup then returns an error that names the damage.
func Backup(ctx context.Context, cfg Config, path string, report io.Writer) error {
	source, err := openForBackup(ctx, cfg, report)
	if err != nil {
		return err
	}
	defer source.close()

	earlier, err := os.Stat(path)
	replaces := err == nil && earlier.Mode().IsRegular() && earlier.Size() > 0
	save := func(content io.Reader) error { return saveAt(path, content) }

	saved, err := source.write(ctx, save, replaces)
	if errors.Is(err, errNotSound) {
		fmt.Fprintf(report, "%s is left as it was, since it may be the last sound backup.\n", path)
		path += ".damaged"
		saved, err = source.write(ctx, save, false)
	}
	if err != nil {
		return fmt.Errorf("%s cannot be written: %w", path, err)
	}
	return source.finish(ctx, saved, path, report)
}

// BackupTo is Backup into a stream.
func BackupTo(ctx context.Context, cfg Config, to, report io.Writer) error {
	source, err := openForBackup(ctx, cfg, report)
	if err != nil {
		return err
	}
	defer source.close()

	saved, err := source.write(ctx, func(content io.Reader) error {
		_, err := io.Copy(to, content)
		return err
	}, false)
	if err != nil {
		return fmt.Errorf("the output cannot be written: %w", err)
	}
	return source.finish(ctx, saved, "the output", report)
}

// backupSource is a store that is open for a backup.
type backupSource struct {
	store *bus.Store
	close func()
	// stopped says that the store is a copy of this controller's, in which an event would be lost.
	stopped bool
	secrets []trust.Secret
	user    string
}

// openForBackup connects to the mesh, unless this machine's controller has a store and is stopped.
func openForBackup(ctx context.Context, cfg Config, report io.Writer) (*backupSource, error) {
	settings, err := cfg.load()
	if err != nil {
		return nil, err
	}
	source := &backupSource{user: cfg.User}
	source.secrets, err = node.Secrets(settings)
	if err != nil {
		return nil, fmt.Errorf("a backup is made on a controller, by the account that runs it: %w", err)
	}

	// The lock on data_dir is free only while the controller is stopped.
	if _, err := os.Stat(settings.DataDir); err == nil && node.ModeOf(settings) != node.External {
		if unlock, err := daemon.Lock(settings.DataDir); err == nil {
			fmt.Fprintln(report, "This controller is stopped, so the backup has its store as it was at the stop.")
			return source, source.openStopped(ctx, settings, unlock)
		}
	}

	control, err := connectAsAdmin(ctx, settings)
	if err != nil {
		return nil, err
	}
	source.store, source.close = control.Store, control.Conn.Close
	return source, nil
}

func (s *backupSource) openStopped(ctx context.Context, settings *config.Controller, unlock func()) error {
	store, closeCopy, err := node.OpenCopy(ctx, settings, zerolog.Nop())
	if err != nil {
		unlock()
		return err
	}

	s.store, s.stopped = store, true
	s.close = func() {
		closeCopy()
		unlock()
	}
	return nil
}

var errNotSound = errors.New("the store is damaged")

// write hands a backup to save. With onlySound, the backup of a damaged store ends early, in errNotSound.
func (s *backupSource) write(
	ctx context.Context, save func(io.Reader) error, onlySound bool,
) (saved archive.Contents, err error) {
	produce := func(add func(archive.Item) error) ([]bus.Damage, error) {
		damage, err := copyStore(ctx, s.store, add)
		if err == nil && onlySound && len(damage) > 0 {
			return nil, errNotSound
		}
		return damage, err
	}

	content, writer := io.Pipe()
	var writing sync.WaitGroup
	var failure error
	writing.Go(func() {
		saved, failure = archive.Write(writer, archive.Header{Created: time.Now().UTC(), Secrets: s.secrets}, produce)
		writer.CloseWithError(failure)
	})

	// Closing the pipe ends the writer, if save has stopped reading early.
	err = save(content)
	content.Close()
	writing.Wait()

	if errors.Is(failure, errNotSound) {
		return saved, failure
	}
	return saved, err
}

func (s *backupSource) finish(ctx context.Context, saved archive.Contents, where string, report io.Writer) error {
	if !s.stopped {
		recordEvent(ctx, s.store, "brine/backup", s.user, saved, report)
	}

	_, err := fmt.Fprintf(report, "Saved %d records to %s. "+
		"It holds the cluster secret and every return: keep it as safe as the controller.\n", saved.Records, where)
	return cmp.Or(damageIn(where, saved), err)
}

// recordEvent stores the event of a backup or a restore. It only warns of a failure, since the work itself is done.
func recordEvent(ctx context.Context, store *bus.Store, tag, user string, backup archive.Contents, report io.Writer) {
	data := value.NewDict().Set("user", value.Str(user)).Set("created", value.Str(backup.Created.Format(time.RFC3339))).
		Set("damaged", value.Bool(len(backup.Damage) > 0))
	if err := announce.Store(ctx, jobs.NewLedger(store), tag, data); err != nil {
		fmt.Fprintf(report, "Warning: the event %s could not be stored: %v.\n", tag, err)
	}
}

// damageIn returns an error if a backup is of a damaged store.
func damageIn(name string, backup archive.Contents) error {
	if len(backup.Damage) == 0 {
		return nil
	}

	var lines strings.Builder
	for _, damage := range backup.Damage {
		lines.WriteString("\n  " + damage.String())
	}
	return fmt.Errorf("%s is a backup of a damaged store, so keep the earlier ones:%s", name, &lines)
}

// copyStore passes on all that a backup holds, and returns the damage that is on record or that it meets.
func copyStore(ctx context.Context, store *bus.Store, take func(archive.Item) error) ([]bus.Damage, error) {
	// It is read first too, since an admin may accept the loss meanwhile.
	before, err := store.Damage(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w; without a quorum, stop this controller, and a backup saves its own store", err)
	}
	findings := bus.Findings{Damage: before}

	var met []bus.Damage
	// The blobs come last, so that the backup has every one that the log names.
	for _, stream := range slices.Backward(store.BackedUp()) {
		unread, err := copyStream(ctx, stream, take)
		if err != nil {
			return nil, fmt.Errorf("stream %s: %w", stream.Name(), err)
		}
		if unread > 0 {
			what := fmt.Sprintf("%d of its messages cannot be read", unread)
			met = append(met, bus.Damage{Stream: stream.Name(), What: what, Found: time.Now().UTC()})
		}
	}

	after, err := store.Damage(ctx)
	findings.Add(append(after, met...)...)
	return findings.Damage, err
}

// copyStream returns how many messages, at least, the stream counts and does not yield. NATS skips those in silence.
func copyStream(ctx context.Context, stream *bus.Stream, take func(archive.Item) error) (unread int64, err error) {
	before, err := awaitInfo(ctx, stream)
	if err != nil {
		return 0, err
	}

	unread = int64(before.Msgs)
	err = stream.Copy(ctx, func(m bus.Message) error {
		if m.Seq <= before.LastSeq {
			unread--
		}
		return take(archive.Item{Stream: stream.Name(), Subject: m.Subject, Data: m.Data})
	})
	if err != nil || unread <= 0 {
		return 0, err
	}

	// A message that was deleted during the copy is not damage.
	after, err := awaitInfo(ctx, stream)
	deletedMeanwhile := int64(after.LastSeq-after.Msgs) - int64(before.LastSeq-before.Msgs)
	return unread - deletedMeanwhile, err
}

// awaitInfo waits out an election, or the start of a cluster.
func awaitInfo(ctx context.Context, stream *bus.Stream) (jetstream.StreamState, error) {
	for giveUp := time.Now().Add(storeTimeout); ; {
		info, err := stream.Info(ctx)
		if err == nil || time.Now().After(giveUp) || !retry.Pause(ctx, 100*time.Millisecond) {
			return info.State, err
		}
	}
}

func saveAt(path string, content io.Reader) error {
	info, err := fileops.LookBehind(path)
	if err != nil {
		return err
	}
	if info == nil || info.Mode().IsRegular() || info.IsDir() {
		// Nothing of an older file is kept, since its owner or its access list could show the secret to others.
		private := fileops.Perms{Mode: fileops.UnixMode(0o600)}
		return fileops.Write{Perms: private, Inode: fileops.NewInode, Fresh: true}.To(path, content)
	}

	stream, err := fileops.OpenExisting(path, os.O_WRONLY)
	if err != nil {
		return err
	}
	_, err = io.Copy(stream, content)
	return errors.Join(err, stream.Close())
}
