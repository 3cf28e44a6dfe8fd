package sshkeys

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"encoding/base64"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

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
	if len(fields) < 3 || strings.IndexAny(fields[0], "#@") == 0 || !isType(fields[1]) && !isData(fields[2]) {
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
	return hashedPrefix + base64.StdEncoding.EncodeToString(salt) + "|" + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

func hashNewName(name string) string {
	salt := make([]byte, sha1.Size)
	_, _ = rand.Read(salt) // never fails
	return hashName(name, salt)
}

// othersThan returns the entry's hosts without a name, and whether that was among them.
func (e Entry) othersThan(name string) (others string, found bool) {
	kept := slices.DeleteFunc(strings.Split(e.Hosts, ","), func(host string) bool {
		if hashed, ok := strings.CutPrefix(host, hashedPrefix); ok {
			encoded, _, _ := strings.Cut(hashed, "|")
			salt, _ := base64.StdEncoding.DecodeString(encoded)
			return host == hashName(name, salt)
		}
		return strings.EqualFold(host, name)
	})
	others = strings.Join(kept, ",")
	return others, others != e.Hosts
}

// DescribeEntries returns entries as Salt lists them, or None.
func DescribeEntries(entries []Entry, hashType string) (value.Value, error) {
	if len(entries) == 0 {
		return value.None, nil
	}
	list := value.NewList()
	for _, entry := range entries {
		fingerprint, err := entry.Fingerprint(hashType)
		if err != nil {
			return value.None, err
		}
		list.Append(value.NewDict().Set("hostname", value.Str(entry.Hosts)).Set("key", value.Str(entry.Data)).
			Set("enc", value.Str(entry.Type)).Set("fingerprint", value.Str(fingerprint)))
	}
	return list, nil
}

// KnownHosts is a known_hosts file.
type KnownHosts struct{ file }

// KnownHostsOf returns the file that a call's user and config arguments mean. Without a user, that is the machine's.
func KnownHostsOf(c *function.Call) (KnownHosts, error) {
	if c.Str("user") != "" {
		user, err := accounts.Of(c).ExistingUser(c.Str("user"))
		if err != nil {
			return KnownHosts{}, err
		}
		return KnownHosts{fileOf(user, cmp.Or(c.Str("config"), ".ssh/known_hosts"))}, nil
	}
	path := cmp.Or(c.Str("config"), "/etc/ssh/ssh_known_hosts")
	if !filepath.IsAbs(path) {
		return KnownHosts{}, function.BadArgument("without a user, config must be an absolute path")
	}
	return KnownHosts{file{fileops.UserFile{Path: path, New: fileops.Perms{Mode: fileops.UnixMode(0o644)}}}}, nil
}

// Find returns the entries that name a host. Patterns that merely match it do not count.
func (k KnownHosts) Find(host Host) ([]Entry, error) {
	text, err := k.Read()
	return slices.DeleteFunc(parseEntries(text), func(entry Entry) bool {
		_, found := entry.othersThan(host.String())
		return !found
	}), err
}

// Put adds a host's entries, in place of those that it has of the same types.
func (k KnownHosts) Put(host Host, entries []Entry) error {
	return k.replace(host, entries, func(old Entry) bool {
		return slices.ContainsFunc(entries, func(entry Entry) bool { return entry.Type == old.Type })
	})
}

// Remove takes a host out of the file. Other hosts on its lines stay.
func (k KnownHosts) Remove(host Host) error {
	return k.replace(host, nil, func(Entry) bool { return true })
}

func (k KnownHosts) replace(host Host, entries []Entry, outdated func(Entry) bool) error {
	return k.edit(func(line string) string {
		entry, ok := parseEntry(line)
		switch others, found := entry.othersThan(host.String()); {
		case !ok || !found || !outdated(entry):
			return line
		case others != "":
			return strings.Replace(line, entry.Hosts, others, 1)
		}
		return ""
	}, func() (lines []string) {
		for _, entry := range entries {
			lines = append(lines, entry.Hosts+" "+entry.Type+" "+entry.Data)
		}
		return lines
	})
}

// HashNames hides the names in the file. Lines with patterns stay, as those cannot be hashed.
func (k KnownHosts) HashNames() error {
	return k.edit(func(line string) string {
		entry, ok := parseEntry(line)
		if !ok || strings.ContainsAny(entry.Hosts, "|*?!") {
			return line
		}
		_, rest := cutWord(strings.TrimSpace(line))
		hashed := ""
		for name := range strings.SplitSeq(strings.ToLower(entry.Hosts), ",") {
			hashed += hashNewName(name) + " " + rest + "\n"
		}
		return hashed
	}, func() []string { return nil })
}
