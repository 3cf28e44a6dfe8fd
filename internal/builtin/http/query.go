package http

import (
	"fmt"
	"net/http"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/httpclient"
	"github.com/brinemesh/brine/internal/lang/value"
)

type queryArgs struct {
	URL string `arg:"url" doc:"the http:// or https:// address"`
	_   function.KeywordsOnly

	Method     string                 `arg:"method=GET" doc:"the request's method"`
	Params     *value.Dict            `arg:"params=None" doc:"fields to add to the URL's query"`
	Data       value.Value            `arg:"data=None" doc:"the request's body; a dictionary is sent as a form"`
	DataFile   function.Opt[string]   `arg:"data_file=None" doc:"a file that holds the body, in place of data"`
	HeaderDict *value.Dict            `arg:"header_dict=None" doc:"headers, by name"`
	HeaderList []string               `arg:"header_list=None" doc:"headers, each as Name: value"`
	HeaderFile function.Opt[string]   `arg:"header_file=None" doc:"a file with a header on each line"`
	Username   function.Opt[string]   `arg:"username=None" doc:"the user for basic authentication"`
	Password   string                 `arg:"password=None" doc:"that user's password"`
	Auth       function.Opt[[]string] `arg:"auth=None" doc:"a user and a password, in place of those two"`

	Decode     bool   `arg:"decode=False" doc:"add the JSON or YAML in the answer, under dict"`
	DecodeType string `arg:"decode_type=auto" doc:"json, yaml or plain; auto follows the Content-Type"`
	Status     bool   `arg:"status=False" doc:"add the answer's status"`
	Headers    bool   `arg:"headers=False" doc:"add the answer's headers"`
	Text       bool   `arg:"text=False" doc:"add the body under text too"`

	Test      bool                   `arg:"test=False" doc:"send nothing, or ask test_url"`
	TestURL   string                 `arg:"test_url=None" doc:"the address to ask if test is set"`
	Opts      *value.Dict            `arg:"opts=None" doc:"settings, such as proxy_host, that override the agent's"`
	CABundle  function.Opt[string]   `arg:"ca_bundle=None" doc:"a PEM file of the only authorities to trust"`
	VerifySSL function.Opt[bool]     `arg:"verify_ssl=None" doc:"check the server's certificate; by default as the setting says"`
	Cert      function.Opt[[]string] `arg:"cert=None" doc:"the client's certificate and key, in two files or in one"`

	TextOut    function.Opt[string] `arg:"text_out=None" doc:"a file to write the body to"`
	DecodeOut  function.Opt[string] `arg:"decode_out=None" doc:"a file to write the body to, if decode is set"`
	Agent      string               `arg:"agent=brine" doc:"the User-Agent header"`
	RaiseError bool                 `arg:"raise_error=True" doc:"treat a status from 400 on as a failure"`
	DecodeBody bool                 `arg:"decode_body=True" doc:"return the body as text where it is text, and not as bytes"`

	DataRender        bool        `arg:"data_render=False" doc:"render data_file"`
	DataRenderer      string      `arg:"data_renderer=None" doc:"the renderers for data_file, such as jinja|yaml"`
	HeaderRender      bool        `arg:"header_render=False" doc:"render header_file"`
	HeaderRenderer    string      `arg:"header_renderer=None" doc:"the renderers for header_file"`
	TemplateDict      *value.Dict `arg:"template_dict=None" doc:"variables for rendering those files"`
	Formdata          bool        `arg:"formdata=False" doc:"send the body as a file in a multipart form"`
	FormdataFieldname string      `arg:"formdata_fieldname=None" doc:"the name of that form's field"`
	FormdataFilename  string      `arg:"formdata_filename=None" doc:"the name of the file in that form"`

	_ function.Refused `arg:"cookies=None"`
	_ function.Refused `arg:"cookie_jar=None"`
	_ function.Refused `arg:"cookie_format=lwp"`
	_ function.Refused `arg:"persist_session=False"`
	_ function.Refused `arg:"session_cookie_jar=None"`
	_ function.Refused `arg:"headers_out=None"`
	_ function.Refused `arg:"stream=False"`
	_ function.Refused `arg:"streaming_callback=None"`
	_ function.Refused `arg:"header_callback=None"`
	_ function.Refused `arg:"handle=False"`

	_ function.NoEffect `arg:"backend=None" doc:"brine has one client, which does what each of Salt's does"`
	_ function.NoEffect `arg:"hide_fields=None" doc:"no request is logged"`
	_ function.NoEffect `arg:"node=None" doc:"the caller's settings always apply"`
	_ function.NoEffect `arg:"port=80" doc:"the URL gives the port"`
	_ function.IgnoredKeywords
}

// localArgument names a given argument that reaches into this machine, or returns "".
func (a *queryArgs) localArgument() string {
	switch {
	case a.DataFile.Set:
		return "data_file"
	case a.HeaderFile.Set:
		return "header_file"
	case a.TextOut.Set:
		return "text_out"
	case a.DecodeOut.Set:
		return "decode_out"
	case a.Opts != nil:
		return "opts"
	}
	return ""
}

func query(c *function.Call, a queryArgs) (value.Value, error) {
	if name := a.localArgument(); name != "" && c.OnDevice() {
		return nil, function.BadArgument(
			"argument '%s' is refused: on a proxy agent it concerns the proxy's own host", name)
	}

	result, address := value.NewDict(), a.URL
	if a.Test {
		address = a.TestURL
		if address == "" {
			return result, nil
		}
		result.Set("test", value.True)
	}

	request, err := a.newRequest(c, address)
	if err != nil {
		return nil, err
	}
	client, err := a.newClient(c)
	if err != nil {
		return nil, err
	}

	response, err := client.Do(request)
	if err != nil {
		return a.failure(c, result, 0, err), nil
	}
	defer response.Body.Close()
	if status := response.StatusCode; status >= http.StatusBadRequest && a.RaiseError {
		return a.failure(c, result, status, &httpclient.StatusError{Code: status}), nil
	}

	content, err := readBody(response)
	if err != nil {
		return a.failure(c, result, 0, err), nil
	}
	if len(content) > maxBody {
		return nil, fmt.Errorf("the answer is over the limit of %d MiB", maxBody>>20)
	}
	return result, a.describe(response, content, result)
}

// failure returns an error as data, as Salt does. The status is 0 if no answer came.
func (a *queryArgs) failure(c *function.Call, result *value.Dict, status int, err error) *value.Dict {
	c.Retcode = function.RetcodeSoftFailure
	if status != 0 || a.Status {
		result.Set("status", value.Int(status))
	}
	return result.Set("error", value.Str(err.Error()))
}
