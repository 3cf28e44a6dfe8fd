package file_test

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/builtin/statetest"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	files   = `find . -type f | sort | paste -sd,`
	release = `mkdir -p app/releases/2 usr/bin; echo code > app/releases/2/main; echo tool > usr/bin/tool
		ln -s usr/bin bin; ln -s usr/bin/tool link; ln -s app/releases old`
)

func TestAForcedRemovalSparesWhatTheStateNeeds(t *testing.T) {
	site := statetest.New(t, release)
	for _, sls := range []string{
		`$D/app: {file.symlink: [target: $D/app/releases/2, force: true]}`,
		`$D/app: {file.symlink: [target: app/releases/3, force: true]}`,
		`$D/app: {file.symlink: [target: old/2, force: true]}`,
		`$D/bin/tool: {file.symlink: [target: $D/usr/bin/tool, force: true]}`,
		`$D/usr/bin/tool: {file.symlink: [target: $D/link, atomic: true]}`,
		`$D/usr: {file.symlink: [target: $D/app/releases, backupname: app, force: true]}`,
		`$D/bin/tool: {file.symlink: [target: x, backupname: $D/usr, force: true]}`,
		`$D/old: {file.directory: [backupname: $D/app, force: true]}`,
		`$D/usr/bin/tool: {file.hardlink: [target: $D/link, force: true]}`,
		`$D/usr/bin/tool: {file.rename: [source: $D/link, force: true]}`,
		`$D/usr/bin/tool: {file.rename: [source: $D/bin/tool, force: true]}`,
		`$D/app: {file.rename: [source: $D/old/2, force: true]}`,
		`$D/app: {file.copy: [source: $D/app/releases/2, force: true]}`,
		`$D/usr: {file.copy: [source: $D/link, force: true]}`,
	} {
		site.Refuse(sls, "would go with it")
	}
	site.Refuse(`$D/app/new/in: {file.rename: [source: $D/app, makedirs: true]}`, "into itself")

	for _, call := range [][]string{
		{"file.rename", "$D/link", "$D/usr/bin/tool"},
		{"file.move", "$D/link", "$D/bin/tool"},
		{"file.symlink", "$D/usr/bin/tool", "$D/bin/tool", "force=True"},
		{"file.copy", "$D/app/releases", "$D/app", "recurse=True", "remove_existing=True"},
	} {
		if got := value.Text(site.Call(call[0], call[1:]...).Value); !strings.Contains(got, "would go with it") {
			t.Errorf("%q gave %s", call, got)
		}
	}
	site.Expect("cat app/releases/2/main link", "code\ntool")
}

func TestAForcedRemovalStillReplacesWhatIsNotNeeded(t *testing.T) {
	for _, test := range []struct{ prepare, sls, look, want string }{
		{"", `$D/app: {file.symlink: [target: app.old/releases, backupname: app.old]}`, "cat app/2/main", "code"},
		{"", `$D/link: {file.rename: [source: $D/usr/bin/tool, force: true]}`, "cat link; ls bin/", "tool"},
		{"ln usr/bin/tool twin", `$D/twin: {file.symlink: [target: bin/tool, force: true]}`, "cat twin", "tool"},
		{"ln usr/bin/tool twin", `$D/twin: {file.rename: [source: $D/bin/tool, force: true]}`, "cat twin; ls bin/", "tool"},
	} {
		site := statetest.New(t, release+"\n"+test.prepare)
		site.Converge(test.sls)
		site.Expect(test.look, test.want)
	}
}

