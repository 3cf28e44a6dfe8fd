package unpack

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"

	"github.com/mikelolasagasti/xz"

	"github.com/brinemesh/brine/internal/fileops"
)

func (a Archive) eachTar(ctx context.Context, visit visitor) error {
	file, err := fileops.Open(a.Path)
	if err != nil {
		return err
	}
	defer file.Close()

	in := bufio.NewReaderSize(file, 64<<10)
	stream, err := decompress(in)
	switch {
	case errors.Is(err, xz.ErrOptions): // a filter newer than the library, as for ARM64 and RISC-V
		return a.eachPiped(ctx, []string{"xz", "--decompress", "--stdout"}, visit)
	case errors.Is(err, errUnknownCompression) && len(a.Decompress) > 0:
		return a.eachPiped(ctx, a.Decompress, visit)
	case errors.Is(err, errUnknownCompression): // the oldest tars have no magic
		stream = in
	case err != nil:
		return err
	}
	return readTar(stream, visit)
}

func (a Archive) eachPiped(ctx context.Context, words []string, visit visitor) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	command := exec.CommandContext(ctx, words[0], slices.Concat(words[1:], []string{a.Path})...)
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
		return fmt.Errorf("%s: %w", words[0], failure)
	}
	return err
}

func readTar(stream io.Reader, visit visitor) error {
	reader := tar.NewReader(stream)
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return finish(stream)
		}
		if err != nil {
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

// finish reads on past the tar's end, to the compressor's checksum. What follows that does not matter.
func finish(stream io.Reader) error {
	_, err := io.Copy(io.Discard, stream)
	if errors.Is(err, errTrailingBytes) || errors.Is(err, errBzip2TrailingBytes) {
		return nil
	}
	return err
}
