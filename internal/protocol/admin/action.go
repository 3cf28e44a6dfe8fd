package admin

// Action names what a request acts on, and who asks.
type Action struct {
	On string `json:"on"`
	By string `json:"by"`
}