func TestCleanSparesTheFilesOfEveryRequisite(t *testing.T) {
	const (
		keptPaths = "kept: {file.managed: [name: $D/d/kept, contents: x%s]}\n"
		between   = "between: {test.succeed_with_changes: [require: [kept]]}\n"
	)
	plain := strings.Replace(keptPaths, "%s", "", 1)
	with := func(requisite string) string {
		return strings.Replace(keptPaths, "%s", ", "+requisite+": [cleaner]", 1)
	}

	for name, test := range map[string]struct{ others, requisite string }{
		"require by id":     {plain, "require: [kept]"},
		"require by glob":   {plain, "require: [file: $D/d/k*]"},
		"require an sls":    {"include: [other]\n", "require: [sls: other]"},
		"require_any":       {plain, "require_any: [file: kept]"},
		"watch":             {plain, "watch: [file: kept]"},
		"onchanges":         {plain, "onchanges: [file: kept]"},
		"prereq":            {plain, "prereq: [file: kept]"},
		"require_in":        {with("require_in"), "order: 9"},
		"watch_in":          {with("watch_in"), "order: 9"},
		"onchanges_in":      {with("onchanges_in"), "order: 9"},
		"prerequired":       {with("prereq"), "order: 9"},
		"by way of another": {plain + between, "require: [between]"},
		"by another name":   {"kept: {file.managed: [name: $D/alias/kept, contents: x]}\n", "require: [kept]"},
		"behind a link":     {"kept: {file.managed: [name: $D/pointer, contents: x]}\n", "require: [kept]"},
		"the folder too":    {plain + "top: {file.directory: [name: $D/d, require_in: [kept]]}\n", "require: [kept]"},
		"one on the folder": {plain + "top: {test.nop: [name: $D/d]}\n", "require: [kept, top]"},
		"another module":    {"kept: {ini.options_present: [name: $D/d/kept, sections: {s: {a: b}}]}\n", "require: [ini: kept]"},
	} {
		for _, cleaner := range []string{"file.directory: [", "file.recurse: [source: 'salt://tree', "} {
			t.Run(name, func(t *testing.T) {
				site := statetest.New(t, `mkdir d $S/tree; touch d/kept d/stray $S/tree/own; ln -s d alias; ln -s d/kept pointer
					echo "kept: {file.managed: [name: $D/d/kept, contents: x]}" > $S/other.sls`)
				sls := test.others + "cleaner: {" + cleaner + "name: $D/d, clean: true, " + test.requisite + "]}"

				// A file that was removed and then made again is another file.
				site.Shell("chmod 604 d/kept")
				if got := site.Apply(sls, false); got.Result != "True" {
					t.Errorf("%s gave %+v", sls, got)
				}
				site.Expect("rm -f d/own; ls d; stat -c %a d/kept", "kept\n604")
			})
		}
	}
}

func TestRecurseCleansOnlyWhenAllIsInPlace(t *testing.T) {
	const recurse = "$D/d: {file.recurse: [source: 'salt://t', clean: true, "
	const prepare = "mkdir -p $S/t d/sub; echo x > $S/t/f; touch d/stray d/sub/in\n"

	for name, test := range map[string]struct{ prepare, more, reason string }{
		"a broken template":          {"echo '{{ ghost }}' > $S/t/f", "template: jinja", "ghost"},
		"one in a folder's place":    {"rm $S/t/f; echo '{{ ghost }}' > $S/t/sub", "template: jinja", "ghost"},
		"an excluded file in it":     {"mv $S/t/f $S/t/sub", "exclude_pat: '*/in'", "which clean keeps"},
		"a folder out of the roots":  {"ln -s $D/d/sub $S/t/sub", "include_pat: '*/in'", "out of the roots"},
		"a link that leads nowhere":  {"ln -s ghost $S/t/sub", "include_pat: '*/in'", "leads nowhere"},
		"a misspelt pattern keyword": {"", "exclude_pats: stray", "Did you mean exclude_pat"},
	} {
		t.Run(name, func(t *testing.T) {
			site := statetest.New(t, prepare+test.prepare)
			if got := site.Apply(recurse+test.more+"]}", false); got.Result != "False" || !strings.Contains(got.Comment, test.reason) {
				t.Errorf("the state gave %+v", got)
			}
			site.Expect(files, "./d/stray,./d/sub/in")
		})
	}

	for name, test := range map[string]struct{ prepare, more, want string }{
		"a link that is kept":     {"ln -s /nowhere $S/t/l", "keep_symlinks: true", "./d/f"},
		"a link that is excluded": {"ln -s ghost $S/t/l", "exclude_pat: l", "./d/f"},
		"a link that is too deep": {"mkdir $S/t/a; ln -s $D $S/t/a/l", "maxdepth: 0", "./d/f"},
		"a backslash":             {`touch "$S/t/a\\b" "d/a\\b"`, "makedirs: true", `./d/a\b,./d/f`},
		"a file behind a link":    {"ln -s stray d/f", "context: '', defaults: '', template: jinja", "./d/stray"},
	} {
		t.Run(name, func(t *testing.T) {
			site := statetest.New(t, prepare+test.prepare)
			site.Converge(recurse + test.more + "]}")
			site.Expect(files, test.want)
		})
	}
}
