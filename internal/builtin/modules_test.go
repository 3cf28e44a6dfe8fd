package builtin

import (
	"runtime"
	"testing"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
)

func TestDeclarations(t *testing.T) {
	registry := Functions()
	for _, name := range registry.Names() {
		if f, err := registry.Lookup(name); err != nil || f.Doc == "" || f.Run.Shape == nil {
			t.Errorf("%s lacks its documentation or its code (%v)", name, err)
		}
		signature, err := registry.Signature(name)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		defaults := value.NewDict()
		for _, param := range signature.Params {
			if defaults.Set(param.Name, value.None); param.Default != nil {
				defaults.Set(param.Name, param.Default)
			}
		}
		if _, err := signature.Bind(nil, defaults); err != nil || defaults.Len() != len(signature.Params) {
			t.Errorf("%s repeats a parameter or refuses its own defaults (%v)", name, err)
		}
	}
}

func TestCalls(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the commands need a POSIX shell")
	}
	t.Setenv("SHELL", "/bin/sh")
	env := function.NewEnv(function.Env{Functions: Functions(), Settings: config.SettingsOf(value.NewDict())})
	job := &function.Job{Description: value.NewDict().Set("jid", value.Str("1"))}
	for _, test := range []struct {
		words   []string
		want    string
		retcode int
	}{
		{[]string{"test.arg", "1", "a=b"}, "{'args': (1,), 'kwargs': {'a': 'b', '__pub_jid': '1'}}", 0},
		{[]string{"test.retcode", "7"}, "True", 7},
		{[]string{"test.exception", "boom"}, "The minion function caused an exception: test.exception: boom", 1},
		{[]string{"test.cross_test", "cmd.run", `['echo "a  b" | wc']`}, "a  b | wc", 0},
		{[]string{"cmd.run", "echo out; echo err >&2; exit 3"}, "out\nerr", 3},
		{[]string{"cmd.run", "echo $A $PWD $LC_TIME; umask; cat", "env={A: 1}", "cwd=/", "umask=027", `stdin=a\nb`}, "1 / C\n0027\na\nb", 0},
		{[]string{"cmd.run", "sleep 600", "timeout=0.01", "ignore_retcode=True"}, "Timed out after 0.01 seconds", 1},
		{[]string{"cmd.retcode", "exit 4", "success_retcodes=[4]"}, "0", 0},
		{[]string{"cmd.run_stderr", "echo o; echo e >&2; exit 1", "success_stdout=o"}, "e", 0},
		{[]string{"cmd.exec_code", "sh", "echo $1", "args=x"}, "x", 0},
		{[]string{"sys.list_modules", "e*"}, "['environ', 'event']", 0},
		{[]string{"sys.argspec", "test.retcode"}, "{'test.retcode': {'args': ['code'], 'defaults': [42], 'varargs': None, 'kwargs': None}}", 0},
		{[]string{"environ.item", "[SHELL]"}, "{'SHELL': '/bin/sh'}", 0},
		{[]string{"event.send", "a/b"}, "ERROR: the event was not sent: no controller is in use", 1},
	} {
		positional, keywords := args.Parse(test.words[1:], nil)
		result := function.Execute(t.Context(), env, job, test.words[0], positional, keywords)
		if got := value.Text(result.Value); got != test.want || result.Retcode != test.retcode {
			t.Errorf("%q gave %q, %d; want %q, %d", test.words, got, result.Retcode, test.want, test.retcode)
		}
	}
}
