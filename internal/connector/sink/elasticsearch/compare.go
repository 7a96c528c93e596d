package elasticsearch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// maxHits is the default of index.max_result_window.
const maxHits = 10_000

// Compare implements connector.Comparer. It gets documents by id, which needs no refresh.
func (t *target) Compare(ctx context.Context, container connector.Container, rows []connector.Row) (differences []connector.Difference, err error) {
	written, err := t.writtenIndex(ctx, container)
	if err != nil {
		return nil, err
	}
	usersFields, err := t.usersFields(ctx, container, written)
	if err != nil {
		return nil, err
	}
	documents := connector.NewDocuments(container)
	var wanted []byte
	for from := 0; from < len(rows); from += requestRows {
		chunk := rows[from:min(from+requestRows, len(rows))]
		held, err := t.get(ctx, written.name, chunk)
		if err != nil {
			return nil, fmt.Errorf("read from %q: %w", container.Name, err)
		}
		for i, document := range held {
			difference := connector.Difference{Index: from + i}
			switch deleted := chunk[i].Change == connector.Delete; {
			case deleted && document.Found:
				difference.Kind = connector.Extra
			case deleted:
				continue
			case !document.Found:
				difference.Kind = connector.Missing
			default:
				wanted = documents.Append(wanted[:0], &chunk[i])
				difference.Kind, difference.Fields = connector.Different, differingMembers(wanted, document.Source, usersFields)
				if difference.Fields == nil {
					continue
				}
			}
			differences = append(differences, difference)
		}
	}
	return differences, nil
}

type heldDocument struct {
	Found  bool
	Source json.RawMessage `json:"_source"`
	Error  *problem
}

func (c *client) get(ctx context.Context, index string, rows []connector.Row) ([]heldDocument, error) {
	wanted := make([]object, len(rows))
	for i := range rows {
		wanted[i] = object{"_id": rows[i].Key, "_source": rows[i].Change != connector.Delete}
	}
	var answer struct{ Docs []heldDocument }
	// Leave filter_path out. With it, the server would write each source anew, and its numbers as floats.
	if err := c.do(ctx, esapi.MgetRequest{Index: url.PathEscape(index), Body: encode(object{"docs": wanted})}, &answer); err != nil {
		return nil, err
	}
	if len(answer.Docs) != len(rows) {
		return nil, fmt.Errorf("the server answered for %d of %d documents", len(answer.Docs), len(rows))
	}
	for _, document := range answer.Docs {
		if document.Error != nil { // A shard that does not answer says nothing about its documents.
			return nil, errors.New(c.quoter.Quote(document.Error.String()))
		}
	}
	return answer.Docs, nil
}

// differingMembers takes a member that is absent for null. It leaves out the fields that users have added.
func differingMembers(wanted, held []byte, usersFields []string) (names []string) {
	wantedBefore, wantedAfter := aroundTimestamp(wanted)
	if before, after := aroundTimestamp(held); bytes.Equal(before, wantedBefore) && bytes.Equal(after, wantedAfter) {
		return nil
	}
	want, _ := splitDocument(wanted, "", nil)
	got, _ := splitDocument(held, "", usersFields)
	all := maps.Clone(want)
	maps.Copy(all, got)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if name != connector.ColumnTimestamp && !connector.SameJSON(cmp.Or(string(want[name]), "null"), cmp.Or(string(got[name]), "null")) {
			names = append(names, name)
		}
	}
	return names
}

func aroundTimestamp(document []byte) (before, after []byte) {
	before, rest, _ := bytes.Cut(document, []byte(`"`+connector.ColumnTimestamp+`":"`))
	_, after, _ = bytes.Cut(rest, []byte(`"`))
	return before, after
}

// keyOrder is the sort order for paging through documents, with no state on the server. Most clusters forbid sorting by _id.
// _seq_no breaks ties, because a document added by hand may lack Id or repeat one.
var keyOrder = []object{{connector.ColumnID: object{"missing": ""}}, {"_seq_no": "asc"}}

// Keys implements connector.Comparer.
func (t *target) Keys(ctx context.Context, container connector.Container, after string, limit int) (keys []string, next string, err error) {
	written, err := t.writtenIndex(ctx, container)
	if err != nil {
		return nil, "", err
	}
	limit = min(limit, maxHits)
	search := object{"size": limit, "sort": keyOrder, "_source": false, "track_total_hits": false}
	if after != "" {
		search["search_after"] = json.RawMessage(after)
	} else if err := t.requireNoStrays(ctx, container.Name, written.name); err != nil {
		return nil, "", err
	}
	var answer struct {
		Hits struct {
			Hits []struct {
				ID   string `json:"_id"`
				Sort json.RawMessage
			}
		}
	}
	err = t.do(ctx, esapi.SearchRequest{
		Index: []string{url.PathEscape(written.name)}, Body: encode(search), AllowPartialSearchResults: new(false),
		FilterPath: []string{"took", "hits.hits._id", "hits.hits.sort"},
	}, &answer)
	if err != nil {
		return nil, "", fmt.Errorf("list the documents of %q: %w", container.Name, err)
	}
	for _, hit := range answer.Hits.Hits {
		keys = append(keys, hit.ID)
		if len(keys) == limit {
			next = string(hit.Sort)
		}
	}
	return keys, next, nil
}

// requireNoStrays fails if readers see documents that a get by id would miss. Like every count, it refreshes the index.
func (t *target) requireNoStrays(ctx context.Context, alias, index string) error {
	elsewhere := object{"bool": object{"must_not": object{"term": object{"_index": index}}}}
	routed := object{"exists": object{"field": "_routing"}}
	strays, err := t.count(ctx, alias, object{"bool": object{"should": []object{elsewhere, routed}}})
	if strays > 0 {
		return fault.Conflict("%q shows %d documents that Sluice did not write, with custom routing or in another index; delete them, or take that index out of the alias", alias, strays)
	}
	return err
}
