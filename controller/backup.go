package controller

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/controller/internal/archive"
	"github.com/brinemesh/brine/controller/internal/node"
	"github.com/brinemesh/brine/internal/atomicfile"
	"github.com/brinemesh/brine/internal/config"
)

func connectAsAdmin(ctx context.Context, settings *config.Controller) (*bus.Control, error) {
	credentials, err := bus.ReadCredentials(filepath.Join(settings.DataDir, bus.CredentialsFile))
	if err != nil {
		return nil, fmt.Errorf("the controller's credentials: %w", err)
	}
	return credentials.Control(ctx)
}

// Backup saves a running mesh to a file, and says so on report. The file holds the cluster secrets.
func Backup(ctx context.Context, cfg Config, path string, report io.Writer) error {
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
	if header.Secrets, err = node.Secrets(settings); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".brine-backup-*")
	if err != nil {
		return fmt.Errorf("%s cannot be written: %w", path, err)
	}
	defer os.Remove(temp.Name())
	records := 0
	err = archive.Write(temp, header, func(add func(archive.Item) error) error {
		// The blobs come last, so that the backup has every one that the log names.
		for _, stream := range slices.Backward(control.Store.Lasting()) {
			err := stream.Copy(ctx, func(m bus.Message) error {
				records++
				return add(archive.Item{Stream: stream.Name(), Subject: m.Subject, Data: m.Data})
			})
			if err != nil {
				return fmt.Errorf("stream %s: %w", stream.Name(), err)
			}
		}
		return nil
	})
	if err = errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	if err := errors.Join(os.Rename(temp.Name(), path), atomicfile.SyncDir(filepath.Dir(path))); err != nil {
		return err
	}
	_, err = fmt.Fprintf(report, "Saved %d records to %s. It holds the cluster secret and every return: keep it as safe as the controller.\n", records, path)
	return err
}
