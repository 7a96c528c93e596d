package streamlog

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
)

// Holds is the SQL for "a text has one of an array's values in it", in any letter case. LIKE comes first because it is the cheaper test.
func Holds(text, values string) string {
	return fmt.Sprintf(`(lower((%[1]s) collate "default") like any(array(
			select '%%' || regexp_replace(lower(wanted), '([%%_\\])', '\\\1', 'g') || '%%' from unnest(%[2]s::text[]) wanted))
		and exists (select from unnest(%[2]s::text[]) wanted where %[3]s offset 0))`, text, values, holdsWhole(text, "wanted"))
}

// holdsWhole is the SQL for "a text has a value in it, and not as a part of a longer one". So anna@example.org
// is not in joanna@example.org, nor Elm 7 in Elm 77. The value becomes a control character, which spares escaping it.
func holdsWhole(text, value string) string {
	return fmt.Sprintf(`replace(lower((%s) collate "default"), lower(%s), chr(1)) ~ '(?<![[:alnum:]._+-])\u0001(?![._-]?[[:alnum:]])'`, text, value)
}

// Occurring returns those of the values that are in any text of a query.
func Occurring(ctx context.Context, q database.Querier, texts string, values []string) ([]string, error) {
	if len(values) == 0 {
		return nil, nil
	}
	return database.Collect(ctx, q, pgx.RowTo[string], fmt.Sprintf(`select distinct value
		from (select text from (%s) t (text) where %s offset 0) t, unnest($1::text[]) value
		where %s`, texts, Holds("text", "$1"), holdsWhole("text", "value")), values)
}

const rowText = "array_to_string(after, chr(31))"

// Occurring returns those of the values that are in any row of the log. A delete that has only its key does not count.
func (p *Purge) Occurring(ctx context.Context, values []string) ([]string, error) {
	return Occurring(ctx, p.tx, fmt.Sprintf("select %s from (%s) e", rowText, p.rowsOf(p.stored())), values)
}

// MarkValues marks the rows that have one of the values. With blank, a change stream's present row loses only the fields that
// have one, if these can be null. That is for rows which many records have contributed to.
func (p *Purge) MarkValues(ctx context.Context, values []string, blank bool) error {
	_, err := p.Mark(ctx, Search{Args: []any{values}, Query: func(entries string) string {
		return fmt.Sprintf("select position from %s e where %s", entries, Holds(rowText, "$1"))
	}})
	if err != nil || !blank || !p.Schema.IsChange() {
		return err
	}
	required := []int{}
	for _, f := range p.Schema.Physical() {
		if f.Type.NotNull || slices.Contains(p.Schema.PrimaryKey, f.Name) {
			required = append(required, f.Slot+1)
		}
	}
	present := fmt.Sprintf("unnest(%s) with ordinality as fields (text, slot)", p.lastRow("k.key"))
	_, err = p.tx.Exec(ctx, fmt.Sprintf(`update %s k set kept = true,
			fields = (select array_agg(case when not %[2]s then text end order by slot) from %[3]s)
		where log_id = %[4]s and not done and not kept and not exists (select from %[3]s where slot = any($2::bigint[]) and %[2]s offset 0)`,
		markedKeys, Holds("text", "$1"), present, p.id()), values, required)
	return err
}

// MarkHistory marks the keys of a change stream that have had one of the values, and have none now. They keep their present row.
func (p *Purge) MarkHistory(ctx context.Context, values []string) error {
	_, err := p.tx.Exec(ctx, p.markKeys(fmt.Sprintf(`select key, true, null::text[] from (
			select key, %s as after from (select distinct key from (%s) e where %s) k offset 0) k
		where (%[3]s) is not true`, p.lastRow("k.key"), p.rowsOf(p.stored()), Holds(rowText, "$1"))), values)
	return err
}
