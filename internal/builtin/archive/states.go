package archive

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/file"
	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/unpack"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{{
	Name: "archive.extracted", OldPlan: extracted,
	Doc: "Extract a tar or zip archive into a folder, if any of its entries is missing there.\n\nAn archive with an entry that would leave the folder is refused.",
	Params: "name:str, source, source_hash:str=None, source_hash_name:str=None, source_hash_update:bool=False, skip_files_list_verify:bool=False, skip_verify:bool=False, " +
		"password:str=None, options:str=None, list_options:str=None, force:bool=False, overwrite:bool=False, clean:bool=False, clean_parent:bool=False, user=None, group=None, " +
		"if_missing:str=None, trim_output=False, use_cmd_unzip:bool=None, extract_perms:bool=True, enforce_toplevel:bool=True, enforce_ownership_on:str=None, " +
		"archive_format:str=None, use_etag:bool=False, *, keep_source:bool=True, keep:bool=True, owner=None, " +
		"!excludes=None, !runas=None, !template=None, **kwargs",
}}

const extractedAlready = "The archive with this source_hash has been extracted already"

// extraction is one archive and the folder that it belongs in.
type extraction struct {
	c      *state.Call
	dir    string
	owners fileops.Perms
	source file.Source
	// hash is the one that the state names, if any.
	hash fetch.Hash

	file    *fetch.File
	archive unpack.Archive
	entries []unpack.Entry
	// paths is what an extraction makes, relative to dir: the entries, unless a program's options changed them.
	paths []string
	// obstacles holds the paths, relative to dir, that are another type of file than their entries.
	obstacles []string
}

func extracted(c *state.Call) (state.Plan, error) {
	dir, dirErr := file.AbsolutePath(&c.Call, "name")
	owners, err := file.Perms(&c.Call, "")
	e := &extraction{c: c, dir: filepath.Clean(dir), owners: owners}
	if err := cmp.Or(dirErr, err, e.checkArguments()); err != nil {
		return state.Plan{}, err
	}
	if c.Has("if_missing") && fileops.Exists(c.Str("if_missing")) {
		return state.Unchanged(fmt.Sprintf("Path %s exists", c.Str("if_missing"))), nil
	}

	e.source, err = file.ChooseSource(&c.Call, c.Saltenv())
	if err != nil {
		return state.Plan{}, err
	}
	e.hash, err = e.source.Required(&c.Call, "")
	if err != nil {
		return state.Plan{}, err
	}
	if c.Bool("skip_files_list_verify") && e.hash.Sum != "" && fileops.IsDir(e.dir) {
		if known := e.lookUp(e.hash.Sum); known.vouches(c.Bool("source_hash_update")) {
			return state.Unchanged(extractedAlready), nil
		}
	}

	if err := e.open(); err != nil {
		return state.Plan{}, err
	}
	return e.plan()
}

func (e *extraction) plan() (state.Plan, error) {
	c := e.c
	var known *record
	tracked := c.Bool("source_hash_update") || c.Bool("skip_files_list_verify")
	if tracked || e.usesProgram() {
		sum, err := e.sum()
		if err != nil {
			return state.Plan{}, err
		}
		known = e.lookUp(sum)
	}
	if known.vouches(true) && e.usesProgram() {
		e.paths = known.paths
	}

	if known == nil && c.Bool("skip_files_list_verify") && e.hash.Sum != "" && e.isPartlyPresent() {
		inherited, err := e.isInherited()
		if err != nil {
			return state.Plan{}, err
		}
		if inherited {
			plan := state.Unchanged(extractedAlready)
			plan.Apply = func() (state.Report, error) { return state.Done(extractedAlready, value.NewDict()), e.adopt(true) }
			return plan, nil
		}
	}

	needed, err := e.survey()
	needed = needed || c.Bool("overwrite") || len(e.obstacles) > 0
	if err == nil && !needed && c.Bool("source_hash_update") && !known.vouches(true) {
		needed, err = e.holdsAnotherVersion()
	}
	if err != nil {
		return state.Plan{}, err
	}

	if needed {
		comment := fmt.Sprintf("Archive %s would be extracted to %s", fetch.Redact(e.source.URL), e.dir)
		return state.Change(comment, nil, e.extract), nil
	}
	return e.planUpkeep(tracked && !known.vouches(c.Bool("source_hash_update")))
}

// sum returns the digest by which the archive is known.
func (e *extraction) sum() (string, error) {
	if e.hash.Sum != "" {
		return e.hash.Sum, nil
	}
	return e.file.Sum("sha256")
}

// holdsAnotherVersion judges a folder that has all of the archive's paths, but no record that they came from it.
func (e *extraction) holdsAnotherVersion() (bool, error) {
	overwritten, err := e.isOverwritten()
	if err != nil || overwritten {
		return true, err
	}

	// Files that were edited since an extraction before these records began are no reason for another.
	if e.hash.Sum == "" || e.extractedByPredecessor() {
		return false, nil
	}
	same, err := e.archive.HeldBy(e.c.Ctx, e.dir)
	return !same, err
}

