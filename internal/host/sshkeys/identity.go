package sshkeys

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"

	"golang.org/x/crypto/cryptobyte"
)

// skippedSpace is what sshd passes over within a key's base64.
var skippedSpace = strings.NewReplacer("\v", "", "\f", "")

// identity is the same for every spelling that sshd reads as one key. The key may name its type in several
// ways, such as rsa-sha2-256 for ssh-rsa, and its numbers may have leading zeros.
func identity(data string) string {
	blob, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(skippedSpace.Replace(data), "="))
	if err != nil {
		return "text " + data
	}

	var fields [][]byte
	for rest := cryptobyte.String(blob); !rest.Empty(); {
		var length uint32
		var field []byte
		if !rest.ReadUint32(&length) || !rest.ReadBytes(&field, int(length)) {
			return "blob " + string(blob)
		}
		fields = append(fields, bytes.TrimLeft(field, "\x00"))
	}
	if len(fields) < 2 {
		return "blob " + string(blob)
	}
	return fmt.Sprintf("fields %x", fields[1:])
}
