package http

import (
	"cmp"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/httpclient"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/lang/textfile"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
)

func newRequest(c *function.Call, rawURL string) (*http.Request, error) {
	address, err := httpclient.ParseURL(rawURL)
	if err != nil {
		return nil, function.BadArgument("it needs an http:// or https:// URL")
	}
	if params := form(c.Dict("params")); params != "" {
		address.RawQuery = strings.TrimPrefix(address.RawQuery+"&"+params, "&")
	}

	method := strings.ToUpper(c.Str("method"))
	content, err := body(c)
	if err != nil {
		return nil, err
	}
	var contentType string
	if c.Bool("formdata") {
		if c.Str("formdata_fieldname") == "" {
			return nil, function.BadArgument("formdata needs formdata_fieldname")
		}
		content, contentType = upload(c.Str("formdata_fieldname"), c.Str("formdata_filename"), content)
	} else if method == http.MethodPost {
		contentType = "application/x-www-form-urlencoded"
	}

	request, err := http.NewRequestWithContext(c.Ctx, method, address.String(), strings.NewReader(content))
	if err != nil {
		return nil, function.BadArgument("method must be one word")
	}
	request.Header.Set("User-Agent", c.Str("agent"))
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}

	switch login := c.Strings("auth"); {
	case len(login) == 2:
		request.SetBasicAuth(login[0], login[1])
	case c.Has("auth"):
		return nil, function.BadArgument("auth must be a user name and a password")
	case c.Has("username"):
		request.SetBasicAuth(c.Str("username"), c.Str("password"))
	}
	return request, addHeaders(c, request)
}

func form(fields *value.Dict) string {
	var pairs []string
	for key, v := range fields.All() {
		items, isList := value.Sequence(v)
		if !isList {
			items = []value.Value{v}
		}
		for _, item := range items {
			pairs = append(pairs, url.QueryEscape(value.Text(key))+"="+url.QueryEscape(value.Text(item)))
		}
	}
	return strings.Join(pairs, "&")
}

// upload wraps content as a file in a multipart form.
func upload(field, filename, content string) (wrapped, contentType string) {
	var out strings.Builder
	parts := multipart.NewWriter(&out)

	// A builder takes everything.
	part, _ := parts.CreateFormFile(field, filename)
	_, _ = part.Write([]byte(content))
	_ = parts.Close()
	return out.String(), parts.FormDataContentType()
}

func body(c *function.Call) (string, error) {
	data := c.Value("data")
	if c.Has("data_file") {
		content, err := fileops.Read(c.Str("data_file"))
		if err != nil || !c.Bool("data_render") {
			return content, err
		}
		data, err = rendered(c, c.Str("data_file"), content, c.Str("data_renderer"))
		if err != nil {
			return "", err
		}
	}

	switch data := data.(type) {
	case value.NoneType:
		return "", nil
	case value.Bytes:
		return string(data), nil
	case *value.Dict:
		return form(data), nil
	default:
		return value.Text(data), nil
	}
}

func rendered(c *function.Call, path, content, pipeline string) (value.Value, error) {
	source := render.Source{Name: path, Content: []byte(content), Pipeline: pipeline, Vars: c.Dict("template_dict")}
	return render.Data(c, source)
}

// headerFile returns the lines of the argument header_file as text, or what its renderer makes of them.
func headerFile(c *function.Call) (value.Value, error) {
	content, err := fileops.Read(c.Str("header_file"))
	if err != nil {
		return nil, err
	}
	if c.Bool("header_render") {
		return rendered(c, c.Str("header_file"), content, c.Str("header_renderer"))
	}

	text, err := textfile.Decode([]byte(content))
	return value.Str(text), err
}

func addHeaders(c *function.Call, request *http.Request) error {
	lines, headers := c.Strings("header_list"), c.Dict("header_dict")
	if c.Has("header_file") {
		content, err := headerFile(c)
		if err != nil {
			return fmt.Errorf("header_file: %w", err)
		}
		if more, isDict := content.(*value.Dict); isDict {
			headers = headers.Copy().Update(more)
		} else {
			lines = append(lines, linefile.SplitLines(value.Text(content))...)
		}
	}

	for _, line := range lines {
		if name, text, ok := strings.Cut(line, ":"); ok {
			request.Header.Set(strings.TrimSpace(name), strings.TrimSpace(text))
		} else if line != "" {
			return function.BadArgument("a header lacks its colon")
		}
	}
	for name, text := range headers.All() {
		request.Header.Set(value.Text(name), value.Text(text))
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	return nil
}
