// Package argv takes the secrets on brine's command line out of the process list.
package argv

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"unsafe"
)

// Conceal overwrites each secret where the system shows it from, and leaves os.Args as it was.
// Call it first: until then any account can see them. On Windows it can do nothing.
func Conceal() {
	if runtime.GOOS == "windows" {
		return
	}

	for i, start := range secretStarts(os.Args) {
		// These strings lie in the memory that the kernel filled at the start, and reads for ps.
		shown := unsafe.Slice(unsafe.StringData(os.Args[i]), len(os.Args[i]))
		os.Args[i] = strings.Clone(os.Args[i])
		for at := start; at < len(shown); at++ {
			shown[at] = 'x'
		}
	}
}

// secretStarts maps the index of each word that holds a secret to the offset at which that begins.
func secretStarts(words []string) map[int]int {
	starts := map[int]int{}
	takesPassword := false
	for i := 1; i < len(words); i++ {
		word := words[i]
		name, _, hasValue := strings.Cut(word, "=")
		scheme, rest, _ := strings.Cut(word, "://")
		authority, _, _ := strings.Cut(rest, "/")

		switch {
		case isSecretFlag(words[i-1]), takesPassword && !strings.HasPrefix(word, "-"):
			starts[i] = 0
		case hasValue && (isSecretFlag(name) || isSecretKeyword(name)):
			starts[i] = len(name) + len("=")
		case strings.Contains(authority, "@"):
			starts[i] = len(scheme) + len("://")
		}
		takesPassword = takesPassword || slices.Contains(passwordFunctions, word)
	}

	return starts
}

// passwordFunctions take a secret without a keyword.
var passwordFunctions = []string{"shadow.set_password", "shadow.gen_password", "random.shadow_hash"}

// isSecretFlag allows for a flag that is cut short.
func isSecretFlag(word string) bool {
	abbreviates := func(flag string) bool { return strings.HasPrefix(flag, word) }
	return len(word) > len("--") && (abbreviates("--join") || abbreviates("--password"))
}

// isSecretKeyword reports whether a function's argument of this name is likely to be, or to hold, a secret.
func isSecretKeyword(name string) bool {
	if strings.HasPrefix(name, "-") || strings.ContainsAny(name, " /") {
		return false
	}

	name = strings.ToLower(name)
	isPart := func(part string) bool { return strings.Contains(name, part) }
	return slices.Contains([]string{"pillar", "auth", "env", "header_dict", "kwarg"}, name) ||
		slices.ContainsFunc([]string{"pass", "secret", "token", "api_key"}, isPart)
}
