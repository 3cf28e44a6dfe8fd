package jinja

import (
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/value"
)

func htmlFilters() py.Funcs {
	escape := py.Def("s", func(c *py.Call) value.Value { return py.Escape(c.Args[0]) })
	return py.Funcs{
		"escape": escape, "e": escape,
		"forceescape": py.Def("value", func(c *py.Call) value.Value { return py.Escape(value.Str(c.Text(0))) }),
		"safe":        py.Def("value", func(c *py.Call) value.Value { return py.Markup(c.Text(0)) }),
		"xmlattr":     py.Def("d autospace?", xmlAttributes),
		"urlencode":   py.Def("value", urlencode),
		"urlize":      py.Def("value trim_url_limit? nofollow? target? rel? extra_schemes?", urlize),
		"striptags": py.Def("value", func(c *py.Call) value.Value {
			words := strings.FieldsFunc(htmlTag().ReplaceAllString(c.Text(0), ""), py.IsSpace)
			return value.Str(html.UnescapeString(strings.Join(words, " ")))
		}),
		"tojson": py.Def("value indent?", func(c *py.Call) value.Value {
			style := value.JSONStyle{SortKeys: true, ASCII: true, Multiline: c.Given(1), Indent: c.IntOr(1, 0)}
			return py.Markup(py.HTMLSafeJSON(py.JSON(c.Args[0], style)))
		}),
	}
}

// lazyRegexp compiles a pattern on first use, which keeps the program's start fast.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	htmlTag = lazyRegexp(`(?s)<!--.*?-->|<.*?>`)
	// linkParts divides a word from the punctuation around it.
	linkParts  = lazyRegexp(`^((?:[(<]|&lt;)*)(.*?)((?:[)>.,]|&gt;)*)$`)
	webAddress = lazyRegexp(`(?i)^((https?://|www\.)([\w%-]+\.)*([a-z]{2,63}|xn--[\w%]{2,59})` +
		`|([\w%-]{2,63}\.)+(com|net|int|edu|gov|org|info|mil)` +
		`|https?://(\d{1,3}(\.\d{1,3}){3}|\[[\da-f:]+\]))(:\d{1,5})?([/?#]\S*)?$`)
	mailAddress = lazyRegexp(`^[^\s:@]+@\w[\w.-]*\.\w+$`)
	nonSpace    = lazyRegexp(`\S+`)
)

// xmlAttributes is the filter xmlattr(d, autospace).
func xmlAttributes(c *py.Call) value.Value {
	var out py.Builder
	for key, v := range c.Dict(0).All() {
		if value.IsNone(v) || py.IsUndefined(v) {
			continue
		}
		if strings.ContainsAny(py.Text(key), " \t\n\r\f\v/>=") {
			c.Fail("got a key that cannot be an attribute's name")
		}

		if out.Len() > 0 || c.BoolOr(1, true) {
			out.Add(" ")
		}
		out.Add(string(py.Escape(key)), `="`, string(py.Escape(v)), `"`)
	}

	return safeIfEscaping(c, out.String())
}

// urlencode quotes a text as a URL's path, or a dict or a list of pairs as its query.
func urlencode(c *py.Call) value.Value {
	quote := func(v value.Value) string {
		if data, ok := v.(value.Bytes); ok {
			return url.QueryEscape(string(data))
		}
		return url.QueryEscape(py.Text(v))
	}

	pairs := c.Args[0]
	if _, isString := py.AsString(pairs); isString || !py.IsIterable(pairs) {
		return value.Str(strings.NewReplacer("+", "%20", "%2F", "/").Replace(quote(pairs)))
	}
	if dict, ok := pairs.(*value.Dict); ok {
		pairs = value.Tuple(py.Pairs(dict))
	}

	var out py.Builder
	for i, item := range py.Items(pairs) {
		if i > 0 {
			out.Add("&")
		}
		pair := py.Unpack(item, 2)
		out.Add(quote(pair[0]), "=", quote(pair[1]))
	}
	return out.Str()
}

// urlize is the filter urlize(value, trim_url_limit, nofollow, target, rel, extra_schemes).
func urlize(c *py.Call) value.Value {
	l := linker{call: c, attributes: linkAttributes(c)}
	if c.Given(5) {
		l.schemes = c.Items(5)
	}

	size := 0
	linked := nonSpace().ReplaceAllStringFunc(string(py.Escape(c.Args[0])), func(word string) string {
		c.Tick()
		head, middle, tail := splitPunctuation(word)
		word = head + l.link(middle) + tail

		size += len(word)
		py.CheckBytes(1, size)
		return word
	})
	return safeIfEscaping(c, linked)
}

// linkAttributes returns the rel and target attributes that urlize's arguments ask for.
func linkAttributes(c *py.Call) string {
	rel := append(strings.Fields(c.StrOr(4, "")), "noopener")
	if c.Bool(2) {
		rel = append(rel, "nofollow")
	}
	slices.Sort(rel)
	relText := strings.Join(slices.Compact(rel), " ")

	attributes := ` rel="` + string(py.Escape(value.Str(relText))) + `"`
	if c.Bool(3) {
		attributes += ` target="` + string(py.Escape(c.Args[3])) + `"`
	}
	return attributes
}

// splitPunctuation divides a word from the punctuation before and after it.
func splitPunctuation(word string) (head, middle, tail string) {
	parts := linkParts().FindStringSubmatch(word)
	head, middle, tail = parts[1], parts[2], parts[3]

	// A parenthesis that closes one inside the address belongs to the address.
	unclosed := strings.Count(middle, "(") - strings.Count(middle, ")")
	for range unclosed {
		end := strings.IndexByte(tail, ')') + 1
		middle, tail = middle+tail[:end], tail[end:]
	}
	return head, middle, tail
}

// A linker makes the links for one call of urlize.
type linker struct {
	call       *py.Call
	attributes string
	schemes    []value.Value
}

// link returns a word as a link if it is an address, and otherwise as it is.
func (l linker) link(word string) string {
	hasScheme := func(scheme value.Value) bool {
		return word != py.Text(scheme) && strings.HasPrefix(word, py.Text(scheme))
	}

	address, label := strings.TrimPrefix(word, "mailto:"), word
	switch {
	case webAddress().MatchString(word):
		if !strings.HasPrefix(word, "http://") && !strings.HasPrefix(word, "https://") {
			address = "https://" + word
		}
		if limit := l.call.IntOr(1, len(word)); utf8.RuneCountInString(word) > limit {
			label = string([]rune(word)[:max(limit, 0)]) + "..."
		}
	case mailAddress().MatchString(address):
		return `<a href="mailto:` + address + `">` + address + "</a>"
	case !slices.ContainsFunc(l.schemes, hasScheme):
		return word
	}

	return `<a href="` + address + `"` + l.attributes + ">" + label + "</a>"
}
