package archive

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"reflect"
	"testing"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

func written(t testing.TB, items []Item) []byte {
	var backup bytes.Buffer
	_, err := Write(&backup, Header{}, func(add func(Item) error) (_ []bus.Damage, err error) {
		for _, item := range items {
			err = errors.Join(err, add(item))
		}
		return nil, err
	})
	if err != nil {
		t.Fatal(err)
	}
	return backup.Bytes()
}

// FuzzRead varies the frames, since gzip's checksum would turn away nearly every varied file.
func FuzzRead(f *testing.F) {
	unzipped, _ := gzip.NewReader(
		bytes.NewReader(written(f, []Item{{Stream: "log", Subject: "a.b", Data: []byte("kept")}, {Subject: "c"}})))
	frames, _ := io.ReadAll(unzipped)
	f.Add(frames)
	read := func(backup []byte) (items []Item, err error) {
		_, err = Read("backup", bytes.NewReader(backup), func(item Item) error {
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
		items, err := read(backup.Bytes())
		if err != nil {
			return
		}
		if _, err := read(backup.Bytes()[:backup.Len()-1]); err == nil {
			t.Fatal("a backup that is cut short passes for whole")
		}
		if again, err := read(written(t, items)); err != nil || !reflect.DeepEqual(again, items) {
			t.Fatalf("%v is written and read as %v, %v", items, again, err)
		}
	})
}
