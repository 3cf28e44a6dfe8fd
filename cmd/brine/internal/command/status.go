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
		Flags:  outputFlags(),
		Action: p.connected(showStatus),
	}
}

func showStatus(c *cli.Context, conn *connection) error {
	status, err := admin.OpStatus.Call(c.Context, conn.control, struct{}{})
	if err != nil {
		return err
	}

	if conn.chosen != "" {
		err = printAs(conn.printer, status)
	} else {
		err = printStatus(conn.printer, status)
	}
	if err == nil && len(status.Problems) > 0 {
		return exit{status: exitFailed}
	}
	return err
}

func printStatus(pr *printer, status admin.Status) error {
	for _, rows := range statusTables(status) {
		if len(rows) == 1 { // only the heading
			continue
		}
		if err := pr.table(rows); err != nil {
			return err
		}
		fmt.Fprintln(pr.to)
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

	const format = "Agents:   %d up, %d down, %d keys pending\n" +
		"History:  %s of %s\n" +
		"Trees:    %s\n" +
		"Mesh:     %s\n"
	_, err := fmt.Fprintf(pr.to, format, status.AgentsUp, status.AgentsDown, status.KeysPending,
		size(status.HistoryBytes), size(status.HistoryLimit), trees, output.Sanitize(verdict))
	return err
}

// statusTables returns the tables of controllers, streams and sites, each with its heading.
func statusTables(status admin.Status) [][][]string {
	controllers := [][]string{{"CONTROLLER", "STATE", "VERSION", "ADDRESSES"}}
	for _, member := range status.Controllers {
		addresses := strings.Join(member.Addresses, " ")
		controllers = append(controllers, []string{member.Name, upOrDown(member.Alive), member.Version, addresses})
	}

	streams := [][]string{{"STREAM", "LEADER", "REPLICAS CURRENT", "SIZE"}}
	for _, stream := range status.Streams {
		current := fmt.Sprintf("%d of %d", stream.Current, stream.Replicas)
		streams = append(streams, []string{stream.Name, stream.Leader, current, size(stream.Bytes)})
	}

	sites := [][]string{{"SITE", "STATE", "AGENTS"}}
	for _, site := range status.Sites {
		agents := fmt.Sprintf("%d up, %d down", site.AgentsUp, site.AgentsDown)
		sites = append(sites, []string{site.Name, upOrDown(site.Up), agents})
	}
	return [][][]string{controllers, streams, sites}
}

func upOrDown(up bool) string {
	if up {
		return "up"
	}
	return "down"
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
