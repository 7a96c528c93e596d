package postgrescdc

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// knownColumns tells a table's new columns from those that its stream leaves out on purpose:
// the ones that it had when it was first read, and those whose fields were removed.
type knownColumns struct {
	// Table is the OID that the numbers belong to. A table that replaces it is matched by the names alone.
	Table uint32 `json:"table"`
	// Old has the number of each column that is not new, by name. A renamed one stays old.
	Old map[string]int `json:"old"`
	// New has the names of those that have been reported.
	New []string `json:"new,omitempty"`
	// Adding has those of them that were to become fields before any of their values was passed over.
	Adding []string `json:"adding,omitempty"`
}

// sortColumns returns what is known once the table's present columns are. before is nil at the first look.
func sortColumns(t *table, before *knownColumns) *knownColumns {
	now := &knownColumns{Table: t.relation.OID, Old: map[string]int{}}
	for _, c := range t.relation.Columns {
		if before == nil || t.field(c.Name) >= 0 || before.isOld(t.relation.OID, c) {
			now.Old[c.Name] = c.Number
		} else {
			now.New = append(now.New, c.Name)
		}
	}
	return now
}

func (k *knownColumns) isOld(table uint32, c column) bool {
	for name, number := range k.Old {
		if name == c.Name || table == k.Table && number == c.Number {
			return true
		}
	}
	return false
}

func (k *knownColumns) wasAdded(name string) bool { return k != nil && slices.Contains(k.Adding, name) }

// isCurrent reports whether each of the table's new columns has been dealt with.
func (k *knownColumns) isCurrent(t *table) bool {
	return k != nil && len(k.Adding) == 0 && slices.Equal(k.New, sortColumns(t, k).New)
}

// noteColumns reports the columns that the tables have gained and, if the settings say so, adds them to the streams.
func (r *run) noteColumns(ctx context.Context) error {
	changed := !r.listedColumns
	for _, t := range r.tables {
		known := r.state.of(t)
		before, now := known.Columns, sortColumns(t, known.Columns)
		for _, name := range now.New {
			if slices.Contains(before.New, name) && !before.wasAdded(name) {
				continue
			}
			if r.adds(t, name) {
				now.Adding = append(now.Adding, name)
			} else {
				r.warn("Table %s has a new column, %q. Its values flow once the stream has a field of that name.", t.label, name)
			}
		}
		changed = changed || !before.equal(now)
		known.Columns = now
	}
	if !changed {
		return nil
	}
	return r.listColumns(ctx)
}

func (k *knownColumns) equal(other *knownColumns) bool {
	return k != nil && k.Table == other.Table && maps.Equal(k.Old, other.Old) && slices.Equal(k.New, other.New) && len(k.Adding)+len(other.Adding) == 0
}

// listColumns has the new columns stored with the next batch. It returns errRestart once it has added some to a stream.
func (r *run) listColumns(ctx context.Context) error {
	r.listedColumns, r.dirty, r.newColumns = true, true, []source.Column{}
	for _, t := range r.tables {
		known := r.state.of(t).Columns
		if len(known.New) == 0 {
			continue
		}
		types, err := typesOf(ctx, r.conn, map[tableName]relation{t.name: t.relation})
		if err != nil {
			return err
		}
		var fields []schema.FieldSpec
		for _, name := range known.New {
			typ := types[columnID{t.relation.OID, name}].String()
			r.newColumns = append(r.newColumns, source.Column{Table: t.label, Name: name, Type: typ})
			if r.adds(t, name) {
				fields = append(fields, schema.FieldSpec{Name: name, Type: typ})
			}
		}
		if err := r.addFields(ctx, t, fields); err != nil {
			return err
		}
		known.Adding = nil
	}
	return nil
}

func (r *run) addFields(ctx context.Context, t *table, fields []schema.FieldSpec) error {
	if len(fields) == 0 {
		return nil
	}
	for _, field := range fields {
		r.warn("Table %s has a new column, %q, which is being added to its stream.", t.label, field.Name)
	}
	if err := r.flush(ctx); err != nil {
		return err
	}
	err := r.job.AddFields(ctx, t.binding, fields)
	if fault.List(err) == nil {
		return cmp.Or(err, errRestart)
	}
	r.warn("The new columns of table %s cannot be added to its stream: %v.", t.label, err)
	return nil
}

// adds reports whether a new column is to become a field by itself.
func (r *run) adds(t *table, name string) bool {
	return r.config.addsColumns && t.relation.supplies(name) == nil
}
