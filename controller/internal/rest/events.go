package rest

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// openingTag is the first event of a new stream. It gives a client an id to resume from before anything has happened.
const openingTag = "brine/api/listening"

// events ends when a controller no longer knows the token, which it checks at every read.
func (x *exchange) events() (_ value.Value, err error) {
	query := x.r.URL.Query()
	user, err := x.authenticate(bus.Login{Token: cmp.Or(query.Get("token"), query.Get("salt_token"), x.token())})
	if err != nil {
		return nil, err
	}

	var options jobs.EventOptions
	if last := x.r.Header.Get("Last-Event-ID"); last != "" {
		options.After, err = jobs.ParsePosition(last)
		if err != nil {
			return nil, badRequest("Last-Event-ID: %v", err)
		}
	}

	ctx, stop := context.WithCancel(x.ctx)
	defer stop()
	defer context.AfterFunc(x.running, stop)()

	streaming := false
	push := func(text string) {
		_, err := x.w.Write([]byte(text))
		if err != nil || http.NewResponseController(x.w).Flush() != nil || x.r.Method == http.MethodHead {
			stop()
		}
	}

	options.Began = func(start jobs.Position) {
		x.w.Header().Set("Content-Type", "text/event-stream")
		x.w.Header().Set("Cache-Control", "no-cache")
		x.w.Header().Set("X-Accel-Buffering", "no") // for nginx
		streaming = true

		opening := "retry: 400\n"
		if start != options.After {
			opening += frame(openingTag, value.NewDict(), start)
		}
		push(opening)
	}

	for event, err := range user.client.Events(ctx, options) {
		switch {
		case err == nil && ctx.Err() == nil:
			push(frame(event.Tag, value.Readable(event.Data), event.Position))
		case streaming: // the status has been sent, so the client can only reconnect
			return nil, nil
		case bus.CodeOf(err) == bus.NotFound:
			return nil, fail(http.StatusGone, "%v; connect without Last-Event-ID", err)
		default:
			return nil, err
		}
	}

	return nil, nil
}

// frame has the id last, since scripts look for the tag in the first line.
func frame(tag string, data value.Value, position jobs.Position) string {
	text, err := encodeJSON(value.NewDict().Set("tag", value.Str(tag)).Set("data", data))
	if err != nil {
		return frame(tag, value.NewDict().Set("error", value.Str(err.Error())), position)
	}
	// An agent chooses its tags, and must not end the line.
	line := strings.ReplaceAll(strings.ReplaceAll(tag, "\r", " "), "\n", " ")
	return fmt.Sprintf("tag: %s\ndata: %s\nid: %s\n\n", line, text, position)
}

func (x *exchange) hook() (value.Value, error) {
	raw, posted, err := x.readBody()
	if err != nil {
		return nil, err
	}
	if !value.Truth(posted) {
		posted = value.NewDict()
	}

	body := value.Str(strings.ToValidUTF8(raw, "\uFFFD"))
	data, err := value.EncodeCBOR(value.NewDict().Set("body", body).Set("post", posted).Set("headers", x.publicHeaders()))
	if err != nil {
		return nil, badRequest("%v", err)
	}

	var control *bus.Control
	if x.web.WebhookDisableAuth {
		control, err = x.adminControl()
		if err != nil {
			return nil, err
		}
	} else {
		control = x.user.control
	}

	tag := strings.TrimSuffix(admin.HookPrefix+"/"+x.rest, "/")
	_, err = admin.OpHook.Call(x.ctx, control, admin.Hook{Nonce: rand.Text(), Tag: tag, Data: data})
	return value.NewDict().Set("success", value.True), err
}

// publicHeaders leaves out credentials, since an event is stored and others read it.
func (x *exchange) publicHeaders() *value.Dict {
	headers := value.NewDict()
	for _, name := range slices.Sorted(maps.Keys(x.r.Header)) {
		if !slices.Contains([]string{tokenHeader, "Cookie", "Authorization", "Proxy-Authorization"}, name) {
			headers.Set(name, value.Str(strings.ToValidUTF8(strings.Join(x.r.Header[name], ", "), "\uFFFD")))
		}
	}
	return headers.Set("Host", value.Str(x.r.Host)).Set("Remote-Addr", value.Str(x.source))
}
