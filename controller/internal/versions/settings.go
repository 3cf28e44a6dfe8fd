package versions

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/sls/reaction"
	"github.com/brinemesh/brine/internal/sls/topfile"
	"github.com/brinemesh/brine/targeting"
)

var (
	// pillarSettings change what a pillar compiles to.
	pillarSettings = strings.Fields(`
		ext_pillar ext_pillar_first exclude_ext_pillar git_pillar_includes master_tops
		pillarenv pillarenv_from_saltenv pillar_source_merging_strategy pillar_merge_lists pillar_opts
		pillar_includes_override_sls decrypt_pillar decrypt_pillar_delimiter gpg_decrypt_must_succeed
		renderer renderer_blacklist renderer_whitelist jinja_env jinja_sls_env jinja_trim_blocks jinja_lstrip_blocks
		allow_undefined saltenv state_top pillar_trusted_grains secret_ext_pillars`)

	// otherSettings change other results, or who may do what.
	otherSettings = strings.Fields(`
		state_top_saltenv top_file_merging_strategy env_order default_top state_auto_order failhard
		reactor schedule mine_get auto_accept ext_job_cache job_cache event_return extmod_whitelist extmod_blacklist
		publisher_acl publisher_acl_blacklist sudo_acl permissive_acl external_auth token_expire
		keep_jobs_seconds runner_returns master_job_cache event_return_whitelist event_return_blacklist order_masters`)
)

// reactorFiles stands among the settings for the reaction files that lie outside the state tree.
const reactorFiles = "reactor (its files outside salt://)"

// compareEvery is how long a comparison is used again.
const compareEvery = time.Second

// profile is what controllers compare. It holds digests, and the ids of keys.
type profile struct {
	Settings   map[string]string `json:"settings"`
	Nodegroups map[string]string `json:"nodegroups,omitempty"`
	GPGKeys    []string          `json:"gpg_keys,omitempty"`
	FileTrees  string            `json:"file_trees,omitempty"`
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}

func digestOfSetting(setting value.Value) string {
	text, err := value.EncodeJSON(setting, value.JSONStyle{Compact: true, SortKeys: true})
	if err != nil {
		text = []byte(value.Repr(setting))
	}
	return digest(text)
}

func (v *Versions) profileHere(ctx context.Context, _ struct{}) (profile, error) {
	own := profile{Settings: map[string]string{reactorFiles: v.digestOfReactorFiles()}, Nodegroups: map[string]string{}}
	for _, name := range slices.Concat(pillarSettings, otherSettings) {
		own.Settings[name] = digestOfSetting(v.Settings.Opts.At(name))
	}
	for name, words := range topfile.Nodegroups(v.Settings.Nodegroups) {
		own.Nodegroups[name] = digestOfSetting(value.StrList(words))
	}

	own.FileTrees = v.digestOfFileTrees(ctx)
	own.GPGKeys = v.keyring.secretKeys(ctx, v.Settings, v.Log)
	return own, nil
}

func (v *Versions) digestOfReactorFiles() string {
	rules, _ := reaction.ReadRules(v.Settings.Reactor) // the reactor reports what it cannot read

	var all []byte
	for _, rule := range rules {
		all = fmt.Appendln(all, rule.Tag)
		for _, file := range rule.Expand() {
			var content []byte
			if !reaction.InTree(file) {
				content, _ = os.ReadFile(file)
			}
			all = fmt.Appendln(all, file, digest(content))
		}
	}
	return digest(all)
}

// comparison is the profiles of the running controllers, by name.
type comparison struct {
	profiles map[string]profile
	made     time.Time
	// membership is the membership of the other controllers at that time.
	membership string
}

// membership changes whenever another controller joins or restarts.
func (v *Versions) membership(ctx context.Context) string {
	var members []byte
	for _, member := range v.others(ctx) {
		members = fmt.Appendln(members, member.Name, member.Started.UnixNano())
	}
	return string(members)
}

func (v *Versions) compare(ctx context.Context) comparison {
	made := comparison{profiles: map[string]profile{}, membership: v.membership(ctx)}
	if v.Lone {
		return made
	}

	for _, peer := range askAll(ctx, v, opSettings, v.profileHere, struct{}{}) {
		if peer.err == nil {
			made.profiles[peer.Name] = peer.reply
		}
	}
	made.made = time.Now()
	return made
}

