package archive

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

func written(t testing.TB, items []Item) []byte {
	var backup bytes.Buffer
	err := Write(&backup, Header{}, func(add func(Item) error) (err error) {
		for _, item := range items {
			err = errors.Join(err, add(item))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return backup.Bytes()
}

// FuzzRead varies the frames, since gzip's checksum would turn away nearly every varied file.
func FuzzRead(f *testing.F) {
	unzipped, _ := gzip.NewReader(bytes.NewReader(written(f, []Item{{Stream: "log", Subject: "a.b", Data: []byte("kept")}, {Subject: "c"}})))
	frames, _ := io.ReadAll(unzipped)
	f.Add(frames)
	path := filepath.Join(f.TempDir(), "backup")
	read := func(t *testing.T, backup []byte) (items []Item, err error) {
		if err := os.WriteFile(path, backup, 0o600); err != nil {
			t.Fatal(err)
		}
		_, err = Read(path, func(item Item) error {
			item.Data = append([]byte(nil), item.Data...)
			items = append(items, item)
			return nil
		})
		return items, err
	}
	f.Fuzz(func(t *testing.T, frames []byte) {
		var backup bytes.Buffer
		zipped, _ := gzip.NewWriterLevel(&backup, gzip.NoCompression)
		_, _ = zipped.Write(frames)
		_ = zipped.Close()
		items, err := read(t, backup.Bytes())
		if err != nil {
			return
		}
		if _, err := read(t, backup.Bytes()[:backup.Len()-1]); err == nil {
			t.Fatal("a backup that is cut short passes for whole")
		}
		if again, err := read(t, written(t, items)); err != nil || !reflect.DeepEqual(again, items) {
			t.Fatalf("%v is written and read as %v, %v", items, again, err)
		}
	})
}
