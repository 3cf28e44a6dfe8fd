package rest

import (
	"errors"
	"fmt"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	jsonType = "application/json"
	yamlType = "application/x-yaml"
)

// failure is an error that has a status of its own.
type failure struct {
	status  int
	message string
}

func (f failure) Error() string { return f.message }

func fail(status int, format string, args ...any) error {
	return failure{status, fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) error {
	return fail(http.StatusBadRequest, format, args...)
}

var errNotFound error = failure{http.StatusNotFound, "there is no such path"}

func statusOf(err error) int {
	if own, ok := errors.AsType[failure](err); ok {
		return own.status
	}
	if _, ok := errors.AsType[*function.ArgumentError](err); ok {
		return http.StatusBadRequest
	}

	switch bus.CodeOf(err) {
	case "":
		return http.StatusOK
	case bus.Denied:
		return http.StatusUnauthorized
	case bus.TooMany:
		return http.StatusTooManyRequests
	case bus.NotFound:
		return http.StatusNotFound
	case bus.Unavailable, bus.NoQuorum:
		return http.StatusServiceUnavailable
	case bus.Unknown:
		return http.StatusGatewayTimeout
	default:
		return http.StatusBadRequest
	}
}

func (x *exchange) sendError(err error) {
	status := statusOf(err)
	if status == http.StatusUnauthorized {
		x.w.Header().Set("WWW-Authenticate", "Session")
	}
	x.send(status, value.NewDict().Set("status", value.Int(status)).Set("return", value.Str(err.Error())))
}

func (x *exchange) send(status int, answer value.Value) {
	kind := x.answerType()
	var body []byte
	var err error
	if kind == yamlType {
		var text string
		text, err = yaml.Dump(answer, yaml.Style{SortKeys: true})
		body = []byte(text)
	} else {
		kind = jsonType
		body, err = encodeJSON(answer)
	}

	if err != nil {
		x.sendError(fail(http.StatusInternalServerError, "the answer cannot be written as %s: %v", kind, err))
		return
	}

	x.w.Header().Set("Content-Type", kind)
	x.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	x.w.Header().Set("Cache-Control", "private, no-store")
	x.w.WriteHeader(status)
	_, _ = x.w.Write(body) // the client has gone
}

func encodeJSON(v value.Value) ([]byte, error) {
	return value.EncodeJSON(v, value.JSONStyle{ASCII: true, Strict: true})
}

// accepted returns how much the client wants each media type.
func (x *exchange) accepted() map[string]float64 {
	weights := map[string]float64{}
	for item := range strings.SplitSeq(strings.Join(x.r.Header.Values("Accept"), ","), ",") {
		kind, parameters, err := mime.ParseMediaType(item)
		if err != nil {
			continue
		}
		weights[kind], err = strconv.ParseFloat(parameters["q"], 64)
		if err != nil {
			weights[kind] = 1
		}
	}
	return weights
}

// answerType is empty if the client takes neither JSON nor YAML.
func (x *exchange) answerType() string {
	weights := x.accepted()
	json, named := weights[jsonType]
	if !named {
		json = max(weights["*/*"], weights["application/*"])
	}

	// On a tie, YAML wins only if it was named and JSON was not.
	switch yaml := weights[yamlType]; {
	case yaml > json || yaml > 0 && yaml == json && !named:
		return yamlType
	case json > 0 || len(weights) == 0:
		return jsonType
	}
	return ""
}

func returned(v value.Value) *value.Dict { return value.NewDict().Set("return", v) }

func seconds(t time.Time) value.Float { return value.Float(float64(t.UnixMicro()) / 1e6) }
