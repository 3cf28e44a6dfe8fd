package pkg

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/host/pkgrepo"
	"github.com/brinemesh/brine/internal/lang/value"
)

// repoFileArgs say where repositories are kept.
type repoFileArgs struct {
	_       function.KeywordsOnly
	File    string            `arg:"file=None" doc:"the .list file that holds the line, on apt"`
	Basedir []string          `arg:"basedir=None" doc:"the folders of the .repo files, on dnf and zypper"`
	_       function.Refused  `arg:"root=None"`
	_       function.NoEffect `arg:"strict_config=True" doc:"a repeated key is never an error"`
}

func (a repoFileArgs) request() pkgrepo.Request {
	return pkgrepo.Request{Apt: pkgrepo.AptRequest{File: a.File}, RPM: pkgrepo.RPMRequest{Folders: a.Basedir}}
}

// repoIdentityArgs pick one repository, together with its name.
type repoIdentityArgs struct {
	repoFileArgs
	URI   string           `arg:"uri=None" doc:"replaces the line's address, on apt"`
	Dist  string           `arg:"dist=None" doc:"replaces the line's distribution, on apt"`
	Comps []string         `arg:"comps=None" doc:"replaces the line's components, on apt"`
	PPA   string           `arg:"ppa=None" doc:"a Launchpad archive as owner/name, which replaces the line on Ubuntu"`
	_     function.Refused `arg:"copr=None"`
	_     function.Refused `arg:"ppa_auth=None"`
}

func (a repoIdentityArgs) request(c *function.Call, name string) pkgrepo.Request {
	request := a.repoFileArgs.request()
	request.Name = name
	request.Apt.URI, request.Apt.Dist, request.Apt.Components = a.URI, a.Dist, a.Comps

	// As in Salt, the argument ppa counts only on Ubuntu and its kin.
	isUbuntu := slices.Contains([]string{"Ubuntu", "Mint", "neon", "Pop"}, value.Text(c.Grains().At("os")))
	if a.PPA != "" && isUbuntu {
		request.Apt.PPA = strings.TrimPrefix(a.PPA, "ppa:")
	} else if archive, found := strings.CutPrefix(name, "ppa:"); found {
		request.Apt.PPA = archive
	}
	return request
}

// RepoEditArgs are the keywords of any edit of a repository, and all that its removal takes.
type RepoEditArgs struct {
	repoIdentityArgs
	Refresh   value.Value      `arg:"refresh=None" doc:"False keeps apt and apk from fetching the lists afterwards; on zypper it sets autorefresh"`
	RefreshDB value.Value      `arg:"refresh_db=None" doc:"False keeps apt and apk from fetching the lists afterwards"`
	KeyID     []value.Value    `arg:"keyid=None" doc:"ids of apt keys, to get from keyserver or to remove with the repository"`
	_         function.Refused `arg:"keyid_ppa=False"`
}

// Open returns the repository, for its removal.
func (a RepoEditArgs) Open(c *function.Call, name string) (Repository, error) {
	return openRepository(c, a.request(c, name))
}

func (a RepoEditArgs) request(c *function.Call, name string) pkgrepo.Request {
	isOff := func(v value.Value) bool { return !value.IsNone(v) && !pkgrepo.IsTrue(v) }

	request := a.repoIdentityArgs.request(c, name)
	request.Refresh = !isOff(a.Refresh) && !isOff(a.RefreshDB)
	request.Apt.Key.IDs = value.Texts(value.NewList(a.KeyID...))
	return request
}

