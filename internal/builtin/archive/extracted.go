package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/file"
	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/unpack"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

type extractedArgs struct {
	Name                string      `arg:"name" doc:"the absolute path of the folder to extract into"`
	Source              value.Value `arg:"source" doc:"the archive's URL or absolute path, or a list of which the first that exists is taken"`
	SourceHash          string      `arg:"source_hash=None" doc:"the digest that the archive must have, or the URL of a list of digests"`
	SourceHashName      string      `arg:"source_hash_name=None" doc:"the archive's name in that list"`
	SourceHashUpdate    bool        `arg:"source_hash_update=False" doc:"extract if the folder holds another version of the archive"`
	SkipFilesListVerify bool        `arg:"skip_files_list_verify=False" doc:"neither fetch nor check an archive whose source_hash was extracted here before"`
	SkipVerify          bool        `arg:"skip_verify=False" doc:"accept a download without a source_hash"`
	passwordArg
	Options     string `arg:"options=None" doc:"options for the system's tar or unzip"`
	ListOptions string `arg:"list_options=None" doc:"a command that decompresses a tar of a kind that brine does not know"`
	Force       bool   `arg:"force=False" doc:"replace what is another type of file than its entry"`
	Overwrite   bool   `arg:"overwrite=False" doc:"extract even if nothing is missing"`
	Clean       bool   `arg:"clean=False" doc:"replace the archive's top-level files and folders whole, when it extracts"`
	CleanParent bool   `arg:"clean_parent=False" doc:"replace all that the folder holds, when it extracts"`
	file.Owners
	IfMissing function.Opt[string] `arg:"if_missing=None" doc:"do nothing if this absolute path exists"`
	trimArg
	UseCmdUnzip function.Opt[bool] `arg:"use_cmd_unzip=None" doc:"extract a zip with the system's unzip; by default only if there are options"`
	extractPermsArg
	EnforceToplevel    bool                 `arg:"enforce_toplevel=True" doc:"refuse an archive that has more at its top than one folder"`
	EnforceOwnershipOn function.Opt[string] `arg:"enforce_ownership_on=None" doc:"the one path within the folder to give user and group, in place of the archive's paths"`
	formatArg
	UseETag    bool `arg:"use_etag=False" doc:"keep a cached download while the server says that it is current"`
	_          function.KeywordsOnly
	KeepSource function.Opt[bool] `arg:"keep_source=True" doc:"keep the cache's copy of the archive"`
	Keep       bool               `arg:"keep=True" doc:"an older name for keep_source"`
	Owner      value.Value        `arg:"owner=None" doc:"another name for user"`
	_          function.Refused   `arg:"excludes=None"`
	_          function.Refused   `arg:"runas=None"`
	_          function.Refused   `arg:"template=None"`
	_          function.IgnoredKeywords
}

func (a *extractedArgs) keepsSource() bool {
	if a.KeepSource.Given {
		return a.KeepSource.Value
	}
	return a.Keep
}

func (a *extractedArgs) cleans() bool { return a.Clean || a.CleanParent }

const extractedAlready = "The archive with this source_hash has been extracted already"

