package sshkeys

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/host/fileops"
)

// hashedPrefix starts a hashed name, which goes on with its salt, a bar and its digest.
const hashedPrefix = "|1|"

// Entry is a line of known_hosts.
type Entry struct {
	// Hosts holds names between commas, each of which may be hashed.
	Hosts string
	Key
}

// parseEntry reads a line, unless it is a comment or has a marker such as @revoked.
func parseEntry(line string) (Entry, bool) {
	fields := strings.Fields(line)
	if len(fields) < 3 || strings.IndexAny(fields[0], "#@") == 0 || !IsType(fields[1]) && !IsData(fields[2]) {
		return Entry{}, false
	}
	return Entry{fields[0], Key{fields[1], fields[2]}}, true
}

func parseEntries(text string) (entries []Entry) {
	for line := range strings.Lines(text) {
		if entry, ok := parseEntry(line); ok {
			entries = append(entries, entry)
		}
	}
	return entries
}

func hashName(name string, salt []byte) string {
	mac := hmac.New(sha1.New, salt)
	mac.Write([]byte(name))

	encode := base64.StdEncoding.EncodeToString
	return hashedPrefix + encode(salt) + "|" + encode(mac.Sum(nil))
}

func hashNewName(name string) string {
	salt := make([]byte, sha1.Size)
	_, _ = rand.Read(salt) // never fails
	return hashName(name, salt)
}

// othersThan returns the entry's hosts without a name, and whether that was among them.
func (e Entry) othersThan(name string) (others string, found bool) {
	kept := slices.DeleteFunc(strings.Split(e.Hosts, ","), func(host string) bool {
		hashed, isHashed := strings.CutPrefix(host, hashedPrefix)
		if !isHashed {
			return strings.EqualFold(host, name)
		}

		encoded, _, _ := strings.Cut(hashed, "|")
		salt, _ := base64.StdEncoding.DecodeString(encoded) // with a bad salt, no name fits
		return host == hashName(name, salt)
	})

	others = strings.Join(kept, ",")
	return others, others != e.Hosts
}

// KnownHosts is a known_hosts file.
type KnownHosts struct{ file }

// KnownHostsOf returns a user's file. A relative path starts at the home. lockDir is as for package filelock.
func KnownHostsOf(user *accounts.User, path, lockDir string) KnownHosts {
	return KnownHosts{fileOf(user, path, lockDir)}
}

// SharedKnownHosts returns a file for all the machine's users, who can read it if it is new.
func SharedKnownHosts(path, lockDir string) KnownHosts {
	return KnownHosts{file{fileops.UserFile{Path: path, New: fileops.Perms{Mode: fileops.UnixMode(0o644)}}, lockDir}}
}

// Find returns the entries that name a host. Patterns that merely match it do not count.
func (k KnownHosts) Find(host Host) ([]Entry, error) {
	text, err := k.Read()
	if err != nil {
		return nil, err
	}

	return slices.DeleteFunc(parseEntries(text), func(entry Entry) bool {
		_, found := entry.othersThan(host.String())
		return !found
	}), nil
}

// Put adds a host's entries, in place of those that it has of the same types.
func (k KnownHosts) Put(ctx context.Context, host Host, entries []Entry) error {
	return k.replace(ctx, host, entries, func(old Entry) bool {
		return slices.ContainsFunc(entries, func(entry Entry) bool { return entry.Type == old.Type })
	})
}

// Remove takes a host out of the file. Other hosts on its lines stay.
func (k KnownHosts) Remove(ctx context.Context, host Host) error {
	return k.replace(ctx, host, nil, func(Entry) bool { return true })
}

// replace takes a host out of its outdated entries, and adds new ones.
func (k KnownHosts) replace(ctx context.Context, host Host, entries []Entry, outdated func(Entry) bool) error {
	rewrite := func(line string) string {
		entry, ok := parseEntry(line)
		if !ok {
			return line
		}

		others, found := entry.othersThan(host.String())
		switch {
		case !found || !outdated(entry):
			return line
		case others == "":
			return ""
		}
		return strings.Replace(line, entry.Hosts, others, 1)
	}

	return k.edit(ctx, rewrite, func() (lines []string) {
		for _, entry := range entries {
			lines = append(lines, entry.Hosts+" "+entry.Type+" "+entry.Data)
		}
		return lines
	})
}

// HashNames hides the names in the file. Lines with patterns stay, as those cannot be hashed.
func (k KnownHosts) HashNames(ctx context.Context) error {
	rewrite := func(line string) string {
		entry, ok := parseEntry(line)
		if !ok || strings.ContainsAny(entry.Hosts, "|*?!") {
			return line
		}

		// Each hashed name needs a line of its own.
		_, rest := cutWord(strings.TrimSpace(line))
		hashed := ""
		for name := range strings.SplitSeq(strings.ToLower(entry.Hosts), ",") {
			hashed += hashNewName(name) + " " + rest + "\n"
		}
		return hashed
	}

	return k.edit(ctx, rewrite, func() []string { return nil })
}
