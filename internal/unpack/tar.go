package unpack

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"

	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"

	"github.com/brinemesh/brine/internal/fileops"
)

func (a Archive) eachTar(ctx context.Context, visit visitor) error {
	file, err := os.Open(a.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	stream, known, err := decompress(bufio.NewReaderSize(file, 64<<10))
	switch {
	case err != nil:
		return err
	case !known && len(a.Decompress) > 0:
		return a.eachPiped(ctx, visit)
	}
	return readTar(stream, visit)
}

// decompress picks a decompressor by the stream's first bytes, and reports whether it knew them.
func decompress(in *bufio.Reader) (out io.Reader, known bool, err error) {
	const magicAt = 257
	head, _ := in.Peek(512) // a short file fails later, as a tar
	switch {
	case len(head) == 0:
		return nil, false, errors.New("the file is empty")
	case bytes.HasPrefix(head[min(magicAt, len(head)):], []byte("ustar")):
		out = in
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		out, err = gzip.NewReader(in)
	case bytes.HasPrefix(head, []byte("BZh")):
		out = bzip2.NewReader(in)
	case bytes.HasPrefix(head, []byte("\xfd7zXZ\x00")):
		out, err = xz.NewReader(in)
	case bytes.HasPrefix(head, []byte("\x5d\x00\x00")):
		out, err = lzma.NewReader(in)
	default:
		return in, false, nil
	}
	return out, true, err
}

func (a Archive) eachPiped(ctx context.Context, visit visitor) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	command := exec.CommandContext(ctx, a.Decompress[0], slices.Concat(a.Decompress[1:], []string{a.Path})...)
	stream, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return err
	}
	if err = readTar(stream, visit); err != nil {
		stop()
	}
	if failure := command.Wait(); err == nil && failure != nil {
		return fmt.Errorf("%s: %w", a.Decompress[0], failure)
	}
	return err
}

func readTar(stream io.Reader, visit visitor) error {
	reader := tar.NewReader(stream)
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, stream) // a compressor's checksum comes last
			return err
		} else if err != nil {
			return err
		}
		if header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		mode := header.FileInfo().Mode()
		entry := Entry{
			Name: header.Name, Type: mode.Type(), mode: fileops.ModeOf(mode), modified: header.ModTime,
			target: header.Linkname, hardLink: header.Typeflag == tar.TypeLink,
			owner: &owner{header.Uname, header.Gname, header.Uid, header.Gid},
			major: uint32(header.Devmajor), minor: uint32(header.Devminor),
		}
		if err := visit(entry, func() (io.Reader, error) { return reader, nil }); err != nil {
			return err
		}
	}
}
