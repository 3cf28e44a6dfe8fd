package rest

import (
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

// maxCommands bounds the list that one request sends.
const maxCommands = 1000

// readBody returns the body as it came, and as data, which is None if it is empty.
func (x *exchange) readBody() (raw string, data value.Value, err error) {
	// This is checked first, so that nothing is done whose result the client could not be sent.
	if x.answerType() == "" {
		return "", nil, fail(http.StatusNotAcceptable, "answers come as %s or %s", jsonType, yamlType)
	}

	body, err := io.ReadAll(http.MaxBytesReader(x.w, x.r.Body, x.web.MaxBody))
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLarge:
		return "", nil, fail(http.StatusRequestEntityTooLarge,
			"the body is over max_request_body_size, which is %d bytes", x.web.MaxBody)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return "", nil, fail(http.StatusRequestTimeout, "the request took longer than socket_timeout, which is %v",
			x.web.SocketTimeout)
	case err != nil:
		return "", nil, badRequest("the body cannot be read: %v", err)
	case len(body) == 0:
		return "", value.None, nil
	}

	kind, _, _ := mime.ParseMediaType(x.r.Header.Get("Content-Type"))
	raw = string(body)

	switch kind {
	case "application/x-www-form-urlencoded":
		data, err = parseForm(raw)
	case jsonType:
		data, err = value.DecodeJSON(body)
	case yamlType, "application/yaml", "text/yaml":
		data, err = yaml.Load(raw)
	case "text/plain", "":
		data, err = value.DecodeJSON(body)
		if err != nil {
			return raw, value.Str(raw), nil
		}
	default:
		return "", nil, fail(http.StatusNotAcceptable,
			"the content type %.80q is not supported: send JSON, YAML or a form", kind)
	}

	if err != nil {
		return "", nil, badRequest("the body is not valid %s: %v", kind, err)
	}
	return raw, data, nil
}

// parseForm makes a list of a name that is repeated, and types arg and kwarg as a command line would.
func parseForm(text string) (*value.Dict, error) {
	form := value.NewDict()
	for pair := range strings.SplitSeq(text, "&") {
		escapedName, escapedText, _ := strings.Cut(pair, "=")
		name, nameErr := url.QueryUnescape(escapedName)
		word, err := url.QueryUnescape(escapedText)
		if nameErr != nil || err != nil {
			return nil, errors.New("a % is not followed by two hexadecimal digits")
		}

		var item value.Value = value.Str(word)
		if name == "arg" || name == "kwarg" {
			item = args.ParseValue(word)
		}

		earlier, repeated := form.Get(name)
		list, isList := earlier.(*value.List)
		switch {
		case word == "":
		case isList:
			list.Append(item)
		case repeated:
			form.Set(name, value.NewList(earlier, item))
		case name == "arg":
			form.Set(name, value.NewList(item))
		default:
			form.Set(name, item)
		}
	}

	return form, nil
}

// readCommands returns the maps that the body holds, which Salt calls lowstate: one, or a list.
func (x *exchange) readCommands() ([]*value.Dict, error) {
	_, data, err := x.readBody()
	if err != nil {
		return nil, err
	}

	items, isList := value.Sequence(data)
	if !isList {
		items = []value.Value{data}
	}
	if len(items) > maxCommands {
		return nil, badRequest("the list is over the limit of %d commands", maxCommands)
	}

	commands := make([]*value.Dict, len(items))
	for i, item := range items {
		var ok bool
		commands[i], ok = item.(*value.Dict)
		if !ok {
			return nil, badRequest("the body must be a map, or a list of maps")
		}
	}
	return commands, nil
}

// textAt returns a field that is text or a number, and otherwise nothing.
func textAt(fields *value.Dict, name string) string {
	switch v := fields.At(name).(type) {
	case value.Str, value.Int, *value.BigInt:
		return value.Text(v)
	}
	return ""
}
