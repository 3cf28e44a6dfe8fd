package archive_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/builtin/statetest"
	"github.com/brinemesh/brine/internal/lang/value"
)

// versions serves app-1.tgz and app-2.tgz, which have the same paths, and lists them in SUMS.
const versions = `cd $S; mkdir app; for v in 1 2; do echo $v > app/version; tar czf app-$v.tgz app; done
sha256sum app-*.tgz > SUMS; cd $D; `

func version(number int, more string) string {
	const sls = `v%[1]d: {archive.extracted: [name: $D/out, source: "salt://app-%[1]d.tgz", source_hash: "salt://SUMS", %s]}`
	return fmt.Sprintf(sls, number, more)
}

func TestFolderHoldsTheVersionThatIsNamed(t *testing.T) {
	for _, more := range []string{"", "skip_files_list_verify: true", "clean: true", "options: --no-same-owner"} {
		site := statetest.New(t, versions)
		for _, number := range []int{1, 2, 1} {
			site.Converge(version(number, "source_hash_update: true, "+more))
			site.Expect("cat out/app/version", fmt.Sprint(number))
		}
	}
}

func TestFolderOfUnknownOriginIsCompared(t *testing.T) {
	site := statetest.New(t, versions+"mkdir out; tar xzf $S/app-1.tgz -C out")
	site.Untouched(version(2, "skip_files_list_verify: true"), false) // this must not vouch for the content
	site.Converge(version(2, "source_hash_update: true"))
	site.Expect("cat out/app/version", "2")

	site = statetest.New(t, versions+"mkdir out; tar xzf $S/app-1.tgz -C out")
	site.Untouched(version(1, "source_hash_update: true"), false)
	site.Shell("echo edited > out/app/version")
	site.Untouched(version(1, "source_hash_update: true"), false)
}

func TestEditsOutliveAMoveFromSaltOrAnOlderRelease(t *testing.T) {
	for _, note := range []string{
		`mkdir -p archive_hash/files/base; echo sha256:$sum > archive_hash/files/base/app-1.tgz.hash`,
		`mkdir extracted; printf $sum > extracted/$(printf '%s\0%s' $D/out salt://app-1.tgz | sha256sum | cut -c-64)`,
	} {
		site := statetest.New(t, versions+"mkdir -p out/app; echo edited > out/app/version")
		site.Env.Settings = site.Env.Settings.With(value.NewDict().Set("cachedir", value.Str(site.Env.CacheDir)))
		site.Shell("cd " + site.Env.CacheDir + "; sum=$(sha256sum < $S/app-1.tgz | cut -c-64); " + note)

		if got := site.Untouched(version(1, "source_hash_update: true, clean: true"), false); got.Result != "True" {
			t.Errorf("got %+v", got)
		}
	}
}

func TestArchivesThatOverlapDoNotUndoEachOther(t *testing.T) {
	site := statetest.New(t, versions)

	site.Converge(version(1, "source_hash_update: true") + "\n" + version(2, "source_hash_update: true"))
	site.Expect("cat out/app/version", "2")
}

func TestOptionsOfTar(t *testing.T) {
	for options, want := range map[string]string{
		"--exclude=l":              "out/app/bin/run out/app/kept out/app/twin run",
		"--transform=s/twin/copy/": "out/app/bin/run out/app/copy out/app/kept out/app/l run",
		"--skip-old-files":         "out/app/bin/run out/app/kept out/app/l out/app/twin mine",
	} {
		site := statetest.New(t, app+"mkdir -p out/app/bin; echo mine | tee out/app/kept > out/app/bin/run")

		site.Converge(`$D/out: {archive.extracted: [source: "salt://a.tgz", options: "` + options + `"]}`)
		site.Expect("echo $(find out ! -type d | sort) $(cat out/app/bin/run)", want)
	}
}

func TestUnzipGetsAPasswordThatIsNotOnItsCommandLine(t *testing.T) {
	_, zipErr := exec.LookPath("zip")
	_, unzipErr := exec.LookPath("unzip")
	statetest.Require(t, zipErr == nil && unzipErr == nil, "zip and unzip")
	site := statetest.New(t, `echo treasure > f; zip -qP 'a "b\ c' $S/locked.zip f`)

	site.Converge(`$D/out: {archive.extracted: [source: "salt://locked.zip", options: -q, enforce_toplevel: false, password: 'a "b\ c']}`)
	site.Expect("cat out/f", "treasure")
}

func TestFailedExtractionLeavesTheOldFiles(t *testing.T) {
	site := statetest.New(t, app+"mkdir -p out/app/bin; echo old > out/app/bin/run; echo last > $S/app/z")
	site.Must(site.Call("archive.zip", site.Roots+"/a.zip", "app", "cwd="+site.Roots).Err)
	site.Shell(`at=$(grep -abo app/z $S/a.zip | head -1 | cut -d: -f1)
		printf XXXX | dd of=$S/a.zip bs=1 seek=$((at + 15)) conv=notrunc 2>/dev/null`)

	for _, source := range []string{`"salt://a.zip"`, `"salt://a.tgz", options: --no-same-owner app nosuch`} {
		for _, way := range []string{"overwrite", "clean", "clean_parent"} {
			got := site.Apply(`$D/out: {archive.extracted: [source: `+source+`, `+way+`: true]}`, false)
			if got.Result != "False" || got.Changes != "{}" || strings.Contains(got.Comment, ".brine") {
				t.Errorf("%s with %s gave %+v", source, way, got)
			}
			site.Expect("echo $(find .) $(cat out/app/bin/run)", ". ./out ./out/app ./out/app/bin ./out/app/bin/run old")
		}
	}
}

func TestCleanSparesTheArchiveItself(t *testing.T) {
	site := statetest.New(t, app+"mkdir -p out/app; cp $S/a.tgz out/app/")

	site.Refuse(`$D/out: {archive.extracted: [source: $D/out/app/a.tgz, clean: true]}`, "the archive itself")
	site.Refuse(`$D/out: {archive.extracted: [source: "salt://a.tgz", clean: true, options: -k]}`, "cannot be combined")
}

// noteOldRelease leaves what the release before the records did when it extracted a version.
func noteOldRelease(site *statetest.Site, number int) {
	site.Shell(fmt.Sprintf(`cd %s; mkdir -p extracted; name=$(printf '%%s\0%%s' $D/out salt://app-%[2]d.tgz | sha256sum)
		sha256sum < $S/app-%[2]d.tgz | head -c 64 > extracted/${name%%%% *}`, site.Env.CacheDir, number))
}

func TestEditsOutliveAnUpgradeWhereArchivesOverlap(t *testing.T) {
	site := statetest.New(t, versions+"mkdir -p out/app; echo edited > out/app/version")
	noteOldRelease(site, 1)
	noteOldRelease(site, 2)

	for range 2 {
		site.Untouched(version(1, "source_hash_update: true")+"\n"+version(2, "source_hash_update: true"), false)
	}
}

func TestUpgradeLooksForNoFilesWhereTheStateSaysSo(t *testing.T) {
	for _, more := range []string{"", "overwrite: true", "clean: true"} {
		more = "skip_files_list_verify: true, source_hash_update: true, " + more
		site := statetest.New(t, versions+"mkdir -p out/app; echo mine > out/app/data")
		noteOldRelease(site, 1)
		for range 2 {
			site.Untouched(version(1, more), false)
		}

		for _, number := range []int{2, 1} {
			site.Converge(version(number, more))
			site.Expect("cat out/app/version", fmt.Sprint(number))
		}
	}
}
