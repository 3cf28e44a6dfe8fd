package saltext

import (
	"strings"

	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/value"
)

// toXML writes a dict with one key as a document. In an element's dict, scalars
// become attributes, dicts become children, and lists repeat a child.
func toXML(c *py.Call) value.Value {
	py.Plain(c.Args[0]) // fails on what is no data, such as an undefined value
	if c.Dict(0).Len() != 1 {
		c.Fail("needs a dict with one key, the root element")
	}

	var out py.Builder
	out.Add(`<?xml version="1.0" ?>`, "\n")
	for name, content := range c.Dict(0).All() {
		writeElement(&out, py.Text(name), content, "")
	}
	return serialized(c, out.String())
}

func writeElement(out *py.Builder, name string, content value.Value, margin string) {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;").Replace
	if list, ok := content.(*value.List); ok {
		for _, item := range list.Items {
			writeElement(out, name, item, margin)
		}
		return
	}

	out.Add(margin, "<", name)
	dict, isDict := content.(*value.Dict)
	children := value.NewDict()
	for key, item := range dict.All() {
		switch item.(type) {
		case *value.Dict, *value.List:
			py.Put(children, key, item)
		default:
			out.Add(" ", py.Text(key), `="`, escape(py.Text(item)), `"`)
		}
	}

	switch {
	case children.Len() > 0:
		out.Add(">\n")
		for key, item := range children.All() {
			writeElement(out, py.Text(key), item, margin+" ")
		}
		out.Add(margin, "</", name, ">\n")
	case isDict || py.Text(content) == "":
		out.Add("/>\n")
	default:
		out.Add(">", escape(py.Text(content)), "</", name, ">\n")
	}
}