// isInherited reports whether Salt or an earlier release extracted the archive, and no other has overwritten it since.
func (e *extraction) isInherited() (bool, error) {
	overwritten, err := e.isOverwritten()
	return err == nil && !overwritten && e.extractedByPredecessor(), err
}

func (e *extraction) isPartlyPresent() bool {
	exists := func(top string) bool { return fileops.Exists(filepath.Join(e.dir, top)) }
	return slices.ContainsFunc(unpack.Tops(e.entries), exists)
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
	e.archive.Verified = e.hash.Sum != ""
	if format == unpack.Tar {
		if e.archive.Password != "" {
			return errors.New("password is only for zip archives")
		}
		e.archive.Strip, _ = readTarOptions(c.Str("options"))
	}
	if format == unpack.Zip && c.Str("options") != "" && c.Has("use_cmd_unzip") && !c.Bool("use_cmd_unzip") {
		return errors.New("options are those of the program unzip, so use_cmd_unzip cannot be False")
	}
	if option := e.inPlaceOption(); option != "" && (c.Bool("clean") || c.Bool("clean_parent")) {
		return fmt.Errorf("the option %s cannot be combined with clean or clean_parent", option)
	}
	if !c.Bool("keep_source") || !c.Given("keep_source") && !c.Bool("keep") {
		c.Defer(func() { e.source.Uncache(&c.Call) })
	}

	e.file, err = e.source.Get(&c.Call, e.hash)
	if err == nil {
		e.archive.Path, err = e.file.Path()
	}
	if err == nil {
		e.entries, err = e.archive.List(c.Ctx)
	}
	for _, entry := range e.entries {
		e.paths = append(e.paths, entry.Slashed(path.Clean(entry.Path)))
	}

	switch {
	case err != nil:
		return err
	case len(e.entries) == 0:
		return errors.New("the archive has nothing to extract")
	case e.archive.Password == "" && slices.ContainsFunc(e.entries, func(entry unpack.Entry) bool { return entry.Encrypted }):
		return errors.New("the archive is encrypted: set password")
	case c.Bool("enforce_toplevel") && NewListing(e.entries, format).Scattered():
		err = errors.New("the archive does not have a single top-level directory: set enforce_toplevel to False to extract it all the same")
	}
	return cmp.Or(unpack.Check(e.entries), err)
}

// survey reports whether any path is missing from the folder, and finds the obstacles.
func (e *extraction) survey() (missing bool, err error) {
	root, err := fileops.OpenRoot(e.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	defer root.Close()

	// Of two entries with one name, the later counts.
	types := map[string]fs.FileMode{}
	for _, entry := range e.entries {
		types[path.Clean(entry.Path)] = entry.Type
	}

	blocked := map[string]bool{}
	for _, name := range slices.Sorted(slices.Values(e.paths)) {
		name = path.Clean(name)
		if isBelowAny(name, blocked) {
			continue
		}

		wanted, isEntry := types[name]
		switch info, err := root.Lstat(name); {
		case errors.Is(err, fs.ErrNotExist):
			missing = true
		case err != nil: // such as a link in the folder that leads out of it
			return false, fmt.Errorf("cannot extract into %s: %w", e.dir, err)
		case isEntry && (info.Mode()^wanted)&(fs.ModeDir|fs.ModeSymlink) != 0:
			blocked[name] = true
			e.obstacles = append(e.obstacles, name)
		}
	}

	if len(e.obstacles) > 0 && !e.c.Bool("force") && !e.c.Bool("clean") && !e.c.Bool("clean_parent") {
		return false, fmt.Errorf("these paths in %s are another type of file in the archive; "+
			"set force to True to replace them:\n%s", e.dir, strings.Join(e.obstacles, "\n"))
	}
	return missing, nil
}

// isBelowAny reports whether a clean relative path is in a set, or lies below one that is.
func isBelowAny(name string, set map[string]bool) bool {
	for ; name != "."; name = path.Dir(name) {
		if set[name] {
			return true
		}
	}
	return set["."]
}

func (e *extraction) planUpkeep(toRecord bool) (state.Plan, error) {
	const present = "All files in archive are already present"
	misowned, err := e.misowned(e.dir)
	if err != nil {
		return state.Plan{}, err
	}

	plan := state.Unchanged(present)
	if len(misowned) > 0 {
		changes := value.NewDict().Set("updated ownership", value.True)
		plan = state.Change(present+", but their ownership would be updated", changes, nil)
	}
	plan.Apply = func() (state.Report, error) {
		changes := value.NewDict()
		err := e.own(misowned, changes)
		if err == nil && toRecord {
			// Only source_hash_update has looked at more than the names.
			err = e.adopt(e.c.Bool("source_hash_update"))
		}
		return state.Done(present, changes), err
	}
	return plan, nil
}
