package connection

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/datastream/schema"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/delivery"
)

// sinkDefinition is all that a sink's reader depends on. Its JSON form is stored.
type sinkDefinition struct {
	Log      streamlog.Log  `json:"log"`
	Name     string         `json:"name"`
	Owner    string         `json:"owner"`
	TakeOver bool           `json:"take_over,omitempty"`
	Mode     connector.Mode `json:"mode"`
	// Match is set for a table that someone else owns.
	Match connector.Match `json:"match,omitzero"`
	// Events adds the columns of an event log.
	Events bool `json:"events,omitempty"`
	// Fields are the sink's columns. They may include fields that the stream no longer has.
	Fields []schema.Field `json:"fields"`
	// KeyFields, if there are any, replace an append stream's partition key.
	KeyFields []string `json:"key_fields,omitempty"`
	// Infinite says that the sink takes infinite dates and timestamps as they are.
	Infinite bool `json:"infinite,omitempty"`
	// Since is the position after which the sink began.
	Since int64 `json:"since,omitempty"`
	// Floor is the position up to which the stream had been cleared by then.
	Floor int64 `json:"floor,omitempty"`
}

func (d *sinkDefinition) container() connector.Container {
	c := connector.Container{Name: d.Name, Owner: d.Owner, TakeOver: d.TakeOver, Match: d.Match, Mode: d.Mode, PartitionKey: d.Log.Schema.PartitionKey}
	if d.KeyFields != nil {
		c.PartitionKey = d.KeyFields
	}
	if d.Events {
		c.Columns = connector.BuiltinColumns(connector.EventLog)[len(connector.BuiltinColumns(connector.Synchronized)):]
	}
	for _, f := range d.Fields {
		column := connector.Column{Name: f.Name, Type: f.Type.ValueType()}
		column.Key = d.Mode == connector.Synchronized && slices.Contains(d.Log.Schema.PrimaryKey, f.Name)
		if f.Type.Kind == schema.Decimal {
			column.Precision, column.Scale = f.Type.Precision, f.Type.Scale
		} else {
			column.Float = column.Type == value.Number
		}
		c.Columns = append(c.Columns, column)
	}
	return c
}

// feed is a stream's log as a sink sees it. It implements delivery.Feed.
type feed struct {
	sinkDefinition
	pool  *pgxpool.Pool
	shape connector.Container
	// texts is the SQL that selects the Fields. stored selects null for computed ones, so it cannot fail.
	texts, stored string
}

func newFeed(pool *pgxpool.Pool, d sinkDefinition) (*feed, error) {
	all, err := d.Log.FieldTexts("fields")
	if err != nil {
		return nil, err
	}
	f := &feed{sinkDefinition: d, pool: pool, shape: d.container()}
	for _, column := range d.Fields {
		text, stored := "null::text", "null::text"
		switch sql, exists := all[column.Name]; {
		case exists && column.Kind == schema.Computed:
			text = "case when op <> 'd' then " + sql + " end" // A delete may have nothing but its key.
		case exists:
			text, stored = sql, sql
		}
		f.texts, f.stored = f.texts+", "+text, f.stored+", "+stored
	}
	return f, nil
}

func (f *feed) Container() connector.Container { return f.shape }

// WasCleared implements delivery.ClearableFeed.
func (f *feed) WasCleared(ctx context.Context) (bool, error) {
	floor, err := f.Log.Floor(ctx, f.pool)
	return floor > f.Floor, err
}

func (f *feed) loaded(after, at string) string {
	if f.Mode == connector.Synchronized {
		return f.Log.Rows(after, at)
	}
	// An erased record's key may be an address, and a log that starts now has never had it.
	return "(select * from " + f.Log.Entries(after, at) + " e where not " + f.Log.IsTombstone("e") + ")"
}

func (f *feed) Snapshot(ctx context.Context, at, after int64, limit int) (delivery.Page, error) {
	page, err := f.read(ctx, f.loaded("$1", "$2"), limit, max(after, f.Since), at)
	for i := range page.Items {
		if item := &page.Items[i]; f.Mode == connector.Synchronized {
			item.Change, item.Position = connector.Insert, at
		}
	}
	return page, err
}

func (f *feed) Changes(ctx context.Context, after int64, _ string, until int64, limit int) (delivery.Page, error) {
	return f.read(ctx, f.Log.Entries("$1", "$2"), limit, after, until)
}

func (f *feed) Current(ctx context.Context, at int64, keys []string) (items []delivery.Item, err error) {
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	for page := (delivery.Page{}); page.Next < at && err == nil; {
		page, err = f.read(ctx, f.Log.RowsOf("$3", "$1", "$2"), len(keys)+1, page.Next, at, keys)
		items = append(items, page.Items...)
	}
	for i := range items {
		items[i].Position = at
	}
	return items, err
}

func (f *feed) Remake(ctx context.Context, _ string, position, _ int64) (*delivery.Item, error) {
	page, err := f.Changes(ctx, position-1, "", position, 1)
	if err != nil || len(page.Items) == 0 {
		return nil, err
	}
	return &page.Items[0], nil
}

