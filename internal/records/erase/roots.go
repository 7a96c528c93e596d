package erase

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/datastream/connection"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/export/action"
	"github.com/sluice/sluice/internal/records/field"
)

// markExported marks what export streams have written of the record.
func (p *streamPurge) markExported(ctx context.Context) error {
	for _, c := range p.exports {
		// A stream can be renamed once the export has left it.
		ids, err := database.Collect(ctx, p.tx, pgx.RowTo[string], "select id from data_log where id in (select stream_id from stream_definition where name = $1)", c.Name)
		if err != nil {
			return fault.Wrap(err, "find the exported streams")
		}
		for _, id := range ids {
			d, err := p.stream(ctx, id)
			if err != nil {
				return err
			}
			if _, has := d.Schema.Field(connector.ColumnID); !has {
				continue
			}
			if err := p.markBorrowed(ctx, c, d); err != nil {
				return err
			}
			d.exports = append(d.exports, c)
			if len(d.exports) > 1 {
				continue
			}
			if err := p.markID(ctx, d); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *streamPurge) markID(ctx context.Context, d *dataStream) error {
	event, err := d.Texts("after", []string{connector.ColumnChangeType, field.OriginEntityCode})
	if err != nil {
		return err
	}
	// The event that tells of the erasure has nothing but the Id.
	hasValues := fmt.Sprintf("((%[1]s)[1] = '%[2]s' and coalesce((%[1]s)[2], '%[3]s') = '%[3]s') is not true", event, connector.Delete, action.Masked)
	for _, key := range p.keys {
		if err := d.MarkClue(ctx, streamlog.Clue{Fields: []string{connector.ColumnID}, Texts: []string{key}}, hasValues); err != nil {
			return err
		}
	}
	return nil
}

// markSources marks the rows that records sinks make the record from.
func (p *streamPurge) markSources(ctx context.Context) error {
	if p.code == "" {
		return nil
	}
	makers, err := p.connections.WritersOf(ctx, p.tx, p.code)
	if err != nil {
		return err
	}
	for _, maker := range makers {
		d, err := p.stream(ctx, maker.Streams[0].Stream)
		if err != nil {
			return err
		}
		if clue, ok := d.clueOf(maker, p.code); ok {
			if err := p.markMade(ctx, d, maker.Name, clue); err != nil {
				return err
			}
		}
	}
	return nil
}

// keyFields returns the fields of which a records sink makes a code's key, in their order there.
func (d *dataStream) keyFields(maker *connection.Connection) []string {
	names := maker.RecordKey()
	if names != nil {
		return names
	}
	for _, f := range d.Schema.Fields {
		if slices.Contains(d.Schema.PrimaryKey, f.Name) {
			names = append(names, f.Name)
		}
	}
	return names
}

// clueOf returns the rows that a records sink would give a code. It reports false if no row can have that code.
func (d *dataStream) clueOf(maker *connection.Connection, code field.Code) (streamlog.Clue, bool) {
	clue := streamlog.Clue{Fields: d.keyFields(maker)}
	for i, part := range field.SplitKey(code.Key(), len(clue.Fields)) {
		f, has := d.Schema.Field(clue.Fields[i])
		if !has {
			return clue, false
		}
		text, err := f.Type.Parse(part)
		// The key 007 is another record's than the number 7.
		if err != nil || f.Type.ValueType() == value.Integer && text != part {
			return clue, false
		}
		clue.Texts = append(clue.Texts, text)
	}
	return clue, clue.Texts != nil
}

// markMade marks the rows that match a clue, and the upstream rows that pipelines have made them from.
func (p *streamPurge) markMade(ctx context.Context, d *dataStream, maker string, clue streamlog.Clue) error {
	if err := d.MarkClue(ctx, clue, "true"); err != nil {
		return err
	}
	return p.goUpstream(ctx, d, maker, []streamlog.Clue{clue})
}

func (p *streamPurge) goUpstream(ctx context.Context, d *dataStream, maker string, clues []streamlog.Clue) error {
	if !slices.Contains(d.makers, maker) {
		d.makers = append(d.makers, maker)
	}
	for _, clue := range clues {
		if slices.ContainsFunc(d.clues, clue.Equal) {
			continue
		}
		d.clues = append(d.clues, clue)
		if err := p.markOrigins(ctx, d, maker, clue); err != nil {
			return err
		}
	}
	return nil
}

func (p *streamPurge) markOrigins(ctx context.Context, d *dataStream, maker string, clue streamlog.Clue) error {
	for _, writer := range p.writersOf(d) {
		origins, err := writer.Plan.Origins(clue)
		if err != nil {
			return err
		}
		for _, origin := range origins {
			input, err := p.stream(ctx, origin.Input.Log.ID)
			if err != nil {
				return err
			}
			clues, err := input.Mark(ctx, origin.Search)
			if err != nil {
				return fmt.Errorf("search %q for what pipeline %q has read: %w", input.name, writer.Name, err)
			}
			// Retention may have dropped the rows here, and not further up. Or the source has parked them.
			if origin.Copied && clues == nil {
				clues = []streamlog.Clue{{Fields: origin.Search.Fields, Texts: clue.Texts}}
			}
			if err := p.goUpstream(ctx, input, maker, clues); err != nil {
				return err
			}
		}
	}
	return nil
}
