package streamlog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/datastream/flinksql"
)

// searchBatch is how many positions one statement of a search looks at.
const searchBatch = 50_000

// Clue identifies a record's rows: those whose Fields have these canonical Texts.
type Clue struct {
	Fields, Texts []string
	// Context has the texts of further fields that a filter has looked at. They tell the record from another with the same key.
	Context map[string]string
}

// Equal reports whether two clues are the same.
func (c Clue) Equal(other Clue) bool {
	return slices.Equal(c.Fields, other.Fields) && slices.Equal(c.Texts, other.Texts) && maps.Equal(c.Context, other.Context)
}

// Search finds rows in a log.
type Search struct {
	// Query returns SQL for the positions of the wanted rows in a relation of entries. The rows are in its column after.
	Query func(entries string) string
	Args  []any
	// Fields and Context, if there are any, are read from the rows that are found, and make clues.
	Fields, Context []string
}

// clueOf reports false unless a row has all the Fields.
func (s Search) clueOf(texts []*string) (Clue, bool) {
	clue := Clue{Fields: s.Fields, Context: map[string]string{}}
	for i, text := range texts {
		switch {
		case text == nil:
		case i < len(s.Fields):
			clue.Texts = append(clue.Texts, *text)
		default:
			clue.Context[s.Context[i-len(s.Fields)]] = *text
		}
	}
	return clue, len(s.Fields) > 0 && len(clue.Texts) == len(s.Fields)
}

// FieldTexts returns the SQL for the text of each field of a row, by name. The columns position and written_at must be in view.
func (l *Log) FieldTexts(row string) (map[string]string, error) {
	texts, err := flinksql.Texts(l.Schema, flinksql.Entry{Row: row, WrittenAt: "written_at", Position: "position", Partition: l.Partition(row, "position")})
	byName := make(map[string]string, len(texts))
	for i, text := range texts {
		byName[l.Schema.Fields[i].Name] = text
	}
	return byName, err
}

// Texts is the SQL for an array of some of the FieldTexts, with null for a name that no field has.
func (l *Log) Texts(row string, names []string) (string, error) {
	byName, err := l.FieldTexts(row)
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = cmp.Or(byName[name], "null")
	}
	return "array[" + strings.Join(texts, ", ") + "]::text[]", err
}

// MarkClue marks the rows that a clue identifies, if they also meet a condition on the column after.
func (p *Purge) MarkClue(ctx context.Context, clue Clue, condition string) error {
	texts, err := p.Texts("after", clue.Fields)
	if err != nil {
		return err
	}
	search := Search{Args: []any{clue.Texts}, Query: func(entries string) string {
		return fmt.Sprintf("select position from %s e where %s = $1::text[] and %s", entries, texts, condition)
	}}
	if !slices.Equal(slices.Sorted(slices.Values(clue.Fields)), slices.Sorted(slices.Values(p.Schema.PrimaryKey))) {
		_, err := p.Mark(ctx, search)
		return err
	}
	slots := slices.Repeat([]string{"null"}, p.Schema.Width)
	for _, f := range p.Schema.KeyFields() {
		slots[f.Slot] = fmt.Sprintf("($1::text[])[%d]", slices.Index(clue.Fields, f.Name)+1)
	}
	key := p.Key("array[" + strings.Join(slots, ", ") + "]::text[]")
	for _, entries := range append([]string{p.stored()}, p.Copies...) {
		if _, err := p.markAmong(ctx, p.tx, "(select * from "+entries+" e where key = "+key+")", search); err != nil {
			return err
		}
	}
	if p.Floor <= p.Since {
		return nil
	}
	// The stream has been cleared, and its sinks may still have the row.
	_, err = p.tx.Exec(ctx, p.markKeys("select "+key+", false, null::text[]"), clue.Texts)
	return err
}

// stored is a relation of all entries that take up space, also those that count as gone.
func (p *Purge) stored() string {
	return "(select position, written_at, op::text, key, before, after from data_entry where log_id = " + p.id() + ")"
}

