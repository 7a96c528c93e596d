package delivery

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
)

// A sink that appends a data stream's records cannot start again from nothing. Emptying its table would lose the rows that
// the stream no longer keeps, and a second load would double the others. So the token that it leaves in the target has its position.

// The token is made of the pulse, a random text, one of these marks, and the position.
const (
	publishedMark = "@"
	loadingMark   = "+"
)

// withPosition adds to a token the position that the container will have reached when the write has moved the cursor to next.
func (w *worker) withPosition(token string, next cursor) string {
	_, published, hasPublished := strings.Cut(w.cursor.Token, publishedMark)
	switch {
	case w.LogID == "" || w.synchronized():
		return token
	case next.Phase == phaseLive:
		return token + publishedMark + strconv.FormatInt(next.Position, 10)
	case w.Replace && hasPublished: // The container keeps its old rows until the load is published.
		return token + publishedMark + published
	}
	return token + loadingMark + strconv.FormatInt(next.LoadAfter, 10)
}

// PositionOf returns how far the sink that left a token had come in its stream, if the token says so.
func PositionOf(token string) (position int64, known bool) {
	mark := strings.LastIndexAny(token, publishedMark+loadingMark)
	position, err := strconv.ParseInt(token[mark+1:], 10, 64)
	return position, mark >= 0 && err == nil
}

// skipAppended makes a load begin after the last record that the container has, unless the load replaces them.
func (w *worker) skipAppended(ctx context.Context) error {
	reached, known := PositionOf(w.cursor.Token)
	if !known || w.Replace {
		return nil
	}
	// If Sluice's database was restored, the token may be ahead of the reader. The log then reuses those positions for new records.
	w.cursor.LoadAfter = min(reached, w.cursor.Position)
	return w.whileOurs(ctx, func(tx pgx.Tx) error {
		var expired bool
		err := tx.QueryRow(ctx, "select horizon > $2 from data_log where id = $1", w.LogID, w.cursor.LoadAfter).Scan(&expired)
		if err != nil || !expired {
			return fault.Wrap(err, "read a stream's oldest position")
		}
		return Note(ctx, tx, w.ID, SeverityWarning, AreaTarget, fmt.Sprintf(
			"The stream no longer has some of the records that follow the last one in the %s, so they cannot be sent.", w.destination.Spec.ContainerKind))
	})
}
