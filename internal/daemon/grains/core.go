package grains

import (
	"cmp"
	"context"
	"encoding/binary"
	"hash/adler32"
	"hash/crc32"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/daemon/version"
	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
)

// collectTimeout bounds all lookups and tools of one collection together.
const collectTimeout = 2 * time.Second

func (s *Store) core(ctx context.Context) *value.Dict {
	if s.options.Device != nil {
		return s.ofDevice(s.options.Device(ctx))
	}
	ctx, cancel := context.WithTimeout(ctx, collectTimeout)
	defer cancel()
	host, _ := os.Hostname()
	// The look-ups of names wait for the network, so they run beside the rest.
	network := make(chan *value.Dict, 1)
	go func() { network <- networkGrains(ctx, s.resolver, host, s.options.FQDNs) }()

	cwd, _ := os.Getwd()
	g := texts(
		"id", s.options.ID,
		"master", s.options.Master,
		"saltversion", version.Salt,
		"brineversion", version.Brine(),
		"cwd", cwd,
		"path", os.Getenv("PATH"),
		"shell", process.DefaultShell(),
		"nodename", host,
		"localhost", host,
	)
	g.Set("saltversioninfo", version.SaltInfo())
	g.Set("server_id", s.serverID())
	g.Set("systempath", value.StrList(filepath.SplitList(os.Getenv("PATH"))))
	g.Set("locale_info", localeInfo())
	g.Set("pid", value.Int(os.Getpid()))
	g.Set("uid", value.Int(os.Geteuid()))
	g.Set("gid", value.Int(os.Getegid()))
	// Formulas choose between python- and python3- packages by this. It is the Python whose behaviour templates have.
	g.Set("pythonversion", value.NewList(value.Int(3), value.Int(11), value.Int(0), value.Str("final"), value.Int(0)))
	if current, err := passwd.Current(ctx); err == nil {
		g.Set("username", value.Str(current.Name))
	}
	if group, _ := passwd.GroupWithID(ctx, os.Getegid()); group != nil {
		g.Set("groupname", value.Str(group.Name))
	}
	return g.Update(systemGrains(ctx, s.options.GPUs)).Update(<-network)
}

// texts makes a dictionary of names and values in turn.
func texts(pairs ...string) *value.Dict {
	g := value.NewDict()
	for i := 0; i < len(pairs); i += 2 {
		g.Set(pairs[i], value.Str(pairs[i+1]))
	}
	return g
}

// read returns a file's trimmed text, or nothing if it cannot be read.
func read(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(strings.ToValidUTF8(string(data), "\uFFFD"))
}

// tool returns what a program prints, or nothing if it is missing.
func tool(ctx context.Context, name string, args ...string) string {
	path, found := process.Which(name)
	if !found {
		return ""
	}
	result, _ := process.Run(ctx, process.Command{Args: append([]string{path}, args...)})
	return string(result.Stdout)
}

// table reads lines of the form name, separator, value. The last of a name wins.
func table(text, separator string) map[string]string {
	entries := map[string]string{}
	for line := range strings.Lines(text) {
		if name, entry, ok := strings.Cut(line, separator); ok {
			entries[strings.TrimSpace(name)] = strings.Trim(strings.TrimSpace(entry), `"'`)
		}
	}
	return entries
}

func localeInfo() *value.Dict {
	zone, _ := time.Now().Zone()
	locale := cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG"), "C")
	language, encoding, _ := strings.Cut(locale, ".")
	if language == "C" {
		language = "en_US"
	}
	return texts(
		"defaultlanguage", language,
		"defaultencoding", cmp.Or(encoding, "UTF-8"),
		"detectedencoding", "utf-8",
		"timezone", zone,
	)
}

func (s *Store) serverID() value.Int {
	switch checksum := s.options.ServerIDChecksum; {
	case checksum == value.Str("crc32"):
		return value.Int(crc32.ChecksumIEEE([]byte(s.options.ID)))
	case checksum != nil && value.Truth(checksum):
		return value.Int(adler32.Checksum([]byte(s.options.ID)))
	}
	return value.Int(pythonHash(s.options.ID))
}

// pythonHash is Python 3.11's hash of an ASCII id (SipHash-1-3 with a zero key), in 31 bits.
func pythonHash(id string) uint64 {
	v0, v1 := uint64(0x736f6d6570736575), uint64(0x646f72616e646f6d)
	v2, v3 := uint64(0x6c7967656e657261), uint64(0x7465646279746573)
	round := func() {
		v0, v2 = v0+v1, v2+v3
		v1, v3, v0 = bits.RotateLeft64(v1, 13)^v0, bits.RotateLeft64(v3, 16)^v2, bits.RotateLeft64(v0, 32)
		v2, v0 = v2+v1, v0+v3
		v1, v3, v2 = bits.RotateLeft64(v1, 17)^v2, bits.RotateLeft64(v3, 21)^v0, bits.RotateLeft64(v2, 32)
	}

	// The last word ends in the length.
	padded := slices.Concat([]byte(id), make([]byte, 7-len(id)%8), []byte{byte(len(id))})
	for chunk := range slices.Chunk(padded, 8) {
		word := binary.LittleEndian.Uint64(chunk)
		v3 ^= word
		round()
		v0 ^= word
	}

	v2 ^= 0xff
	for range 3 {
		round()
	}
	return (v0 ^ v1 ^ v2 ^ v3) % (1 << 31)
}
