// Package http makes HTTP requests.
package http

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/httpclient"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/value"
)

// lastAttemptTimeout is how long an attempt may go on after wait_for has passed.
const lastAttemptTimeout = 20 * time.Second

const queryParams = "url:str, *, method:str='GET', params:dict=None, data=None, data_file:str=None, " +
	"header_dict:dict=None, header_list:list=None, header_file:str=None, " +
	"username:str=None, password:str=None, auth:list=None, " +
	"decode:bool=False, decode_type:str='auto', status:bool=False, headers:bool=False, text:bool=False, " +
	"test:bool=False, test_url:str=None, opts:dict=None, ca_bundle:str=None, verify_ssl:bool=None, cert:list=None, " +
	"text_out:str=None, decode_out:str=None, agent:str='brine', raise_error:bool=True, decode_body:bool=True, " +
	"data_render:bool=False, data_renderer:str=None, header_render:bool=False, header_renderer:str=None, " +
	"template_dict:dict=None, formdata:bool=False, formdata_fieldname:str=None, formdata_filename:str=None, " +
	"!cookies=None, !cookie_jar=None, !cookie_format='lwp', !persist_session=False, !session_cookie_jar=None, " +
	"!headers_out=None, !stream=False, !streaming_callback=None, !header_callback=None, !handle=False, " +
	"~backend=None(brine has one client, which does what each of Salt's does), ~hide_fields=None(no request is logged), " +
	"~node=None(the caller's settings always apply), ~port=80(the URL gives the port), **kwargs"

var functions = []function.Function{
	{
		Name: "http.query", Params: queryParams, OldRun: query,
		Doc: "Make a request, and return the answer's body.\n\n" +
			"status, headers and text add those; decode adds the JSON or YAML in it, under dict. " +
			"A failure, or a status from 400 on unless raise_error is False, gives error instead. " +
			"test sends nothing, or asks test_url.",
	},
	{
		Name: "http.wait_for_successful_query", OldRun: waitForSuccess, Relays: true,
		Params: "url:str, wait_for:float=300, *, request_interval:float=1, **kwargs(are those of http.query)",
		Doc:    "Repeat http.query until it gives no error or wait_for seconds have passed, and return the last result.",
	},
}

func query(c *function.Call) (value.Value, error) {
	for _, name := range []string{"data_file", "header_file", "text_out", "decode_out", "opts"} {
		if c.Env.Device != nil && c.Has(name) {
			return nil, function.BadArgument("argument '%s' is refused: on a proxy agent it concerns the proxy's own host", name)
		}
	}

	result, address := value.NewDict(), c.Str("url")
	if c.Bool("test") {
		address = c.Str("test_url")
		if address == "" {
			return result, nil
		}
		result.Set("test", value.True)
	}

	request, err := newRequest(c, address)
	if err != nil {
		return nil, err
	}
	client, err := newClient(c)
	if err != nil {
		return nil, err
	}

	response, err := client.Do(request)
	if err != nil {
		return failure(c, result, 0, err), nil
	}
	defer response.Body.Close()
	if status := response.StatusCode; status >= http.StatusBadRequest && c.Bool("raise_error") {
		return failure(c, result, status, &httpclient.StatusError{Code: status}), nil
	}

	content, err := readBody(response)
	if err != nil {
		return failure(c, result, 0, err), nil
	}
	if len(content) > maxBody {
		return nil, fmt.Errorf("the answer is over the limit of %d MiB", maxBody>>20)
	}
	return result, describe(c, response, content, result)
}

// failure returns an error as data, as Salt does. The status is 0 if no answer came.
func failure(c *function.Call, result *value.Dict, status int, err error) *value.Dict {
	c.Retcode = function.RetcodeSoftFailure
	if status != 0 || c.Bool("status") {
		result.Set("status", value.Int(status))
	}
	return result.Set("error", value.Str(err.Error()))
}

// Retry repeats an attempt, request_interval apart, until it succeeds or wait_for
// has passed. A server that never answers does not hold it up for much longer.
func Retry(c *function.Call, attempt func(*function.Call) (succeeded bool, err error)) error {
	end := time.Now().Add(c.Seconds("wait_for"))
	bounded := *c
	var cancel context.CancelFunc
	bounded.Ctx, cancel = context.WithDeadline(c.Ctx, end.Add(lastAttemptTimeout))
	defer cancel()
	for {
		if succeeded, err := attempt(&bounded); succeeded || err != nil || !time.Now().Before(end) {
			return err
		}
		if err := retry.Sleep(c.Ctx, min(c.Seconds("request_interval"), time.Until(end))); err != nil {
			return err
		}
	}
}

func waitForSuccess(c *function.Call) (value.Value, error) {
	var result *value.Dict
	err := Retry(c, func(c *function.Call) (bool, error) {
		answer, err := c.Invoke("http.query", []value.Value{c.Value("url")}, c.Extra)
		result, _ = answer.(*value.Dict)
		return !result.Has("error"), err
	})
	if result.Has("error") {
		c.Retcode = function.RetcodeSoftFailure
	}
	return result, err
}
