package cmdline

import (
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

func TestParse(t *testing.T) {
	config := &cli.StringFlag{Name: "config-dir", Aliases: []string{"c"}}
	root := &cli.Command{Flags: []cli.Flag{config}, Subcommands: []*cli.Command{{Name: "exec", Flags: []cli.Flag{
		config, &cli.StringFlag{Name: "timeout", Aliases: []string{"t"}}, &cli.StringFlag{Name: "out"}, &cli.StringFlag{Name: "out-file"},
		&cli.BoolFlag{Name: "static", Aliases: []string{"s"}}, &cli.BoolFlag{Name: "summary"},
	}}}}

	for given, want := range map[string]string{
		"exec * test.ping --out json":  "exec --out=json -- * test.ping",
		"-c dir exec -st5 * f":         "exec --config-dir=dir --static --timeout=5 -- * f",
		"exec --time -1 exec --stat -": "exec --timeout=-1 --static -- exec -",
		"exec * f -- -s --out":         "exec -- * f -s --out",
		"exec --out=a=b --out-f=":      "exec --out=a=b --out-file=",
		"exec --s":                     "--s could be --static or --summary",
		"exec --static=no":             "--static takes no value",
		"exec * f -sx":                 "there is no option -x. An argument that starts with a dash goes after --",
	} {
		line, err := Parse(root, strings.Fields(given))
		got := strings.Join(line.Words(), " ")
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", given, got, want)
		}
	}

	if line, _ := Parse(root, []string{"exec", "-t"}); line.OpenFlag != "timeout" {
		t.Errorf("a flag without its value: %+v", line)
	}
	if _, err := Parse(root, []string{"exec", "--summery"}); err == nil || !strings.Contains(err.Error(), "--summary") {
		t.Errorf("a near miss: %v", err)
	}
}
