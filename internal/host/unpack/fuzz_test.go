package unpack

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func seedArchives(f *testing.F) {
	var tarred, zipped bytes.Buffer
	tarWriter, zipWriter := tar.NewWriter(&tarred), zip.NewWriter(&zipped)
	for _, header := range []tar.Header{
		{Name: "a/", Typeflag: tar.TypeDir, Mode: 0o755}, {Name: "a/b", Mode: 0o644},
		{Name: "up", Typeflag: tar.TypeSymlink, Linkname: ".."}, {Name: "uq/c", Typeflag: tar.TypeLink, Linkname: "a/b"},
	} {
		_, err := zipWriter.Create(header.Name)
		if err = errors.Join(err, tarWriter.WriteHeader(&header)); err != nil {
			f.Fatal(err)
		}
	}
	if err := errors.Join(tarWriter.Close(), zipWriter.Close()); err != nil {
		f.Fatal(err)
	}
	f.Add(tarred.Bytes(), false)
	f.Add(zipped.Bytes(), true)
}

// FuzzList extracts nothing, since an archive may hold devices and set-uid files.
func FuzzList(f *testing.F) {
	seedArchives(f)
	path := filepath.Join(f.TempDir(), "archive")
	f.Fuzz(func(t *testing.T, data []byte, isZip bool) {
		archive := Archive{Path: path, Format: Tar, Password: "secret"}
		if isZip {
			archive.Format = Zip
		}
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		entries, err := archive.List(t.Context())
		if err != nil || Check(entries) != nil {
			return
		}
		for _, entry := range entries {
			if !filepath.IsLocal(entry.Path) {
				t.Fatalf("the entry %q passes the check", entry.Path)
			}
		}
	})
}