func (f *feed) Deletion(key string) []value.Value {
	values := make([]value.Value, len(f.shape.Columns))
	for i, v := range f.Log.KeyValues(key) {
		if column := slices.IndexFunc(f.Fields, func(field schema.Field) bool { return field.Name == f.Log.Schema.PrimaryKey[i] }); column >= 0 && v.Present {
			values[column], _ = f.export(column, v) // A key that cannot be exported was never sent.
		}
	}
	return values
}

func (f *feed) CountSnapshot(args *database.Args, at int64) string {
	return "(select count(*) from " + f.loaded(args.Bind(f.Since)+"::bigint", args.Bind(at)+"::bigint") + " e)"
}

func (f *feed) CountChanges(args *database.Args, after, until int64) string {
	return "(select count(*) from " + f.Log.Entries(args.Bind(after)+"::bigint", args.Bind(until)+"::bigint") + " e)"
}

// read makes a page of a relation of entries, whose first parameters are the bounds of their positions.
// An entry whose computed fields fail becomes an item with that failure.
func (f *feed) read(ctx context.Context, entries string, limit int, after, until int64, further ...any) (delivery.Page, error) {
	query := func(texts string, limit int, after, until int64) (delivery.Page, error) {
		// Joining the array to an empty one unpacks it once, and not for each of its fields.
		rows, err := f.pool.Query(ctx, fmt.Sprintf(`select position, op, key%s from (
				select position, written_at, op, key, coalesce(after, before) || '{}'::text[] as fields from %s e order by position limit %d) page`,
			texts, entries, limit), append([]any{after, until}, further...)...)
		if err != nil {
			return delivery.Page{}, err
		}
		return f.scan(rows, limit, until)
	}
	page, err := query(f.texts, limit, after, until)
	if dataFailure(err) == "" {
		return page, err
	}
	page, err = query(f.stored, limit, after, until)
	if err != nil {
		return page, err
	}
	failed, err := connector.Bisect(len(page.Items), func(from, to int) (string, error) {
		for from < to {
			part, err := query(f.texts, to-from, page.Items[from].Source-1, page.Items[to-1].Source)
			if reason := dataFailure(err); reason != "" {
				return reason, nil
			}
			if err == nil && (len(part.Items) == 0 || part.Items[0].Source != page.Items[from].Source) {
				err = errors.New("the stream was cleared while it was read")
			}
			if err != nil {
				return "", err
			}
			from += copy(page.Items[from:to], part.Items)
		}
		return "", nil
	})
	for _, failure := range failed {
		item := &page.Items[failure.Index]
		item.Values, item.Failure = nil, "a computed field failed: "+failure.Reason
	}
	return page, err
}

// dataFailure returns the message of an error that a row's values have caused, or "".
func dataFailure(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && streamlog.IsAboutValues(failure) {
		return failure.Message
	}
	return ""
}

var changes = map[schema.Op]connector.Change{
	schema.Create: connector.Create, schema.Read: connector.Insert, schema.Update: connector.Update, schema.Delete: connector.Delete,
}

func (f *feed) scan(rows pgx.Rows, limit int, until int64) (delivery.Page, error) {
	defer rows.Close()
	page := delivery.Page{Next: until}
	for size := 0; !page.Full && rows.Next(); page.Full = size >= streamlog.MaxPageBytes {
		raw := rows.RawValues() // A text reads the same in either of the protocol's formats, and a bigint comes in binary.
		position := int64(binary.BigEndian.Uint64(raw[0]))
		item := delivery.Item{Source: position, Row: connector.Row{Key: string(raw[2]), Change: changes[schema.Op(raw[1])], Position: position}}
		if raw[2] == nil {
			item.Key = strconv.FormatInt(position, 10)
		}
		size += max(f.fill(&item, raw[3:]), streamlog.RawSize(rows)) + 24*len(raw)
		page.Items = append(page.Items, item)
	}
	if page.Full || len(page.Items) == limit {
		page.Next = page.Items[len(page.Items)-1].Source
	}
	return page, rows.Err()
}

// export returns a stored value of a field as the sink gets it.
func (f *feed) export(field int, v value.Value) (value.Value, error) {
	isInfinite := f.Fields[field].Type.IsInfinite(v.Text)
	switch {
	case isInfinite && f.Infinite:
		return v, nil
	case isInfinite && f.Mode == connector.Synchronized && slices.Contains(f.Log.Schema.PrimaryKey, f.Fields[field].Name):
		return value.Value{}, errors.New("is infinite, which this sink cannot tell from the last or first finite value, so it cannot be part of a key")
	}
	return f.Fields[field].Type.Export(v)
}

// maxRowBytes bounds a row as it is sent, which has the null members that a stored one lacks.
const maxRowBytes = 64 << 20

// fill returns the size of the texts that it has made.
func (f *feed) fill(item *delivery.Item, texts [][]byte) (size int) {
	item.Values = make([]value.Value, len(f.shape.Columns))
	values := item.Values[len(item.Values)-len(texts):]
	for i, text := range texts {
		if text == nil {
			continue
		}
		var err error
		values[i], err = f.export(i, value.Of(string(text)))
		if err != nil {
			item.Values, item.Failure = nil, fmt.Sprintf("field %q %v", f.Fields[i].Name, err)
			return size
		}
		size += len(values[i].Text)
		if size > maxRowBytes {
			item.Values, item.Failure = nil, fmt.Sprintf("the row has more than the %d MiB that a sink takes", maxRowBytes>>20)
			return size
		}
	}
	return size
}
