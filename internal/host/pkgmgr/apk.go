package pkgmgr

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	apkDatabase = "/lib/apk/db/installed"
	apkWorld    = "/etc/apk/world"
	// maxPackageInfo bounds a package file's .PKGINFO.
	maxPackageInfo = 1 << 20
)

var (
	// apkLocked has the words of apk 2 and of apk 3. A user who may not take the lock gets another reason.
	apkLocked = regexp.MustCompile(`Unable to lock database: (temporary error|Resource temporarily unavailable)`)
	// apkStep finds the name and the new version in "( 1/12) Upgrading name@tag (1.0-r0 -> 1.1-r0)".
	apkStep = regexp.MustCompile(`(?m)^\( *\d+/\d+\) (?:Installing|Upgrading|Downgrading) ` +
		`([^@\s]+)\S* \((?:\S+ -> )?(\S+)\)`)
)

// apkTagged is the priority of a version that only tagged repositories have, which apk takes only when told to.
const apkTagged = -1

// apk drives Alpine's package manager.
type apk struct {
	*tool
	// current returns the cached Inventory.
	current func() (*Inventory, error)
}

func newApk(t *tool, current func() (*Inventory, error)) apk {
	t.locked = func(result systool.Result) bool { return apkLocked.MatchString(result.Stderr) }
	return apk{t, current}
}

// apkRecord is one paragraph of the database, whose lines are a letter, a colon and a value.
type apkRecord struct {
	fields map[string]string
	files  []string
}

func apkRecords() ([]apkRecord, error) {
	text, err := os.ReadFile(apkDatabase)

	var records []apkRecord
	for paragraph := range strings.SplitSeq(string(text), "\n\n") {
		record := apkRecord{fields: map[string]string{}}
		for _, line := range lines(paragraph) {
			letter, field, _ := strings.Cut(line, ":")
			record.fields[letter] = field
			if letter == "R" { // a file, in the folder of the last F
				record.files = append(record.files, path.Join("/", record.fields["F"], field))
			}
		}

		if record.fields["P"] != "" {
			records = append(records, record)
		}
	}
	return records, err
}

func findApkRecord(fits func(apkRecord) bool) (apkRecord, error) {
	records, err := apkRecords()
	if i := slices.IndexFunc(records, fits); i >= 0 {
		return records[i], nil
	}
	return apkRecord{}, err
}

func (apk) databaseFiles() ([]string, error) { return []string{apkDatabase}, nil }
func (apk) normalize(name string) string     { return name }

func (apk) inventory() (*Inventory, error) {
	records, err := apkRecords()

	inventory := newInventory()
	for _, record := range records {
		inventory.Installed[record.fields["P"]] = []string{record.fields["V"]}
		for provided := range strings.FieldsSeq(record.fields["p"]) {
			name, _, _ := strings.Cut(provided, "=")
			inventory.Provided[name] = true
		}
	}
	return inventory, err
}

func (a apk) command(words ...string) []string {
	return slices.Concat([]string{"apk", "--no-progress"},
		prefixed("--repository=", a.FromRepo), flagsIf(a.SkipVerify, "--allow-untrusted"), words)
}

func (a apk) refresh() (value.Value, error) {
	_, err := a.output(a.command("update")...)

	// Salt reports a refresh on apk in the shape of a state's result.
	return value.NewDict().Set("changes", value.NewDict()).Set("comment", value.Str("")).Set("result", value.True), err
}

// search reads apk policy, where each level is indented further:
//
//	name policy:
//	  2.0-r0:
//	    @edge https://example.com/edge
func (a apk) search(names []string) (map[string]Available, error) {
	output, err := a.output(a.command(append([]string{"policy", "--"}, names...)...)...)

	found := map[string]Available{}
	var name, version string
	for _, line := range lines(output) {
		switch {
		case strings.HasPrefix(line, "    @"):
			found[name] = found[name].with(version, apkTagged)
		case strings.HasPrefix(line, "    "):
			found[name] = found[name].with(version, 0)
		case strings.HasPrefix(line, "  "):
			version = strings.TrimSuffix(line[2:], ":")
		default:
			name = strings.TrimSuffix(line, " policy:")
		}
	}
	return found, err
}

// simulate returns the new versions that a command would install.
func (a apk) simulate(verb string, words ...string) (map[string]string, error) {
	output, err := a.output(a.command(append([]string{verb, "--simulate"}, words...)...)...)

	versions := map[string]string{}
	for _, step := range apkStep.FindAllStringSubmatch(output, -1) {
		versions[step[1]] = step[2]
	}
	return versions, err
}

// candidates asks about one package at a time, since two of them may conflict, and only if it has a newer version.
func (a apk) candidates(packages []Wanted) (map[string]string, error) {
	inventory, err := a.current()
	if err != nil {
		return nil, err
	}
	world, err := readWorld()
	if err != nil {
		return nil, err
	}
	found, err := a.search(Names(packages))
	if err != nil {
		return nil, err
	}

	candidates := map[string]string{}
	for _, wanted := range packages {
		available, tag := found[wanted.Name], cmp.Or(wanted.Tag, world[wanted.Name].tag)
		installed := inventory.Installed[wanted.Name]
		isInstallable := func(version string) bool {
			isNewer := len(installed) == 0 || alpineOrder(version, installed[0]) > 0
			return isNewer && (tag != "" || available.priority[version] != apkTagged)
		}
		if !slices.ContainsFunc(available.Versions, isInstallable) {
			continue
		}

		versions, err := a.simulate("add", "--upgrade", "--", wanted.Name+tag)
		if err != nil {
			return nil, err
		}
		if version := versions[wanted.Name]; version != "" {
			candidates[wanted.Name] = version
		}
	}
	return candidates, nil
}

