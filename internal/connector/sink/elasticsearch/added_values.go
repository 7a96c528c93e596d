package elasticsearch

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// A write replaces a whole document. So the values that users have put in fields of their own are read first, and sent along.

// replace is send for an index that may have the documents already.
func (t *target) replace(ctx context.Context, container connector.Container, alias string, in index, batch connector.Batch) error {
	fields, err := t.usersFields(ctx, container, in)
	if err != nil {
		return err
	}
	added, err := t.usersValues(ctx, in.name, fields, batch.Rows)
	if err != nil {
		return err
	}
	return t.send(ctx, container, alias, in.name, batch, added)
}

// usersFields returns the paths of the fields that users have added to an index. It returns none for an
// index with an ingest pipeline, which would fill its fields again and may refuse a document that has them.
func (c *client) usersFields(ctx context.Context, container connector.Container, written index) ([]string, error) {
	if container.Mode != connector.Synchronized || written.piped {
		return nil, nil
	}
	held, err := c.layoutOf(ctx, written.name)
	return earlier{index: written, layout: held}.addedFields(container, connector.Load{}), err
}

// usersValues returns, by a row's index, the members that its document has in the given fields, each after a comma.
func (c *client) usersValues(ctx context.Context, index string, fields []string, rows []connector.Row) (map[int][]byte, error) {
	if len(fields) == 0 {
		return nil, nil
	}
	values := map[int][]byte{}
	for from := 0; from < len(rows); from += requestRows {
		held, err := c.get(ctx, index, rows[from:min(from+requestRows, len(rows))])
		if err != nil {
			return nil, fmt.Errorf("read the added values in %q: %w", index, err)
		}
		for i, document := range held {
			_, users := splitDocument(document.Source, "", fields)
			for _, name := range slices.Sorted(maps.Keys(users)) {
				values[from+i] = append(append(value.AppendJSONString(append(values[from+i], ','), name), ':'), users[name]...)
			}
		}
	}
	return values, nil
}

type members = map[string]json.RawMessage

// splitDocument parts the members of an object at a path into those in the users' fields and the rest. It keeps every digit of a number.
func splitDocument(source json.RawMessage, prefix string, fields []string) (rest, users members) {
	_ = json.Unmarshal(source, &rest) // What is no object has no members.
	users = members{}
	for name, held := range rest {
		path := prefix + name
		switch {
		case slices.ContainsFunc(fields, func(field string) bool { return isWithin(path, field) }):
			users[name] = held
			delete(rest, name)
		case slices.ContainsFunc(fields, func(field string) bool { return isWithin(field, path) }):
			innerRest, innerUsers := splitDocument(held, path+".", fields)
			if len(innerRest) == 0 { // That includes a list of objects.
				users[name] = held
				delete(rest, name)
			} else if len(innerUsers) > 0 {
				users[name], _ = json.Marshal(innerUsers) // They were read from JSON.
			}
		}
	}
	return rest, users
}
