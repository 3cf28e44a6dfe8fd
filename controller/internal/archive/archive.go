// Package archive is the format of a backup: gzip around a series of frames,
// each a 32-bit length and a message in the bus's encoding. The first frame is
// the Header. Each later one is a stored message, and the last counts them
// and names the damage that the store had.
package archive

import (
	"bufio"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

const (
	magic    = "brine backup"
	maxFrame = 16 << 20
)

// Header starts a backup.
type Header struct {
	Magic   string         `json:"magic"`
	Created time.Time      `json:"created"`
	Secrets []trust.Secret `json:"secrets"`
}

// Item is one stored message.
type Item struct {
	Stream  string `json:"stream,omitempty"`
	Subject string `json:"subject,omitempty"`
	Data    []byte `json:"data,omitempty"`
	// Total is set in the last frame only.
	Total *int `json:"total,omitempty"`
	// Damage is also set only there, since the copy itself may bring some to light.
	Damage []bus.Damage `json:"damage,omitempty"`
}

// Contents describes a whole backup.
type Contents struct {
	Header
	Records int
	// Damage is what the store had lost when it was saved.
	Damage []bus.Damage
}

// Producer adds the items of a backup, and returns the damage of their store.
type Producer func(add func(Item) error) ([]bus.Damage, error)

// Write writes a backup of the items that produce adds.
func Write(to io.Writer, header Header, produce Producer) (Contents, error) {
	zipped, _ := gzip.NewWriterLevel(to, gzip.BestSpeed)
	frame := func(data []byte) error {
		_, err := zipped.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...))
		return err
	}

	header.Magic = magic
	if err := frame(bus.Encode(header)); err != nil {
		return Contents{}, err
	}

	total := 0
	damage, err := produce(func(item Item) error {
		total++
		return frame(bus.Encode(item))
	})
	if err != nil {
		return Contents{}, err
	}

	err = errors.Join(frame(bus.Encode(Item{Total: &total, Damage: damage})), zipped.Close())
	return Contents{Header: header, Records: total, Damage: damage}, err
}

// Read passes on each item of a backup, and fails if that is not whole. Its errors call it by name.
func Read(name string, from io.Reader, take func(Item) error) (Contents, error) {
	zipped, err := gzip.NewReader(bufio.NewReader(from))
	var header Header
	if err == nil {
		header, err = readFrame[Header](zipped)
	}
	if _, newer := errors.AsType[*bus.UnsupportedError](err); newer {
		return Contents{}, err
	}
	if err != nil || header.Magic != magic {
		return Contents{}, fmt.Errorf("%s is not a brine backup", name)
	}

	for total := 0; ; total++ {
		item, err := readFrame[Item](zipped)
		if err == nil && item.Total != nil {
			// Reading to the end is what checks gzip's checksum.
			_, err = io.Copy(io.Discard, zipped)
			if err == nil && *item.Total == total {
				return Contents{Header: header, Records: total, Damage: item.Damage}, nil
			}
		}
		if err != nil || item.Total != nil {
			return Contents{}, fmt.Errorf("%s is damaged or cut short after %d records", name, total)
		}
		if err := take(item); err != nil {
			return Contents{}, err
		}
	}
}

func readFrame[T any](from io.Reader) (frame T, err error) {
	var size uint32
	if err := binary.Read(from, binary.BigEndian, &size); err != nil {
		return frame, err
	}
	if size > maxFrame {
		return frame, errors.New("the frame is too large")
	}

	data := make([]byte, size)
	if _, err := io.ReadFull(from, data); err != nil {
		return frame, err
	}
	return bus.Decode[T](data)
}