func (v *Versions) recentComparison(ctx context.Context) comparison {
	v.mu.Lock()
	known := v.compared
	v.mu.Unlock()

	membership := v.membership(ctx)
	if v.Lone || time.Since(known.made) < compareEvery && known.membership == membership {
		return known
	}

	shared, _, _ := v.calls.Do("settings "+membership, func() (any, error) {
		made := v.compare(context.WithoutCancel(ctx))
		v.mu.Lock()
		defer v.mu.Unlock()
		v.compared = made
		return made, nil
	})
	made, _ := shared.(comparison)
	return made
}

// groupBy groups the controllers by what they have, as in "hub1, hub3 against hub2". It returns nothing if all agree.
func (c comparison) groupBy(of func(profile) (have string, known bool)) string {
	var order []string
	names := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(c.profiles)) {
		have, known := of(c.profiles[name])
		if !known {
			continue
		}
		if names[have] == nil {
			order = append(order, have)
		}
		names[have] = append(names[have], name)
	}
	if len(order) < 2 {
		return ""
	}

	groups := make([]string, len(order))
	for i, have := range order {
		groups[i] = strings.Join(names[have], ", ")
	}
	return strings.Join(groups, " against ")
}

func difference(what, groups string) error {
	return bus.Errorf(bus.Refused, "%s differs between the controllers (%s): make it the same, "+
		"and restart those that you change", what, groups)
}

// settingDifferences passes over a controller of another release that does not compare a setting.
func (c comparison) settingDifferences(names []string) (differences []error) {
	for _, name := range names {
		groups := c.groupBy(func(p profile) (string, bool) { return p.Settings[name], p.Settings[name] != "" })
		if groups != "" {
			differences = append(differences, difference("the setting "+name, groups))
		}
	}
	return differences
}

func (c comparison) fileTreeDifference() error {
	groups := c.groupBy(func(p profile) (string, bool) { return p.FileTrees, p.FileTrees != "" })
	if groups == "" {
		return nil
	}
	return bus.Errorf(bus.Refused, "the folders of the external pillar file_tree differ between the controllers (%s): "+
		"copy them to each, since a push does not publish them", groups)
}

// nodegroupDifferences returns an error for each nodegroup that differs, by its name.
func (c comparison) nodegroupDifferences() map[string]error {
	groups := map[string]string{}
	for _, p := range c.profiles {
		maps.Copy(groups, p.Nodegroups)
	}

	differences := map[string]error{}
	for group := range groups {
		sides := c.groupBy(func(p profile) (string, bool) { return p.Nodegroups[group], true })
		if sides != "" {
			differences[group] = difference(fmt.Sprintf("the group '%s' in the setting nodegroups", group), sides)
		}
	}
	return differences
}

// lackingKeys returns the GPG keys that another controller has and the named one has not.
func (c comparison) lackingKeys(name string) (lacking []string) {
	for _, p := range c.profiles {
		for _, key := range p.GPGKeys {
			if !slices.Contains(c.profiles[name].GPGKeys, key) && !slices.Contains(lacking, key) {
				lacking = append(lacking, key)
			}
		}
	}

	slices.Sort(lacking)
	return lacking
}

func lackOfKeys(name string, keys []string) string {
	return fmt.Sprintf("controller %s lacks the GPG secret key %s, which another has: import it into its gpg_keydir",
		name, strings.Join(keys, ", "))
}

// SettingProblems names each setting and GPG key in which the running controllers differ.
func (v *Versions) SettingProblems(ctx context.Context) []string {
	compared := v.compare(ctx)

	differences := compared.settingDifferences(slices.Concat(pillarSettings, otherSettings))
	if len(compared.settingDifferences([]string{"reactor"})) == 0 {
		differences = append(differences, compared.settingDifferences([]string{reactorFiles})...)
	}
	if err := compared.fileTreeDifference(); err != nil {
		differences = append(differences, err)
	}
	groups := compared.nodegroupDifferences()
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		differences = append(differences, groups[group])
	}

	var problems []string
	for _, err := range differences {
		problems = append(problems, err.Error())
	}
	for _, name := range slices.Sorted(maps.Keys(compared.profiles)) {
		if keys := compared.lackingKeys(name); len(keys) > 0 {
			problems = append(problems, lackOfKeys(name, keys))
		}
	}
	return problems
}

