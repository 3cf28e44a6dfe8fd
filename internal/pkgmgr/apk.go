package pkgmgr

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/process"
	"github.com/brinemesh/brine/internal/value"
)

const (
	apkDatabase = "/lib/apk/db/installed"
	apkWorld    = "/etc/apk/world"
	// maxPackageInfo bounds a package file's .PKGINFO.
	maxPackageInfo = 1 << 20
)

type apk struct {
	*tool
	current func() (*Inventory, error)
}

func newApk(t *tool, current func() (*Inventory, error)) apk {
	t.locked = func(result process.Result) bool {
		return bytes.Contains(result.Stderr, []byte("Unable to lock database")) && bytes.Contains(result.Stderr, []byte("temporarily unavailable"))
	}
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
			if record.fields[letter] = field; letter == "R" {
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
			inventory.provided[name] = true
		}
	}
	return inventory, err
}

func (a apk) command(words ...string) []string {
	return slices.Concat([]string{"apk", "--no-progress"}, prefixed("--repository=", a.FromRepo), flagsIf(a.SkipVerify, "--allow-untrusted"), words)
}

func (a apk) refresh() (value.Value, error) {
	_, err := a.ask(a.command("update")...)
	return value.NewDict().Set("changes", value.NewDict()).Set("comment", value.Str("")).Set("result", value.True), err
}

// offers reads apk policy: "name policy:", then each version indented by two, and its repositories by four.
func (a apk) offers(names []string) (map[string]Offer, error) {
	output, err := a.ask(a.command(append([]string{"policy", "--"}, names...)...)...)
	offers := map[string]Offer{}
	var name string
	for _, line := range lines(output) {
		if heading, ok := strings.CutSuffix(line, " policy:"); ok {
			name = heading
		} else if version, ok := strings.CutSuffix(line, ":"); ok && strings.HasPrefix(line, "  ") && line[2] != ' ' {
			offers[name] = Offer{Versions: append(offers[name].Versions, version[2:])}
		}
	}
	return offers, err
}

// upgrades reads lines such as "name-1.0-r0 < 1.1-r0".
func (a apk) upgrades() (map[string]string, error) {
	output, err := a.ask(a.command("version", "--limit", "<")...)
	upgrades := map[string]string{}
	for _, row := range rows(output) {
		if parts := strings.Split(row[0], "-"); len(row) >= 3 && row[1] == "<" && len(parts) >= 3 {
			upgrades[strings.Join(parts[:len(parts)-2], "-")] = row[2]
		}
	}
	return upgrades, err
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
	for archive := tar.NewReader(unpacked); ; {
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
	var add, reinstall []string
	for _, t := range targets {
		if t.newest {
			t.version = "" // naming it would hold the package there
		}
		if t.reinstall {
			reinstall = append(reinstall, t.name)
		} else {
			add = append(add, t.spec(func(name, version string) string { return name + "=" + version }))
		}
	}
	if len(add) > 0 {
		upgrade := flagsIf(slices.ContainsFunc(targets, func(t target) bool { return t.newest }), "--upgrade")
		if err := a.change(a.command(slices.Concat([]string{"add"}, upgrade, []string{"--"}, add)...)...); err != nil {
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

// holds returns the packages that the world asks for in an exact version.
func (apk) holds() ([]string, error) {
	text, err := os.ReadFile(apkWorld)
	var names []string
	for constraint := range strings.FieldsSeq(string(text)) {
		if name, _, exact := strings.Cut(constraint, "="); exact && !strings.ContainsAny(name, "<>~") {
			names = append(names, name)
		}
	}
	return names, err
}

func (a apk) setHold(names []string, held bool) error {
	inventory, err := a.current()
	if err != nil {
		return err
	}
	words := []string{"add", "--"}
	for _, name := range names {
		versions := inventory.Installed[name]
		if len(versions) == 0 {
			return fmt.Errorf("package %s is not installed", name)
		}
		words = append(words, either(held, name+"="+versions[0], name))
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
	return parseDetails(fmt.Sprintf("name:%s\nversion:%s\narch:%s\nurl:%s\nlicense:%s\npackager:%s\nsource:%s\ninstalled_size:%s\ndescription:%s",
		f["P"], f["V"], f["A"], f["U"], f["L"], f["m"], f["o"], f["I"], f["T"])), err
}
