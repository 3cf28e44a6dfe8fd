package secret

import (
	"context"
	"regexp"
	"strings"
	"sync"
)

// MinToken is the length from which a URL's user name without a password is taken for an access token.
const MinToken = 20

var urlLogin = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\w+)://([^/\s]+)@`) })

// WithoutLogins returns text with the user and password of each URL in it masked, whether or not they are known.
// An SSH user without a password stays, as in ssh://git@host.
func WithoutLogins(text string) string {
	return urlLogin().ReplaceAllStringFunc(text, func(start string) string {
		scheme, login, _ := strings.Cut(start, "://")
		if scheme == "ssh" && !strings.Contains(login, ":") {
			return start
		}
		return scheme + "://" + Mask + "@"
	})
}

// NoteLogins notes the login of each URL in text that has a password or a token.
func NoteLogins(ctx context.Context, text string) {
	if !strings.Contains(text, "://") {
		return
	}

	for _, match := range urlLogin().FindAllStringSubmatch(text, -1) {
		if login := match[2]; strings.Contains(login, ":") || len(login) >= MinToken {
			Note(ctx, login)
		}
	}
}
