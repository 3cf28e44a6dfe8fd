package e2e

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

// savedFiles is a settings folder with its trees, in which each kind of file adds one word to a state's comment.
var savedFiles = map[string]string{
	"minion.d/site.conf": "# The site's own.\nsite:\n  word: séttings\n",
	"grains":             "roles:\n  - gråins\n",
	"pillar/top.sls":     "base:\n  '*':\n    - words\n",
	"pillar/words.sls":   "{% set word = 'pîllar' %}\nword: {{ word }}\n",
	"salt/top.sls":       "base:\n  'roles:gråins':\n    - match: grain\n    - show\n",
	"salt/map.jinja":     "{% set imported = 'ïmport' %}\n",
	"salt/defaults.yaml": "word: défaults\n",
	"salt/show.sls": `{% from 'map.jinja' import imported %}
{% import_yaml 'defaults.yaml' as defaults %}
show:
  test.succeed_without_changes:
    - comment: "<{{ salt['config.get']('site:word') }} {{ grains.roles[0] }} {{ pillar.word }} {{ imported }} {{ defaults.word }} stäte>"
`,
}

func applySaved(t *testing.T, save func(name, text string) string) mesh.Result {
	agent := mesh.NewAgent(t, "web1")
	agent.Set("file_client: local\nfile_roots: {base: [" + agent.Dir + "/salt]}\npillar_roots: {base: [" + agent.Dir + "/pillar]}")
	for name, text := range savedFiles {
		mesh.WriteFile(t, filepath.Join(agent.Dir, name), save(name, text))
	}
	return agent.Run("call", "state.apply")
}

// applyServed has a controller read the trees, and the command its credentials.
func applyServed(t *testing.T, save func(text string) string) mesh.Result {
	m := &mesh.Mesh{Node: mesh.NewController(t)}
	agent := m.NewAgent("web1")
	for name, text := range savedFiles {
		mesh.WriteFile(t, filepath.Join(agent.Dir, name), save(text))
	}

	mesh.WriteFile(t, filepath.Join(m.Dir, "master.d/site.conf"),
		save(fmt.Sprintf("auto_accept: true\nfile_roots:\n  base:\n    - %s/salt\npillar_roots:\n  base:\n    - %[1]s/pillar\n", agent.Dir)))
	m.Start()
	agent.Start()
	m.AwaitAgent("web1")
	ann := addUser(t, m, "ann", "--role", "admin")
	mesh.WriteFile(t, ann.file, save(mesh.ReadFile(ann.file)))
	return ann.Run("exec", "web1", "state.apply")
}

func TestFilesReadTheSameHoweverTheyAreSaved(t *testing.T) {
	t.Parallel()
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	asUTF16 := func(order binary.AppendByteOrder) func(string) string {
		return func(text string) string {
			var saved []byte
			for _, unit := range utf16.Encode([]rune("\ufeff" + crlf(text))) {
				saved = order.AppendUint16(saved, unit)
			}
			return string(saved)
		}
	}

	for way, save := range map[string]func(string) string{
		"CRLF":              crlf,
		"byte-order mark":   func(text string) string { return "\ufeff" + text },
		"UTF-16":            asUTF16(binary.LittleEndian),
		"big-endian UTF-16": asUTF16(binary.BigEndian),
		"trailing spaces":   strings.NewReplacer("\n", "  \n").Replace,
		"no last line end":  strings.TrimSpace,
	} {
		t.Run(way, func(t *testing.T) {
			const words = "<séttings gråins pîllar ïmport défaults stäte>"
			applySaved(t, func(_, text string) string { return save(text) }).Expect(t, 0, words)
			applyServed(t, save).Expect(t, 0, words)
		})
	}
}

func TestAFileThatCannotBeReadAsSavedIsNamedWithTheCause(t *testing.T) {
	t.Parallel()
	for cause, spoil := range map[string]func(string) string{
		"tab":   func(text string) string { return text + "indented:\n\twith: one\n" },
		"UTF-8": func(text string) string { return text + "# caf\xe9\n" },
	} {
		for _, spoilt := range []string{"minion.d/site.conf", "grains", "pillar/words.sls", "salt/show.sls", "salt/top.sls"} {
			t.Run(cause+" in "+spoilt, func(t *testing.T) {
				result := applySaved(t, func(name, text string) string {
					if name == spoilt {
						return spoil(text)
					}
					return text
				})

				if said := result.Stdout + result.Stderr; result.Exit == 0 || !strings.Contains(said, cause) || !strings.Contains(said, filepath.Base(spoilt)) {
					t.Error(result)
				}
			})
		}
	}
}
