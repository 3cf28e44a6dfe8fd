package fileops

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
)

// maxBuffered is the most content that waits in memory to be written in place. More goes to a temporary file.
const maxBuffered = 32 << 20

// bufferedContent is content that has been read to its end.
type bufferedContent struct {
	*io.SectionReader
	release func()
}

// bufferContent reads content to its end, into memory or a temporary file. The caller releases the result.
func bufferContent(content io.Reader) (bufferedContent, error) {
	if text, ok := content.(*strings.Reader); ok {
		unread := int64(text.Len())
		return bufferedContent{io.NewSectionReader(text, text.Size()-unread, unread), func() {}}, nil
	}

	head, err := io.ReadAll(io.LimitReader(content, maxBuffered))
	if err != nil {
		return bufferedContent{}, err
	}
	if len(head) < maxBuffered {
		return bufferedContent{io.NewSectionReader(bytes.NewReader(head), 0, int64(len(head))), func() {}}, nil
	}

	spool, err := os.CreateTemp("", "brine-*")
	if err != nil {
		return bufferedContent{}, err
	}
	_ = os.Remove(spool.Name()) // now, where the system allows it, so that a crash leaves nothing
	release := func() {
		_ = spool.Close()
		_ = os.Remove(spool.Name())
	}

	size, err := io.Copy(spool, io.MultiReader(bytes.NewReader(head), content))
	if err != nil {
		release()
		return bufferedContent{}, err
	}
	return bufferedContent{io.NewSectionReader(spool, 0, size), release}, nil
}

// copyTo writes a range of the content to the same range of a file.
func (h bufferedContent) copyTo(file *os.File, from, to int64) (int64, error) {
	return io.Copy(io.NewOffsetWriter(file, from), io.NewSectionReader(h, from, to-from))
}

// overwrite writes content into the file that is at the place.
func (w Write) overwrite(p *place, content io.Reader) error {
	whole, err := bufferContent(content)
	if err != nil {
		return fmt.Errorf("write %s: %w", p.path(), err)
	}
	defer whole.release()

	file, err := p.open(os.O_WRONLY)
	if errors.Is(err, syscall.ETXTBSY) && w.Inode != NewInode {
		w.Inode = NewInode // a program that runs can be replaced, but not written to
		return w.replaceByRename(p, whole)
	}
	if err != nil {
		return err
	}

	// The new content must not be open, even briefly, to those whom the new owners and mode shut out.
	before, perms := p.info, w.Perms
	if w.original != nil && before.Mode().IsRegular() {
		perms.Mode, err = copyAttributes(w.original, file, perms.Or(PermsOf(before)).Mode)
	}
	if err == nil {
		err = perms.applyToFile(file)
	}
	if err == nil {
		err = p.setContent(file, whole)
	}
	if err == nil {
		// A write by anyone but root clears setuid and setgid.
		_ = perms.Or(PermsOf(before)).applyToFile(file)
	} else if w.original == nil {
		_ = PermsOf(before).applyToFile(file) // the first error says more
	}
	return errors.Join(err, file.Close())
}

// setContent makes content all that the file at the place holds.
func (p *place) setContent(file *os.File, content bufferedContent) error {
	if !p.info.Mode().IsRegular() || isKernelFile(file) {
		_ = file.Truncate(0) // most such files have no length

		// The kernel takes each write as a whole command. Hiding the file's ReadFrom makes the copy use this buffer.
		buffer := make([]byte, min(content.Size(), maxBuffered)+1)
		_, err := io.CopyBuffer(struct{ io.Writer }{file}, content, buffer)
		return err
	}

	reader, err := p.open(os.O_RDONLY)
	if err != nil {
		return err
	}
	defer reader.Close()
	old, err := bufferContent(reader)
	if err != nil {
		return fmt.Errorf("keep the old content of %s: %w", p.path(), err)
	}
	defer old.release()

	err = rewrite(file, old, content)
	if err != nil {
		_ = p.folder.setTimes(p.name, DetailsOf(p.info).Accessed, p.info.ModTime())
	}
	return err
}

// rewrite turns a file's old content into the new, or else back into the old.
func rewrite(file *os.File, old, content bufferedContent) error {
	// What makes the file longer goes first, so that a full disk shows before any old byte is touched.
	var err error
	if content.Size() > old.Size() {
		_, err = content.copyTo(file, old.Size(), content.Size())
		if err == nil {
			err = file.Sync() // a network file system tells only now
		}
	}

	// This too can run out of room: in a sparse file, or on a file system that copies what is written to.
	var touched int64
	if err == nil {
		touched = min(old.Size(), content.Size())
		_, err = content.copyTo(file, 0, touched)
	}
	if err == nil {
		err = file.Sync()
	}
	if err == nil {
		return errors.Join(file.Truncate(content.Size()), file.Sync())
	}

	if undoErr := restore(file, old, content, touched); undoErr != nil {
		return fmt.Errorf("%w, and the old content could not be put back: %w", err, cause(undoErr))
	}
	return err
}

// restore puts back the start of a file's old content, and its length. It writes only the blocks that differ, since
// those that were never written may have no room either.
func restore(file *os.File, old, content bufferedContent, length int64) error {
	if content.Size() > old.Size() {
		if err := file.Truncate(old.Size()); err != nil {
			return err
		}
	}

	const block = 4096
	was, is := make([]byte, block), make([]byte, block)
	var failure error
	for offset := int64(0); offset < length; offset += block {
		size := min(block, length-offset)
		_, oldErr := old.ReadAt(was[:size], offset)
		_, newErr := content.ReadAt(is[:size], offset)
		if err := errors.Join(oldErr, newErr); err != nil {
			return err
		}
		if bytes.Equal(was[:size], is[:size]) {
			continue
		}
		if _, err := file.WriteAt(was[:size], offset); err != nil && failure == nil {
			failure = err
		}
	}
	return failure
}
