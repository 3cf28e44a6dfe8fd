package config

import "github.com/brinemesh/brine/internal/lang/value"

// Printing holds the settings for how commands print. Flags beat them.
type Printing struct {
	Output           string `key:"output"`
	OutputIndent     *int   `key:"output_indent" min:"-1"`
	OutputFile       string `key:"output_file"`
	OutputFileAppend bool   `key:"output_file_append"`
	Color            bool   `key:"color" default:"true"`
	NoColor          bool   `key:"no_color"`
	ForceColor       bool   `key:"force_color"`

	StateOutput        string `key:"state_output" default:"full" oneof:"full terse mixed changes filter full_id terse_id mixed_id changes_id filter_id"`
	StateVerbose       bool   `key:"state_verbose" default:"true"`
	StateOutputDiff    bool   `key:"state_output_diff" default:"false"`
	StateTabular       bool   `key:"state_tabular" default:"false"`
	StateOutputProfile bool   `key:"state_output_profile" default:"true"`
	StateOutputPercent bool   `key:"state_output_pct"`
	// StateOutputTerse and StateOutputExclude are nil, a result, or a list of them.
	StateOutputTerse   value.Value `key:"state_output_terse"`
	StateOutputExclude value.Value `key:"state_output_exclude"`
}
