package elasticsearch

import (
	"regexp"
	"strconv"
)

// versionsPerPosition leaves room between two positions of the log. Each edit by hand raises
// a document's version by one, and must not make the server ignore the record's next change.
const versionsPerPosition = 100_000

var heldVersion = regexp.MustCompile(`current version \[(\d+)\]`)

func (b bulk) version(row int) int64 {
	version := b.batch.Rows[row].Position * versionsPerPosition
	if b.raised != nil {
		version += b.raised[row]
	}
	return version
}

// raise handles a version conflict in a repair. It leaves the row pending, with a version just above the document's. The conflict
// message is the only way to learn a deleted document's version. The new version stays below that of the next position, so a late
// repair cannot undo a later change.
func (b bulk) raise(row int, conflict *problem) {
	var held int64
	if conflict != nil {
		if match := heldVersion.FindStringSubmatch(conflict.Reason); match != nil {
			held, _ = strconv.ParseInt(match[1], 10, 64) // A version has 63 bits.
		}
	}
	switch above := held - b.version(row); {
	case b.raised[row] > 0:
		b.batch.Refuse(row, "the document was changed again during its repair")
	case held == 0 || above >= versionsPerPosition-1:
		b.batch.Refuse(row, "the document has a later version than the stream has reached; reprocess the stream")
	default:
		b.raised[row] = above + 1
	}
}
