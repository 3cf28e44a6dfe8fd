package controller

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/controller/internal/archive"
	"github.com/brinemesh/brine/controller/internal/node"
	"github.com/brinemesh/brine/internal/config"
	"github.com/brinemesh/brine/internal/fileops"
)

func connectAsAdmin(ctx context.Context, settings *config.Controller) (*bus.Control, error) {
	credentials, err := bus.ReadCredentials(filepath.Join(settings.DataDir, bus.CredentialsFile))
	if err != nil {
		return nil, fmt.Errorf("the controller's credentials: %w", err)
	}
	return credentials.Control(ctx)
}

// Backup saves a running mesh to a file, and says so on report. The file holds the cluster secrets.
// A link is followed, and a pipe or a device is written into. A plain file is replaced only by a whole backup.
func Backup(ctx context.Context, cfg Config, path string, report io.Writer) error {
	return backup(ctx, cfg, path, report, func(content io.Reader) error { return saveAt(path, content) })
}

// BackupTo is Backup into a stream.
func BackupTo(ctx context.Context, cfg Config, to, report io.Writer) error {
	return backup(ctx, cfg, "the output", report, func(content io.Reader) error {
		_, err := io.Copy(to, content)
		return err
	})
}

func backup(ctx context.Context, cfg Config, where string, report io.Writer, save func(io.Reader) error) error {
	settings, err := cfg.load()
	if err != nil {
		return err
	}
	control, err := connectAsAdmin(ctx, settings)
	if err != nil {
		return err
	}
	defer control.Conn.Close()

	header := archive.Header{Created: time.Now().UTC()}
	header.Secrets, err = node.Secrets(settings)
	if err != nil {
		return err
	}

	records := 0
	content, writer := io.Pipe()
	var writing sync.WaitGroup
	writing.Go(func() {
		writer.CloseWithError(archive.Write(writer, header, func(add func(archive.Item) error) error {
			return eachRecord(ctx, control.Store, func(item archive.Item) error {
				records++
				return add(item)
			})
		}))
	})
	err = save(content)
	content.Close()
	writing.Wait()
	if err != nil {
		return fmt.Errorf("%s cannot be written: %w", where, err)
	}

	_, err = fmt.Fprintf(report, "Saved %d records to %s. "+
		"It holds the cluster secret and every return: keep it as safe as the controller.\n", records, where)
	return err
}

func eachRecord(ctx context.Context, store *bus.Store, take func(archive.Item) error) error {
	// The blobs come last, so that the backup has every one that the log names.
	for _, stream := range slices.Backward(store.Lasting()) {
		err := stream.Copy(ctx, func(m bus.Message) error {
			return take(archive.Item{Stream: stream.Name(), Subject: m.Subject, Data: m.Data})
		})
		if err != nil {
			return fmt.Errorf("stream %s: %w", stream.Name(), err)
		}
	}
	return nil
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
