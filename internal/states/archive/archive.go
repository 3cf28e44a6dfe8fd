// Package archive holds the state that keeps an archive extracted.
package archive

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/fetch"
	"github.com/brinemesh/brine/internal/fileops"
	"github.com/brinemesh/brine/internal/fileserver"
	"github.com/brinemesh/brine/internal/modules/archive"
	"github.com/brinemesh/brine/internal/modules/file"
	"github.com/brinemesh/brine/internal/state"
	"github.com/brinemesh/brine/internal/unpack"
	"github.com/brinemesh/brine/internal/value"
)

// Functions lists the archive states.
var Functions = []state.Function{{
	Name: "archive.extracted", Plan: extracted,
	Doc: "Extract a tar or zip archive into a folder, if any of its entries is missing there.\n\nAn archive with an entry that would leave the folder is refused.",
	Params: "name:str, source, source_hash:str=None, source_hash_name:str=None, source_hash_update:bool=False, skip_files_list_verify:bool=False, skip_verify:bool=False, " +
		"password:str=None, options:str=None, list_options:str=None, force:bool=False, overwrite:bool=False, clean:bool=False, clean_parent:bool=False, user=None, group=None, " +
		"if_missing:str=None, trim_output=False, use_cmd_unzip:bool=None, extract_perms:bool=True, enforce_toplevel:bool=True, enforce_ownership_on:str=None, " +
		"archive_format:str=None, use_etag:bool=False, *, keep_source:bool=True, keep:bool=True, !excludes=None, **kwargs",
}}

// extraction is one archive and the folder that it belongs in.
type extraction struct {
	c       *state.Call
	dir     string
	owners  fileops.Perms
	source  file.Source
	hash    fetch.Hash
	archive unpack.Archive
	entries []unpack.Entry
	// obstacles holds the paths that are another type of file than their entries.
	obstacles []string
}

func extracted(c *state.Call) (state.Plan, error) {
	dir, dirErr := file.AbsolutePath(&c.Call, "name")
	owners, err := file.Perms(&c.Call, "")
	e := &extraction{c: c, dir: filepath.Clean(dir), owners: owners}
	if err = cmp.Or(dirErr, err, e.checkArguments()); err != nil {
		return state.Plan{}, err
	}
	if c.Has("if_missing") && fileops.Exists(c.Str("if_missing")) {
		return state.Unchanged(fmt.Sprintf("Path %s exists", c.Str("if_missing"))), nil
	}
	if e.source, err = file.ChooseSource(&c.Call, c.Saltenv()); err == nil {
		e.hash, err = e.source.Required(&c.Call, "")
	}
	if err != nil {
		return state.Plan{}, err
	}
	recorded, _ := os.ReadFile(e.recordPath()) // there is none before the first extraction
	if c.Bool("skip_files_list_verify") && e.hash.Sum != "" && string(recorded) == e.hash.Sum && fileops.IsDir(e.dir) {
		return state.Unchanged("The archive with this source_hash has been extracted already"), nil
	}
	if err := e.open(); err != nil {
		return state.Plan{}, err
	}
	missing, err := e.survey()
	if err != nil {
		return state.Plan{}, err
	}
	updated := c.Bool("source_hash_update") && e.hash.Sum != "" && len(recorded) > 0 && string(recorded) != e.hash.Sum
	if missing || updated || c.Bool("overwrite") || len(e.obstacles) > 0 {
		return state.Change(fmt.Sprintf("Archive %s would be extracted to %s", fetch.Redact(e.source.URL), e.dir), nil, e.extract), nil
	}
	return e.planUpkeep(len(recorded) == 0)
}

func (e *extraction) checkArguments() error {
	c := e.c
	switch {
	case c.Bool("skip_files_list_verify") && c.Bool("skip_verify"):
		return errors.New("only one of skip_files_list_verify and skip_verify can be set")
	case c.Bool("clean") && c.Bool("clean_parent"):
		return errors.New("only one of clean and clean_parent can be set")
	case c.Has("if_missing") && !filepath.IsAbs(c.Str("if_missing")):
		return errors.New("if_missing must be an absolute path")
	case c.Has("enforce_ownership_on") && !fileops.Within(e.dir, c.Str("enforce_ownership_on")):
		return fmt.Errorf("enforce_ownership_on must be an absolute path within %s", e.dir)
	case fileops.IsFile(e.dir):
		return fmt.Errorf("%s exists and is not a directory", e.dir)
	case c.Test: // an earlier state may add the owners
		return nil
	}
	return e.owners.Check()
}

