package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Saltfile is one command's section of a Saltfile.
type Saltfile struct {
	Path string
	// Options is empty if there is no such file or section.
	Options *value.Dict
}

// ReadSaltfile returns the section for one of Salt's commands, such as salt-call. If named is
// empty, it takes $SALT_SALTFILE, or else the Saltfile in the current folder, or else the one in ~/.salt.
func ReadSaltfile(named, command string) (Saltfile, error) {
	path := cmp.Or(named, os.Getenv("SALT_SALTFILE"))
	if path == "" {
		path = findSaltfile()
	}
	if path == "" {
		return Saltfile{}, nil
	}

	sections, err := readPlainFile(&written{places: map[string]string{}}, path)
	if err != nil {
		return Saltfile{}, err
	}
	section := sections.At(command)
	if !value.Truth(section) {
		return Saltfile{}, nil
	}
	options, ok := section.(*value.Dict)
	if !ok {
		return Saltfile{}, fmt.Errorf("%s: %s must hold a mapping of options, but is %s", path, command, describe(section))
	}
	return Saltfile{path, options}, checkTrusted(path)
}

func findSaltfile() string {
	candidates := []string{"Saltfile"}
	if home, err := os.UserHomeDir(); err == nil {
		candidates = append(candidates, filepath.Join(home, ".salt", "Saltfile"))
	}

	for _, path := range candidates {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return path
		}
	}
	return ""
}

// readSaltrc lays the user's own settings for commands over those read so far.
func (s *written) readSaltrc() error {
	path := os.Getenv("SALT_CLIENT_CONFIG")
	if path == "" {
		path = findSaltrc()
	}
	if path == "" {
		return nil
	}

	own, err := readPlainFile(s, path)
	err = cmp.Or(err, checkTrusted(path))
	if err != nil {
		return err
	}
	s.values.Update(own)
	return nil
}

func findSaltrc() string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}

	path := filepath.Join(home, ".saltrc")
	if folder := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "salt"); isFolder(folder) {
		path = filepath.Join(folder, "saltrc")
	}
	// A home folder that this user may not enter is someone else's.
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return ""
	}
	return path
}

// readPlainFile refuses a pipe or a device, which could hold the command up for ever.
func readPlainFile(s *written, path string) (*value.Dict, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return s.readFile(path)
}
