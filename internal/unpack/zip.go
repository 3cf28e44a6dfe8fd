package unpack

import (
	"archive/zip"
	"compress/bzip2"
	"compress/flate"
	"context"
	"errors"
	"hash/crc32"
	"io"

	"github.com/brinemesh/brine/internal/fileops"
)

const (
	zipEncrypted = 1 // a bit of an entry's flags
	zipBzip2     = 12
)

var errPassword = errors.New("the password is wrong or missing")

func (a Archive) eachZip(_ context.Context, visit visitor) error {
	archive, err := zip.OpenReader(a.Path)
	if err != nil {
		return err
	}
	defer archive.Close()
	for _, file := range archive.File {
		entry := Entry{Name: file.Name, Type: file.Mode().Type(), Encrypted: file.Flags&zipEncrypted != 0}
		if file.ExternalAttrs>>16 != 0 { // only archives made on Unix hold modes
			entry.mode = fileops.ModeOf(file.Mode())
		}
		if err := visit(entry, func() (io.Reader, error) { return a.openZipped(file) }); err != nil {
			return err
		}
	}
	return nil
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
	default:
		return nil, zip.ErrAlgorithm
	}
	return &checked{from: io.LimitReader(stream, int64(file.UncompressedSize64)), want: file.CRC32, mismatch: mismatch}, nil
}

// checked fails at the end of content that has the wrong CRC.
type checked struct {
	from      io.Reader
	sum, want uint32
	mismatch  error
}

func (c *checked) Read(p []byte) (int, error) {
	n, err := c.from.Read(p)
	c.sum = crc32.Update(c.sum, crc32.IEEETable, p[:n])
	if _, corrupt := errors.AsType[flate.CorruptInputError](err); corrupt || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) && c.sum != c.want {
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
