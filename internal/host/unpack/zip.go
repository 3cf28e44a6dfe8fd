package unpack

import (
	"archive/zip"
	"bytes"
	"compress/bzip2"
	"compress/flate"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"unicode/utf8"

	"github.com/ulikunitz/xz/lzma"
	"golang.org/x/text/encoding/charmap"

	"github.com/brinemesh/brine/internal/host/fileops"
)

// zipEncrypted is a bit of an entry's flags.
const zipEncrypted = 1

// The methods of compression that package zip has no name for.
const (
	zipBzip2 = 12
	zipLZMA  = 14
	zipZstd  = 93
	zipXZ    = 95
)

var errPassword = errors.New("the password is wrong or missing")

func (a Archive) eachZip(_ context.Context, visit visitor) error {
	source, err := fileops.Open(a.Path)
	if err != nil {
		return err
	}
	defer source.Close()

	info, err := source.Stat()
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(source, info.Size())
	if err != nil {
		return err
	}

	for _, file := range archive.File {
		entry := Entry{Name: zipName(file.Name), Type: file.Mode().Type(), Encrypted: file.Flags&zipEncrypted != 0}
		if file.ExternalAttrs>>16 != 0 { // only archives made on Unix hold modes
			entry.mode = fileops.ModeOf(file.Mode())
		}
		if err := visit(entry, func() (io.Reader, error) { return a.openZipped(file) }); err != nil {
			return err
		}
	}
	return nil
}

// zipName reads a name in code page 437 unless it is UTF-8, which zip on Unix and macOS writes without saying so.
func zipName(raw string) string {
	if utf8.ValidString(raw) {
		return raw
	}
	name, _ := charmap.CodePage437.NewDecoder().String(raw) // every byte has a character
	return name
}

func (a Archive) openZipped(file *zip.File) (io.Reader, error) {
	stream, err := file.OpenRaw()
	if err != nil {
		return nil, err
	}

	mismatch := zip.ErrChecksum
	if file.Flags&zipEncrypted != 0 {
		const saltSize = 12
		stream, mismatch = newZipCipher(stream, a.Password), errPassword
		if _, err := io.CopyN(io.Discard, stream, saltSize); err != nil {
			return nil, err
		}
	}

	switch file.Method {
	case zip.Store:
	case zip.Deflate:
		stream = flate.NewReader(stream)
	case zipBzip2:
		stream = bzip2.NewReader(stream)
	case zipLZMA:
		stream, err = newZipLZMAReader(stream, file.UncompressedSize64)
	case zipZstd:
		stream, err = newZstdReader(stream)
	case zipXZ:
		stream, err = newXZReader(stream)
	default:
		err = fmt.Errorf("brine does not read the zip method %d: set use_cmd_unzip to True", file.Method)
	}
	if err != nil {
		return nil, err
	}

	content := io.LimitReader(stream, int64(file.UncompressedSize64))
	return &crcReader{from: content, want: file.CRC32, mismatch: mismatch}, nil
}

// newZipLZMAReader turns zip's header, a version and a length before the properties, into that of an .lzma file.
func newZipLZMAReader(stream io.Reader, size uint64) (io.Reader, error) {
	const propertiesAt, headerSize = 4, 9
	header := make([]byte, headerSize)
	if _, err := io.ReadFull(stream, header); err != nil {
		return nil, err
	}
	if size == 0 {
		return bytes.NewReader(nil), nil
	}

	header = binary.LittleEndian.AppendUint64(header[propertiesAt:], size)
	return lzma.NewReader(io.MultiReader(bytes.NewReader(header), stream))
}

// crcReader fails at the end of content that has the wrong CRC.
type crcReader struct {
	from      io.Reader
	sum, want uint32
	mismatch  error
}

func (c *crcReader) Read(p []byte) (int, error) {
	n, err := c.from.Read(p)
	c.sum = crc32.Update(c.sum, crc32.IEEETable, p[:n])

	// A wrong password shows as any of these.
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	if corrupt || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) && c.sum != c.want {
		err = c.mismatch
	}
	return n, err
}

// zipCipher undoes the traditional encryption of section 6.1 of the zip specification.
type zipCipher struct {
	from io.Reader
	keys [3]uint32
}

func newZipCipher(from io.Reader, password string) *zipCipher {
	cipher := &zipCipher{from, [3]uint32{0x12345678, 0x23456789, 0x34567890}}
	for _, b := range []byte(password) {
		cipher.mix(b)
	}
	return cipher
}

func (c *zipCipher) mix(plain byte) {
	c.keys[0] = crc32.IEEETable[byte(c.keys[0])^plain] ^ c.keys[0]>>8
	c.keys[1] = (c.keys[1]+c.keys[0]&0xff)*134775813 + 1
	c.keys[2] = crc32.IEEETable[byte(c.keys[2]^c.keys[1]>>24)] ^ c.keys[2]>>8
}

func (c *zipCipher) Read(p []byte) (int, error) {
	n, err := c.from.Read(p)
	for i := range p[:n] {
		key := c.keys[2] | 2
		p[i] ^= byte(key * (key ^ 1) >> 8)
		c.mix(p[i])
	}
	return n, err
}
