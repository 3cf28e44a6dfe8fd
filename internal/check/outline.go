package check

import (
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"

	"github.com/brinemesh/brine/internal/lang/jinja/syntax"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

const (
	// computed stands for what a Jinja expression prints.
	computed = "\uE000"
	// maxReadings bounds the ways through Jinja's branches that are followed at once.
	maxReadings = 64
	// maxOutlineDepth is deeper than anything that a check looks at.
	maxOutlineDepth = 8
)

// node is a YAML key with its value, or a list item without a key. The keys in
// the items of a list are direct children of the list's own key.
type node struct {
	line int
	key  string
	// text is a scalar value, and plain is set if it had no quotes.
	text     string
	plain    bool
	children []*node

	// Only a sketcher uses these.
	parent *node
	indent int
	closed bool // deeper lines only continue its value
}

func isComputed(text string) bool { return strings.Contains(text, computed) }

// value returns a scalar as YAML types it, or nil if only a render could tell.
func (n *node) value() value.Value {
	if len(n.children) > 0 || isComputed(n.text) || strings.HasPrefix(n.text, slotPrefix) {
		return nil
	}
	if n.plain {
		v, err := yaml.Load(n.text)
		if err != nil {
			return nil
		}
		return v
	}
	return value.Str(n.text)
}

// load gives n the value that a YAML text has, and reports whether it parses.
func (n *node) load(text string, lineOf func(int) int) bool {
	var document yamlv3.Node
	if yamlv3.Unmarshal([]byte(text), &document) != nil {
		return false
	}
	for _, content := range document.Content {
		n.fill(content, lineOf, 0)
	}
	return true
}

func (n *node) fill(from *yamlv3.Node, lineOf func(int) int, depth int) {
	switch {
	case depth > maxOutlineDepth:
	case from.Kind == yamlv3.AliasNode:
		n.fill(from.Alias, lineOf, depth+1)
	case from.Kind == yamlv3.ScalarNode:
		n.text, n.plain = from.Value, from.Style == 0
	case from.Kind == yamlv3.SequenceNode:
		n.plain = true
		for _, item := range from.Content {
			owner := n
			if item.Kind == yamlv3.ScalarNode {
				owner = n.add(&node{line: lineOf(item.Line)})
			}
			owner.fill(item, lineOf, depth+1)
		}
	default:
		n.plain = true
		for pair := range slices.Chunk(from.Content, 2) {
			owner := n
			if pair[0].Value != "<<" {
				owner = n.add(&node{line: lineOf(pair[0].Line), key: pair[0].Value})
			}
			owner.fill(pair[1], lineOf, depth+1)
		}
	}
}

func (n *node) add(child *node) *node {
	child.parent = n
	n.children = append(n.children, child)
	return child
}

// literal returns the output of a template that has only text, and the source line of each of its lines.
func literal(body []syntax.Stmt) (text string, lineOf func(int) int, ok bool) {
	var output strings.Builder
	lines := []int{1}
	for _, statement := range body {
		part, ok := statement.(*syntax.Text)
		if !ok {
			return "", nil, false
		}
		output.WriteString(part.Text)
		for i := range strings.Count(part.Text, "\n") {
			lines = append(lines, part.Line+i+1)
		}
	}

	lineOf = func(line int) int { return lines[max(0, min(line, len(lines))-1)] }
	return output.String(), lineOf, true
}

// reading is one way through a template's branches, up to some point.
type reading struct {
	// last is the node of the last whole line.
	last *node
	// open is the text of the unfinished line, and line is where its first word was written.
	open string
	line int
}

// sketcher outlines a template's YAML by indentation. Each Jinja branch is read
// in the context that leads to it, and readings join again at a line that they share.
type sketcher struct {
	// made holds the node of each line. Its key is the line's reading, with last set to the line's parent.
	made map[reading]*node
}

func sketch(body []syntax.Stmt) *node {
	root := &node{indent: -1}
	s := sketcher{made: map[reading]*node{}}
	s.write(s.read([]reading{{last: root}}, body), "\n", 0)
	return root
}

func (s sketcher) read(readings []reading, body []syntax.Stmt) []reading {
	for _, statement := range body {
		switch statement := statement.(type) {
		case *syntax.Text:
			readings = s.write(readings, statement.Text, statement.Line)
		case *syntax.Print:
			readings = s.either(readings, printed(statement.X, statement.Line)...)
		case *syntax.If:
			readings = s.either(readings, append(slices.Clone(statement.Bodies), statement.Else)...)
		case *syntax.For:
			readings = s.either(readings, statement.Body, statement.Else)
		case *syntax.With:
			readings = s.read(readings, statement.Body)
		case *syntax.Block:
			readings = s.read(readings, statement.Body)
		case *syntax.Autoescape:
			readings = s.read(readings, statement.Body)
		case *syntax.Include, *syntax.CallBlock:
			readings = s.write(readings, computed, statement.Where().Line)
		case *syntax.Capture:
			if statement.Target == nil {
				readings = s.write(readings, computed, statement.Line)
			}
		}
	}

	return readings
}

// printed returns each text that an expression may print, as a body of its own.
func printed(x syntax.Expr, line int) [][]syntax.Stmt {
	if choice, ok := x.(*syntax.Cond); ok {
		return append(printed(choice.Then, line), printed(choice.Else, line)...)
	}
	text := constantText(x)
	if text == "" {
		text = computed
	}
	return [][]syntax.Stmt{{&syntax.Text{Span: syntax.Span{Line: line}, Text: text}}}
}

// either reads each of several branches from the same start.
func (s sketcher) either(readings []reading, branches ...[]syntax.Stmt) []reading {
	var after []reading
	for _, branch := range branches {
		after = append(after, s.read(readings, branch)...)
	}
	return distinct(after)
}

func distinct(readings []reading) []reading {
	var kept []reading
	for _, r := range readings {
		if len(kept) < maxReadings && !slices.Contains(kept, r) {
			kept = append(kept, r)
		}
	}
	return kept
}

// write adds text, which starts at a line of the source, to every reading.
func (s sketcher) write(readings []reading, text string, line int) []reading {
	readings = slices.Clone(readings)
	for part := range strings.Lines(text) {
		words, ended := strings.CutSuffix(part, "\n")
		for i, r := range readings {
			if r.line == 0 && strings.TrimSpace(words) != "" {
				r.line = line
			}
			r.open += words
			if ended {
				r = reading{last: s.place(r)}
			}
			readings[i] = r
		}
		readings = distinct(readings)
		line++
	}

	return readings
}

// place adds a whole line to the outline, and returns the node that the next line follows.
func (s sketcher) place(r reading) *node {
	content := strings.TrimSpace(r.open)
	if strings.Trim(content, computed+" ") == "" || content[0] == '#' || content == "---" {
		return r.last
	}

	indent := len(r.open) - len(strings.TrimLeft(r.open, " "))
	keyIndent := indent
	if content == "-" || strings.HasPrefix(content, "- ") {
		item := strings.TrimLeft(content[1:], " ")
		keyIndent += len(content) - len(item)
		content = item
		indent++ // a dash may stand right under its parent's key
	}

	parent := r.last
	for parent.indent >= indent {
		parent = parent.parent
	}
	if parent.closed || content == "" {
		return parent
	}

	// Readings that come to the same line under the same parent share its node.
	r.last = parent
	if made := s.made[r]; made != nil {
		return made
	}
	n := &node{line: r.line, indent: indent, parent: parent}
	s.made[r] = n

	if key, rest, ok := cutKey(content); ok {
		n.key, n.indent, content = key, keyIndent, rest
	}
	n.setInline(content)

	// The keys of a list item such as "- {a: 1}" belong to the list's own key.
	if n.key == "" && len(n.children) > 0 {
		for _, child := range n.children {
			parent.add(child)
		}
	} else {
		parent.add(n)
	}
	return n
}

// setInline gives n the value that is written on its own line, if there is one.
func (n *node) setInline(content string) {
	if strings.HasPrefix(content, "&") { // an anchor
		_, content, _ = strings.Cut(content, " ")
	}

	n.plain = true
	n.closed = content != "" && content[0] != '#'
	if !n.closed {
		return
	}

	// What goes on in later lines is not read, and so counts as computed.
	isBlock := content[0] == '|' || content[0] == '>'
	if isBlock || !n.load(content, func(int) int { return n.line }) {
		n.text = computed
	}
}

// cutKey splits "key: value".
func cutKey(content string) (key, rest string, ok bool) {
	// The colon is looked for from start, which is past the closing quote of a quoted key.
	start := 0
	switch content[0] {
	case '[', '{':
		return "", "", false
	case '"', '\'':
		start = 2 + strings.Index(content[1:], content[:1])
	}

	colon := strings.Index(content[start:]+" ", ": ")
	if colon < 0 || strings.Contains(content[start:start+colon], " #") {
		return "", "", false
	}

	key, rest = strings.TrimSpace(content[:start+colon]), strings.TrimSpace(content[start+colon+1:])
	if start > 0 {
		unquoted, err := yaml.Load(key)
		if err != nil {
			return "", "", false
		}
		key = value.Text(unquoted)
	}
	return key, rest, true
}
