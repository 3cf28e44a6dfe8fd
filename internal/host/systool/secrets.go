package systool

import (
	"errors"
	"os"
	"strings"

	"github.com/brinemesh/brine/internal/host/process"
)

// placeSecrets writes each secret to a private file, and puts the file's path in place of its placeholder.
func placeSecrets(command *process.Command, secrets map[string]string) (remove func(), err error) {
	var paths, replacements []string
	remove = func() {
		for _, path := range paths {
			_ = os.Remove(path) // the tool may have removed it
		}
	}

	for placeholder, secret := range secrets {
		file, err := os.CreateTemp("", "brine-secret-")
		if err != nil {
			remove()
			return nil, err
		}
		paths = append(paths, file.Name())
		replacements = append(replacements, placeholder, file.Name())

		_, err = file.WriteString(secret)
		err = errors.Join(err, file.Close())
		if err == nil && command.Account != nil {
			err = command.Account.Own(file.Name())
		}
		if err != nil {
			remove()
			return nil, err
		}
	}

	replacer := strings.NewReplacer(replacements...)
	for _, words := range [][]string{command.Args, command.Env} {
		for i, word := range words {
			words[i] = replacer.Replace(word)
		}
	}
	return remove, nil
}

// mask hides the command's secrets in what the tool printed.
func (c Command) mask(text string) string {
	for _, secret := range c.Secrets {
		if secret := strings.TrimSpace(secret); secret != "" {
			text = strings.ReplaceAll(text, secret, "<redacted>")
		}
	}
	return text
}
