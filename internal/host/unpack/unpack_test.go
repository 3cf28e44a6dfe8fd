package unpack

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func list(t *testing.T, format string, data []byte) ([]Entry, error) {
	path := filepath.Join(t.TempDir(), "archive")
	must(t, os.WriteFile(path, data, 0o600))
	return Archive{Path: path, Format: format}.List(t.Context())
}

func gzipped(t *testing.T, data []byte) []byte {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, err := writer.Write(data)
	must(t, err, writer.Close())
	return out.Bytes()
}

func TestWhatFollowsAGzipStream(t *testing.T) {
	var plain bytes.Buffer
	writer := tar.NewWriter(&plain)
	must(t, writer.WriteHeader(&tar.Header{Name: "a"}), writer.WriteHeader(&tar.Header{Name: "b"}), writer.Close())
	whole, first, second := gzipped(t, plain.Bytes()), gzipped(t, plain.Bytes()[:512]), gzipped(t, plain.Bytes()[512:])
	zeros := make([]byte, 3)

	for name, test := range map[string]struct {
		data  []byte
		sound bool
	}{
		"padding":          {slices.Concat(whole, zeros), true},
		"a signature":      {slices.Concat(whole, []byte("signed")), true},
		"two members":      {slices.Concat(first, zeros, second), true},
		"a damaged member": {slices.Concat(first, []byte("X"), second[1:]), false},
		"a zeroed sum":     {slices.Concat(whole[:len(whole)-8], make([]byte, 512)), false},
	} {
		entries, err := list(t, Tar, test.data)
		if test.sound && len(entries) != 2 || !test.sound && err == nil {
			t.Errorf("%s gave %d entries (%v)", name, len(entries), err)
		}
	}
}

func TestNamesInAZip(t *testing.T) {
	var packed bytes.Buffer
	writer := zip.NewWriter(&packed)
	for _, name := range []string{"caf\x82", "café"} {
		_, err := writer.CreateHeader(&zip.FileHeader{Name: name, NonUTF8: true})
		must(t, err)
	}
	must(t, writer.Close())

	entries, err := list(t, Zip, packed.Bytes())
	must(t, err)
	if len(entries) != 2 || entries[0].Name != "café" || entries[1].Name != "café" {
		t.Errorf("got %+v", entries)
	}
}
