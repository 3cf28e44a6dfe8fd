package windows

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

// TestPowerShell uses the Linux builds of brine and of PowerShell 7, since Wine has no PowerShell.
func TestPowerShell(t *testing.T) {
	if _, err := exec.LookPath("pwsh"); err != nil || !*asked {
		t.Skip("task test:windows runs this, if pwsh is installed")
	}

	agent := mesh.NewAgent(t, "pwsh")
	agent.Env = []string{"POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off"}
	script := filepath.Join(agent.Dir, "greet.ps1")
	mesh.WriteFile(t, script, "param($Name, [int]$Code)\nWrite-Output \"hello $Name\"\nif ($Code) { exit $Code }\n")
	for _, c := range []struct {
		args []string
		want []string
	}{
		{[]string{"cmd.run", `Write-Output "a  b" 'é'`}, []string{`"a b\né"`}},
		{[]string{"cmd.powershell", `$n = 2; [ordered]@{n = $n; list = 1, "x"} # a comment`}, []string{`"n": 2, "list": [ 1, "x" ]`}},
		{[]string{"cmd.powershell_all", `Write-Output 5`, "force_list=True", "encode_cmd=True"}, []string{`"retcode": 0`, `"result": [ 5 ]`}},
		{[]string{"cmd.powershell_all", `Get-Item /no/such/file`}, []string{`"retcode": 1`, "Cannot find path"}},
		{[]string{"cmd.script", script, `args=-Name "a b" -Code 7`}, []string{`"retcode": 7`, `"hello a b"`}},
		{[]string{"cmd.script", script, `args=[-Name, "it's $x"]`}, []string{`"retcode": 0`, `"hello it's $x"`}},
	} {
		result := agent.Run(append([]string{"call", "--local", "--out=json"}, append(c.args, "shell=pwsh")...)...)
		for _, want := range c.want {
			if !strings.Contains(strings.Join(strings.Fields(result.Stdout), " "), want) {
				t.Errorf("%q lacks %s: %v", c.args, want, result)
			}
		}
	}
}
