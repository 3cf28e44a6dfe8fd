package http

import (
	"cmp"
	"compress/flate"
	"compress/gzip"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/ianaindex"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

// maxBody leaves room in one return for the body as text and as data too.
const maxBody = 16 << 20

// readBody undoes the compression that the server names. It stops one byte past maxBody.
func readBody(response *http.Response) ([]byte, error) {
	var content io.Reader = response.Body
	switch response.Header.Get("Content-Encoding") {
	case "gzip":
		unzipped, err := gzip.NewReader(content)
		if err == io.EOF { //nolint:errorlint // there is no body, as after HEAD
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		content = unzipped
	case "deflate":
		content = flate.NewReader(content)
	}
	return io.ReadAll(io.LimitReader(content, maxBody+1))
}

// inUTF8 converts text from the character set that its Content-Type names.
func inUTF8(content []byte, contentType string) ([]byte, error) {
	mediaType, params, _ := mime.ParseMediaType(contentType)
	charset, _ := ianaindex.MIME.Encoding(params["charset"])
	if charset == nil || !strings.HasPrefix(mediaType, "text/") {
		return content, nil
	}
	return charset.NewDecoder().Bytes(content)
}

// describe adds to result what the arguments ask for.
func (a *queryArgs) describe(response *http.Response, content []byte, result *value.Dict) error {
	contentType := response.Header.Get("Content-Type")
	var text value.Value = value.Bytes(content)
	if a.DecodeBody {
		var err error
		content, err = inUTF8(content, contentType)
		if err != nil {
			return fmt.Errorf("decode the answer: %w", err)
		}
		if utf8.Valid(content) {
			text = value.Str(content)
		}
	}

	result.Set("body", text)
	if a.Status {
		result.Set("status", value.Int(response.StatusCode))
	}
	if a.Headers {
		headers := value.NewDict()
		for name, values := range response.Header {
			headers.Set(name, value.Str(strings.Join(values, ",")))
		}
		result.Set("headers", headers.Sorted())
	}

	if a.Decode {
		data, err := decode(a.DecodeType, cmp.Or(contentType, "application/json"), content)
		switch {
		case err != nil:
			return fmt.Errorf("decode the answer: %w", err)
		case data != nil:
			result.Set("dict", data)
		default:
			result.Set("text", text)
		}
	}
	if a.Text {
		result.Set("text", text)
	}

	if a.Decode && a.DecodeOut.Set {
		if err := fileops.WriteText(a.DecodeOut.Value, string(content), ""); err != nil {
			return err
		}
	}
	if a.TextOut.Set {
		return fileops.WriteText(a.TextOut.Value, string(content), "")
	}
	return nil
}

// decode returns nil for plain text.
func decode(format, contentType string, content []byte) (value.Value, error) {
	is := func(name string) bool {
		return format == name || format == "auto" && strings.Contains(contentType, name)
	}
	switch {
	case is("json"):
		return value.DecodeJSON(content)
	case is("yaml"):
		return yaml.Load(string(content))
	case is("xml") || format != "auto" && format != "plain":
		return nil, function.BadArgument("of the values of decode_type, brine implements json, yaml and plain")
	}
	return nil, nil
}
