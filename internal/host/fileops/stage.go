package fileops

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
)

// Stage lends use an empty folder below dir, in which to build what is then moved into place. No other user can reach
// it, so package os and other programs may work there. Afterwards what is left in it is removed, and after a crash the
// next write in dir does that. use gets the folder both open and by its path, for this package's functions.
func Stage(dir string, use func(root *os.Root, path string) error) error {
	return at(dir, followLink, func(p *place) error {
		inside, err := p.enter()
		if err != nil {
			return err
		}
		defer inside.close()

		d, err := inside.newDraft(true)
		if err != nil {
			return p.fail("write", err)
		}
		defer d.Discard()

		privateFolder, err := d.makePrivateFolder()
		if err != nil {
			return p.fail("write", err)
		}
		defer privateFolder.Close()

		// The owner of dir can replace the private folder, but cannot guess the name of the stage inside it.
		name := rand.Text()
		if err := privateFolder.Mkdir(name, fs.ModePerm); err != nil {
			return p.fail("write", err)
		}
		root, err := privateFolder.OpenRoot(name)
		if err != nil {
			return p.fail("write", err)
		}
		defer root.Close()

		return use(root, filepath.Join(inside.path, d.companion(), name))
	})
}

// makePrivateFolder makes the draft's companion a private folder, and opens it.
func (d *Draft) makePrivateFolder() (*os.Root, error) {
	own, err := d.Stat()
	if err != nil {
		return nil, err
	}
	if err := d.folder.mkdir(d.companion(), 0o700); err != nil {
		return nil, err
	}

	privateFolder, err := OpenRoot(filepath.Join(d.folder.path, d.companion()))
	if err != nil {
		return nil, err
	}
	opened, err := privateFolder.Stat(".")
	if err != nil || DetailsOf(opened).UID != DetailsOf(own).UID {
		_ = privateFolder.Close()
		return nil, errSwapped
	}
	return privateFolder, nil
}
