// Package file reads and changes files, folders and links.
//
// A subject's functions and states share a file that is named for it: file.replace is in replace.go, and file.managed
// in managed.go. [Module] lists the subjects. They build on these:
//
//   - args.go: the arguments that many take
//   - plan.go: the pieces of a state's plan
//   - source.go, content.go and encoding.go: where a file's content comes from
//   - wanted_file.go and compare.go: how a whole file is compared with what is wanted, and replaced
//   - edit.go: how the text inside a file is changed
//   - clean.go: what the argument clean removes
package file

import (
	"slices"

	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the file module.
var Module = module.Module{
	Name: "file",
	Functions: slices.Concat(
		// Asking about files.
		pathFunctions, statFunctions, systemFunctions, hashFunctions, readFunctions, searchFunctions, findFunctions,
		// Whole files, folders and links.
		managedStepFunctions, backupFunctions, ownerFunctions, mkdirFunctions, touchFunctions, copyFunctions,
		linkFunctions, nodeFunctions, removeFunctions,
		// The text inside a file.
		writeFunctions, replaceFunctions, lineFunctions, blockFunctions, commentFunctions, patchFunctions,
		toolFunctions,
	),
	States: slices.Concat(
		// Asking about files.
		pathStates,
		// Whole files, folders and links.
		managedStates, serializeStates, decodeStates, cacheStates, directoryStates, recurseStates, touchStates,
		copyStates, linkStates, nodeStates, removeStates, tidyStates, retentionStates,
		// The text inside a file.
		appendStates, replaceStates, lineStates, blockStates, accumulateStates, commentStates, keyValueStates,
		patchStates,
	),
	StatesUse: "file",
}

// linuxAndMacOS is a value for Platforms.
var linuxAndMacOS = []string{"linux", "darwin"}
