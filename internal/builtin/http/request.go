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

func (a *queryArgs) newRequest(c *function.Call, rawURL string) (*http.Request, error) {
	address, err := httpclient.ParseURL(rawURL)
	if err != nil {
		return nil, function.BadArgument("it needs an http:// or https:// URL")
	}
	if params := form(a.Params); params != "" {
		address.RawQuery = strings.TrimPrefix(address.RawQuery+"&"+params, "&")
	}

	method := strings.ToUpper(a.Method)
	content, err := a.body(c)
	if err != nil {
		return nil, err
	}

	var contentType string
	if a.Formdata {
		if a.FormdataFieldname == "" {
			return nil, function.BadArgument("formdata needs formdata_fieldname")
		}
		content, contentType = upload(a.FormdataFieldname, a.FormdataFilename, content)
	} else if method == http.MethodPost {
		contentType = "application/x-www-form-urlencoded"
	}

	request, err := http.NewRequestWithContext(c.Ctx, method, address.String(), strings.NewReader(content))
	if err != nil {
		return nil, function.BadArgument("method must be one word")
	}
	request.Header.Set("User-Agent", a.Agent)
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}

	login := a.Auth.Value
	switch {
	case len(login) == 2:
		request.SetBasicAuth(login[0], login[1])
	case a.Auth.Set:
		return nil, function.BadArgument("auth must be a user name and a password")
	case a.Username.Set:
		request.SetBasicAuth(a.Username.Value, a.Password)
	}
	return request, a.addHeaders(c, request)
}

func form(fields *value.Dict) string {
	var pairs []string
	for key, v := range fields.All() {
		items := value.Items(v)
		if value.IsNone(v) { // which Salt sends as the text None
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

func (a *queryArgs) body(c *function.Call) (string, error) {
	data := a.Data
	if a.DataFile.Set {
		content, err := fileops.Read(a.DataFile.Value)
		if err != nil || !a.DataRender {
			return content, err
		}
		data, err = a.render(c, a.DataFile.Value, content, a.DataRenderer)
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

func (a *queryArgs) render(c *function.Call, path, content, pipeline string) (value.Value, error) {
	source := render.Source{Name: path, Content: []byte(content), Pipeline: pipeline, Vars: a.TemplateDict}
	return render.Data(c, source)
}

// readHeaderFile returns the lines of the argument header_file as text, or what its renderer makes of them.
func (a *queryArgs) readHeaderFile(c *function.Call) (value.Value, error) {
	content, err := fileops.Read(a.HeaderFile.Value)
	if err != nil {
		return nil, err
	}
	if a.HeaderRender {
		return a.render(c, a.HeaderFile.Value, content, a.HeaderRenderer)
	}

	text, err := textfile.Decode([]byte(content))
	return value.Str(text), err
}

func (a *queryArgs) addHeaders(c *function.Call, request *http.Request) error {
	lines, headers := a.HeaderList, a.HeaderDict
	if a.HeaderFile.Set {
		content, err := a.readHeaderFile(c)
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
