package pyre

import (
	"cmp"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// maxNesting bounds how deeply groups nest, and so the translator's recursion.
const maxNesting = 200

// translator reads Python's syntax and writes the engine's. It applies every
// flag itself and writes no group names, since the two differ on both.
//
// It is a recursive-descent parser, with each rule quoted above its method. A method takes the offset at which its
// construct began, for errors, and returns the translation.
type translator struct {
	reader
	flags Flags
	names []string // of the groups so far, by number
	open  []int    // the groups whose end is yet to come
	depth int
	// begun is set once anything but a comment or global flags has been read.
	begun bool
	// A condition may name a later group, so the highest is checked at the end.
	highestCondition, conditionAt int
}

// An atomKind says whether a quantifier may follow a piece of a pattern.
type atomKind int

const (
	anchor atomKind = iota // such as ^ or \b, which cannot be repeated
	repeatable
	repeated // it has its quantifier already
	blank    // a comment or global flags: a quantifier applies to what came before
)

// translate returns a pattern in the engine's syntax, and the names of its groups by number.
func translate(pattern string, flags Flags) (body string, names []string, err error) {
	t := translator{reader: reader{source: pattern}, flags: flags, names: []string{""}}
	body = strings.Join(t.branches(), "|")

	// Only a ")" stops the outermost branches before the end.
	if t.more() {
		t.fail(t.at, "unbalanced parenthesis")
	}
	if t.highestCondition >= len(t.names) {
		t.fail(t.conditionAt, "invalid group reference %d", t.highestCondition)
	}
	return body, t.names, t.err
}

// branches = sequence { "|" sequence }
func (t *translator) branches() []string {
	all := []string{t.sequence()}
	for t.accept("|") {
		t.begun = true
		all = append(all, t.sequence())
	}
	return all
}

// sequence = { atom [ quantifier [ "?" | "+" ] ] }
func (t *translator) sequence() string {
	var pieces []string
	last := anchor
	for t.more() && !t.sees("|)") {
		start := t.at
		quantifier := t.quantifier()
		switch {
		case quantifier == "":
			piece, kind := t.atom()
			if kind != blank {
				pieces = append(pieces, piece)
				last = kind
				t.begun = true
			}
		case last == anchor:
			t.fail(start, "nothing to repeat")
		case last == repeated:
			t.fail(start, "multiple repeat")
		default:
			piece := &pieces[len(pieces)-1]
			*piece += quantifier
			if t.accept("?") {
				*piece += "?"
			} else if t.accept("+") {
				// The engine has no possessive quantifier, but an atomic group does the same.
				*piece = "(?>" + *piece + ")"
			}
			last = repeated
		}
	}

	return strings.Join(pieces, "")
}

// quantifier = "*" | "+" | "?" | "{" number "}" | "{" [ number ] "," [ number ] "}"
//
// It returns "" if there is none: any other "{" is an ordinary character.
func (t *translator) quantifier() string {
	start := t.at
	if !t.accept("{") {
		return t.run("*+?", 1)
	}

	low := t.run(digits, len(t.source))
	high, ranged := low, t.accept(",")
	if ranged {
		high = t.run(digits, len(t.source))
	}
	if low == "" && !ranged || !t.accept("}") {
		t.at = start
		return ""
	}

	low = cmp.Or(low, "0")
	least, lowErr := strconv.ParseInt(low, 10, 31)
	most, highErr := strconv.ParseInt(cmp.Or(high, low), 10, 31)
	if lowErr != nil || highErr != nil {
		t.fail(start, "the repetition number is too large")
	} else if most < least {
		t.fail(start, "min repeat greater than max repeat")
	}
	return "{" + low + "," + high + "}"
}

// atom = group | set | "\" escape | "." | "^" | "$" | character
func (t *translator) atom() (string, atomKind) {
	start := t.at
	char := t.next()
	if t.flags.has(Verbose) {
		if char == '#' {
			t.skipComment('\n')
			return "", blank
		}
		if strings.ContainsRune(asciiSpace, char) {
			return "", blank
		}
	}

	switch char {
	case '(':
		return t.group(start)
	case '[':
		return t.set(start), repeatable
	case '\\':
		return t.escape(start)
	case '.':
		return t.either(DotAll, `(?s:.)`, `.`), repeatable
	case '^':
		return t.either(Multiline, `(?m:^)`, `\A`), anchor
	case '$':
		return t.either(Multiline, `(?m:$)`, `\Z`), anchor
	}

	return literal(char, t.flags), repeatable
}

// either chooses a translation by whether a flag is set.
func (t *translator) either(flag Flags, with, without string) string {
	if t.flags.has(flag) {
		return with
	}
	return without
}

// skipComment reads up to and including an unescaped end, and reports whether there was one.
func (t *translator) skipComment(end rune) bool {
	for t.more() {
		switch t.next() {
		case end:
			return true
		case '\\':
			t.next()
		}
	}
	return false
}

// escape = "A" | "Z" | "b" | "B" | shorthand | octal | digit [ digit ] | escaped character
//
// It reads what follows a backslash outside a set.
func (t *translator) escape(start int) (string, atomKind) {
	switch {
	case t.accept("A"):
		return `\A`, anchor
	case t.accept("Z"):
		return `\z`, anchor
	case t.accept("b"):
		return wordBoundary(t.flags), anchor
	case t.accept("B"):
		return notWordBoundary(t.flags), anchor
	case t.sees("dDsSwW"):
		return shorthand(t.next(), t.flags), repeatable
	}

	if char, ok := t.octal(true); ok {
		return literal(char, t.flags), repeatable
	}
	if group, err := strconv.Atoi(t.run(digits, 2)); err == nil {
		return t.backReference(start, group), repeatable
	}
	return literal(t.escapedChar(), t.flags), repeatable
}

// wordBoundary spells out \b, because the engine's own has another idea of a word and no ASCII mode.
func wordBoundary(flags Flags) string {
	return strings.ReplaceAll(`(?:(?<=W)(?!W)|(?<!W)(?=W))`, "W", shorthand('w', flags))
}

// notWordBoundary spells out \B, which in Python does not match an empty text.
func notWordBoundary(flags Flags) string {
	return strings.ReplaceAll(`(?:(?<=W)(?=W)|(?<!W)(?!W)(?!\A\z))`, "W", shorthand('w', flags))
}

func (t *translator) backReference(start, group int) string {
	if group >= len(t.names) {
		t.fail(start, "invalid group reference %d", group)
	} else if slices.Contains(t.open, group) {
		t.fail(start, "cannot refer to an open group")
	}
	return t.either(IgnoreCase, "(?i:", "(?:") + `\k<` + strconv.Itoa(group) + ">)"
}

// group reads what follows "(".
//
//	group = "(" [ "?P<" name ">" ] branches ")"
//	      | "(?" ( ":" | "=" | "!" | "<=" | "<!" | ">" ) branches ")"
//	      | "(?P=" name ")" | "(?#" comment ")" | conditional | flagGroup
func (t *translator) group(start int) (string, atomKind) {
	if !t.accept("?") {
		return t.capture(start, ""), repeatable
	}

	// The engine spells these as Python does.
	for _, opener := range [...]string{":", "=", "!", "<=", "<!", ">"} {
		if t.accept(opener) {
			return "(?" + opener + strings.Join(t.body(start), "|") + ")", repeatable
		}
	}

	switch {
	case t.accept("P<"):
		name := t.name(">")
		if !isIdentifier(name) {
			t.fail(start, "bad character in group name %q", name)
		} else if slices.Contains(t.names, name) {
			t.fail(start, "redefinition of group name %q", name)
		}
		return t.capture(start, name), repeatable
	case t.accept("P="):
		return t.backReference(start, t.groupNamed(start, t.name(")"))), repeatable
	case t.accept("("):
		return t.conditional(start), repeatable
	case t.accept("#"):
		if !t.skipComment(')') {
			t.fail(start, "missing ), unterminated comment")
		}
		return "", blank
	case t.sees("aiLmsux-"):
		return t.flagGroup(start)
	}

	t.next()
	t.fail(start, "unknown extension %s", t.source[start:t.at])
	return "", blank
}

// body reads the branches of a group, and its ")".
func (t *translator) body(start int) []string {
	t.begun = true
	t.depth++
	if t.depth > maxNesting {
		t.fail(start, "groups nest more than %d deep", maxNesting)
	}

	all := t.branches()
	t.depth--
	if !t.accept(")") {
		t.fail(start, "missing ), unterminated subpattern")
	}
	return all
}

// capture reads the body of a capturing group, whose name may be empty.
func (t *translator) capture(start int, name string) string {
	t.open = append(t.open, len(t.names))
	t.names = append(t.names, name)
	all := t.body(start)
	t.open = t.open[:len(t.open)-1]
	return "(" + strings.Join(all, "|") + ")"
}

func (t *translator) groupNamed(start int, name string) int {
	group := slices.Index(t.names, name)
	if group < 1 {
		t.fail(start, "unknown group name %q", name)
	}
	return group
}

// conditional = "(?(" group ")" sequence [ "|" sequence ] ")"
func (t *translator) conditional(start int) string {
	name := t.name(")")
	group, err := strconv.Atoi(name)
	if err != nil || group < 1 {
		group = t.groupNamed(start, name)
	}
	if group > t.highestCondition {
		t.highestCondition, t.conditionAt = group, start
	}

	// A missing second branch matches the empty text.
	all := append(t.body(start), "")
	if len(all) > 3 {
		t.fail(start, "conditional backref with more than two branches")
	}
	return "(?(" + strconv.Itoa(group) + ")(?:" + all[0] + ")|(?:" + all[1] + "))"
}

// flagGroup = "(?" flags ")" | "(?" [ flags ] [ "-" flags ] ":" branches ")"
func (t *translator) flagGroup(start int) (string, atomKind) {
	const alphabets = ASCII | Locale | Unicode

	on, off := t.flagLetters("aiLmsux"), Flags(0)
	if t.accept("-") {
		off = t.flagLetters("imsx")
		if off == 0 {
			t.fail(t.at, "missing flag")
		}
	}

	severalAlphabets := bits.OnesCount(uint(on&alphabets)) > 1
	if on&off != 0 || severalAlphabets {
		t.fail(start, "the inline flags contradict each other")
	}

	// Without a colon, the flags hold for the whole pattern.
	if off == 0 && t.accept(")") {
		if t.begun {
			t.fail(start, "global flags not at the start of the expression")
		}
		t.flags |= on
		return "", blank
	}
	if !t.accept(":") {
		t.fail(t.at, "unknown flag, or missing : or )")
	}

	// An alphabet that is chosen here replaces the outer one.
	if on.has(alphabets) {
		off |= alphabets
	}

	outer := t.flags
	t.flags = (outer &^ off) | on
	all := t.body(start)
	t.flags = outer
	return "(?:" + strings.Join(all, "|") + ")", repeatable
}

func (t *translator) flagLetters(allowed string) (flags Flags) {
	for t.sees(allowed) {
		flag, _ := ParseFlag(string(t.next()))
		flags |= flag
	}
	return flags
}
