package access

import "context"

// Withheld stands in for a reason that the caller may not see.
const Withheld = "The reason is withheld, as you cannot read records."

// Reason returns a failure's reason, or Withheld if the caller may not read records. An outside system's error may quote the
// values that it was sent.
func Reason(ctx context.Context, reason string) string {
	if reason != "" && MayReadRecords(ctx) != nil {
		return Withheld
	}
	return reason
}
