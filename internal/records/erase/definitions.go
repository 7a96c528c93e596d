package erase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/records/record"
)

// typedTexts is the JSON path to what users type into filters and actions, at any depth of a definition.
const typedTexts = `lax $.** ? (@.type() == "object").keyvalue() ? (@.key == "value" || @.key == "find" || @.key == "replacement").value[*] ? (@.type() == "string")`

// Relations of the texts that users have typed: into the definitions in use, with their names and kinds, and into all.
const (
	literals     = `regexp_matches(sql, '''((?:[^'']|'''')*)''', 'g') literal`
	literalText  = `replace(literal[1], '''''', '''')`
	presentTexts = `(select s.name, 'stream' as kind, typed #>> '{}' as text from stream s join reader r using (id),
			unnest(array[s.definition, r.next_definition, case when r.position is not null then r.definition end]) used (definition),
			jsonb_path_query(used.definition, '` + typedTexts + `') typed
		union all select name, 'pipeline', ` + literalText + ` from pipeline, ` + literals + `) present`
	allTexts = `(select typed #>> '{}' as text from (
			select definition from stream_definition union all select unnest(array[before, after]) from audit where kind = 'stream'
		) past, jsonb_path_query(definition, '` + typedTexts + `') typed
		union select ` + literalText + ` from audit, unnest(array[before ->> 'sql', after ->> 'sql']) sql, ` + literals + ` where kind = 'pipeline') typed`
)

// hashOfText stands for a value in erasure.named, which must not keep the value itself.
const hashOfText = "sha256(convert_to(e.record_id::text || text, 'UTF8'))"

// pastDefinitions are the columns that keep definitions which streams have had.
var pastDefinitions = []struct{ table, column, condition string }{
	{"stream_definition", "definition", "true"},
	{"audit", "before", "kind = 'stream'"},
	{"audit", "after", "kind = 'stream'"},
}

// redactDefinitions takes the values that are the record's alone out of the definitions that streams and pipelines have had.
// It returns those whose present definition has one, and all such values.
func redactDefinitions(ctx context.Context, tx pgx.Tx, traces *record.Traces) (naming []storedCopy, own []string, err error) {
	if own, err = namedValues(ctx, tx, traces); err != nil || len(own) == 0 {
		return nil, nil, err
	}
	if err := redactPast(ctx, tx, own); err != nil {
		return nil, nil, err
	}
	naming, err = database.Collect(ctx, tx, func(row pgx.CollectableRow) (storedCopy, error) {
		c := storedCopy{Defines: true}
		err := row.Scan(&c.Through, &c.Place)
		return c, err
	}, "select distinct name, 'the ' || kind || '''s definition' from "+presentTexts+" where text = any($1) order by 1, 2", own)
	return naming, own, err
}

// redactEdited purges the earlier definitions again once no present one names an erased value, as the edit has saved that anew.
func (s *Service) redactEdited(ctx context.Context) error {
	ids, err := database.Collect(ctx, s.pool, pgx.RowTo[int64], `select id from erasure e
		where case when named is not null then not exists (select from `+presentTexts+` where `+hashOfText+` = any(named)) end`)
	for _, id := range ids {
		err = errors.Join(err, s.catalog.Change(ctx, func(tx *catalog.Tx) error {
			own, err := database.Collect(ctx, tx, pgx.RowTo[string], "select text from erasure e, "+allTexts+" where e.id = $1 and "+hashOfText+" = any(named)", id)
			if err != nil {
				return err
			}
			if _, err := tx.Exec(ctx, "update erasure set named = null where id = $1", id); err != nil {
				return err
			}
			return redactPast(ctx, tx, own)
		}))
	}
	return err
}

func redactPast(ctx context.Context, tx pgx.Tx, own []string) error {
	names := func(column string) string {
		return fmt.Sprintf("exists (select from jsonb_path_query(%s, '%s') typed where typed #>> '{}' = any($1))", column, typedTexts)
	}
	for _, past := range pastDefinitions {
		rows, err := tx.Query(ctx, fmt.Sprintf("select distinct %[1]s::text, %[1]s from %s where %s and %s", past.column, past.table, past.condition, names(past.column)), own)
		if err != nil {
			return err
		}
		batch := &pgx.Batch{}
		var stored string
		var definition any
		_, err = pgx.ForEachRow(rows, []any{&stored, &definition}, func() error {
			batch.Queue(fmt.Sprintf("update %s set %s = $2 where %s and %[2]s = $1::text::jsonb", past.table, past.column, past.condition),
				stored, withoutValues(definition, own, false))
			definition = nil
			return nil
		})
		if err := cmp.Or(err, tx.SendBatch(ctx, batch).Close()); err != nil {
			return err
		}
	}
	// Without its filters, a container counts as having had every record.
	if _, err := tx.Exec(ctx, "update stream_copy set selections = '[{}]' where "+names("selections"), own); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, "update reader set definition = null where log_id is null and position is null and role = 'sink' and "+names("definition"), own); err != nil {
		return err
	}
	// These are compiled again, which "[erased]" in place of a number would fail. A staging copy is found by its name and owner alone.
	if _, err := tx.Exec(ctx, `update abandoned_load set definition = definition - 'filter' - 'actions' #- '{export,mappings}' #- '{export,omit}'
		where log_id is null and `+names("definition"), own); err != nil {
		return err
	}
	batch := &pgx.Batch{}
	for _, text := range own {
		for _, column := range []string{"before", "after"} {
			batch.Queue(fmt.Sprintf(`update audit set %[1]s = jsonb_set(%[1]s, '{sql}', to_jsonb(replace(%[1]s ->> 'sql', $1, $2)))
				where kind = 'pipeline' and strpos(%[1]s ->> 'sql', $1) > 0`, column), "'"+strings.ReplaceAll(text, "'", "''")+"'", "'"+erased+"'")
		}
	}
	return tx.SendBatch(ctx, batch).Close()
}

// namedValues returns what definitions have typed of the record's values, less what other records have too: a country
// in a filter tells of nobody. A rule ignores letter case, and the slash that a code starts with.
func namedValues(ctx context.Context, tx pgx.Tx, traces *record.Traces) ([]string, error) {
	typed, err := database.Collect(ctx, tx, pgx.RowTo[string], "select text from "+allTexts)
	if err != nil {
		return nil, err
	}
	fold := func(text string) string { return strings.ToLower(strings.TrimPrefix(text, "/")) }
	stored := map[string]string{}
	for text := range traces.Texts {
		if utf8.RuneCountInString(text) >= record.TellingLength {
			stored[fold(text)] = text
		}
	}
	typed = slices.DeleteFunc(typed, func(text string) bool { return stored[fold(text)] == "" })
	candidates := make([]string, len(typed))
	for i, text := range typed {
		candidates[i] = stored[fold(text)]
	}
	shared, err := traces.Shared(ctx, tx, candidates)
	return slices.DeleteFunc(typed, func(text string) bool { return slices.Contains(shared, stored[fold(text)]) }), err
}

// withoutValues replaces values where typedTexts finds them. typed says that node is such a place.
func withoutValues(node any, values []string, typed bool) any {
	switch node := node.(type) {
	case map[string]any:
		for name, member := range node {
			node[name] = withoutValues(member, values, name == "value" || name == "find" || name == "replacement")
		}
	case []any:
		for i, item := range node {
			node[i] = withoutValues(item, values, typed)
		}
	case string:
		if typed && slices.Contains(values, node) {
			return erased
		}
	}
	return node
}
