package fetch

import (
	"strings"

	"github.com/brinemesh/brine/internal/host/httpclient"
	"github.com/brinemesh/brine/internal/host/secret"
)

// Redact returns a source without its credentials, and without its query, where tokens and signatures go.
func Redact(source string) string {
	if !IsRemote(source) {
		return source
	}

	source = withoutCredentials(source)
	if end := strings.IndexAny(source, "?#"); end >= 0 {
		return source[:end+1] + secret.Mask
	}
	return source
}

func withoutCredentials(source string) string {
	scheme, rest, _ := strings.Cut(source, "://")

	// A slash in the password makes the URL malformed, and then any @ may end the login.
	authority := rest
	if _, err := httpclient.ParseURL("http://" + rest); err == nil {
		authority = rest[:strings.IndexAny(rest+"/", "/?#")]
	}

	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		return scheme + "://" + secret.Mask + rest[at:]
	}
	return source
}
