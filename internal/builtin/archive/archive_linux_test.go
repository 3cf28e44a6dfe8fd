package archive_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/base64"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/ulikunitz/xz"

	"github.com/brinemesh/brine/internal/builtin/statetest"
)

const app = "mkdir -p $S/app/bin; echo run > $S/app/bin/run; chmod 750 $S/app/bin/run; ln -s bin/run $S/app/l; ln $S/app/bin/run $S/app/twin; tar czf $S/a.tgz -C $S app; "

func tarOf(site *statetest.Site, headers ...tar.Header) []byte {
	var data bytes.Buffer
	writer := tar.NewWriter(&data)
	for _, header := range headers {
		header.Mode, header.Uid, header.Gid = 0o755, os.Getuid(), os.Getgid()
		site.Must(writer.WriteHeader(&header))
	}
	site.Must(writer.Close())
	return data.Bytes()
}

func serve(site *statetest.Site, name string, data []byte) {
	site.Must(os.WriteFile(filepath.Join(site.Roots, name), data, 0o600))
}

func TestExtractionConverges(t *testing.T) {
	for name, test := range map[string]struct{ prepare, arguments, look, want string }{
		"plain":        {"", "", "cat out/app/l; stat -c '%a %h' out/app/twin", "run\n750 2"},
		"stripped":     {"", "options: z --strip-components=1, enforce_toplevel: false", "ls out", "bin\nl\ntwin"},
		"by tar":       {"", "options: --no-same-owner", "cat out/app/l", "run"},
		"forced":       {"mkdir -p out/app; touch out/app/bin", "force: true", "cat out/app/bin/run", "run"},
		"cleaned":      {"mkdir -p out/app; touch out/app/stray out/kept", "clean: true", "ls out out/app | paste -sd' '", "out: app kept  out/app: bin l twin"},
		"clean parent": {"mkdir out; touch out/stray", "clean_parent: true", "ls out", "app"},
	} {
		t.Run(name, func(t *testing.T) {
			site := statetest.New(t, app+test.prepare)
			site.Converge(`$D/out: {archive.extracted: [source: "salt://a.tgz", ` + test.arguments + `]}`)
			site.Expect(test.look, test.want)
		})
	}
}

func TestChangedHashExtractsAgain(t *testing.T) {
	site := statetest.New(t, app)
	for _, text := range []string{"one", "two"} {
		sum := site.Shell("echo " + text + " > $S/app/bin/run; tar czf $S/a.tgz -C $S app; sha256sum < $S/a.tgz | cut -c-64")
		site.Converge(`$D/out: {archive.extracted: [source: "salt://a.tgz", source_hash_update: true, source_hash: sha256=` + sum + `]}`)
		site.Expect("cat out/app/bin/run", text)
	}
}

func TestFormats(t *testing.T) {
	site := statetest.New(t, app)
	var packed bytes.Buffer
	compressor, err := xz.NewWriter(&packed)
	site.Must(err)
	_, err = compressor.Write(tarOf(site, tar.Header{Name: "x/f"}))
	site.Must(err)
	site.Must(compressor.Close())
	serve(site, "a.tar.xz", packed.Bytes())
	site.Converge(`$D/xz: {archive.extracted: [source: "salt://a.tar.xz"]}`)

	site.Must(site.Call("archive.zip", site.Roots+"/a.zip", "app", "cwd="+site.Roots).Err)
	site.Converge(`$D/zip: {archive.extracted: [source: "salt://a.zip"]}`)
	site.Expect("cat zip/app/bin/run; stat -c %a zip/app/bin/run", "run\n750")

	// Made by: zip -P sesame locked.zip d/f
	locked, err := base64.StdEncoding.DecodeString("UEsDBAoACQAAAJc7mV1Ur6zyFQAAAAkAAAADAAAAZC9meVZ7Go3e29R+GRBsZ68bTmR+0lDbUEsHCFSvrPIVAAAACQAAAFBLAQIeAwoACQAAAJc7mV1Ur6zyFQAAAAkAAAADAAAAAAAAAAEAAACkgQAAAABkL2ZQSwUGAAAAAAEAAQAxAAAARgAAAAAA")
	site.Must(err)
	serve(site, "locked.zip", locked)
	site.Refuse(`$D/locked: {archive.extracted: [source: "salt://locked.zip"]}`, "set password")
	if got := site.Apply(`$D/locked: {archive.extracted: [source: "salt://locked.zip", password: wrong]}`, false); got.Result != "False" {
		t.Errorf("a wrong password gave %+v", got)
	}
	site.Expect("find . -path './locked/*' -type f", "")
	site.Converge(`$D/locked: {archive.extracted: [source: "salt://locked.zip", password: sesame]}`)
	site.Expect("cat locked/d/f", "treasure")

	site.Shell("head -c -6 $S/a.tgz > $S/cut.tgz")
	site.Refuse(`$D/cut: {archive.extracted: [source: "salt://cut.tgz"]}`, "unexpected EOF")
}

func TestEntriesStayInTheTarget(t *testing.T) {
	site := statetest.New(t, "mkdir out beside; touch beside/f; ln -s ../beside out/old")
	for name, headers := range map[string][]tar.Header{
		"up":        {{Name: "a/f"}, {Name: "a/../../beside/new"}},
		"absolute":  {{Name: site.Dir + "/beside/new"}},
		"symlink":   {{Name: "l", Typeflag: tar.TypeSymlink, Linkname: "../beside"}, {Name: "./l/new"}},
		"hard link": {{Name: "l", Typeflag: tar.TypeLink, Linkname: "../beside/f"}},
	} {
		t.Log(name)
		serve(site, "a.tar", tarOf(site, headers...))
		for _, options := range []string{"null", "--no-same-owner"} {
			site.Refuse(`$D/out: {archive.extracted: [source: "salt://a.tar", enforce_toplevel: false, options: `+options+`]}`, "would leave the target")
		}
	}
	serve(site, "a.tar", tarOf(site, tar.Header{Name: "old/new"}))
	site.Refuse(`$D/out: {archive.extracted: [source: "salt://a.tar"]}`, "escapes")

	var packed bytes.Buffer
	writer := zip.NewWriter(&packed)
	content, err := writer.Create("../beside/new")
	site.Must(err)
	_, err = io.WriteString(content, "x")
	site.Must(err)
	site.Must(writer.Close())
	serve(site, "a.zip", packed.Bytes())
	site.Refuse(`$D/out: {archive.extracted: [source: "salt://a.zip"]}`, "would leave the target")
	if site.Call("archive.unzip", site.Roots+"/a.zip", "$D/out").Err == nil {
		t.Error("archive.unzip took the entry")
	}
	site.Expect("ls beside", "f")
}
