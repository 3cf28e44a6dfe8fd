package admin

// Act names what a request acts on, and who asks.
type Act struct {
	On string `json:"on"`
	By string `json:"by"`
}
