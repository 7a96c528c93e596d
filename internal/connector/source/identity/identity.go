// Package identity names outside records, for source.Change.Identity.
package identity

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
)

// maxKeyBytes keeps a name fit for an index and for a line of a list.
const maxKeyBytes = 200

// Of names the record with a key in a table or topic: orders ("DE", "17").
// Different keys get different names.
func Of(container string, key []value.Value) string {
	var text []byte
	for i, part := range key {
		if i > 0 {
			text = append(text, ", "...)
		}
		if part.Present {
			text = strconv.AppendQuote(text, part.Text)
		} else {
			text = append(text, "null"...)
		}
	}
	if len(text) > maxKeyBytes {
		start := strings.ToValidUTF8(string(text[:maxKeyBytes/2]), "")
		return fmt.Sprintf("%s (%s… sha256:%x)", container, start, sha256.Sum256(text))
	}
	return container + " (" + string(text) + ")"
}