// CheckSetting fails if the running controllers differ in a setting.
func (v *Versions) CheckSetting(ctx context.Context, name string) error {
	if differences := v.recentComparison(ctx).settingDifferences([]string{name}); len(differences) > 0 {
		return differences[0]
	}
	return nil
}

// CheckNodegroups fails if a target uses a nodegroup, directly or not, in which the running controllers differ.
func (v *Versions) CheckNodegroups(ctx context.Context, target targeting.Target) error {
	if target.Type != targeting.Nodegroup && !strings.Contains(target.Expr, "N@") {
		return nil
	}

	differences := v.recentComparison(ctx).nodegroupDifferences()
	for _, group := range slices.Sorted(maps.Keys(differences)) {
		if v.uses(target, group) {
			return differences[group]
		}
	}
	return nil
}

// uses reports whether a target can be read with a nodegroup, and not without.
func (v *Versions) uses(target targeting.Target, group string) bool {
	groups := topfile.Nodegroups(v.Settings.Nodegroups)
	delete(groups, group)
	if _, err := targeting.Parse(target, groups); err == nil {
		return false
	}

	groups[group] = []string{"*"}
	_, err := targeting.Parse(target, groups)
	return err == nil
}

// usesInPillar reports whether a pillar tree or a file_tree seems to name a nodegroup, or one that includes it.
func (v *Versions) usesInPillar(ctx context.Context, tree trees.Tree, group string) bool {
	names := []string{group}
	for other := range topfile.Nodegroups(v.Settings.Nodegroups) {
		if v.uses(targeting.Target{Type: targeting.Nodegroup, Expr: other}, group) {
			names = append(names, other)
		}
	}

	return v.fileTreeHasGroup(ctx, names) || anyFile(ctx, tree.Pillar, func(text []byte) bool {
		if bytes.Contains(text, []byte("nodegroups")) {
			return true // a template may go through all of them
		}
		matchesByGroup := bytes.Contains(text, []byte("N@")) || bytes.Contains(text, []byte("nodegroup"))
		return matchesByGroup && slices.ContainsFunc(names, func(name string) bool {
			return bytes.Contains(text, []byte(name))
		})
	})
}

// CheckPillar fails if a pillar from a tree could depend on which controller compiles it.
// With bus.Unavailable, another controller can give the right one.
func (v *Versions) CheckPillar(ctx context.Context, tree trees.Tree) error {
	compared := v.recentComparison(ctx)
	if differences := compared.settingDifferences(pillarSettings); len(differences) > 0 {
		return differences[0]
	}
	if err := compared.fileTreeDifference(); err != nil {
		return err
	}

	groups, keys := compared.nodegroupDifferences(), compared.lackingKeys(v.Name)
	if len(groups)+len(keys) == 0 {
		return nil
	}

	for _, group := range slices.Sorted(maps.Keys(groups)) {
		if v.usesInPillar(ctx, tree, group) {
			return groups[group]
		}
	}

	encrypted := func(text []byte) bool { return bytes.Contains(text, []byte("-----BEGIN PGP MESSAGE-----")) }
	external := value.Repr(v.Settings.ExtPillar)
	mayNeedKeys := value.Truth(v.Settings.DecryptPillar) || strings.Contains(external, "gpg")
	if len(keys) == 0 || !mayNeedKeys && !anyFile(ctx, tree.Pillar, encrypted) {
		return nil
	}

	code := bus.Refused
	for name := range compared.profiles {
		if len(compared.lackingKeys(name)) == 0 {
			code = bus.Unavailable
		}
	}
	return bus.Errorf(code, "%s", lackOfKeys(v.Name, keys))
}

// anyFile reports whether a file of a tree fits. One that cannot be read is left to the compiler to report.
func anyFile(ctx context.Context, source fileserver.Source, fits func([]byte) bool) bool {
	manifest, err := source.Manifest(ctx, "")
	if err != nil {
		return false
	}

	return slices.ContainsFunc(manifest.AllFiles(), func(file fileserver.File) bool {
		text, err := source.Content(ctx, file.Hash, 0, fileserver.ChunkSize)
		return err == nil && fits(text)
	})
}