// open fetches and lists the archive, and refuses one that must not be extracted.
func (e *extraction) open() error {
	c := e.c
	format, formatErr := unpack.Format(c.Str("archive_format"), e.source.URL)
	decompress, err := file.Words(c.Value("list_options"))
	if err = cmp.Or(formatErr, err); err != nil {
		return err
	}
	e.archive = unpack.Archive{Format: format, Password: c.Str("password"), Decompress: decompress}
	if format == unpack.Tar {
		if e.archive.Password != "" {
			return errors.New("password is only for zip archives")
		}
		e.archive.Strip, _ = readTarOptions(c.Str("options"))
	}
	if !c.Bool("keep_source") || !c.Given("keep_source") && !c.Bool("keep") {
		c.Defer(func() { e.source.Uncache(&c.Call) })
	}
	found, err := e.source.Get(&c.Call, e.hash)
	if err == nil {
		e.archive.Path, err = found.Path()
	}
	if err == nil {
		e.entries, err = e.archive.List(c.Ctx)
	}
	switch {
	case err != nil:
		return err
	case len(e.entries) == 0:
		return errors.New("the archive has nothing to extract")
	case e.archive.Password == "" && slices.ContainsFunc(e.entries, func(entry unpack.Entry) bool { return entry.Encrypted }):
		return errors.New("the archive is encrypted: set password")
	case c.Bool("enforce_toplevel") && archive.NewListing(e.entries, format).Scattered():
		err = errors.New("the archive does not have a single top-level directory: set enforce_toplevel to False to extract it all the same")
	}
	return cmp.Or(unpack.Check(e.entries), err)
}

// survey reports whether any entry is missing from the folder, and finds the obstacles.
func (e *extraction) survey() (missing bool, err error) {
	root, err := os.OpenRoot(e.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	defer root.Close()
	for _, entry := range e.entries {
		path := filepath.Join(e.dir, entry.Path)
		if slices.ContainsFunc(e.obstacles, func(obstacle string) bool { return fileops.Within(obstacle, path) }) {
			continue
		}
		switch info, err := root.Lstat(entry.Path); {
		case errors.Is(err, fs.ErrNotExist):
			missing = true
		case err != nil: // such as a link in the folder that leads out of it
			return false, fmt.Errorf("cannot extract into %s: %w", e.dir, err)
		case (info.Mode()^entry.Type)&(fs.ModeDir|fs.ModeSymlink) != 0:
			e.obstacles = append(e.obstacles, path)
		}
	}
	if len(e.obstacles) > 0 && !e.c.Bool("force") && !e.c.Bool("clean") && !e.c.Bool("clean_parent") {
		err = fmt.Errorf("these paths are another type of file in the archive; set force to True to replace them:\n%s", strings.Join(e.obstacles, "\n"))
	}
	return missing, err
}

func (e *extraction) planUpkeep(unrecorded bool) (state.Plan, error) {
	const present = "All files in archive are already present"
	misowned, err := e.misowned()
	if err != nil {
		return state.Plan{}, err
	}
	plan := state.Unchanged(present)
	if len(misowned) > 0 {
		plan = state.Change(present+", but their ownership would be updated", value.NewDict().Set("updated ownership", value.True), nil)
	}
	plan.Apply = func() (state.Report, error) {
		changes := value.NewDict()
		err := e.own(misowned, changes)
		if err == nil && unrecorded {
			err = e.record()
		}
		return state.Done(present, changes), err
	}
	return plan, nil
}

// recordPath is where the hash of what was last extracted, from this source to this folder, is kept.
func (e *extraction) recordPath() string {
	return filepath.Join(e.c.Env.CacheDir, "extracted", fmt.Sprintf("%x", sha256.Sum256([]byte(e.dir+"\x00"+e.source.URL))))
}

func (e *extraction) record() error {
	if e.hash.Sum == "" || !e.c.Bool("source_hash_update") && !e.c.Bool("skip_files_list_verify") {
		return nil
	}
	return fileserver.Store(e.recordPath(), strings.NewReader(e.hash.Sum))
}
