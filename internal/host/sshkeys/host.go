package sshkeys

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

const defaultPort = 22

// Host is an SSH server, and what a call says of its key.
type Host struct {
	name string
	port int
	// enc, key and fingerprint are empty if any will do.
	enc, key, fingerprint string
	// HashType is for fingerprints.
	HashType string
	hashed   bool
	timeout  int
}

// HostOf reads those of Salt's arguments about a host that a function declares.
func HostOf(c *function.Call, name string) (Host, error) {
	text := func(param string) string {
		if c.Declares(param) {
			return c.Str(param)
		}
		return ""
	}
	h := Host{name: strings.ToLower(name), port: defaultPort, enc: text("enc"), key: text("key"), fingerprint: text("fingerprint"), HashType: text("fingerprint_hash_type")}
	if c.Declares("port") {
		h.port = cmp.Or(c.Int("port"), defaultPort)
	}
	if c.Declares("timeout") {
		h.hashed, h.timeout = c.Bool("hash_known_hosts"), c.Int("timeout")
	}
	_, badHash := Key{}.Fingerprint(h.HashType)
	var err error
	switch {
	case strings.ContainsAny(name, ",/|@"):
		err = function.BadArgument("the host must be one name or address")
	case h.port != int(uint16(h.port)):
		err = function.BadArgument("port must be from 1 to 65535")
	case isData(h.key) && h.fingerprint != "" && !h.hasFingerprint(Key{Data: h.key}):
		err = function.BadArgument("key does not have the fingerprint that was given")
	case h.key != "" && c.Declares("enc") && h.enc == "":
		err = function.BadArgument("key needs enc")
	case h.key != "" && h.enc != "" && !isType(fullType(h.enc)):
		err = function.BadArgument("enc is not a type of SSH key")
	case h.key != "":
		err = function.CheckWords("key", h.key)
	}
	return h, cmp.Or(function.CheckWords("the host", name), badHash, err)
}

// String returns the name as known_hosts has it.
func (h Host) String() string {
	if h.port == defaultPort {
		return h.name
	}
	return fmt.Sprintf("[%s]:%d", h.name, h.port)
}

// pinned reports whether the call says which key the host must have.
func (h Host) pinned() bool { return h.key != "" || h.fingerprint != "" }

// HasUnusableKey reports a key that is not base64. Salt stores those, and formulas' examples have them.
func (h Host) HasUnusableKey() bool { return Key{Data: h.key}.Malformed() }

func (h Host) accepts(entry Entry) bool {
	if h.key != "" {
		return h.key == entry.Data
	}
	return h.fingerprint == "" || h.hasFingerprint(entry.Key)
}

// hasFingerprint takes a fingerprint in Salt's form, or as ssh-keygen prints it.
func (h Host) hasFingerprint(key Key) bool {
	if digest, ok := strings.CutPrefix(h.fingerprint, "SHA256:"); ok {
		sum := sha256.Sum256([]byte(key.blob()))
		return strings.TrimRight(digest, "=") == base64.RawStdEncoding.EncodeToString(sum[:])
	}
	fingerprint, _ := key.Fingerprint(h.HashType) // HostOf reports a bad type
	return strings.EqualFold(fingerprint, h.fingerprint)
}

// StatusAmong compares what the call says with the host's stored entries, without asking the host.
func (h Host) StatusAmong(stored []Entry) Status {
	if len(stored) == 0 {
		return Add
	} else if slices.ContainsFunc(stored, h.accepts) {
		return Exists
	}
	return Update
}

func (h Host) entry(key Key) Entry {
	if h.hashed {
		return Entry{hashNewName(h.String()), key}
	}
	return Entry{h.String(), key}
}

// Scan asks the host for its keys. One that does not answer has none.
func (h Host) Scan(ctx context.Context) ([]Entry, error) {
	args := []string{"ssh-keyscan", "-p", strconv.Itoa(h.port), "-T", strconv.Itoa(h.timeout)}
	if h.enc != "" {
		args = append(args, "-t", h.enc)
	}
	output, err := systool.Run(ctx, append(args, "--", h.name)...)
	if err != nil && !systool.Exited(err, 1) {
		return nil, err
	}
	entries := parseEntries(output)
	for i := range entries {
		entries[i] = h.entry(entries[i].Key)
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Type, b.Type) })
	return entries, nil
}

// Needed returns the entries to add to the stored ones, if any. It asks the host, unless the call settles the matter.
func (h Host) Needed(ctx context.Context, stored []Entry) ([]Entry, error) {
	if h.pinned() && h.StatusAmong(stored) == Exists {
		return nil, nil
	} else if h.key != "" {
		return []Entry{h.entry(Key{fullType(h.enc), h.key})}, nil
	}
	offered, err := h.Scan(ctx)
	if len(offered) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("%s did not answer with a host key", h))
	}
	// A fingerprint vouches for one key, and not for those that came with it.
	if offered = slices.DeleteFunc(offered, func(entry Entry) bool { return !h.accepts(entry) }); len(offered) == 0 {
		return nil, fmt.Errorf("no key of %s has the fingerprint that was given", h)
	}
	for _, entry := range offered {
		if slices.ContainsFunc(stored, func(old Entry) bool { return old.Data == entry.Data }) {
			return nil, nil
		}
	}
	return offered, nil
}

// Store puts entries in a file, and returns the old and the new ones as Salt reports them.
func (h Host) Store(file KnownHosts, stored, entries []Entry) (*value.Dict, error) {
	old, oldErr := DescribeEntries(stored, h.HashType)
	added, addedErr := DescribeEntries(entries, h.HashType)
	if h.key != "" {
		added = value.NewList(value.NewDict().Set("hostname", value.Str(h.name)).Set("enc", value.Str(h.enc)).Set("key", value.Str(h.key)))
	}
	if err := cmp.Or(oldErr, addedErr, file.Put(h, entries)); err != nil {
		return nil, err
	}
	return value.NewDict().Set("old", old).Set("new", added), nil
}

// Lookup returns the host and the file that a call means, and the host's entries in that.
func Lookup(c *function.Call, name string) (host Host, file KnownHosts, stored []Entry, err error) {
	if host, err = HostOf(c, name); err != nil {
		return host, file, nil, err
	}
	if file, err = KnownHostsOf(c); err != nil {
		return host, file, nil, err
	}
	stored, err = file.Find(host)
	return host, file, stored, err
}
