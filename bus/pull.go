package bus

import (
	"errors"
	"io"
)

// Pull returns a reader of size bytes, which it gets from fetch a chunk at a time.
func Pull(name string, size int, fetch func(Chunk) ([]byte, error)) io.Reader {
	return &puller{next: Chunk{Name: name}, size: size, fetch: fetch}
}

type puller struct {
	next   Chunk
	size   int
	fetch  func(Chunk) ([]byte, error)
	unread []byte
}

func (p *puller) Read(into []byte) (int, error) {
	if len(p.unread) == 0 {
		if p.next.Offset == p.size {
			return 0, io.EOF
		}
		data, err := p.fetch(p.next)
		if err != nil {
			return 0, err
		}
		if len(data) != min(ChunkSize, p.size-p.next.Offset) {
			return 0, errors.New("the data is not of the size that was announced")
		}
		p.unread, p.next.Offset = data, p.next.Offset+len(data)
	}
	n := copy(into, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}
