package conformance

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

const anyJobID = "20000101000000000000"

var (
	jobID = regexp.MustCompile(`\b20\d{18}\b`)
	// Strings are matched too, so that the words inside them are passed over.
	stringOrNonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)
)

// observe reduces what a command did to the part that is compared, in the form that render gives.
func observe(exit int, stdout string) string {
	if valid, err := unicode.UTF8.NewDecoder().String(stdout); err == nil {
		stdout = valid
	}

	stdout = jobID.ReplaceAllString(stdout, anyJobID)
	seen := map[string]any{"exit": exit}
	if data, ok := asData(stdout); ok {
		dropVolatile(data)
		seen["json"] = data
	} else {
		seen["lines"] = strings.Split(stdout, "\n")
	}
	return render(seen)
}

// asData reads output that is nothing but JSON objects and arrays.
func asData(stdout string) (data any, ok bool) {
	documents, err := decodeAll(strings.TrimSpace(stdout))
	if err != nil || len(documents) == 0 {
		return nil, false
	}

	// Each minion's answer is an object of its own, and they come in any order.
	merged, keys, onlyObjects := map[string]any{}, 0, true
	for _, document := range documents {
		switch document := document.(type) {
		case map[string]any:
			maps.Copy(merged, document)
			keys += len(document)
		case []any:
			onlyObjects = false
		default:
			return nil, false
		}
	}

	switch {
	case onlyObjects && len(merged) == keys:
		return merged, true
	case len(documents) == 1:
		return documents[0], true
	}
	return documents, true
}

// decodeAll reads a series of JSON documents. Python's NaN and Infinity become marked strings.
func decodeAll(text string) ([]any, error) {
	text = stringOrNonFinite.ReplaceAllStringFunc(text, func(token string) string {
		if token[0] == '"' {
			return token
		}
		return `"\u0000` + token + `"`
	})

	decoder := json.NewDecoder(strings.NewReader(text))

	decoder.UseNumber()
	var documents []any
	for {
		var document any
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, err
		}
		documents = append(documents, respellNumbers(document))
	}
}

// respellNumbers gives equal floats one spelling, which is never an integer's.
func respellNumbers(data any) any {
	switch data := data.(type) {
	case []any:
		for i, item := range data {
			data[i] = respellNumbers(item)
		}
	case map[string]any:
		for key, item := range data {
			data[key] = respellNumbers(item)
		}
	case json.Number:
		if f, err := data.Float64(); err == nil && strings.ContainsAny(string(data), ".eE") {
			text := strconv.FormatFloat(f, 'g', -1, 64)
			if !strings.ContainsAny(text, ".e") {
				text += ".0"
			}
			return json.Number(text)
		}
	}

	return data
}

// dropVolatile removes what differs from run to run, and the wording that is brine's own.
func dropVolatile(data any) {
	switch data := data.(type) {
	case []any:
		for _, item := range data {
			dropVolatile(item)
		}
	case map[string]any:
		_, isStateResult := data["__run_num__"]
		for key, item := range data {
			switch key {
			case "start_time", "duration", "pid", "_stamp", "__pub_pid":
				delete(data, key)
			case "comment", "warnings":
				if isStateResult {
					delete(data, key)
				}
			}
			dropVolatile(item)
		}
	}
}

// render writes decoded JSON with sorted keys, so that equal data is equal text.
func render(data any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	if err := encoder.Encode(data); err != nil {
		panic(fmt.Sprintf("decoded JSON does not encode: %v", err))
	}
	return out.String()
}
