package passwd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// The fields by which an entry is found. An entry of Shadows has no id.
const (
	nameField = 0
	idField   = 2
)

// Database is one of the system's lists of accounts. Its methods take a root
// folder. If that is not empty, only the file under it counts.
type Database struct {
	name   string
	fields int
}

// The lists, whose entries have the fields of their files in /etc.
var (
	Users   = Database{"passwd", 7}
	Groups  = Database{"group", 4}
	Shadows = Database{"shadow", 9}
)

// Path returns the list's file.
func (d Database) Path(root string) string { return filepath.Join(root, "/etc", d.name) }

// Split returns the fields of a line, or nil if it is no entry, such as a comment or a reference to NIS.
func (d Database) Split(line string) []string {
	fields := strings.Split(line, ":")
	if len(fields) != d.fields || strings.IndexAny(line, "#+-") == 0 {
		return nil
	}
	return fields
}

func (d Database) parse(text string) [][]string {
	var entries [][]string
	for line := range strings.SplitSeq(text, "\n") {
		// The C library takes a group without members with or without its last colon.
		if d == Groups && strings.Count(line, ":") == d.fields-2 {
			line += ":"
		}
		entry := d.Split(line)
		if entry != nil {
			entries = append(entries, entry)
		}
	}
	return entries
}

// All returns the entries of the list's file. A machine may do without the file, but a root folder may not.
func (d Database) All(root string) ([][]string, error) {
	text, err := os.ReadFile(d.Path(root))
	if root == "" && errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return d.parse(string(text)), err
}

// Enumerate is All, with what the system's directory services list.
func (d Database) Enumerate(ctx context.Context, root string) ([][]string, error) {
	if root == "" {
		entries, err := listSystem(ctx, d)
		if err != nil || len(entries) > 0 {
			return entries, err
		}
	}
	return d.All(root)
}

// Lookup returns the entry for a name, or nil. The entry may spell the name otherwise.
func (d Database) Lookup(ctx context.Context, root, name string) ([]string, error) {
	return d.find(ctx, root, nameField, name)
}

// LookupID returns the first entry with a uid or gid, or nil.
func (d Database) LookupID(ctx context.Context, root string, id int) ([]string, error) {
	return d.find(ctx, root, idField, strconv.Itoa(id))
}

func (d Database) find(ctx context.Context, root string, field int, key string) ([]string, error) {
	entries, err := d.All(root)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if entry[field] == key {
			return entry, nil
		}
	}
	if root != "" || key == "" || strings.ContainsAny(key, ":\n\x00") {
		return nil, nil
	}

	entry, err := askSystem(ctx, d, field, key)
	if err != nil {
		return nil, fmt.Errorf("look up '%s' in the %s database: %w", key, d.name, err)
	}
	return entry, nil
}
