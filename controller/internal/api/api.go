// Package api answers the stock nats CLI, in JSON, through read-only micro endpoints.
package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/controller/internal/fleet"
	"github.com/brinemesh/brine/controller/internal/history"
	"github.com/brinemesh/brine/internal/admin"
	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/jobs"
)

const (
	requestPatience = 30 * time.Second
	// maxPage leaves room in a message for what surrounds a page.
	maxPage = 900 << 10
)

// Mesh is what the endpoints read.
type Mesh struct {
	Client *jobs.Client
	Index  *history.Index
	Fleet  *fleet.Fleet
	Status func(context.Context) admin.Status
}

// Serve answers until ctx ends.
func (m *Mesh) Serve(ctx context.Context, conn *nats.Conn, controller string) error {
	service, err := micro.AddService(conn, micro.Config{
		Name: "brine", Version: "1.0.0", Description: "Jobs, agents and health of a brine mesh", Metadata: map[string]string{"controller": controller},
	})
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = service.Stop() })
	group := service.AddGroup(bus.APIPrefix)
	add := func(name, subject string, handler micro.Handler) error {
		return group.AddEndpoint(name, handler, micro.WithEndpointSubject(subject))
	}
	return errors.Join(
		add("jobs-find", "jobs.find", endpoint(ctx, m.find)),
		add("jobs-list", "jobs.list", endpoint(ctx, m.list)),
		add("jobs-returns", "jobs.returns", endpoint(ctx, m.returns)),
		add("agents-list", "agents.list", endpoint(ctx, m.agents)),
		add("status", "status", endpoint(ctx, func(ctx context.Context, _ query) (admin.Status, error) { return m.Status(ctx), nil })),
	)
}

// query is any request. One that is not a JSON object is a bare word: a jid, or a glob.
type query struct {
	jobs.Filter
	JID jobs.ID `json:"jid"`
	// Agent is a glob. After is the last agent of the page before.
	Agent string `json:"agent"`
	After string `json:"after"`
	word  string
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

var statusCodes = map[bus.Code]string{bus.Refused: "400", bus.NotFound: "404"}

func endpoint[Reply any](ctx context.Context, answer func(context.Context, query) (Reply, error)) micro.Handler {
	return micro.HandlerFunc(func(request micro.Request) {
		ctx, cancel := context.WithTimeout(ctx, requestPatience)
		defer cancel()
		var reply Reply
		var text []byte
		q, err := parseQuery(request.Data())
		if err == nil {
			reply, err = answer(ctx, q)
		}
		if err == nil {
			text, err = encode(reply)
		}
		if err == nil && len(text) > maxPage+maxPage/10 {
			err = bus.Errorf(bus.Refused, "the answer takes %d bytes, more than a message holds: ask for less", len(text))
		}
		if err == nil {
			_ = request.Respond(text)
			return
		}
		text, _ = encode(map[string]string{"error": err.Error()})
		_ = request.Error(cmp.Or(statusCodes[bus.CodeOf(err)], "503"), string(bus.CodeOf(err)), text)
	})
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
		text, _ := json.MarshalIndent(item, "    ", "  ")
		if size += len(text) + 8; size > maxPage && len(p.Items) > 0 {
			p.Next = agent(p.Items[len(p.Items)-1])
			break
		}
		p.Items = append(p.Items, item)
	}
	return p
}

type jobPage struct {
	jobs.Summary
	page[jobs.Result]
}

func (m *Mesh) job(ctx context.Context, q query, withValues bool) (jobPage, error) {
	id := cmp.Or(q.JID, jobs.ID(q.word))
	row, err := m.Index.Find(ctx, id)
	if err != nil {
		return jobPage{}, err
	}
	summary, err := m.Index.Summary(ctx, row)
	if err != nil {
		return jobPage{}, err
	}
	report, err := m.Index.Report(ctx, id, withValues)
	if err != nil {
		return jobPage{}, err
	}
	for i, result := range report.Results {
		if !withValues {
			report.Results[i].Value = nil
		} else if text, _ := json.MarshalIndent(result, "    ", "  "); len(text) > maxPage {
			report.Results[i].Value = jobs.Text(fmt.Sprintf("[%d bytes, more than a message holds: see brine jobs show %s]", len(result.Value), id))
		}
	}
	return jobPage{summary, paginate(q, report.Results, func(r jobs.Result) string { return r.Agent })}, nil
}

func (m *Mesh) find(ctx context.Context, q query) (jobPage, error)    { return m.job(ctx, q, false) }
func (m *Mesh) returns(ctx context.Context, q query) (jobPage, error) { return m.job(ctx, q, true) }

func (m *Mesh) list(ctx context.Context, q query) ([]jobs.Summary, error) {
	q.Function = cmp.Or(q.Function, q.word)
	summaries, err := m.Client.List(ctx, q.Filter)
	return append([]jobs.Summary{}, summaries...), err
}

type agent struct {
	ID      string    `json:"id"`
	Up      bool      `json:"up"`
	Since   time.Time `json:"since,omitzero"`
	Version string    `json:"version,omitempty"`
	Address string    `json:"address,omitempty"`
}

func (m *Mesh) agents(ctx context.Context, q query) (page[agent], error) {
	q.Agent = cmp.Or(q.Agent, q.word)
	err := m.Fleet.Sync(ctx)
	var all []agent
	for _, id := range slices.Sorted(slices.Values(m.Fleet.Keys.AcceptedIDs())) {
		record := m.Fleet.Record(id)
		all = append(all, agent{id, m.Fleet.Presence(id).Up, record.Since, record.Version, record.Address})
	}
	return paginate(q, all, func(a agent) string { return a.ID }), err
}
