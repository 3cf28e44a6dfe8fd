// Package yamlfile reads the small YAML files in which a daemon keeps data, such as its static grains.
package yamlfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/brinemesh/brine/internal/lang/textfile"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

// LoadMap reads a file that holds a map. A missing or empty file gives an empty map.
func LoadMap(path string) (*value.Dict, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	text, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	document, err := yaml.Load(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	dict, ok := document.(*value.Dict)
	if !ok && value.Truth(document) {
		return nil, fmt.Errorf("%s: it must hold names and values, not a %s", path, document.TypeName())
	}
	return dict.Copy(), nil
}