// RepoSettingArgs are the keywords that say how a repository should be.
type RepoSettingArgs struct {
	RepoEditArgs
	Enabled   value.Value                 `arg:"enabled=None" doc:"whether the package manager uses it"`
	Disabled  value.Value                 `arg:"disabled=None" doc:"the opposite of enabled"`
	HumanName function.Opt[string]        `arg:"humanname=None" doc:"its title, on dnf and zypper"`
	Comments  function.Opt[[]value.Value] `arg:"comments=None" doc:"comments to keep beside it"`
	Type      function.Opt[string]        `arg:"type=None" doc:"deb or deb-src on apt, and elsewhere the setting type"`

	CleanFile     bool     `arg:"clean_file=False" doc:"empty file when the line is written, on apt"`
	Architectures []string `arg:"architectures=None" doc:"sets the line's option arch, on apt"`
	SignedBy      string   `arg:"signedby=None" doc:"sets the line's option signed-by, on apt"`

	KeyURL           string `arg:"key_url=None" doc:"the URL of its key, on apt"`
	KeyText          string `arg:"key_text=None" doc:"its key itself, on apt"`
	KeyServer        string `arg:"keyserver=None" doc:"the server that has keyid"`
	AptKey           bool   `arg:"aptkey=True" doc:"False requires signed-by, and writes that file even if it exists"`
	AllowInsecureKey bool   `arg:"allow_insecure_key=True" doc:"accept a key_url that uses plain http"`
	GPGAutoImport    bool   `arg:"gpgautoimport=False" doc:"have zypper trust its keys"`

	_     function.Refused `arg:"consolidate=False"`
	_     function.Refused `arg:"keydir=None"`
	Extra *value.Dict      `arg:"**kwargs" doc:"become the settings of a repository of dnf or zypper"`
}

// Complete returns arguments that describe the whole repository, as a state's do.
// Unless they say otherwise, it is enabled and its title is its name.
func (a RepoSettingArgs) Complete(name string) RepoSettingArgs {
	if value.IsNone(a.Enabled) && value.IsNone(a.Disabled) {
		a.Enabled = value.True
	}
	a.HumanName = function.Some(cmp.Or(a.HumanName.Value, name))
	return a
}

// Open checks the arguments, and returns the repository that they describe.
func (a RepoSettingArgs) Open(c *function.Call, name, saltenv string) (Repository, error) {
	request := a.request(c, name)
	switch {
	case !value.IsNone(a.Enabled) && !value.IsNone(a.Disabled):
		return Repository{}, function.BadArgument("only one of 'enabled' and 'disabled' may be given")
	case !value.IsNone(a.Enabled):
		request.Enabled = new(pkgrepo.IsTrue(a.Enabled))
	case !value.IsNone(a.Disabled):
		request.Enabled = new(!pkgrepo.IsTrue(a.Disabled))
	}
	if a.Comments.Set {
		request.Comments = value.NewList(a.Comments.Value...)
	}

	kind, err := kindOf(c)
	if err != nil {
		return Repository{}, err
	}
	switch kind {
	case pkgmgr.Apt:
		err = a.fillApt(c, &request.Apt, saltenv)
	case pkgmgr.Apk:
		err = a.checkApk(c)
	default:
		err = a.fillRPM(c, &request, kind)
	}
	if err != nil {
		return Repository{}, err
	}
	return openRepository(c, request)
}

func (a RepoSettingArgs) fillApt(c *function.Call, request *pkgrepo.AptRequest, saltenv string) error {
	if request.PPA != "" { // add-apt-repository settles the line and its key
		return nil
	}

	a.warnOf(c, pkgmgr.Apt, "basedir", "gpgautoimport")
	if err := c.IgnoreExtra(); err != nil {
		return err
	}
	if err := a.checkApt(); err != nil {
		return err
	}

	request.Type, request.SignedBy, request.CleanFile = a.Type.Value, a.SignedBy, a.CleanFile
	request.Architectures = value.CommaTexts(value.Str(strings.Join(a.Architectures, ",")))
	request.Key.Server, request.Key.OwnFileOnly = a.KeyServer, !a.AptKey
	if a.KeyText != "" || a.KeyURL != "" {
		request.Key.Read = func() (string, error) { return a.readKey(c, saltenv) }
	}
	return nil
}

func (a RepoSettingArgs) checkApt() error {
	hasURL, hasText, hasID := a.KeyURL != "", a.KeyText != "", len(a.KeyID) > 0
	switch {
	case hasURL && hasText, hasID && (hasURL || hasText):
		return function.BadArgument("only one of 'key_url', 'key_text' and 'keyid' may be given")
	case hasID && a.KeyServer == "":
		return function.BadArgument("'keyid' needs 'keyserver'")
	case strings.HasPrefix(strings.TrimSpace(a.KeyURL), "http:") && !a.AllowInsecureKey:
		return function.BadArgument("'key_url' uses http, which 'allow_insecure_key' forbids")
	case a.File == "" && a.CleanFile:
		return function.BadArgument("'clean_file' needs 'file'")
	case a.File != "" && (!filepath.IsAbs(a.File) || strings.HasSuffix(a.File, ".sources")):
		return function.BadArgument("'file' must be the absolute path of a .list file")
	}

	return nil
}

