package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/host/atomicfile"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// file is the journal on disk.
type file struct {
	path string
	// length is that of the file as it was last read or written.
	length int64
	// owed is written ahead of the next line.
	owed []byte
}

// lengthPath holds a length that the journal has had. It follows the journal
// without a sync of its own, so it may be too small, and is never too large.
func (f *file) lengthPath() string { return f.path + ".length" }

func lengthText(length int64) []byte { return fmt.Appendf(nil, "%020d", length) }

// read returns the marks that can be read, and whether they are all that were written.
func (f *file) read(used bool, log zerolog.Logger) (marks []Mark, whole bool, err error) {
	text, _ := os.ReadFile(f.lengthPath())
	length, _ := strconv.Atoi(string(text)) // without it, the lines still have their checksums

	data, err := os.ReadFile(f.path)
	f.length = int64(len(data))
	missing := errors.Is(err, fs.ErrNotExist)
	whole = (err == nil || missing && !used) && len(data) >= length
	switch {
	case missing && !whole:
		log.Error().Str("path", f.path).Msg("the journal is missing, and begins anew")
	case err != nil && !missing:
		err = errors.Join(err, os.Rename(f.path, f.path+".unreadable"))
		log.Error().Err(err).Msg("the journal cannot be read, and begins anew")
	case len(data) < length:
		log.Error().Str("path", f.path).Int("bytes", length-len(data)).Msg("the journal has lost its end")
	}

	for number, line := range bytes.Split(data, []byte("\n")) {
		mark, err := parse(line)
		if _, newer := errors.AsType[*bus.UnsupportedError](err); newer {
			// To skip it could let its job start twice.
			return nil, false, fmt.Errorf("line %d of %s: %w", number+1, f.path, err)
		}
		if err == nil {
			marks = append(marks, mark)
		} else if len(line) > 0 {
			log.Error().Str("path", f.path).Int("line", number+1).
				Msg("a line of the journal is damaged, and was skipped")
			whole = false
		}
	}
	return marks, whole, nil
}

// line starts with a line end too, so that a torn line before it does not spoil it.
func (m Mark) line() []byte {
	m.Version = bus.FormatVersion
	text, _ := json.Marshal(m)
	return fmt.Appendf(nil, "\n%08x %s", crc32.ChecksumIEEE(text), text)
}

func parse(line []byte) (mark Mark, err error) {
	sum, text, _ := bytes.Cut(line, []byte(" "))
	if string(sum) != fmt.Sprintf("%08x", crc32.ChecksumIEEE(text)) {
		return mark, errors.New("its checksum is wrong")
	}
	err = bus.DecodeJSON(text, &mark)
	return mark, err
}

func (f *file) append(line []byte) error {
	out, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer out.Close()
	before, err := out.Stat()
	if err != nil {
		return err
	}

	// A file that was cut or removed under the running agent must not come to look whole.
	if before.Size() < f.length {
		f.owed = Mark{State: damaged}.line()
	}
	line = slices.Concat(f.owed, line)
	if _, err := out.Write(line); err != nil {
		_ = os.Truncate(f.path, before.Size()) // or else half a line is taken for damage
		return err
	}
	if err := out.Sync(); err != nil {
		return err
	}

	f.owed = nil
	f.noteLength(before.Size() + int64(len(line)))
	return nil
}

// noteLength may fail unheard, since a length that is too small only misses a cut.
func (f *file) noteLength(length int64) {
	f.length = length
	if out, err := os.OpenFile(f.lengthPath(), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_, _ = out.Write(lengthText(length))
		out.Close()
	}
}

func (f *file) replace(data []byte) error {
	// A shorter file must not look cut, and one that is damaged must look so until it is replaced.
	if f.owed == nil {
		if err := atomicfile.Write(f.lengthPath(), lengthText(0), 0o600); err != nil {
			return err
		}
	}
	if err := atomicfile.Write(f.path, data, 0o600); err != nil {
		return err
	}

	f.owed = nil
	f.noteLength(int64(len(data)))
	return nil
}
