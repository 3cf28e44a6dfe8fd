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
	} else if dict, ok := pairs.(*value.Dict); ok {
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

func urlize(c *py.Call) value.Value {
	rel := append(strings.Fields(c.StrOr(4, "")), "noopener")
	if c.Bool(2) {
		rel = append(rel, "nofollow")
	}
	slices.Sort(rel)
	attributes := ` rel="` + string(py.Escape(value.Str(strings.Join(slices.Compact(rel), " ")))) + `"`
	if c.Bool(3) {
		attributes += ` target="` + string(py.Escape(c.Args[3])) + `"`
	}
	var schemes []value.Value
	if c.Given(5) {
		schemes = c.Items(5)
	}
	link := func(word string) string {
		address, label := strings.TrimPrefix(word, "mailto:"), word
		switch {
		case webAddress().MatchString(word):
			if !strings.HasPrefix(word, "http://") && !strings.HasPrefix(word, "https://") {
				address = "https://" + word
			}
			if limit := c.IntOr(1, len(word)); utf8.RuneCountInString(word) > limit {
				label = string([]rune(word)[:max(limit, 0)]) + "..."
			}
		case mailAddress().MatchString(address):
			return `<a href="mailto:` + address + `">` + address + "</a>"
		case !slices.ContainsFunc(schemes, func(s value.Value) bool { return word != py.Text(s) && strings.HasPrefix(word, py.Text(s)) }):
			return word
		}
		return `<a href="` + address + `"` + attributes + ">" + label + "</a>"
	}
	size := 0
	return safeIfEscaping(c, nonSpace().ReplaceAllStringFunc(string(py.Escape(c.Args[0])), func(word string) string {
		c.Tick()
		parts := linkParts().FindStringSubmatch(word)
		head, middle, tail := parts[1], parts[2], parts[3]
		for unclosed := strings.Count(middle, "(") - strings.Count(middle, ")"); unclosed > 0; unclosed-- {
			end := strings.IndexByte(tail, ')') + 1
			middle, tail = middle+tail[:end], tail[end:]
		}
		word = head + link(middle) + tail
		size += len(word)
		py.CheckBytes(1, size)
		return word
	}))
}
