package command

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

var targetTypes = []struct {
	flag  string
	kind  targeting.Type
	usage string
}{
	{"pcre E", targeting.PCRE, "the target is a regular expression"},
	{"list L", targeting.List, "the target is a list of ids"},
	{"grain G", targeting.Grain, "the target is grain:glob"},
	{"grain-pcre P", targeting.GrainPCRE, "the target is grain:regex"},
	{"pillar I", targeting.Pillar, "the target is key:glob in the pillar"},
	{"pillar-pcre J", targeting.PillarPCRE, "the target is key:regex in the pillar"},
	{"ipcidr S", targeting.IPCIDR, "the target is an address or a subnet"},
	{"nodegroup N", targeting.Nodegroup, "the target is a nodegroup"},
	{"compound C", targeting.Compound, "the target is a compound expression"},
}

func targetFlags() []cli.Flag {
	flags := []cli.Flag{textFlag("delimiter", "separate the keys of a grain or pillar target with `TEXT`")}
	for _, kind := range targetTypes {
		flags = append(flags, switchFlag(kind.flag, kind.usage))
	}
	return flags
}

func parseTarget(c *cli.Context, expr string) (targeting.Target, error) {
	target := targeting.Target{Expr: expr, Delimiter: c.String("delimiter")}
	for _, kind := range targetTypes {
		if !c.Bool(strings.Fields(kind.flag)[0]) {
			continue
		}
		if target.Type != "" {
			return target, usageError("a target cannot be both %s and %s", target.Type, kind.kind)
		}
		target.Type = kind.kind
	}

	if target.Type == targeting.List {
		target.Expr, target.IDs = "", splitList(expr)
	}
	return target, nil
}

func noParseFlag() cli.Flag {
	return textFlag("no-parse", "keep the values of the keywords `A,B` as text")
}

func keywordsAsText(c *cli.Context) []string {
	return splitList(cmp.Or(c.String("no-parse"), os.Getenv("SALT_NO_PARSE")))
}

func parseCall(c *cli.Context, fun string, words []string) (call jobs.Call, err error) {
	call.Function = fun
	call.Args, call.Kwargs, err = function.EncodeArguments[jobs.Value](args.Parse(words, keywordsAsText(c)))
	return call, err
}

// parseCalls reads "a,b" as a compound call, whose functions' arguments stand between separators.
func parseCalls(c *cli.Context, functions string, words []string) ([]jobs.Call, error) {
	names, groups := strings.Split(functions, ","), [][]string{words}
	if len(names) > 1 {
		groups = splitArguments(words, cmp.Or(c.String("args-separator"), ","), len(names))
	}
	if len(groups) != len(names) {
		const format = "%d functions need %[1]d groups of arguments, between commas, and there are %d"
		return nil, exit{exitIncomplete, fmt.Errorf(format, len(names), len(groups))}
	}

	calls := make([]jobs.Call, len(names))
	for i, name := range names {
		call, err := parseCall(c, name, groups[i])
		if err != nil {
			return nil, err
		}
		calls[i] = call
	}
	return calls, nil
}

// splitArguments splits within words too, unless there are just enough separators that stand alone.
func splitArguments(words []string, separator string, want int) [][]string {
	alone := 0
	for _, word := range words {
		if word == separator {
			alone++
		}
	}
	splitsWords := alone != want-1

	groups := [][]string{nil}
	for _, word := range words {
		parts := []string{word}
		if word == separator || splitsWords {
			parts = strings.Split(word, separator)
		}

		for i, part := range parts {
			if i > 0 {
				groups = append(groups, nil)
			}
			// An empty word is an argument. What a split leaves empty is none.
			if part != "" || word == "" {
				last := len(groups) - 1
				groups[last] = append(groups[last], part)
			}
		}
	}

	return groups
}

func parseMetadata(c *cli.Context, flag string) (jobs.Value, error) {
	if c.String(flag) == "" {
		return nil, nil
	}
	return value.EncodeCBOR(args.ParseValue(c.String(flag)))
}
