package process

import (
	"encoding/base64"
	"encoding/binary"
	"path/filepath"
	"strings"
	"unicode/utf16"
)

// IsPowerShell reports whether a shell is Windows PowerShell or its successor.
func IsPowerShell(shell string) bool {
	name := strings.ToLower(filepath.Base(shell))
	return strings.HasPrefix(name, "powershell") || strings.HasPrefix(name, "pwsh")
}

// PowerShellArgs returns the command that runs a script, or one that EncodeForPowerShell has encoded.
func PowerShellArgs(shell, script string, encoded bool) []string {
	flag := "-Command"
	if encoded {
		flag = "-EncodedCommand"
	}
	return []string{shell, "-NonInteractive", "-NoProfile", "-ExecutionPolicy", "Bypass", flag, script}
}

// EncodeForPowerShell returns a script in the form that needs no quoting.
func EncodeForPowerShell(script string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(script)) {
		data = binary.LittleEndian.AppendUint16(data, unit)
	}
	return base64.StdEncoding.EncodeToString(data)
}
