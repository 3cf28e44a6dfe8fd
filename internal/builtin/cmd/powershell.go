package cmd

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
)

func powerShellParams(quiet, own string) string {
	return Params("cmd:str cwd stdin runas shell env clean_env template rstrip umask output_encoding output_loglevel " + quiet +
		" timeout reset_system_locale ignore_retcode saltenv use_vt password depth:int=None encode_cmd:bool=False " + own + success)
}

// runForJSON runs the call's command in PowerShell, with its objects printed as JSON.
func runForJSON(c *function.Call) (*value.Dict, error) {
	options, err := parseOptions(c)
	if err != nil {
		return nil, err
	}
	if options.Shell = cmp.Or(c.Str("shell"), "powershell"); !process.IsPowerShell(options.Shell) {
		return nil, function.BadArgument("argument 'shell' must be powershell or pwsh")
	}
	script, err := options.expand(c, c.Str("cmd"))
	if err != nil {
		return nil, err
	}
	// The block lets the command end in a comment or a semicolon. It hides the last status, so that is passed on.
	script = "$ProgressPreference = 'SilentlyContinue'; . {" + script + "\n$brineSucceeded = $? } | ConvertTo-Json"
	if c.Has("depth") {
		script += fmt.Sprint(" -Depth ", c.Int("depth"))
	}
	script += "; if ($brineSucceeded -eq $false) { exit 1 }"
	if options.template, options.encoded = nil, c.Bool("encode_cmd"); options.encoded {
		script = process.EncodeForPowerShell(script)
	}
	return options.Run(c, value.Str(script))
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

func powerShell(c *function.Call) (value.Value, error) {
	result, err := runForJSON(c)
	if err != nil {
		return nil, err
	}
	if decoded, err := takeJSON(result); decoded != nil || err != nil {
		return decoded, err
	}
	return value.NewDict(), nil
}

func powerShellAll(c *function.Call) (value.Value, error) {
	result, err := runForJSON(c)
	if err != nil {
		return nil, err
	}
	decoded, err := takeJSON(result)
	switch _, isList := decoded.(*value.List); {
	case decoded == nil && c.Bool("force_list"):
		result.Set("result", value.NewList())
	case !isList && c.Bool("force_list"):
		result.Set("result", value.NewList(decoded))
	case decoded != nil:
		result.Set("result", decoded)
	}
	return result, err
}

// powerShellCall returns the command that runs a script file and ends with its status. args is PowerShell's own syntax, or a list.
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
