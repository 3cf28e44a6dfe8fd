package mirror

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/host/atomicfile"
)

const (
	// maxDepth bounds how deep folders, or tags of tags, may nest.
	maxDepth = 200
	// maxParsed bounds a commit, a tag or the list of one folder.
	maxParsed = 64 << 20
	// maxTarget bounds the target of a link.
	maxTarget = 4096
	// syncsAtOnce lets the disk commit many small files together.
	syncsAtOnce = 32
)

var errMissingObject = errors.New("the repository lacks an object")

// importer completes a version, from the one before and from the remote's objects.
type importer struct {
	ctx           context.Context
	mirror        *Mirror
	base, version *Version
	objects       stores
	// counts holds how many entries each imported tree has, at any depth.
	counts  map[string]int
	syncing errgroup.Group
}

// importAll returns once the content of every wanted ref is on disk.
func (in *importer) importAll() error {
	in.syncing.SetLimit(syncsAtOnce)
	for name, ref := range in.version.Refs {
		if err := in.importRef(name, ref); err != nil {
			return errors.Join(fmt.Errorf("%s: %w", name, err), in.syncing.Wait())
		}
	}
	return in.syncing.Wait()
}

// importRef completes a ref, and imports its tree. It passes over one that is not wanted.
func (in *importer) importRef(name string, ref Ref) (err error) {
	pinned := !strings.HasPrefix(name, "refs/")
	if !pinned && !in.mirror.Wants(name) {
		return nil
	}

	if pinned && ref.Tree == "" {
		ref.ID, err = in.findPin(name)
		if err != nil {
			return err
		}
	}
	if ref.Tree == "" {
		ref.Commit, ref.Tree, err = in.peel(ref.ID)
		if err != nil || ref.Tree == "" {
			return err
		}
	}

	in.version.Refs[name] = ref
	return in.importTree(ref.Tree, 0)
}

// findPin returns the id of the one commit that begins with pin.
func (in *importer) findPin(pin string) (string, error) {
	pin = strings.ToLower(pin)
	// Storage is searched by whole bytes. An odd last digit is checked below.
	prefix, _ := hex.DecodeString(pin[:len(pin)/2*2])
	hashes, err := in.objects.hashesWithPrefix(prefix)
	if err != nil {
		return "", err
	}

	found := ""
	for _, hash := range hashes {
		_, err := in.objects.object(plumbing.CommitObject, hash)
		if err != nil || !strings.HasPrefix(hash.String(), pin) {
			continue
		}
		if found != "" && found != hash.String() {
			return "", errors.New("the ids of several commits begin so")
		}
		found = hash.String()
	}

	if found == "" {
		return "", errors.New("there is no such branch, tag or commit")
	}
	return found, nil
}

// peel follows tags to a commit. It returns nothing for a tag of anything else.
func (in *importer) peel(id string) (commit, tree string, err error) {
	for range maxDepth {
		object, err := in.find(id)
		if err != nil || object.Type() != plumbing.TagObject && object.Type() != plumbing.CommitObject {
			return "", "", err
		}

		data, err := in.read(id, object.Type(), maxParsed)
		if err != nil {
			return "", "", err
		}

		// A commit begins with "tree ID", and a tag with "object ID".
		line, _, _ := strings.Cut(string(data), "\n")
		_, next, _ := strings.Cut(line, " ")
		if object.Type() == plumbing.CommitObject {
			return id, next, nil
		}

		// The server does not send a commit that is here already.
		for _, ref := range in.base.Refs {
			if ref.Commit == next {
				return ref.Commit, ref.Tree, nil
			}
		}
		id = next
	}

	return "", "", fmt.Errorf("tags nest more than %d deep", maxDepth)
}

func (in *importer) find(id string) (plumbing.EncodedObject, error) {
	if in.ctx.Err() != nil {
		return nil, context.Cause(in.ctx)
	}

	object, err := in.objects.object(plumbing.AnyObject, plumbing.NewHash(id))
	if !errors.Is(err, plumbing.ErrObjectNotFound) {
		return object, err
	}
	return nil, fmt.Errorf("%w, %s", errMissingObject, id)
}

