package command

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/cmd/brine/internal/output"
	"github.com/brinemesh/brine/internal/protocol/admin"
)

func (p *program) statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "show the mesh's health, and fail if it is degraded",
		Flags: outputFlags(),
		Action: p.connected(func(c *cli.Context, m *mesh) error {
			status, err := admin.OpStatus.Call(c.Context, m.control, struct{}{})
			switch {
			case err != nil:
			case m.chosen != "":
				err = printAs(m.printer, status)
			default:
				err = printStatus(m.printer, status)
			}
			if err == nil && len(status.Problems) > 0 {
				return exit{status: exitFailed}
			}
			return err
		}),
	}
}

func printStatus(pr *printer, status admin.Status) error {
	controllers := [][]string{{"CONTROLLER", "STATE", "VERSION", "ADDRESSES"}}
	for _, member := range status.Controllers {
		state := "down"
		if member.Alive {
			state = "up"
		}
		controllers = append(controllers, []string{member.Name, state, member.Version, strings.Join(member.Addresses, " ")})
	}
	streams := [][]string{{"STREAM", "LEADER", "REPLICAS CURRENT", "SIZE"}}
	for _, stream := range status.Streams {
		streams = append(streams, []string{stream.Name, stream.Leader, fmt.Sprintf("%d of %d", stream.Current, stream.Replicas), size(stream.Bytes)})
	}
	sites := [][]string{{"SITE", "STATE", "AGENTS"}}
	for _, site := range status.Sites {
		state := "down"
		if site.Up {
			state = "up"
		}
		sites = append(sites, []string{site.Name, state, fmt.Sprintf("%d up, %d down", site.AgentsUp, site.AgentsDown)})
	}
	for _, rows := range [][][]string{controllers, streams, sites} {
		if len(rows) > 1 {
			if err := pr.table(rows); err != nil {
				return err
			}
			fmt.Fprintln(pr.to)
		}
	}
	trees := "served from each controller's own folders"
	if status.Published != "" {
		trees = "published version " + status.Published
	}
	verdict := "healthy"
	if len(status.Problems) > 0 {
		verdict = "DEGRADED\n  - " + strings.Join(status.Problems, "\n  - ")
	}
	for _, notice := range status.Notices {
		verdict += "\nNote:     " + notice
	}
	_, err := fmt.Fprintf(pr.to, "Agents:   %d up, %d down, %d keys pending\nHistory:  %s of %s\nTrees:    %s\nMesh:     %s\n",
		status.AgentsUp, status.AgentsDown, status.KeysPending, size(status.HistoryBytes), size(status.HistoryLimit), trees, output.Sanitize(verdict))
	return err
}

func size(bytes uint64) string {
	amount, unit := float64(bytes)/1024, "KiB"
	for _, larger := range []string{"MiB", "GiB", "TiB"} {
		if amount >= 1024 {
			amount, unit = amount/1024, larger
		}
	}
	return fmt.Sprintf("%.1f %s", amount, unit)
}
