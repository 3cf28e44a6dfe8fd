package cmd

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
)

type powerShellArgs struct {
	Cmd       string            `arg:"cmd" doc:"the command"`
	Depth     function.Opt[int] `arg:"depth=None" doc:"how many levels of each object to return"`
	EncodeCmd bool              `arg:"encode_cmd=False" doc:"hand the command over in base64, so that no quoting can spoil it"`
	options
	_ function.IgnoredKeywords
}

// runForJSON runs a command in PowerShell, with its objects printed as JSON.
func runForJSON(c *function.Call, args powerShellArgs) (*value.Dict, error) {
	args.EncodedCmd = args.EncodeCmd
	r, err := newRunner(c, args.options)
	if err != nil {
		return nil, err
	}
	r.base.Shell = cmp.Or(args.Shell, "powershell")
	if !process.IsPowerShell(r.base.Shell) {
		return nil, function.BadArgument("argument 'shell' must be powershell or pwsh")
	}

	script, err := r.render(args.Cmd)
	if err != nil {
		return nil, err
	}

	// The block lets the command end in a comment or a semicolon. It hides the last status, so that is passed on.
	script = "$ProgressPreference = 'SilentlyContinue'; . {" + script + "\n$brineSucceeded = $? } | ConvertTo-Json"
	if args.Depth.Set {
		script += fmt.Sprint(" -Depth ", args.Depth.Value)
	}
	script += "; if ($brineSucceeded -eq $false) { exit 1 }"

	if args.EncodeCmd {
		script = process.EncodeForPowerShell(script)
	}
	return r.run(value.Str(script))
}

// takeJSON removes stdout from a result, and returns what it holds, or nil if it is empty.
func takeJSON(result *value.Dict) (value.Value, error) {
	output, _ := result.Delete(value.Str("stdout"))
	text := strings.TrimSpace(value.Text(output))
	if text == "" {
		return nil, nil
	}

	decoded, err := value.DecodeJSON([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("PowerShell printed something other than JSON: %.1000s", text)
	}
	return decoded, nil
}

func powerShell(c *function.Call, args powerShellArgs) (value.Value, error) {
	result, err := runForJSON(c, args)
	if err != nil {
		return nil, err
	}

	decoded, err := takeJSON(result)
	if decoded != nil || err != nil {
		return decoded, err
	}
	return value.NewDict(), nil
}

type powerShellAllArgs struct {
	powerShellArgs
	Quiet     bool `arg:"quiet=False" doc:"log nothing of the command, as output_loglevel=quiet does"`
	ForceList bool `arg:"force_list=False" doc:"make result a list even for one object, or for none"`
}

func powerShellAll(c *function.Call, args powerShellAllArgs) (value.Value, error) {
	if args.Quiet {
		args.OutputLoglevel = value.Str("quiet")
	}
	result, err := runForJSON(c, args.powerShellArgs)
	if err != nil {
		return nil, err
	}

	decoded, err := takeJSON(result)
	if err != nil {
		return nil, err
	}

	_, isList := decoded.(*value.List)
	switch {
	case decoded == nil && args.ForceList:
		result.Set("result", value.NewList())
	case !isList && args.ForceList:
		result.Set("result", value.NewList(decoded))
	case decoded != nil:
		result.Set("result", decoded)
	}
	return result, nil
}

// powerShellCall returns the command that runs a script file and ends with its status.
// args is PowerShell's own syntax, or a list.
func powerShellCall(program string, args value.Value) string {
	quote := strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace
	line := "& '" + quote(program) + "'"

	items, isList := value.Sequence(args)
	for _, item := range items {
		if word := value.Text(item); isParameterName(word) {
			line += " " + word
		} else {
			line += " '" + quote(word) + "'"
		}
	}
	if !isList && !value.IsNone(args) {
		line += " " + value.Text(args)
	}

	return line + "\nif (-not $?) { exit $(if ($LASTEXITCODE) { $LASTEXITCODE } else { 1 }) }"
}

// isParameterName reports whether a word must stay bare to keep its meaning, and safely can.
func isParameterName(word string) bool {
	name, dashed := strings.CutPrefix(strings.ToLower(word), "-")
	return dashed && name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
}