func (a RepoSettingArgs) readKey(c *function.Call, saltenv string) (string, error) {
	if a.KeyText != "" {
		return a.KeyText, nil
	}

	found, err := fetch.Get(c, fetch.Request{URL: strings.TrimSpace(a.KeyURL), Saltenv: saltenv})
	if err != nil {
		return "", err
	}
	data, err := found.Bytes()
	return string(data), err
}

func (a RepoSettingArgs) checkApk(c *function.Call) error {
	if a.KeyURL != "" || a.KeyText != "" || len(a.KeyID) > 0 {
		return function.BadArgument("brine adds no keys for apk; put the key in /etc/apk/keys")
	}

	a.warnOf(c, pkgmgr.Apk, "type", "comments", "basedir", "gpgautoimport")
	a.warnOf(c, pkgmgr.Apk, aptLineArguments...)
	return c.IgnoreExtra()
}

// zypperSettings maps the keywords that Salt takes for zypper to the settings of a .repo file.
var zypperSettings = map[string]string{"url": "baseurl", "cache": "keeppackages"}

func (a RepoSettingArgs) fillRPM(c *function.Call, request *pkgrepo.Request, kind pkgmgr.Kind) error {
	settings := value.NewDict()
	for keyword, v := range a.Extra.All() {
		key := value.Text(keyword)
		if kind == pkgmgr.Zypper {
			key = cmp.Or(zypperSettings[key], key)
		}
		if !strings.HasPrefix(key, "__") {
			settings.Set(key, v)
		}
	}

	// Either kind of address takes the place of the other.
	hasURL, hasMirrors := value.Truth(settings.At("baseurl")), value.Truth(settings.At("mirrorlist"))
	switch {
	case hasURL && hasMirrors:
		return function.BadArgument("only one of 'baseurl' and 'mirrorlist' may be given")
	case hasURL:
		settings.Set("mirrorlist", value.None)
	case hasMirrors:
		settings.Set("baseurl", value.None)
	}

	if a.Type.Set {
		settings.Set("type", value.Str(a.Type.Value))
	}
	if a.HumanName.Set {
		settings.Set("name", value.Str(cmp.Or(a.HumanName.Value, request.Name)))
	}
	if request.Enabled != nil {
		settings.Set("enabled", value.Bool(*request.Enabled))
	}
	if kind == pkgmgr.Zypper && !value.IsNone(a.Refresh) && !settings.Has("autorefresh") {
		settings.Set("autorefresh", value.Bool(pkgrepo.IsTrue(a.Refresh)))
	}
	request.RPM.Settings, request.RPM.ImportKeys = settings, a.GPGAutoImport

	a.warnOf(c, kind, "key_url", "key_text", "keyid", "keyserver")
	a.warnOf(c, kind, aptLineArguments...)
	return nil
}

// aptLineArguments describe a line of a sources file.
var aptLineArguments = []string{"file", "clean_file", "uri", "dist", "comps", "architectures", "signedby"}

// warnOf warns of those arguments that were given, and are another package manager's.
// They are no error, since a state that serves several systems passes them all.
func (a RepoSettingArgs) warnOf(c *function.Call, kind pkgmgr.Kind, names ...string) {
	given := map[string]bool{
		"file": a.File != "", "clean_file": a.CleanFile, "basedir": len(a.Basedir) > 0,
		"type": a.Type.Value != "", "uri": a.URI != "", "dist": a.Dist != "", "comps": len(a.Comps) > 0,
		"architectures": len(a.Architectures) > 0, "comments": len(a.Comments.Value) > 0,
		"signedby": a.SignedBy != "", "key_url": a.KeyURL != "", "key_text": a.KeyText != "",
		"keyid": len(a.KeyID) > 0, "keyserver": a.KeyServer != "", "gpgautoimport": a.GPGAutoImport,
	}

	for _, name := range names {
		if given[name] {
			c.Warn("The argument '%s' means nothing to %s, and was ignored.", name, kind)
		}
	}
}
