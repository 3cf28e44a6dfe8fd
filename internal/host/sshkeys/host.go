package sshkeys

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"hash"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/host/systool"
)

const defaultPort = 22

// Host is an SSH server, and what is expected of its key. It is not safe for concurrent use.
type Host struct {
	// Name is in lower case. Port is zero for the usual one.
	Name string
	Port int

	// KeyType, KeyData and Fingerprint are empty if any will do.
	KeyType, KeyData, Fingerprint string
	// Hasher makes fingerprints.
	Hasher hash.Hash

	// HashName hides the name in new entries.
	HashName bool
	// ScanSeconds is how long the host has to answer.
	ScanSeconds int
}

func (h Host) port() int { return cmp.Or(h.Port, defaultPort) }

// String returns the name as known_hosts has it.
func (h Host) String() string {
	if h.port() == defaultPort {
		return h.Name
	}
	return fmt.Sprintf("[%s]:%d", h.Name, h.Port)
}

// pinned reports whether the host must have one certain key.
func (h Host) pinned() bool { return h.KeyData != "" || h.Fingerprint != "" }

func (h Host) accepts(entry Entry) bool {
	if h.KeyData != "" {
		return h.KeyData == entry.Data
	}
	return h.Fingerprint == "" || h.FingerprintFits(entry.Key)
}

// FingerprintFits compares a key with the fingerprint, which is as Key.Fingerprint or as ssh-keygen gives it.
func (h Host) FingerprintFits(key Key) bool {
	if digest, ok := strings.CutPrefix(h.Fingerprint, "SHA256:"); ok {
		return strings.TrimRight(digest, "=") == base64.RawStdEncoding.EncodeToString(key.sum(sha256.New()))
	}
	return strings.EqualFold(key.Fingerprint(h.Hasher), h.Fingerprint)
}

// StatusAmong compares what is expected with the host's stored entries, without asking the host.
func (h Host) StatusAmong(stored []Entry) Status {
	switch {
	case len(stored) == 0:
		return Add
	case slices.ContainsFunc(stored, h.accepts):
		return Exists
	}
	return Update
}

func (h Host) entry(key Key) Entry {
	if h.HashName {
		return Entry{hashNewName(h.String()), key}
	}
	return Entry{h.String(), key}
}

// Scan asks the host for its keys. One that does not answer has none.
func (h Host) Scan(ctx context.Context) ([]Entry, error) {
	args := []string{"ssh-keyscan", "-p", strconv.Itoa(h.port()), "-T", strconv.Itoa(h.ScanSeconds)}
	if h.KeyType != "" {
		args = append(args, "-t", h.KeyType)
	}
	output, err := systool.Run(ctx, append(args, "--", h.Name)...)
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

// Needed returns the entries to add to the stored ones, if any. It asks the host only if it must.
func (h Host) Needed(ctx context.Context, stored []Entry) ([]Entry, error) {
	if h.pinned() && h.StatusAmong(stored) == Exists {
		return nil, nil
	}
	if h.KeyData != "" {
		return []Entry{h.entry(Key{FullType(h.KeyType), h.KeyData})}, nil
	}

	offered, err := h.Scan(ctx)
	if err != nil {
		return nil, err
	}
	if len(offered) == 0 {
		return nil, fmt.Errorf("%s did not answer with a host key", h)
	}

	// A fingerprint vouches for one key, and not for those that came with it.
	offered = slices.DeleteFunc(offered, func(entry Entry) bool { return !h.accepts(entry) })
	if len(offered) == 0 {
		return nil, fmt.Errorf("no key of %s has the fingerprint that was given", h)
	}

	// One stored key is enough for ssh to know the host.
	for _, entry := range offered {
		if slices.ContainsFunc(stored, func(old Entry) bool { return old.Data == entry.Data }) {
			return nil, nil
		}
	}
	return offered, nil
}
