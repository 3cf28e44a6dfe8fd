// Package http makes HTTP requests.
package http

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/fetch"
	"github.com/brinemesh/brine/internal/fileops"
	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/systool"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
)

// maxBody leaves room in one return for the body as text and as data too.
const maxBody = 16 << 20

// Functions is the http module.
var Functions = []module.Function{
	{Name: "http.query", Run: query,
		Params: "url:str, *, method:str='GET', params:dict=None, data=None, data_file:str=None, header_dict:dict=None, header_list:list=None, header_file:str=None, " +
			"username:str=None, password:str=None, auth:list=None, decode:bool=False, decode_type:str='auto', status:bool=False, headers:bool=False, text:bool=False, " +
			"test:bool=False, test_url:str=None, ca_bundle:str=None, verify_ssl:bool=None, cert:list=None, text_out:str=None, agent:str='brine', raise_error:bool=True, decode_body:bool=True, " +
			"!cookies=None, !cookie_jar=None, !persist_session=False, !data_render=False, !header_render=False, !opts=None, !headers_out=None, !decode_out=None, " +
			"!stream=False, !handle=False, !formdata=False, **kwargs",
		Doc: "Make a request, and return the answer's body.\n\nstatus, headers and text add those; decode adds the JSON or YAML in it, under dict. " +
			"A failure, or a status from 400 on unless raise_error is False, gives error and status instead. test sends nothing, or asks test_url."},
	{Name: "http.wait_for_successful_query", Params: "url:str, wait_for:float=300, *, request_interval:float=1, **kwargs", Run: waitForSuccess,
		Doc: "Repeat http.query until it gives no error or wait_for seconds have passed, and return the last result."},
}

func query(c *module.Call) (value.Value, error) {
	for _, name := range []string{"data_file", "header_file", "text_out"} {
		if c.Env.Device != nil && c.Has(name) {
			return nil, module.BadArgument("argument '%s' is refused: on a proxy agent it would name a file of the proxy's own host", name)
		}
	}
	result, address := value.NewDict(), c.Str("url")
	if c.Bool("test") {
		if address = c.Str("test_url"); address == "" {
			return result, nil
		}
		result.Set("test", value.True)
	}
	ctx, cancel := context.WithTimeout(c.Ctx, requestTimeout)
	defer cancel()
	request, err := newRequest(ctx, c, address)
	client, failure := newClient(c)
	if err = cmp.Or(err, failure); err != nil {
		return value.None, err
	}
	response, err := client.Do(request)
	if detailed, ok := errors.AsType[*url.Error](err); ok {
		// Only the cause: the URL may hold a token.
		return result.Set("status", value.Int(0)).Set("error", value.Str(detailed.Err.Error())), nil
	} else if err != nil {
		return value.None, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest && c.Bool("raise_error") {
		refusal := fetch.StatusError{Code: response.StatusCode}
		return result.Set("status", value.Int(refusal.Code)).Set("error", value.Str(refusal.Error())), nil
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	if err != nil {
		return result.Set("status", value.Int(0)).Set("error", value.Str(err.Error())), nil
	} else if len(content) > maxBody {
		return value.None, fmt.Errorf("the answer is over the limit of %d MiB", maxBody>>20)
	}
	return result, describe(c, response, content, result)
}

func describe(c *module.Call, response *http.Response, content []byte, result *value.Dict) error {
	var text value.Value = value.Bytes(content)
	if c.Bool("decode_body") && utf8.Valid(content) {
		text = value.Str(content)
	}
	if result.Set("body", text); c.Bool("status") {
		result.Set("status", value.Int(response.StatusCode))
	}
	if c.Bool("headers") {
		headers := value.NewDict()
		for name, values := range response.Header {
			headers.Set(name, value.Str(strings.Join(values, ",")))
		}
		result.Set("headers", headers.Sorted())
	}
	if c.Bool("decode") {
		if data, err := decode(c.Str("decode_type"), response.Header.Get("Content-Type"), content); err != nil {
			return fmt.Errorf("decode the answer: %w", err)
		} else if data != nil {
			result.Set("dict", data)
		} else {
			result.Set("text", text)
		}
	}
	if c.Bool("text") {
		result.Set("text", text)
	}
	if c.Has("text_out") {
		return fileops.WriteText(c.Str("text_out"), string(content), "")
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
		return nil, module.BadArgument("of the values of decode_type, brine implements json, yaml and plain")
	}
	return nil, nil
}

// Retry repeats an attempt, request_interval apart, until it succeeds or wait_for
// has passed. A server that never answers does not hold it up for much longer.
func Retry(c *module.Call, attempt func(*module.Call) (succeeded bool, err error)) error {
	end := time.Now().Add(c.Seconds("wait_for"))
	bounded := *c
	var cancel context.CancelFunc
	bounded.Ctx, cancel = context.WithDeadline(c.Ctx, end.Add(connectTimeout))
	defer cancel()
	for {
		if succeeded, err := attempt(&bounded); succeeded || err != nil || !time.Now().Before(end) {
			return err
		}
		if err := systool.Pause(c.Ctx, min(c.Seconds("request_interval"), time.Until(end))); err != nil {
			return err
		}
	}
}

func waitForSuccess(c *module.Call) (value.Value, error) {
	var result *value.Dict
	err := Retry(c, func(c *module.Call) (bool, error) {
		answer, err := c.Invoke("http.query", []value.Value{c.Value("url")}, c.Extra)
		result, _ = answer.(*value.Dict)
		return !result.Has("error"), err
	})
	return result, err
}
