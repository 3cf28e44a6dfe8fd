package file

import (
	"github.com/brinemesh/brine/internal/sls/state"
)

// The runs of parameters that several edits share.
const (
	textSources = "source:str=None, source_hash:str=None, template:str='jinja', sources:list=None, source_hashes:list=None, defaults:dict=None, context:dict=None"
	addParams   = "name:str, text:list=None, makedirs:bool=False, " + textSources
)

// editFunctions change the text inside a file.
var editFunctionsState = []state.Function{
	{Name: "file.append", Params: addParams + ", ignore_whitespace:bool=True, *, " + ShowParam, OldPlan: at(appendText), Doc: "Add to the end of a file each text that it lacks."},
	{Name: "file.prepend", Params: addParams + ", header:bool=None, *, " + ShowParam, OldPlan: at(prependText), Doc: "Add to the start of a file each text that it lacks.\n\nWith header, the text counts only if the file starts with it."},
	{Name: "file.replace", OldPlan: at(replaceState), Doc: "Replace the matches of a pattern in a file.",
		Params: "name:str, " + ReplaceParams + ", show_changes:bool=True, ignore_if_missing:bool=False, backslash_literal:bool=False"},
	{Name: "file.line", OldPlan: at(lineState), Doc: "Insert, ensure, replace or delete a line.",
		Params: "name:str, " + LineParams + ", ~quiet=False(a missing file fails the state either way), " +
			"indent:bool=True, create:bool=False, user=None, group=None, file_mode=None"},
	{Name: "file.blockreplace", OldPlan: at(blockreplaceState), Doc: "Keep the text between two markers.",
		Params: "name:str, " + MarkerParams + ", " + textSources + ", " + BlockParams + ", show_changes:bool=True, append_newline:bool=None, " + PlaceParams},
	{Name: "file.accumulated", Params: "name:str, filename:str, text:list, **kwargs", OldPlan: accumulated, Doc: "Gather text for a later file.managed template or file.blockreplace, which require_in or watch_in names."},
	{Name: "file.comment", Params: "name:str, " + CommentParams + ", ignore_missing:bool=False, *, " + ShowParam, OldPlan: at(commentState(false)), Doc: "Comment out the lines that start with a match."},
	{Name: "file.uncomment", Params: "name:str, " + CommentParams + ", *, " + ShowParam, OldPlan: at(commentState(true)), Doc: "Uncomment the lines that start with a match."},
	{Name: "file.keyvalue", OldPlan: at(keyvalue), Doc: "Set keys in a file of one setting a line.",
		Params: "name:str, key:str=None, value=None, key_values:dict=None, separator:str='=', append_if_not_found:bool=False, prepend_if_not_found:bool=False, !search_only=False, " +
			"show_changes:bool=True, ignore_if_missing:bool=False, count:int=1, uncomment:str=None, key_ignore_case:bool=False, value_ignore_case:bool=False"},
	{Name: "file.serialize", OldPlan: at(serialize), Doc: "Keep data in a file as yaml, json, configparser, keyvalue or python.",
		Params: "name:str, dataset=None, dataset_pillar:str=None, user=None, group=None, mode=None, backup='', makedirs:bool=False, show_changes:bool=True, create:bool=True, " +
			"merge_if_exists:bool=False, encoding:str=None, encoding_errors:str='strict', serializer:str=None, serializer_opts:list=None, deserializer_opts:list=None, *, formatter:str=None, owner=None, **kwargs"},
}
