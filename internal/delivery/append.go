package delivery

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

// A sink that appends a data stream's records cannot replace its rows, since the stream keeps
// only the recent ones, and a second load would double them. So its tokens say how far it has come.

// One of these marks follows a token's random part, and then a position.
const (
	publishedMark = "@"
	loadingMark   = "+"
)

// withPosition adds to a token how far the container has come once the cursor is next.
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

// skipAppended has a load that keeps the container's rows begin after the last of them.
func (w *worker) skipAppended(ctx context.Context) error {
	reached, known := PositionOf(w.cursor.Token)
	if !known || w.Replace {
		return nil
	}
	// The token is further than the reader if Sluice's database was restored. The log then gives its positions out again.
	w.cursor.LoadAfter = min(reached, w.cursor.Position)
	return w.whileOurs(ctx, func(tx pgx.Tx) error {
		var expired bool
		err := tx.QueryRow(ctx, "select horizon > $2 from data_log where id = $1", w.LogID, w.cursor.LoadAfter).Scan(&expired)
		if err != nil || !expired {
			return err
		}
		return Note(ctx, tx, w.ID, SeverityWarning, AreaTarget, fmt.Sprintf(
			"The stream no longer has some of the records that follow the last one in the %s, so they cannot be sent.", w.destination.Spec.ContainerKind))
	})
}