// Mark marks the rows that a search finds, and returns the different clues that their Fields give.
// In a change stream it marks their keys, which keep their present row if that is not among them and may be another record's.
func (p *Purge) Mark(ctx context.Context, search Search) (clues []Clue, err error) {
	for i, entries := range append([]string{p.stored()}, p.Copies...) {
		after, size := p.Since, max(p.Searched, 1) // A copy has no index of positions, so it is read at once.
		if i == 0 {
			size = searchBatch
			err := p.tx.QueryRow(ctx, "select coalesce(min(position) - 1, $2) from "+entries+" e where position > $1", p.Since, p.Searched).Scan(&after)
			if err != nil {
				return nil, err
			}
		}
		_, written := p.Written()
		err := InBatches(ctx, p.tx, after, max(p.Searched, written), size, func(tx pgx.Tx, after, until int64) error {
			found, err := p.markAmong(ctx, tx, fmt.Sprintf("(select * from %s e where position > %d and position <= %d)", entries, after, until), search)
			for _, texts := range found {
				if clue, ok := search.clueOf(texts); ok && !slices.ContainsFunc(clues, clue.Equal) {
					clues = append(clues, clue)
				}
			}
			return err
		}, nil)
		if err != nil {
			return nil, err
		}
	}
	return clues, nil
}

// rowsOf returns a query with an entry for each row that some entries have. The row before a change gets a negative position.
func (p *Purge) rowsOf(entries string) string {
	rows := fmt.Sprintf("select %s from %s e where after is not null", entryColumns, entries)
	if !p.Schema.IsChange() {
		return rows
	}
	return fmt.Sprintf("%s union all select -position, written_at, op, key, before, before from %s e where before is not null and (op <> 'd' or before <> %s)",
		rows, entries, p.KeyRow("key"))
}

func (p *Purge) markAmong(ctx context.Context, tx pgx.Tx, entries string, search Search) ([][]*string, error) {
	mark := fmt.Sprintf("insert into %s select %s, %s from found on conflict do nothing", markedEntries, p.id(), entryColumns)
	if p.Schema.IsChange() {
		canChange := slices.ContainsFunc(p.Schema.PrimaryKey, func(name string) bool { return !slices.Contains(search.Fields, name) })
		mark = p.markKeys(fmt.Sprintf(`select key, %t and bool_and(position < 0 or exists (
			select from data_entry where log_id = %s and key = found.key and position > found.position offset 0)), null::text[] from found group by key`,
			canChange, p.id()))
	}
	texts, err := p.Texts("after", slices.Concat(search.Fields, search.Context))
	if err != nil {
		return nil, err
	}
	return database.Collect(ctx, tx, pgx.RowTo[[]*string], fmt.Sprintf(`with page as materialized (%s),
			found as materialized (select * from page where position in (%s)), marked as (%s)
		select distinct %s from found`,
		p.rowsOf(entries), search.Query("page"), mark, texts), search.Args...)
}

// markKeys is the statement that marks a query's keys, each with whether it is kept and its row. A key that is to go stays so.
func (p *Purge) markKeys(query string) string {
	return fmt.Sprintf(`insert into %s as k (log_id, key, kept, fields) select %s, * from (%s) given on conflict (log_id, key) do update
		set kept = excluded.kept and (k.kept or k.done), fields = coalesce(excluded.fields, case when not k.done then k.fields end), done = false`,
		markedKeys, p.id(), query)
}

// MarkKeys marks those of a query's keys that the log has entries of. They keep their present row if kept is set.
func (p *Purge) MarkKeys(ctx context.Context, query string, kept bool) error {
	_, err := p.tx.Exec(ctx, p.markKeys(fmt.Sprintf(`select key, %t, null::text[] from (select distinct key from (%s) q) q
		where exists (select from data_entry where log_id = %s and key = q.key and (position > %d or not %[1]t) offset 0)`, kept, query, p.id(), p.Floor)))
	return err
}
