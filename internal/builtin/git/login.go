package git

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/host/systool"
)

// A login is what one server asks for. Git gets it from a credential helper that reads variables:
// in an address it would show in the process list, and stay in .git/config, which all can read.
type login struct {
	// server is the scheme, host and port. Git gives the login to no other, such as a submodule's.
	server         string
	user, password string
}

// takeLogin returns an address without its secret. The login is nil if it has none.
func takeLogin(address string) (string, *login, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.User == nil || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return address, nil, nil //nolint:nilerr // git has addresses that are no URLs
	}

	found := &login{server: parsed.Scheme + "://" + parsed.Host, user: parsed.User.Username()}
	found.password, _ = parsed.User.Password()
	if found.password == "" && len(found.user) < secret.MinToken {
		return address, nil, nil // the name tells git which of the user's own passwords to use
	}
	if strings.ContainsAny(found.user+found.password, "\r\n\x00") {
		return "", nil, function.BadArgument("a user name or password cannot hold a line break")
	}

	parsed.User = nil
	return parsed.String(), found, nil
}

// withLogin adds a user and a password, if there are any, to an HTTPS address.
func withLogin(address, user, password string) (string, error) {
	if user == "" && password == "" {
		return address, nil
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "https" {
		return "", function.BadArgument("https_user and https_pass need an https:// address")
	}

	parsed.User = url.User(user)
	if password != "" {
		parsed.User = url.UserPassword(user, password)
	}
	return parsed.String(), nil
}

// useAddress returns an address, the value of the argument param, without its secret. Later commands log in with that
// secret, or with the one in https, and keepLogins stores it.
func (r *repo) useAddress(param, address string, https httpsArgs) (string, error) {
	if address == "" {
		return "", function.BadArgument("%s is empty", param)
	}
	address, err := withLogin(address, https.HTTPSUser, https.HTTPSPass)
	if err != nil {
		return "", err
	}

	address, found, err := takeLogin(address)
	if err != nil {
		return "", err
	}
	if found != nil {
		r.logins = append(r.logins, *found)
	}
	return address, checkNames(address)
}

// withHelpers returns a command's arguments without logins, and the variables that carry those.
func (r *repo) withHelpers(args []string) (plain, env []string, err error) {
	logins, plain := slices.Clone(r.logins), slices.Clone(args)

	// To any other command an address is data, such as the value of a setting.
	connects := slices.ContainsFunc(args, func(arg string) bool {
		return slices.Contains([]string{"clone", "fetch", "pull", "push", "ls-remote", "submodule"}, arg)
	})
	for i := 0; connects && i < len(args); i++ {
		var found *login
		plain[i], found, err = takeLogin(args[i])
		if err != nil {
			return nil, nil, err
		}
		if found != nil {
			logins = append(logins, *found)
		}
	}

	var options []string
	for i, l := range logins {
		user, password := fmt.Sprintf("BRINE_GIT_USER_%d", i), fmt.Sprintf("BRINE_GIT_PASSWORD_%d", i)
		env = append(env, user+"="+l.user, password+"="+l.password)

		// The empty helper sets aside the user's own, which might answer first or store the password.
		setting := "credential." + l.server + ".helper="
		helper := fmt.Sprintf(`!f() { test "$1" != get || printf 'username=%%s\npassword=%%s\n' "$%s" "$%s"; }; f`,
			user, password)
		options = append(options, "-c", setting, "-c", setting+helper)
	}
	return append(options, plain...), env, nil
}

// storeHelper asks a file of mode 0600 in the repository, wherever that is moved.
const storeHelper = `!git credential-store --file "$(git rev-parse --git-common-dir)/credentials"`

// keepLogins stores the logins that useAddress has found in the repository, for any later fetch or push.
func (r *repo) keepLogins() error {
	for _, l := range r.logins {
		if _, err := r.askStore("store", l); err != nil {
			return err
		}

		setting := "credential." + l.server + ".helper"
		if err := r.do("config", "--local", "--replace-all", setting, ""); err != nil {
			return err
		}
		if err := r.do("config", "--local", "--add", setting, storeHelper); err != nil {
			return err
		}
	}
	return nil
}

// hasLogins reports whether keepLogins has nothing to do.
func (r *repo) hasLogins() (bool, error) {
	for _, l := range r.logins {
		stored, err := r.askStore("get", login{server: l.server, user: l.user})
		if err != nil || !slices.Contains(strings.Split(stored, "\n"), "password="+l.password) {
			return false, err
		}
	}
	return true, nil
}

// askStore runs an action of git's credential store.
func (r *repo) askStore(action string, l login) (string, error) {
	dir, err := r.git("rev-parse", "--git-common-dir")
	if err != nil {
		return "", err
	}

	scheme, host, _ := strings.Cut(l.server, "://")
	return systool.Command{
		Args: []string{"git", "credential-store", "--file", filepath.Join(dir, "credentials"), action},
		Dir:  r.dir, Account: r.account, Env: r.env,
		Stdin: fmt.Sprintf("protocol=%s\nhost=%s\nusername=%s\npassword=%s\n", scheme, host, l.user, l.password),
	}.Output(r.ctx)
}

// useNamedAddress is useAddress for git.remote_set.
// The user's name stays, to tell the login for fetching from that for pushing.
func (r *repo) useNamedAddress(address, user, password string) (string, error) {
	address, err := withLogin(address, user, password)
	if err != nil {
		return "", err
	}
	address, found, err := takeLogin(address)
	if found == nil {
		return address, err
	}

	r.logins = append(r.logins, *found)
	if found.password == "" || len(found.user) >= secret.MinToken {
		return address, nil
	}
	return strings.Replace(address, "://", "://"+url.User(found.user).String()+"@", 1), nil
}
