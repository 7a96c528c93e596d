package elasticsearch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/progress"
)

const (
	// requestRows is few enough that a slow cluster answers some of a batch before the deadline.
	requestRows = 1000
	// Two requests at a time keep the cluster busy while the next is encoded.
	concurrentRequests = 2

	maxIDBytes = 512

	firstBackoff = 100 * time.Millisecond
	// maxStalls is how many throttled rounds in a row may settle nothing before the engine takes over the waiting.
	maxStalls = 4
)

// aliasGuard is appended to a request that has only deletes, to keep it from creating a missing index. require_alias does not
// apply to deletes, and a versioned delete creates the index unless another action in the request forbids that. The guard updates
// a document that never exists, since no key contains a NUL.
const aliasGuard = `{"update":{"_id":"\u0000"}}` + "\n" + `{"doc":{}}` + "\n"

// bulk sends one batch to one alias.
type bulk struct {
	*client
	alias     string
	eventLog  bool
	documents *connector.Documents
	batch     *progress.Batch
	// raised is set only in a repair. It has the amount to add to each row's usual version.
	raised []int64
	// added has what usersValues returns.
	added map[int][]byte
}

// send writes rows through an alias, which leads to index.
func (t *target) send(ctx context.Context, container connector.Container, alias, index string, given connector.Batch, added map[int][]byte) error {
	var raised []int64
	if given.Overwrite {
		// Do not skip rows that an earlier call delivered: someone may have changed them since.
		raised, index = make([]int64, len(given.Rows)), given.Fence.To
	}
	return t.progress.Send(container.Owner, index, given.Rows, func(batch *progress.Batch) error {
		b := bulk{t.client, alias, container.Mode == connector.EventLog, connector.NewDocuments(container), batch, raised, added}
		err := b.run(ctx)
		if err == nil && given.Overwrite {
			err = b.run(ctx) // With the versions that the first pass has learnt.
		}
		return err
	})
}

func (b bulk) run(ctx context.Context) error {
	b.refuseBadIDs()
	pending, size := b.batch.Pending(0, len(b.batch.Rows)), requestRows
	for stalls := 0; ; {
		err := b.round(ctx, pending, size)
		throttled, ok := errors.AsType[*connector.ThrottledError](err)
		if !ok || throttled.After > 0 {
			return err
		}
		before := len(pending)
		pending = b.batch.Pending(0, len(b.batch.Rows))
		if len(pending) < before {
			stalls = 0
		} else {
			// A circuit breaker also answers 429, to a request that is too large for it.
			stalls, size = stalls+1, max(1, size/4)
		}
		if stalls == maxStalls {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(firstBackoff << stalls):
		}
	}
}

// refuseBadIDs settles the rows whose keys would make the server refuse the whole request.
func (b bulk) refuseBadIDs() {
	for i := range b.batch.Rows {
		switch length := len(b.batch.Rows[i].Key); {
		case b.eventLog, 0 < length && length <= maxIDBytes:
		case b.deletes(i): // No document has such an id.
			b.batch.Land(i)
		default:
			b.batch.Refuse(i, badID(b.batch.Rows[i].Key))
		}
	}
}

// round sends each row at most once. After a failure it starts no more requests. It lets running ones finish, so that their
// results are not lost.
func (b bulk) round(ctx context.Context, rows []int, size int) error {
	var requests errgroup.Group
	requests.SetLimit(concurrentRequests)
	var failed atomic.Bool
	for chunk := range slices.Chunk(rows, size) {
		requests.Go(func() error {
			if failed.Load() {
				return nil
			}
			err := b.postToFit(ctx, chunk)
			if err != nil {
				failed.Store(true)
			}
			return err
		})
	}
	return requests.Wait()
}

// postToFit splits a request that is too large for the server or a proxy.
func (b bulk) postToFit(ctx context.Context, rows []int) error {
	refused, err := connector.Bisect(len(rows), func(from, to int) (string, error) {
		err := b.post(ctx, rows[from:to])
		if answer := answerIn(err); answer.status == http.StatusRequestEntityTooLarge {
			return answer.Error(), nil
		}
		return "", err
	})
	for _, refusal := range refused {
		b.batch.Refuse(rows[refusal.Index], refusal.Reason)
	}
	return err
}

type itemResult struct {
	Status int
	Error  *problem
}

func (b bulk) post(ctx context.Context, rows []int) error {
	var answer struct {
		Items []struct{ Index, Delete itemResult }
	}
	err := b.do(ctx, esapi.BulkRequest{
		Index:        url.PathEscape(b.alias),
		Body:         bytes.NewReader(b.encode(rows)),
		RequireAlias: new(true),
		FilterPath:   []string{"items.*.status", "items.*.error"},
		Header:       http.Header{"Content-Type": {"application/x-ndjson"}},
	}, &answer)
	if err != nil {
		return fmt.Errorf("write to %q: %w", b.alias, err)
	}
	if len(answer.Items) < len(rows) {
		return fmt.Errorf("write to %q: the server answered for %d of %d documents", b.alias, len(answer.Items), len(rows))
	}
	for i, row := range rows {
		result := answer.Items[i].Index
		if b.deletes(row) {
			result = answer.Items[i].Delete
		}
		if failure := b.settle(row, result); err == nil {
			err = failure
		}
	}
	return err
}

// settle marks a row as delivered or refused. It returns an error instead if the cause is the cluster and not the row.
func (b bulk) settle(row int, result itemResult) error {
	status := result.Status
	switch {
	case status == http.StatusConflict && b.raised != nil:
		b.raise(row, result.Error)
		return nil
	case status/100 == 2,
		status == http.StatusConflict, // The index has this version or a later one.
		status == http.StatusNotFound && result.Error == nil && b.deletes(row):
		b.batch.Land(row)
		return nil
	case status == http.StatusNotFound:
		return connector.ErrLost
	}
	err := b.statusError(status, result.Error, nil, 0)
	// A missing privilege, a write block or a closed index fails the write, or it would park every record.
	clusters := []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusRequestTimeout, http.StatusTooManyRequests}
	if status/100 != 4 || slices.Contains(clusters, status) || answerIn(err).kind == "index_closed_exception" {
		return fmt.Errorf("write to %q: %w", b.alias, err)
	}
	b.batch.Refuse(row, err.Error())
	return nil
}

func (b bulk) deletes(row int) bool {
	return !b.eventLog && b.batch.Rows[row].Change == connector.Delete
}

func (b bulk) encode(rows []int) []byte {
	var body []byte
	onlyDeletes := true
	for n, i := range rows {
		row := &b.batch.Rows[i]
		action, id := `{"index":{"_id":`, row.Key
		if b.eventLog {
			id = row.EventID
		} else if b.deletes(i) {
			action = `{"delete":{"_id":`
		}
		body = value.AppendJSONString(append(body, action...), id)
		body = strconv.AppendInt(append(body, `,"version_type":"external","version":`...), b.version(i), 10)
		body = append(body, "}}\n"...)
		if !b.deletes(i) {
			body, onlyDeletes = b.documents.Append(body, row), false
			body = append(append(body[:len(body)-1], b.added[i]...), "}\n"...)
		}
		if n == 0 { // Rows tend to be alike, though the first may be a giant.
			body = slices.Grow(body, min(len(body), 4096)*len(rows)*9/8)
		}
	}
	if onlyDeletes {
		body = append(body, aliasGuard...)
	}
	return body
}
