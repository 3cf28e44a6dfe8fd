package admin

import "github.com/fxamacker/cbor/v2"

// Act names what a request acts on, and who asks.
type Act struct {
	On string `json:"on"`
	By string `json:"by"`
}

// UnmarshalCBOR also takes On alone, which is the first form of these requests.
func (a *Act) UnmarshalCBOR(data []byte) error {
	if cbor.Unmarshal(data, &a.On) == nil {
		return nil
	}
	type fields Act
	return cbor.Unmarshal(data, (*fields)(a))
}
