package check

import (
	"os"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/sls/reaction"
)

// treeFile names a file of the state tree.
type treeFile struct{ saltenv, path string }

// noteReactions reads the reactor setting, so that its files are not taken for states.
// It returns those that lie outside the tree.
func (c *checker) noteReactions(settings *config.Common) (onDisk []string) {
	rules, err := reaction.ReadRules(settings.Reactor)
	if err != nil {
		c.settingFault(Error, err.Error())
	}

	c.reactionsInTree, c.reactionsOnDisk = map[treeFile]bool{}, map[string]bool{}
	for _, rule := range rules {
		for _, name := range rule.Expand() {
			if path, saltenv, inTree := fileserver.ParseURL(name, "base"); inTree {
				c.reactionsInTree[treeFile{saltenv, path}] = false
			} else {
				c.reactionsOnDisk[name] = true
				onDisk = append(onDisk, name)
			}
		}
	}
	return onDisk
}

// isReaction reports whether the reactor setting names the file. If so, it notes that the file exists.
func (f *file) isReaction() bool {
	key := treeFile{f.Name, f.name}
	if _, named := f.reactionsInTree[key]; named && !f.isPillar {
		f.reactionsInTree[key] = true
		return true
	}
	return f.reactionsOnDisk[f.location]
}

// reactionFiles checks the files that the trees did not hold. Their imports are looked for in e.
func (e *environment) reactionFiles(onDisk []string) {
	for key, found := range e.reactionsInTree {
		if !found {
			e.settingFault(Error, "reactor: salt://"+key.path+" is not in the environment "+key.saltenv)
		}
	}

	e.read = os.ReadFile
	for _, path := range onDisk {
		if e.files[path] {
			continue
		}
		e.files[path] = true

		f := &file{environment: e, name: path, location: path}
		if outline := f.sls(); outline != nil {
			f.reactions(outline)
		}
	}
}

// reactions checks the kinds of a file's reactions, and the execution functions that they name.
func (f *file) reactions(root *node) {
	for _, id := range root.children {
		for _, d := range f.declaredBy(id) {
			switch kind, name, err := reaction.ParseName(d.function); {
			case err != nil && !isComputed(d.function):
				f.reportf(d.line, Error, "%v", err)
			case kind == reaction.Local || kind == reaction.Caller:
				f.executionFunction(d.line, name, Error)
			}
		}
	}
}
