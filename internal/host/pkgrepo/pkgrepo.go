// Package pkgrepo reads and edits the package managers' lists of repositories.
// An edit keeps every line of a file that it is not about.
package pkgrepo

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/value"
)

// The arguments that a Store reads. Each list follows a star, and ends the parameters.
const (
	// ListParams is for List.
	ListParams = filesParams + "**kwargs"
	// GetParams is for Get.
	GetParams = namingParams + filesParams + "**kwargs"
	// RemoveParams is for Remove.
	RemoveParams = namingParams + filesParams + changingParams + "**kwargs"
	// ConfigureParams is for Configure.
	ConfigureParams = namingParams + filesParams + changingParams +
		"enabled=None, disabled=None, humanname:str=None, comments:list=None, clean_file:bool=False, " +
		"type:str=None, architectures:list=None, signedby:str=None, key_url:str=None, key_text:str=None, keyserver:str=None, " +
		"aptkey:bool=True, allow_insecure_key:bool=True, gpgautoimport:bool=False, !consolidate=False, !keydir=None, " +
		"**kwargs(become the settings of a repository of dnf or zypper)"

	filesParams    = "file:str=None, basedir:list=None, !root=None, ~strict_config=True(a repeated key is never an error), "
	namingParams   = "uri:str=None, dist:str=None, comps:list=None, ppa:str=None, !copr=None, !ppa_auth=None, "
	changingParams = "refresh=None, refresh_db=None, keyid:list=None, !keyid_ppa=False, "
)

// Store is one package manager's repositories.
type Store interface {
	// List returns what pkg.list_repos does.
	List() (*value.Dict, error)
	// Get returns a repository's settings, which are empty if it does not exist.
	Get(name string) (*value.Dict, error)
	// Configure returns the edit that makes a repository as the arguments say.
	Configure(name string) (Edit, error)
	Remove(name string) (Edit, error)
}

// Edit is a change to one repository.
type Edit struct {
	// Before is nil for a new repository, and After for a removed one.
	Before, After *value.Dict
	File          string
	// Apply is nil if there is nothing to change.
	Apply func() error
}

// Options holds what differs between a state's use of a Store and a function's.
type Options struct {
	Saltenv string
	// Complete says that the arguments describe the whole repository: unless
	// they say otherwise, it is enabled and is called by its name.
	Complete bool
}

// request is a call that declares the parameters of the method that it uses.
type request struct {
	*function.Call
	Options
	manager *pkgmgr.Manager
}

// Open returns the machine's repositories, for a call that declares the parameters of the method that it uses.
func Open(c *function.Call, options Options) (Store, error) {
	if c.Declares("enabled") && c.Has("enabled") && c.Has("disabled") {
		return nil, function.BadArgument("only one of 'enabled' and 'disabled' may be given")
	}
	manager, err := pkgmgr.New(c, pkgmgr.Options{})
	if err != nil {
		return nil, err
	}
	r := request{c, options, manager}
	switch manager.Kind {
	case pkgmgr.Apt:
		return aptStore{r}, nil
	case pkgmgr.Apk:
		return apkStore{r}, nil
	}
	return rpmStore{r}, nil
}

// isTrue reads a switch as a repository file or a state may spell it.
func isTrue(v value.Value) bool {
	switch strings.ToLower(value.Text(v)) {
	case "true", "1", "yes", "on":
		return true
	}
	return false
}

// enabled returns whether the repository should be enabled, given whether it is.
func (r request) enabled(now bool) bool {
	switch {
	case r.Has("enabled"):
		return isTrue(r.Value("enabled"))
	case r.Has("disabled"):
		return !isTrue(r.Value("disabled"))
	}
	return now || r.Complete
}

// aptOnly lists the arguments that describe a line of apt's.
var aptOnly = []string{"file", "clean_file", "uri", "dist", "comps", "architectures", "signedby"}

// warnOf names the arguments that are another package manager's. States that serve several systems pass them all.
func (r request) warnOf(foreign ...string) {
	for _, name := range foreign {
		if value.Truth(r.Value(name)) {
			r.Warn("The argument '%s' means nothing to %s, and was ignored.", name, r.manager.Kind)
		}
	}
}

// refreshUnless follows an edit that did not fail: it fetches the package lists, or leaves that to the run's next installation.
func (r request) refreshUnless(failure error) error {
	if failure != nil {
		return failure
	}
	r.manager.RepositoriesChanged()
	for _, name := range []string{"refresh_db", "refresh"} {
		if r.Has(name) && !isTrue(r.Value(name)) {
			return nil
		}
	}
	return r.manager.RefreshOnce()
}

// editLines is systool.Edit, with the mode that writeFile gives a new file.
func editLines(path string, change func(lines []string) []string) error {
	if !fileops.Exists(path) {
		if err := writeFile(path, ""); err != nil {
			return err
		}
	}
	_, err := linefile.Edit(path, false, change)
	return err
}

// writeFile makes a new file readable by all whatever the umask, since apt reads as a user of its own.
func writeFile(path, text string) error {
	if fileops.Exists(path) {
		return fileops.WriteText(path, text, "")
	}
	if err := fileops.MakeDirs(filepath.Dir(path), fileops.Perms{Mode: fileops.UnixMode(0o755)}); err != nil {
		return err
	}
	return fileops.Replace(path, strings.NewReader(text), fileops.Perms{Mode: fileops.UnixMode(0o644)})
}

func removeFile(path string) error {
	if err := fileops.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
