package unpack

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"

	"github.com/mikelolasagasti/xz"

	"github.com/brinemesh/brine/internal/host/fileops"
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

	// A compressed stream has an end of its own.
	return readTar(stream, stream == in && !a.Verified, visit)
}

func (a Archive) eachPiped(ctx context.Context, words []string, visit visitor) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	command := exec.CommandContext(ctx, words[0], slices.Concat(words[1:], []string{a.Path})...)
	stream, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}

	if err := readTar(stream, false, visit); err != nil {
		stop()
		_ = command.Wait() // it was killed
		return err
	}
	if err := command.Wait(); err != nil {
		return fmt.Errorf("%s: %w", words[0], err)
	}
	return nil
}

// zeroCounter counts the zeros at the end of what has been read.
type zeroCounter struct {
	io.Reader
	zeros int
}

func (z *zeroCounter) Read(p []byte) (int, error) {
	n, err := z.Reader.Read(p)
	rest := len(bytes.TrimRight(p[:n], "\x00"))
	if rest > 0 {
		z.zeros = 0
	}
	z.zeros += n - rest
	return n, err
}

// readTar, with needsMarker, fails unless a block of zeros follows the last entry. Package tar does not ask for one.
func readTar(stream io.Reader, needsMarker bool, visit visitor) error {
	const blockSize = 512
	counter := &zeroCounter{Reader: stream}
	reader := tar.NewReader(counter)
	for {
		if needsMarker {
			// Zeros in an entry's content must not pass for the marker.
			if _, err := io.Copy(io.Discard, reader); err != nil {
				return err
			}
			counter.zeros = 0
		}

		header, err := reader.Next()
		if errors.Is(err, io.EOF) && needsMarker && counter.zeros < blockSize {
			return errors.New("it has no end marker, so it may have been cut short")
		}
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
