// Package archive makes, lists and extracts archives.
package archive

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
	"github.com/brinemesh/brine/internal/sls/state"
)

// Module declares the archive module.
var Module = module.Module{Name: "archive", Functions: functions, States: states, StatesUse: "archive"}

var functions = []function.Function{
	{
		Name: "archive.list", Run: function.With(list),
		Doc: "List the entries of a tar or zip archive, which may be any kind of source.",
	},
	{Name: "archive.is_encrypted", Run: function.With(isEncrypted), Doc: "Report whether a zip archive needs a password."},
	{Name: "archive.unzip", Run: function.With(unzip), Doc: "Extract a zip archive, and return its entries."},
	{Name: "archive.zip", Run: function.With(makeZip), Doc: "Make a zip archive, and return its entries."},

	{Name: "archive.tar", Run: function.With(runTar), Doc: "Run tar, and return its output."},
	{Name: "archive.gzip", Run: function.With(runGzip), Doc: "Run gzip on a file, and return its output."},
	{Name: "archive.gunzip", Run: function.With(runGunzip), Doc: "Run gunzip on a file, and return its output."},
	{Name: "archive.cmd_zip", Run: function.With(runZip), Doc: "Run zip, and return its output."},
	{Name: "archive.cmd_unzip", Run: function.With(runUnzip), Doc: "Run unzip, and return its output."},
	{Name: "archive.rar", Run: function.With(runRar), Doc: "Run rar, and return its output."},
	{Name: "archive.unrar", Run: function.With(runUnrar), Doc: "Run unrar, and return its output."},
}

var states = []state.Function{{
	Name: "archive.extracted", Plan: state.With(planExtracted),
	Doc: "Extract a tar or zip archive into a folder, if any of its entries is missing there.\n\n" +
		"An archive with an entry that would leave the folder is refused.",
}}