// extraction is one archive and the folder that it belongs in.
type extraction struct {
	c      *state.Call
	args   *extractedArgs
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

func planExtracted(c *state.Call, args extractedArgs) (state.Plan, error) {
	dir, err := file.Absolute(c.Ctx, "name", args.Name)
	if err != nil {
		return state.Plan{}, err
	}
	owners, err := args.Owners.Or(args.Owner).Perms(c.Ctx, value.None)
	if err != nil {
		return state.Plan{}, err
	}

	e := &extraction{c: c, args: &args, dir: filepath.Clean(dir), owners: owners}
	if err := e.checkArguments(); err != nil {
		return state.Plan{}, err
	}
	if args.IfMissing.Set && fileops.Exists(args.IfMissing.Value) {
		return state.Unchanged(fmt.Sprintf("Path %s exists", args.IfMissing.Value)), nil
	}

	source := file.Source{
		Saltenv: c.Saltenv(), Hash: args.SourceHash, HashName: args.SourceHashName,
		SkipVerify: args.SkipVerify, UseETag: args.UseETag,
	}
	e.source, err = source.Choose(&c.Call, args.Source)
	if err != nil {
		return state.Plan{}, err
	}
	e.hash, err = e.source.Required(&c.Call, "")
	if err != nil {
		return state.Plan{}, err
	}

	// With a record of this digest, the archive is not even fetched.
	if args.SkipFilesListVerify && e.hash.Sum != "" && fileops.IsDir(e.dir) {
		if known := e.lookUp(e.hash.Sum); known.vouches(args.SourceHashUpdate) {
			return state.Unchanged(extractedAlready), nil
		}
	}

	if err := e.open(); err != nil {
		return state.Plan{}, err
	}
	return e.plan()
}

func (e *extraction) plan() (state.Plan, error) {
	var known *record
	tracked := e.args.SourceHashUpdate || e.args.SkipFilesListVerify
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

	if known == nil && e.args.SkipFilesListVerify && e.hash.Sum != "" && e.isPartlyPresent() {
		inherited, err := e.isInherited()
		if err != nil {
			return state.Plan{}, err
		}
		if inherited {
			plan := state.Unchanged(extractedAlready)
			plan.Apply = func() (state.Report, error) {
				return state.Done(extractedAlready, value.NewDict()), e.adopt(true)
			}
			return plan, nil
		}
	}

	needed, err := e.isNeeded(known)
	if err != nil {
		return state.Plan{}, err
	}
	if needed {
		comment := fmt.Sprintf("Archive %s would be extracted to %s", fetch.Redact(e.source.URL), e.dir)
		return state.Change(comment, nil, e.extract), nil
	}
	return e.planUpkeep(tracked && !known.vouches(e.args.SourceHashUpdate))
}

// isNeeded reports whether the archive must be extracted. known is its record, or nil.
func (e *extraction) isNeeded(known *record) (bool, error) {
	missing, err := e.survey()
	switch {
	case err != nil:
		return false, err
	case missing || e.args.Overwrite || len(e.obstacles) > 0:
		return true, nil
	case e.args.SourceHashUpdate && !known.vouches(true):
		return e.holdsAnotherVersion()
	}
	return false, nil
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
	switch {
	case e.args.SkipFilesListVerify && e.args.SkipVerify:
		return errors.New("only one of skip_files_list_verify and skip_verify can be set")
	case e.args.Clean && e.args.CleanParent:
		return errors.New("only one of clean and clean_parent can be set")
	case e.args.IfMissing.Set && !filepath.IsAbs(e.args.IfMissing.Value):
		return errors.New("if_missing must be an absolute path")
	case e.args.EnforceOwnershipOn.Set && !fileops.Within(e.dir, e.args.EnforceOwnershipOn.Value):
		return fmt.Errorf("enforce_ownership_on must be an absolute path within %s", e.dir)
	case fileops.IsFile(e.dir):
		return fmt.Errorf("%s exists and is not a directory", e.dir)
	case e.c.Test: // an earlier state may add the owners
		return nil
	}
	return e.owners.Check()
}

// open fetches and lists the archive, and refuses one that must not be extracted.
func (e *extraction) open() error {
	if err := e.settleFormat(); err != nil {
		return err
	}
	if !e.args.keepsSource() {
		e.c.Defer(func() { e.source.Uncache(&e.c.Call) })
	}

	var err error
	e.file, err = e.source.Get(&e.c.Call, e.hash)
	if err != nil {
		return err
	}
	e.archive.Path, err = e.file.Path()
	if err != nil {
		return err
	}

	e.entries, err = e.archive.List(e.c.Ctx)
	if err != nil {
		return err
	}
	for _, entry := range e.entries {
		e.paths = append(e.paths, entry.Slashed(path.Clean(entry.Path)))
	}
	return e.checkEntries()
}

// settleFormat says how the archive is read, and refuses the arguments that do not go with that.
func (e *extraction) settleFormat() error {
	args := e.args
	format, err := unpack.Format(args.Format, e.source.URL)
	if err != nil {
		return err
	}
	decompress, err := file.Words(value.Str(args.ListOptions))
	if err != nil {
		return err
	}

	e.archive = unpack.Archive{Format: format, Password: args.Password, Decompress: decompress, Verified: e.hash.Sum != ""}
	if format == unpack.Tar {
		e.archive.Strip, _ = readTarOptions(args.Options)
	}

	inPlace := e.inPlaceOption()
	switch {
	case format == unpack.Tar && args.Password != "":
		return errors.New("password is only for zip archives")
	case format == unpack.Zip && args.Options != "" && !args.UseCmdUnzip.Or(true):
		return errors.New("options are those of the program unzip, so use_cmd_unzip cannot be False")
	case inPlace != "" && args.cleans():
		return fmt.Errorf("the option %s cannot be combined with clean or clean_parent", inPlace)
	}
	return nil
}

func (e *extraction) checkEntries() error {
	switch {
	case len(e.entries) == 0:
		return errors.New("the archive has nothing to extract")
	case e.archive.Password == "" && anyEncrypted(e.entries):
		return errors.New("the archive is encrypted: set password")
	}

	if err := unpack.Check(e.entries); err != nil {
		return err
	}
	if e.args.EnforceToplevel && newListing(e.entries, e.archive.Format).isScattered() {
		return errors.New("the archive does not have a single top-level directory: " +
			"set enforce_toplevel to False to extract it all the same")
	}
	return nil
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
		info, err := root.Lstat(name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			missing = true
		case err != nil: // such as a link in the folder that leads out of it
			return false, fmt.Errorf("cannot extract into %s: %w", e.dir, err)
		case isEntry && (info.Mode()^wanted)&(fs.ModeDir|fs.ModeSymlink) != 0:
			blocked[name] = true
			e.obstacles = append(e.obstacles, name)
		}
	}

	if len(e.obstacles) > 0 && !e.args.Force && !e.args.cleans() {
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

// planUpkeep is for an archive that is extracted already: its owners may be wrong, and its record missing.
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
			err = e.adopt(e.args.SourceHashUpdate)
		}
		return state.Done(present, changes), err
	}
	return plan, nil
}
