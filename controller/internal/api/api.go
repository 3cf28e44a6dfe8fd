// Package api answers the stock nats CLI, in JSON, through read-only micro endpoints.
package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/brinemesh/brine/controller/internal/access"
	"github.com/brinemesh/brine/controller/internal/fleet"
	"github.com/brinemesh/brine/controller/internal/history"
	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	requestTimeout = 30 * time.Second
	// maxPage leaves room in a message for what surrounds a page.
	maxPage = 900 << 10
)

// Endpoints is what the endpoints read.
type Endpoints struct {
	Gate   *access.Gate
	Work   *work.Manager
	Index  *history.Index
	Fleet  *fleet.Fleet
	Status func(context.Context) admin.Status
}

// Serve answers until ctx ends.
func (s *Endpoints) Serve(ctx context.Context, conn *nats.Conn, users []bus.UserHub, controller string) error {
	service, err := micro.AddService(conn, micro.Config{
		Name: "brine", Version: "1.0.0", Description: "Jobs, agents and health of a brine mesh",
		Metadata: map[string]string{"controller": controller},
	})
	if err != nil {
		return err
	}

	context.AfterFunc(ctx, func() { _ = service.Stop() })
	group := service.AddGroup(bus.APIPrefix)
	var failures []error
	for _, e := range []endpoint{
		newEndpoint("jobs.find", access.Anyone, s.find),
		newEndpoint("jobs.list", access.Anyone, s.list),
		newEndpoint("jobs.returns", access.Anyone, s.returns),
		newEndpoint("agents.list", access.Runner("manage.status"), s.agents),
		newEndpoint("status", access.Runner("manage.status"), s.status),
	} {
		// The admin reaches an endpoint as a micro service, and users under their own subjects.
		name := strings.ReplaceAll(e.subject, ".", "-")
		failures = append(failures, group.AddEndpoint(name, s.adminHandler(ctx, e), micro.WithEndpointSubject(e.subject)))

		for _, hub := range users {
			failures = append(failures, hub.ServeAPI(ctx, e.subject, func(caller bus.Caller, request []byte) []byte {
				text, _ := s.answer(ctx, e, caller, request) // the text says what went wrong
				return text
			}))
		}
	}

	return errors.Join(failures...)
}

func (s *Endpoints) adminHandler(ctx context.Context, e endpoint) micro.HandlerFunc {
	return func(request micro.Request) {
		text, err := s.answer(ctx, e, "", request.Data())
		if err != nil {
			code := bus.CodeOf(err)
			_ = request.Error(cmp.Or(statusCodes[code], "503"), string(code), text)
			return
		}
		_ = request.Respond(text)
	}
}

// query is any request. One that is not a JSON object is a bare word: a jid, or a glob.
type query struct {
	jobs.Filter
	JID jobs.ID `json:"jid"`
	// Agent is a glob. After is the last agent of the page before.
	Agent string `json:"agent"`
	After string `json:"after"`
	word  string
	// reader is nil for the admin.
	reader *jobs.Asker
}

func parseQuery(data []byte) (q query, err error) {
	data = bytes.TrimSpace(data)
	if !bytes.HasPrefix(data, []byte("{")) {
		q.word = string(bytes.Trim(data, `"`))
		return q, nil
	}

	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&q); err != nil {
		return q, bus.Errorf(bus.Refused, "the request: %v", err)
	}
	return q, nil
}

var statusCodes = map[bus.Code]string{bus.Refused: "400", bus.Denied: "403", bus.NotFound: "404"}

type endpoint struct {
	subject string
	need    access.Need
	answer  func(context.Context, query) ([]byte, error)
}

func newEndpoint[Reply any](
	subject string, need access.Need, answer func(context.Context, query) (Reply, error),
) endpoint {
	return endpoint{subject, need, func(ctx context.Context, q query) ([]byte, error) {
		reply, err := answer(ctx, q)
		if err != nil {
			return nil, err
		}
		return encode(reply)
	}}
}

