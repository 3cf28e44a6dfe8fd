package secret

import (
	"context"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// storeWords mark the name of a module, or a command, as that of a secret store.
var storeWords = strings.Fields(`vault openbao bao keyvault secret secrets secretsmanager sdb sops gpg nacl kms ssm
	pass gopass passwords keepass keyring bitwarden onepassword lastpass confidant credstash conjur eyaml`)

// IsStore reports whether a command, or the name of a module or an external pillar, has a secret store as a word.
func IsStore(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !isAlphanumeric(r) })
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(storeWords, word) })
}

// NoteAnswer notes what a site's own function returned, if that reads from a secret store, as vault.read_secret does.
func NoteAnswer(ctx context.Context, function string, answer value.Value) {
	store, verb, _ := strings.Cut(function, ".")
	begins := func(word string) bool { return strings.HasPrefix(verb, word) }
	if IsStore(store) && slices.ContainsFunc([]string{"get", "read", "dec", "show", "lookup", "fetch"}, begins) {
		NoteValue(ctx, answer)
	}
}

// NoteExternal notes what an entry of ext_pillar gave, if that is a secret store or listed in secret_ext_pillars.
// What the source only hands back of the pillar that it was given, before, is no secret.
func NoteExternal(ctx context.Context, listedSources []string, name string, config value.Value, before, data *value.Dict) {
	listed := slices.Contains(listedSources, name)
	runsStore := strings.HasPrefix(name, "cmd_") && slices.ContainsFunc(Leaves(config), IsStore)
	if listed || runsStore || IsStore(name) {
		noteNew(ctx, before, data, 0)
	}
}

func noteNew(ctx context.Context, before, now value.Value, depth int) {
	old, _ := before.(*value.Dict)
	dict, isDict := now.(*value.Dict)
	if isDict && depth < value.MaxDepth {
		for key, item := range dict.All() {
			noteNew(ctx, old.At(value.Text(key)), item, depth+1)
		}
	} else if !value.Equal(before, now) {
		NoteValue(ctx, now)
	}
}