// copy writes an object's content. It fails unless the object is of this kind, and is what its id says.
// A limit of zero means none.
func (in *importer) copy(to io.Writer, id string, kind plumbing.ObjectType, limit int64) (int64, error) {
	object, err := in.find(id)
	if err != nil {
		return 0, err
	}
	if limit > 0 && object.Size() > limit {
		return 0, fmt.Errorf("object %s is over the limit of %d bytes for its kind", id, limit)
	}

	content, err := object.Reader()
	if err != nil {
		return 0, err
	}
	defer content.Close()

	hasher := plumbing.NewHasher(kind, object.Size())
	size, err := io.Copy(io.MultiWriter(to, hasher), io.LimitReader(content, object.Size()))
	if err == nil && hasher.Sum().String() != id {
		err = fmt.Errorf("object %s is corrupt", id)
	}
	return size, err
}

func (in *importer) read(id string, kind plumbing.ObjectType, limit int64) ([]byte, error) {
	var data bytes.Buffer
	_, err := in.copy(&data, id, kind, limit)
	return data.Bytes(), err
}

// importTree adds a tree to the version, with all that lies below it.
func (in *importer) importTree(id string, depth int) (err error) {
	if _, done := in.counts[id]; done {
		return nil
	}
	if depth > maxDepth {
		return fmt.Errorf("folders nest more than %d deep", maxDepth)
	}

	entries, known := in.base.Trees[id]
	if !known {
		entries, err = in.readTree(id)
		if err != nil {
			return err
		}
	}

	count := len(entries)
	for _, e := range entries {
		if e.Mode == filemode.Dir {
			err = in.importTree(e.ID, depth+1)
			count += in.counts[e.ID]
		} else if e.Mode != filemode.Symlink {
			err = in.importBlob(e.ID)
		}
		if err != nil {
			return err
		}
		if count > fileserver.MaxEntries {
			return fmt.Errorf("it has more than %d files and folders", fileserver.MaxEntries)
		}
	}

	in.version.Trees[id], in.counts[id] = entries, count
	return nil
}

// readTree parses entries of the form "MODE NAME\0ID". It leaves out submodules, and names that git itself refuses.
func (in *importer) readTree(id string) (entries []entry, err error) {
	data, err := in.read(id, plumbing.TreeObject, maxParsed)
	for err == nil && len(data) > 0 {
		head, rest, _ := bytes.Cut(data, []byte{0})
		octal, name, _ := strings.Cut(string(head), " ")
		mode, badMode := filemode.New(octal)
		const idSize = len(plumbing.ZeroHash)
		if badMode != nil || len(rest) < idSize {
			return nil, fmt.Errorf("tree %s is malformed", id)
		}

		e := entry{Name: name, Mode: mode, ID: hex.EncodeToString(rest[:idSize])}
		data = rest[idSize:]
		if mode == filemode.Submodule || name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
			continue
		}
		if !utf8.ValidString(name) {
			e.Name, e.NotUTF8 = strings.ToValidUTF8(name, "\uFFFD"), true
		}
		if mode == filemode.Symlink {
			var target []byte
			target, err = in.read(e.ID, plumbing.BlobObject, maxTarget)
			e.Target = string(target)
		}
		entries = append(entries, e)
	}

	return entries, err
}

// importBlob stores a file's content under its SHA-256. The sync and the rename happen in the background.
func (in *importer) importBlob(id string) error {
	if _, done := in.version.Blobs[id]; done {
		return nil
	}
	if known, ok := in.base.Blobs[id]; ok {
		in.version.Blobs[id] = known
		return nil
	}

	draft, err := atomicfile.NewDraft(in.mirror.ContentPath(""), 0o600)
	if err != nil {
		return err
	}

	sum := sha256.New()
	size, err := in.copy(io.MultiWriter(draft, sum), id, plumbing.BlobObject, 0)
	if err != nil {
		draft.Discard()
		return err
	}

	stored := blob{hex.EncodeToString(sum.Sum(nil)), size}
	in.version.Blobs[id] = stored
	in.syncing.Go(func() error {
		defer draft.Discard()

		if err := draft.Sync(); err != nil {
			return err
		}
		return draft.Commit(stored.SHA256)
	})
	return nil
}