// answer returns a text to send, even with an error.
func (s *Endpoints) answer(
	ctx context.Context, e endpoint, caller bus.Caller, request []byte,
) (text []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()

	err = s.Gate.Authorize(ctx, caller, "api."+e.subject, e.need, func(p *access.Principal) error {
		q, err := parseQuery(request)
		q.reader = p.Asker()
		if err == nil {
			text, err = e.answer(ctx, q)
		}
		return err
	})
	if err == nil && len(text) > maxPage+maxPage/10 {
		err = bus.Errorf(bus.Refused, "the answer takes %d bytes, more than a message holds: ask for less", len(text))
	}
	if err != nil {
		text, _ = encode(map[string]string{"error": err.Error()})
	}
	return text, err
}

func encode[T any](reply T) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(reply)
	return text.Bytes(), err
}

// page is as many items as fit a message. Next, if set, is the "after" that gets the rest.
type page[T any] struct {
	Items []T    `json:"agents"`
	Next  string `json:"next,omitempty"`
}

func paginate[T any](q query, items []T, agent func(T) string) page[T] {
	p, size := page[T]{Items: []T{}}, 0
	for _, item := range items {
		if name := agent(item); name <= q.After || q.Agent != "" && !glob.Match(q.Agent, name) {
			continue
		}

		// An item is measured with the indentation that it gets in the page.
		text, _ := json.MarshalIndent(item, "    ", "  ")
		size += len(text) + 8
		if size > maxPage && len(p.Items) > 0 {
			p.Next = agent(p.Items[len(p.Items)-1])
			break
		}
		p.Items = append(p.Items, item)
	}

	return p
}

func (s *Endpoints) status(ctx context.Context, q query) (admin.Status, error) {
	return access.ShownStatus(q.reader, s.Status(ctx)), nil
}

type jobPage struct {
	jobs.Summary
	page[jobs.Result]
}

func (s *Endpoints) job(ctx context.Context, q query, withValues bool) (jobPage, error) {
	id := cmp.Or(q.JID, jobs.ID(q.word))
	row, err := s.Index.FindShown(ctx, id, access.Lister(q.reader))
	if err != nil {
		return jobPage{}, err
	}

	summary, err := s.Index.Summary(ctx, row)
	if err != nil {
		return jobPage{}, err
	}

	report, err := s.Index.Report(ctx, id, withValues)
	if err != nil {
		return jobPage{}, err
	}

	report = access.Shown(q.reader, report)
	if report == nil || !access.Lister(q.reader)(&summary) {
		return jobPage{}, bus.Errorf(bus.NotFound, "no job has the id %s", id)
	}

	for i, result := range report.Results {
		if !withValues {
			report.Results[i].Value = nil
		} else if text, _ := json.MarshalIndent(result, "    ", "  "); len(text) > maxPage {
			report.Results[i].Value = jobs.Text(
				fmt.Sprintf("[%d bytes, more than a message holds: see brine jobs show %s]", len(result.Value), id))
		}
	}
	return jobPage{summary, paginate(q, report.Results, func(r jobs.Result) string { return r.Agent })}, nil
}

func (s *Endpoints) find(ctx context.Context, q query) (jobPage, error) { return s.job(ctx, q, false) }
func (s *Endpoints) returns(ctx context.Context, q query) (jobPage, error) {
	return s.job(ctx, q, true)
}

func (s *Endpoints) list(ctx context.Context, q query) ([]jobs.Summary, error) {
	q.Function = cmp.Or(q.Function, q.word)
	summaries, err := s.Index.List(ctx, q.Filter, s.Work, access.Lister(q.reader))
	return append([]jobs.Summary{}, access.ShownSummaries(q.reader, summaries)...), err
}

type agent struct {
	ID      string    `json:"id"`
	Up      bool      `json:"up"`
	Since   time.Time `json:"since,omitzero"`
	Version string    `json:"version,omitempty"`
	Address string    `json:"address,omitempty"`
}

func (s *Endpoints) agents(ctx context.Context, q query) (page[agent], error) {
	q.Agent = cmp.Or(q.Agent, q.word)
	err := s.Fleet.Sync(ctx)
	var all []agent
	for _, id := range s.Fleet.IDs() {
		record := s.Fleet.Record(id)
		all = append(all, agent{id, s.Fleet.Presence(id).Up, record.Since, record.Version, record.Address})
	}
	return paginate(q, all, func(a agent) string { return a.ID }), err
}