func (apk) prefer(_ string, available Available, among []string) (string, error) {
	return available.best(among, alpineOrder), nil
}

// upgrades keeps apk from stopping the simulation once it has upgraded itself.
func (a apk) upgrades(names []string) (map[string]string, error) {
	return a.simulate("upgrade", append([]string{"--no-self-upgrade", "--"}, names...)...)
}

// inspect finds .PKGINFO. A package is several gzip streams that make one tar archive.
func (apk) inspect(file string) (name, version string, err error) {
	packed, err := os.Open(file)
	if err != nil {
		return "", "", err
	}
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		return "", "", err
	}

	archive := tar.NewReader(unpacked)
	for {
		header, err := archive.Next()
		if err != nil {
			return "", "", fmt.Errorf("find .PKGINFO: %w", err)
		}
		if header.Name != ".PKGINFO" {
			continue
		}

		text, err := io.ReadAll(io.LimitReader(archive, maxPackageInfo))
		fields := map[string]string{}
		for _, row := range rows(string(text)) {
			fields[row[0]] = row[len(row)-1]
		}
		return fields["pkgname"], fields["pkgver"], err
	}
}

func (a apk) install(targets []target) error {
	world, err := readWorld()
	if err != nil {
		return err
	}

	var add, reinstall []string
	for _, t := range targets {
		if t.reinstall {
			reinstall = append(reinstall, t.name)
			continue
		}
		if t.newest {
			t.version = "" // naming it would hold the package there
		}

		t.name += cmp.Or(t.tag, world[t.name].tag)
		add = append(add, t.spec(equalsSpec))
	}

	if len(add) > 0 {
		upgrade := flagsIf(slices.ContainsFunc(targets, func(t target) bool { return t.newest }), "--upgrade")
		words := slices.Concat([]string{"add"}, upgrade, []string{"--"}, add)
		if err := a.change(a.command(words...)...); err != nil {
			return err
		}
	}
	if len(reinstall) == 0 {
		return nil
	}
	return a.change(a.command(append([]string{"fix", "--reinstall", "--"}, reinstall...)...)...)
}

func (a apk) remove(names []string, purge bool) error {
	return a.change(a.command(slices.Concat([]string{"del"}, flagsIf(purge, "--purge"), []string{"--"}, names)...)...)
}

func (a apk) upgrade(names []string) error {
	return a.change(a.command(append([]string{"upgrade", "--"}, names...)...)...)
}

// constraint is a package's entry in apk's world file, which lists what was asked for, as in name@tag=1.0-r0.
// Each "apk add" replaces the whole entry.
type constraint struct {
	tag   string
	exact bool
}

func readWorld() (map[string]constraint, error) {
	text, err := os.ReadFile(apkWorld)

	world := map[string]constraint{}
	for entry := range strings.FieldsSeq(string(text)) {
		end := strings.IndexAny(entry+"=", "<>~=") // the added sign ends an entry without a version
		name, tag := cutTag(entry[:end])
		exact := strings.HasPrefix(entry[end:], "=") && !strings.Contains(entry, "~")
		world[name] = constraint{tag: tag, exact: exact}
	}
	return world, err
}

// cutTag splits name@tag before the at sign.
func cutTag(text string) (name, tag string) {
	name, _, _ = strings.Cut(text, "@")
	return name, text[len(name):]
}

// holds returns the packages that the world asks for in an exact version.
func (apk) holds() ([]string, error) {
	world, err := readWorld()

	var names []string
	for name, c := range world {
		if c.exact {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, err
}

func (a apk) setHold(names []string, held bool) error {
	inventory, err := a.current()
	if err != nil {
		return err
	}
	world, err := readWorld()
	if err != nil {
		return err
	}

	words := []string{"add", "--"}
	for _, name := range names {
		versions := inventory.Installed[name]
		if len(versions) == 0 {
			return fmt.Errorf("package %s is not installed", name)
		}
		words = append(words, name+world[name].tag+either(held, "="+versions[0], ""))
	}
	return a.change(a.command(words...)...)
}

func (apk) owner(file string) (string, error) {
	record, err := findApkRecord(func(r apkRecord) bool { return slices.Contains(r.files, file) })
	return record.fields["P"], err
}

func (apk) files(name string) ([]string, error) {
	record, err := findApkRecord(func(r apkRecord) bool { return r.fields["P"] == name })
	return record.files, err
}

func (apk) describe(name string) (*value.Dict, error) {
	record, err := findApkRecord(func(r apkRecord) bool { return r.fields["P"] == name })
	f := record.fields

	const format = "name:%s\nversion:%s\narch:%s\nurl:%s\nlicense:%s\npackager:%s\nsource:%s\n" +
		"installed_size:%s\ndescription:%s"
	text := fmt.Sprintf(format, f["P"], f["V"], f["A"], f["U"], f["L"], f["m"], f["o"], f["I"], f["T"])
	return parseDetails(text), err
}
