package unpack

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"
	"github.com/ulikunitz/xz/lzma"
)

const (
	gzipMagic = "\x1f\x8b"
	// maxDictionary is the largest that xz can be told to use.
	maxDictionary = 1536 << 20
)

var (
	errUnknownCompression = errors.New("the compression is unknown")
	errTrailingBytes      = errors.New("gzip: what follows the stream is not another one")
	// errBzip2TrailingBytes is errTrailingBytes as package bzip2 says it.
	errBzip2TrailingBytes = bzip2.StructuralError("bad magic value in continuation file")
)

// decompress picks a decompressor by the stream's first bytes. If it knows none, it has read nothing.
func decompress(in *bufio.Reader) (io.Reader, error) {
	const magicAt = 257
	head, _ := in.Peek(512) // a short file fails later, as a tar
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }

	switch {
	case len(head) == 0:
		return nil, errors.New("the file is empty")
	case bytes.HasPrefix(head[min(magicAt, len(head)):], []byte("ustar")):
		return in, nil
	case starts(gzipMagic):
		return &gzipMembers{in: in}, nil
	case starts("BZh"):
		return bzip2.NewReader(in), nil
	case starts("\xfd7zXZ\x00"):
		return newXZReader(in)
	case starts("\x5d\x00\x00"):
		return lzma.NewReader(in)
	case starts("\x28\xb5\x2f\xfd"), starts("\x50\x2a\x4d\x18"): // pzstd begins with a frame to skip
		return newZstdReader(in)
	}
	return nil, errUnknownCompression
}

// newXZReader reads the first block's header at once, so that it is the one to give xz.ErrOptions for a filter it lacks.
func newXZReader(in io.Reader) (io.Reader, error) {
	decoder, err := xz.NewReader(in, maxDictionary)
	if err != nil {
		return nil, err
	}

	out := bufio.NewReader(decoder)
	if _, err := out.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return out, nil
}

func newZstdReader(in io.Reader) (io.Reader, error) {
	return zstd.NewReader(in, zstd.WithDecoderConcurrency(1)) // with no goroutines, there is nothing to close
}

// gzipMembers reads gzip streams one after another, past the zeros with which tapes and some tools pad them.
type gzipMembers struct {
	in      *bufio.Reader
	member  gzip.Reader
	started bool
}

func (g *gzipMembers) Read(p []byte) (int, error) {
	if !g.started {
		if err := g.startMember(); err != nil {
			return 0, err
		}
	}

	n, err := g.member.Read(p)
	if errors.Is(err, io.EOF) {
		g.started = false
		return n, nil
	}
	return n, err
}

func (g *gzipMembers) startMember() error {
	head, err := g.in.Peek(len(gzipMagic))
	for len(head) > 0 && head[0] == 0 {
		_, _ = g.in.Discard(1) // it is in the buffer
		head, err = g.in.Peek(len(gzipMagic))
	}
	if len(head) == 0 {
		return err
	}
	if string(head) != gzipMagic {
		return errTrailingBytes
	}

	if err := g.member.Reset(g.in); err != nil {
		return err
	}
	g.member.Multistream(false)
	g.started = true
	return nil
}
