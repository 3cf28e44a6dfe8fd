package mesh

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
)

// Monitor reads one daemon's /metrics and /healthz.
type Monitor struct {
	t testing.TB
	// Address is the daemon's metrics_address.
	Address string
}

// Monitor turns a node's metrics on, from its next start.
func (n *Node) Monitor() Monitor {
	address := Loopback(FreePort(n.t))
	n.Set("metrics_address: " + address)
	return Monitor{n.t, address}
}

// Get returns the status 0, and the reason, if there is no answer.
func (m Monitor) Get(path string) (status int, body string) {
	client := http.Client{Timeout: WaitLimit}
	response, err := client.Get("http://" + m.Address + path)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()

	text, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(text)
}

// Scrape returns the figures by series, which are written as name{label="value"}.
func (m Monitor) Scrape() map[string]float64 {
	figures := map[string]float64{}
	_, body := m.Get("/metrics")
	for line := range strings.Lines(body) {
		series, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if figure, err := strconv.ParseFloat(text, 64); err == nil {
			figures[series] = figure
		}
	}
	return figures
}

// Await waits until a series has a figure.
func (m Monitor) Await(series string, want float64) {
	m.t.Helper()
	Eventually(m.t, series+" to be "+strconv.FormatFloat(want, 'f', -1, 64), func() bool {
		got, served := m.Scrape()[series]
		return served && got == want
	})
}

// AwaitHealth waits until /healthz has a status, and says some text.
func (m Monitor) AwaitHealth(status int, text string) {
	m.t.Helper()
	Eventually(m.t, "/healthz to say "+text, func() bool {
		got, body := m.Get("/healthz")
		return got == status && strings.Contains(body, text)
	})
}
