package file

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/private"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/textedit"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var blockFunctions = []function.Function{{
	Name: "file.blockreplace", Run: function.With(blockreplace),
	Doc: "Set the text between two markers, and return the diff.",
}}

var blockStates = []state.Function{{
	Name: "file.blockreplace",
	Doc:  "Keep the text between two markers.",
	Plan: state.With(blockreplaceState, function.Default("append_newline", value.None), positional(`
		name marker_start marker_end source source_hash template sources source_hashes defaults context content
		append_if_not_found prepend_if_not_found backup show_changes append_newline insert_before_match
		insert_after_match`)),
}}

// blockArgs are those that the function and the state share.
type blockArgs struct {
	MarkerStart string `arg:"marker_start=#-- start managed zone --" doc:"text in the line that opens the block"`
	MarkerEnd   string `arg:"marker_end=#-- end managed zone --" doc:"text in the line that closes it"`
	Content     string `arg:"content=" doc:"the text between them"`
	notFoundArgs
	backupArg
}

// blockLayoutArgs are shared too, and come last.
type blockLayoutArgs struct {
	private.ShowArg
	AppendNewline     function.Opt[bool] `arg:"append_newline=False" doc:"add a line break to the text; None adds one only if it lacks one"`
	InsertBeforeMatch string             `arg:"insert_before_match=None" doc:"put a missing block above the first line that matches this pattern"`
	InsertAfterMatch  string             `arg:"insert_after_match=None" doc:"put a missing block below the first line that matches this pattern"`
}

// edit works out the edit that puts content in the block.
func (a blockArgs) edit(path, content string, layout blockLayoutArgs) (textEdit, error) {
	if layout.AppendNewline.Or(!strings.HasSuffix(content, "\n")) {
		content += "\n"
	}

	block := textedit.Block{
		Start: a.MarkerStart, End: a.MarkerEnd, Content: content, Append: a.Append, Prepend: a.Prepend,
		Before: layout.InsertBeforeMatch, After: layout.InsertAfterMatch,
	}
	return planEdit(path, backupSuffix(a.Backup), block.Apply)
}

type blockreplaceArgs struct {
	fileArg
	blockArgs
	dryRunArg
	blockLayoutArgs
}

func blockreplace(c *function.Call, a blockreplaceArgs) (value.Value, error) {
	edit, err := a.edit(expand(c, a.Path), a.Content, a.blockLayoutArgs)
	if err != nil {
		return nil, err
	}

	if !a.DryRun {
		if err := edit.apply(); err != nil {
			return nil, err
		}
	}
	return edit.shown(c, a.Visibility()), nil
}

type blockreplaceStateArgs struct {
	fileNameArg
	blockArgs
	textSourceArgs
	blockLayoutArgs
}

func blockreplaceState(c *state.Call, a blockreplaceStateArgs) (state.Plan, error) {
	path, err := statePath(c, a.Name)
	if err != nil {
		return state.Plan{}, err
	}

	// The block holds content, then what was accumulated for it, then the sources.
	pieces := state.Shared[accumulators](c).forBlock(path, c.ID())
	if a.Content != "" {
		pieces = slices.Insert(pieces, 0, a.Content)
	}
	texts, err := a.sourceTexts(c)
	if err != nil {
		return state.Plan{}, err
	}

	edit, err := a.edit(path, strings.Join(pieces, "\n")+strings.Join(texts, ""), a.blockLayoutArgs)
	if err != nil {
		return state.Plan{}, err
	}
	return edit.plan(c, a.Visibility())
}
